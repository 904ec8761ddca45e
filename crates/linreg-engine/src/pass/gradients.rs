//! Predictions and gradients at several points, from one reading of the rows.

use std::ops::Range;

use linreg_core::{Matrix, Panel, Result};

use crate::data::Dataset;
use crate::parallel::Plan;
use crate::simd::{self, Affine, Block, thin};

impl Dataset<'_> {
    /// Computes `Aᵀ·f(A·points)`, where `A` is a column of ones and then the features under `maps`.
    /// A row whose entry in `weights` is zero reads as zeros, and other cells are not checked.
    ///
    /// `change` is f: it is given some rows and their products with one point, and replaces those.
    /// It may also add to that point's `Totals`, which `merge` adds up in the order of the rows.
    ///
    /// # Errors
    ///
    /// Never, since nothing is checked.
    pub fn gradients<Totals: Clone + Default + Send>(
        &self,
        maps: &[Affine],
        weights: &[f64],
        points: &Matrix,
        change: impl Fn(Range<usize>, &mut [f64], &mut Totals) + Sync,
        merge: impl Fn(&mut Totals, &Totals) + Sync,
    ) -> Result<(Matrix, Vec<Totals>)> {
        const BLOCK_ROWS: usize = 256;
        let (isa, count, exact) = (self.isa, points.ncols(), self.has_basis());
        let width = (self.features() + 1).next_multiple_of(thin::TILE);
        let plan = Plan::new(self.nrows(), BLOCK_ROWS, 0, width + count * (10 + width / 8));
        let zeros = || (Matrix::zeros(width, count), vec![Totals::default(); count]);
        let start = || {
            let mut block = Block::new(isa, plan.block_rows, width, exact);
            block.prefetches = true;
            (block, Panel::zeros(plan.block_rows, count))
        };
        let of_segment = |(block, products): &mut (Block, Panel), segment| {
            let (mut sums, mut totals) = zeros();
            for rows in plan.blocks(segment) {
                self.read(rows.clone(), 0..self.features(), (!exact).then_some(maps), block);
                if exact {
                    simd::standardise(block, maps, false);
                }
                for (one, &weight) in
                    block.high.column_mut(0).iter_mut().zip(&weights[rows.clone()])
                {
                    *one = f64::from(weight > 0.0);
                }
                simd::wipe_rows(&mut block.high);
                block.high.clear_padding();

                products.set_rows(rows.len());
                thin::times(isa, &block.high, points, products);
                for (k, own) in totals.iter_mut().enumerate() {
                    change(rows.clone(), products.column_mut(k), own);
                }
                thin::add_transposed_times(isa, &block.high, products, &mut sums);
            }
            Ok((sums, totals))
        };
        let (mut sums, mut totals) = zeros();
        plan.run(start, of_segment, |(more_sums, more_totals)| {
            isa.axpy(sums.as_mut_slice(), 1.0, more_sums.as_slice());
            totals.iter_mut().zip(&more_totals).for_each(|(total, more)| merge(total, more));
        })?;
        Ok((Matrix::from_fn(points.nrows(), count, |j, k| sums[(j, k)]), totals))
    }
}
