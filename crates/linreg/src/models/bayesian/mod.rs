//! Bayesian linear regression, after Bishop's *Pattern Recognition and Machine Learning*,
//! sections 3.3 to 3.5.
//!
//! Like `linreg_engine::solve`, this module works in scaled units. Coefficient 0 always belongs to
//! a column of ones, whether or not the model has an intercept.

mod ard;
mod averaging;
mod coefficients;
pub(crate) mod conditional;
pub(crate) mod divergence;
pub(crate) mod evidence;
mod intervals;
pub(crate) mod observations;
pub(crate) mod posterior;
mod prediction;
mod printing;
pub(crate) mod prior;
pub(crate) mod problem;
mod readmission;
mod sampling;

use linreg_core::Result;
use linreg_engine::data::Dataset;

use self::observations::Observations;
pub use self::posterior::{BayesianDetails, EvidenceParts, Posterior};
pub(crate) use self::prior::NoiseKind;
use self::prior::PriorKind;
pub use self::prior::{BayesianOptions, Noise, Prior};
use crate::fit::{Estimator, Job, Model};
use crate::limits;
use crate::sealed::Sealed;

/// Bayesian linear regression: a Gaussian prior on the coefficients, and Gaussian noise.
///
/// By default the intercept has a flat prior, and the standardised slopes have prior precision α.
/// Each target gets the α and the noise precision β that maximise its evidence (marginal
/// likelihood). Intervals allow for the uncertainty of these estimated hyperparameters.
///
/// A fit costs as much as least squares, plus O(M³) for M slopes. The posterior keeps an O(M²)
/// summary of the rows, or the rows themselves while they are fewer than the slopes.
///
/// ```
/// use linreg::{Bayesian, Noise, Prior};
///
/// let mut posterior = Bayesian::new()
///     .prior(Prior::isotropic(2.0))
///     .noise(Noise::precision(25.0))
///     .penalize_intercept(true)
///     .start(1)?;
/// let before = posterior.predictive(&[0.5])?[0].variance();
/// posterior.update(&[-0.7, 0.1, 0.9], &[-0.6, -0.3, 0.2])?;
/// assert!(posterior.predictive(&[0.5])?[0].variance() < before);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Bayesian = Model<BayesianOptions>;

impl Default for Bayesian {
    fn default() -> Self {
        Self::new()
    }
}

impl Bayesian {
    /// Creates a model whose α and β maximise the evidence (marginal likelihood).
    pub fn new() -> Self {
        Self::with(BayesianOptions::default())
    }

    /// Sets the prior on the coefficients.
    pub fn prior(mut self, prior: Prior) -> Self {
        self.estimator.prior = prior;
        self
    }

    /// Sets the noise precision β, its prior, or the way to estimate it.
    pub fn noise(mut self, noise: Noise) -> Self {
        self.estimator.noise = noise;
        self
    }

    /// Gives the intercept the same prior as a slope, as textbooks do. Otherwise it has a flat
    /// prior of unit density, which is integrated out exactly.
    pub fn penalize_intercept(mut self, penalize: bool) -> Self {
        self.estimator.covers_intercept = penalize;
        self
    }

    /// Sets whether α is the precision of standardised slopes (`true`) or raw ones (`false`). The
    /// default is `true` if α is estimated, so that predictions do not depend on units, and `false`
    /// if α is given. [`Prior::gaussian`] is always in raw units.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.estimator.standardize = Some(standardize);
        self
    }

    /// Returns the prior, as a posterior to `update` with an `x` of `ncols` columns.
    ///
    /// # Errors
    ///
    /// Fails unless the prior is proper and needs no data: α given in raw units, no unpenalised
    /// intercept, and no basis that learns from the data.
    pub fn start(&self, ncols: usize) -> Result<Posterior> {
        self.estimator.check()?;
        let options = self.options.without_rows(ncols)?;
        let seen = Observations::none(options.features());
        Posterior::infer(options, self.estimator.clone(), seen)
    }
}

impl Sealed for BayesianOptions {}

impl Estimator for BayesianOptions {
    type Details = BayesianDetails;

    fn check(&self) -> Result<()> {
        self.check_ranges()
    }

    fn check_size(&self, dataset: &Dataset<'_>, targets: usize) -> Result<()> {
        limits::check_separate_fits(dataset.nrows(), dataset.features(), targets)
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<Posterior>> {
        let seen = match job.dataset() {
            Some(dataset) => Observations::of(dataset, job.engine(), 0)?,
            None => {
                let summary = job.summary()?;
                (0..summary.shape.targets).map(|k| Observations::of_summary(summary, k)).collect()
            }
        };
        seen.into_iter()
            .map(|seen| Posterior::infer(job.options.clone(), self.clone(), seen))
            .collect()
    }

    fn is_linear(&self) -> bool {
        self.chooses_nothing()
    }

    fn describe(&self) -> String {
        let alpha = match self.prior.shape {
            PriorKind::Isotropic(alpha) => format!(", α = {alpha:?}"),
            _ => String::new(),
        };
        let beta = match self.noise.0 {
            NoiseKind::Known(beta) => format!(", β = {beta:?}"),
            _ => String::new(),
        };
        format!("Bayesian regression with {}{alpha}{beta}", self.in_words(true, false))
    }
}
