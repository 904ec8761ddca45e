//! Symmetric elimination in double-double, one chosen column at a time.

use linreg_core::Matrix;

use crate::num::Dd;
use crate::parallel::for_each_chunk;
use crate::simd::InstructionSet;

/// Solves `A·X = B` for a positive semidefinite `A`, on whichever columns the caller keeps.
///
/// At any time, a column that is still open holds its regression on the kept columns in their
/// rows, and what is left of its products in the other rows. A rank test needs just that.
#[derive(Debug)]
pub struct Sweep {
    /// `[A | B]`.
    matrix: Matrix<Dd>,
    open: Vec<bool>,
    kept: Vec<bool>,
    isa: InstructionSet,
}

impl Sweep {
    /// Starts from `[A | B]`, of which `A` need only have its upper triangle.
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

    /// For an open column `j` of `A`, the sum of squares that the kept columns leave.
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
