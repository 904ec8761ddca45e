//! The Gram matrix of a sparse design matrix, such as that of a factor with many levels or of a
//! spline with many knots. The cost depends on the number of nonzero features in a row.

use std::ops::Range;

use linreg_core::{ROUNDING_UNIT, Result};

use super::sparse_rows::{SparseBlock, SparseRows};
use super::{CrossProducts, Rounding};
use crate::data::Dataset;
use crate::num::{Dd, Tally};
use crate::parallel::Plan;
use crate::simd::{self, BAND, Band, Prefetcher, SplitSums, dispatch, packed};
use crate::source::Scaling;

/// Sums the Gram matrix in double-double. `scaling` must not shift a sparse (moving) column.
pub(crate) fn sum(dataset: &Dataset<'_>, scaling: &Scaling) -> Result<(CrossProducts, Tally)> {
    let (rows, width) = (SparseRows::new(dataset, scaling), dataset.ncols() + 1);

    // A segment must be long enough to pay for merging a whole triangle of sums.
    let row_cycles = 40 + 4 * rows.compact.ncols() * (rows.runs.len() + 1);
    let least_rows = (8 * width * width / row_cycles).max(1024);
    let plan = Plan::new(dataset.nrows(), least_rows, least_rows, row_cycles);
    let (mut sums, mut tally) = (vec![Dd::ZERO; packed(0, width)], Tally::default());
    plan.run(
        || rows.block(),
        |block, segment| sum_segment(&rows, width, segment, block),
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

/// The index of entry (i, j) in a packed triangle with room for a band to overrun the diagonal.
#[inline(always)]
fn padded(i: usize, j: usize) -> usize {
    packed(i, j) + (BAND - 1) * j
}

fn sum_segment(
    rows: &SparseRows<'_>,
    width: usize,
    segment: Range<usize>,
    block: &mut SparseBlock,
) -> Result<(Vec<Dd>, Tally)> {
    let narrow = rows.fixed.len().next_multiple_of(BAND);
    let mut among_fixed = vec![Dd::ZERO; packed(0, rows.fixed.len())];
    let [mut among_moving, mut between] = [padded(0, width), width * narrow].map(SplitSums::zeros);
    let mut tally = Tally::default();
    for first in segment.clone().step_by(rows.block_rows()) {
        tally += rows.load(first..segment.end.min(first + rows.block_rows()), block)?;
        simd::add_extended_gram(&block.fixed, &mut among_fixed, &mut Prefetcher::default());
        scatter(rows, block, &mut among_moving, &mut between);
    }

    let mut sums = Vec::with_capacity(packed(0, width));
    (0..width).for_each(|j| sums.extend((0..=j).map(|i| among_moving.get(padded(i, j)))));
    for (k, &j) in rows.fixed.iter().enumerate() {
        let moving = (0..width).map(|i| (i, between.get(i * narrow + k)));
        let fixed = (0..=k).map(|l| (rows.fixed[l], among_fixed[packed(l, k)]));
        moving.chain(fixed).for_each(|(i, sum)| sums[packed(i.min(j), i.max(j))] += sum);
    }
    Ok((sums, tally))
}

/// Adds the products of each moving value with those before it, and with the fixed ones.
fn scatter(
    rows: &SparseRows<'_>,
    block: &SparseBlock,
    among_moving: &mut SplitSums,
    between: &mut SplitSums,
) {
    let mut fixed = vec![Band::default(); rows.fixed.len().div_ceil(BAND)];
    let (mut bands, mut singles) = (Vec::new(), Vec::new());
    let is_weighted = rows.compact.weight_kind().is_some();
    dispatch!(block.fixed.isa, |_| for i in 0..block.fixed.high.nrows() {
        let root_weight = block.fixed.get(i, 0);
        if root_weight.hi == 0.0 {
            continue;
        }
        rows.read_fixed(block, i, &mut fixed);
        bands.clear();
        singles.clear();
        for run in &rows.runs {
            let Some((first, value)) = rows.entry(block, i, &run[0]) else { continue };
            let mut values = match <&[_; BAND]>::try_from(*run) {
                Ok(slots) => rows.band(block, i, slots, first),
                Err(_) => Band::splat(value),
            };
            if is_weighted {
                values = values * Band::splat(root_weight);
            }
            match run.len() {
                BAND => bands.push((first, values)),
                _ => singles.push((first, values.get(0))),
            }
            for k in 0..run.len() {
                let (j, value) = (first + k, values.get(k));
                let (column, repeated) = (padded(0, j), Band::splat(value));
                for &(earlier, others) in &bands {
                    among_moving.add_products(column + earlier, others, repeated);
                }
                for &(earlier, other) in &singles {
                    among_moving.add_product(column + earlier, other, value);
                }
                for (index, &others) in fixed.iter().enumerate() {
                    between.add_products((j * fixed.len() + index) * BAND, others, repeated);
                }
            }
        }
    });
}
