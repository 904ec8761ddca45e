//! The Gram matrix of a sparse design matrix, such as that of a factor with many levels. The cost
//! depends on the number of nonzero features in a row.

use std::ops::Range;

use linreg_core::{ROUNDING_UNIT, ROW_MULTIPLE, Result};

use super::{CrossProducts, Rounding};
use crate::data::{Check, Dataset, Sparse};
use crate::num::{Dd, Tally};
use crate::parallel::Plan;
use crate::simd::{self, Affine, Block, EXTENDED_BLOCK_VECTORS, Prefetcher, dispatch, packed};
use crate::source::Scaling;

/// Sums the Gram matrix in double-double. `scaling` must not shift a sparse (moving) column.
pub(crate) fn sum(
    dataset: &Dataset<'_>,
    sparse: &Sparse,
    scaling: &Scaling,
) -> Result<(CrossProducts, Tally)> {
    let (compact, width) = (dataset.with_basis(Some(&*sparse.compact)), dataset.ncols() + 1);
    let fixed = sparse.fixed_columns(dataset);
    let maps = fixed.iter().map(|&(j, _)| scaling.maps[j]).collect();
    let pass = SparsePass { compact, sparse, scaling, fixed, maps, width };

    // A segment must be long enough to pay for merging a whole triangle of sums.
    let row_cycles = 40 + 4 * compact.ncols() * (sparse.moving.len() + 1);
    let least_rows = (8 * width * width / row_cycles).max(4096);
    let plan = Plan::new(dataset.nrows(), least_rows, least_rows, row_cycles);
    let (mut sums, mut tally) = (vec![Dd::ZERO; packed(0, width)], Tally::default());
    plan.run(
        || (),
        |(), segment| pass.sum(segment),
        |(part, rows)| {
            dataset.isa.add_multiple(&mut sums, Dd::ONE, &part);
            tally += rows;
        },
    )?;
    let chain = dataset.nrows().div_ceil(plan.segments()) as f64;
    let units = Rounding::EXTENDED_UNITS + 8.0 * chain.sqrt();
    let products = units * ROUNDING_UNIT * ROUNDING_UNIT;
    Ok((CrossProducts::new(width, sums, Rounding { products, ..Rounding::default() }), tally))
}

/// Reads rows of the compact form unscaled, with the square roots of their weights in column 0.
pub(super) fn load(
    compact: &Dataset<'_>,
    rows: Range<usize>,
    scaling: &Scaling,
    block: &mut Block,
) -> Result<Tally> {
    // A cell that is NaN would add to no sum, so each block is checked.
    compact.load(rows, None, Check::EveryCell, block)?;
    let tally = simd::tally(block, compact.weight_kind());
    if let Some(kind) = compact.weight_kind() {
        simd::take_roots(block, kind, scaling.root_scale);
    }
    Ok(tally)
}

struct SparsePass<'a> {
    compact: Dataset<'a>,
    sparse: &'a Sparse,
    scaling: &'a Scaling,
    fixed: Vec<(usize, usize)>,
    maps: Vec<Affine>,
    width: usize,
}

impl SparsePass<'_> {
    fn sum(&self, segment: Range<usize>) -> Result<(Vec<Dd>, Tally)> {
        let (isa, narrow) = (self.compact.isa, self.fixed.len() + 1);
        let block_rows = (EXTENDED_BLOCK_VECTORS * isa.lanes()).next_multiple_of(ROW_MULTIPLE);
        let [mut block, mut dense] = [self.compact.ncols() + 1, narrow]
            .map(|width| Block::new(isa, block_rows, width, true));
        let [mut among_moving, mut among_fixed, mut between] =
            [packed(0, self.width), packed(0, narrow), self.width * narrow]
                .map(|len| vec![Dd::ZERO; len]);
        let mut tally = Tally::default();
        for first in segment.clone().step_by(block_rows) {
            let rows = first..segment.end.min(first + block_rows);
            tally += load(&self.compact, rows.clone(), self.scaling, &mut block)?;
            dense.set_rows(rows.len());
            dense.copy_column(0, (&block, 0));
            for (k, &(_, column)) in (1..).zip(&self.fixed) {
                dense.copy_column(k, (&block, column + 1));
            }
            simd::standardise(&mut dense, &self.maps, true);
            dense.clear_padding();
            simd::add_extended_gram(&dense, &mut among_fixed, &mut Prefetcher::default());
            self.scatter(&block, &dense, &mut among_moving, &mut between);
        }

        let mut sums = among_moving;
        let places: Vec<usize> =
            [0].into_iter().chain(self.fixed.iter().map(|(j, _)| j + 1)).collect();
        for (k, &j) in places.iter().enumerate() {
            let moving = (0..self.width).map(|i| (i, between[i * narrow + k]));
            let fixed = (0..=k).map(|l| (places[l], among_fixed[packed(l, k)]));
            moving.chain(fixed).for_each(|(i, sum)| sums[packed(i.min(j), i.max(j))] += sum);
        }
        Ok((sums, tally))
    }

    fn scatter(&self, block: &Block, dense: &Block, among_moving: &mut [Dd], between: &mut [Dd]) {
        let narrow = self.fixed.len() + 1;
        let (mut row, mut entries) = (vec![Dd::ZERO; narrow], Vec::new());
        dispatch!(block.isa, |_| for i in 0..block.high.nrows() {
            if block.high.column(0)[i] == 0.0 {
                continue;
            }
            for (k, cell) in row.iter_mut().enumerate() {
                *cell = dense.get(i, k);
            }
            entries.clear();
            for slot in &self.sparse.moving {
                let Some((function, value)) = slot.at(block, i) else { continue };
                let (j, value) =
                    (function + 1, value.scaled(self.scaling.maps[function].scale) * row[0]);
                entries.push((j, value));
                for &(earlier, other) in &entries {
                    among_moving[packed(earlier, j)] += other * value;
                }
                for (sum, &other) in between[j * narrow..].iter_mut().zip(&row) {
                    *sum += other * value;
                }
            }
        });
    }
}
