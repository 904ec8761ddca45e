//! Loads a model or a fit by the kind that it was saved as.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::envelope::load;
use super::fit::load_fit;
use super::models::{PROCESS, load_model, load_process_model};
use super::process::{PROCESS_FIT, load_process};
use crate::dynamic::{AnyFit, AnyModel};
use crate::models::{AnyKernel, MultinomialFit};

macro_rules! by_kind {
    (@wrap load_fit, Multinomial) => { |fit| Self::Multinomial(MultinomialFit(fit)) };
    (@wrap $load:ident, $variant:ident) => { Self::$variant };
    ($any:ident, $what:literal, $load:ident, $process:ident => $load_process:expr; $($kind:literal => $variant:ident),*) => {
        impl Serialize for $any {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$variant(own) => own.serialize(serializer),)*
                    Self::GaussianProcess(own) => own.serialize(serializer),
                }
            }
        }

        impl<'de> Deserialize<'de> for $any {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                load(deserializer, |opened| match opened.kind.as_str() {
                    $($kind => $load(opened).map(by_kind!(@wrap $load, $variant)),)*
                    $process => $load_process(opened).map(Self::from),
                    _ => Err(opened.wrong_kind($what)),
                })
            }
        }
    };
}

by_kind!(AnyModel, "a model that is not fitted", load_model, PROCESS => load_process_model::<AnyKernel>;
    "Ols" => Ols, "Ridge" => Ridge, "Lasso" => Lasso, "ElasticNet" => ElasticNet, "Nnls" => Nnls,
    "Glm" => Glm, "Multinomial" => Multinomial, "Quantile" => Quantile, "Huber" => Huber, "Mm" => Mm,
    "Pcr" => Pcr, "Minkowski" => Minkowski, "MEstimator" => MEstimator, "Lms" => Lms,
    "Bayesian" => Bayesian, "Additive" => Additive
);

by_kind!(AnyFit, "one fit", load_fit, PROCESS_FIT => load_process::<AnyKernel>;
    "OlsFit" => Ols, "RidgeFit" => Ridge, "LassoFit" => Lasso, "ElasticNetFit" => ElasticNet,
    "QuantileFit" => Quantile, "HuberFit" => Huber, "MmFit" => Mm,
    "GlmFit" => Glm, "MultinomialFit" => Multinomial,
    "NnlsFit" => Nnls, "PcrFit" => Pcr, "MinkowskiFit" => Minkowski, "MEstimatorFit" => MEstimator,
    "LmsFit" => Lms, "Posterior" => Bayesian, "AdditiveFit" => Additive
);
