//! The contract between `linreg` and what it runs on: matrices, views of the caller's data, the
//! [`DesignMatrix`] that inputs implement, the [`Solver`] that backends implement, and [`Error`].
//!
//! This crate names no linear algebra library, and rarely changes. Applications depend on `linreg`,
//! which re-exports what they need.

mod aligned;
mod error;
mod input;
mod matrix;
mod panel;
mod route;
mod solver;
#[cfg(feature = "serde")]
mod wire;

pub use self::aligned::Aligned;
pub use self::error::{Error, ErrorKind, Result};
pub use self::input::{
    Cell, Cells, Chunk, Chunked, Columns, DesignMatrix, KeyColumn, Label, Layout, Loan, MatrixView,
    Meaning, Missing, NamedColumns, Native, Number, Observed, ROUNDING_UNIT, Row, RowMap, Source,
    Strided, Target, WeightKind, Weighted,
};
pub use self::matrix::{Matrix, dot, golden_sequence, norm};
pub use self::panel::{Panel, ROW_MULTIPLE};
pub use self::route::Route;
pub use self::solver::{Operand, Solve, Solver, Svd};

/// The name of an unnamed column: `x1` for column 0, `x2` for column 1, and so on.
pub fn default_name(column: usize) -> String {
    format!("x{}", column + 1)
}
