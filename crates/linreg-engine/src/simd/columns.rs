//! Kernels that work on one column at a time. The compiler vectorises most of them.

use std::ops::Range;

use linreg_core::{Panel, ROW_MULTIPLE};

use super::block::Block;
use super::isa::{InstructionSet, dispatch};
use super::lanes::{Lanes, vectors, vectors_mut};
use super::read::Affine;
use crate::num::Dd;

/// Multiplies each row by its entry in column 0. A zero there wipes out even a NaN.
pub fn weigh(block: &mut Block) {
    let panel = &mut block.high;
    dispatch!(block.isa, |_| for j in 1..panel.ncols() {
        let (roots, column) = panel.first_and(j);
        for (value, &root) in column.iter_mut().zip(roots) {
            *value = if root == 0.0 { 0.0 } else { *value * root };
        }
    });
}

/// Zeroes the rows that have zero in column 0. Equals `weigh` if that column is all 0 or 1.
pub fn wipe_rows(panel: &mut Panel) {
    let (stride, nrows) = (panel.stride(), panel.nrows());
    let (weights, values) = panel.as_mut_slice().split_at_mut(stride);
    for i in rows_where(&weights[..nrows], |weight| weight == 0.0) {
        values[i..].iter_mut().step_by(stride).for_each(|value| *value = 0.0);
    }
}

