//! The penalty on a spline's roughness, for models that choose one strength for all their slopes.

use linreg_core::Matrix;

use super::knots::Knots;

/// ∫f″² over [0, 1] for the smoothest bend with a mean square of 1. Dividing by it makes that bend
/// cost as much as a standardised slope of 1.
const SMOOTHEST_BEND: f64 = 500.0;

/// Knots closer than this share of the range are penalised less, which bounds the penalty's
/// condition number. A curve cannot move far between them anyway.
const CLOSE: f64 = 1e-3;

/// The penalty as a sum of squares of these combinations of the B-splines' coefficients.
///
/// They are the changes of slope of the control polygon, so the penalty is about ∫f″², and is zero
/// exactly for a line. `line_share` weighs a line's variance, and its mean square if `has_constant`.
pub(super) fn rows(knots: &Knots, line_share: f64, has_constant: bool) -> Vec<Vec<(usize, f64)>> {
    let at = Vec::from_iter((0..knots.count()).map(|index| knots.abscissa(index)));
    let bend = |(first, own): (usize, &[f64])| {
        let [before, after] = [own[1] - own[0], own[2] - own[1]];
        let relief = (before.min(after) / CLOSE).min(1.0);
        let scale = relief / ((before + after).max(CLOSE) / 2.0 * SMOOTHEST_BEND).sqrt();
        let [before, after] = [before, after].map(|gap| if gap > 0.0 { scale / gap } else { 0.0 });
        vec![(first, before), (first + 1, -before - after), (first + 2, after)]
    };
    let (last, root) = (at.len() - 1, line_share.sqrt());
    let rise = vec![(0, -root / 12_f64.sqrt()), (last, root / 12_f64.sqrt())];
    let mean = has_constant.then(|| vec![(0, root / 2.0), (last, root / 2.0)]);
    at.windows(3).enumerate().map(bend).chain([rise]).chain(mean).collect()
}

/// The matrix of the sum of squares of `rows`, among `size` functions.
pub(super) fn matrix(rows: impl Iterator<Item = Vec<(usize, f64)>>, size: usize) -> Matrix {
    let mut matrix = Matrix::zeros(size, size);
    for row in rows {
        for &(j, right) in &row {
            row.iter().for_each(|&(i, left)| matrix[(i, j)] += left * right);
        }
    }
    matrix
}
