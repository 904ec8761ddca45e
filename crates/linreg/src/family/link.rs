//! The links from a mean to a linear predictor.

use std::fmt::{self, Display, Formatter};

use linreg_engine::num::exp;

use crate::distribution::TestDistribution;

/// The function of a [`Family`](crate::Family)'s mean μ that is linear in the coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    /// The log-odds, ln(μ/(1 − μ)).
    Logit,
    /// The standard normal quantile of μ.
    Probit,
    /// The complementary log-log, ln(−ln(1 − μ)).
    Cloglog,
    /// ln μ.
    Log,
    /// μ itself.
    Identity,
    /// 1/μ.
    Inverse,
}

impl Link {
    /// The linear predictor of a mean.
    pub fn of_mean(self, mean: f64) -> f64 {
        match self {
            Self::Logit => mean.ln() - (-mean).ln_1p(),
            Self::Probit if mean <= 0.0 || mean >= 1.0 => f64::INFINITY.copysign(mean - 0.5),
            Self::Probit => TestDistribution::Normal.quantile(mean),
            Self::Cloglog => (-(-mean).ln_1p()).ln(),
            Self::Log => mean.ln(),
            Self::Identity => mean,
            Self::Inverse => mean.recip(),
        }
    }

    /// The mean at a linear predictor.
    #[inline(always)]
    pub fn mean(self, linear: f64) -> f64 {
        match self {
            Self::Logit => {
                let odds = exp(-linear.abs());
                (if linear < 0.0 { odds } else { 1.0 }) / (1.0 + odds)
            }
            Self::Probit => TestDistribution::Normal.cdf(linear),
            Self::Cloglog => -(-linear.exp()).exp_m1(),
            Self::Log => exp(linear),
            Self::Identity => linear,
            Self::Inverse => linear.recip(),
        }
    }
}

impl Display for Link {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