/// The indices of the few values that pass `test`. A bit mask avoids a branch for each value.
#[inline(always)]
fn rows_where(values: &[f64], test: impl Fn(f64) -> bool) -> impl Iterator<Item = usize> {
    values.chunks(64).enumerate().flat_map(move |(index, group)| {
        let mut bits = group
            .iter()
            .enumerate()
            .fold(0_u64, |bits, (k, &value)| bits | u64::from(test(value)) << k);
        std::iter::from_fn(move || {
            let k = (bits != 0).then(|| bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            k.map(|k| 64 * index + k)
        })
    })
}

pub fn marked_rows(marks: &[f64]) -> impl Iterator<Item = usize> {
    rows_where(marks, f64::is_nan)
}

/// Sets each `out[i]` to `value(i)`, and returns whether all are finite.
#[inline(always)]
pub fn write_finite(isa: InstructionSet, out: &mut [f64], value: impl Fn(usize) -> f64) -> bool {
    #[inline(always)]
    fn write(out: &mut [f64], value: impl Fn(usize) -> f64) -> bool {
        let mut all = true;
        for (i, out) in out.iter_mut().enumerate() {
            *out = value(i);
            all &= out.is_finite();
        }
        all
    }
    dispatch!(isa, |_| write(out, value))
}

/// Adds the value columns of a panel, each times its weight, to `sums`, in order.
pub fn combine(
    isa: InstructionSet,
    panel: &Panel,
    weights: impl Iterator<Item = f64> + Clone,
    sums: &mut [f64],
) {
    dispatch!(isa, |simd| combine_on(simd, panel, weights, sums));
}

#[inline(always)]
fn combine_on<S: Lanes>(
    simd: S,
    panel: &Panel,
    weights: impl Iterator<Item = f64> + Clone,
    sums: &mut [f64],
) {
    /// The number of vectors of sums that stay in registers.
    const HELD: usize = 4;
    let (cells, stride) = (vectors(simd, panel.as_slice()), panel.stride() / S::F64_LANES);
    for (group, sums) in sums.chunks_mut(HELD * S::F64_LANES).enumerate() {
        let mut held = [simd.splat_f64s(0.0); HELD];
        if let Some(whole) = vectors(simd, sums).as_array() {
            held = *whole;
        } else {
            let mut padded = held;
            bytemuck::cast_slice_mut(&mut padded)[..sums.len()].copy_from_slice(sums);
            held = padded;
        }
        let mut start = group * HELD;
        for weight in weights.clone() {
            start += stride;
            let (weight, values) = (simd.splat_f64s(weight), &cells[start..start + HELD]);
            for k in 0..HELD {
                // The multiply-add is not fused, so that scalar code gives one row the same bits.
                held[k] = simd.add_f64s(held[k], simd.mul_f64s(weight, values[k]));
            }
        }
        if let Some(whole) = vectors_mut(simd, sums).as_mut_array() {
            *whole = held;
        } else {
            let padded = held;
            sums.copy_from_slice(&bytemuck::cast_slice(&padded)[..sums.len()]);
        }
    }
}

/// Applies `maps` to the value columns in double-double and, if `weighted`, does as [`weigh`].
pub fn standardise(block: &mut Block, maps: &[Affine], weighted: bool) {
    let Block { high, low, isa, .. } = block;
    dispatch!(isa, |_| for (j, map) in (1..).zip(maps) {
        let ((root_high, high), (root_low, low)) = (high.first_and(j), low.first_and(j));
        let roots = root_high.iter().zip(root_low);
        for ((high, low), (&hi, &lo)) in high.iter_mut().zip(low).zip(roots) {
            let mut value = Dd { hi: *high, lo: *low }.scaled(map.scale) + map.offset;
            if weighted {
                value = if hi == 0.0 { Dd::ZERO } else { value * Dd { hi, lo } };
            }
            (*high, *low) = (value.hi, value.lo);
        }
    });
}

/// Replaces the numbers in column `at` by their `powers`, a column each.
pub fn raise(block: &mut Block, at: usize, powers: Range<usize>) {
    let Block { high, low, isa, .. } = block;
    dispatch!(isa, |_| for top in (0..high.nrows()).step_by(ROW_MULTIPLE) {
        let rows = top..top + ROW_MULTIPLE;
        let mut base = [0.0; ROW_MULTIPLE];
        base.copy_from_slice(&high.padded(at)[rows.clone()]);
        let (mut hi, mut lo) = ([1.0; ROW_MULTIPLE], [0.0; ROW_MULTIPLE]);
        // Repeated squaring reaches a high first power in few steps.
        for bit in (0..usize::BITS - (powers.start - 1).leading_zeros()).rev() {
            let odd = (powers.start - 1) >> bit & 1 == 1;
            for i in 0..ROW_MULTIPLE {
                let value = Dd { hi: hi[i], lo: lo[i] };
                Dd { hi: hi[i], lo: lo[i] } =
                    value * value * Dd::from(if odd { base[i] } else { 1.0 });
            }
        }
        for j in at..at + powers.len() {
            for i in 0..ROW_MULTIPLE {
                Dd { hi: hi[i], lo: lo[i] } = Dd { hi: hi[i], lo: lo[i] } * Dd::from(base[i]);
            }
            high.padded_mut(j)[rows.clone()].copy_from_slice(&hi);
            low.padded_mut(j)[rows.clone()].copy_from_slice(&lo);
        }
    });
}

/// Multiplies the high and low parts of `products` by those of `factors`, entry by entry.
pub fn multiply(
    isa: InstructionSet,
    products: (&mut [f64], &mut [f64]),
    factors: (&[f64], &[f64]),
) {
    let (products, factors) =
        (products.0.iter_mut().zip(products.1), factors.0.iter().zip(factors.1));
    dispatch!(isa, |_| for ((high, low), (&hi, &lo)) in products.zip(factors) {
        Dd { hi: *high, lo: *low } = Dd { hi: *high, lo: *low } * Dd { hi, lo };
    });
}

/// Makes `marks[i]` NaN if `column[i]` is not finite, and otherwise leaves it as it is.
pub fn mark_non_finite(isa: InstructionSet, marks: &mut [f64], column: &[f64]) {
    add_multiple(isa, marks, 0.0, column);
}

/// Adds `factor * terms` to `sums`, entry by entry.
pub fn add_multiple(isa: InstructionSet, sums: &mut [f64], factor: f64, terms: &[f64]) {
    dispatch!(isa, |_| for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    });
}

#[inline(always)]
pub fn simd_dot<S: Lanes>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (S::as_simd_f64s(a), S::as_simd_f64s(&b[..a.len()]));
    let zero = simd.splat_f64s(0.0);
    let rest = simd.mul_f64s(simd.partial_load_f64s(a_rest), simd.partial_load_f64s(b_rest));
    let mut sums = [rest, zero, zero, zero];
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    for (a, b) in a.iter().zip(b) {
        for k in 0..4 {
            sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
        }
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        sums[1] = simd.mul_add_e_f64s(a, b, sums[1]);
    }
    simd.reduce_sum_f64s(
        simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3])),
    )
}

