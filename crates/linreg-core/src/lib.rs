//! The part of `linreg` that reads rows: input views, the block pass into [`SufficientStats`],
//! all double-double arithmetic, and the [`Solver`] interface that backends implement.
//!
//! This crate names no linear algebra library. Applications depend on `linreg`, which
//! re-exports what they need.

mod aligned;
mod basis;
mod block;
mod combine;
mod dd;
mod engine;
mod error;
mod frame;
mod input;
mod kernel;
mod matrix;
mod merge;
mod pass;
#[cfg(feature = "serde")]
mod saved;
mod schedule;
mod solver;
mod stats;
mod sweep;
mod table;
mod tiled;
mod training;
mod transposed;
pub mod window;

pub use basis::{Basis, Input};
pub use block::{Block, Panel};
pub use combine::Combination;
pub use dd::{Dd, ROUNDING_UNIT, exponent_of, times_power_of_two};
pub use engine::{Backend, Engine};
pub use error::{Error, Result};
pub use frame::Frame;
pub use input::{
    Chunk, Chunked, Columns, DesignMatrix, Groups, Key, KeyColumn, Keys, Label, Loan, MatrixView,
    NamedColumns, Native, Number, Observed, Row, Target, TargetLoan, WeightKind, Weighted,
};
pub use kernel::{Affine, InstructionSet};
pub use matrix::{Matrix, dot, norm, patternless};
pub use pass::{CrossProducts, Projection, Rounding, Scores, Slot, Sparse, Summation, Whitening};
pub use schedule::{for_each_chunk, map_each, map_if_worthwhile, wake_threads};
pub use solver::{Operand, Solve, Solver, Svd};
pub use stats::SufficientStats;
pub use sweep::Sweep;
pub use table::{Missing, Rows, Shape, Table, Tally};
pub use tiled::Tiled;
pub use training::Training;
pub use transposed::{ColumnMoments, Transposed, outer_products};

/// What a column that has no name is called: `x1`, `x2` and so on.
pub fn default_name(column: usize) -> String {
    format!("x{}", column + 1)
}
