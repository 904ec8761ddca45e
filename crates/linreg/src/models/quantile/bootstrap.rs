//! The weighted bootstrap, which refits with each observation given a random exponential weight.
//!
//! Unlike a resample of the rows, a refit then never lacks a category, and needs no copy.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result};
use linreg_engine::parallel::map_if_worthwhile;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Gamma;

use super::solver::QuantileSolver;
use crate::limits;
use crate::models::whitened::{WhitenedCovariance, WhitenedRows, largest_size};

/// The size and the seed of a bootstrap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Resampling {
    pub resamples: usize,
    pub seed: u64,
}

impl Resampling {
    /// The covariance of the refits of this quantile, and their coefficients, a row for each.
    pub(super) fn run(
        self,
        rows: &WhitenedRows<'_>,
        quantile: f64,
    ) -> Result<(WhitenedCovariance, Matrix)> {
        /// With more rows, threads share each refit, so that only one holds numbers for every row.
        const MOST_ROWS_APART: usize = 1 << 16;
        let (nrows, size, count) = (rows.design.nrows(), rows.design.size(), self.resamples);
        limits::check_result(count, rows.factorization.sample.means.len() + 1)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let seeds: Vec<u64> = (0..count).map(|_| rng.random()).collect();
        let cycles = if nrows <= MOST_ROWS_APART { 100 * nrows * count } else { 0 };
        let refits = map_if_worthwhile(seeds, cycles, |seed| refit(rows, quantile, seed));
        let (steps, draws): (Vec<_>, Vec<_>) = refits.into_iter().collect::<Result<_>>()?;

        let mean = |k: usize| steps.iter().map(|step| step[k]).sum::<f64>() / count as f64;
        let means: Vec<f64> = (0..size).map(mean).collect();
        let largest = largest_size(&steps.concat()).max(f64::MIN_POSITIVE);
        let centred = Matrix::from_fn(count, size, |i, k| (steps[i][k] - means[k]) / largest);
        let squares = rows.engine.backend.product(Transposed(&centred), Plain(&centred));
        let covariance = WhitenedCovariance::new(largest / ((count - 1) as f64).sqrt(), squares);
        Ok((covariance, Matrix::from_fn(count, draws[0].len(), |i, j| draws[i][j])))
    }
}

/// The step from the fit to one refit, and the refit's coefficients.
fn refit(rows: &WhitenedRows<'_>, quantile: f64, seed: u64) -> Result<(Vec<f64>, Vec<f64>)> {
    /// A tiny count can draw a weight that underflows, and its row would then fix no coefficient.
    const LEAST: f64 = 1e-8;
    let (dataset, mut rng) = (rows.design.dataset(), Xoshiro256PlusPlus::seed_from_u64(seed));
    // The mean of c exponential weights has a gamma distribution.
    let weight = |row: usize| {
        let gamma = Gamma::new(dataset.count(row), dataset.count(row).recip());
        gamma.map_or(1.0, |gamma| rng.sample::<f64, _>(gamma).max(LEAST))
    };
    let mut own = rows.clone();
    own.travelled.fill(0.0);
    own.multiply_rows(&Vec::from_iter((0..dataset.nrows()).map(weight)));
    QuantileSolver::new(&own)?.minimise(&mut own, quantile)?;
    let coefficients = own.estimate().coefficients(&rows.factorization.sample)?;
    Ok((own.travelled, coefficients))
}

/// The central interval that holds this share of the `draws`, by linear interpolation.
pub(super) fn percentile_interval(draws: &[f64], level: f64) -> (f64, f64) {
    let mut sorted = draws.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let at = |share: f64| {
        let rank = share * (sorted.len() - 1) as f64;
        let (low, high) = (sorted[rank as usize], sorted[rank.ceil() as usize]);
        low + rank.fract() * (high - low)
    };
    (at((1.0 - level) / 2.0), at((1.0 + level) / 2.0))
}
