//! Half of each family's deviance, as a loss in the linear predictor. No formula cancels or
//! overflows, even at a probability of 1e-300 or a count of 1e9.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use cdflib::special::{error_fc, error_fc_scaled};
use linreg_engine::num::{exp, ln, ln_with_excess};

use super::proportions::has_proportions;
use super::{Distribution, Family, Link};
use crate::optimize::{Derivatives, Loss, LossRows, RowLosses};

#[derive(Clone, Copy, Debug)]
pub(crate) struct HalfDeviance {
    family: Family,
    /// Whether the curvature is the expected information, and not the second derivative itself.
    is_expected: bool,
    /// The least share of the expected information that a second derivative is given.
    least_share: f64,
}

/// The half deviance of one row, with both kinds of information.
struct Unit {
    value: f64,
    slope: f64,
    observed: f64,
    expected: f64,
}

impl Family {
    /// The loss to minimise. Its curvature is exact where that is always positive, so that Newton's
    /// method converges quadratically, and is otherwise that of Fisher scoring.
    pub(crate) fn loss(self) -> HalfDeviance {
        let is_convex = match (self.distribution, self.link) {
            (Distribution::Binomial, link) => !matches!(link, Link::Log | Link::Identity),
            (Distribution::Tweedie { power }, Link::Log) => power <= 2.0,
            (_, link) => link == Link::Log,
        };
        HalfDeviance { family: self, is_expected: !is_convex, least_share: 0.0 }
    }

    /// The loss whose curvature is the observed information, kept above a share of the expected where
    /// it may be negative. Fisher scoring would overshoot where some rows have far more than the expected.
    pub(crate) fn newton_loss(self) -> HalfDeviance {
        let least_share = if self.loss().is_expected { 0.01 } else { 0.0 };
        HalfDeviance { family: self, is_expected: false, least_share }
    }

    /// The loss whose curvature is the expected information, as standard errors need.
    pub(crate) fn scoring_loss(self) -> HalfDeviance {
        HalfDeviance { family: self, is_expected: true, least_share: 0.0 }
    }

    /// Whether [`loss`](Self::loss) already has the expected information as its curvature.
    pub(crate) fn is_scored(self) -> bool {
        self.loss().is_expected || self.is_canonical()
    }

    /// Whether the observed information equals the expected.
    pub(crate) fn is_canonical(self) -> bool {
        matches!(
            (self.distribution, self.link),
            (Distribution::Binomial, Link::Logit)
                | (Distribution::Poisson, Link::Log)
                | (Distribution::Gamma, Link::Inverse)
        )
    }

    /// The deviance of a new observation, which is infinite if its mean is outside the family's range.
    pub(crate) fn held_out_deviance(self, target: f64, linear: f64) -> f64 {
        self.unit_deviance(target, linear).min(f64::INFINITY)
    }

    /// The deviance of one observation at a linear predictor.
    pub(crate) fn unit_deviance(self, target: f64, linear: f64) -> f64 {
        let deviance = 2.0 * self.loss().at(target, linear).value;
        if deviance < 0.0 { 0.0 } else { deviance }
    }
}

impl HalfDeviance {
    #[inline(always)]
    fn derivatives(&self, Unit { value, slope, observed, expected }: Unit) -> Derivatives {
        let least = times(self.least_share, expected);
        let observed = if observed < least { least } else { observed };
        Derivatives { value, slope, curvature: if self.is_expected { expected } else { observed } }
    }
}

impl Loss for HalfDeviance {
    fn at(&self, y: f64, eta: f64) -> Derivatives {
        let Family { distribution, link, .. } = self.family;
        let of_log_mean = |eta: f64| match distribution {
            Distribution::NegativeBinomial { theta, .. } if theta.is_finite() => {
                negative_binomial(y, eta, theta)
            }
            Distribution::Gamma | Distribution::Tweedie { power: 2.0 } => gamma(y, eta),
            Distribution::Tweedie { power } if power != 1.0 => tweedie(y, eta, power),
            _ => poisson(y, eta),
        };
        self.derivatives(match (distribution, link) {
            _ if (y + eta).is_nan() => return Derivatives::NOT_FINITE,
            (Distribution::Binomial, Link::Logit) => less_entropy(logistic(y, eta), y),
            (Distribution::Binomial, _) => less_entropy(binomial(y, eta, link), y),
            (_, Link::Log) => of_log_mean(eta),
            _ if eta <= 0.0 => return Derivatives::NOT_FINITE,
            _ => {
                let sign = if link == Link::Inverse { -1.0 } else { 1.0 };
                let Unit { value, slope, observed, expected } = of_log_mean(sign * eta.ln());
                Unit {
                    value,
                    slope: sign * slope / eta,
                    observed: (observed - sign * slope) / eta / eta,
                    expected: expected / eta / eta,
                }
            }
        })
    }

    fn at_each(&self, rows: LossRows<'_>) -> RowLosses {
        macro_rules! vectorised {
            (|$y:ident, $eta:ident| $unit:expr) => {
                rows.map(
                    #[inline(always)]
                    move |$y, $eta| self.derivatives($unit),
                )
            };
        }
        match (self.family.distribution, self.family.link) {
            (Distribution::Binomial, Link::Logit)
                if rows.wants_values && has_proportions(rows.targets) =>
            {
                vectorised!(|y, eta| less_entropy(logistic(y, eta), y))
            }
            (Distribution::Binomial, Link::Logit) => vectorised!(|y, eta| logistic(y, eta)),
            (
                Distribution::Poisson | Distribution::NegativeBinomial { theta: f64::INFINITY, .. },
                Link::Log,
            ) => {
                vectorised!(|y, eta| poisson(y, eta))
            }
            (Distribution::NegativeBinomial { theta, .. }, Link::Log) => {
                vectorised!(|y, eta| negative_binomial(y, eta, theta))
            }
            (Distribution::Gamma, Link::Log) => vectorised!(|y, eta| gamma(y, eta)),
            (Distribution::Tweedie { power }, Link::Log) if power != 1.0 && power != 2.0 => {
                vectorised!(|y, eta| tweedie(y, eta, power))
            }
            _ => rows.map(|y, eta| self.at(y, eta)),
        }
    }
}

