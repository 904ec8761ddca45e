//! Solves least squares for one window in each SIMD lane.

use linreg_core::{ROUNDING_UNIT, Result, WeightKind};
use pulp::Simd;

use super::sums::WindowSums;
use super::{GeneralSolver, WindowFit, WindowSetup};
use crate::num::{Dd, Double, Single, times_power_of_two};
use crate::simd::packed;

#[derive(Clone, Debug)]
pub(super) struct Fitter<S: Simd> {
    /// For each target: the intercept, which may be zero, and the slopes.
    pub coefficients: Vec<Double<S>>,
    pub std_errors: Vec<Single<S>>,
    pub r_squared: Vec<Single<S>>,
    /// Positive in a lane where some column may be aliased, and the results mean nothing.
    doubt: Single<S>,
    /// The cross-products that the sweep works on in place, with the means as a last column.
    sums: Vec<Double<S>>,
    pivot: Vec<Double<S>>,
    /// The diagonal of the inverse. `slacks` holds the square of each feature's rank tolerance.
    variances: Vec<Single<S>>,
    slacks: Vec<Single<S>>,
}

impl<S: Simd> Fitter<S> {
    pub fn new(simd: S, setup: &WindowSetup) -> Self {
        let (zero, shape) = (Single::splat(simd, 0.0), &setup.shape);
        let count = shape.targets * (shape.features + 1);
        Self {
            coefficients: vec![zero.exact(); count],
            std_errors: vec![zero; count],
            r_squared: vec![zero; shape.targets],
            doubt: zero,
            sums: vec![zero.exact(); packed(0, setup.width() + 1)],
            pivot: vec![zero.exact(); setup.width() + 1],
            variances: vec![zero; shape.features],
            slacks: vec![zero; shape.features],
        }
    }

    #[inline(always)]
    pub fn fit(&mut self, state: &WindowSums<S>, setup: &WindowSetup) {
        self.sweep(state, setup);
        for target in 0..setup.shape.targets {
            self.read(state, setup, target);
        }
    }

    /// Whether a lane's fit is unreliable, so that the general solver must redo it.
    #[inline(always)]
    pub fn is_doubtful(&self, lane: usize) -> bool {
        self.doubt.lanes()[lane] > 0.0
    }

    /// Replaces a lane's fit with the one that the general solver finds from the lane's sums.
    pub fn replace(
        &mut self,
        lane: usize,
        state: &WindowSums<S>,
        setup: &WindowSetup,
        solve: GeneralSolver<'_>,
    ) -> Result<()> {
        let (size, lines) =
            (setup.shape.features + 1, solve(state.sums(lane, setup.root_unit.exponent()))?);
        for (target, WindowFit { coefficients, std_errors, r_squared }) in
            lines.into_iter().enumerate()
        {
            let first = (target + 1) * size - coefficients.len();
            self.coefficients[target * size].set_lane(lane, Dd::ZERO);
            for (index, (coefficient, std_error)) in
                (first..).zip(coefficients.into_iter().zip(std_errors))
            {
                self.coefficients[index].set_lane(lane, coefficient);
                self.std_errors[index].lanes_mut()[lane] = std_error;
            }
            self.r_squared[target].lanes_mut()[lane] = r_squared;
        }
        Ok(())
    }

    /// The prediction at a row of `features`. Double-double makes up for the lack of centring.
    #[inline(always)]
    pub fn predict(&self, target: usize, features: &[Double<S>]) -> Single<S> {
        let coefficients = &self.coefficients[target * (features.len() + 1)..];
        let mut sum = coefficients[0];
        for (&slope, &feature) in coefficients[1..].iter().zip(features) {
            sum = sum.plus_product(slope, feature);
        }
        sum.hi
    }

