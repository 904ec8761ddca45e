//! Quantile regression, solved exactly as a linear programme.

mod bootstrap;
mod density;
mod descent;
mod line;
mod simplex;
mod solver;
mod vertex;

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, Matrix, Result, Target};
use linreg_engine::data::Dataset;
use linreg_engine::solve::{Estimate, Factorization};

pub(crate) use self::bootstrap::Resampling;
pub(super) use self::solver::QuantileSolver;
use super::whitened::{
    self, Errors, Weighting, WhitenedCovariance, WhitenedRows, is_perfect, least_squares_start,
};
use crate::distribution::Predictive;
use crate::fit::{Estimator, Fit, Fits, Job, Model, Provenance};
use crate::inference::{Inference, Inferential};
use crate::optimize::{Derivatives, Loss};
use crate::sealed::Sealed;
use crate::text::number;
use crate::{check, limits};

pub(super) const TIES_NOTE: &str =
    "\nNote: other coefficients have the same loss; these are midway between some of them.";

/// Fits a conditional quantile τ, such as the median, by minimising the check loss
/// Σ wₙ·rₙ·(τ − \[rₙ < 0\]) exactly.
///
/// A wild target does not move the fit, but a wild row of `x` can: for those, see
/// [`Mm`](crate::Mm). Weights multiply each term, and sigmas divide each residual. Standard errors
/// are `nid`, which allow the noise to differ from row to row and take two more fits.
/// Cross-validation scores the mean check loss. A fit takes about ten passes, and holds a few
/// numbers a row and O(√(NM)) rows of the design.
///
/// ```
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 5.0, 700.0, 9.0]);
/// assert_eq!(linreg::Quantile::new(0.5).fit(&x, &y)?.coefficients(), [1.0, 2.0]);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Quantile = Model<QuantileOptions>;

/// A fitted [`Quantile`].
pub type QuantileFit = Fit<QuantileDetails>;

/// The [`Estimator`] of [`Quantile`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QuantileOptions {
    pub(crate) loss: CheckLoss,
    pub(crate) errors: QuantileErrors,
}

/// How the standard errors of a quantile are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum QuantileErrors {
    Nid,
    Bootstrap(Resampling),
    Omitted,
}

/// The check loss of a quantile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CheckLoss(pub f64);

/// What a [`QuantileFit`] has beyond any other [`Fit`].
#[derive(Clone, Debug)]
pub struct QuantileDetails {
    pub(crate) quantile: f64,
    pub(crate) loss: f64,
    /// Whether the optimum was seen not to be unique.
    pub(crate) has_ties: bool,
    pub(crate) errors: Arc<Errors>,
    /// The coefficients of each refit of a bootstrap, a row for each.
    pub(crate) draws: Option<Arc<Matrix>>,
}

impl Quantile {
    /// Regression of the `quantile` τ, which must be strictly between 0 and 1. The median is 0.5.
    pub fn new(quantile: f64) -> Self {
        Self::with(QuantileOptions { loss: CheckLoss(quantile), errors: QuantileErrors::Nid })
    }

    /// Takes standard errors from so many refits, in which each observation has a random
    /// exponential weight. The fit then has [`bootstrap_intervals`](Fit::bootstrap_intervals).
    pub fn bootstrap_errors(mut self, resamples: usize, seed: u64) -> Self {
        self.estimator.errors = QuantileErrors::Bootstrap(Resampling { resamples, seed });
        self
    }

    /// Skips the standard errors, which are then NaN. That saves about half of the time.
    pub fn without_errors(mut self) -> Self {
        self.estimator.errors = QuantileErrors::Omitted;
        self
    }

    /// Fits each of `quantiles`, in place of the model's own, sharing the work that they have in
    /// common. Each is fitted on its own, so two fits can cross.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), or unless there are quantiles, all strictly between 0 and 1.
    pub fn fit_quantiles<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        quantiles: &[f64],
    ) -> Result<Fits<QuantileDetails>> {
        if quantiles.is_empty() {
            return Err(Error::Empty { argument: "quantiles", nrows: 0, ncols: 1 });
        }
        check::each("quantiles", quantiles, is_quantile, EXPECTED_QUANTILE)?;
        self.with_job(x.lend("x")?.view(), y.lend_target()?.view(), |job| {
            let dataset = job.rows("Quantile")?;
            limits::check_separate_fits(dataset.nrows(), dataset.features(), quantiles.len())?;
            self.estimator.fit_target(job, 0, quantiles).map(Fits)
        })
    }
}

