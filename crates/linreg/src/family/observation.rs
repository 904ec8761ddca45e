//! Intervals for a family's mean, and for a new observation.

use cdflib::special::{try_beta_inc, try_gamma_inc, try_gamma_inc_inv};
use linreg_core::Result;

use super::{Distribution, Family, Link};
use crate::distribution::{Predictive, TestDistribution, quantile};

/// The prediction of a [`Family`] at one new row, on the scale of its mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeanPredictive {
    family: Family,
    /// The distribution of the linear predictor. Its noise scale is √φ, and its weight the row's.
    linear: Predictive,
}

impl Family {
    /// Whether a link has given a `mean` that no target can have.
    pub(crate) fn is_beyond_range(self, mean: f64) -> bool {
        mean < 0.0 || (self.is_binomial() && mean > 1.0)
    }
}

impl MeanPredictive {
    /// A new row of the binomial is one trial, unless it is given a weight.
    pub(crate) fn new(family: Family, linear: Predictive) -> Self {
        Self { family, linear: if family.is_binomial() { linear.with_weight(1.0) } else { linear } }
    }

    /// The mean at the fitted coefficients, or NaN if the link puts it outside the family's range.
    pub fn mean(&self) -> f64 {
        let mean = self.family.link.mean(self.linear());
        if self.family.is_beyond_range(mean) { f64::NAN } else { mean }
    }

    /// The linear predictor.
    pub fn linear(&self) -> f64 {
        self.linear.mean
    }

    /// The standard error of the linear predictor.
    pub fn linear_std_error(&self) -> f64 {
        self.linear.model_scale
    }

    /// The mean, averaged over a normal linear predictor. For the logit link this is the moderated
    /// probability of Bishop, PRML, equation 4.155. It is NaN for the cloglog and inverse links.
    pub fn moderated_mean(&self) -> f64 {
        let (linear, variance) = (self.linear(), self.linear_std_error().powi(2));
        self.family.link.mean(match self.family.link {
            Link::Logit => linear / (1.0 + std::f64::consts::FRAC_PI_8 * variance).sqrt(),
            Link::Probit => linear / (1.0 + variance).sqrt(),
            Link::Log => linear + variance / 2.0,
            Link::Identity => linear,
            Link::Cloglog | Link::Inverse => f64::NAN,
        })
    }

    /// The interval of the linear predictor, at a `level` such as 0.95.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) unless `level` is strictly between 0 and 1.
    pub fn linear_interval(&self, level: f64) -> Result<(f64, f64)> {
        self.linear.mean_interval(level)
    }

    /// The [`linear_interval`](Self::linear_interval), on the scale of the mean and within its range.
    ///
    /// # Errors
    ///
    /// As for [`linear_interval`](Self::linear_interval).
    pub fn mean_interval(&self, level: f64) -> Result<(f64, f64)> {
        let (link, (low, high)) = (self.family.link, self.linear_interval(level)?);
        let most = if self.family.is_binomial() { 1.0 } else { f64::INFINITY };
        let mean = |linear: f64| link.mean(linear).clamp(0.0, most);
        Ok(match link {
            _ if self.mean().is_nan() => (f64::NAN, f64::NAN),
            Link::Inverse => (mean(high), if low <= 0.0 { most } else { mean(low) }),
            _ => (mean(low), mean(high)),
        })
    }

    /// The prediction for a new row with this precision weight, which for the binomial is its number
    /// of trials. [`interval`](Self::interval) needs it after another family was fitted with precisions.
    #[must_use]
    pub fn with_weight(&self, weight: f64) -> Self {
        Self { linear: self.linear.with_weight(weight), ..*self }
    }

