//! The models, each with its options, its fit and its printing.

pub(crate) mod additive;
pub(crate) mod bayesian;
mod comparison;
pub(crate) mod glm;
pub(crate) mod lms;
mod m_estimator;
mod minkowski;
pub(crate) mod multinomial;
mod nnls;
mod ols;
mod pcr;
pub(crate) mod penalised;
pub(crate) mod process;
pub(crate) mod quantile;
pub(crate) mod robust;
pub(crate) mod whitened;

pub use self::additive::{
    Additive, AdditiveDetails, AdditiveFit, AdditiveOptions, LevelEffect, RandomSummary,
    SmoothSummary, TermCurve,
};
pub use self::bayesian::{
    Bayesian, BayesianDetails, BayesianOptions, EvidenceParts, Noise, Posterior, Prior,
};
pub use self::comparison::{Comparable, Comparison};
pub use self::glm::{Glm, GlmDetails, GlmFit, GlmOptions, Residual};
pub use self::lms::{Lms, LmsDetails, LmsFit, LmsOptions};
pub use self::m_estimator::{MEstimator, MEstimatorDetails, MEstimatorFit, MEstimatorOptions};
pub use self::minkowski::{Minkowski, MinkowskiDetails, MinkowskiFit, MinkowskiOptions};
pub use self::multinomial::{Multinomial, MultinomialDetails, MultinomialFit, MultinomialOptions};
pub use self::nnls::{Nnls, NnlsFit, NnlsOptions};
pub use self::ols::{Influence, Ols, OlsDetails, OlsFit, OlsOptions};
pub use self::pcr::{Pcr, PcrDetails, PcrFit, PcrOptions};
pub use self::penalised::{
    ElasticNet, ElasticNetFit, L1, L2, Lasso, LassoFit, Mixed, Norm, Path, PenalisedDetails,
    PenalisedOptions, Penalty, Ridge, RidgeFit,
};
pub(crate) use self::process::Kernel;
pub use self::process::{AnyKernel, GaussianProcess, MAX_PROCESS_ROWS, ProcessFit};
#[cfg(feature = "serde")]
pub(crate) use self::process::{
    Constant, Linear, Matern32, Matern52, Parameter, Periodic, Product, SquaredExponential, Sum,
};
pub use self::quantile::{Quantile, QuantileDetails, QuantileFit, QuantileOptions};
pub use self::robust::{Huber, HuberFit, HuberOptions, Mm, MmFit, MmOptions, RobustDetails};
