//! The uncertainty of a posterior's coefficients, in raw units.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result};
use linreg_engine::num::Unit;

use super::intervals::Unshrunk;
use super::posterior::Posterior;
use crate::distribution::{Predictive, variance_ratio};
use crate::limits;

impl Posterior {
    /// The posterior covariance of the coefficients, computed on request. It is S_N if α and β are
    /// given. If either was estimated, it is the second moment about [`mean`](Self::mean) with that
    /// hyperparameter integrated out.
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

    /// The posterior standard deviation of each coefficient: the square root of the diagonal of
    /// [`covariance`](Self::covariance). It is NaN for a constant column if α was estimated.
    pub fn std_devs(&self) -> Vec<f64> {
        let ratio = variance_ratio(self.df()).sqrt();
        self.scales()
            .into_iter()
            .map(|scale| if scale == 0.0 { 0.0 } else { scale * ratio })
            .collect()
    }

    /// The credible interval (low, high) of each coefficient at probability `level`. It allows for
    /// the estimation of α and β. A slope that [`Prior::ard`](crate::Prior::ard) removed gets the
    /// interval that it would have in the model, widened to include its reported mean. For a slope
    /// too large for a shared prior, the interval is widened to include its unshrunk interval.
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

    /// The scale of each coefficient's marginal distribution, widened for removed coefficients.
    fn scales(&self) -> Vec<f64> {
        let mut scales = self.joint_scales();
        for (j, _, scale) in self.removed() {
            scales[j] = if scales[j] > scale { scales[j] } else { scale };
        }
        scales
    }

    /// The scale of each coefficient under the joint covariance root alone.
    fn joint_scales(&self) -> Vec<f64> {
        let (covariance_root, first) = (self.covariance_root(), usize::from(!self.has_intercept()));
        let mut lengths = covariance_root.lengths(self.solver()).split_off(first);
        lengths[0] = covariance_root.image(&self.functionals(1), self.solver()).row_lengths()[0];
        let raw =
            |(j, length): (usize, &f64)| length * self.noise_scale() * self.coefficient_unit(j);
        lengths.iter().enumerate().map(raw).collect()
    }

    /// The linear maps from centred coefficients to the first `count` raw ones, up to their units.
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
