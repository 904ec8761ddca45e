//! The predictive distribution of several models together.

use linreg_core::Result;

use super::predictive::Predictive;
use crate::check;
use crate::optimize::bisect;

/// A mixture of several models' [`Predictive`] distributions at one row, weighted by the models'
/// probabilities. It can have several modes.
#[derive(Clone, Debug, PartialEq)]
pub struct Mixture(pub(crate) Vec<(f64, Predictive)>);

impl Mixture {
    /// Each model's probability and distribution, leaving out those of probability zero.
    pub fn components(&self) -> &[(f64, Predictive)] {
        &self.0
    }

    /// Sets the new row's precision weight in every component. See [`Predictive::with_weight`].
    #[must_use]
    pub fn with_weight(&self, weight: f64) -> Self {
        self.map(|part| part.with_weight(weight))
    }

    /// Sets the new row's known noise in every component. See [`Predictive::with_sigma`].
    #[must_use]
    pub fn with_sigma(&self, sigma: f64) -> Self {
        self.map(|part| part.with_sigma(sigma))
    }

    /// The mean of the models' predictions, weighted by their probabilities.
    pub fn mean(&self) -> f64 {
        self.average(Predictive::mean)
    }

    /// The variance within the models plus that between them.
    pub fn variance(&self) -> f64 {
        let mean = self.mean();
        self.average(|part| part.variance() + (part.mean() - mean).powi(2))
    }

    /// The standard deviation.
    pub fn scale(&self) -> f64 {
        self.variance().sqrt()
    }

    /// The logarithm of the density at `t`.
    pub fn ln_pdf(&self, t: f64) -> f64 {
        log_sum_exp(
            &self
                .0
                .iter()
                .map(|(probability, part)| probability.ln() + part.ln_pdf(t))
                .collect::<Vec<_>>(),
        )
    }

    /// The density at `t`.
    pub fn pdf(&self, t: f64) -> f64 {
        self.ln_pdf(t).exp()
    }

    /// The probability of an observation of at most `t`.
    pub fn cdf(&self, t: f64) -> f64 {
        self.average(|part| part.cdf(t))
    }

    /// The value that an observation stays below with this probability.
    ///
    /// # Errors
    ///
    /// As for [`Predictive::quantile`].
    pub fn quantile(&self, probability: f64) -> Result<f64> {
        let each = self
            .0
            .iter()
            .map(|(_, part)| part.quantile(probability))
            .collect::<Result<Vec<_>>>()?;
        if each.iter().any(|quantile| quantile.is_nan()) {
            return Ok(f64::NAN);
        }
        let (low, high) = each.iter().fold((f64::MAX, f64::MIN), |(low, high), &quantile| {
            (quantile.min(low), quantile.max(high))
        });
        Ok(bisect::boundary(low, high, |t| self.cdf(t) < probability))
    }

    /// The central interval (low, high) that holds a new observation with probability `level`.
    ///
    /// # Errors
    ///
    /// As for [`Predictive::interval`].
    pub fn interval(&self, level: f64) -> Result<(f64, f64)> {
        check::probability("level", level)?;
        // Mirroring gives the upper end without the rounding of 1 − tail.
        let (tail, mirrored) =
            ((1.0 - level) / 2.0, self.map(|part| Predictive { mean: -part.mean, ..*part }));
        Ok((self.quantile(tail)?, -mirrored.quantile(tail)?))
    }

    /// The central interval for the regression function, without the noise.
    ///
    /// # Errors
    ///
    /// Unless `level` is strictly between 0 and 1.
    pub fn mean_interval(&self, level: f64) -> Result<(f64, f64)> {
        self.map(Predictive::without_noise).interval(level)
    }

    fn map(&self, change: impl Fn(&Predictive) -> Predictive) -> Self {
        Self(self.0.iter().map(|(probability, part)| (*probability, change(part))).collect())
    }

    fn average(&self, of: impl Fn(&Predictive) -> f64) -> f64 {
        self.0.iter().map(|(probability, part)| probability * of(part)).sum()
    }
}

pub(crate) fn log_sum_exp(terms: &[f64]) -> f64 {
    let largest = terms.iter().copied().reduce(f64::max).unwrap_or(f64::NEG_INFINITY);
    if largest.is_finite() {
        largest + terms.iter().map(|term| (term - largest).exp()).sum::<f64>().ln()
    } else {
        largest
    }
}
