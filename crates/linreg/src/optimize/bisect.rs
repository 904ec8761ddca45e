//! Roots of functions of one variable.

use std::ops::RangeInclusive;

/// The point where `holds` turns from true, at `low`, to false, at `high`. Bisection finds it to
/// the last bit, or to 1e-24 of the interval.
pub(crate) fn boundary(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..80 {
        let middle = low / 2.0 + high / 2.0;
        if middle == low || middle == high {
            break;
        }
        *(if holds(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}

/// The root of a decreasing function that is costly to evaluate, to within `tolerance`. Doubling
/// steps from `start` bracket it, and false position (Anderson and Björck's) closes in. If the sign
/// does not change within `range`, the result is that end of the range.
pub(crate) fn falling_root<E>(
    mut function: impl FnMut(f64) -> Result<f64, E>,
    [start, mut step]: [f64; 2],
    range: RangeInclusive<f64>,
    tolerance: f64,
) -> Result<f64, E> {
    const MOST_TRIALS: usize = 100;
    let mut latest = (start, function(start)?);
    let mut other = latest;
    while latest.1 * other.1 > 0.0 || (latest == other && latest.1.abs() > 0.0) {
        let next = (latest.0 + step.copysign(latest.1)).clamp(*range.start(), *range.end());
        if next == latest.0 {
            return Ok(next);
        }
        other = std::mem::replace(&mut latest, (next, function(next)?));
        step *= 2.0;
    }
    for _ in 0..MOST_TRIALS {
        let share = latest.1 / (latest.1 - other.1);
        let is_bounded = latest.1.is_finite() && other.1.is_finite();
        let next = latest.0 + if is_bounded { share } else { 0.5 } * (other.0 - latest.0);
        if next.is_nan() || (next - latest.0).abs() <= tolerance {
            return Ok(if next.is_nan() { latest.0 } else { next });
        }
        let value = function(next)?;
        if value * latest.1 < 0.0 {
            other = latest;
        } else {
            other.1 *= Some(1.0 - value / latest.1).filter(|&factor| factor > 0.0).unwrap_or(0.5);
        }
        latest = (next, value);
    }
    Ok(latest.0)
}
