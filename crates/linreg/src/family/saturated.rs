//! The log-likelihood of a perfect fit, as a function of the dispersion φ.
//!
//! For the variance φμᵖ/w, a positive target y has the density f(ν)/y at the mean y, where the shape ν
//! is w·y²⁻ᵖ/φ. So the rows matter only through the distribution of ln ν, which is kept on a grid.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::f64::consts::TAU;

use super::likelihood::stirling_rest;
use super::{Distribution, Family};
use crate::distribution::log_sum_exp;
use crate::optimize::{Predicted, bisect};

/// The spacing of the grid. Quadratic interpolation on it errs by about 1e-7 a row.
const SPACING: f64 = 1.0 / 32.0;

pub(crate) struct Saturated {
    /// The power p, or `None` for the extended quasi-likelihood (Nelder and Pregibon, 1987).
    power: Option<f64>,
    /// The number of observations that each point of the grid stands for, at φ = 1.
    counts: BTreeMap<i32, f64>,
    /// Σ ln y over the positive targets.
    log_targets: f64,
}

impl Family {
    /// Whether the likelihood is known exactly, at any dispersion that the family estimates.
    pub(crate) fn has_exact_density(&self) -> bool {
        match self.distribution {
            _ if self.is_quasi => false,
            Distribution::Tweedie { power } => (1.0 < power && power <= 2.0) || power == 3.0,
            _ => true,
        }
    }

    /// Whether the likelihood of a positive target is a density, and not a probability.
    pub(crate) fn has_continuous_targets(&self) -> bool {
        matches!(self.distribution, Distribution::Gamma | Distribution::Tweedie { .. })
    }
}

impl Saturated {
    /// The saturated likelihood of some `rows` under a `family` that estimates its dispersion.
    pub fn of(family: Family, rows: &Predicted<'_>) -> Self {
        let power = match family.distribution {
            Distribution::Gamma if !family.is_quasi => Some(2.0),
            Distribution::Tweedie { power } if !family.is_quasi && power > 1.0 => Some(power),
            _ => None,
        };
        let mut all = Self { power, counts: BTreeMap::new(), log_targets: 0.0 };
        for (row, target) in rows.dataset.first_targets().enumerate() {
            if rows.predictions[row].is_nan() || (power.is_some() && target == 0.0) {
                continue;
            }
            let count = rows.dataset.count(row);
            let mut log_shape = 2.0 * rows.dataset.root_weight(row).ln() - count.ln();
            if let Some(power) = power {
                log_shape += (2.0 - power) * target.ln();
                all.log_targets += count * target.ln();
            }
            let nearest = (log_shape / SPACING).round();
            let t = log_shape / SPACING - nearest;
            let shares = [t * (t - 1.0) / 2.0, 1.0 - t * t, t * (t + 1.0) / 2.0];
            for (point, share) in (nearest as i32 - 1..).zip(shares) {
                *all.counts.entry(point).or_default() += count * share;
            }
        }
        all
    }

    pub fn log_likelihood(&self, dispersion: f64) -> f64 {
        let of_point = |(&point, count): (&i32, &f64)| {
            count * self.log_density(f64::from(point) * SPACING - dispersion.ln())
        };
        self.counts.iter().map(of_point).sum::<f64>() - self.log_targets
    }

    /// The φ that maximises the likelihood at a positive `deviance`, once so many `flat` coefficients
    /// have been integrated out.
    pub fn best_dispersion(&self, deviance: f64, flat: f64) -> f64 {
        const STEP: f64 = 1e-4;
        const REACH: f64 = 20.0;
        let score = |log: f64| {
            let [below, above] = [-STEP, STEP].map(|step| self.log_likelihood((log + step).exp()));
            Ok::<_, Infallible>(deviance / log.exp() + (above - below) / STEP + flat)
        };
        let start = (deviance / (self.counts.values().sum::<f64>() - flat).max(1.0)).ln();
        let Ok(log) =
            bisect::falling_root(score, [start, 0.1], start - REACH..=start + REACH, 1e-10);
        log.exp()
    }

    /// ln f(ν). The saddlepoint approximation serves where nothing else does, and is exact at p = 3.
    fn log_density(&self, log_shape: f64) -> f64 {
        match self.power {
            Some(2.0) => log_shape - stirling_rest(log_shape.exp()),
            Some(power @ ..2.0) if log_shape < 18.0 => compound_poisson(log_shape.exp(), power),
            _ => (log_shape - TAU.ln()) / 2.0,
        }
    }
}

/// ln f(ν) for a Poisson number of gamma amounts, as a series over that number.
fn compound_poisson(shape: f64, power: f64) -> f64 {
    let (rate, each) = (shape / (2.0 - power), (2.0 - power) / (power - 1.0));
    let term = |number: f64| {
        let excess = rate / number - 1.0;
        let log_ratio = if excess < -0.5 { (rate / number).ln() } else { excess.ln_1p() };
        (number * each).ln()
            - stirling_rest(number)
            - stirling_rest(number * each)
            - (1.0 + each) * number * (excess - log_ratio)
    };
    // The terms make a bell of this width. A wide one is summed just as well at a longer stride.
    let width = (rate / (1.0 + each)).sqrt();
    let (first, stride) = ((rate - 8.0 * width).floor().max(1.0), (width / 2.0).floor().max(1.0));
    let count = ((rate + 8.0 * width + 10.0 - first) / stride).min(100.0) as u32;
    log_sum_exp(&Vec::from_iter((0..=count).map(|k| term(first + f64::from(k) * stride))))
        + stride.ln()
}
