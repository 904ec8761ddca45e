//! Generalised linear models.
//!
//! [`likelihood`] prepares the rows, and [`maximum`] runs Newton's method on them. Where that does
//! not converge, [`separation`] finds the rows that are predicted perfectly, by a projection on a
//! [`cone`]. [`theta`], [`firth`] and [`prior`] each wrap the same method in an iteration of their own.

mod cone;
mod diagnostics;
mod firth;
pub(crate) mod likelihood;
mod maximum;
mod printing;
pub(crate) mod prior;
mod profile;
pub(crate) mod separation;
mod statistics;
mod theta;

use std::sync::Arc;

use linreg_core::{Error, Result, WeightKind};
use linreg_engine::data::{Dataset, Factor, Sketch};
use linreg_engine::num::Tally;
use linreg_engine::solve::{Estimate, Factorization};

pub use self::diagnostics::Residual;
use self::likelihood::Likelihood;
use self::maximum::Maximum;
use self::separation::Separated;
use crate::family::Family;
use crate::fit::{Estimator, Fit, Job, Model, Options, Predictor, Provenance, Shared};
use crate::inference::{Covariance, Sandwich};
use crate::sealed::Sealed;
use crate::{check, limits};

/// A generalised linear model: the target comes from a [`Family`], and a function of its mean is
/// linear in the coefficients. It is fitted by maximum likelihood, with no start to give.
///
/// Each step of Newton's method is one weighted least-squares pass, which copies no rows. Rows that
/// can be predicted perfectly are [left out](GlmFit::separated_rows). docs/families.md is the guide.
///
/// ```
/// // Beetles that were killed, and that survived, at eight doses of carbon disulphide (Bliss, 1935).
/// let log_dose = [1.6907, 1.7242, 1.7552, 1.7842, 1.8113, 1.8369, 1.8610, 1.8839];
/// let outcomes = [[6, 53], [13, 47], [18, 44], [28, 28], [52, 11], [53, 6], [61, 1], [60, 0]];
/// let fit = linreg::Glm::logistic().fit(&log_dose, &outcomes)?;
/// assert_eq!(format!("{:.2?} {:.2}", fit.coefficients(), fit.deviance()), "[-60.72, 34.27] 11.23");
/// assert_eq!(format!("{:.2?}", fit.predict(&[1.8])?), "[0.72]");
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Glm = Model<GlmOptions>;

/// A fitted [`Glm`].
pub type GlmFit = Fit<GlmDetails>;

/// The [`Estimator`] of [`Glm`].
#[derive(Clone, Debug)]
pub struct GlmOptions {
    pub(crate) covariance: Option<Covariance>,
    pub(crate) criterion: Criterion,
}

/// What the coefficients maximise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Criterion {
    Likelihood,
    /// The likelihood times Jeffreys' prior.
    Firth,
    /// The posterior under a normal prior on the standardised slopes, of this precision if given.
    Posterior(Option<f64>),
}

/// What a [`GlmFit`] has beyond any other [`Fit`].
#[derive(Clone, Debug)]
pub struct GlmDetails {
    pub(crate) criterion: Criterion,
    /// The factored information matrix, and the estimate in its scaled units, whose RSS is Pearson's χ².
    pub(crate) information: Arc<(Factorization, Estimate)>,
    pub(crate) sandwich: Option<Arc<Sandwich>>,
    pub(crate) statistics: Statistics,
    /// Least squares on all usable rows, with their tally and sketch, by which a test knows the columns.
    pub(crate) least_squares: Arc<(Estimate, Tally, Sketch)>,
    /// The source rows that are predicted perfectly, and the coefficients that run to infinity for it.
    pub(crate) separated: Vec<usize>,
    pub(crate) infinite: Vec<usize>,
    /// The rows that were dropped because they had no cluster id.
    pub(crate) unclustered: Vec<usize>,
}

/// A statistic that does not apply is NaN.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Statistics {
    pub log_likelihood: f64,
    pub theta_std_error: f64,
    pub log_evidence: f64,
    pub effective_dof: f64,
}

impl Glm {
    /// The model of this family, with an intercept.
    pub fn new(family: Family) -> Self {
        let mut model =
            Self::with(GlmOptions { covariance: None, criterion: Criterion::Likelihood });
        model.options.family = Some(family);
        model
    }

    /// Logistic regression: the [binomial](Family::binomial) family with the logit link.
    pub fn logistic() -> Self {
        Self::new(Family::binomial())
    }

    /// Poisson regression, with the log link.
    pub fn poisson() -> Self {
        Self::new(Family::poisson())
    }

    /// Chooses the covariance of the coefficients. By default it is the inverse of the expected
    /// information, or HC1 under [`Weighted::sampling`](crate::Weighted::sampling).
    pub fn covariance(mut self, covariance: Covariance) -> Self {
        self.estimator.covariance = Some(covariance);
        self
    }

    /// Applies Firth's correction to logistic or Poisson regression. It removes most of the bias of
    /// a small sample, and gives finite coefficients under separation, so that every row stays.
    pub fn firth(mut self) -> Self {
        self.estimator.criterion = Criterion::Firth;
        self
    }

