//! What ridge, the lasso and the elastic net share: the penalty, the path and the choice of λ.

mod choice;
mod deviance;
mod grid;
mod lasso;
mod leave_one_out;
mod path;
mod printing;
mod ridge;
mod search;

use std::fmt::Debug;
use std::sync::Arc;

use linreg_core::{Error, Result};
use linreg_engine::data::Factor;
use linreg_engine::solve::{Method, PenaltyScale, Sample};

pub use self::lasso::{ElasticNet, ElasticNetFit, L1, Lasso, LassoFit, Mixed};
pub use self::path::Path;
pub use self::ridge::{L2, Ridge, RidgeFit};
use crate::check;
use crate::family::Family;
use crate::fit::{Estimator, Fit, Job, Model, Predictor, Provenance, Shared};
use crate::quadratic::Shrunk;
use crate::resample::{Curve, Folds};
use crate::sealed::Sealed;

/// The strength of a penalty, and what it measures. A bare number is λ on the raw slopes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Penalty {
    /// The strength λ of the penalty.
    pub lambda: f64,
    /// Whether the penalty acts on each slope times its column's standard deviation (divisor n), or
    /// root mean square if there is no intercept.
    pub is_standardized: bool,
    /// Whether an elastic net's squared term is also divided by the target's scale, as it must be
    /// for the unit of the target not to matter. With a [`Family`] it never is.
    pub scales_target: bool,
    /// Whether the intercept is shrunk like a slope.
    pub covers_intercept: bool,
    /// If ridge charges a spline for its roughness, as it does when it chooses λ itself, what the
    /// spline's line costs as a share of a standardised slope.
    pub line_share: Option<f64>,
    /// The factor that multiplies λ for each slope, or `None` if all are 1.
    pub factors: Option<Arc<[f64]>>,
}

impl From<f64> for Penalty {
    fn from(lambda: f64) -> Self {
        Self {
            lambda,
            is_standardized: false,
            scales_target: false,
            covers_intercept: false,
            line_share: None,
            factors: None,
        }
    }
}

impl Penalty {
    fn scale(&self, job: &Job<'_>) -> PenaltyScale {
        PenaltyScale {
            factors: self.factors.clone(),
            ..job.options.penalty_scale(self.is_standardized)
        }
    }
}

/// The shape of a penalty: [`L2`], [`L1`] or [`Mixed`].
pub trait Norm: Sealed + Clone + Debug + Send + Sync {
    /// The share of the penalty that is L1, or `None` for ridge.
    #[doc(hidden)]
    fn l1_ratio(&self) -> Option<f64>;
}

/// The [`Estimator`] of [`Ridge`], [`Lasso`] and [`ElasticNet`].
#[derive(Clone, Debug)]
pub struct PenalisedOptions<N> {
    pub(crate) norm: N,
    pub(crate) penalty: Penalty,
    pub(crate) strength: Strength,
    /// `None` means leave-one-out for ridge with no family, and otherwise the default folds.
    pub(crate) criterion: Option<Criterion>,
    pub(crate) prefers_simplest: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Strength {
    Given,
    Auto,
    Among(Arc<[f64]>),
}

#[derive(Clone, Debug)]
pub(crate) enum Criterion {
    LeaveOneOut,
    Generalized,
    Folds(Folds),
}

/// What a penalised [`Fit`] has beyond any other.
#[derive(Clone, Debug)]
pub struct PenalisedDetails<N> {
    pub(crate) norm: N,
    pub(crate) penalty: Penalty,
    /// The effective degrees of freedom.
    pub(crate) dof: f64,
    pub(crate) choice: Option<Arc<(Curve, String)>>,
}

/// The fits of one dataset at any λ.
trait PathSolver: Sync {
    /// The sample in whose units the fits of a [`path`](Self::path) are.
    fn sample(&self) -> Result<Sample>;

