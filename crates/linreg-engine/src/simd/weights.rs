//! Kernels on a block's column of weights, in which zero marks a row that is left out.

use std::f64::consts::LN_2;

use linreg_core::{ROW_MULTIPLE, WeightKind};

use super::block::Block;
use super::isa::{InstructionSet, dispatch};
use crate::num::{Dd, Tally};

/// Whether every weight is valid and none is zero.
pub fn all_allowed(isa: InstructionSet, weights: &[f64]) -> bool {
    let mut all = true;
    dispatch!(isa, |_| for &weight in weights {
        all &= WeightKind::Sigmas.allows(weight);
    });
    all
}

/// Marks with NaN each row whose weight `kind` does not allow, or every row if `all`.
pub fn mark_refused(
    isa: InstructionSet,
    marks: &mut [f64],
    weights: &[f64],
    kind: WeightKind,
    all: bool,
) {
    dispatch!(isa, |_| for (mark, &weight) in marks.iter_mut().zip(weights) {
        *mark += if kind.allows(weight) & !all { 0.0 } else { f64::NAN };
    });
}

/// Counts the rows in use, and sums their weights as the `kind` needs.
pub fn tally(block: &Block, kind: Option<WeightKind>) -> Tally {
    let weights = block.high.padded(0);
    dispatch!(block.isa, |_| {
        let mut rows = 0;
        for &weight in weights {
            rows += usize::from(weight > 0.0);
        }
        let (observations, log_precision) = match kind {
            None => (rows as f64, 0.0),
            Some(WeightKind::Counts) => (sum(weights), 0.0),
            Some(WeightKind::Sigmas) => (rows as f64, -2.0 * sum_of_logs(weights)),
            Some(_) => (rows as f64, sum_of_logs(weights)),
        };
        Tally { rows, observations, log_precision, effective: None }
    })
}

#[inline(always)]
fn sum(weights: &[f64]) -> f64 {
    let mut sums = [0.0; ROW_MULTIPLE];
    for group in weights.as_chunks::<ROW_MULTIPLE>().0 {
        for (sum, weight) in sums.iter_mut().zip(group) {
            *sum += weight;
        }
    }
    sums.iter().sum()
}

/// Σ ln w over the non-zero weights. It multiplies mantissas and adds exponents, because a
/// logarithm for each row would cost more than the rest of the pass.
#[inline(always)]
fn sum_of_logs(weights: &[f64]) -> f64 {
    const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    const ONE: u64 = 1.0_f64.to_bits();
    const LIFT: i64 = 64;
    let mut total = 0.0;
    // A product of 512 mantissas cannot overflow.
    for part in weights.chunks(512) {
        let (mut products, mut exponent) = ([1.0; 8], 0);
        for group in part.as_chunks::<8>().0 {
            for (product, &weight) in products.iter_mut().zip(group) {
                let weight = if weight == 0.0 { 1.0 } else { weight };
                let subnormal = weight < f64::MIN_POSITIVE;
                let bits =
                    (weight * if subnormal { (1_u128 << LIFT) as f64 } else { 1.0 }).to_bits();
                exponent +=
                    (bits >> MANTISSA_BITS) as i64 - 1023 - if subnormal { LIFT } else { 0 };
                *product *= f64::from_bits(bits & ((1 << MANTISSA_BITS) - 1) | ONE);
            }
        }
        total += products.iter().product::<f64>().ln() + exponent as f64 * LN_2;
    }
    total
}

/// Replaces each weight by `scale` times the square root of the row's precision.
pub fn take_roots(block: &mut Block, kind: WeightKind, scale: f64) {
    let exact = block.is_exact();
    let Block { high, low, isa, .. } = block;
    let (weights, lows) = (high.padded_mut(0), if exact { low.padded_mut(0) } else { &mut [] });
    let inverse_scale = 1.0 / scale;
    dispatch!(isa, |_| if exact {
        for (weight, low) in weights.iter_mut().zip(lows) {
            Dd { hi: *weight, lo: *low } = root(*weight, kind, scale, inverse_scale);
        }
    } else if kind == WeightKind::Sigmas {
        for sigma in weights {
            *sigma = if *sigma == 0.0 { 0.0 } else { scale / *sigma };
        }
    } else {
        for weight in weights {
            *weight = weight.sqrt() * scale;
        }
    });
}

#[inline(always)]
fn root(weight: f64, kind: WeightKind, scale: f64, inverse_scale: f64) -> Dd {
    let sigma = weight * inverse_scale;
    match kind {
        WeightKind::Sigmas if sigma > 0.0 && sigma.is_finite() => Dd::ONE / Dd::from(sigma),
        WeightKind::Sigmas if sigma == 0.0 && weight > 0.0 => Dd::from(f64::INFINITY),
        WeightKind::Sigmas => Dd::ZERO,
        _ => Dd::from(weight * scale * scale).sqrt(),
    }
}
