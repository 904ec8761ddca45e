//! Models and fits whose kind is known only at run time.

use std::fmt::{self, Display, Formatter};

use linreg_core::{DesignMatrix, Missing, Result, Target};
use linreg_engine::data::{IntoBasis, Keys};
use linreg_engine::dense::Backend;

use crate::fit::{InputNames, Options, needs_rows};
use crate::models::{
    AnyKernel, Bayesian, ElasticNet, ElasticNetFit, GaussianProcess, Kernel, Lasso, LassoFit, Lms,
    LmsFit, MEstimator, MEstimatorFit, Minkowski, MinkowskiFit, Nnls, NnlsFit, Ols, OlsFit, Pcr,
    PcrFit, Posterior, ProcessFit, Ridge, RidgeFit,
};
use crate::report::CoefficientTable;
use crate::resample::{Folds, Score};
use crate::workflows::SufficientStats;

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
    Ridge: Ridge => RidgeFit,
    Lasso: Lasso => LassoFit,
    ElasticNet: ElasticNet => ElasticNetFit,
    Nnls: Nnls => NnlsFit,
    Pcr: Pcr => PcrFit,
    Minkowski: Minkowski => MinkowskiFit,
    MEstimator: MEstimator => MEstimatorFit,
    Lms: Lms => LmsFit,
    Bayesian: Bayesian => Posterior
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

/// Each method does what the one of the same name on [`Model`](crate::Model) does.
impl AnyModel {
    fn with_options(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(for_its_kind!(&mut self, |model| &mut model.options));
        self
    }

    /// Whether to fit an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        self.with_options(|options| options.intercept = intercept)
    }

    /// Fits basis functions of the columns instead of the columns. A Gaussian process refuses this.
    pub fn basis(self, basis: impl IntoBasis) -> Self {
        self.with_options(|options| options.basis = Some(basis.into_basis()))
    }

    /// Names the columns of `x`.
    pub fn names(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with_options(|options| options.names = InputNames::new(names))
    }

    /// Chooses the linear algebra backend.
    pub fn backend(self, backend: impl Into<Backend>) -> Self {
        self.with_options(|options| options.engine.backend = backend.into())
    }

    /// Sets how a NaN in the data is handled. By default it is an error.
    pub fn missing(self, missing: Missing) -> Self {
        self.with_options(|options| options.missing = missing)
    }

    /// Fits `y` to the columns of `x`.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit`](crate::Model::fit).
    pub fn fit<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<AnyFit> {
        for_its_kind!(self, |model| model.fit(x, y).map(AnyFit::from))
    }

    /// Fits the model from sufficient statistics instead of rows.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit_stats`](crate::Model::fit_stats).
    pub fn fit_stats(&self, stats: &SufficientStats) -> Result<AnyFit> {
        let refusal = needs_rows("a Gaussian process");
        for_its_kind!(self, |model| model.fit_stats(stats).map(AnyFit::from), |_| Err(refusal))
    }

    /// Fits a separate model to the rows of each key.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit_groups`](crate::Model::fit_groups).
    pub fn fit_groups<A, B, C, K: Keys<C> + ?Sized>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        keys: &K,
    ) -> Result<Vec<(K::Key, Result<AnyFit>)>> {
        for_its_kind!(self, |model| {
            let fits = model.fit_groups(x, y, keys)?.into_iter();
            Ok(fits.map(|(key, fit)| (key, fit.map(AnyFit::from))).collect())
        })
    }

    /// The cross-validated error: each fold is scored by this model fitted to the other folds.
    ///
    /// # Errors
    ///
    /// As for [`Model::cross_validate`](crate::Model::cross_validate).
    pub fn cross_validate<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        folds: &Folds,
    ) -> Result<Score> {
        for_its_kind!(self, |model| model.cross_validate(x, y, folds))
    }
}

impl AnyFit {
    /// The prediction for each row of `x`.
    ///
    /// # Errors
    ///
    /// As for [`Fit::predict`](crate::Fit::predict).
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        for_its_kind!(self, |fit| fit.predict(x))
    }

    /// The intercept, if there is one, and then the slopes. A Gaussian process has none.
    pub fn coefficients(&self) -> &[f64] {
        for_its_kind!(self, |fit| fit.coefficients(), |_| &[])
    }

    /// The name of each of the [`coefficients`](Self::coefficients).
    pub fn names(&self) -> &[String] {
        for_its_kind!(self, |fit| fit.names(), |_| &[])
    }

    /// The table of the coefficients, unless this is a Gaussian process.
    pub fn table(&self) -> Option<CoefficientTable> {
        for_its_kind!(self, |fit| Some(fit.table()), |_| None)
    }
}

impl Display for AnyModel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for_its_kind!(self, |model| Display::fmt(model, f))
    }
}

impl Display for AnyFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for_its_kind!(self, |fit| Display::fmt(fit, f))
    }
}
