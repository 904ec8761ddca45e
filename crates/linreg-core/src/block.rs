//! The cache-sized buffers through which all rows pass.

use std::ops::Range;

use crate::arithmetic::{Aligned, Dd};
use crate::input::MatrixView;
use crate::kernel::{self, InstructionSet, ROW_MULTIPLE};

const LINE: usize = 64 / size_of::<f64>();

/// Some rows, stored column by column. Entry (i, j) is at `i + j * stride()`.
#[derive(Clone, Debug)]
pub struct Panel {
    data: Aligned<f64>,
    nrows: usize,
    ncols: usize,
    stride: usize,
    /// See [`kernel::Request::leads`].
    pub(crate) leads: bool,
}

impl Panel {
    /// A panel of zeros.
    pub fn zeros(nrows: usize, ncols: usize) -> Self {
        // An odd number of lines, so that the columns fall in different cache sets.
        let stride = nrows.next_multiple_of(ROW_MULTIPLE) + LINE;
        Self { data: Aligned::zeros(stride * ncols), nrows, ncols, stride, leads: false }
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
    #[inline]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.padded(j)[..self.nrows]
    }

    /// Column `j`, to change.
    #[inline]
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
        self.earlier_and(0, j)
    }

    #[inline]
    fn earlier_and(&mut self, earlier: usize, j: usize) -> (&[f64], &mut [f64]) {
        let len = self.padded_rows();
        let (before, from) = self.data.split_at_mut(j * self.stride);
        (&before[earlier * self.stride..][..len], &mut from[..len])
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
        let (stride, leads) = (self.stride, self.leads);
        let out = &mut self.as_mut_slice()[at * stride..];
        kernel::read(isa, source, kernel::Request { rows, columns, maps, out, stride, leads });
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
#[derive(Clone, Debug)]
pub struct Block {
    pub(crate) high: Panel,
    pub(crate) low: Panel,
    pub(crate) isa: InstructionSet,
    /// Room to mark suspect rows.
    pub(crate) marks: Vec<f64>,
    /// Room for a source that must turn its rows.
    pub(crate) spare: Option<Box<Self>>,
    /// The column of value 0.
    first: usize,
}

impl Block {
    pub(crate) fn new(isa: InstructionSet, nrows: usize, ncols: usize, exact: bool) -> Self {
        let low = Panel::zeros(nrows, if exact { ncols } else { 0 });
        Self {
            high: Panel::zeros(nrows, ncols),
            low,
            isa,
            marks: Vec::new(),
            spare: None,
            first: 1,
        }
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

    #[inline(always)]
    pub(crate) fn get(&self, i: usize, j: usize) -> Dd {
        Dd { hi: self.high.column(j)[i], lo: self.low.column(j)[i] }
    }

    pub(crate) fn set_column(&mut self, j: usize, values: &[Dd]) {
        let parts = self.high.column_mut(j).iter_mut().zip(self.low.column_mut(j));
        parts.zip(values).for_each(|((hi, lo), value)| (*hi, *lo) = (value.hi, value.lo));
    }

    pub(crate) fn copy_column(&mut self, j: usize, (source, from): (&Self, usize)) {
        self.high.column_mut(j).copy_from_slice(source.high.column(from));
        self.low.column_mut(j).copy_from_slice(source.low.column(from));
    }
}

/// What a [`Basis`](crate::Basis) uses. Each value is the sum of a high and a low part. Low parts
/// start at zero, and most bases leave them so.
impl Block {
    /// The high and the low parts of value column `index`.
    #[inline]
    pub fn values(&self, index: usize) -> (&[f64], &[f64]) {
        (self.high.column(self.first + index), self.low.column(self.first + index))
    }

    /// The same, to fill.
    #[inline]
    pub fn values_mut(&mut self, index: usize) -> (&mut [f64], &mut [f64]) {
        (self.high.column_mut(self.first + index), self.low.column_mut(self.first + index))
    }

    /// A block of as many rows, with `width` value columns of zeros.
    pub fn scratch(&self, width: usize) -> Self {
        Self { first: 0, ..Self::new(self.isa, self.high.nrows, width, true) }
    }

    /// Lets `fill` write to the value columns from `index` on, as if they were the first.
    pub fn from_column(&mut self, index: usize, fill: impl FnOnce(&mut Self)) {
        self.first += index;
        fill(self);
        self.first -= index;
    }

    /// Copies column `input` of `x` to value column `index`, and returns it to be changed.
    pub fn copy_input(
        &mut self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        input: usize,
        index: usize,
    ) -> &mut [f64] {
        self.copy_inputs(x, rows, input..input + 1, index);
        self.values_mut(index).0
    }

    /// Copies some columns of `x` to the value columns from `index` on.
    pub fn copy_inputs(
        &mut self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        inputs: Range<usize>,
        index: usize,
    ) {
        self.high.read(self.isa, x, (rows, inputs), None, self.first + index);
    }

    /// Multiplies value column `index` by one of another block, in double-double.
    pub fn multiply(&mut self, index: usize, (source, from): (&Self, usize)) {
        kernel::multiply(self.isa, self.values_mut(index), source.values(from));
    }

    /// Writes the product of two earlier value columns to `index`, in double-double.
    pub fn write_product(&mut self, index: usize, [a, b]: [usize; 2]) {
        let [index, a, b] = [index, a, b].map(|j| self.first + j);
        for panel in [&mut self.high, &mut self.low] {
            let (source, product) = panel.earlier_and(a, index);
            product.copy_from_slice(source);
        }
        let (high, low) = (self.high.earlier_and(b, index), self.low.earlier_and(b, index));
        kernel::multiply(self.isa, (high.1, low.1), (high.0, low.0));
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
        kernel::raise(self, self.first + index, powers);
    }

    /// The instruction set that the fit runs on.
    #[doc(hidden)]
    pub fn isa(&self) -> InstructionSet {
        self.isa
    }
}
