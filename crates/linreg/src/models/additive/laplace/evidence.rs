//! Laplace's approximation to the evidence of one setting.
//!
//! Let D be the deviance plus the penalty at the mode, ℓ the log-likelihood of a perfect fit, and M the
//! [equations](super::super::criterion) of the working rows there. The criterion, which is minus twice the
//! log evidence, is D/φ − 2ℓ + ln det M. REML also integrates out the flat coefficients. Any dispersion
//! φ is profiled out, since the prior is relative to it and the mode does not depend on it.

use std::f64::consts::TAU;

use linreg_core::{Error, Result};

use super::super::criterion::Factored;
use super::super::problem::Problem;
use super::curvature::Curvature;
use super::mode::{Effort, Mode};
use super::{Laplace, Setting};
use crate::family::Family;
use crate::optimize::Loss;

pub(super) struct Evidence {
    pub setting: Setting,
    pub mode: Mode,
    /// The working problem of the expected information, if the log-determinant is of that and the
    /// mode's problem is not.
    pub expected: Option<Problem>,
    pub dispersion: f64,
    /// D/φ − 2ℓ, plus the log-determinant of the shrunk coefficients.
    pub given_flat: f64,
    pub value: f64,
    /// The error of `value`, from rounding and from stopping.
    pub slack: f64,
}

impl Laplace<'_> {
    /// The loss whose curvature is in the log-determinant. REML takes the observed information, as mgcv
    /// does, unless that may be negative. Maximum likelihood takes the expected, as lme4 does.
    pub fn informing_loss(&self, family: Family) -> impl Loss + use<> {
        if self.is_restricted() { family.loss() } else { family.scoring_loss() }
    }

    pub fn evidence_near(&self, near: &Mode, setting: Setting) -> Result<Evidence> {
        let family = setting.family;
        let mut mode = self.mode_near(near, &setting, Effort::FULL)?;
        let linear = &mode.solved.iterate.linear;
        let needs_expected = match Curvature::of(family) {
            Curvature::Canonical => false,
            Curvature::Convex => !self.is_restricted(),
            Curvature::Indefinite => true,
        };
        let mut expected = needs_expected
            .then(|| self.working_problem(&family.scoring_loss(), linear))
            .transpose()?;
        let of_expected = expected.as_ref().map(|problem| setting.point(problem)).transpose()?;
        let Factored { log_determinant, log_flat_pivots, .. } =
            of_expected.as_ref().unwrap_or(&mode.solved.point);

        let deviance = self.deviance(&family.loss(), linear) + self.penalty(&mode.solved.iterate);
        let flat = if self.is_restricted() { log_flat_pivots.len() as f64 } else { 0.0 };
        let (dispersion, saturated) = match &self.saturated {
            Some(saturated) => {
                self.check_inexact(deviance, &mode)?;
                let dispersion = saturated.best_dispersion(deviance, flat);
                (dispersion, saturated.log_likelihood(dispersion))
            }
            None => (1.0, family.log_likelihood(&self.predicted(linear), 0.0)),
        };
        let given_flat = deviance / dispersion - 2.0 * saturated + log_determinant;
        let log_flat = log_flat_pivots.iter().sum::<f64>() + self.reference.log_flat_volume;
        let of_flat =
            if self.is_restricted() { log_flat - flat * (TAU * dispersion).ln() } else { 0.0 };
        let slack = 1e-13 * (deviance / dispersion + saturated.abs())
            + (1e-13 + mode.last_step) * (log_determinant.abs() + flat)
            + 1e-10;

        for problem in [&mut mode.problem].into_iter().chain(&mut expected) {
            problem.equations.known_variance = Some(dispersion / self.squares_unit());
        }
        let value = given_flat + of_flat;
        Ok(Evidence { setting, mode, expected, dispersion, given_flat, value, slack })
    }

    /// Refuses a penalised `deviance` that rounding alone could explain.
    fn check_inexact(&self, deviance: f64, mode: &Mode) -> Result<()> {
        let moments = &mode.problem.sums.moments;
        let information = moments.weight.hi * moments.root_unit().squared();
        if deviance > information * (1e-10 * self.typical_scale()).powi(2) {
            return Ok(());
        }
        Err(exact_fit())
    }
}

pub(super) fn exact_fit() -> Error {
    let problem = "is fitted exactly, so nothing is left to estimate the dispersion from";
    Error::Unsuitable { argument: "y", problem }
}
