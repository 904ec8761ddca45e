//! The exact search along a line, on which the check loss is convex and piecewise linear.

use linreg_core::{Matrix, norm};
use linreg_engine::dense::Engine;

/// Zᵀ·signs: minus the gradient of Σ|residual|.
pub(super) fn negative_gradient(z: &Matrix, signs: &[f64], engine: &Engine) -> Vec<f64> {
    z.columns().map(|column| engine.isa.dot(column, signs)).collect()
}

pub(super) fn signs_of(residuals: &[f64]) -> Vec<f64> {
    residuals.iter().map(|r| 1.0_f64.copysign(*r)).collect()
}

/// A point on a search line where a residual crosses zero, so that the loss's slope rises.
#[derive(Clone, Copy, Default)]
pub(super) struct Crossing {
    pub distance: f64,
    rise: f64,
    pub row: usize,
}

/// Where each residual of the given sign reaches zero, as it falls by its entry of `changes`.
pub(super) fn crossings(residuals: &[f64], signs: &[f64], changes: &[f64]) -> Vec<Crossing> {
    // A change that is only rounding must never become a pivot.
    let least = 1e-13 * norm(changes) / (changes.len() as f64).sqrt();
    let (mut all, mut count) = (vec![Crossing::default(); changes.len()], 0);
    for (row, ((r, sign), change)) in residuals.iter().zip(signs).zip(changes).enumerate() {
        all[count] = Crossing { distance: (r / change).max(0.0), rise: 2.0 * change.abs(), row };
        count += usize::from(sign * change > least);
    }
    all.truncate(count);
    all
}

/// Exact line search by weighted median. Partly sorts the crossings by distance, and returns the
/// index of the first at which their rises add up to `fall`, the initial rate of descent.
pub(super) fn lowest_point(crossings: &mut [Crossing], mut fall: f64) -> Option<usize> {
    let mut range = 0..crossings.len();
    // The minimum is usually among the first crossings, so the first split guesses its place.
    let mut share = 2.0 * fall / crossings.iter().map(|crossing| crossing.rise).sum::<f64>();
    while !range.is_empty() {
        let middle = (share.min(0.5) * range.len() as f64) as usize;
        let (before, pivot, _) = crossings[range.clone()]
            .select_nth_unstable_by_key(middle, |crossing| crossing.distance.to_bits());
        let used: f64 = before.iter().map(|crossing| crossing.rise).sum();
        if middle > 0 && used >= fall {
            range.end = range.start + middle;
        } else if used + pivot.rise >= fall {
            return Some(range.start + middle);
        } else {
            (fall, range.start) = (fall - used - pivot.rise, range.start + middle + 1);
        }
        share = 0.5;
    }
    (range.end < crossings.len()).then_some(range.end)
}
