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
mod route;
mod schedule;
mod solver;
mod summary;
mod table;
mod training;
mod transposed;
mod window;
#[cfg(feature = "serde")]
mod wire;

pub use self::arithmetic::{
    Dd, Matrix, ROUNDING_UNIT, Sweep, Tiled, dot, exponent_of, golden_sequence, norm,
    times_power_of_two,
};
pub use self::basis::{Basis, Input};
pub use self::block::{Block, Panel};
pub use self::combine::LinearForm;
pub use self::engine::{Backend, Engine};
pub use self::error::{Error, Result};
pub use self::input::{
    Chunk, Chunked, Columns, DesignMatrix, Factor, Key, KeyColumn, Keys, Label, Loan, MatrixView,
    NamedColumns, Native, Number, Observed, Row, Target, WeightKind, Weighted,
};
pub use self::kernel::{Affine, InstructionSet};
pub use self::pass::{
    ClusterProducts, CrossProducts, Projection, Rounding, Scores, Slot, Sparse, Summation,
    Whitening, factor,
};
pub use self::route::Route;
pub use self::schedule::{for_each_chunk, map_each, map_if_worthwhile, wake_threads};
pub use self::solver::{Operand, Solve, Solver, Svd};
pub use self::summary::{ScaledSums, Scaling};
pub use self::table::{Dataset, Missing, RowCopy, Shape, Sketch, Tally};
pub use self::training::{Purpose, Training};
pub use self::transposed::{ColumnMoments, WideRows, outer_products};
pub use self::window::{
    LARGEST, MOST_TARGETS, OnlineWindow, RollingResults, Span, WindowFit, WindowSetup, roll,
    working_numbers,
};

/// What a column that has no name is called: `x1`, `x2` and so on.
pub fn default_name(column: usize) -> String {
    format!("x{}", column + 1)
}