const EXPECTED_QUANTILE: &str = "a number between 0 and 1, such as 0.5 for the median";

fn is_quantile(value: f64) -> bool {
    value > 0.0 && value < 1.0
}

impl QuantileFit {
    /// The quantile τ that was fitted.
    pub fn quantile(&self) -> f64 {
        self.details.quantile
    }

    /// The check loss Σ wₙ·rₙ·(τ − \[rₙ < 0\]) at the minimum.
    pub fn total_loss(&self) -> f64 {
        self.details.loss
    }

    /// The percentile interval (low, high) of each coefficient over the refits of the bootstrap,
    /// at a `level` such as 0.95. That of an aliased coefficient is NaN.
    ///
    /// # Errors
    ///
    /// Unless the model had [`bootstrap_errors`](Model::bootstrap_errors), and `level` is strictly
    /// between 0 and 1.
    pub fn bootstrap_intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        check::probability("level", level)?;
        let problem = "needs a fit with .bootstrap_errors(resamples, seed)";
        let refusal = Error::Unsuitable { argument: "bootstrap_intervals", problem };
        let interval = |(index, draws): (usize, &[f64])| {
            if self.predictor.is_aliased(index) || self.df_residual() == 0.0 {
                (f64::NAN, f64::NAN)
            } else {
                bootstrap::percentile_interval(draws, level)
            }
        };
        Ok(self
            .details
            .draws
            .as_ref()
            .ok_or(refusal)?
            .columns()
            .enumerate()
            .map(interval)
            .collect())
    }

    /// The fitted quantile at each row of `x`, with its [`mean_interval`](Predictive::mean_interval).
    /// One quantile says nothing of the spread of a new observation, so what depends on that is NaN.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        self.predictive_with_noise(x.lend("x")?.view(), f64::NAN)
    }
}

impl CheckLoss {
    fn slope(self, residual: f64) -> f64 {
        if residual < 0.0 { self.0 - 1.0 } else { self.0 }
    }
}

impl Loss for CheckLoss {
    fn at(&self, target: f64, prediction: f64) -> Derivatives {
        let slope = self.slope(target - prediction);
        Derivatives { value: slope * (target - prediction), slope: -slope, curvature: 0.0 }
    }
}

impl Sealed for QuantileOptions {}

impl Estimator for QuantileOptions {
    type Details = QuantileDetails;

    fn check(&self) -> Result<()> {
        check::that(is_quantile(self.loss.0), "quantile", self.loss.0, EXPECTED_QUANTILE)?;
        let QuantileErrors::Bootstrap(Resampling { resamples, .. }) = self.errors else {
            return Ok(());
        };
        check::count("resamples", resamples, 2..=limits::MAX_REPEATS, "to measure a spread")
    }

    fn check_size(&self, dataset: &Dataset<'_>, targets: usize) -> Result<()> {
        whitened::check_size(dataset)?;
        limits::check_separate_fits(dataset.nrows(), dataset.features(), targets)
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<QuantileFit>> {
        let fit = |target| Ok(self.fit_target(job, target, &[self.loss.0])?.swap_remove(0));
        (0..job.shape().targets).map(fit).collect()
    }

    fn needs_rows(&self) -> bool {
        true
    }

    fn loss(&self) -> Option<&dyn Loss> {
        Some(&self.loss)
    }

    fn describe(&self) -> String {
        let errors = match self.errors {
            QuantileErrors::Nid => String::new(),
            QuantileErrors::Bootstrap(Resampling { resamples, seed }) => {
                format!(", with errors from {resamples} resamples of seed {seed}")
            }
            QuantileErrors::Omitted => ", without errors".to_owned(),
        };
        format!("Regression of the quantile {:?}{errors}", self.loss.0)
    }
}

/// The fit of one quantile, in scaled units.
struct Solved {
    estimate: Estimate,
    loss: f64,
    has_ties: bool,
    covariance: WhitenedCovariance,
    draws: Option<Matrix>,
}

impl QuantileOptions {
    fn fit_target(
        &self,
        job: &Job<'_>,
        target: usize,
        quantiles: &[f64],
    ) -> Result<Vec<QuantileFit>> {
        let dataset = job.rows("Quantile")?.with_target(target);
        let start = least_squares_start(job, target)?;
        let errors = if job.is_trial { QuantileErrors::Omitted } else { self.errors };
        let factorization = &start.factorization;
        let finish = |quantile: f64, solved: Solved| {
            let Solved { estimate, loss, has_ties, covariance, draws } = solved;
            let errors =
                Arc::new(Errors::new(&errors.name(), covariance, factorization, &estimate));
            let draws = draws.map(Arc::new);
            let predictor = job.predictor(Provenance::Factored(factorization.clone()), estimate)?;
            Ok(predictor.with(QuantileDetails { quantile, loss, has_ties, errors, draws }))
        };
        if is_perfect(&start) {
            let perfect = || errors.of_perfect_fit(factorization, &start.estimates[0]);
            return quantiles.iter().map(|&quantile| finish(quantile, perfect()?)).collect();
        }
        let mut rows = WhitenedRows::new(dataset, job.engine(), &start, Weighting::OfTerms(1.0))?;
        let solver = QuantileSolver::new(&rows)?;
        let fit = |&quantile: &f64| finish(quantile, errors.solve(&mut rows, &solver, quantile)?);
        quantiles.iter().map(fit).collect()
    }
}

impl QuantileErrors {
    fn name(self) -> String {
        match self {
            Self::Nid => "nid".to_owned(),
            Self::Bootstrap(own) => format!("bootstrap, of {} resamples", own.resamples),
            Self::Omitted => OMITTED.to_owned(),
        }
    }

