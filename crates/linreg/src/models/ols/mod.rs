//! Ordinary and weighted least squares.

mod fingerprint;
mod fitted_rows;
mod influence;
mod nested;
mod overall;
mod printing;
mod statistics;

use std::sync::Arc;

use linreg_core::{Result, WeightKind};
use linreg_engine::data::{Dataset, Factor, Sketch};
use linreg_engine::solve::Solution;

pub use self::influence::Influence;
use crate::fit::{Direct, Estimator, Fit, Job, Model, Predictor, Provenance};
use crate::inference::{Covariance, Sandwich};
use crate::limits;
use crate::sealed::Sealed;

/// Minimises the residual sum of squares, RSS = Σ wₙ(yₙ − intercept − slopesᵀxₙ)².
///
/// ```
/// use linreg::{Ols, Weighted};
///
/// let (load, stretch) = ([1.0, 2.0, 3.0, 4.0], [2.1, 3.9, 6.2, 7.8]);
/// let fit = Ols::new().names(["load"]).fit(&load, &Weighted::counts(&stretch, &[3, 1, 1, 2]))?;
/// let (low, high) = fit.confidence_intervals(0.95)?[1];
/// assert!(low < 2.0 && 2.0 < high);
/// assert_eq!(fit.df_residual(), 5.0);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Ols = Model<OlsOptions>;

/// A fitted [`Ols`].
///
/// Vectors of statistics are in the order of [`coefficients`](Fit::coefficients). A statistic that
/// the data leave undefined is NaN, and the printed table says why.
pub type OlsFit = Fit<OlsDetails>;

/// The [`Estimator`] of [`Ols`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OlsOptions {
    pub(crate) covariance: Option<Covariance>,
}

/// What an [`OlsFit`] has beyond any other [`Fit`].
#[derive(Clone, Debug, Default)]
pub struct OlsDetails {
    pub(crate) sandwich: Option<Arc<Sandwich>>,
    /// A random combination of the rows, from which nested F tests fingerprint the columns.
    pub(crate) sketch: Sketch,
    /// The rows that were dropped because they had no cluster id.
    pub(crate) unclustered: Vec<usize>,
}

impl Ols {
    /// Least squares with an intercept.
    pub fn new() -> Self {
        Self::with(OlsOptions::default())
    }

    /// Chooses the covariance of the coefficients. By default it is classical, or HC1 under
    /// [`Weighted::sampling`](crate::Weighted::sampling).
    pub fn covariance(mut self, covariance: Covariance) -> Self {
        self.estimator.covariance = Some(covariance);
        self
    }
}

impl Default for Ols {
    fn default() -> Self {
        Self::new()
    }
}

impl Sealed for OlsOptions {}

impl Estimator for OlsOptions {
    type Details = OlsDetails;

    fn check_size(&self, dataset: &Dataset<'_>, targets: usize) -> Result<()> {
        if self.covariance.is_some() || dataset.weight_kind() == Some(WeightKind::Sampling) {
            limits::check_separate_fits(dataset.nrows(), dataset.features(), targets)?;
        }
        Ok(())
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<OlsFit>> {
        let of_sampling =
            (job.shape().weight_kind == Some(WeightKind::Sampling)).then_some(&Covariance::Hc1);
        let robust = self
            .covariance
            .as_ref()
            .or(of_sampling)
            .filter(|&kind| *kind != Covariance::Classical && !job.is_trial);
        let solution = job.solve(job.least_squares())?;
        let (mut sketch, targets) = (job.sketch(), solution.estimates.len());
        let features = solution.factorization.sample.means.len();
        let mut details = |target: usize, sandwich| OlsDetails {
            sandwich,
            sketch: if targets == 1 {
                std::mem::take(&mut sketch)
            } else {
                sketch.with_target(features, target)
            },
            unclustered: job.dropped.to_vec(),
        };
        let Some(kind) = robust else {
            let predictors =
                job.predictors(Provenance::Factored(solution.factorization), solution.estimates)?;
            let fit =
                |(target, predictor): (usize, Predictor)| predictor.with(details(target, None));
            return Ok(predictors.into_iter().enumerate().map(fit).collect());
        };
        let fit = |(target, estimate)| {
            let mut own = Solution {
                factorization: solution.factorization.clone(),
                estimates: vec![estimate],
                ..solution
            };
            let dataset = job.rows("a robust covariance")?.with_target(target);
            let sandwich = Some(Arc::new(Sandwich::of(
                job.least_squares(),
                &dataset,
                solution.factorization.sample.tally,
                &mut own,
                kind,
            )?));
            let predictor = job
                .predictor(Provenance::Factored(own.factorization), own.estimates.swap_remove(0))?;
            Ok(predictor.with(details(target, sandwich)))
        };
        solution.estimates.iter().cloned().enumerate().map(fit).collect()
    }

    fn clusters(&self) -> &[Factor] {
        self.covariance.as_ref().map_or(&[], Covariance::clusters)
    }

    fn is_linear(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        format!("Least squares{}", Covariance::describe(self.covariance.as_ref()))
    }
}

impl Direct for OlsOptions {}
