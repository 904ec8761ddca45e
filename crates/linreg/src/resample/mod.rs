//! Folds, and the errors of fits on the rows that they hold out.

pub(crate) mod folds;
mod held_out;
mod refits;
mod score;

pub use self::folds::Folds;
pub(crate) use self::held_out::{HeldOut, Misfit};
pub(crate) use self::refits::{Refit, first_fault, map_folds, map_row_folds};
pub use self::score::{Curve, Score};
