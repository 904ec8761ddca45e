//! The products of rows with one another, for the N × N dual.

use std::ops::Range;

use linreg_core::{Matrix, MatrixView, Result};

use super::{CrossProducts, Summation, sum_products};
use crate::dense::Engine;
use crate::num::Tally;
use crate::simd::{self, Affine, Block};
use crate::source::{BlockReader, FeatureRows, WideRows};

impl WideRows<'_> {
    /// `ΦΦᵀ`, where Φ has one more column that is `constant` before it is weighted.
    pub fn row_products(
        &self,
        maps: &[Affine],
        constant: f64,
        summation: Summation<'_>,
        engine: &Engine,
    ) -> Result<CrossProducts> {
        Ok(sum_products(&FeatureRows { wide: self, maps, constant }, summation, engine)?.0)
    }
}

/// `BBᵀ`, where `B` is `matrix` with each column times its entry of `scales`.
///
/// # Errors
///
/// Never fails for a matrix in memory.
pub fn outer_products(matrix: &Matrix, scales: &[f64], engine: &Engine) -> Result<Matrix> {
    let turned = MatrixView::row_major(matrix.as_slice(), matrix.ncols(), matrix.nrows())?;
    let (sums, _) =
        sum_products(&ScaledColumns { turned, scales }, Summation::BackendGram, engine)?;
    Ok(Matrix::from_fn(matrix.nrows(), matrix.nrows(), |i, j| sums.column(i.max(j))[i.min(j)].hi))
}

struct ScaledColumns<'a> {
    turned: MatrixView<'a>,
    scales: &'a [f64],
}

impl BlockReader for ScaledColumns<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.turned.nrows(), self.turned.ncols())
    }

    fn needs_low_parts(&self) -> bool {
        false
    }

    fn fill(&self, rows: Range<usize>, block: &mut Block) -> Result<Tally> {
        block.set_rows(rows.len());
        block.read(&self.turned, rows.clone(), 0..self.turned.ncols(), None, 0);
        simd::dispatch!(block.isa, |_| for j in 0..block.high.ncols() {
            for (value, scale) in
                block.high.column_mut(j).iter_mut().zip(&self.scales[rows.clone()])
            {
                *value *= scale;
            }
        });
        block.clear_padding();
        Ok(Tally::default())
    }
}
