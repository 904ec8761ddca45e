//! The sweep: pivoted Cholesky elimination in double-double, with pivots chosen by the caller.

use linreg_core::Matrix;

use crate::num::Dd;
use crate::parallel::for_each_chunk;
use crate::simd::InstructionSet;

/// Solves `A·X = B` for a positive semidefinite `A`, on whichever columns the caller keeps.
///
/// An *open* column is neither kept nor set aside. It holds its regression coefficients in the kept
/// columns' rows, and its residual cross-products in the rest, which a rank test needs.
#[derive(Debug)]
pub struct Sweep {
    /// `[A | B]`.
    matrix: Matrix<Dd>,
    open: Vec<bool>,
    kept: Vec<bool>,
    isa: InstructionSet,
}

impl Sweep {
    /// Starts a sweep of `[A | B]`. Only the upper triangle of `A` is read.
    pub fn new(mut matrix: Matrix<Dd>, isa: InstructionSet) -> Self {
        let size = matrix.nrows();
        for j in 0..size {
            for i in 0..j {
                matrix[(j, i)] = matrix[(i, j)];
            }
        }
        Self { open: vec![true; matrix.ncols()], kept: vec![false; size], matrix, isa }
    }

    /// The columns of `A` that are neither kept nor set aside.
    pub fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.kept.len()).filter(|&j| self.open[j])
    }

    /// The residual sum of squares of the open column `j` of `A`, regressed on the kept columns.
    pub fn residual(&self, j: usize) -> Dd {
        self.matrix[(j, j)]
    }

    /// The coefficients of an open column `j` on each kept column, with that column's index.
    pub fn regression(&self, j: usize) -> impl Iterator<Item = (usize, Dd)> {
        self.matrix.column(j).iter().copied().enumerate().filter(|&(i, _)| self.kept[i])
    }

    /// `X`, with zeros in the rows of columns that were not kept.
    pub fn solutions(&self) -> Matrix<Dd> {
        let size = self.kept.len();
        Matrix::from_fn(size, self.open.len() - size, |i, k| {
            if self.kept[i] { self.matrix[(i, size + k)] } else { Dd::ZERO }
        })
    }

    /// Closes column `j` without using it.
    pub fn set_aside(&mut self, j: usize) {
        self.open[j] = false;
    }

    /// Eliminates the open column `pivot`, whose residual must be positive. Returns its row of
    /// the Cholesky factor of `[A | B]`, which is zero at closed columns.
    pub fn keep(&mut self, pivot: usize) -> Vec<Dd> {
        let (size, width) = (self.matrix.nrows(), self.matrix.ncols());
        let residual = self.residual(pivot);
        let (inverse, inverse_root) = (Dd::ONE / residual, Dd::ONE / residual.sqrt());
        let row = (0..width)
            .map(|j| if self.open[j] { self.matrix[(pivot, j)] * inverse_root } else { Dd::ZERO })
            .collect();
        (self.open[pivot], self.kept[pivot]) = (false, true);

        let eliminated = self.matrix.column(pivot).to_vec();
        let Self { matrix, open, isa, .. } = self;
        for_each_chunk(matrix.as_mut_slice(), size, size * width, |(j, column)| {
            if open[j] && column[pivot] != Dd::ZERO {
                let coefficient = column[pivot] * inverse;
                isa.add_multiple(column, -coefficient, &eliminated);
                column[pivot] = coefficient;
            }
        });
        row
    }
}
