//! Sequences of λ.

use linreg_core::{Error, Result};
use linreg_engine::solve::{Intercept, Moments};

/// The grid of an elastic net with this L1 `ratio`. `threshold` is the least λ at which a lasso has
/// no penalised slope.
pub(super) fn below(threshold: f64, ratio: f64, moments: &Moments, depth: u32) -> Result<Vec<f64>> {
    /// With no L1 term, no λ zeroes the slopes, so the grid assumes at least this L1 ratio.
    const LEAST_RATIO: f64 = 1e-3;
    let ratio = ratio.max(LEAST_RATIO);
    let width = moments.shape.features + usize::from(moments.intercept == Intercept::Penalised);
    // Near a perfect fit, which wide data always allow, there is little left to choose.
    let decades = if width >= moments.tally.rows { 2.0 } else { 4.0 };
    geometric(threshold / ratio, decades - ratio.log10(), depth)
}

/// 100 values that fall from `largest` by so many `decades`. Each `depth` doubles their number.
pub(super) fn geometric(largest: f64, decades: f64, depth: u32) -> Result<Vec<f64>> {
    if !(largest + decades).is_finite() {
        let problem = "would be beyond the range of f64; rescale x or y";
        return Err(Error::Unsuitable { argument: "lambda", problem });
    }
    let (count, step) = (if largest == 0.0 { 1 } else { 100 << depth }, decades / 99.0);
    Ok((0..count).map(|k| largest * 10_f64.powf(-step * f64::from(k))).collect())
}

/// The indices of `lambdas`, from the largest value down.
pub(super) fn descending(lambdas: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..lambdas.len());
    order.sort_by(|&a, &b| lambdas[b].total_cmp(&lambdas[a]));
    order
}

/// The values to pass through between two λ, since a large drop is quicker by warm starts.
pub(super) fn halvings(from: f64, to: f64) -> impl Iterator<Item = f64> {
    /// More than these gain little.
    const MOST: usize = 16;
    let halves = std::iter::successors(Some(from / 2.0), |lambda| Some(lambda / 2.0));
    halves.take(MOST).take_while(move |&lambda| lambda > to && lambda.is_finite())
}
