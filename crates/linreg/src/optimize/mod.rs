//! Convex losses, Newton's method to minimise them, and roots of functions of one variable.

pub(crate) mod bisect;
mod loss;
mod newton;
mod row_loss;
mod totals;
pub(crate) mod working;

pub use self::loss::{Derivatives, Loss};
pub(crate) use self::loss::{LossRows, RowLosses, SquaredError};
pub(crate) use self::newton::{Descent, MOST_STEPS, Newton, Objective, Point, TOLERANCE};
pub(crate) use self::totals::{Predicted, zero_predictions};
