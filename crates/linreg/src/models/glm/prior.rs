//! The Laplace approximation to the posterior, under a normal prior on the standardised slopes.

use std::f64::consts::TAU;
use std::sync::Arc;

use linreg_core::{Error, Result};
use linreg_engine::solve::{Objective, PenaltyScale, Problem, SlopeUnit};

use super::Criterion;
use super::likelihood::Likelihood;
use super::maximum::Maximum;
use crate::fit::Options;
use crate::optimize::{MOST_STEPS, Newton, Point, TOLERANCE, bisect};

impl Likelihood<'_> {
    /// The scale of a prior on the slopes, standardised under the rows' own weights.
    pub(super) fn prior_scale(&self, options: &Options) -> PenaltyScale {
        PenaltyScale {
            standard: Some(Arc::new(self.moments.clone())),
            ..options.penalty_scale(true)
        }
    }

    /// The posterior's mode at the precision `alpha`, or else at the one that the evidence chooses.
    pub(super) fn posterior_mode(&self, alpha: Option<f64>, options: &Options) -> Result<Maximum> {
        if self.null.intercept.is_infinite() {
            let reason =
                format!("every target is {:?}, so the intercept runs to infinity", self.null.mean);
            return Err(Error::Separated { reason, advice: "use Firth's correction" });
        }
        let (loss, scale) = (self.family.newton_loss(), self.prior_scale(options));
        let under = |alpha: f64| with_prior(self.newton(&loss), alpha, &scale);
        let mut point = self.start(&under(alpha.unwrap_or(1.0)))?;
        let mut mode = |alpha: f64, tolerance: f64| {
            let start = Point::at(point.estimate.clone(), point.scale);
            let (found, step) =
                under(alpha).descend(start, MOST_STEPS, tolerance)?.converged(self.advice())?;
            point = found.clone();
            Ok((found, step.solution))
        };
        let imbalance = |alpha: f64| {
            let (found, hessian) = mode(alpha, 1e-6)?;
            Ok(hessian.dof
                - f64::from(options.intercept)
                - alpha * under(alpha).penalised_squares(&found.estimate))
        };
        let alpha = alpha.map_or_else(|| chosen_precision(imbalance), Ok)?;

        let ((found, hessian), newton) = (mode(alpha, TOLERANCE)?, under(alpha));
        let squares = alpha * newton.penalised_squares(&found.estimate);
        let mut maximum = self.conclude(&newton, self.family, found, hessian, None)?;
        let of_slope = |(j, size): (usize, SlopeUnit)| {
            alpha.ln() + 2.0 * (size.value.ln() + (size.power() * self.moments.unit(j)).ln())
        };
        let of_prior: f64 = scale.sizes(&self.moments).into_iter().enumerate().map(of_slope).sum();
        let of_intercept = if options.intercept { TAU.ln() } else { 0.0 };
        maximum.statistics.log_evidence = maximum.statistics.log_likelihood
            + (of_prior + of_intercept - squares - maximum.information.0.log_determinant()) / 2.0;
        Ok(Maximum { criterion: Criterion::Posterior(Some(alpha)), ..maximum })
    }
}

/// The α that solves MacKay's equation γ = α‖w‖², given the `imbalance` γ − α‖w‖² at any α. The
/// prior τ²/(1 + τ²)² on τ = 1/√α keeps α finite and above zero.
pub(crate) fn chosen_precision(mut imbalance: impl FnMut(f64) -> Result<f64>) -> Result<f64> {
    let with_prior = |log: f64| Ok(imbalance(log.exp())? + 4.0 / (1.0 + log.exp()) - 3.0);
    bisect::falling_root(with_prior, [0.0, 1.0], -30.0..=30.0, 1e-8).map(f64::exp)
}

pub(super) fn with_prior<'a>(
    newton: Newton<'a>,
    alpha: f64,
    penalty_scale: &'a PenaltyScale,
) -> Newton<'a> {
    let objective = Objective { lambda: alpha, ..newton.problem.objective };
    Newton { problem: Problem { objective, penalty_scale, ..newton.problem }, rank: 0, ..newton }
}
