//! The expected loss of a prediction (Bishop, section 1.5.5).

use std::f64::consts::{LN_2, PI};

use libm::lgamma;
use linreg_core::Result;

use super::predictive::Predictive;
use super::student::TestDistribution;
use crate::check;

impl Predictive {
    /// The expected squared loss of predicting `prediction`: its squared distance from the mean,
    /// plus the variance.
    pub fn expected_squared_loss(&self, prediction: f64) -> f64 {
        (prediction - self.mean).powi(2) + self.variance()
    }

    /// The expected Minkowski loss E|t − `prediction`|^q, to about ten digits. It is infinite if
    /// q is not below the degrees of freedom.
    ///
    /// # Errors
    ///
    /// Unless q is finite and at least 1, and as for [`interval`](Self::interval).
    pub fn expected_loss(&self, prediction: f64, q: f64) -> Result<f64> {
        check::power(q)?;
        self.check_weight()?;
        let (distance, scale) = ((prediction - self.mean).abs(), self.scale());
        Ok(match distance / scale {
            _ if distance.is_nan() || scale.is_nan() => f64::NAN,
            _ if scale == 0.0 => distance.powf(q),
            _ if q >= self.df => f64::INFINITY,
            _ if q == 2.0 => self.expected_squared_loss(prediction),
            1e100.. => distance.powf(q),
            offset => {
                let central = (q * scale.ln() + ln_absolute_moment(q, self.df)).exp();
                if offset == 0.0 || central.is_infinite() {
                    central
                } else {
                    central + self.excess(offset, q)
                }
            }
        })
    }

    /// The prediction that minimises the expected Minkowski loss. The distribution is symmetric, so
    /// for every q this is its mean, which is also its median.
    ///
    /// # Errors
    ///
    /// Unless q is finite and at least 1.
    pub fn best_prediction(&self, q: f64) -> Result<f64> {
        check::power(q).map(|()| self.mean)
    }

    /// The extra expected loss of a prediction that is `offset` scales from the mean. The integrand
    /// decays two powers faster than that of the loss, so it converges even for a heavy tail.
    fn excess(&self, offset: f64, q: f64) -> f64 {
        let (distribution, ln_scale) = (TestDistribution::new(self.df), self.scale().ln());
        let integrand = |t: f64| {
            let (far, near) = (t + offset, (t - offset).abs());
            let relative = 1.0 + (near / far).powf(q) - 2.0 * (t / far).powf(q);
            (q * (far.ln() + ln_scale) + distribution.ln_pdf(t)).exp() * relative
        };
        let (mut total, mut from) = (0.0, 0.0);
        while from < 1e8 * (offset + q) {
            let next = (1.5 * from).max(from + 1.0);
            let to = if from < offset { next.min(offset) } else { next };
            let size = integrand(from).max(integrand(to)) * (to - from);
            if !size.is_finite() {
                return f64::INFINITY;
            }
            total += quadrature::integrate(integrand, from, to, 1e-13 * size.max(total)).integral;
            if from > offset + q && size <= 1e-15 * total {
                break;
            }
            from = to;
        }
        total
    }
}

/// ln E|T|^q, for Student's t or, with infinite `df`, the standard normal distribution.
fn ln_absolute_moment(q: f64, df: f64) -> f64 {
    let of_normal = q / 2.0 * LN_2 + lgamma((q + 1.0) / 2.0) - PI.ln() / 2.0;
    let (half, less) = (df / 2.0, (df - q) / 2.0);
    of_normal
        + match less {
            f64::INFINITY => 0.0,
            // Stirling's series avoids the cancellation of two large log-gamma values.
            1e3.. => (less - 0.5) * (-q / df).ln_1p() + q / 2.0 + (1.0 / less - 1.0 / half) / 12.0,
            _ => q / 2.0 * half.ln() + lgamma(less) - lgamma(half),
        }
}
