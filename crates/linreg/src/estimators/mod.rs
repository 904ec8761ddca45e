//! The models that give one estimate, each with an objective of its own.

pub(crate) mod lms;
mod minkowski;
mod nnls;
mod ols;
mod pcr;
mod penalised;

pub use self::lms::{Lms, LmsDetails, LmsFit, LmsOptions};
pub use self::minkowski::{Minkowski, MinkowskiDetails, MinkowskiFit, MinkowskiOptions};
pub use self::nnls::{Nnls, NnlsFit, NnlsOptions};
pub use self::ols::{Ols, OlsDetails, OlsFit, OlsOptions};
pub use self::pcr::{Pcr, PcrDetails, PcrFit, PcrOptions};
pub use self::penalised::{
    ElasticNet, ElasticNetFit, L1, L2, Lasso, LassoFit, Mixed, Norm, Path, PenalisedDetails,
    PenalisedOptions, Penalty, Ridge, RidgeFit,
};
