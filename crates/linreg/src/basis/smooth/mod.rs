//! The basis of a smooth term: cubic B-splines, of which a prior on the curvature uses a subspace.

mod modes;
mod values;

use std::ops::Range;

use linreg_core::MatrixView;
use linreg_engine::data::Basis;
use linreg_engine::simd::{BAND, Block};

pub(crate) use self::modes::Modes;
pub(crate) use self::values::SeenValues;
use super::cubic::{Banded, CubicSplines};
use super::downcast;
use super::knots::Knots;
use super::placing::interpolate;
use crate::language::MAX_SMOOTH_KNOTS;

/// The cubic B-splines of one input, which go straight on beyond their knots or else repeat.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Smooth {
    pub knots: Knots,
    /// Whether the input is taken modulo the last knot. The first is then zero.
    pub is_cyclic: bool,
    /// A sorted sample of the input's distinct values, if the smooth is free to take more knots.
    pub sample: Vec<f64>,
    splines: CubicSplines,
}

impl Smooth {
    /// `None` unless there are enough knots, and their gaps are positive and in range.
    pub fn new(knots: Vec<f64>, is_cyclic: bool, sample: Vec<f64>) -> Option<Self> {
        let knots = Knots::new(knots, 3)
            .ok()
            .filter(|own| (3..=2 * MAX_SMOOTH_KNOTS).contains(&own.at.len()))?;
        let (low, high) = knots.ends();
        let is_in_range = knots.at.windows(2).all(|ends| (ends[1] - ends[0]).is_normal())
            && (high - low).is_finite();
        is_in_range.then(|| Self { splines: CubicSplines::new(&knots), knots, is_cyclic, sample })
    }

    /// A smooth of about `count` knots, for an input with this `sample` of distinct values.
    pub fn placed(sample: Vec<f64>, count: usize, period: Option<f64>) -> Option<Self> {
        sample.get(2)?;
        let knots = match period {
            Some(period) => interpolate(&[0.0, period], count.min(sample.len() + 1).max(2)),
            None => values::knots_among(&sample, count.max(3)),
        };
        Self::new(knots, period.is_some(), sample)
    }

    pub fn period(&self) -> Option<f64> {
        self.is_cyclic.then(|| self.knots.ends().1)
    }

    /// This smooth with about `count` knots, if it may grow and its input has values for more.
    pub fn grown(&self, count: usize) -> Option<Self> {
        let grown = Self::placed(self.sample.clone(), count, self.period());
        grown.filter(|own| own.knots.at.len() > self.knots.at.len())
    }

    /// This smooth with its knots fixed.
    pub fn settled(&self) -> Self {
        Self {
            sample: Vec::new(),
            knots: self.knots.clone(),
            splines: self.splines.clone(),
            ..*self
        }
    }

    /// Splits `x` into a point between the end knots, and the distance from there.
    #[inline(always)]
    pub fn locate(&self, x: f64) -> (f64, f64) {
        let (low, high) = self.knots.ends();
        if self.is_cyclic {
            return (x.rem_euclid(high), 0.0);
        }
        let inside = x.max(low).min(high);
        (inside, x - inside)
    }

    /// Like [`Banded::band`], for the functions' derivatives.
    pub fn slopes(&self, x: f64) -> (usize, [f64; BAND]) {
        let (first, _, slopes) = self.splines.at(self.locate(x).0);
        (first, slopes)
    }
}

impl Banded for Smooth {
    #[inline(always)]
    fn band(&self, x: f64) -> (usize, [f64; BAND]) {
        let (inside, beyond) = self.locate(x);
        self.splines.continued(inside, beyond)
    }
}

impl Basis for Smooth {
    fn width(&self, _: usize) -> usize {
        self.knots.count()
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        format!("s({})[{}]", input_name(0), function + 1)
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        let inputs = out.copy_input(x, rows, 0, 0).to_vec();
        let bands = Vec::from_iter(inputs.into_iter().map(|x| self.band(x)));
        for (index, function) in functions.enumerate() {
            for (out, (first, band)) in out.values_mut(index).0.iter_mut().zip(&bands) {
                // Multiplying by zero, rather than writing zero, preserves a NaN.
                *out =
                    band.get(function.wrapping_sub(*first)).map_or(0.0 * band[0], |value| *value);
            }
        }
    }

    fn is_unitless(&self, _: usize) -> bool {
        true
    }

    fn is_same_as(&self, other: &dyn Basis) -> bool {
        downcast::<Self>(other)
            .is_some_and(|other| (&self.knots, self.is_cyclic) == (&other.knots, other.is_cyclic))
    }

    fn learnt_range(&self, _: usize) -> Option<(f64, f64)> {
        (!self.is_cyclic).then(|| self.knots.ends())
    }
}
