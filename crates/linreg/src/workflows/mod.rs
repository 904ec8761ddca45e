//! What can be done with any model: groups, batches, windows and resampling.

#[cfg(feature = "arrow")]
mod batches;
mod bias_variance;
mod bootstrap;
mod cross_validation;
mod groups;
mod learning;
mod online;
mod rolling;
mod summary;
pub(crate) mod window;

pub use self::bias_variance::{BiasVariance, KnownTruth};
pub use self::bootstrap::Bootstrap;
pub use self::learning::LearningCurve;
pub use self::online::Online;
pub use self::rolling::Rolling;
pub use self::summary::SufficientStats;
pub use self::window::Window;
