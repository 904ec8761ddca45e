//! A small owned matrix.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::aligned::Aligned;

/// A dense matrix, indexed `m[(row, column)]` and stored column by column.
#[derive(Clone, Default, PartialEq)]
pub struct Matrix<T: Copy + Default = f64> {
    nrows: usize,
    ncols: usize,
    data: Aligned<T>,
}

impl<T: Copy + Default> Matrix<T> {
    /// A matrix of zeros.
    pub fn zeros(nrows: usize, ncols: usize) -> Self {
        Self { nrows, ncols, data: Aligned::zeros(nrows * ncols) }
    }

    /// The matrix whose entry in row `i` and column `j` is `entry(i, j)`.
    #[inline]
    pub fn from_fn(nrows: usize, ncols: usize, mut entry: impl FnMut(usize, usize) -> T) -> Self {
        let mut matrix = Self::zeros(nrows, ncols);
        for j in 0..ncols {
            matrix.column_mut(j).iter_mut().enumerate().for_each(|(i, cell)| *cell = entry(i, j));
        }
        matrix
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.nrows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.nrows, self.ncols)
    }

    /// Column `j`.
    pub fn column(&self, j: usize) -> &[T] {
        &self.data[j * self.nrows..][..self.nrows]
    }

    /// Column `j`, mutably.
    pub fn column_mut(&mut self, j: usize) -> &mut [T] {
        &mut self.data[j * self.nrows..][..self.nrows]
    }

    /// Row `i`.
    pub fn row(&self, i: usize) -> impl ExactSizeIterator<Item = T> {
        self.columns().map(move |column| column[i])
    }

    /// A copy of each row.
    pub fn to_rows(&self) -> Vec<Vec<T>> {
        (0..self.nrows).map(|i| self.row(i).collect()).collect()
    }

    /// The columns in order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = &[T]> {
        (0..self.ncols).map(|j| self.column(j))
    }

    /// All entries, column by column.
    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    /// All entries, column by column, mutably.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// The transpose.
    pub fn transpose(&self) -> Self {
        /// The number of columns that stay in the cache while their rows are gathered.
        const BAND: usize = 64;
        let mut turned = Self::zeros(self.ncols, self.nrows);
        for first in (0..self.ncols).step_by(BAND) {
            for i in 0..self.nrows {
                let cells = turned.column_mut(i)[first..].iter_mut().take(BAND);
                (first..).zip(cells).for_each(|(j, cell)| *cell = self[(i, j)]);
            }
        }
        turned
    }

    /// Transposes a square matrix in place.
    #[doc(hidden)]
    pub fn transpose_square(&mut self) {
        const TILE: usize = 16;
        let size = self.nrows;
        assert_eq!(size, self.ncols);
        for left in (0..size).step_by(TILE) {
            for top in (0..=left).step_by(TILE) {
                for j in left..size.min(left + TILE) {
                    (top..j.min(top + TILE))
                        .for_each(|i| self.data.swap(i + j * size, j + i * size));
                }
            }
        }
    }

    /// The matrix of `convert` applied to each entry.
    #[inline]
    pub fn map<U: Copy + Default>(&self, mut convert: impl FnMut(T) -> U) -> Matrix<U> {
        let mut matrix = Matrix::zeros(self.nrows, self.ncols);
        matrix
            .data
            .iter_mut()
            .zip(self.as_slice())
            .for_each(|(cell, &entry)| *cell = convert(entry));
        matrix
    }

    /// Sets every entry below the diagonal to zero.
    pub fn keep_upper_triangle(&mut self) {
        for j in 0..self.ncols.min(self.nrows) {
            self.column_mut(j)[j + 1..].fill(T::default());
        }
    }
}

impl Matrix {
    /// The identity matrix.
    pub fn identity(size: usize) -> Self {
        Self::from_fn(size, size, |i, j| f64::from(i == j))
    }

    /// The Euclidean length of each row.
    #[inline(always)]
    pub fn row_lengths(&self) -> Vec<f64> {
        let mut lengths = vec![0.0; self.nrows];
        for j in 0..self.ncols {
            for (sum, entry) in lengths.iter_mut().zip(self.column(j)) {
                *sum += entry * entry;
            }
        }
        for length in &mut lengths {
            *length = length.sqrt();
        }
        lengths
    }

    /// The matrix-vector product.
    #[inline(always)]
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.nrows];
        for (j, factor) in vector.iter().enumerate().take(self.ncols) {
            for (sum, entry) in sums.iter_mut().zip(self.column(j)) {
                *sum += factor * entry;
            }
        }
        sums
    }

    /// The largest singular value of the matrix with row `i` multiplied by `row_scales[i]`.
    ///
    /// Power iteration approaches it from below, and stops once a step gains less than the
    /// fraction `tolerance`.
    #[doc(hidden)]
    pub fn spectral_norm(&self, row_scales: &[f64], tolerance: f64) -> f64 {
        const STEPS: std::ops::Range<usize> = 3..200;
        let mut vector = golden_sequence(self.nrows);
        let mut image = vec![0.0; self.nrows];
        let (mut length, mut estimate) = (norm(&vector), 0.0);
        for step in 1..STEPS.end {
            vector.iter_mut().zip(row_scales).for_each(|(entry, scale)| *entry *= scale / length);
            image.fill(0.0);
            for column in self.columns() {
                let weight = dot(column, &vector);
                image.iter_mut().zip(column).for_each(|(sum, entry)| *sum += weight * entry);
            }
            image.iter_mut().zip(row_scales).for_each(|(entry, scale)| *entry *= scale);
            std::mem::swap(&mut vector, &mut image);
            length = norm(&vector);
            let previous = std::mem::replace(&mut estimate, length.sqrt());
            if length == 0.0 || (step >= STEPS.start && estimate - previous <= tolerance * estimate)
            {
                break;
            }
        }
        estimate
    }
}

/// A starting vector for power iteration, not orthogonal to patterns of signs or equal entries.
pub fn golden_sequence(len: usize) -> Vec<f64> {
    (0..len).map(|i| (0.3 + i as f64 * 0.618_034).fract() - 0.4).collect()
}

/// The inner product, summed in four chains so that it vectorises.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_groups.iter().zip(b_groups) {
        sums = std::array::from_fn(|k| sums[k] + a[k] * b[k]);
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

/// The Euclidean length.
#[inline]
pub fn norm(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

impl<T: Copy + Default> Index<(usize, usize)> for Matrix<T> {
    type Output = T;
    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.data[j * self.nrows..][..self.nrows][i]
    }
}

impl<T: Copy + Default> IndexMut<(usize, usize)> for Matrix<T> {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self.data[j * self.nrows..][..self.nrows][i]
    }
}

impl<T: Copy + Default + fmt::Debug> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.transpose().columns()).finish()
    }
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(5);
        for i in 0..self.nrows {
            for j in 0..self.ncols {
                write!(f, "{:>width$.digits$e}", self[(i, j)], width = digits + 9)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
