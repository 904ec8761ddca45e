//! The part of `linreg` that reads rows: input views, the block pass into [`ScaledSums`],
//! all double-double arithmetic, and the [`Solver`] interface that backends implement.
//!
//! This crate names no linear algebra library. Applications depend on `linreg`, which
//! re-exports what they need.

mod arithmetic;
mod basis;
mod block;
mod combine;
mod engine;
mod error;
mod input;
mod kernel;
mod pass;
#[cfg(feature = "serde")]
mod saved;
mod schedule;
mod solver;
mod summary;
mod table;
mod training;
mod transposed;
pub mod window;

pub use arithmetic::dd::{Dd, ROUNDING_UNIT, exponent_of, times_power_of_two};
pub use arithmetic::matrix::{Matrix, dot, golden_sequence, norm};
pub use arithmetic::sweep::Sweep;
pub use arithmetic::tiled::Tiled;
pub use basis::{Basis, Input};
pub use block::{Block, Panel};
pub use combine::LinearForm;
pub use engine::{Backend, Engine};
pub use error::{Error, Result};
pub use input::{
    Chunk, Chunked, Columns, DesignMatrix, Factor, Key, KeyColumn, Keys, Label, Loan, MatrixView,
    NamedColumns, Native, Number, Observed, Row, Target, TargetLoan, WeightKind, Weighted,
};
pub use kernel::{Affine, InstructionSet};
pub use pass::{
    ClusterProducts, CrossProducts, Projection, Rounding, Scores, Slot, Sparse, Summation,
    Whitening,
};
pub use schedule::{for_each_chunk, map_each, map_if_worthwhile, wake_threads};
pub use solver::{Operand, Solve, Solver, Svd};
pub use summary::frame::Scaling;
pub use summary::stats::ScaledSums;
pub use table::{Dataset, Missing, RowCopy, Shape, Sketch, Tally};
pub use training::{Purpose, Training};
pub use transposed::{ColumnMoments, WideRows, outer_products};

/// What a column that has no name is called: `x1`, `x2` and so on.
pub fn default_name(column: usize) -> String {
    format!("x{}", column + 1)
}
