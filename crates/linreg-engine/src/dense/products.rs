//! Products of small matrices, compiled for a chosen instruction set.

use linreg_core::Matrix;

use crate::num::Dd;
use crate::parallel::for_each_chunk;
use crate::simd::{InstructionSet, dispatch};

impl InstructionSet {
    /// [`Matrix::times`], on this instruction set.
    #[doc(hidden)]
    pub fn times(self, matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
        dispatch!(self, |_| matrix.times(vector))
    }

    /// [`Matrix::row_lengths`], on this instruction set.
    #[doc(hidden)]
    pub fn row_lengths(self, matrix: &Matrix) -> Vec<f64> {
        dispatch!(self, |_| matrix.row_lengths())
    }

    /// Adds `a·b` to `sum`, in double-double.
    #[doc(hidden)]
    pub fn add_product(self, sum: &mut Matrix<Dd>, a: &Matrix<Dd>, b: &Matrix<Dd>) {
        let cycles = a.as_slice().len().saturating_mul(b.ncols());
        for_each_chunk(sum.as_mut_slice(), a.nrows().max(1), cycles, |(k, sums)| {
            let terms = a.columns().zip(b.column(k)).filter(|(_, factor)| factor.hi != 0.0);
            terms.for_each(|(column, &factor)| self.add_multiple(sums, factor, column));
        });
    }

    /// `a·b`, in double-double.
    #[doc(hidden)]
    pub fn product(self, a: &Matrix<Dd>, b: &Matrix<Dd>) -> Matrix<Dd> {
        let mut sum = Matrix::zeros(a.nrows(), b.ncols());
        self.add_product(&mut sum, a, b);
        sum
    }
}
