//! Standard errors, intervals and tests, for any model that can supply an [`Inference`].

mod covariance;
mod errors;
mod hypothesis;
mod prediction;
mod restrictions;
pub(crate) mod sandwich;

pub use self::covariance::{Clusters, Covariance};
pub use self::errors::Inferential;
pub(crate) use self::errors::{Inference, NoiseModel};
pub use self::hypothesis::Test;
pub(crate) use self::restrictions::Restriction;
pub(crate) use self::sandwich::Sandwich;
