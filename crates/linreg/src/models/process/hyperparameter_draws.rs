//! Samples the hyperparameters' posterior, so that intervals allow for their uncertainty.
//!
//! Each tuned parameter has a half-Cauchy prior at the scale of the data. A seeded Metropolis chain
//! updates one parameter at a time.

use std::f64::consts::FRAC_PI_2;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::kernel::Kernel;
use super::marginal::Marginal;
use super::points::Points;
use super::setting::Setting;

/// The number of rows above which this many `parameters` are certain enough to need no draws.
pub(super) fn most_rows(parameters: usize) -> usize {
    (10 * parameters).clamp(100, 300)
}

const WARM_UP_SWEEPS: usize = 16;
const DRAWS: usize = 32;
const SWEEPS_PER_DRAW: usize = 2;

/// The largest proposed change in a log-parameter. Successive sweeps cycle through these.
const STRIDES: [f64; 3] = [1.0, 0.3, 3.0];

pub(super) struct Chain<'a, K> {
    pub points: &'a Points,
    /// The indices, among the setting's parameters, of those that were tuned.
    pub free: &'a [usize],
    /// The medians of the priors.
    pub typical: Setting<K>,
}

impl<K: Kernel> Chain<'_, K> {
    pub fn draws(&self, tuned: &Setting<K>) -> Vec<Setting<K>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let starts = [tuned, &self.typical]
            .into_iter()
            .filter_map(|setting| Marginal::new(self.points, setting.clone()));
        let Some(mut current) =
            starts.max_by(|a, b| self.log_posterior(a).total_cmp(&self.log_posterior(b)))
        else {
            return Vec::new();
        };
        let mut draws = Vec::with_capacity(DRAWS);
        for sweep in 0..WARM_UP_SWEEPS + DRAWS * SWEEPS_PER_DRAW {
            for &index in self.free {
                let [place, chance]: [f64; 2] = rng.random();
                let mut parameters = current.setting.parameters();
                let stride = STRIDES.get(sweep % (STRIDES.len() + 1));
                parameters[index] = match stride {
                    Some(stride) => parameters[index] * (stride * (2.0 * place - 1.0)).exp(),
                    None => self.prior_quantile(index, place),
                };
                // For a proposal from the prior, the prior cancels in the acceptance ratio.
                let height = |marginal: &Marginal<K>| match stride {
                    Some(_) => self.log_posterior(marginal),
                    None => marginal.log_evidence,
                };
                current = Marginal::new(self.points, current.setting.with_parameters(&parameters))
                    .filter(|proposed| height(proposed) - height(&current) > chance.ln())
                    .unwrap_or(current);
            }
            if sweep >= WARM_UP_SWEEPS && sweep % SWEEPS_PER_DRAW == 0 {
                draws.push(current.setting.clone());
            }
        }
        draws
    }

    /// 2 for the noise variance, whose prior is on its square root, and 1 for other parameters.
    fn power(&self, index: usize) -> f64 {
        if index == self.typical.noise_index() { 2.0 } else { 1.0 }
    }

    fn prior_quantile(&self, index: usize, probability: f64) -> f64 {
        self.typical.parameters()[index] * (FRAC_PI_2 * probability).tan().powf(self.power(index))
    }

    /// The log posterior density of the parameters' logarithms, up to a constant.
    fn log_posterior(&self, marginal: &Marginal<K>) -> f64 {
        let (parameters, medians) = (marginal.setting.parameters(), self.typical.parameters());
        let cost = |&k: &usize| ((parameters[k] / medians[k]).ln() / self.power(k)).cosh().ln();
        marginal.log_evidence - self.free.iter().map(cost).sum::<f64>()
    }
}