    /// The values of λ that are worth trying, from the largest down. Each `depth` reaches smaller
    /// values than the one before, until the grid can go no further.
    fn grid(&self, target: usize, depth: u32) -> Result<Vec<f64>>;

    /// Whether a weaker penalty than that of a fit from [`path`](Self::path) would explain
    /// significantly more, so that a grid must not end there.
    fn falls_short(&self, _target: usize, _fit: &Shrunk) -> bool {
        false
    }

    /// The fit at each λ. Error bounds are needed only if the fits `are_kept`.
    fn path(&self, target: usize, lambdas: &[f64], are_kept: bool) -> Result<Vec<Shrunk>>;

    /// The fit at `lambda` of the given target, or of every target if `None`.
    fn fits(&self, target: Option<usize>, lambda: f64) -> Result<(Provenance, Vec<Shrunk>)>;
}

impl<N: Norm> PenalisedOptions<N> {
    fn model(norm: N, penalty: Penalty, strength: Strength) -> Model<Self> {
        Model::with(Self { norm, penalty, strength, criterion: None, prefers_simplest: false })
    }

    fn criterion(&self, family: Option<Family>) -> Criterion {
        match (&self.criterion, self.norm.l1_ratio(), family) {
            (Some(criterion), ..) => criterion.clone(),
            (None, None, None) => Criterion::LeaveOneOut,
            (None, ..) => Criterion::Folds(Folds::default()),
        }
    }

    /// Refuses any option that chooses λ, for a model whose λ is given.
    fn check_nothing_chooses(&self) -> Result<()> {
        let argument = match self.criterion {
            Some(Criterion::Generalized) => "generalized",
            Some(_) => "folds",
            None if self.prefers_simplest => "one_standard_error",
            None => return Ok(()),
        };
        let problem = "is for choosing λ, but λ was given; use auto() or among(), or \
                       cross_validate to score this λ";
        Err(Error::Unsuitable { argument, problem })
    }

    fn auto(norm: N) -> Model<Self> {
        let scales_target = norm.l1_ratio().is_some_and(|ratio| ratio < 1.0);
        let line_share = norm.l1_ratio().is_none().then_some(0.0);
        Self::model(
            norm,
            Penalty { is_standardized: true, scales_target, line_share, ..Penalty::from(0.0) },
            Strength::Auto,
        )
    }

    fn among(norm: N, lambdas: &[f64]) -> Model<Self> {
        Self::model(norm, Penalty::from(0.0), Strength::Among(lambdas.into()))
    }

    fn solver<'a>(&'a self, job: &'a Job<'a>) -> Result<Box<dyn PathSolver + 'a>> {
        self.check_factors(job)?;
        if let Some(family) = job.options.family {
            self.check_suits_a_family(family, job)?;
            let ratio = self.norm.l1_ratio();
            return Ok(Box::new(deviance::DevianceSolver::new(job, family, &self.penalty, ratio)?));
        }
        Ok(match self.norm.l1_ratio() {
            Some(ratio) => Box::new(lasso::ElasticNetSolver::new(job, &self.penalty, ratio)?),
            None => Box::new(ridge::Ridges::new(job, &self.penalty)?),
        })
    }

    /// Refuses the options that hold only for normal noise.
    fn check_suits_a_family(&self, family: Family, job: &Job<'_>) -> Result<()> {
        let (argument, problem) = match self.criterion {
            Some(Criterion::Generalized) => {
                ("generalized", "needs normal noise; with a family, choose λ by folds")
            }
            _ if family.estimates_theta() => (
                "θ",
                "is not estimated under a penalty; give it, by negative_binomial_with or --theta",
            ),
            _ if job.options.method != Method::Auto => {
                ("the method", "must be Method::Auto for a penalty with a family")
            }
            _ => return Ok(()),
        };
        Err(Error::Unsuitable { argument, problem })
    }

    fn check_factors(&self, job: &Job<'_>) -> Result<()> {
        let Some(factors) = &self.penalty.factors else { return Ok(()) };
        check::length("penalty_factors", factors.len(), job.shape().features, "one for each slope")
    }

    fn finished(
        &self,
        shared: &Arc<Shared>,
        fit: Shrunk,
        lambda: f64,
    ) -> Result<Fit<PenalisedDetails<N>>> {
        let scales_target = self.penalty.scales_target
            && self.penalty.is_standardized
            && shared.options.family.is_none();
        let penalty = Penalty { lambda, scales_target, ..self.penalty.clone() };
        let details =
            PenalisedDetails { norm: self.norm.clone(), penalty, dof: fit.dof, choice: None };
        Ok(Predictor::new(Arc::clone(shared), fit.estimate)?.with(details))
    }
}

