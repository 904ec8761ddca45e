//! The distribution of a new observation.

use linreg_core::{Error, Result, WeightKind};

use super::student::{TestDistribution, quantile};
use crate::check;

/// The distribution of the target at one new row: normal, or Student's t if the noise is
/// uncertain. Its squared scale is the sum of a part from the model and a part from the noise.
///
/// Every number is NaN for a row that was dropped. After a fit with precisions or sigmas, whatever
/// depends on the noise is NaN until [`with_weight`](Self::with_weight) or
/// [`with_sigma`](Self::with_sigma) gives the new row's noise level.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Zeroable)]
pub struct Predictive {
    pub(crate) mean: f64,
    pub(crate) model_scale: f64,
    /// The scale of the noise for a row of weight 1.
    pub(crate) noise_scale: f64,
    pub(crate) df: f64,
    /// The row's precision weight, or NaN if one is needed but has not been given.
    pub(crate) weight: f64,
}

impl Predictive {
    /// The distribution of the noise alone. The caller fills in each row's mean and model scale.
    pub(crate) fn of_noise(noise_scale: f64, df: f64, fitted_with: Option<WeightKind>) -> Self {
        let needs_weight = matches!(fitted_with, Some(WeightKind::Precision | WeightKind::Sigmas));
        Self {
            mean: 0.0,
            model_scale: 0.0,
            noise_scale,
            df,
            weight: if needs_weight { f64::NAN } else { 1.0 },
        }
    }

    /// The distribution for a new row with this precision weight: 1/s² for a known noise s.
    #[must_use]
    pub fn with_weight(&self, weight: f64) -> Self {
        Self { weight, ..*self }
    }

    /// The distribution for a row whose noise has this known standard deviation, as after a fit to
    /// [`Weighted::sigmas`](crate::Weighted::sigmas).
    #[must_use]
    pub fn with_sigma(&self, sigma: f64) -> Self {
        // A negative or NaN sigma becomes a negative weight, which intervals then refuse.
        Self { noise_scale: sigma.abs(), weight: if sigma >= 0.0 { 1.0 } else { -1.0 }, ..*self }
    }

    /// The prediction.
    #[inline]
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The scale of the distribution: its standard deviation, if it is normal.
    #[inline]
    pub fn scale(&self) -> f64 {
        let (model, noise) = (self.model_scale, self.weighted_noise());
        // `hypot` is slow, and needed only if the squares overflow or underflow.
        let squares = model * model + noise * noise;
        if squares.is_normal() || squares.is_nan() { squares.sqrt() } else { model.hypot(noise) }
    }

    /// The degrees of freedom ν of Student's t, or infinity for the normal distribution.
    pub fn degrees_of_freedom(&self) -> f64 {
        self.df
    }

    /// The variance: the squared scale, times ν/(ν − 2) for Student's t. It is infinite if ν ≤ 2.
    pub fn variance(&self) -> f64 {
        self.inflate(self.scale())
    }

    /// The part of the variance that more data would remove: φᵀS_Nφ.
    pub fn model_variance(&self) -> f64 {
        self.inflate(self.model_scale)
    }

    /// The part of the variance that is noise, which more data would not remove: 1/β.
    pub fn noise_variance(&self) -> f64 {
        self.inflate(self.weighted_noise())
    }

    /// The logarithm of the density at `t`.
    pub fn ln_pdf(&self, t: f64) -> f64 {
        match self.scale() {
            0.0 if t == self.mean => f64::INFINITY,
            0.0 => f64::NEG_INFINITY,
            scale => self.distribution().ln_pdf((t - self.mean) / scale) - scale.ln(),
        }
    }

    /// The density at `t`.
    pub fn pdf(&self, t: f64) -> f64 {
        self.ln_pdf(t).exp()
    }

    /// The probability of an observation of at most `t`.
    pub fn cdf(&self, t: f64) -> f64 {
        self.distribution().cdf(if t == self.mean && self.scale() == 0.0 {
            f64::INFINITY
        } else {
            (t - self.mean) / self.scale()
        })
    }

    /// The value that an observation stays below with this probability.
    ///
    /// # Errors
    ///
    /// As for [`interval`](Self::interval).
    pub fn quantile(&self, probability: f64) -> Result<f64> {
        check::probability("probability", probability)?;
        self.check_weight()?;
        Ok(self.mean + self.scale() * quantile(self.df, probability))
    }

    /// The central interval (low, high) that holds a new observation with probability `level`.
    ///
    /// # Errors
    ///
    /// Unless `level` is strictly between 0 and 1. After a fit with precision weights or sigmas,
    /// also unless [`with_weight`](Self::with_weight) has given the row a positive weight.
    #[inline]
    pub fn interval(&self, level: f64) -> Result<(f64, f64)> {
        check::probability("level", level)?;
        self.check_weight()?;
        let reach = -self.scale() * quantile(self.df, (1.0 - level) / 2.0);
        Ok((self.mean - reach, self.mean + reach))
    }

    /// The central interval for the regression function, without the noise.
    ///
    /// # Errors
    ///
    /// Unless `level` is strictly between 0 and 1.
    pub fn mean_interval(&self, level: f64) -> Result<(f64, f64)> {
        self.without_noise().interval(level)
    }

    pub(crate) fn without_noise(&self) -> Self {
        Self { noise_scale: 0.0, weight: 1.0, ..*self }
    }

    fn weighted_noise(&self) -> f64 {
        if self.weight == 1.0 { self.noise_scale } else { self.noise_scale / self.weight.sqrt() }
    }

    pub(crate) fn check_weight(&self) -> Result<()> {
        if self.weight.is_nan() {
            let problem = "of the new row is needed after a fit with precisions or sigmas; give \
                           it with with_weight or with_sigma, or ask for mean_interval";
            return Err(Error::Unsuitable { argument: "the weight", problem });
        }
        check::positive("weight", self.weight)
    }

    fn inflate(&self, scale: f64) -> f64 {
        scale * scale * if scale == 0.0 { 1.0 } else { variance_ratio(self.df) }
    }

    fn distribution(&self) -> TestDistribution {
        TestDistribution::new(self.df)
    }
}

/// The variance of Student's t over its squared scale.
pub(crate) fn variance_ratio(df: f64) -> f64 {
    if df > 2.0 { 1.0 / (1.0 - 2.0 / df) } else { f64::INFINITY }
}
