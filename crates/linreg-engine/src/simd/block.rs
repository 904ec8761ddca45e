//! The cache-sized buffers through which all rows pass.

use std::ops::Range;

use linreg_core::{MatrixView, Panel};

use super::columns::{multiply, raise};
use super::isa::InstructionSet;
use super::read::{Affine, ReadRequest, read};
use crate::num::Dd;

/// A block of rows in `f64`. An *exact* block also has low parts, and so is in double-double.
///
/// In a block of a dataset, column 0 holds the rows' weights or their square roots, and the value
/// columns follow.
#[derive(Clone, Debug)]
pub struct Block {
    pub(crate) high: Panel,
    pub(crate) low: Panel,
    pub(crate) isa: InstructionSet,
    /// Scratch space for marking suspect rows with NaN.
    pub(crate) marks: Vec<f64>,
    /// A scratch block, for a source that must transpose its rows.
    pub(crate) spare: Option<Box<Self>>,
    /// Whether reading some rows starts to fetch the next: see [`ReadRequest::prefetches`].
    pub(crate) prefetches: bool,
    /// The panel column that holds value column 0.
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
            prefetches: false,
            first: 1,
        }
    }

    /// Copies part of `source`, through `maps` if given, to the high parts from column `at` on.
    pub(crate) fn read(
        &mut self,
        source: &MatrixView<'_>,
        rows: Range<usize>,
        columns: Range<usize>,
        maps: Option<&[Affine]>,
        at: usize,
    ) {
        let (stride, prefetches) = (self.high.stride(), self.prefetches);
        let out = &mut self.high.as_mut_slice()[at * stride..];
        read(self.isa, source, ReadRequest { rows, columns, maps, out, stride, prefetches });
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.low.ncols() > 0
    }

    /// Sets the number of rows, up to the number that the block was made with.
    pub(crate) fn set_rows(&mut self, nrows: usize) {
        self.high.set_rows(nrows);
        self.low.set_rows(nrows);
    }

    pub(crate) fn clear_padding(&mut self) {
        self.high.clear_padding();
        self.low.clear_padding();
    }

    /// Gives this exact block `nrows` rows, and fills column 0 with `value`.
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

/// The methods that a `Basis` uses to write its values. Each value is the sum of a
/// high and a low part. Low parts start at zero, and most bases leave them so.
impl Block {
    /// The high and the low parts of value column `index`.
    #[inline]
    pub fn values(&self, index: usize) -> (&[f64], &[f64]) {
        (self.high.column(self.first + index), self.low.column(self.first + index))
    }

    /// The high and the low parts of value column `index`, mutably.
    #[inline]
    pub fn values_mut(&mut self, index: usize) -> (&mut [f64], &mut [f64]) {
        (self.high.column_mut(self.first + index), self.low.column_mut(self.first + index))
    }

    /// A new block with the same number of rows, and `width` value columns of zeros.
    pub fn scratch(&self, width: usize) -> Self {
        Self { first: 0, ..Self::new(self.isa, self.high.nrows(), width, true) }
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
        self.read(x, rows, inputs, None, self.first + index);
    }

    /// Multiplies value column `index` by value column `from` of `source`, in double-double.
    pub fn multiply(&mut self, index: usize, (source, from): (&Self, usize)) {
        multiply(self.isa, self.values_mut(index), source.values(from));
    }

    /// Writes the product of two earlier value columns to `index`, in double-double.
    pub fn write_product(&mut self, index: usize, [a, b]: [usize; 2]) {
        let [index, a, b] = [index, a, b].map(|j| self.first + j);
        for panel in [&mut self.high, &mut self.low] {
            let (source, product) = panel.earlier_and(a, index);
            product.copy_from_slice(source);
        }
        let (high, low) = (self.high.earlier_and(b, index), self.low.earlier_and(b, index));
        multiply(self.isa, (high.1, low.1), (high.0, low.0));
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
        raise(self, self.first + index, powers);
    }

    /// A block with no columns, from which to make [`scratch`](Self::scratch) blocks.
    #[doc(hidden)]
    pub fn of_rows(nrows: usize) -> Self {
        Self::new(InstructionSet::default(), nrows, 0, true)
    }

    /// The instruction set that the fit runs on.
    #[doc(hidden)]
    pub fn isa(&self) -> InstructionSet {
        self.isa
    }
}
