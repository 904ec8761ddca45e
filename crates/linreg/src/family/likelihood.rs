//! What a family's log-likelihood has beside its deviance, and the score of θ.

use std::convert::Infallible;
use std::f64::consts::TAU;

use cdflib::special::{gamma_log, psi};
use linreg_core::{ROUNDING_UNIT, WeightKind};
use linreg_engine::num::ln_with_excess;

use super::proportions::has_proportions;
use super::{Distribution, Family};
use crate::optimize::{Predicted, bisect};

/// ln x! − x ln x + x, which is small where each of its terms is large.
pub(super) fn stirling_rest(x: f64) -> f64 {
    const ASYMPTOTIC: [f64; 5] =
        [1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
    match x {
        20.0.. => {
            (TAU * x).ln() / 2.0 + ASYMPTOTIC.iter().fold(0.0, |sum, term| sum / (x * x) + term) / x
        }
        _ if x > 0.0 => gamma_log(x + 1.0) - x * x.ln() + x,
        _ => 0.0,
    }
}

/// ψ(x) − ln x + 1/(2x), where ψ is the digamma function.
fn digamma_rest(x: f64) -> f64 {
    const ASYMPTOTIC: [f64; 5] = [1.0 / 132.0, -1.0 / 240.0, 1.0 / 252.0, -1.0 / 120.0, 1.0 / 12.0];
    if x.is_nan() || x < f64::MIN_POSITIVE {
        return f64::NEG_INFINITY;
    }
    if x < 20.0 {
        return psi(x) - x.ln() + 0.5 / x;
    }
    -ASYMPTOTIC.iter().fold(0.0, |sum, term| (sum + term) / (x * x))
}

/// `function`, which keeps its values at small whole numbers, as most counts are.
fn tabulated(function: impl Fn(f64) -> f64 + Sync, nrows: usize) -> impl Fn(f64) -> f64 + Sync {
    let table = Vec::from_iter((0..(nrows / 16).min(1024)).map(|count| function(count as f64)));
    move |y| {
        table
            .get(y as usize)
            .filter(|_| y as usize as f64 == y)
            .copied()
            .unwrap_or_else(|| function(y))
    }
}

impl Family {
    /// The log-likelihood of some `rows` that have this `deviance`, or NaN if the family has none.
    /// As in R, a gamma's dispersion is taken as the deviance over the sum of the weights.
    pub(crate) fn log_likelihood(&self, rows: &Predicted<'_>, deviance: f64) -> f64 {
        let total = |term: &(dyn Fn(f64) -> f64 + Sync)| {
            rows.sums(|run| [run.sum(|i| term(run.targets[i]))])[0] * rows.root_unit.squared()
        };
        let nrows = rows.predictions.len();
        let saturated = match self.distribution {
            _ if self.is_quasi => f64::NAN,
            Distribution::Tweedie { .. } => f64::NAN,
            Distribution::Binomial => binomial_coefficients(rows),
            Distribution::NegativeBinomial { theta, .. } if theta.is_finite() => {
                let term = |y: f64| {
                    stirling_rest(y + theta)
                        - stirling_rest(theta)
                        - stirling_rest(y)
                        - (y / theta).ln_1p()
                };
                total(&tabulated(term, nrows))
            }
            Distribution::Gamma => {
                let weight = total(&|_| 1.0);
                let shape = weight / deviance;
                let of_shape =
                    if deviance > 0.0 { shape.ln() - stirling_rest(shape) } else { f64::INFINITY };
                return weight * (of_shape - 0.5) - total(&f64::ln);
            }
            _ => -total(&tabulated(stirling_rest, nrows)),
        };
        saturated - deviance / 2.0
    }

    /// The change in a linear predictor that the rounding of proportions near 1 could cause.
    pub(crate) fn target_rounding(&self, rows: &Predicted<'_>) -> f64 {
        if !self.is_binomial() {
            return 0.0;
        }
        let [rounded, failed] = rows.sums(|run| match has_proportions(&run.targets) {
            true => [run.sum(|i| run.targets[i].fract()), run.sum(|i| 1.0 - run.targets[i])],
            false => [0.0; 2],
        });
        if rounded > 0.0 { 16.0 * ROUNDING_UNIT * rounded / failed } else { 0.0 }
    }

    /// The θ of greatest likelihood at the predictions of `rows`, which is infinite if they vary no
    /// more than Poisson's. The search starts from `near`, with a first `step` in ln θ.
    pub(crate) fn best_theta(&self, rows: &Predicted<'_>, near: f64, step: f64) -> f64 {
        const MOST_LOG: f64 = 28.0;
        let start = if near.is_finite() { near.ln() } else { 0.0 };
        let score = |log: f64| {
            Ok::<_, Infallible>(self.theta_score(rows, log.exp()) * log.exp().max(1.0) * log.exp())
        };
        let Ok(log) =
            bisect::falling_root(score, [start, step.max(1e-9)], -MOST_LOG..=MOST_LOG, 1e-11);
        if log < MOST_LOG { log.exp() } else { f64::INFINITY }
    }

    /// The standard error of the family's θ, from the curvature of the log-likelihood in θ alone.
    pub(crate) fn theta_std_error(&self, rows: &Predicted<'_>) -> f64 {
        const STEP: f64 = 1e-4;
        let Some(theta) = self.theta().filter(|own| own.is_finite()) else { return f64::NAN };
        let [below, above] =
            [1.0 - STEP, 1.0 + STEP].map(|factor| self.theta_score(rows, theta * factor));
        (2.0 * STEP * theta / (below - above)).sqrt()
    }

    /// The derivative of the negative binomial's log-likelihood with respect to `theta`.
    fn theta_score(&self, rows: &Predicted<'_>, theta: f64) -> f64 {
        let at_zero = digamma_rest(theta);
        let of_count = |y: f64| digamma_rest(y + theta) - at_zero + y / (2.0 * theta * (y + theta));
        let of_count = tabulated(of_count, rows.predictions.len());
        let [score] = rows.sums(|run| {
            let term = |i: usize| {
                let (y, mean) = (run.targets[i], self.link.mean(run.predictions[i]));
                let excess = (y - mean) / (theta + mean);
                let series = || {
                    [0.2, -0.25, 1.0 / 3.0, -0.5]
                        .iter()
                        .fold(-excess / 6.0, |sum, term| (sum + term) * excess)
                        * excess
                };
                of_count(y)
                    + if excess.abs() < 1e-3 {
                        series()
                    } else {
                        ln_with_excess((theta + y) / (theta + mean), excess) - excess
                    }
            };
            [run.sum(term)]
        });
        score * rows.root_unit.squared()
    }
}

/// The saturated log-likelihood of proportions. A precision is a number of trials.
fn binomial_coefficients(rows: &Predicted<'_>) -> f64 {
    let counts_trials = rows.dataset.weight_kind() == Some(WeightKind::Precision);
    let [sum] = rows.sums(|run| {
        let term = |i: usize| match run.targets[i] {
            0.0 | 1.0 => 0.0,
            y => {
                let trials =
                    if counts_trials { run.weights[i] * rows.root_unit.squared() } else { 1.0 };
                (stirling_rest(trials)
                    - stirling_rest(trials * y)
                    - stirling_rest(trials * (1.0 - y)))
                    / trials
            }
        };
        [if has_proportions(&run.targets) { run.sum(term) } else { 0.0 }]
    });
    sum * rows.root_unit.squared()
}