impl<N: Norm> Sealed for PenalisedOptions<N> {}

impl<N: Norm> Estimator for PenalisedOptions<N> {
    type Details = PenalisedDetails<N>;

    fn check(&self) -> Result<()> {
        check::not_negative("lambda", self.penalty.lambda)?;
        check::not_negative("line_share", self.penalty.line_share.unwrap_or(0.0))?;
        let ratio = self.norm.l1_ratio().unwrap_or(0.0);
        check::that((0.0..=1.0).contains(&ratio), "l1_ratio", ratio, "a number from 0 to 1")?;
        let factors = self.penalty.factors.as_deref().unwrap_or_default();
        check::each("penalty_factors", factors, |factor| factor >= 0.0, "zero or more")?;
        match &self.strength {
            Strength::Among(lambdas) if lambdas.is_empty() => {
                Err(Error::Unsuitable { argument: "lambdas", problem: "is empty" })
            }
            Strength::Among(lambdas) => check::none_negative("lambdas", lambdas),
            Strength::Given => self.check_nothing_chooses(),
            Strength::Auto => Ok(()),
        }
    }

    fn clusters(&self) -> &[Factor] {
        match &self.criterion {
            Some(Criterion::Folds(folds)) => folds.clusters(),
            _ => &[],
        }
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<Fit<PenalisedDetails<N>>>> {
        if !matches!(self.strength, Strength::Given) {
            return match self.choose_and_fit(job) {
                // A row that alone determines a spline's free line cannot be predicted from the others.
                Err(Error::Unsuitable { argument: "lambda", .. })
                    if self.penalty.line_share == Some(0.0) =>
                {
                    let penalty =
                        Penalty { line_share: Some(ridge::SHRUNK_LINE), ..self.penalty.clone() };
                    Self { penalty, ..self.clone() }.choose_and_fit(job)
                }
                chosen => chosen,
            };
        }
        let (source, fits) = self.solver(job)?.fits(None, self.penalty.lambda)?;
        let shared = Shared::new(job.options.clone(), source);
        fits.into_iter().map(|fit| self.finished(&shared, fit, self.penalty.lambda)).collect()
    }

    fn needs_rows(&self) -> bool {
        !matches!(
            (&self.strength, &self.criterion),
            (Strength::Given, _) | (_, Some(Criterion::Generalized))
        )
    }

    fn holds_rows_out(&self) -> bool {
        !matches!(self.strength, Strength::Given)
    }

    fn is_linear(&self) -> bool {
        self.norm.l1_ratio().is_none() && matches!(self.strength, Strength::Given)
    }

    fn describe(&self) -> String {
        let name = match self.norm.l1_ratio() {
            None => "Ridge".to_owned(),
            Some(1.0) => "Lasso".to_owned(),
            Some(ratio) => format!("Elastic net of L1 ratio {ratio:?}"),
        };
        let slopes = if self.penalty.is_standardized { "standardised" } else { "raw" };
        let strength = match (&self.strength, self.criterion(None)) {
            (Strength::Given, _) => format!("= {:?}", self.penalty.lambda),
            (_, Criterion::LeaveOneOut) => "by leave-one-out".to_owned(),
            (_, Criterion::Generalized) => "by generalised cross-validation".to_owned(),
            (_, Criterion::Folds(_)) => "by cross-validation".to_owned(),
        };
        format!("{name} on {slopes} slopes, with λ {strength}")
    }
}

impl<N: Norm> Model<PenalisedOptions<N>> {
    /// Puts the deviance of a [`Family`] in place of the RSS, so that a lasso minimises
    /// deviance/(2n) + λ‖slopes‖₁, and ridge deviance + λ‖slopes‖². Under `auto()` and `among()`, λ
    /// has the least held-out deviance, by default over ten shuffled folds.
    ///
    /// Each step of a proximal Newton method reads the rows, so a summary cannot be fitted. Rows
    /// that penalised columns separate all stay. If unpenalised columns separate some, as at λ = 0,
    /// fitting fails with [`Error::Separated`]. A negative binomial's θ must be given.
    ///
    /// ```
    /// use linreg::{Family, Lasso};
    ///
    /// // Hours of study, and whether each student passed. The hours separate the outcomes.
    /// let (hours, passed) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
    /// let fit = Lasso::new(0.1).family(Family::binomial()).fit(&hours, &passed)?;
    /// assert_eq!(format!("{:.2?}", fit.predict(&[3.5])?), "[0.50]");
    /// # Ok::<(), linreg::Error>(())
    /// ```
    pub fn family(mut self, family: Family) -> Self {
        self.options.family = Some(family);
        // A free line could separate the targets, so a spline's line is shrunk too.
        if self.estimator.penalty.line_share == Some(0.0) {
            self.estimator.penalty.line_share = Some(ridge::SHRUNK_LINE);
        }
        // This names the criterion for `describe`, which does not see the family.
        if !matches!(self.estimator.strength, Strength::Given) {
            self.estimator.criterion = Some(self.estimator.criterion(Some(family)));
        }
        self
    }