/// `share` times `value`, which is zero if the share is, even where the value is not finite.
#[inline(always)]
fn times(share: f64, value: f64) -> f64 {
    if share == 0.0 { 0.0 } else { share * value }
}

/// Turns the log loss of a proportion into its half deviance.
#[inline(always)]
fn less_entropy(unit: Unit, y: f64) -> Unit {
    Unit {
        value: unit.value + times(y, ln(y)) + times(1.0 - y, ln_with_excess(1.0 - y, -y)),
        ..unit
    }
}

#[inline(always)]
fn logistic(y: f64, eta: f64) -> Unit {
    let odds = exp(-eta.abs());
    let larger = 1.0 / (1.0 + odds);
    let smaller = odds * larger;
    // This is the share of the trials that had the less likely outcome.
    let surprise = if eta < 0.0 { y } else { 1.0 - y };
    Unit {
        value: ln_with_excess(1.0 + odds, odds) + surprise * eta.abs(),
        slope: if eta < 0.0 { smaller - surprise } else { surprise - smaller },
        observed: smaller * larger,
        expected: smaller * larger,
    }
}

/// −ln of the probability of one outcome, the size of its slope, and its curvature.
type Outcome = [f64; 3];

fn binomial(y: f64, eta: f64, link: Link) -> Unit {
    let [success, failure]: [Outcome; 2] = match link {
        Link::Probit => [probit(eta), probit(-eta)],
        Link::Cloglog => [cloglog(eta), [eta.exp(); 3]],
        Link::Log if eta < 0.0 => {
            let odds = (-eta).exp_m1().recip();
            [[-eta, 1.0, 0.0], [-(-eta.exp_m1()).ln(), odds, odds * (1.0 + odds)]]
        }
        Link::Identity if 0.0 < eta && eta < 1.0 => {
            let (up, down) = (eta.recip(), (1.0 - eta).recip());
            [[-eta.ln(), up, up * up], [-(-eta).ln_1p(), down, down * down]]
        }
        _ => [[f64::NAN; 3]; 2],
    };
    let [of_success, of_failure] =
        [success.map(|own| times(y, own)), failure.map(|own| times(1.0 - y, own))];
    Unit {
        value: of_success[0] + of_failure[0],
        slope: of_failure[1] - of_success[1],
        observed: of_success[2] + of_failure[2],
        expected: times(success[1], failure[1]),
    }
}

fn probit(eta: f64) -> Outcome {
    /// √(2/π).
    const HEIGHT: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    let z = eta.abs() * FRAC_1_SQRT_2;
    let (value, mills) = if eta < 0.0 {
        let scaled = error_fc_scaled(z);
        (z * z - (scaled / 2.0).ln(), HEIGHT / scaled)
    } else {
        let tail = error_fc(z) / 2.0;
        (-(-tail).ln_1p(), HEIGHT / 2.0 * (-z * z).exp() / (1.0 - tail))
    };
    [value, mills, (mills * (mills + eta)).clamp(0.0, 1.0)]
}

fn cloglog(eta: f64) -> Outcome {
    match eta.exp() {
        hazard @ ..1e-8 => [hazard / 2.0 - eta, 1.0 - hazard / 2.0, hazard / 2.0],
        700.0.. => [0.0; 3],
        hazard => {
            let (odds, slope) = (hazard.exp_m1(), hazard / hazard.exp_m1());
            [odds.recip().ln_1p(), slope, slope * (slope + hazard - 1.0)]
        }
    }
}

/// r − 1 − ln r, for a `ratio` r whose logarithm is about `log_ratio`.
#[inline(always)]
fn log_gap(ratio: f64, log_ratio: f64) -> f64 {
    ratio - 1.0 - if ratio < 1e-300 { log_ratio } else { ln(ratio) }
}

#[inline(always)]
fn poisson(y: f64, eta: f64) -> Unit {
    let mean = exp(eta);
    let value = if y <= 1e-200 * mean { mean } else { y * log_gap(mean / y, eta) };
    Unit { value, slope: mean - y, observed: mean, expected: mean }
}

#[inline(always)]
fn gamma(y: f64, eta: f64) -> Unit {
    let ratio = y * exp(-eta);
    Unit { value: log_gap(ratio, -eta), slope: 1.0 - ratio, observed: ratio, expected: 1.0 }
}

#[inline(always)]
fn negative_binomial(y: f64, eta: f64, theta: f64) -> Unit {
    let mean = exp(eta);
    let (share, growth) = (theta / (theta + mean), (theta + y) / (theta + mean));
    let excess = (y - mean) / (theta + y);
    Unit {
        value: times(y, ln_with_excess(y / mean / growth, theta / mean * excess))
            + theta * ln_with_excess(growth.recip(), -excess),
        slope: (mean - y) * share,
        observed: mean * share * growth,
        expected: mean * share,
    }
}

#[inline(always)]
fn tweedie(y: f64, eta: f64, power: f64) -> Unit {
    let [first, second] = [1.0 - power, 2.0 - power];
    let (of_target, of_mean) = (times(y, exp(first * eta)), exp(second * eta));
    Unit {
        value: exp(second * ln(y)) / (first * second) - of_target / first + of_mean / second,
        slope: of_mean - of_target,
        observed: second * of_mean - first * of_target,
        expected: of_mean,
    }
}
