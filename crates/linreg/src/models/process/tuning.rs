//! A multi-start search for hyperparameters, so that neither a poor start nor a unit traps it.

use std::f64::consts::LN_10;

use linreg_core::{Error, Result};
use linreg_engine::parallel::map_if_worthwhile;

use super::climb::{LocalMaximum, climb};
use super::kernel::Kernel;
use super::marginal::Marginal;
use super::points::Points;
use super::setting::Setting;

/// The relative jitter on the diagonal, which keeps Cholesky working as a tuned noise vanishes.
pub(super) const JITTER: f64 = 1e-12;

/// Up to this many rows, every promising start is optimised. With more, a sample is used first.
const FEW_ROWS: usize = 200;

/// The lengths that are tried, as multiples of the typical distance between rows.
const LENGTHS: [f64; 7] = [0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 4.0];

/// The shares of the targets' variance that are tried as noise.
const NOISE_SHARES: [f64; 3] = [0.5, 0.05, 1e-3];

/// The gain in log evidence that a later start needs to win, so that ties are stable.
const TIE: f64 = 1e-3;

/// A setting, with its log evidence.
type Start<K> = (f64, Setting<K>);

#[derive(Clone, Copy)]
pub(super) struct Search<'a, K> {
    pub points: &'a Points,
    /// The hyperparameters as the caller gave them.
    pub given: &'a Setting<K>,
    /// The indices, among the setting's parameters, of those to tune.
    pub free: &'a [usize],
    /// Whether the caller gave a noise, to keep or to start from.
    pub has_noise: bool,
    pub most_steps: usize,
}

