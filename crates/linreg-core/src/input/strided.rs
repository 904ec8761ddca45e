//! Memory at any pair of strides, which no safe slice can describe.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::number::Number;
use super::view::MatrixView;
use crate::error::{Error, Result};

/// A borrowed matrix with arbitrary strides. Invariant: for each i and j within `shape`, `origin +
/// i·strides.0 + j·strides.1` may be read for `'a`.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a, T> {
    origin: *const T,
    shape: (usize, usize),
    strides: (isize, isize),
    borrow: PhantomData<&'a T>,
}

// SAFETY: this is a shared borrow of `T`s, like `&[T]`.
unsafe impl<T: Sync> Send for Strided<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Strided<'_, T> {}

impl<'a> MatrixView<'a> {
    /// Views another library's matrix. Strides count elements, and may be zero or negative.
    ///
    /// # Safety
    ///
    /// For each `i < shape.0` and `j < shape.1`, the element `i * strides.0 + j * strides.1`
    /// places from `origin` must be initialised, in the same allocation, and unchanged for `'a`.
    pub unsafe fn from_raw_parts<T: Number>(
        origin: *const T,
        shape: (usize, usize),
        strides: (isize, isize),
    ) -> Self {
        Self::strided(Strided { origin, shape, strides, borrow: PhantomData })
    }
}

fn wrong_length(found: usize, expected: usize, reason: &'static str) -> Error {
    Error::Mismatch { argument: "data", unit: "values", found, expected, reason }
}

impl<'a, T: Copy> Strided<'a, T> {
    #[doc(hidden)]
    pub fn column_major(data: &'a [T], nrows: usize, ncols: usize) -> Result<Self> {
        let expected = nrows.saturating_mul(ncols);
        if data.len() != expected {
            return Err(wrong_length(data.len(), expected, "which is nrows × ncols"));
        }
        let strides = (1, nrows as isize);
        Ok(Self { origin: data.as_ptr(), shape: (nrows, ncols), strides, borrow: PhantomData })
    }

    pub(crate) fn within(
        data: &'a [T],
        shape: (usize, usize),
        strides: (usize, usize),
    ) -> Result<Self> {
        let reach = |count: usize, stride: usize| count.saturating_sub(1).saturating_mul(stride);
        let expected =
            reach(shape.0, strides.0).saturating_add(reach(shape.1, strides.1)).saturating_add(1);
        if shape.0.min(shape.1) > 0 && data.len() < expected {
            return Err(wrong_length(
                data.len(),
                expected,
                "or more, for this shape and these strides",
            ));
        }
        // The stride of a dimension of length 1 may be any number, so clamp it to fit `isize`.
        let strides = (strides.0.min(data.len()) as isize, strides.1.min(data.len()) as isize);
        Ok(Self { origin: data.as_ptr(), shape, strides, borrow: PhantomData })
    }

    #[doc(hidden)]
    pub fn of_slice(data: &'a [T]) -> Self {
        Self { origin: data.as_ptr(), shape: (data.len(), 1), strides: (1, 0), borrow: PhantomData }
    }

    #[doc(hidden)]
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    #[doc(hidden)]
    pub fn strides(&self) -> (isize, isize) {
        self.strides
    }

    #[doc(hidden)]
    pub fn transpose(self) -> Self {
        let (shape, strides) = ((self.shape.1, self.shape.0), (self.strides.1, self.strides.0));
        Self { shape, strides, ..self }
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn address(&self, i: usize, j: usize) -> *const T {
        let (down, across) = self.strides;
        let offset =
            (i as isize).wrapping_mul(down).wrapping_add((j as isize).wrapping_mul(across));
        self.origin.wrapping_offset(offset)
    }

    #[inline(always)]
    pub(crate) fn get(&self, i: usize, j: usize) -> T {
        assert!(i < self.shape.0 && j < self.shape.1);
        // SAFETY: the cell is within the shape.
        unsafe { *self.address(i, j) }
    }

    /// The given `columns` of row `i`. Panics unless the column stride is 1.
    #[inline(always)]
    #[doc(hidden)]
    pub fn row(&self, i: usize, columns: Range<usize>) -> &'a [T] {
        assert!(self.strides.1 == 1 && columns.start < columns.end && columns.end <= self.shape.1);
        assert!(i < self.shape.0);
        // SAFETY: the cells are within the shape, and the slice covers them and nothing else.
        unsafe { std::slice::from_raw_parts(self.address(i, columns.start), columns.len()) }
    }
}
