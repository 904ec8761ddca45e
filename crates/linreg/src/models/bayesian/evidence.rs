//! The evidence (marginal likelihood), and the hyperparameters α and β that maximise it.

use std::f64::consts::TAU;

use cdflib::special::gamma_log;

use crate::optimize::bisect;
use crate::quadratic::{Shrinkage, Spectrum};

/// How the noise precision β is determined, in scaled units.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NoiseRule {
    Fixed(f64),
    /// β maximises the evidence, but is capped at `limit`.
    Free {
        limit: f64,
    },
    Gamma {
        shape: f64,
        rate: f64,
    },
}

/// The evidence of `count` observations: N, or N − 1 once a free intercept is integrated out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Evidence {
    pub count: f64,
    pub rule: NoiseRule,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    /// α/β. It is infinite where the evidence is highest with no slopes at all.
    pub lambda: f64,
    pub beta: f64,
}

impl Evidence {
    /// The best β at a fixed λ, where RSS plus the penalty is `objective`. Under a gamma prior, it
    /// is the posterior mean of β.
    pub fn beta(&self, objective: f64) -> f64 {
        match self.rule {
            NoiseRule::Fixed(beta) => beta,
            NoiseRule::Free { limit } if self.count >= objective * limit || self.count <= 0.0 => {
                limit
            }
            NoiseRule::Free { .. } => self.count / objective,
            NoiseRule::Gamma { shape, rate } => {
                (shape + self.count / 2.0) / (rate + objective / 2.0)
            }
        }
    }

    /// The log evidence, less the terms that depend on the weights alone.
    pub fn log(&self, beta: f64, objective: f64, log_determinant: f64) -> f64 {
        let half = self.count / 2.0;
        let of_noise = match self.rule {
            NoiseRule::Gamma { shape, rate } => {
                let added = objective / 2.0;
                gamma_log(shape + half)
                    - gamma_log(shape)
                    - shape * (added / rate).ln_1p()
                    - half * (rate + added).ln()
            }
            _ => half * beta.ln() - beta * objective / 2.0,
        };
        of_noise - half * TAU.ln() - log_determinant / 2.0
    }

    /// Finds the λ and β at the evidence's global maximum. If `alpha` is given, β must be free.
    pub fn maximise(&self, spectrum: &Spectrum, alpha: Option<f64>) -> Choice {
        /// The grid step in ln λ. A peak of the evidence is at least about 2 wide.
        const STEP: f64 = 0.25;
        let beta = |lambda: f64, shrunk: Shrinkage| {
            alpha.map_or_else(|| self.beta(shrunk.rss + shrunk.penalty), |alpha| alpha / lambda)
        };
        let rises = |log_lambda: f64| {
            let lambda = log_lambda.exp();
            let shrunk = spectrum.at(lambda);
            match alpha {
                Some(_) => beta(lambda, shrunk) * shrunk.rss > self.count - shrunk.dof,
                None => shrunk.dof > beta(lambda, shrunk) * shrunk.penalty,
            }
        };

        let (mut candidates, low, high) = self.bracket(spectrum, alpha);
        let (low, high) = (low.max(f64::MIN_POSITIVE).ln(), high.min(f64::MAX).ln());
        let grid: Vec<(f64, bool)> = (0..=((high - low) / STEP).ceil() as usize)
            .map(|k| low + STEP * k as f64)
            .map(|at| (at, rises(at)))
            .collect();
        let peaks = grid.windows(2).filter(|pair| pair[0].1 && !pair[1].1);
        candidates.extend(peaks.map(|pair| bisect::boundary(pair[0].0, pair[1].0, rises).exp()));

        let mut best = (f64::NEG_INFINITY, Choice { lambda: f64::NAN, beta: f64::NAN });
        for lambda in candidates {
            let shrunk = spectrum.at(lambda);
            let beta = beta(lambda, shrunk);
            let value =
                self.log(beta, shrunk.rss + shrunk.penalty, spectrum.log_determinant(lambda));
            // Limiting values of λ come first and win ties, as rounding makes false peaks there.
            if value - 1e-13 * (value.abs() + self.count.abs() + 100.0) > best.0 {
                best = (value, Choice { lambda, beta });
            }
        }
        best.1
    }

    /// The limiting values of λ that may be the maximum, and a range of λ holding every peak.
    fn bracket(&self, spectrum: &Spectrum, alpha: Option<f64>) -> (Vec<f64>, f64, f64) {
        let square = |value: Option<&f64>| value.map_or(1.0, |value| value * value);
        let (largest, least) =
            (square(spectrum.positive_values().first()), square(spectrum.positive_values().last()));
        let highest_beta = self.beta(spectrum.floor());
        match alpha {
            Some(alpha) => {
                let lowest_beta =
                    self.beta(spectrum.at(f64::INFINITY).rss).min(alpha / largest) / 100.0;
                (vec![alpha / highest_beta], alpha / highest_beta, alpha / lowest_beta)
            }
            None if spectrum.longest_fit() == 0.0 => (vec![f64::INFINITY], 1.0, 1.0),
            None => {
                // This is the peak if it lies far below every squared singular value.
                let unshrunk = spectrum.positive_values().len() as f64
                    / (highest_beta * spectrum.longest_fit());
                let low = unshrunk.min(least) / (8.0 * spectrum.positive_values().len() as f64);
                let is_capped = matches!(self.rule, NoiseRule::Free { limit } if limit == highest_beta)
                    && unshrunk < 1e-12 * least;
                (
                    [f64::INFINITY].into_iter().chain(is_capped.then_some(unshrunk)).collect(),
                    low,
                    1e8 * largest,
                )
            }
        }
    }
}