impl<K: Kernel> Search<'_, K> {
    pub fn maximise(&self) -> Result<Marginal<K>> {
        let singular = Error::Unsuitable {
            argument: "the kernel",
            problem: "gives a covariance that is not numerically positive definite; allow more \
                      noise, or rescale values whose squares overflow",
        };
        if self.free.is_empty() {
            return Marginal::new(self.points, self.given.clone()).ok_or(singular);
        }
        let summit = match self.tunes_noise().then(|| self.points.without_copies()).flatten() {
            Some(distinct) => self.summit_near_that_of(&distinct),
            None => self.highest_summit(),
        };
        let LocalMaximum { marginal, is_reached } = summit.ok_or(singular)?;
        is_reached.then_some(marginal).ok_or(Error::NotConverged {
            what: "tuning the Gaussian process",
            steps: self.most_steps,
            advice: "start from other parameters, or raise max_steps",
        })
    }

    /// The setting whose free parameters are all at the scale of the data.
    pub fn typical(&self) -> Setting<K> {
        let half = self.points.mean_square() / 2.0;
        let setting = self.with_variance(&self.stretched(1.0), half);
        Setting {
            noise_variance: if self.tunes_noise() { half } else { setting.noise_variance },
            ..setting
        }
    }

    fn tunes_noise(&self) -> bool {
        self.free.contains(&self.given.noise_index())
    }

    /// Searches on the `distinct` rows, then climbs from there on all rows, keeping that climb only
    /// if some noise remains. Duplicate rows make the evidence unbounded as the noise vanishes.
    fn summit_near_that_of(&self, distinct: &Points) -> Option<LocalMaximum<K>> {
        let LocalMaximum { marginal, is_reached } =
            Search { points: distinct, ..*self }.highest_summit()?;
        let start = Marginal::new(self.points, marginal.setting)?;
        let climbed = climb(self.points, start.clone(), self.free, self.most_steps);
        let least_noise =
            0.1 * start.setting.noise_variance * distinct.count() / self.points.count();
        Some(if climbed.marginal.setting.noise_variance > least_noise {
            climbed
        } else {
            LocalMaximum { marginal: start, is_reached }
        })
    }

    fn highest_summit(&self) -> Option<LocalMaximum<K>> {
        let given = self.with_best_noise();
        let tunes_only_noise = self.free.len() == usize::from(self.tunes_noise());
        if tunes_only_noise || self.points.mean_square() == 0.0 {
            return self.best_of(given);
        }
        if self.points.len() <= FEW_ROWS {
            let scaled = NOISE_SHARES.iter().flat_map(|&share| self.peaks(share));
            return self.best_of(scaled.chain(given).chain(self.resized(self.given.clone(), 0.05)));
        }

        // A sample cannot show the shortest lengths, so those are also tried on all rows.
        let sample = self.points.sample(FEW_ROWS / 2);
        let of_sample = Search { points: &sample, ..*self }.highest_summit();
        let of_sample = of_sample.and_then(|summit| self.evaluated(summit.marginal.setting));
        let starts = of_sample
            .into_iter()
            .chain(self.peaks(0.1))
            .chain(self.resized(self.given.clone(), 0.05))
            .filter(|start| !self.is_aliased(&start.1));
        let best = self.best_of(starts.chain(given.clone()).max_by(|a, b| a.0.total_cmp(&b.0)));
        match (best, given) {
            // Tuning its noise gains the given start at most 1 in log evidence, so it may win.
            (Some(best), Some(given)) if given.0 + 1.0 > best.marginal.log_evidence => {
                Some(self.best_of([given]).into_iter().fold(best, higher))
            }
            (best, _) => best,
        }
    }

    fn best_of(&self, starts: impl IntoIterator<Item = Start<K>>) -> Option<LocalMaximum<K>> {
        let from = |(_, setting): Start<K>| {
            Some(climb(
                self.points,
                Marginal::new(self.points, setting)?,
                self.free,
                self.most_steps,
            ))
        };
        let cycles = 1000 * self.points.len().pow(2);
        let summits =
            map_if_worthwhile(starts.into_iter().collect(), cycles, from).into_iter().flatten();
        let (aliased, sound): (Vec<_>, Vec<_>) =
            summits.partition(|summit| self.is_aliased(&summit.marginal.setting));
        if sound.is_empty() { aliased } else { sound }.into_iter().reduce(higher)
    }

    /// Whether tuning has shortened a period to under twice the least distance between rows. On a
    /// grid, such a period fits the rows as well as the true one, and nothing between them.
    fn is_aliased(&self, setting: &Setting<K>) -> bool {
        let (kernel, given) = (&setting.kernel, self.given.kernel.parameters());
        let is_aliased = |(k, period): (usize, f64)| {
            let is_close = |a: &[f64], b: &[f64]| {
                let squares: f64 = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
                squares > 0.0 && 2.0 * squares.sqrt() <= period * (1.0 + 1e-9)
            };
            kernel.parameter_name(k) == Some("period") && period < 0.5 * given[k] && {
                let cells = setting.columns.rows(self.points);
                let rows = cells.chunks(self.points.ncols());
                !rows.clone().any(|a| rows.clone().any(|b| is_close(a, b)))
            }
        };
        kernel.parameters().into_iter().enumerate().any(is_aliased)
    }

    fn evaluated(&self, setting: Setting<K>) -> Option<Start<K>> {
        Marginal::new(self.points, setting)
            .map(|marginal| (marginal.log_evidence, marginal.setting))
    }

    /// The caller's kernel with its best noise, found by decades and then parabolic interpolation.
    fn with_best_noise(&self) -> Option<Start<K>> {
        if self.has_noise || self.points.mean_square() == 0.0 {
            return self.evaluated(self.given.clone());
        }
        let with =
            |log_noise: f64| Setting { noise_variance: log_noise.exp(), ..self.given.clone() };
        let height = |log_noise: f64| {
            self.evaluated(with(log_noise)).map_or(f64::NEG_INFINITY, |start| start.0)
        };
        let mut tried: Vec<(f64, f64)> = Vec::new();
        let highest = |tried: &[(f64, f64)]| {
            (0..tried.len()).max_by(|&a, &b| tried[a].1.total_cmp(&tried[b].1)).unwrap_or(0)
        };
        for decade in 0..=12 {
            let log_noise = self.points.mean_square().ln() + LN_10 * f64::from(1 - decade);
            tried.push((log_noise, height(log_noise)));
            if tried.len() > highest(&tried) + 2 {
                break;
            }
        }
        for _ in 0..3 {
            let best = highest(&tried);
            let Some(&[a, b, c]) = tried.get(best.wrapping_sub(1)..best + 2) else { break };
            let [left, right] = [(a, c), (c, a)].map(|(near, far)| (b.0 - near.0) * (b.1 - far.1));
            let vertex = b.0 - ((b.0 - a.0) * left - (b.0 - c.0) * right) / (2.0 * (left - right));
            if !(c.0..a.0).contains(&vertex) {
                break;
            }
            tried.insert(best + usize::from(vertex < b.0), (vertex, height(vertex)));
        }
        let (log_noise, log_evidence) = tried[highest(&tried)];
        log_evidence.is_finite().then(|| (log_evidence, with(log_noise)))
    }

    /// The starts, at the data's scale, that are local maxima of the evidence along `LENGTHS`.
    fn peaks(&self, noise_share: f64) -> Vec<Start<K>> {
        let cycles = if self.points.len() <= FEW_ROWS { 200 * self.points.len().pow(2) } else { 0 };
        let mut settings: Vec<Setting<K>> =
            LENGTHS.iter().map(|&length| self.stretched(length)).collect();
        settings.dedup_by(|a, b| a.parameters() == b.parameters());
        let starts =
            map_if_worthwhile(settings, cycles, |setting| self.resized(setting, noise_share));
        let mut starts: Vec<Start<K>> = starts.into_iter().flatten().collect();
        let heights: Vec<f64> = starts.iter().map(|start| start.0).collect();
        let mut is_peak = (0..heights.len()).map(|k| {
            let is_above_shorter = k == 0 || heights[k] > heights[k - 1] - TIE;
            is_above_shorter && heights.get(k + 1).is_none_or(|&longer| heights[k] >= longer + TIE)
        });
        starts.retain(|_| is_peak.next().unwrap_or(false));
        starts
    }

    /// The caller's kernel with its free lengths at this multiple of the distance between rows, and
    /// with each column's scale, if that is free, in proportion to its standard deviation.
    fn stretched(&self, length: f64) -> Setting<K> {
        let (kernel, mut parameters) = (&self.given.kernel, self.given.parameters());
        let mut deviations: Vec<f64> =
            self.points.column_moments().into_iter().map(|(_, deviation)| deviation).collect();
        let typical = geometric_mean(deviations.iter().copied());
        for (k, deviation) in
            (kernel.count()..).zip(&mut deviations).take(self.given.columns.scales.len())
        {
            if self.free.contains(&k) {
                parameters[k] = *deviation / typical;
            }
            *deviation /= parameters[k];
        }
        let distance = deviations.iter().fold(0.0, |sum: f64, deviation| sum.hypot(*deviation));

        let row: Vec<f64> = (0..deviations.len())
            .map(|j| self.given.columns.apply(j, self.points.row(0)[j]))
            .collect();
        let powers =
            kernel.unit_powers(&row).into_iter().enumerate().filter(|(k, _)| self.free.contains(k));
        let lengths = powers.clone().filter(|&(_, power)| power == 1).map(|(k, _)| parameters[k]);
        let own = geometric_mean(lengths);
        for (k, power) in powers {
            parameters[k] *=
                if power == 1 { length * distance / own } else { distance.powi(power) };
        }
        self.given.with_parameters(&parameters)
    }

    /// Rescales a setting's amplitudes and noise to the variance of the targets.
    fn resized(&self, setting: Setting<K>, noise_share: f64) -> Option<Start<K>> {
        let variance = self.points.mean_square();
        let mut setting = self.with_variance(&setting, (1.0 - noise_share) * variance);
        if !self.tunes_noise() {
            return self.evaluated(setting);
        }
        setting.noise_variance = noise_share * variance;
        // The best common factor of the kernel and the noise, and its gain, have closed forms.
        let Marginal { mut setting, misfit, log_evidence, .. } =
            Marginal::new(self.points, setting)?;
        let (count, factor) = (self.points.count(), misfit / self.points.count());
        setting.noise_variance *= factor;
        let resized = self.with_variance(&setting, factor * (1.0 - noise_share) * variance);
        factor
            .is_normal()
            .then(|| (log_evidence + (misfit - count - count * factor.ln()) / 2.0, resized))
    }

    /// Scales the free amplitudes, on which k(x, x) depends, to bring its mean towards `wanted`.
    fn with_variance(&self, setting: &Setting<K>, wanted: f64) -> Setting<K> {
        let (variance, gradient) = setting.mean_variance(self.points);
        let amplitudes =
            self.free.iter().filter(|&&k| gradient.get(k).is_some_and(|&slope| slope != 0.0));
        let degree = amplitudes.clone().map(|&k| gradient[k]).sum::<f64>() / variance;
        let (growth, mut parameters) =
            ((wanted / variance).powf(degree.max(1.0).recip()), setting.parameters());
        amplitudes.filter(|_| growth.is_normal()).for_each(|&k| parameters[k] *= growth);
        setting.with_parameters(&parameters)
    }
}

fn higher<K>(earlier: LocalMaximum<K>, later: LocalMaximum<K>) -> LocalMaximum<K> {
    if later.marginal.log_evidence > earlier.marginal.log_evidence + TIE { later } else { earlier }
}

/// The geometric mean, or 1 if there are no values.
fn geometric_mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    (values.clone().map(f64::ln).sum::<f64>() / values.count().max(1) as f64).exp()
}
