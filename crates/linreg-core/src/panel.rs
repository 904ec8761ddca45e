//! `Panel`: the column-major block of rows that a backend is given.

use crate::aligned::Aligned;

const LINE: usize = 64 / size_of::<f64>();

/// Panels are padded to a multiple of this many rows: the tallest tile of any kernel.
pub const ROW_MULTIPLE: usize = 32;

/// A block of rows, stored column by column with padding. Entry (i, j) is at `i + j * stride()`.
#[derive(Clone, Debug)]
pub struct Panel {
    data: Aligned<f64>,
    nrows: usize,
    ncols: usize,
    stride: usize,
}

impl Panel {
    /// A panel of zeros.
    #[inline]
    pub fn zeros(nrows: usize, ncols: usize) -> Self {
        // An odd number of cache lines puts the columns in different cache sets.
        let stride = nrows.next_multiple_of(ROW_MULTIPLE) + LINE;
        Self { data: Aligned::zeros(stride * ncols), nrows, ncols, stride }
    }

    /// The number of rows.
    #[inline]
    pub fn nrows(&self) -> usize {
        self.nrows
    }

    /// The number of columns.
    #[inline]
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    /// The distance from one column to the next.
    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// All `stride() * ncols()` numbers.
    #[inline]
    pub fn as_slice(&self) -> &[f64] {
        &self.data
    }

    /// All `stride() * ncols()` numbers, mutably.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.data
    }

    /// Column `j`.
    #[inline]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.padded(j)[..self.nrows]
    }

    /// Column `j`, mutably.
    #[inline]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        let nrows = self.nrows;
        &mut self.padded_mut(j)[..nrows]
    }

    /// The row count rounded up to `ROW_MULTIPLE`, so that no kernel needs a remainder loop.
    #[inline]
    #[doc(hidden)]
    pub fn padded_rows(&self) -> usize {
        self.nrows.next_multiple_of(ROW_MULTIPLE)
    }

    #[inline]
    #[doc(hidden)]
    pub fn padded(&self, j: usize) -> &[f64] {
        &self.data[j * self.stride..][..self.padded_rows()]
    }

    #[inline]
    #[doc(hidden)]
    pub fn padded_mut(&mut self, j: usize) -> &mut [f64] {
        let len = self.padded_rows();
        &mut self.data[j * self.stride..][..len]
    }

    /// Column 0, and column `j` mutably, both with their padding.
    #[inline]
    #[doc(hidden)]
    pub fn first_and(&mut self, j: usize) -> (&[f64], &mut [f64]) {
        self.earlier_and(0, j)
    }

    #[inline]
    #[doc(hidden)]
    pub fn earlier_and(&mut self, earlier: usize, j: usize) -> (&[f64], &mut [f64]) {
        let len = self.padded_rows();
        let (before, from) = self.data.split_at_mut(j * self.stride);
        (&before[earlier * self.stride..][..len], &mut from[..len])
    }

    /// Sets the number of rows, up to the number that the panel was made with.
    #[inline]
    #[doc(hidden)]
    pub fn set_rows(&mut self, nrows: usize) {
        assert!(nrows.next_multiple_of(ROW_MULTIPLE) < self.stride);
        self.nrows = nrows;
    }

    #[inline]
    #[doc(hidden)]
    pub fn clear_padding(&mut self) {
        let nrows = self.nrows;
        if nrows < self.padded_rows() {
            (0..self.ncols).for_each(|j| self.padded_mut(j)[nrows..].fill(0.0));
        }
    }
}
