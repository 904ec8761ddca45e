//! Regression that resists outliers: Huber's M-estimator, and the MM-estimator.

mod candidate;
mod details;
mod huber;
mod loss;
mod mm;
mod redescending;
mod scale;
mod search;
mod subsets;
mod walk;
mod weighted;

pub use self::details::RobustDetails;
#[cfg(feature = "serde")]
pub(crate) use self::details::RobustLoss;
pub use self::huber::{Huber, HuberFit, HuberOptions};
pub use self::mm::{Mm, MmFit, MmOptions};
