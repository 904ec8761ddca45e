//! Convex losses, Newton's method to minimise them, and bisection.

pub(crate) mod bisect;
mod loss;
mod newton;

pub use self::loss::{Derivatives, Loss};
pub(crate) use self::loss::{SquaredError, TotalLoss};
pub(crate) use self::newton::Newton;
