//! Minimises any smooth, convex loss.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use linreg_core::{Error, Result, WeightKind};
use linreg_engine::data::{Dataset, Factor};
use linreg_engine::num::Dd;
use linreg_engine::solve::{Estimate, Factorization, Method, Moments, Solution};

use crate::fit::{Estimator, Fit, Job, Model, Provenance};
use crate::inference::{Covariance, Inference, Inferential, NoiseModel, Sandwich};
use crate::limits;
use crate::optimize::{Loss, MOST_STEPS, Newton, Point, zero_predictions};
use crate::resample::HeldOut;
use crate::sealed::Sealed;
use crate::text::{number, printable};

/// Minimises Σ wₙ·loss(yₙ, intercept + slopesᵀxₙ), for a [`Loss`] of your own.
///
/// Each step of Newton's method reads the rows once or twice, and copies none. Standard errors are HC1, or
/// classical if the loss [is a likelihood](Loss::is_likelihood). Cross-validation scores the mean
/// loss. Predictions, residuals and R² are those of the linear predictor itself.
///
/// ```
/// use linreg::{Derivatives, Loss, MEstimator};
///
/// /// Quadratic near zero and linear far from it, so that an outlier has little pull.
/// #[derive(Debug)]
/// struct PseudoHuber;
///
/// impl Loss for PseudoHuber {
///     fn at(&self, target: f64, prediction: f64) -> Derivatives {
///         let (error, root) = (prediction - target, (prediction - target).hypot(1.0));
///         Derivatives { value: root - 1.0, slope: error / root, curvature: root.powi(-3) }
///     }
/// }
///
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 500.0, 7.0, 9.0]);
/// let fit = MEstimator::new(PseudoHuber).fit(&x, &y)?;
/// assert_eq!(format!("{:.2?}", fit.coefficients()), "[1.26, 2.00]");
/// # Ok::<(), linreg::Error>(())
/// ```
pub type MEstimator = Model<MEstimatorOptions>;

/// A fitted [`MEstimator`].
pub type MEstimatorFit = Fit<MEstimatorDetails>;

/// The [`Estimator`] of [`MEstimator`].
#[derive(Clone, Debug)]
pub struct MEstimatorOptions {
    pub(crate) loss: Arc<dyn Loss>,
    covariance: Option<Covariance>,
}

/// What an [`MEstimatorFit`] has beyond any other [`Fit`].
#[derive(Clone, Debug)]
pub struct MEstimatorDetails {
    pub(crate) name: String,
    pub(crate) loss: f64,
    /// The factored Hessian at the minimum, and the estimate in the Hessian's scaled units.
    pub(crate) hessian: Arc<(Factorization, Estimate)>,
    pub(crate) sandwich: Option<Arc<Sandwich>>,
}

impl MEstimator {
    /// An M-estimator that minimises `loss`, with an intercept.
    pub fn new(loss: impl Loss) -> Self {
        Self::with(MEstimatorOptions { loss: Arc::new(loss), covariance: None })
    }

    /// Chooses the covariance of the coefficients. `Classical` needs a loss that is a likelihood.
    pub fn covariance(mut self, covariance: Covariance) -> Self {
        self.estimator.covariance = Some(covariance);
        self
    }
}

impl MEstimatorFit {
    /// The weighted sum of the rows' losses, at the minimum.
    pub fn total_loss(&self) -> f64 {
        self.details.loss
    }
}

impl Sealed for MEstimatorOptions {}

impl Estimator for MEstimatorOptions {
    type Details = MEstimatorDetails;

    fn check(&self) -> Result<()> {
        if self.covariance == Some(Covariance::Classical) && !self.loss.is_likelihood() {
            return Err(Error::Unsuitable {
                argument: "Covariance::Classical",
                problem: "needs a loss that is a likelihood",
            });
        }
        Ok(())
    }

    fn clusters(&self) -> &[Factor] {
        self.covariance.as_ref().map_or(&[], Covariance::clusters)
    }

