//! The knots of one column: where to put them, and the B-splines on them.

use linreg_core::{Error, MatrixView, Result};

/// Higher degrees are of no use in regression.
pub(super) const MAX_DEGREE: usize = 9;

/// The values of the B-splines that are not zero at a point.
pub(super) type Values = [f64; MAX_DEGREE + 1];

/// Increasing knots, of which the first and the last count degree + 1 times.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Knots {
    pub at: Vec<f64>,
    /// With the ends repeated.
    clamped: Vec<f64>,
    /// For each clamped knot, the inverse of its distance to those 1 to `degree` places later.
    inverse_spans: Vec<[f64; MAX_DEGREE]>,
}

impl Knots {
    pub fn new(at: Vec<f64>, degree: usize) -> Result<Self> {
        let is_bad = |k: usize| !at[k].is_finite() || (k > 0 && at[k] <= at[k - 1]);
        if let Some(row) = (0..at.len()).find(|&k| is_bad(k)) {
            let expected = "a finite number above the knot before it";
            return Err(Error::BadEntry {
                argument: "knots",
                row,
                column: 0,
                value: at[row],
                expected,
            });
        }
        let knot = |k: usize| at[k.saturating_sub(degree).min(at.len() - 1)];
        let clamped: Vec<f64> = (0..at.len() + 2 * degree).map(knot).collect();
        let inverses = |k: usize| std::array::from_fn(|gap| 1.0 / (knot(k + gap + 1) - knot(k)));
        Ok(Self { inverse_spans: (0..clamped.len()).map(inverses).collect(), clamped, at })
    }

    pub fn ends(&self) -> (f64, f64) {
        (self.at[0], self.at[self.at.len() - 1])
    }

    /// The first B-spline that is not zero at `x`, and the values from that one on, by de Boor's
    /// recurrence. Past the ends, it continues their polynomials.
    #[inline(always)]
    pub fn evaluate(&self, degree: usize, x: f64) -> (usize, Values) {
        let first = self.at[1..self.at.len() - 1].partition_point(|&knot| knot <= x);
        let (knots, inverses) = (
            &self.clamped[first..=first + 2 * degree],
            &self.inverse_spans[first..=first + degree],
        );
        let mut values = [0.0; MAX_DEGREE + 1];
        values[0] = 1.0;
        for order in 1..=degree {
            let mut carried = 0.0;
            for (r, value) in values[..order].iter_mut().enumerate() {
                let left = degree + 1 + r - order;
                let share = *value * inverses[left][order - 1];
                *value = carried + (knots[left + order] - x) * share;
                carried = (x - knots[left]) * share;
            }
            values[order] = carried;
        }
        (first, values)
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
    // The column is constant, to within rounding, and so will its functions be.
    (0..count).map(|k| values[0] + k as f64 * values[0].abs().max(1.0)).collect()
}
