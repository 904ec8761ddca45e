//! Data that arrive in pieces: batches, windows and groups.

#[cfg(feature = "arrow")]
mod batches;
mod groups;
mod online;
mod rolling;
mod stats;
pub(crate) mod window;

pub use self::online::Online;
pub use self::rolling::Rolling;
pub use self::stats::SufficientStats;
pub use self::window::Window;
pub(crate) use self::window::refuse_sampling;