/// Adds `factor` times a column of one exact block to a column of another, in double-double.
pub fn add_multiple_extended(
    (sums, i): (&mut Block, usize),
    factor: Dd,
    (terms, j): (&Block, usize),
) {
    let parts = terms.high.padded(j).iter().zip(terms.low.padded(j));
    let sums = sums.high.padded_mut(i).iter_mut().zip(sums.low.padded_mut(i));
    dispatch!(terms.isa, |_| for ((sum_hi, sum_lo), (&hi, &lo)) in sums.zip(parts) {
        Dd { hi: *sum_hi, lo: *sum_lo } = Dd { hi: *sum_hi, lo: *sum_lo } + factor * Dd { hi, lo };
    });
}

/// The inner product, in double-double, of a column of one exact block and one of another.
pub fn dot_extended((a, i): (&Block, usize), (b, j): (&Block, usize)) -> Dd {
    let parts = [a.high.padded(i), a.low.padded(i), b.high.padded(j), b.low.padded(j)];
    dispatch!(a.isa, |simd| dot_of(simd, parts))
}

#[inline(always)]
fn dot_of<S: Lanes>(simd: S, [a, a_low, b, b_low]: [&[f64]; 4]) -> Dd {
    let (mut high, mut low) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
    let pairs = |high, low| vectors(simd, high).iter().zip(vectors(simd, low));
    for ((&a, &a_low), (&b, &b_low)) in pairs(a, a_low).zip(pairs(b, b_low)) {
        let product = simd.mul_f64s(a, b);
        let lost = simd.mul_add_f64s(a, b, simd.neg_f64s(product));
        let lost = simd.mul_add_e_f64s(a, b_low, simd.mul_add_e_f64s(a_low, b, lost));
        (high, low) = two_sum(simd, high, product, simd.add_f64s(low, lost));
    }
    // A tree reduction over the lanes follows, with each rounding error kept in `low`.
    let mut apart = S::F64_LANES / 2;
    while apart > 0 {
        (high, low) = two_sum(
            simd,
            high,
            simd.rotate_right_f64s(high, apart),
            simd.add_f64s(low, simd.rotate_right_f64s(low, apart)),
        );
        apart /= 2;
    }
    let [high, low] = [high, low].map(|vector| bytemuck::cast_slice::<_, f64>(&[vector])[0]);
    Dd::sum_of(high, low)
}

/// Knuth's two-sum: returns `a + b`, and `low` plus the rounding error of that sum.
#[inline(always)]
fn two_sum<S: Lanes>(simd: S, a: S::f64s, b: S::f64s, low: S::f64s) -> (S::f64s, S::f64s) {
    let sum = simd.add_f64s(a, b);
    let taken = simd.sub_f64s(sum, a);
    let left = simd.add_f64s(simd.sub_f64s(a, simd.sub_f64s(sum, taken)), simd.sub_f64s(b, taken));
    (sum, simd.add_f64s(low, left))
}

/// The range and the rough mean of some numbers.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub least: f64,
    pub most: f64,
    pub mean: f64,
}

impl Extent {
    /// The extent of two sets together, where `other` has the fraction `share` of the numbers.
    pub fn union(self, other: Self, share: f64) -> Self {
        let mean = self.mean * (1.0 - share) + other.mean * share;
        Self { least: self.least.min(other.least), most: self.most.max(other.most), mean }
    }
}

/// The extent of column `j` over the `count` rows that are not zero in column 0.
pub fn extent(block: &Block, j: usize, count: usize) -> Extent {
    let (weights, values) = (block.high.padded(0), block.high.padded(j));
    dispatch!(block.isa, |simd| extent_of(simd, weights, values, count))
}

#[inline(always)]
fn extent_of<S: Lanes>(simd: S, weights: &[f64], values: &[f64], count: usize) -> Extent {
    let zero = simd.splat_f64s(0.0);
    let (mut least, mut most) =
        (simd.splat_f64s(f64::INFINITY), simd.splat_f64s(f64::NEG_INFINITY));
    // Dividing each term by the count keeps the sum from overflowing.
    let (mut mean, share) = (zero, simd.splat_f64s(1.0 / count as f64));
    for (&weight, &value) in vectors(simd, weights).iter().zip(vectors(simd, values)) {
        let absent = simd.equal_f64s(weight, zero);
        least = simd.select_f64s(absent, least, simd.min_f64s(least, value));
        most = simd.select_f64s(absent, most, simd.max_f64s(most, value));
        mean = simd.select_f64s(absent, mean, simd.mul_add_e_f64s(value, share, mean));
    }
    Extent {
        least: simd.reduce_min_f64s(least),
        most: simd.reduce_max_f64s(most),
        mean: simd.reduce_sum_f64s(mean),
    }
}
