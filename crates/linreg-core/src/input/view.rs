//! A borrowed matrix of any layout.

use std::ops::Range;

use super::chunked::{Cell, Chunked, EXACT_INTEGERS};
use super::meaning::Meaning;
use super::named::NamedColumns;
use super::number::{Cells, Number, ROUNDING_UNIT};
use super::strided::Strided;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::with_cells;

/// How a view's cells lie in memory. Nested layouts have been checked to be rectangular.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Layout<'a, T> {
    Strided(Strided<'a, T>),
    RowVecs(&'a [Vec<T>]),
    RowSlices(&'a [&'a [T]]),
    Columns(&'a [&'a [T]]),
}

impl<T: Number> Layout<'_, T> {
    #[inline(always)]
    #[doc(hidden)]
    pub fn get(&self, i: usize, j: usize) -> T {
        match self {
            Self::Strided(cells) => cells.get(i, j),
            Self::RowVecs(rows) => rows[i][j],
            Self::RowSlices(rows) => rows[i][j],
            Self::Columns(columns) => columns[j][i],
        }
    }
}

/// Maps row i of a view to row `first + i·step` of its source.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct RowMap<'a> {
    pub first: usize,
    pub step: usize,
    /// If given, `first + i·step` indexes this list of source rows.
    pub picked: Option<&'a [usize]>,
}

impl RowMap<'_> {
    const ALL: Self = Self { first: 0, step: 1, picked: None };

    /// The source's row for row `i` of the view.
    #[inline(always)]
    pub fn at(&self, i: usize) -> usize {
        let index = self.first + i * self.step;
        self.picked.map_or(index, |picked| picked[index])
    }

    /// The source rows of `rows` as a range, if the map has step 1 and picks no rows.
    pub fn run(&self, rows: &Range<usize>) -> Option<Range<usize>> {
        (self.step == 1 && self.picked.is_none())
            .then(|| self.first + rows.start..self.first + rows.end)
    }
}

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Source<'a> {
    /// The columns of `cells` from `left` on.
    Numbers { cells: Cells<'a>, left: usize },
    /// One column. As a number, text is zero and a null is NaN.
    Chunked(&'a Chunked<'a>),
    /// A table of named columns. If `order` is given, the view has those columns in that order.
    Named { table: &'a NamedColumns<'a>, order: Option<&'a [String]> },
    /// A column that `order` names but the table lacks.
    Absent,
}

/// A borrowed matrix that is read in place, whatever its layout and element type.
#[derive(Clone, Copy, Debug)]
pub struct MatrixView<'a> {
    nrows: usize,
    ncols: usize,
    #[doc(hidden)]
    pub rows: RowMap<'a>,
    #[doc(hidden)]
    pub source: Source<'a>,
    /// The rounding unit of each column, or empty if the element types determine them.
    rounding_units: &'a [f64],
}

impl<'a> MatrixView<'a> {
    /// Views `data` as `nrows` rows, one after another.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`](crate::Error::Mismatch) unless `data` has `nrows * ncols` values.
    pub fn row_major<T: Number>(data: &'a [T], nrows: usize, ncols: usize) -> Result<Self> {
        Ok(Self::strided(Strided::column_major(data, ncols, nrows)?.transpose()))
    }

    /// Views `data` as `ncols` columns, one after another.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`](crate::Error::Mismatch) unless `data` has `nrows * ncols` values.
    pub fn column_major<T: Number>(data: &'a [T], nrows: usize, ncols: usize) -> Result<Self> {
        Ok(Self::strided(Strided::column_major(data, nrows, ncols)?))
    }

    /// Views `data` with the entry in row i and column j at `i * strides.0 + j * strides.1`.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`](crate::Error::Mismatch) if the last entry is beyond `data`.
    pub fn with_strides<T: Number>(
        data: &'a [T],
        shape: (usize, usize),
        strides: (usize, usize),
    ) -> Result<Self> {
        Strided::within(data, shape, strides).map(Self::strided)
    }

    #[doc(hidden)]
    pub fn strided<T: Number>(cells: Strided<'a, T>) -> Self {
        let (nrows, ncols) = cells.shape();
        Self::new(Layout::Strided(cells), nrows, ncols)
    }

    pub(super) fn new<T: Number>(layout: Layout<'a, T>, nrows: usize, ncols: usize) -> Self {
        let source = Source::Numbers { cells: T::erase(layout), left: 0 };
        Self { nrows, ncols, rows: RowMap::ALL, source, rounding_units: &[] }
    }

