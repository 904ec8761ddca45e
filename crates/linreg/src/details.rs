//! The types that fill the parameters of [`Model`](crate::Model) and [`Fit`](crate::Fit), as in
//! `Ols = Model<OlsOptions>` and `OlsFit = Fit<OlsDetails>`. Only generic code needs to name them.

pub use crate::inference::{Clusters, Inferential};
pub use crate::models::{
    AdditiveDetails, AdditiveOptions, BayesianDetails, BayesianOptions, Comparable, GlmDetails,
    GlmOptions, L1, L2, LmsDetails, LmsOptions, MEstimatorDetails, MEstimatorOptions,
    MinkowskiDetails, MinkowskiOptions, Mixed, MultinomialDetails, MultinomialOptions, NnlsOptions,
    Norm, OlsDetails, OlsOptions, PcrDetails, PcrOptions, PenalisedDetails, PenalisedOptions,
};
pub use crate::models::{HuberOptions, MmOptions, QuantileDetails, QuantileOptions, RobustDetails};
