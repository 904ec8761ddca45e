//! What least squares offers beyond classical standard errors.

mod covariance;
mod hypothesis;
mod restrictions;
pub(crate) mod sandwich;

pub use self::covariance::{Clusters, Covariance};
pub use self::hypothesis::Test;
pub(crate) use self::restrictions::Restriction;
pub(crate) use self::sandwich::Sandwich;