    /// `true` penalises standardised slopes, so that no unit changes a prediction, and `false` raw
    /// ones. The default is `true` under `auto()`, and `false` for a λ given as a number.
    /// Coefficients are always reported in raw units.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.estimator.penalty.is_standardized = standardize;
        self
    }

    /// Penalises the intercept like a slope, as textbooks do. The fit then depends on the origins
    /// of `x` and `y`.
    pub fn penalize_intercept(mut self, penalize: bool) -> Self {
        self.estimator.penalty.covers_intercept = penalize;
        self
    }

    /// Multiplies λ by a factor for each slope. A factor of zero leaves a slope free, and an
    /// infinite one leaves its column out.
    pub fn penalty_factors(mut self, factors: impl AsRef<[f64]>) -> Self {
        self.estimator.penalty.factors = Some(factors.as_ref().into());
        self
    }

    /// Chooses λ by cross-validation on these folds, under `auto()` or `among()`.
    pub fn folds(mut self, folds: Folds) -> Self {
        self.estimator.criterion = Some(Criterion::Folds(folds));
        self
    }

    /// Chooses the largest λ whose error is within one standard error of the least.
    pub fn one_standard_error(mut self) -> Self {
        self.estimator.prefers_simplest = true;
        self
    }
}

impl<N: Norm> Fit<PenalisedDetails<N>> {
    /// The penalty that was used. The model's `new` accepts it, and gives the same fit again.
    pub fn penalty(&self) -> Penalty {
        self.details.penalty.clone()
    }

    /// The error at each λ that was tried, if λ was chosen.
    pub fn curve(&self) -> Option<&Curve> {
        self.details.choice.as_ref().map(|choice| &choice.0)
    }

    /// How λ was chosen, in words.
    pub(crate) fn chosen_by(&self) -> Option<&str> {
        self.details.choice.as_ref().map(|choice| choice.1.as_str())
    }

    pub(crate) fn ratio(&self) -> Option<f64> {
        self.details.norm.l1_ratio()
    }
}
