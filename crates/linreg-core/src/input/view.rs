//! A borrowed matrix of any layout.

use super::{Cells, Number, with_cells};
use crate::kernel::Strided;
use crate::{Error, Result};

/// Where the cells of a view are. Nested layouts have been checked to be rectangular.
#[derive(Clone, Copy, Debug)]
pub enum Layout<'a, T> {
    Strided(Strided<'a, T>),
    RowVecs(&'a [Vec<T>]),
    RowSlices(&'a [&'a [T]]),
    Columns(&'a [&'a [T]]),
}

impl<T: Number> Layout<'_, T> {
    #[inline(always)]
    pub(crate) fn get(&self, i: usize, j: usize) -> T {
        match self {
            Self::Strided(cells) => cells.get(i, j),
            Self::RowVecs(rows) => rows[i][j],
            Self::RowSlices(rows) => rows[i][j],
            Self::Columns(columns) => columns[j][i],
        }
    }
}

/// A matrix that is read where it lies.
#[derive(Clone, Copy, Debug)]
pub struct MatrixView<'a> {
    nrows: usize,
    ncols: usize,
    /// Row `i` of the view is row `i * step` of the cells.
    pub(crate) step: usize,
    pub(crate) cells: Cells<'a>,
}

impl<'a> MatrixView<'a> {
    /// Views `data` as `nrows` rows, one after another.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] unless `data` has `nrows * ncols` values.
    pub fn row_major<T: Number>(data: &'a [T], nrows: usize, ncols: usize) -> Result<Self> {
        Ok(Self::strided(Strided::column_major(data, ncols, nrows)?.transpose()))
    }

    /// Views `data` as `ncols` columns, one after another.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] unless `data` has `nrows * ncols` values.
    pub fn column_major<T: Number>(data: &'a [T], nrows: usize, ncols: usize) -> Result<Self> {
        Ok(Self::strided(Strided::column_major(data, nrows, ncols)?))
    }

    pub(crate) fn strided<T: Number>(cells: Strided<'a, T>) -> Self {
        let (nrows, ncols) = cells.shape();
        Self::new(Layout::Strided(cells), nrows, ncols)
    }

    pub(super) fn new<T: Number>(layout: Layout<'a, T>, nrows: usize, ncols: usize) -> Self {
        Self { nrows, ncols, step: 1, cells: T::erase(layout) }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.nrows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    /// The entry in row `i` and column `j`, if there is one.
    pub fn get(&self, i: usize, j: usize) -> Option<f64> {
        (i < self.nrows && j < self.ncols).then(|| self.at(i, j))
    }

    pub(crate) fn at(&self, i: usize, j: usize) -> f64 {
        with_cells!(self.cells, |layout| layout.get(i * self.step, j).to_f64())
    }

    /// Rows 0, `step`, 2·`step` and so on.
    pub(crate) fn every(self, step: usize) -> Self {
        Self { nrows: self.nrows.div_ceil(step), step: self.step * step, ..self }
    }

    /// The view as one column; a library's row vector is turned upright.
    pub(crate) fn into_column(self, argument: &'static str) -> Result<Self> {
        let column = with_cells!(self.cells, |layout| match layout {
            Layout::Strided(cells) if self.nrows == 1 => Self::strided(cells.transpose()),
            _ => self,
        });
        if column.ncols == 1 {
            return Ok(column);
        }
        let reason = "as it is a vector (fit_many takes several targets)";
        Err(Error::Mismatch { argument, unit: "columns", found: column.ncols, expected: 1, reason })
    }

    pub(crate) fn require_cells(&self, argument: &'static str) -> Result<()> {
        let Self { nrows, ncols, .. } = *self;
        if nrows == 0 || ncols == 0 { Err(Error::Empty { argument, nrows, ncols }) } else { Ok(()) }
    }

    pub(crate) fn require_exact(&self, argument: &'static str) -> Result<()> {
        if !matches!(self.cells, Cells::I64(_) | Cells::U64(_) | Cells::Isize(_) | Cells::Usize(_))
        {
            return Ok(());
        }
        let mut cells = (0..self.nrows).flat_map(|i| (0..self.ncols).map(move |j| (i, j)));
        match with_cells!(self.cells, |layout| cells
            .find(|&(i, j)| !layout.get(i * self.step, j).fits_f64()))
        {
            Some((row, column)) => {
                Err(Error::Inexact { argument, row, column, value: self.at(row, column) })
            }
            None => Ok(()),
        }
    }

    pub(crate) fn require_rows(&self, argument: &'static str, expected: usize) -> Result<()> {
        if self.nrows == expected {
            return Ok(());
        }
        let reason = "one for each row of x";
        Err(Error::Mismatch { argument, unit: "rows", found: self.nrows, expected, reason })
    }
}
