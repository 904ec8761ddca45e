//! Least squares on a window that moves over the rows.
//!
//! No row is ever subtracted, because one outlier that left would take every digit with it. A
//! window is instead the merge of a run that ends at its last row and one that starts at its
//! first, all in double-double.

mod fitter;
mod online;
mod rolling;
mod sums;

use linreg_core::Result;

pub use self::online::OnlineWindow;
pub use self::rolling::{MOST_TARGETS, RollingResults, roll, working_numbers};
use crate::data::Shape;
use crate::num::{Dd, Unit};
use crate::simd::InstructionSet;
use crate::summary::ScaledSums;

/// Differences between larger values could overflow.
pub const LARGEST: f64 = 1e300;

/// Which rows a window holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// So many, at least one, ending with the newest.
    Last(usize),
    /// All, and each new row multiplies the weights of those before it by this factor.
    Fading(f64),
}

/// All that is fixed about a moving fit.
#[derive(Clone, Debug)]
pub struct WindowSetup {
    /// Of the table, or of one row.
    pub shape: Shape,
    /// Which rows.
    pub span: Span,
    /// Whether there is an intercept.
    pub has_intercept: bool,
    /// There is no fit before so many rows have come, usable or not.
    pub warm_up: usize,
    /// Nor of a window with fewer usable rows, which must be at least one.
    pub min_rows: usize,
    /// The unit of the square roots of the weights.
    pub root_unit: Unit,
    /// What to compute with.
    pub isa: InstructionSet,
}

impl WindowSetup {
    fn width(&self) -> usize {
        self.shape.features + self.shape.targets
    }
}

/// The fit of one target, in raw units.
#[derive(Clone, Debug)]
pub struct WindowFit {
    /// The intercept, if there is one, and the slopes.
    pub coefficients: Vec<Dd>,
    /// One for each of those.
    pub std_errors: Vec<f64>,
    /// R².
    pub r_squared: f64,
}

/// Fits each target of a window whose columns may be aliased.
pub type GeneralSolver<'a> = &'a (dyn Fn(ScaledSums) -> Result<Vec<WindowFit>> + Sync);