    /// Gives the standardised slopes a normal prior about zero, and the intercept a flat one. The
    /// fit is the Laplace approximation to the posterior (Bishop, PRML, section 4.5), and the
    /// evidence chooses the prior's precision α. The family must have no dispersion to estimate.
    pub fn bayesian(mut self) -> Self {
        self.estimator.criterion = Criterion::Posterior(None);
        self
    }

    /// Like [`bayesian`](Self::bayesian), with a given precision α for each standardised slope.
    pub fn prior_precision(mut self, alpha: f64) -> Self {
        self.estimator.criterion = Criterion::Posterior(Some(alpha));
        self
    }
}

impl Sealed for GlmOptions {}

impl Estimator for GlmOptions {
    type Details = GlmDetails;

    fn check(&self) -> Result<()> {
        let Criterion::Posterior(alpha) = self.criterion else { return Ok(()) };
        alpha.map_or(Ok(()), |alpha| check::positive("alpha", alpha))?;
        let problem = "is not for a posterior, which has its own";
        self.covariance
            .as_ref()
            .map_or(Ok(()), |_| Err(Error::Unsuitable { argument: "covariance", problem }))
    }

    fn clusters(&self) -> &[Factor] {
        self.covariance.as_ref().map_or(&[], Covariance::clusters)
    }

    fn check_size(&self, dataset: &Dataset<'_>, targets: usize) -> Result<()> {
        limits::check_summary(dataset.ncols())?;
        limits::check_separate_fits(dataset.ncols(), dataset.features(), targets)
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<GlmFit>> {
        (0..job.shape().targets).map(|target| self.fit_target(job, target)).collect()
    }

    fn needs_rows(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        let name = match self.criterion {
            Criterion::Likelihood => "Generalised linear model".to_owned(),
            Criterion::Firth => "Generalised linear model, with Firth's correction".to_owned(),
            Criterion::Posterior(None) => "Bayesian generalised linear model".to_owned(),
            Criterion::Posterior(Some(alpha)) => {
                format!("Bayesian generalised linear model, with α = {alpha:?}")
            }
        };
        name + &Covariance::describe(self.covariance.as_ref())
    }
}

impl GlmOptions {
    fn fit_target(&self, job: &Job<'_>, target: usize) -> Result<GlmFit> {
        let dataset = job.rows("a generalised linear model")?.with_target(target);
        let family = job.options.family.unwrap_or(Family::binomial());
        self.criterion.check(family, dataset.weight_kind())?;
        let default =
            (dataset.weight_kind() == Some(WeightKind::Sampling)).then_some(&Covariance::Hc1);
        let robust = self.covariance.as_ref().or(default);
        let robust = robust.filter(|&kind| *kind != Covariance::Classical && !job.is_trial);

        let likelihood = Likelihood::of(family, dataset, job.least_squares())?;
        let maximum = match self.criterion {
            Criterion::Likelihood => likelihood.maximum(robust)?,
            Criterion::Firth => likelihood.firth_maximum(robust)?,
            Criterion::Posterior(alpha) => likelihood.posterior_mode(alpha, job.options)?,
        };
        let Maximum {
            family,
            criterion,
            estimate,
            information,
            sandwich,
            statistics,
            separated: Separated { rows: separated, infinite },
        } = maximum;
        let Likelihood { mut factorization, least_squares, .. } = likelihood;
        let sketch = if job.is_trial { Sketch::default() } else { dataset.sketch(0) };
        let least_squares = Arc::new((least_squares, factorization.sample.tally, sketch));
        factorization.sample.tally = information.0.sample.tally;
        factorization.sample.nrows -= separated.len();
        factorization.sample.route = information.0.sample.route;
        let provenance = match criterion {
            Criterion::Posterior(_) => Provenance::Unfactored(factorization.sample),
            _ => Provenance::Factored(factorization),
        };
        let options = Options { family: Some(family), ..job.options.clone() };
        Ok(Predictor::new(Shared::new(options, provenance), estimate)?.with(GlmDetails {
            criterion,
            information: Arc::new(information),
            sandwich: sandwich.map(Arc::new),
            statistics,
            least_squares,
            separated,
            infinite,
            unclustered: job.dropped.to_vec(),
        }))
    }
}

impl Criterion {
    fn check(self, family: Family, weight_kind: Option<WeightKind>) -> Result<()> {
        let is_canonical = [Family::binomial(), Family::poisson()].contains(&family);
        match self {
            Self::Firth if !is_canonical => {
                let problem =
                    "is for the binomial with the logit link and the Poisson with the log link";
                Err(Error::Unsuitable { argument: "Firth's correction", problem })
            }
            Self::Posterior(_) if family.estimates_dispersion() || family.estimates_theta() => {
                let problem = "needs a family with no dispersion or θ to estimate";
                Err(Error::Unsuitable { argument: "a prior", problem })
            }
            Self::Posterior(_) => check::not_sampling(weight_kind),
            _ => Ok(()),
        }
    }
}
