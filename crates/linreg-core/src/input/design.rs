//! [`DesignMatrix`], and its implementations for plain Rust containers.

use super::loan::Loan;
use super::number::Number;
use super::view::{Layout, MatrixView};
use crate::error::{Error, Result};
use crate::matrix::Matrix;

/// Anything that can be read in place as a matrix. A vector is one column.
///
/// `Library` is a marker that lets another crate implement this for a foreign type, which the
/// orphan rule would otherwise forbid. Callers never spell it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read as a matrix or a vector",
    note = "pass a slice, array or Vec of numbers or of rows, a MatrixView, Columns or \
            NamedColumns",
    note = "collect an iterator into a Vec first",
    note = "types of ndarray, nalgebra, faer, arrow and polars need the linreg feature of that \
            name"
)]
pub trait DesignMatrix<Library = Native> {
    /// Borrows the values for the length of a call. Most implementations lend a [`MatrixView`].
    ///
    /// # Errors
    ///
    /// [`Error::Ragged`], naming `argument`, if the rows differ in length.
    fn lend(&self, argument: &'static str) -> Result<Loan<'_>>;
}

/// Marks the implementations of [`DesignMatrix`] for standard types and this library's own.
#[derive(Debug)]
pub enum Native {}

/// One row of a nested input: a number, or an array, `Vec` or slice of numbers.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read as a number, or as a row of numbers",
    note = "for a missing value, write f64::NAN in place of None, and use .missing(Missing::Drop)",
    note = "for text, use NamedColumns::text with Terms::categorical"
)]
pub trait Row: Sized {
    #[doc(hidden)]
    fn stack<'a>(rows: &'a [Self], argument: &'static str) -> Result<MatrixView<'a>>;
}

/// True is 1, and false is 0.
impl Row for bool {
    fn stack<'a>(rows: &'a [Self], argument: &'static str) -> Result<MatrixView<'a>> {
        u8::stack(bytemuck::cast_slice(rows), argument)
    }
}

impl<T: Number, const N: usize> Row for [T; N] {
    fn stack<'a>(rows: &'a [Self], _: &'static str) -> Result<MatrixView<'a>> {
        MatrixView::row_major(rows.as_flattened(), rows.len(), N)
    }
}

impl<T: Number> Row for Vec<T> {
    fn stack<'a>(rows: &'a [Self], argument: &'static str) -> Result<MatrixView<'a>> {
        Ok(MatrixView::new(Layout::RowVecs(rows), rows.len(), common_length(rows, argument)?))
    }
}

impl<T: Number> Row for &[T] {
    fn stack<'a>(rows: &'a [Self], argument: &'static str) -> Result<MatrixView<'a>> {
        Ok(MatrixView::new(Layout::RowSlices(rows), rows.len(), common_length(rows, argument)?))
    }
}

fn common_length<T>(lines: &[impl AsRef<[T]>], argument: &'static str) -> Result<usize> {
    let expected = lines.first().map_or(0, |line| line.as_ref().len());
    let mut lengths = lines.iter().map(|line| line.as_ref().len()).enumerate();
    match lengths.find(|&(_, found)| found != expected) {
        Some((index, found)) => Err(Error::Ragged { argument, index, found, expected }),
        None => Ok(expected),
    }
}

impl<R: Row> DesignMatrix for [R] {
    fn lend(&self, argument: &'static str) -> Result<Loan<'_>> {
        R::stack(self, argument).map(Loan::from)
    }
}

impl<R: Row, const N: usize> DesignMatrix for [R; N] {
    fn lend(&self, argument: &'static str) -> Result<Loan<'_>> {
        R::stack(self, argument).map(Loan::from)
    }
}

impl<R: Row> DesignMatrix for Vec<R> {
    fn lend(&self, argument: &'static str) -> Result<Loan<'_>> {
        R::stack(self, argument).map(Loan::from)
    }
}

impl<Library, X: DesignMatrix<Library> + ?Sized> DesignMatrix<Library> for &X {
    fn lend(&self, argument: &'static str) -> Result<Loan<'_>> {
        (**self).lend(argument)
    }
}

impl DesignMatrix for MatrixView<'_> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok((*self).into())
    }
}

impl DesignMatrix for Matrix {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        MatrixView::column_major(self.as_slice(), self.nrows(), self.ncols()).map(Loan::from)
    }
}

/// A matrix whose columns lie in separate slices.
#[derive(Clone, Debug)]
pub struct Columns<'a, T = f64> {
    columns: Vec<&'a [T]>,
    nrows: usize,
}

impl<'a, T: Number> Columns<'a, T> {
    /// Borrows the columns, but not the list of them.
    ///
    /// # Errors
    ///
    /// [`Error::Ragged`] if the columns differ in length.
    pub fn new(columns: &[&'a [T]]) -> Result<Self> {
        Ok(Self { nrows: common_length(columns, "columns")?, columns: columns.to_vec() })
    }
}

impl<T: Number> DesignMatrix for Columns<'_, T> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok(MatrixView::new(Layout::Columns(&self.columns), self.nrows, self.columns.len()).into())
    }
}

/// Marks another library's vector as usable for `Keys`: the cluster or group of each row.
pub trait KeyColumn<Library>: DesignMatrix<Library> {}

/// What to do with a row that holds a NaN. An infinity is always an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Missing {
    /// Return an error that gives the row and column.
    #[default]
    Error,
    /// Leave the row out, with its weight.
    Drop,
}
