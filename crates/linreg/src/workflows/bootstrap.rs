//! Bias and variance on real data, where the true function is not known.

use std::fmt::{self, Display, Formatter};

use linreg_core::{DesignMatrix, Error, Result, Target};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::bias_variance::Welford;
use crate::fit::{Estimator, Model};
use crate::resample::first_fault;
use crate::text::number;
use crate::{check, limits};

/// The bootstrap's out-of-bag squared loss, split into variance and the rest. Real data cannot
/// separate bias² from noise: both are a gap between the mean prediction and the target.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bootstrap {
    /// Bias² and noise together.
    pub bias_squared_and_noise: f64,
    /// The variance of the prediction over resamples, averaged over the rows.
    pub variance: f64,
}

impl Bootstrap {
    /// The expected squared loss: bias² + noise + variance.
    pub fn expected_loss(&self) -> f64 {
        self.bias_squared_and_noise + self.variance
    }
}

impl Display for Bootstrap {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [loss, rest, variance] =
            [self.expected_loss(), self.bias_squared_and_noise, self.variance]
                .map(|part| number(part, 4));
        writeln!(f, "expected loss {loss} = (bias² + noise) {rest} + variance {variance}")?;
        write!(f, "Note: the bootstrap cannot separate bias² from noise.")
    }
}

impl<E: Estimator> Model<E> {
    /// Estimates bias and variance by fitting `resamples` bootstrap samples of the rows, and
    /// predicting the rows each leaves out. Rows keep their weights or counts; a basis learns once.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), or if no row was left out twice.
    pub fn bootstrap<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        resamples: usize,
        seed: u64,
    ) -> Result<Bootstrap> {
        check::count("resamples", resamples, 2..=limits::MAX_REPEATS, "to measure a spread")?;
        self.with_job(x.lend("x")?.view(), y.lend_target()?.view(), |job| {
            let dataset = job.rows("the bootstrap")?;
            let (usable, mut rng) =
                (dataset.usable_rows()?, Xoshiro256PlusPlus::seed_from_u64(seed));
            let mut residuals = vec![Welford::default(); usable.len()];
            let picked = dataset.pick(&usable);
            let roots: Vec<f64> = (0..usable.len()).map(|k| picked.root_weight(k)).collect();
            for _ in 0..resamples {
                let mut draws = vec![0; usable.len()];
                (0..usable.len()).for_each(|_| draws[rng.random_range(0..usable.len())] += 1);
                let drawn: Vec<usize> = usable
                    .iter()
                    .zip(&draws)
                    .flat_map(|(&row, &count)| std::iter::repeat_n(row, count))
                    .collect();
                let fit = if self.estimator.holds_rows_out() {
                    // A row's copies become its weight, so that they are held out together.
                    let mut weights = vec![0.0; job.source_rows];
                    for ((&row, &count), root) in usable.iter().zip(&draws).zip(&roots) {
                        weights[row] = count as f64 * root * root;
                    }
                    self.estimator.fit_one(&job.on_rows(dataset.with_precisions(&weights)?))
                } else {
                    self.estimator.fit_one(&job.on_rows(dataset.pick(&drawn)))
                };
                let fit = fit.map_err(|error| first_fault(dataset, error))?;

                let left_out = || (0..usable.len()).filter(|&k| draws[k] == 0);
                let rows: Vec<usize> = left_out().map(|k| usable[k]).collect();
                if !rows.is_empty() {
                    left_out()
                        .zip(fit.predictor.residuals_anywhere(
                            &dataset.pick(&rows).with_basis(fit.options().basis.as_deref()),
                        )?)
                        .for_each(|(k, residual)| residuals[k].add(residual));
                }
            }

            let heaviest = roots.iter().copied().fold(0.0, f64::max);
            let (mut weight, mut gap, mut variance) = (0.0, 0.0, 0.0);
            for (root, residual) in
                roots.iter().zip(&residuals).filter(|(_, residual)| residual.count >= 2.0)
            {
                let own = (root / heaviest).powi(2);
                weight += own;
                gap += own * (residual.mean.powi(2) - residual.variance() / residual.count);
                variance += own * residual.variance();
            }
            if weight == 0.0 {
                return Err(Error::Unsuitable {
                    argument: "the bootstrap",
                    problem: "left no row out twice; give it more rows or more resamples",
                });
            }
            Ok(Bootstrap {
                bias_squared_and_noise: (gap / weight).max(0.0),
                variance: variance / weight,
            })
        })
    }
}
