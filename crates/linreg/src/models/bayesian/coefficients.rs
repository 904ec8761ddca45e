//! The uncertainty of a posterior's coefficients, in raw units.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result};
use linreg_engine::num::Unit;

use super::intervals::Unshrunk;
use super::posterior::Posterior;
use crate::distribution::{Predictive, variance_ratio};
use crate::limits;

impl Posterior {
    /// The covariance of the coefficients, which is S_N if α and β are given. Where the library
    /// chose either, it is the second moment about [`mean`](Self::mean) with that choice integrated
    /// out. It is formed on request.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`](crate::Error::TooLarge) above [`MAX_SHORT_SIDE`](crate::MAX_SHORT_SIDE) slopes.
    pub fn try_covariance(&self) -> Result<Matrix> {
        limits::check_covariance(self.slopes().len())?;
        let count = self.mean().len();
        let images = self.covariance_root().image(&self.functionals(count), self.solver());
        let products = self.solver().product(Plain(&images), Transposed(&images));
        let factor = variance_ratio(self.df()) * self.noise_scale().powi(2);
        let entry = |i: usize, j: usize| {
            factor * products[(i, j)] * (self.coefficient_unit(i) * self.coefficient_unit(j))
        };
        let mut covariance = Matrix::from_fn(count, count, |i, j| {
            if products[(i, j)] == 0.0 { 0.0 } else { entry(i.min(j), i.max(j)) }
        });
        let deviations = self.std_devs();
        for (j, ..) in self.removed() {
            covariance[(j, j)] = deviations[j].powi(2);
        }
        Ok(covariance)
    }

    /// The covariance of the coefficients, or an empty matrix where
    /// [`try_covariance`](Self::try_covariance) fails.
    pub fn covariance(&self) -> Matrix {
        self.try_covariance().unwrap_or_default()
    }

    /// The posterior standard deviation of each coefficient: the root of the diagonal of
    /// [`covariance`](Self::covariance). It is NaN for a constant column under a chosen prior.
    pub fn std_devs(&self) -> Vec<f64> {
        let ratio = variance_ratio(self.df()).sqrt();
        self.scales()
            .into_iter()
            .map(|scale| if scale == 0.0 { 0.0 } else { scale * ratio })
            .collect()
    }

    /// The interval (low, high) that holds each coefficient with probability `level`. It allows for
    /// the choice of α and β, if the library made that. A slope that [`Prior::ard`](crate::Prior::ard)
    /// removed has the interval that it would have if it were let back in, widened to reach its
    /// mean. One that is too large for the prior that it shares has an interval that also holds the
    /// one it would have unshrunk.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) unless `level` is strictly between 0 and 1.
    pub fn credible_intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        let (_, reach) = Predictive::of_noise(1.0, self.df(), None).interval(level)?;
        let around = |mean: f64, scale: f64| (mean - reach * scale, mean + reach * scale);
        let mut intervals: Vec<_> = self
            .mean()
            .iter()
            .zip(self.joint_scales())
            .map(|(&mean, scale)| around(mean, scale))
            .collect();
        for (j, mean, scale) in self.removed() {
            let (low, high) = around(mean, scale);
            let own = self.mean()[j];
            intervals[j] = if low.is_nan() { (low, high) } else { (low.min(own), high.max(own)) };
        }
        for (j, mean, scale) in self.in_raw_units(&self.intervals().outlying) {
            let (low, high) = around(mean, scale);
            intervals[j] = (low.min(intervals[j].0), high.max(intervals[j].1));
        }
        Ok(intervals)
    }

    /// Each removed coefficient's index, and the mean and scale that it would have in the model.
    fn removed(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        self.in_raw_units(&self.intervals().removed)
    }

    fn in_raw_units(&self, coefficients: &[Unshrunk]) -> impl Iterator<Item = (usize, f64, f64)> {
        coefficients.iter().map(|one| {
            let index = one.column - usize::from(!self.has_intercept());
            let [mean, scale] =
                [one.mean, one.scale].map(|value| value * self.coefficient_unit(index));
            (index, mean, scale)
        })
    }

    /// The scale of each coefficient's own distribution.
    fn scales(&self) -> Vec<f64> {
        let mut scales = self.joint_scales();
        for (j, _, scale) in self.removed() {
            scales[j] = if scales[j] > scale { scales[j] } else { scale };
        }
        scales
    }

    /// The scale of each coefficient in the distribution of all together.
    fn joint_scales(&self) -> Vec<f64> {
        let (covariance_root, first) = (self.covariance_root(), usize::from(!self.has_intercept()));
        let mut lengths = covariance_root.lengths(self.solver()).split_off(first);
        lengths[0] = covariance_root.image(&self.functionals(1), self.solver()).row_lengths()[0];
        let raw =
            |(j, length): (usize, &f64)| length * self.noise_scale() * self.coefficient_unit(j);
        lengths.iter().enumerate().map(raw).collect()
    }

    /// The rows that pick out the first `count` raw coefficients, but for their units.
    pub(super) fn functionals(&self, count: usize) -> Matrix {
        let (first, centres) = (usize::from(!self.has_intercept()), self.predictor.centres());
        Matrix::from_fn(count, centres.len() + 1, |i, j| {
            if i + first == 0 && j > 0 { -centres[j - 1].hi } else { f64::from(i + first == j) }
        })
    }

    pub(super) fn coefficient_unit(&self, coefficient: usize) -> Unit {
        self.estimate().unit() / self.sample().column_unit(coefficient)
    }

    /// The scale of the noise that intervals use, in scaled units.
    pub(super) fn noise_scale(&self) -> f64 {
        self.intervals().noise_scale
    }

    /// The degrees of freedom of the posterior's Student's t; infinite if it is normal.
    pub(super) fn df(&self) -> f64 {
        self.intervals().df
    }
}
