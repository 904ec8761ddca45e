//! Cubic B-splines as the four that are not zero at each point.

use std::ops::Range;

use linreg_core::MatrixView;
use linreg_engine::simd::{BAND, Block};

use super::knots::Knots;

/// A basis of one input in which at most [`BAND`] neighbouring functions are not zero.
pub(crate) trait Banded {
    /// The first of those functions at `x`, and their values. These are NaN if `x` is refused.
    fn band(&self, x: f64) -> (usize, [f64; BAND]);

    /// Writes the values of each row's band to the first value columns, and then its first function.
    fn write_bands(&self, x: &MatrixView<'_>, rows: Range<usize>, out: &mut Block) {
        const RUN: usize = 64;
        let count = out.copy_input(x, rows, 0, BAND).len();
        let mut values = [[0.0; RUN]; BAND];
        out.isa().run(
            #[inline(always)]
            || {
                for start in (0..count).step_by(RUN) {
                    let run = start..count.min(start + RUN);
                    for (i, cell) in out.values_mut(BAND).0[run.clone()].iter_mut().enumerate() {
                        let (first, band) = self.band(*cell);
                        *cell = first as f64;
                        (0..BAND).for_each(|k| values[k][i] = band[k]);
                    }
                    for (k, values) in values.iter().enumerate() {
                        out.values_mut(k).0[run.clone()].copy_from_slice(&values[..run.len()]);
                    }
                }
            },
        );
    }
}

/// The cubic B-splines on some knots.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CubicSplines {
    inner_knots: Vec<f64>,
    pieces: Vec<Piece>,
}

/// What de Boor's recurrence needs between two neighbouring knots.
#[derive(Clone, Debug, PartialEq)]
struct Piece {
    /// The three knots at or below the piece, and the three above it, each nearest first.
    below: [f64; 3],
    above: [f64; 3],
    /// For each order, the reciprocal of each span of that many pieces that includes this one.
    inverse_spans: [[f64; 3]; 3],
}

impl CubicSplines {
    pub fn new(knots: &Knots) -> Self {
        let piece = |index: usize| Piece {
            below: [3, 2, 1].map(|k| knots.knot(index + k)),
            above: [4, 5, 6].map(|k| knots.knot(index + k)),
            inverse_spans: [1, 2, 3]
                .map(|order| [0, 1, 2].map(|k| knots.inverse_span(index + 4 + k - order, order))),
        };
        let last = knots.at.len() - 1;
        Self { inner_knots: knots.at[1..last].to_vec(), pieces: (0..last).map(piece).collect() }
    }

    /// The first B-spline that is not zero at `x`, and the values and the slopes of the four from
    /// there. The outer polynomial pieces extend beyond the end knots.
    #[inline(always)]
    pub fn at(&self, x: f64) -> (usize, [f64; BAND], [f64; BAND]) {
        let first = self.inner_knots.partition_point(|&knot| knot <= x);
        let Piece { below, above, inverse_spans } = &self.pieces[first];
        let (mut values, mut slopes) = ([1.0, 0.0, 0.0, 0.0], [0.0; BAND]);
        for order in 0..3 {
            let mut carried = 0.0;
            for k in 0..=order {
                let share = values[k] * inverse_spans[order][k];
                values[k] = carried + (above[k] - x) * share;
                carried = (x - below[order - k]) * share;
                if order == 2 {
                    slopes[k] -= 3.0 * share;
                    slopes[k + 1] += 3.0 * share;
                }
            }
            values[order + 1] = carried;
        }
        (first, values, slopes)
    }

    /// The band of the splines that go straight on from `inside`, for a further `beyond`.
    #[inline(always)]
    pub fn continued(&self, inside: f64, beyond: f64) -> (usize, [f64; BAND]) {
        if beyond == 0.0 {
            let (first, values, _) = self.at(inside);
            return (first, values);
        }
        let (first, values, slopes) = self.at(inside);
        (first, std::array::from_fn(|k| values[k] + beyond * slopes[k]))
    }
}
