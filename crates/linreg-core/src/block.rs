//! The cache-sized buffers through which all rows pass.

use std::ops::Range;

use crate::aligned::Aligned;
use crate::kernel::{self, ROW_MULTIPLE};
use crate::{Dd, InstructionSet, MatrixView};

const LINE: usize = 64 / size_of::<f64>();

/// Some rows, stored column by column. Entry (i, j) is at `i + j * stride()`.
#[derive(Debug)]
pub struct Panel {
    data: Aligned<f64>,
    nrows: usize,
    ncols: usize,
    stride: usize,
}

impl Panel {
    /// A panel of zeros.
    pub fn zeros(nrows: usize, ncols: usize) -> Self {
        // An odd number of lines, so that the columns fall in different cache sets.
        let stride = nrows.next_multiple_of(ROW_MULTIPLE) + LINE;
        Self { data: Aligned::zeros(stride * ncols), nrows, ncols, stride }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.nrows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    /// The distance from one column to the next.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// All `stride() * ncols()` numbers.
    pub fn as_slice(&self) -> &[f64] {
        &self.data
    }

    /// All `stride() * ncols()` numbers, to change.
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.data
    }

    /// Column `j`.
    pub fn column(&self, j: usize) -> &[f64] {
        &self.padded(j)[..self.nrows]
    }

    /// Column `j`, to change.
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        let nrows = self.nrows;
        &mut self.padded_mut(j)[..nrows]
    }

    /// Kernels work on this many rows, so that none needs a remainder loop.
    #[inline]
    pub(crate) fn padded_rows(&self) -> usize {
        self.nrows.next_multiple_of(ROW_MULTIPLE)
    }

    #[inline]
    pub(crate) fn padded(&self, j: usize) -> &[f64] {
        &self.data[j * self.stride..][..self.padded_rows()]
    }

    #[inline]
    pub(crate) fn padded_mut(&mut self, j: usize) -> &mut [f64] {
        let len = self.padded_rows();
        &mut self.data[j * self.stride..][..len]
    }

    /// Column 0 to read, beside column `j` to change.
    #[inline]
    pub(crate) fn first_and(&mut self, j: usize) -> (&[f64], &mut [f64]) {
        let len = self.padded_rows();
        let (before, from) = self.data.split_at_mut(j * self.stride);
        (&before[..len], &mut from[..len])
    }

    /// Copies part of `source`, through `maps` if given, to the columns from `at` on.
    pub(crate) fn read(
        &mut self,
        isa: InstructionSet,
        source: &MatrixView<'_>,
        (rows, columns): (Range<usize>, Range<usize>),
        maps: Option<&[kernel::Affine]>,
        at: usize,
    ) {
        let stride = self.stride;
        let out = &mut self.as_mut_slice()[at * stride..];
        kernel::read(isa, source, kernel::Request { rows, columns, maps, out, stride });
    }

    fn clear_padding(&mut self) {
        let nrows = self.nrows;
        if nrows < self.padded_rows() {
            (0..self.ncols).for_each(|j| self.padded_mut(j)[nrows..].fill(0.0));
        }
    }
}

/// A block of rows in `f64`, with low parts when it is exact to double-double.
///
/// In a block of a table, column 0 holds the rows' weights or their square roots, and the
/// values follow.
#[derive(Debug)]
pub struct Block {
    pub(crate) high: Panel,
    pub(crate) low: Panel,
    pub(crate) isa: InstructionSet,
}

impl Block {
    pub(crate) fn new(isa: InstructionSet, nrows: usize, ncols: usize, exact: bool) -> Self {
        let low = Panel::zeros(nrows, if exact { ncols } else { 0 });
        Self { high: Panel::zeros(nrows, ncols), low, isa }
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.low.ncols > 0
    }

    /// Takes up to as many rows as the block was made with.
    pub(crate) fn set_rows(&mut self, nrows: usize) {
        assert!(nrows.next_multiple_of(ROW_MULTIPLE) < self.high.stride);
        (self.high.nrows, self.low.nrows) = (nrows, nrows);
    }

    pub(crate) fn clear_padding(&mut self) {
        self.high.clear_padding();
        self.low.clear_padding();
    }

    /// Makes this exact block `nrows` high, with `value` all down column 0.
    pub(crate) fn start_sums(&mut self, nrows: usize, value: Dd) {
        self.set_rows(nrows);
        self.high.column_mut(0).fill(value.hi);
        self.low.column_mut(0).fill(value.lo);
        self.clear_padding();
    }

    pub(crate) fn get(&self, i: usize, j: usize) -> Dd {
        Dd { hi: self.high.column(j)[i], lo: self.low.column(j)[i] }
    }

    pub(crate) fn set_column(&mut self, j: usize, values: &[Dd]) {
        let parts = self.high.column_mut(j).iter_mut().zip(self.low.column_mut(j));
        parts.zip(values).for_each(|((hi, lo), value)| (*hi, *lo) = (value.hi, value.lo));
    }

    /// The high and the low parts of value column `index`, for a [`crate::Basis`] to fill.
    pub fn values_mut(&mut self, index: usize) -> (&mut [f64], &mut [f64]) {
        (self.high.column_mut(index + 1), self.low.column_mut(index + 1))
    }

    /// Copies column `input` of `x` to value column `index`, and returns it to be changed.
    pub fn copy_input(
        &mut self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        input: usize,
        index: usize,
    ) -> &mut [f64] {
        self.high.read(self.isa, x, (rows, input..input + 1), None, index + 1);
        self.high.column_mut(index + 1)
    }

    /// Writes the given `powers` of column `input` of `x`, in double-double, to the value
    /// columns from `index` on.
    pub fn write_powers(
        &mut self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        input: usize,
        powers: Range<usize>,
        index: usize,
    ) {
        self.copy_input(x, rows, input, index);
        kernel::raise(self, index + 1, powers);
    }
}
