//! The knots of one column: where to put them, and the B-splines on them.

use linreg_core::{Error, MatrixView, Result};

/// Higher degrees are of no use in regression.
pub(super) const MAX_DEGREE: usize = 9;

/// Rows that are evaluated together, so that the recurrence vectorises.
pub(super) const RUN: usize = 32;

/// A value for each row of a run.
pub(super) type Values = [f64; RUN];

/// Increasing knots, of which the first and the last count degree + 1 times.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Knots {
    pub at: Vec<f64>,
    degree: usize,
}

impl Knots {
    pub fn new(at: Vec<f64>, degree: usize) -> Result<Self> {
        let is_bad = |k: usize| !at[k].is_finite() || (k > 0 && at[k] <= at[k - 1]);
        match (0..at.len()).find(|&k| is_bad(k)) {
            Some(row) => {
                let expected = "a finite number above the knot before it";
                Err(Error::BadEntry { argument: "knots", row, column: 0, value: at[row], expected })
            }
            None => Ok(Self { at, degree }),
        }
    }

    pub fn ends(&self) -> (f64, f64) {
        (self.at[0], self.at[self.at.len() - 1])
    }

    /// B-spline `index`, which starts at that knot, counting repeats.
    pub fn b_spline(&self, index: usize) -> BSpline {
        let (degree, (low, high)) = (self.degree, self.ends());
        let knots: [f64; MAX_DEGREE + 2] = std::array::from_fn(|k| {
            self.at[(index + k).saturating_sub(degree).min(self.at.len() - 1)]
        });
        let inverse = |k: usize, order: usize| match knots.get(k + order) {
            Some(&end) if end > knots[k] => 1.0 / (end - knots[k]),
            _ => 0.0,
        };
        // At a clamped end, only the two outermost B-splines have a slope.
        let (last, rate) = (self.at.len() + degree - 2, degree as f64);
        let [inward, outward] = [rate * inverse(0, degree), -rate * inverse(1, degree)];
        let slope = |outermost: bool, next: bool, [own, other]: [f64; 2]| {
            if outermost {
                own
            } else if next {
                other
            } else {
                0.0
            }
        };
        BSpline {
            degree,
            knots,
            bounds: knots.map(|knot| {
                if knot == low {
                    f64::NEG_INFINITY
                } else if knot == high {
                    f64::INFINITY
                } else {
                    knot
                }
            }),
            inverse_spans: std::array::from_fn(|order| {
                std::array::from_fn(|k| if order < degree { inverse(k, order + 1) } else { 0.0 })
            }),
            end_slopes: [
                slope(index == 0, index == 1, [outward, inward]),
                slope(index == last, index + 1 == last, [inward, outward]),
            ],
        }
    }
}

pub(super) struct BSpline {
    degree: usize,
    knots: [f64; MAX_DEGREE + 2],
    /// The knots, with the outer pieces reaching to infinity.
    bounds: [f64; MAX_DEGREE + 2],
    /// For each order and knot, the inverse of the distance to the knot that many later, or zero.
    inverse_spans: [[f64; MAX_DEGREE + 1]; MAX_DEGREE],
    /// At the first and at the last of all knots.
    pub end_slopes: [f64; 2],
}

impl BSpline {
    /// By the recurrence of Cox and de Boor, whose zeros are exact. `table` is scratch space.
    #[inline(always)]
    pub fn evaluate<'a>(&self, x: &Values, table: &'a mut [Values; MAX_DEGREE + 1]) -> &'a Values {
        for (values, bounds) in table[..=self.degree].iter_mut().zip(self.bounds.windows(2)) {
            for i in 0..RUN {
                values[i] = if (bounds[0] <= x[i]) & (x[i] < bounds[1]) { 1.0 } else { 0.0 };
            }
        }
        for order in 1..=self.degree {
            for k in 0..=self.degree - order {
                let (start, end, inverses) =
                    (self.knots[k], self.knots[k + order + 1], &self.inverse_spans[order - 1]);
                let (rising, falling, next) = (inverses[k], inverses[k + 1], table[k + 1]);
                for i in 0..RUN {
                    table[k][i] = (x[i] - start) * (rising * table[k][i])
                        + (end - x[i]) * (falling * next[i]);
                }
            }
        }
        &table[0]
    }
}

/// `count` points that cut the distinct values of a column into equal shares. Ties therefore
/// never make two of them coincide.
pub(super) fn quantiles(
    column: &MatrixView<'_>,
    (least, most): (f64, f64),
    count: usize,
) -> Vec<f64> {
    /// A longer column is sampled, by the golden ratio so that no period in it can mislead.
    const SAMPLE: usize = 1 << 16;
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let nrows = column.nrows();
    let row = |k: usize| {
        if nrows <= SAMPLE { k } else { ((k as f64 * GOLDEN).fract() * nrows as f64) as usize }
    };
    let sample = (0..nrows.min(SAMPLE)).filter_map(|k| column.get(row(k), 0));
    let mut values: Vec<f64> = sample.chain([least, most]).collect();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup_by(|later, earlier| *later - *earlier <= 1e-12 * (most - least) && *later != most);
    values.dedup();
    interpolate(&values, count)
}

/// `count` points at even steps along increasing `values`, from the first to the last.
pub(super) fn interpolate(values: &[f64], count: usize) -> Vec<f64> {
    let point = |k: usize| {
        let steps = k * (values.len() - 1);
        let (below, share) =
            (steps / (count - 1), (steps % (count - 1)) as f64 / (count - 1) as f64);
        if share == 0.0 {
            values[below]
        } else {
            values[below] * (1.0 - share) + values[below + 1] * share
        }
    };
    let points: Vec<f64> = (0..count).map(point).collect();
    if points.is_sorted_by(|a, b| a < b) {
        return points;
    }
    if values.len() > 2 {
        return interpolate(&[values[0], values[values.len() - 1]], count);
    }
    // The column is constant, to within rounding, and so will its functions be.
    (0..count).map(|k| values[0] + k as f64 * values[0].abs().max(1.0)).collect()
}
