//! The M-estimate of scale that an S-estimator minimises.

use linreg_engine::simd::InstructionSet;

use super::loss::Bisquare;
use crate::models::whitened::sum_terms;

/// The equation Σ χ(rₙ/s) = `total` for the scale s, where χ is the bounded bisquare loss.
#[derive(Clone, Copy)]
pub(super) struct ScaleEquation<'a> {
    pub counts: Option<&'a [f64]>,
    /// Half of the residual degrees of freedom, which gives the highest breakdown point.
    pub total: f64,
    /// The size up to which a residual counts as zero.
    pub floor: f64,
    pub isa: InstructionSet,
}

impl ScaleEquation<'_> {
    fn sum<const N: usize>(
        self,
        residuals: &[f64],
        terms: impl Fn(f64) -> [f64; N] + Sync,
    ) -> [f64; N] {
        sum_terms(self.isa, (residuals, residuals), self.counts, |r, _| terms(r))
    }

    /// Σ χ(rₙ/`scale`), which is below the total if the residuals' own scale is below `scale`.
    pub fn loss(self, residuals: &[f64], scale: f64) -> f64 {
        let inverse = scale.recip();
        self.sum(residuals, |r| [Bisquare::RESISTANT.bounded(r * inverse)])[0]
    }

    /// The scale, by Newton's method in its logarithm from any `start`, until a step is within
    /// `tolerance`. It is zero if too few residuals are above the floor to reach the total.
    pub fn solve(self, residuals: &[f64], start: f64, tolerance: f64) -> f64 {
        const MOST_STEPS: usize = 200;
        if self.sum(residuals, |r| [f64::from(r.abs() > self.floor)])[0] <= self.total {
            return 0.0;
        }
        let (mut low, mut high, mut stride) = (self.floor / 2.0, f64::MAX, 1.0);
        let mut scale = start.max(self.floor).min(high);
        for _ in 0..MOST_STEPS {
            let (loss, inverse) = (Bisquare::RESISTANT, scale.recip());
            let [sum, fall] =
                self.sum(residuals, |r| [loss.bounded(r * inverse), loss.elasticity(r * inverse)]);
            let excess = sum - self.total;
            *(if excess > 0.0 { &mut low } else { &mut high }) = scale;
            let mut step = if excess == 0.0 { 0.0 } else { excess / fall };
            if step.abs() <= tolerance {
                return scale * step.exp();
            }
            if step.abs() > stride {
                step = stride.copysign(step);
                stride *= 2.0;
            }
            let next = scale * step.exp();
            scale = if low < next && next < high { next } else { low.sqrt() * high.sqrt() };
        }
        scale
    }
}
