//! A borrowed matrix of any layout.

use std::ops::Range;

use super::{Cells, NamedColumns, Number, Text, with_cells};
use crate::kernel::Strided;
use crate::{Error, ROUNDING_UNIT, Result};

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

/// Which row of its source each row of a view is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowMap<'a> {
    pub first: usize,
    pub step: usize,
    /// If given, `first` and `step` go through this list.
    pub picked: Option<&'a [usize]>,
}

impl RowMap<'_> {
    const ALL: Self = Self { first: 0, step: 1, picked: None };

    #[inline(always)]
    pub fn at(&self, i: usize) -> usize {
        let index = self.first + i * self.step;
        self.picked.map_or(index, |picked| picked[index])
    }

    /// The source's rows, if they are neighbours.
    pub fn run(&self, rows: &Range<usize>) -> Option<Range<usize>> {
        (self.step == 1 && self.picked.is_none())
            .then(|| self.first + rows.start..self.first + rows.end)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source<'a> {
    /// The columns of `cells` from `left` on.
    Numbers { cells: Cells<'a>, left: usize },
    /// One column, which as numbers is zero, or NaN where it is missing.
    Text(&'a dyn Text),
    /// In the `order` of some names, if given.
    Named { table: &'a NamedColumns<'a>, order: Option<&'a [String]> },
    /// A column of that order that the table lacks.
    Absent,
}

/// A matrix that is read where it lies.
#[derive(Clone, Copy, Debug)]
pub struct MatrixView<'a> {
    nrows: usize,
    ncols: usize,
    pub(crate) rows: RowMap<'a>,
    pub(crate) source: Source<'a>,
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
        let source = Source::Numbers { cells: T::erase(layout), left: 0 };
        Self { nrows, ncols, rows: RowMap::ALL, source }
    }

    pub(super) fn of_text(text: &'a dyn Text) -> Self {
        Self { nrows: text.nrows(), ncols: 1, rows: RowMap::ALL, source: Source::Text(text) }
    }

    pub(super) fn of_named(table: &'a NamedColumns<'a>, nrows: usize) -> Self {
        let source = Source::Named { table, order: None };
        Self { nrows, ncols: table.names().len(), rows: RowMap::ALL, source }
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

    /// The text in row `i` and column `j`, if there is any.
    pub fn text(&self, i: usize, j: usize) -> Option<&'a str> {
        match (i < self.nrows && j < self.ncols).then(|| self.column(j).source)? {
            Source::Text(text) => text.get(self.rows.at(i)),
            _ => None,
        }
    }

    /// Whether column `j` holds text.
    pub fn is_text(&self, j: usize) -> bool {
        j < self.ncols && matches!(self.column(j).source, Source::Text(_))
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<&'a [String]> {
        match self.source {
            Source::Named { table, order } => Some(order.unwrap_or(table.names())),
            _ => None,
        }
    }

    /// Column `j` alone.
    ///
    /// # Panics
    ///
    /// If there is no such column.
    pub fn column(&self, j: usize) -> Self {
        assert!(j < self.ncols);
        let source = match self.source {
            Source::Numbers { cells, left } => Source::Numbers { cells, left: left + j },
            Source::Named { table, .. } => {
                self.source_column(j).map_or(Source::Absent, |j| table.column(j).source)
            }
            one => one,
        };
        Self { ncols: 1, source, ..*self }
    }

    /// Which row of the caller's data row `i` is.
    pub fn source_row(&self, i: usize) -> usize {
        self.rows.at(i)
    }

    /// Which column of the caller's data column `j` is, unless they lack it.
    pub(crate) fn source_column(&self, j: usize) -> Option<usize> {
        match self.source {
            Source::Named { table, order: Some(order) } => table.position(&order[j]),
            _ => Some(j),
        }
    }

    /// The columns of these names, if the view has names.
    #[doc(hidden)]
    pub fn in_order(self, names: &'a [String]) -> Self {
        match self.source {
            Source::Named { table, .. } if table.names() != names => Self {
                ncols: names.len(),
                source: Source::Named { table, order: Some(names) },
                ..self
            },
            _ => self,
        }
    }

    pub(crate) fn at(&self, i: usize, j: usize) -> f64 {
        match self.source {
            Source::Numbers { cells, left } => {
                with_cells!(cells, |layout| layout.get(self.rows.at(i), left + j).to_f64())
            }
            Source::Text(text) => text.get(self.rows.at(i)).map_or(f64::NAN, |_| 0.0),
            Source::Named { .. } => self.column(j).at(i, 0),
            Source::Absent => 0.0,
        }
    }

    /// Rows 0, `step`, 2·`step` and so on.
    pub(crate) fn every(self, step: usize) -> Self {
        let rows = RowMap { step: self.rows.step * step, ..self.rows };
        Self { nrows: self.nrows.div_ceil(step), rows, ..self }
    }

    pub(crate) fn slice(self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.nrows);
        let first = self.rows.first + rows.start * self.rows.step;
        Self { nrows: rows.len(), rows: RowMap { first, ..self.rows }, ..self }
    }

    /// These rows of the caller's data.
    pub(crate) fn pick(self, source_rows: &'a [usize]) -> Self {
        let rows = RowMap { picked: Some(source_rows), ..RowMap::ALL };
        Self { nrows: source_rows.len(), rows, ..self }
    }

    pub(crate) fn with_rows_of(self, other: &Self) -> Self {
        Self { nrows: other.nrows, rows: other.rows, ..self }
    }

    /// The largest relative error with which every column was stored.
    pub(crate) fn rounding_unit(&self) -> f64 {
        match self.source {
            Source::Numbers { cells, .. } => cells.rounding_unit(),
            Source::Named { .. } => {
                (0..self.ncols).map(|j| self.column(j).rounding_unit()).fold(1.0, f64::min)
            }
            _ => ROUNDING_UNIT,
        }
    }

    /// The view as one column; a library's row vector is turned upright.
    pub(crate) fn into_column(self, argument: &'static str) -> Result<Self> {
        let column = match self.source {
            Source::Numbers { cells, left: 0 } if self.nrows == 1 && self.ncols > 1 => {
                with_cells!(cells, |layout| match layout {
                    Layout::Strided(cells) => Self::strided(cells.transpose()),
                    _ => self,
                })
            }
            _ => self,
        };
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

    pub(crate) fn require_exact(&self, argument: &'static str, j: usize) -> Result<()> {
        let Source::Numbers {
            cells: cells @ (Cells::I64(_) | Cells::U64(_) | Cells::Isize(_) | Cells::Usize(_)),
            left,
        } = self.column(j).source
        else {
            return Ok(());
        };
        let first = with_cells!(cells, |layout| (0..self.nrows)
            .find(|&i| !layout.get(self.rows.at(i), left).fits_f64()));
        first.map_or(Ok(()), |i| {
            let (row, column) = (self.source_row(i), self.source_column(j).unwrap_or(j));
            Err(Error::Inexact { argument, row, column, value: self.at(i, j) })
        })
    }

    /// Requires that a named column is there, and holds text or else numbers.
    pub(crate) fn require_kind(&self, j: usize, is_text: bool) -> Result<()> {
        let name = || self.names().map_or_else(|| crate::default_name(j), |names| names[j].clone());
        let problem = match (self.column(j).source, is_text) {
            (Source::Absent, _) => "was in the data that were fitted, but is not in x",
            (Source::Text(_), false) => {
                "holds text where numbers are needed; fit text with Terms::categorical"
            }
            (Source::Numbers { .. }, true) => "holds numbers, but held text when it was fitted",
            _ => return Ok(()),
        };
        Err(Error::BadColumn { name: name(), problem })
    }

    pub(crate) fn require_rows(&self, argument: &'static str, expected: usize) -> Result<()> {
        if self.nrows == expected {
            return Ok(());
        }
        let reason = "one for each row of x";
        Err(Error::Mismatch { argument, unit: "rows", found: self.nrows, expected, reason })
    }
}
