//! The B-splines on the knots of one column.

use std::ops::Range;

use linreg_core::{Error, Result};

/// The highest degree of a spline. Higher ones are of no use in regression.
pub(super) const MAX_DEGREE: usize = 9;

/// The most rows that are evaluated together.
pub(super) const RUN: usize = 128;

/// A value for each of `RUN` rows, aligned so that no SIMD vector straddles two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Values(pub [f64; RUN]);

impl Values {
    pub const ZERO: Self = Self([0.0; RUN]);
}

/// Increasing knots, of which the first and the last count degree + 1 times.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Knots {
    pub at: Vec<f64>,
    pub degree: usize,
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

    /// The number of B-splines.
    pub fn count(&self) -> usize {
        self.at.len() + self.degree - 1
    }

    /// Knot `k`, counting repeats.
    pub fn knot(&self, k: usize) -> f64 {
        self.at[k.saturating_sub(self.degree).min(self.at.len() - 1)]
    }

    /// The reciprocal of the distance from knot `k` to knot `k + order`, or zero if they coincide.
    pub fn inverse_span(&self, k: usize, order: usize) -> f64 {
        let span = self.knot(k + order) - self.knot(k);
        if span > 0.0 { 1.0 / span } else { 0.0 }
    }

    /// The Greville abscissa of a B-spline, as a share of the way from the first knot to the last.
    /// With these as their coefficients, the B-splines add up to that share itself.
    pub fn abscissa(&self, index: usize) -> f64 {
        let (low, high) = self.ends();
        let own =
            if self.degree == 0 { index..=index + 1 } else { index + 1..=index + self.degree };
        let count = own.clone().count() as f64;
        own.map(|k| (self.knot(k) - low) / (high - low)).sum::<f64>() / count
    }

    /// A B-spline's slopes at the first and last knots. Only the two nearest an end have one there.
    pub fn end_slopes(&self, index: usize) -> [f64; 2] {
        let (degree, from_end) = (self.degree, self.count() - 1 - index);
        let slope = |from_end: usize, k: usize| {
            [1.0, -1.0, 0.0][from_end.min(2)] * degree as f64 * self.inverse_span(k, degree)
        };
        [-slope(index, 1), slope(from_end, self.count() - 1)]
    }

    /// Evaluates `splines` at up to [`RUN`] points, and passes each index and its values to `take`.
    /// The outer polynomial pieces extend beyond the end knots.
    ///
    /// This is the Cox–de Boor recurrence, whose zeros are exact. It runs along diagonals, so that
    /// only the latest spline of each order is kept.
    #[inline(always)]
    pub fn evaluate(&self, x: &[f64], splines: Range<usize>, mut take: impl FnMut(usize, &[f64])) {
        let (low, high) = self.ends();
        let bound = |knot: f64| {
            if knot == low {
                f64::NEG_INFINITY
            } else if knot == high {
                f64::INFINITY
            } else {
                knot
            }
        };
        let (mut latest, mut values) = ([Values::ZERO; MAX_DEGREE], Values::ZERO);
        let values = &mut values.0[..x.len()];
        // The intervals between repeats of the first knot are empty, so skip them.
        for k in splines.start.max(self.degree)..splines.end + self.degree {
            let (from, to) = (bound(self.knot(k)), bound(self.knot(k + 1)));
            for (value, &x) in values.iter_mut().zip(x) {
                *value = if (from <= x) & (x < to) { 1.0 } else { 0.0 };
            }
            for (order, earlier) in (1..=self.degree).zip(&mut latest) {
                let first = k.saturating_sub(order);
                let (start, end) = (self.knot(first), self.knot(k + 1));
                let (rising, falling) =
                    (self.inverse_span(first, order), self.inverse_span(first + 1, order));
                for ((value, earlier), x) in values.iter_mut().zip(&mut earlier.0).zip(x) {
                    (*value, *earlier) = (
                        (x - start) * (rising * *earlier) + (end - x) * (falling * *value),
                        *value,
                    );
                }
            }
            if k >= splines.start + self.degree {
                take(k - self.degree, values);
            }
        }
    }
}