    /// Views `values` as one column.
    pub fn of_slice<T: Number>(values: &'a [T]) -> Self {
        Self::strided(Strided::of_slice(values))
    }

    pub(super) fn of_chunked(column: &'a Chunked<'a>) -> Self {
        let source = Source::Chunked(column);
        Self { nrows: column.nrows(), ncols: 1, rows: RowMap::ALL, source, rounding_units: &[] }
    }

    pub(super) fn of_named(table: &'a NamedColumns<'a>) -> Self {
        let source = Source::Named { table, order: None };
        let (nrows, ncols) = (table.nrows(), table.names().len());
        Self { nrows, ncols, rows: RowMap::ALL, source, rounding_units: &[] }
    }

    /// Declares the largest relative error with which each column was stored, such as 2⁻²⁴ for
    /// numbers that were widened from `f32`. The rank test allows for that rounding.
    #[must_use]
    pub fn with_rounding_units(self, rounding_units: &'a [f64]) -> Self {
        Self { rounding_units, ..self }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.nrows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    /// The entry in row `i` and column `j`, if any. An integer that `f64` would round is infinite.
    #[inline]
    pub fn get(&self, i: usize, j: usize) -> Option<f64> {
        (i < self.nrows && j < self.ncols).then(|| self.at(i, j))
    }

    /// The entry in row `i` and column `j`, exactly, if it is a whole number.
    #[inline]
    pub fn whole_number(&self, i: usize, j: usize) -> Option<i128> {
        let value = self.get(i, j)?;
        if value.abs() < EXACT_INTEGERS && value as i64 as f64 == value {
            return Some((value as i64).into());
        }
        match self.cell(i, j)? {
            Cell::Integer(value) => Some(value),
            Cell::Float(value) => Some(value as i128).filter(|&whole| whole as f64 == value),
            Cell::Text(_) => None,
        }
    }

    /// Reads a category code like [`at`](Self::at), but an integer that `f64` would round is 0.
    #[inline]
    #[doc(hidden)]
    pub fn label_at(&self, i: usize, j: usize) -> f64 {
        match self.at(i, j) {
            f64::INFINITY if matches!(self.cell(i, j), Some(Cell::Integer(_))) => 0.0,
            value => value,
        }
    }

    /// The text in row `i` and column `j`, if there is any.
    pub fn text(&self, i: usize, j: usize) -> Option<&'a str> {
        match (i < self.nrows && j < self.ncols).then(|| self.cell(i, j))?? {
            Cell::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Calls `take` with the text of column 0 in each of `rows`, or `None` where there is none.
    #[inline]
    #[doc(hidden)]
    pub fn for_each_text(&self, rows: Range<usize>, mut take: impl FnMut(Option<&'a str>)) {
        match (self.column(0).source, self.rows.run(&rows)) {
            (Source::Chunked(column), Some(run)) if !run.is_empty() => {
                for (chunk, own) in column.pieces(run) {
                    own.for_each(|row| take(chunk.label(row)));
                }
            }
            _ => rows.for_each(|row| take(self.text(row, 0))),
        }
    }

    /// Whether column `j` holds text.
    pub fn is_text(&self, j: usize) -> bool {
        j < self.ncols
            && matches!(self.column(j).source, Source::Chunked(column) if column.is_text())
    }

    /// What the cells of column `j` stand for.
    pub fn meaning(&self, j: usize) -> &'a Meaning {
        match (j < self.ncols).then(|| self.column(j).source) {
            Some(Source::Chunked(column)) => &column.meaning,
            _ => &Meaning::Plain,
        }
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<&'a [String]> {
        match self.source {
            Source::Named { table, order } => Some(order.unwrap_or(table.names())),
            _ => None,
        }
    }

    /// A view of column `j` alone.
    ///
    /// # Panics
    ///
    /// If there is no such column.
    #[inline]
    pub fn column(&self, j: usize) -> Self {
        assert!(j < self.ncols);
        let source = match self.source {
            Source::Numbers { cells, left } => Source::Numbers { cells, left: left + j },
            Source::Named { table, .. } => {
                self.source_column(j).map_or(Source::Absent, |j| table.column(j).source)
            }
            one => one,
        };
        let rounding_units = self.rounding_units.get(j..=j).unwrap_or_default();
        Self { ncols: 1, source, rounding_units, ..*self }
    }

    /// The index in the caller's data of the view's row `i`.
    #[inline]
    pub fn source_row(&self, i: usize) -> usize {
        self.rows.at(i)
    }

    /// The index in the caller's data of the view's column `j`, or `None` if it is absent.
    #[inline(always)]
    pub(crate) fn source_column(&self, j: usize) -> Option<usize> {
        match self.source {
            Source::Named { table, order: Some(order) } => table.position(&order[j]),
            _ => Some(j),
        }
    }

    /// Selects and orders the columns by `names`. A view without names is unchanged.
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

    #[inline]
    #[doc(hidden)]
    pub fn at(&self, i: usize, j: usize) -> f64 {
        match self.source {
            Source::Numbers { cells, left } => {
                with_cells!(cells, |layout| layout.get(self.rows.at(i), left + j).to_exact())
            }
            Source::Chunked(column) => column.number(self.rows.at(i)),
            Source::Named { .. } => self.column(j).at(i, 0),
            Source::Absent => 0.0,
        }
    }

    /// A view of rows 0, `step`, 2·`step` and so on.
    #[inline]
    #[doc(hidden)]
    pub fn every(self, step: usize) -> Self {
        let rows = RowMap { step: self.rows.step * step, ..self.rows };
        Self { nrows: self.nrows.div_ceil(step), rows, ..self }
    }

    #[inline]
    #[doc(hidden)]
    pub fn slice(self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.nrows);
        let first = self.rows.first + rows.start * self.rows.step;
        Self { nrows: rows.len(), rows: RowMap { first, ..self.rows }, ..self }
    }

    /// A view of the listed rows, which index the caller's data and not this view.
    #[inline]
    #[doc(hidden)]
    pub fn pick(self, source_rows: &'a [usize]) -> Self {
        let rows = RowMap { picked: Some(source_rows), ..RowMap::ALL };
        Self { nrows: source_rows.len(), rows, ..self }
    }

    #[inline]
    #[doc(hidden)]
    pub fn with_rows_of(self, other: &Self) -> Self {
        Self { nrows: other.nrows, rows: other.rows, ..self }
    }

    /// The value in row `i` and column `j` as it is stored, unless it is null.
    #[inline]
    #[doc(hidden)]
    pub fn cell(&self, i: usize, j: usize) -> Option<Cell<'a>> {
        match self.source {
            Source::Numbers { cells, left } => {
                Some(with_cells!(cells, |layout| layout.get(self.rows.at(i), left + j).to_cell()))
            }
            Source::Chunked(column) => column.cell(self.rows.at(i)),
            Source::Named { .. } => self.column(j).cell(i, 0),
            Source::Absent => None,
        }
    }

