//! Models and fits whose kind is known only at run time.

use crate::models::{
    Additive, AdditiveFit, AnyKernel, Bayesian, ElasticNet, ElasticNetFit, GaussianProcess, Glm,
    GlmFit, Kernel, Lasso, LassoFit, Lms, LmsFit, MEstimator, MEstimatorFit, Minkowski,
    MinkowskiFit, Multinomial, MultinomialFit, Nnls, NnlsFit, Ols, OlsFit, Pcr, PcrFit, Posterior,
    ProcessFit, Ridge, RidgeFit,
};
use crate::models::{Huber, HuberFit, Mm, MmFit, Quantile, QuantileFit};

macro_rules! kinds {
    ($($kind:ident: $model:ty => $fit:ty),*) => {
        /// A model of any kind, to choose at run time or to load without knowing its kind.
        ///
        /// ```
        /// use linreg::{AnyFit, AnyModel, Ols, Ridge};
        ///
        /// let lambda: Option<f64> = "10".parse().ok();
        /// let model: AnyModel = lambda.map_or(Ols::new().into(), |lambda| Ridge::new(lambda).into());
        /// assert_eq!(model.to_string(), "Ridge on raw slopes, with λ = 10.0");
        ///
        /// let fit = model.names(["dose"]).fit(&[0.0, 1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 5.0, 4.0])?;
        /// assert_eq!(format!("{:.1?}", fit.predict(&[7.0])?), "[5.0]");
        /// assert!(matches!(fit, AnyFit::Ridge(ridge) if ridge.effective_dof() < 2.0));
        /// # Ok::<(), linreg::Error>(())
        /// ```
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        #[must_use]
        pub enum AnyModel {
            $(#[doc = concat!("A [`", stringify!($kind), "`].")] $kind($model),)*
            /// A [`GaussianProcess`].
            GaussianProcess(GaussianProcess<AnyKernel>),
        }

        /// The fit of an [`AnyModel`], or a saved fit of any kind. Match on it for the details.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum AnyFit {
            $(#[doc = concat!("The fit of a [`", stringify!($kind), "`].")] $kind($fit),)*
            /// The fit of a [`GaussianProcess`].
            GaussianProcess(Box<ProcessFit<AnyKernel>>),
        }

        $(
            impl From<$model> for AnyModel {
                fn from(model: $model) -> Self {
                    Self::$kind(model)
                }
            }

            impl From<$fit> for AnyFit {
                fn from(fit: $fit) -> Self {
                    Self::$kind(fit)
                }
            }
        )*

        /// Evaluates an expression for whichever kind an `AnyModel` or an `AnyFit` holds.
        macro_rules! for_its_kind {
            ($value:expr, |$inner:ident| $body:expr) => {
                for_its_kind!($value, |$inner| $body, |$inner| $body)
            };
            ($value:expr, |$inner:ident| $body:expr, |$process:pat_param| $own:expr) => {
                match $value {
                    $(Self::$kind($inner) => $body,)*
                    Self::GaussianProcess($process) => $own,
                }
            };
        }
    };
}

kinds!(
    Ols: Ols => OlsFit,
    Glm: Glm => GlmFit,
    Multinomial: Multinomial => MultinomialFit,
    Ridge: Ridge => RidgeFit,
    Lasso: Lasso => LassoFit,
    ElasticNet: ElasticNet => ElasticNetFit,
    Nnls: Nnls => NnlsFit,
    Pcr: Pcr => PcrFit,
    Quantile: Quantile => QuantileFit,
    Huber: Huber => HuberFit,
    Mm: Mm => MmFit,
    Minkowski: Minkowski => MinkowskiFit,
    MEstimator: MEstimator => MEstimatorFit,
    Lms: Lms => LmsFit,
    Bayesian: Bayesian => Posterior,
    Additive: Additive => AdditiveFit
);

impl<K: Kernel + 'static> From<GaussianProcess<K>> for AnyModel {
    fn from(model: GaussianProcess<K>) -> Self {
        Self::GaussianProcess(model.map_kernel(AnyKernel::new))
    }
}

impl From<ProcessFit<AnyKernel>> for AnyFit {
    fn from(fit: ProcessFit<AnyKernel>) -> Self {
        Self::GaussianProcess(Box::new(fit))
    }
}

mod fit;
mod model;