    /// Moves `rows` to the fit of this quantile, and finds its errors.
    fn solve(
        self,
        rows: &mut WhitenedRows<'_>,
        solver: &QuantileSolver,
        quantile: f64,
    ) -> Result<Solved> {
        let has_ties = solver.minimise(rows, quantile)?;
        let (covariance, draws) = match self {
            Self::Nid if rows.design.size() > 0 => {
                (density::covariance(rows, solver, quantile)?, None)
            }
            Self::Bootstrap(resampling) => resampling
                .run(rows, quantile)
                .map(|(covariance, draws)| (covariance, Some(draws)))?,
            _ => (WhitenedCovariance::isotropic(f64::NAN, rows.factorization), None),
        };
        let loss = rows.total_loss(1.0, |r| r * CheckLoss(quantile).slope(r));
        Ok(Solved { estimate: rows.estimate(), loss, has_ties, covariance, draws })
    }

    /// The fit of any quantile to rows that have no residuals, which every refit would repeat.
    fn of_perfect_fit(self, factorization: &Factorization, estimate: &Estimate) -> Result<Solved> {
        let coefficients = estimate.coefficients(&factorization.sample)?;
        let draws = Matrix::from_fn(1, coefficients.len(), |_, j| coefficients[j]);
        let deviation = if self == Self::Omitted { f64::NAN } else { 0.0 };
        Ok(Solved {
            estimate: estimate.clone(),
            loss: 0.0,
            has_ties: false,
            covariance: WhitenedCovariance::isotropic(deviation, factorization),
            draws: matches!(self, Self::Bootstrap(_)).then_some(draws),
        })
    }
}

/// The printed kind of standard errors that were skipped.
const OMITTED: &str = "none";

impl Sealed for QuantileDetails {}

impl Inferential for QuantileDetails {
    fn inference(fit: &QuantileFit) -> Inference<'_> {
        fit.details.errors.inference(&fit.predictor)
    }
}

impl Display for QuantileFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        /// With fewer observations than this expected beyond a quantile, its errors are doubtful.
        const FEW: f64 = 5.0;
        writeln!(f, "Regression of the quantile {:?}\n", self.quantile())?;
        self.write_tests(f)?;
        writeln!(f, "{}, check loss {}", self.sample_size(), number(self.total_loss(), 6))?;
        self.write_accuracy_and_notes(f)?;
        f.write_str(if self.details.has_ties { TIES_NOTE } else { "" })?;
        let lacks_error =
            |(j, error): (usize, f64)| error.is_nan() && !self.predictor.is_aliased(j);
        if self.kind_of_errors() == OMITTED {
            Ok(())
        } else if self.std_errors().into_iter().enumerate().any(lacks_error) {
            f.write_str(
                "\nNote: some errors are undefined, as the rows near this quantile are too few or \
                 too often tied to show their density.",
            )
        } else if self.nobs() * self.quantile().min(1.0 - self.quantile()) < FEW {
            f.write_str("\nNote: few rows lie beyond this quantile, so its errors are unreliable.")
        } else {
            Ok(())
        }
    }
}
