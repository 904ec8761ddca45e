//! Bisection.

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
