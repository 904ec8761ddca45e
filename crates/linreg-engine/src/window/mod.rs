//! Least squares on a window that moves over the rows.
//!
//! No row is ever subtracted, because removing an outlier would cancel every digit. A window is
//! instead the merge of a run that ends at its last row and one that starts at its first, all in
//! double-double.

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

/// The largest magnitude that a window accepts. Differences between larger values could overflow.
pub const LARGEST: f64 = 1e300;

/// Which rows a window holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// The newest rows, up to this many. The count must be at least 1.
    Last(usize),
    /// All rows, with exponential forgetting: each new row multiplies older weights by this factor.
    Fading(f64),
}

/// The settings of a moving-window fit.
#[derive(Clone, Debug)]
pub struct WindowSetup {
    /// The shape of the dataset, or of one row if rows arrive one at a time.
    pub shape: Shape,
    /// Which rows a window holds.
    pub span: Span,
    /// Whether there is an intercept.
    pub has_intercept: bool,
    /// The number of rows, usable or not, that must arrive before the first fit.
    pub warm_up: usize,
    /// The fewest usable rows that a window needs for a fit. It must be at least 1.
    pub min_rows: usize,
    /// The unit of the square roots of the weights.
    pub root_unit: Unit,
    /// The instruction set to compute with.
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
    /// The standard error of each coefficient.
    pub std_errors: Vec<f64>,
    /// The coefficient of determination.
    pub r_squared: f64,
}

/// Fits each target of a window whose columns may be aliased.
pub type GeneralSolver<'a> = &'a (dyn Fn(ScaledSums) -> Result<Vec<WindowFit>> + Sync);
