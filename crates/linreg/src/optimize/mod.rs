//! Convex losses, Newton's method to minimise them, and bisection.

pub(crate) mod bisect;
mod loss;
mod newton;

pub(crate) use self::loss::TotalLoss;
pub use self::loss::{Derivatives, Loss};
pub(crate) use self::newton::Newton;
