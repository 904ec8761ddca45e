//! The rows of one target, checked against a family and ready for Newton's method.

use linreg_core::{Error, Result};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, Unit};
use linreg_engine::pass::Reweighted;
use linreg_engine::solve::{Estimate, Factorization, Method, Moments, Problem, Solution, Summary};

use crate::family::{Family, Link, NullModel};
use crate::optimize::working::{reweighting, with_source};
use crate::optimize::{Loss, Newton, Point, Predicted, zero_predictions};

pub(crate) struct Likelihood<'a> {
    pub family: Family,
    pub dataset: Dataset<'a>,
    pub problem: Problem<'a>,
    /// The sums of the rows under their own weights, and what least squares makes of them.
    pub summary: Summary,
    pub moments: Moments,
    pub factorization: Factorization,
    pub least_squares: Estimate,
    pub null: NullModel,
    /// A bound on the change in one row's prediction, over the length of a Newton step.
    pub reach: f64,
}

pub(crate) const REMEDIES: &str = "use Firth's correction or a prior";

/// The error of a fit in which no row is left once the separated ones are gone.
pub(crate) fn all_separated(advice: &'static str) -> Error {
    Error::Separated {
        reason: "every row can be predicted perfectly, so no finite coefficients fit best"
            .to_owned(),
        advice,
    }
}

impl<'a> Likelihood<'a> {
    pub fn of(family: Family, dataset: Dataset<'a>, problem: Problem<'a>) -> Result<Self> {
        Family::check_weights(dataset.weight_kind())?;
        let summary = Summary::of(&dataset, problem.engine)?;
        let Solution { factorization, mut estimates, .. } =
            summary.solve(problem, Some(&dataset))?;
        let moments =
            Moments::of(&summary.sums, summary.shape.clone(), factorization.sample.intercept);
        let predictions = &zero_predictions(&dataset, moments.tally.rows)?;
        let rows = Predicted { dataset: &dataset, predictions, root_unit: moments.root_unit() };
        rows.check_targets(|target| family.check_target(target))?;
        let null = NullModel::of(family, &rows, factorization.sample.has_intercept());
        let [lightness] = match dataset.weight_kind() {
            Some(_) => rows.sums(|run| [run.sum(|i| run.weights[i].powi(-2))]),
            None => [moments.root_unit().squared().size()],
        };
        let reach = dataset.ncols() as f64 * (moments.weight.hi * lightness).sqrt();
        let least_squares = estimates.swap_remove(0);
        Ok(Self {
            family,
            dataset,
            problem,
            summary,
            moments,
            factorization,
            least_squares,
            null,
            reach,
        })
    }

    /// The scaled null deviance under a `family` that may have another θ.
    pub fn null_under(&self, family: Family) -> Result<f64> {
        if family == self.family {
            return Ok(self.null.scaled_deviance);
        }
        let predictions = &zero_predictions(&self.dataset, self.moments.tally.rows)?;
        let rows =
            Predicted { dataset: &self.dataset, predictions, root_unit: self.moments.root_unit() };
        Ok(NullModel::of(family, &rows, self.factorization.sample.has_intercept()).scaled_deviance)
    }

    /// Why Newton's method may not have converged, and what to do.
    pub fn advice(&self) -> &'static str {
        match self.family.link {
            Link::Log if !self.family.is_binomial() => {
                "some rows are all but separated, so use a prior or fewer terms"
            }
            Link::Logit | Link::Probit | Link::Cloglog => {
                "some rows are all but separated, so use a prior or Firth's correction"
            }
            _ => {
                "the likelihood may be greatest where a mean leaves its range, so try the default link"
            }
        }
    }

    pub fn newton<'b>(&'b self, loss: &'b dyn Loss) -> Newton<'b> {
        let Factorization { sample, rank, .. } = &self.factorization;
        let Self { dataset, problem, moments, .. } = self;
        Newton { loss, dataset, problem: *problem, moments, sample, rank: *rank, held: None }
    }

    /// The estimate that has this intercept, if there is one, and no slopes.
    pub fn constant(&self, intercept: f64) -> Estimate {
        let unit = match self.family.link {
            Link::Identity | Link::Inverse => {
                Unit::near(self.family.link.of_mean(self.null.mean)).in_range()
            }
            _ => Unit::ONE,
        };
        Estimate {
            exponent: unit.exponent(),
            intercept: Dd::from(if self.factorization.sample.has_intercept() {
                intercept
            } else {
                0.0
            }) / unit,
            slopes: vec![Dd::ZERO; self.dataset.features()],
            rss: 0.0,
            total: self.moments.weight.hi,
            error: 0.0,
            underflow: 0.0,
            cancels: false,
            condition_number: None,
        }
    }

    /// A start for `newton`, which for many rows comes from a sample of them.
    pub fn start(&self, newton: &Newton<'_>) -> Result<Point> {
        let of_sample = newton.start_from_sample(|own| self.cold_start(own).ok());
        of_sample.map_or_else(|| self.cold_start(newton), Ok)
    }

    /// The better of the null model, and of one step from means that are near the targets.
    pub fn cold_start(&self, newton: &Newton<'_>) -> Result<Point> {
        let constant = self.constant(self.null.intercept);
        let best = match self.family.is_binomial() {
            true => newton.best([constant]).or_else(|| newton.best(self.near_the_targets(newton))),
            false => newton.best([constant].into_iter().chain(self.near_the_targets(newton))),
        };
        let problem =
            "gives some row a mean outside the family's range at every start; use the default link";
        best.ok_or(Error::Unsuitable { argument: "the link", problem })
    }

    fn near_the_targets(&self, newton: &Newton<'_>) -> Option<Estimate> {
        let (zero, loss, link) = (self.constant(0.0), self.family.scoring_loss(), self.family.link);
        let guess = |&target: &f64| match target {
            _ if self.family.is_binomial() => link.of_mean((target + 0.5) / 2.0),
            0.0 => link.of_mean(0.1 * self.null.mean.min(1.0)),
            _ => link.of_mean(target),
        };
        let change = |targets: &[f64], offsets: &[f64]| {
            let guesses = Vec::from_iter(targets.iter().map(guess));
            let mut own =
                reweighting(&loss, targets, &guesses, zero.unit().size(), self.dataset.isa);
            for (step, (guess, offset)) in own.steps.iter_mut().zip(guesses.iter().zip(offsets)) {
                *step += guess - offset;
            }
            own
        };
        let rows = Reweighted { dataset: newton.dataset, form: zero.form(newton.sample), change };
        let Solution { factorization, mut estimates, .. } =
            with_source(&rows, |rows| newton.problem.solve_tall(rows, Method::Auto)).ok()?;
        let found =
            estimates.swap_remove(0).converted(&factorization.sample, newton.sample, zero.unit());
        Some(newton.moved(&zero, &found, 1.0))
    }
}