    /// Sweeps out the features. Each later column is left with its slopes on them and its RSS.
    #[inline(always)]
    fn sweep(&mut self, state: &WindowSums<S>, setup: &WindowSetup) {
        let (features, width, zero) = (setup.shape.features, setup.width(), self.doubt.like(0.0));
        let (sums, means) = self.sums.split_at_mut(state.sums.len());
        sums.copy_from_slice(&state.sums);
        means.fill(zero.exact());
        // These tolerances are well above the rank test's, so any column it might alias is doubted.
        for (j, mean) in means[..features].iter_mut().enumerate() {
            let [stored, summed] = [4.0 * setup.shape.rounding_unit_of(j), 32.0 * ROUNDING_UNIT]
                .map(|unit| unit * unit * features as f64);
            *mean = state.means[j].scaled(state.scales[j]);
            let squares = sums[packed(j, j)].hi;
            self.slacks[j] = zero.like(stored)
                * (squares + state.counts.weight.hi * mean.hi * mean.hi)
                + zero.like(summed) * squares
                + zero.like(1e-250);
        }

        self.doubt = zero;
        for k in 0..features {
            let (residual, mut slack) = (self.sums[packed(k, k)], self.slacks[k]);
            let inverse = zero.like(1.0).exact() / residual;
            for i in 0..k {
                self.pivot[i] = self.sums[packed(i, k)];
                let square = self.pivot[i].hi * self.pivot[i].hi;
                slack = slack + square * self.slacks[i];
                self.variances[i] = self.variances[i] + square * inverse.hi;
            }
            self.variances[k] = inverse.hi;
            self.doubt = residual.hi.if_above(slack, self.doubt, zero.like(1.0));
            self.pivot[k] = zero.exact();
            for j in k + 1..=width {
                self.pivot[j] = self.sums[packed(k, j)];
                let (coefficient, column) =
                    (self.pivot[j] * inverse, &mut self.sums[packed(0, j)..][..=j]);
                // Of the products among targets and means, only the squares are wanted.
                let paired = features.min(j);
                for (sum, &entry) in column.iter_mut().zip(&self.pivot[..paired]) {
                    *sum = sum.plus_product(entry, -coefficient);
                }
                column[j] = column[j].plus_product(self.pivot[j], -coefficient);
                column[k] = coefficient;
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, state: &WindowSums<S>, setup: &WindowSetup, target: usize) {
        let (features, width, zero) = (setup.shape.features, setup.width(), self.doubt.like(0.0));
        let (own, first, nan) = (features + target, target * (features + 1), zero.like(f64::NAN));
        let (total, unit) = (state.sums[packed(own, own)].hi, zero.like(1.0) / state.scales[own]);

        let (mut intercept, mut terms) = (state.means[own], total);
        for j in 0..features {
            let scaled = self.sums[packed(j, own)];
            terms = terms + scaled.hi * scaled.hi * state.sums[packed(j, j)].hi;
            let slope = scaled.scaled(unit).scaled(state.scales[j]);
            // Near the ends of the range of `f64`, leave it to the general solver.
            let (size, one) = (slope.hi.abs(), zero.like(1.0));
            let is_extreme =
                size.if_above(zero.like(1e-290), size.if_above(zero.like(1e290), one, zero), one);
            self.doubt = self.doubt + scaled.hi.abs().if_above(zero, is_extreme, zero);
            intercept = intercept.plus_product(slope, -state.means[j]);
            self.coefficients[first + 1 + j] = slope;
        }
        self.coefficients[first] = intercept;
        let rss = self.sums[packed(own, own)].hi;
        let rss = rss.if_above(terms * zero.like(1e-29), rss, zero);
        self.r_squared[target] = total.if_above(zero, zero.like(1.0) - rss / total, nan);

        let counts = &state.counts;
        let df =
            counts.effective() - zero.like((features + usize::from(setup.has_intercept)) as f64);
        let noise = match setup.shape.weight_kind {
            Some(WeightKind::Sigmas) => {
                (counts.squared / counts.observations).sqrt()
                    * zero.like(times_power_of_two(1.0, setup.root_unit.exponent()))
            }
            _ => df.if_above(zero, (rss / df).sqrt() * unit, nan),
        };
        let whitened_means = zero.like(1.0) / counts.weight.hi - self.sums[packed(width, width)].hi;
        self.std_errors[first] = noise * whitened_means.sqrt();
        for j in 0..features {
            self.std_errors[first + 1 + j] = noise * (self.variances[j].sqrt() * state.scales[j]);
        }
    }
}