    /// An interval that holds a new observation with at least about this probability. It comes from
    /// the binomial, negative binomial or gamma distribution that has the observation's mean and its
    /// variance, which includes that of the fit. A Tweedie's keeps its chance of zero.
    ///
    /// # Errors
    ///
    /// As for [`linear_interval`](Self::linear_interval).
    pub fn interval(&self, level: f64) -> Result<(f64, f64)> {
        let ((low, high), mean) = (self.mean_interval(level)?, self.mean());
        let Predictive { noise_scale, weight, df, .. } = self.linear;
        let reach = TestDistribution::Normal.critical_value(level);
        let of_fit = ((high - low) / (2.0 * reach)).powi(2);
        // An estimated dispersion widens the interval as Student's t does the normal.
        let widening = quantile(df, (1.0 - level) / 2.0) / reach;
        let dispersion =
            (noise_scale * if self.family.estimates_dispersion() { widening } else { 1.0 }).powi(2);
        let at = |probability: f64| match self.family.distribution {
            _ if (mean + of_fit + dispersion + weight).is_nan() => f64::NAN,
            Distribution::Binomial => proportion(mean, weight, dispersion, of_fit, probability),
            Distribution::Gamma => {
                amount(mean, dispersion / weight * (mean * mean + of_fit) + of_fit, probability)
            }
            Distribution::Tweedie { power } => {
                let rate = mean.powf(2.0 - power) * weight / (dispersion * (2.0 - power));
                let positive = if 1.0 < power && power < 2.0 { -(-rate).exp_m1() } else { 1.0 };
                let square =
                    (dispersion / weight * mean.powf(power) + of_fit + mean * mean) / positive;
                amount(
                    mean / positive,
                    square - (mean / positive).powi(2),
                    1.0 - (1.0 - probability) / positive,
                )
            }
            _ => {
                let extra = (mean * mean + of_fit) / self.family.theta().unwrap_or(f64::INFINITY);
                let variance = dispersion * (mean + extra) / weight + of_fit;
                count(mean * weight, variance * weight * weight, probability) / weight
            }
        };
        Ok((at((1.0 - level) / 2.0), at((1.0 + level) / 2.0)))
    }
}

/// The least whole number up to `most` at which a distribution function reaches `probability`.
fn least_reaching(cdf: impl Fn(f64) -> f64, most: f64, probability: f64) -> f64 {
    let (mut below, mut reaching) = (-1.0, most.ceil());
    loop {
        let middle = (below / 2.0 + reaching / 2.0).floor();
        if middle <= below || middle >= reaching || middle.is_nan() {
            return reaching;
        }
        *(if cdf(middle) >= probability { &mut reaching } else { &mut below }) = middle;
    }
}

/// A quantile of the negative binomial with this mean and variance, or of Poisson's if that is wider.
fn count(mean: f64, variance: f64, probability: f64) -> f64 {
    let cdf = |count: f64| match mean * mean / (variance - mean) {
        shape if variance > mean * (1.0 + 1e-9) => {
            try_beta_inc(shape, count + 1.0, mean / variance, 1.0 - mean / variance)
                .map_or(f64::NAN, |own| own.0)
        }
        _ => try_gamma_inc(count + 1.0, mean).map_or(f64::NAN, |own| own.1),
    };
    least_reaching(cdf, mean + (variance.max(mean) / (1.0 - probability)).sqrt(), probability)
}

/// A quantile of the share of successes. The fit's variance and the dispersion act as fewer trials.
fn proportion(mean: f64, trials: f64, dispersion: f64, of_fit: f64, probability: f64) -> f64 {
    let (mean, spread) = (mean.min(1.0), mean * (1.0 - mean));
    let extra = if spread > 0.0 { of_fit / spread * (1.0 - trials.recip()).max(0.0) } else { 0.0 };
    let trials = (dispersion / trials + extra).recip().floor().clamp(1.0, trials.max(1.0));
    let cdf = |count: f64| {
        try_beta_inc(trials - count, count + 1.0, 1.0 - mean, mean).map_or(f64::NAN, |own| own.0)
    };
    (least_reaching(cdf, trials, probability) / trials).min(1.0)
}

/// A quantile of the gamma distribution with this mean and variance.
fn amount(mean: f64, variance: f64, probability: f64) -> f64 {
    match mean * mean / variance {
        _ if probability <= 0.0 || mean == 0.0 => 0.0,
        shape if shape > 0.0 && shape < 1e15 => {
            let standard = try_gamma_inc_inv(shape, 0.0, probability, 1.0 - probability);
            standard.map_or(f64::NAN, |own| own.0 * variance / mean)
        }
        0.0 => {
            if probability < 0.5 {
                0.0
            } else {
                f64::INFINITY
            }
        }
        _ => mean,
    }
}
