//! Evaluates a cubic spline with many knots by the four functions that are not zero at each point.

use std::fmt;
use std::sync::Arc;

use linreg_engine::data::Basis;
use linreg_engine::simd::BAND;

use super::cubic::{Banded, CubicSplines};
use super::spline::{Outside, Spline};
use super::terms::layout::TermLayout;
use super::terms::part::{Coding, Part};
use super::terms::term::Term;

/// With fewer functions than this, a spline is quicker in full.
const LEAST_BANDED_WIDTH: usize = 12;

/// What a spline derives from its knots. It has no part in the spline's equality or printed form.
#[derive(Clone, Default)]
pub(crate) struct Banding {
    /// The B-splines of a spline of one input, if it is wide enough.
    splines: Option<Arc<CubicSplines>>,
    /// The spline as a term for each input, if any of those is banded.
    pub(super) layout: Option<Arc<TermLayout>>,
}

impl PartialEq for Banding {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Banding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Spline {
    pub(super) fn banded(self) -> Self {
        let may_band = self.degree == 3
            && self.count + 1 >= LEAST_BANDED_WIDTH
            && self.outside != Outside::Error;
        if !may_band || self.knots.is_empty() {
            return Self { banding: Banding::default(), ..self };
        }
        let alone = |input: usize| {
            let mut alone = self.unbanded_on(vec![Arc::clone(&self.knots[input])]);
            let (knots, is_wide) = (&self.knots[input], alone.width(1) >= LEAST_BANDED_WIDTH);
            // R's `bs` can repeat a knot, which leaves a piece of no length at an end.
            let suits = is_wide && knots.degree == 3 && knots.at.is_sorted_by(|a, b| a < b);
            alone.banding.splines = suits.then(|| Arc::new(CubicSplines::new(knots)));
            alone
        };
        let each = Vec::from_iter((0..self.knots.len()).map(alone));
        let splines = each[0].banding.splines.clone().filter(|_| each.len() == 1);
        let term = |(column, own): (usize, Self)| {
            Term::new(vec![Part {
                column,
                name: String::new(),
                coding: Coding::Curve(Arc::new(own)),
                transform: None,
            }])
        };
        let layout =
            Some(Arc::new(TermLayout::new(each.into_iter().enumerate().map(term).collect(), None)));
        Self { banding: Banding { splines, layout }, ..self }
    }

    pub(crate) fn as_banded(&self) -> Option<&dyn Banded> {
        self.banding.splines.as_ref().map(|_| self as _)
    }
}

impl Banded for Spline {
    #[inline(always)]
    fn band(&self, x: f64) -> (usize, [f64; BAND]) {
        let (Some(splines), Some(knots)) = (&self.banding.splines, self.knots.first()) else {
            return (0, [f64::NAN; BAND]);
        };
        let (low, high) = knots.ends();
        let inside = if self.outside == Outside::Polynomial && !self.is_natural {
            x
        } else {
            x.max(low).min(high)
        };
        let beyond = (x - inside) * f64::from(self.outside != Outside::Constant);
        let (first, values) = splines.continued(inside, beyond);

        let omitted = self.skipped() + usize::from(self.is_natural);
        if (2..knots.at.len() - 3).contains(&first) {
            return (first - omitted, values);
        }
        // Near an end, the first function is left out, and a natural spline shares two B-splines out.
        let (start, mut band) =
            (first.saturating_sub(omitted).min(self.width(1) - BAND), [0.0 * values[0]; BAND]);
        for (spline, value) in (first..).zip(values) {
            for (function, share) in self.shares(&knots.at, spline) {
                let place = function.wrapping_sub(self.skipped() + start);
                band.get_mut(place).into_iter().for_each(|own| *own += share * value);
            }
        }
        (start, band)
    }
}
