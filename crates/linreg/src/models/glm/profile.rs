//! Profile-likelihood intervals.

use linreg_core::{DesignMatrix, Error, Result, Target};
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::solve::Estimate;

use super::likelihood::Likelihood;
use super::prior::with_prior;
use super::{Criterion, GlmFit};
use crate::check;
use crate::distribution::TestDistribution;
use crate::fit::Job;
use crate::optimize::{MOST_STEPS, Newton, Point, bisect};

impl GlmFit {
    /// The interval of each coefficient within which the likelihood-ratio test does not reject it, at
    /// a `level` such as 0.95. It covers better than the Wald interval in a small sample.
    ///
    /// `x` and `y` are the data that were fitted, and each end takes about a dozen passes over them.
    /// Any correction or prior is part of the profile, and θ is held. An estimated dispersion makes
    /// the critical value Student's. A coefficient with no standard error has NaN.
    ///
    /// # Errors
    ///
    /// Unless `level` is between 0 and 1 and the data are those of the fit, or if the covariance is robust.
    pub fn profile_intervals<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        level: f64,
    ) -> Result<Vec<(f64, f64)>> {
        check::probability("level", level)?;
        self.require_classical("a profile interval")?;
        self.with_fitted_rows(x.lend("x")?.view(), y.lend_target()?.view(), |dataset, _| {
            let job = Job::of_rows(self.options(), dataset);
            let likelihood = Likelihood::of(self.own_family(), dataset, job.least_squares())?;
            let (loss, scale) =
                (likelihood.family.newton_loss(), likelihood.prior_scale(self.options()));
            let newton = match self.details.criterion {
                Criterion::Posterior(Some(alpha)) => {
                    with_prior(likelihood.newton(&loss), alpha, &scale)
                }
                _ => likelihood.newton(&loss),
            };
            let profile = Profile { fit: self, likelihood: &likelihood, newton };
            let (errors, critical) =
                (self.std_errors(), TestDistribution::new(self.test_df()).critical_value(level));
            let interval = |index: usize| profile.interval(index, errors[index], critical);
            let cycles = 100 * errors.len().saturating_mul(dataset.nrows() + 1000);
            map_if_worthwhile((0..errors.len()).collect(), cycles, interval).into_iter().collect()
        })
    }

    pub(super) fn require_classical(&self, argument: &'static str) -> Result<()> {
        let problem =
            "trusts the family's variance, which a robust covariance does not; use Wald's";
        self.details
            .sandwich
            .as_ref()
            .map_or(Ok(()), |_| Err(Error::Unsuitable { argument, problem }))
    }
}

struct Profile<'a> {
    fit: &'a GlmFit,
    likelihood: &'a Likelihood<'a>,
    newton: Newton<'a>,
}

impl Profile<'_> {
    fn interval(&self, index: usize, std_error: f64, critical: f64) -> Result<(f64, f64)> {
        let value = self.fit.coefficients()[index];
        if std_error.is_nan() || std_error == 0.0 {
            return Ok((value - std_error, value + std_error));
        }
        let (information, estimate) = &*self.fit.details.information;
        let zero = self.likelihood.constant(0.0);
        let restated =
            |own: Estimate| own.converted(&information.sample, self.newton.sample, zero.unit());
        let held = index + usize::from(!self.fit.has_intercept());
        let newton = Newton { held: Some(held), ..self.newton };
        let centre = newton.moved(&zero, &restated(estimate.clone()), 1.0);
        let (_, least) = self.minimum(&newton, centre.clone())?;
        // Along this direction the other coefficients follow, if the log-likelihood is quadratic.
        let response = restated(information.response(held, estimate));
        let per_error = std_error
            / (response.coefficient(held).hi * (zero.unit() / newton.sample.column_unit(index)));

        let end = |sign: f64| {
            let (mut latest, mut at) = (centre.clone(), 0.0);
            let shortfall = |errors: f64| -> Result<f64> {
                let start = newton.moved(&latest, &response, sign * per_error * (errors - at));
                let Ok((found, deviance)) = self.minimum(&newton, start) else {
                    return Ok(f64::NEG_INFINITY);
                };
                (latest, at) = (found, errors);
                Ok(critical - ((deviance - least).max(0.0) / self.fit.dispersion()).sqrt())
            };
            const FARTHEST: f64 = 1e6;
            let errors =
                bisect::falling_root(shortfall, [critical, critical / 8.0], 0.0..=FARTHEST, 1e-9)?;
            Ok(value + sign * std_error * if errors < FARTHEST { errors } else { f64::INFINITY })
        };
        Ok((end(-1.0)?, end(1.0)?))
    }

    /// The least penalised deviance at the value that `start` gives the held coefficient.
    fn minimum(&self, newton: &Newton<'_>, start: Estimate) -> Result<(Estimate, f64)> {
        let outside =
            Error::NotConverged { what: "a profile", steps: 0, advice: self.likelihood.advice() };
        let start: Point = newton.best([start]).ok_or(outside)?;
        let (estimate, penalty) = if self.fit.details.criterion == Criterion::Firth {
            let (point, information) = self.likelihood.firth_descent(newton, start)?;
            (point.estimate, -information.factorization.log_pseudo_determinant())
        } else {
            let (Point { estimate, .. }, _) =
                newton.descend(start, MOST_STEPS, 1e-7)?.converged(self.likelihood.advice())?;
            let squares = newton.problem.objective.lambda * newton.penalised_squares(&estimate);
            (estimate, squares)
        };
        let [loss, ..] = newton.predicted(&newton.predictions(&estimate)?).loss_totals(newton.loss);
        Ok((estimate, 2.0 * loss * newton.moments.root_unit().squared() + penalty))
    }
}