    fn check_size(&self, dataset: &Dataset<'_>, targets: usize) -> Result<()> {
        limits::check_summary(dataset.ncols())?;
        limits::check_separate_fits(dataset.ncols(), dataset.features(), targets)
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<MEstimatorFit>> {
        (0..job.shape().targets).map(|target| self.fit_target(job, target)).collect()
    }

    fn needs_rows(&self) -> bool {
        true
    }

    fn loss(&self) -> Option<&dyn Loss> {
        Some(&*self.loss)
    }

    fn describe(&self) -> String {
        format!(
            "M-estimation of the loss {:?}{}",
            self.loss,
            Covariance::describe(self.covariance.as_ref())
        )
    }
}

impl MEstimatorOptions {
    fn fit_target(&self, job: &Job<'_>, target: usize) -> Result<MEstimatorFit> {
        let (dataset, problem) =
            (&job.rows("MEstimator")?.with_target(target), job.least_squares());
        let summary = job.summary()?.with_target(target);
        let Solution { factorization, estimates, .. } = summary.solve(problem, Some(dataset))?;
        let (sample, rank) = (&factorization.sample, factorization.rank);
        let moments = &Moments::of(&summary.sums, summary.shape.clone(), sample.intercept);
        let newton =
            Newton { loss: &*self.loss, dataset, problem, moments, sample, rank, held: None };
        newton
            .predicted(&zero_predictions(dataset, moments.tally.rows)?)
            .check_targets(|y| self.loss.check(y))?;
        let start = self.start(&newton, &estimates[0])?;
        let advice = "the loss may have no minimum, as where some columns separate two classes";
        let (minimum, _) = newton.descend(start, MOST_STEPS, 1e-13)?.converged(advice)?;
        let [loss, ..] =
            newton.predicted(&newton.predictions(&minimum.estimate)?).loss_totals(&*self.loss);

        let is_classical =
            self.loss.is_likelihood() && dataset.weight_kind() != Some(WeightKind::Sampling);
        let default = if is_classical { &Covariance::Classical } else { &Covariance::Hc1 };
        let robust = Some(self.covariance.as_ref().unwrap_or(default))
            .filter(|&kind| *kind != Covariance::Classical && !job.is_trial);
        // One more Newton step is solved, but not taken, for the Hessian and the scores.
        let working = newton.working_rows(&minimum);
        let mut estimate = minimum.estimate;
        let mut step = problem.solve_tall(&working, Method::Auto)?;
        let sandwich = robust
            .map(|kind| Sandwich::of(problem, &working, moments.tally, &mut step, kind))
            .transpose()?;
        drop(working);
        step.factorization.sample.tally = moments.tally;
        let restated = estimate.clone().converted(
            &factorization.sample,
            &step.factorization.sample,
            step.estimates[0].unit(),
        );

        let misfit =
            HeldOut::summarised(&summary, job.engine()).error(0, |j| moments.unit(j), &estimate);
        estimate.rss = (misfit.rms / estimate.unit()).powi(2) * moments.weight.hi;
        let details = MEstimatorDetails {
            name: format!("{:?}", self.loss),
            loss: loss * moments.root_unit().squared(),
            hessian: Arc::new((step.factorization, restated)),
            sandwich: sandwich.map(Arc::new),
        };
        Ok(job.predictor(Provenance::Factored(factorization), estimate)?.with(details))
    }

    /// The best of a constant, zero and least squares.
    fn start(&self, newton: &Newton<'_>, least_squares: &Estimate) -> Result<Point> {
        let (moments, unit) = (newton.moments, least_squares.unit());
        let constant = |level: f64| Estimate {
            intercept: Dd::from(if newton.sample.has_intercept() { level } else { 0.0 }) / unit,
            slopes: vec![Dd::ZERO; least_squares.slopes.len()],
            cancels: false,
            ..*least_squares
        };
        let mean = moments.means[moments.target(0)].hi * unit;
        let starts = [constant(self.loss.start(mean)), constant(0.0), least_squares.clone()];
        let problem = "or one of its derivatives is not finite at any starting point";
        newton.best(starts).ok_or(Error::Unsuitable { argument: "the loss", problem })
    }
}

impl Sealed for MEstimatorDetails {}

impl Inferential for MEstimatorDetails {
    fn inference(fit: &MEstimatorFit) -> Inference<'_> {
        let (factorization, estimate) = &*fit.details.hessian;
        let noise =
            fit.details.sandwich.as_deref().map_or(NoiseModel::Known(1.0), NoiseModel::Robust);
        Inference { estimate, factorization, noise }
    }
}

impl Display for MEstimatorFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "M-estimation: minimises the loss {}\n", printable(&self.details.name))?;
        self.write_tests(f)?;
        writeln!(f, "{}, loss {}", self.sample_size(), number(self.total_loss(), 6))?;
        self.write_accuracy_and_notes(f)
    }
}