    /// The source rows `rows` of column `j`, if they are one slice of `f64` with no null.
    #[inline(always)]
    #[doc(hidden)]
    pub fn doubles(&self, j: usize, rows: Range<usize>) -> Option<&'a [f64]> {
        match self.source {
            Source::Named { table, .. } => table.doubles(self.source_column(j)?, rows),
            Source::Chunked(column) => column.doubles(rows),
            Source::Numbers { cells: Cells::F64(Layout::Strided(cells)), left }
                if cells.strides().0 == 1 =>
            {
                Some(cells.transpose().row(left + j, rows))
            }
            _ => None,
        }
    }

    /// Whether the view's columns may differ in their rounding units.
    #[inline]
    #[doc(hidden)]
    pub fn may_mix_types(&self) -> bool {
        matches!(self.source, Source::Named { .. }) || !self.rounding_units.is_empty()
    }

    /// The largest relative error with which column `j` was stored.
    #[inline]
    #[doc(hidden)]
    pub fn rounding_unit(&self, j: usize) -> f64 {
        let of_type = match self.column(j).source {
            Source::Numbers { cells, .. } => cells.rounding_unit(),
            Source::Chunked(column) => column.rounding_unit(),
            _ => ROUNDING_UNIT,
        };
        self.rounding_units.get(j).map_or(of_type, |given| given.max(of_type).min(1.0))
    }
}

/// Copies the cells. A null is NaN, and text is zero.
impl From<MatrixView<'_>> for Matrix {
    fn from(view: MatrixView<'_>) -> Self {
        Self::from_fn(view.nrows(), view.ncols(), |i, j| view.at(i, j))
    }
}
