//! What least squares offers beyond classical standard errors.

mod covariance;
mod fingerprint;
mod fitted_rows;
mod hypothesis;
mod influence;
mod nested;
mod restrictions;
pub(crate) mod sandwich;
mod statistics;

pub use self::covariance::{Clusters, Covariance};
pub use self::hypothesis::Test;
pub use self::influence::Influence;
pub(crate) use self::sandwich::Sandwich;
