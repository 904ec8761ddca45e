//! Estimates the negative binomial's θ, in turns with the coefficients. The two are orthogonal in
//! the expected information, so a few turns are enough.

use linreg_core::{Error, Result};

use super::likelihood::Likelihood;
use super::maximum::Maximum;
use crate::inference::Covariance;
use crate::optimize::{MOST_STEPS, Point, TOLERANCE};

impl Likelihood<'_> {
    /// The joint maximum, from that of the Poisson likelihood at `point`.
    pub(super) fn with_theta(&self, point: Point, robust: Option<&Covariance>) -> Result<Maximum> {
        const OTHER_START: f64 = 1.0;
        let first = self.turns_from(point.clone(), f64::INFINITY, robust)?;
        if first.family.theta() != Some(f64::INFINITY) {
            return Ok(first);
        }
        // The Poisson limit may be only a local maximum, where a few large counts hold the fit.
        let loss = self.family.at_theta(OTHER_START).newton_loss();
        let other = self.newton(&loss).descend(Point::at(point.estimate, point.scale), 30, 1e-4);
        let second = other.and_then(|own| self.turns_from(own.point, OTHER_START, robust));
        let is_better =
            |own: &Maximum| own.statistics.log_likelihood > first.statistics.log_likelihood + 1e-6;
        Ok(second.ok().filter(is_better).unwrap_or(first))
    }

    /// The local maximum that the turns reach from a `point` that suits `theta`.
    fn turns_from(
        &self,
        mut point: Point,
        mut theta: f64,
        robust: Option<&Covariance>,
    ) -> Result<Maximum> {
        let poisson = self.family.newton_loss();
        let mut predictions = self.newton(&poisson).predictions(&point.estimate)?;
        let mut change = 1.0_f64;
        for _ in 0..MOST_STEPS {
            let found = self.family.best_theta(
                &self.newton(&poisson).predicted(&predictions),
                theta,
                change.min(1.0),
            );
            // The means of the first turns may be far off, and must not drive θ to zero.
            let found = found.max(theta.min(1.0) / 30.0);
            change = if found == theta { 0.0 } else { (found / theta).ln().abs() };
            theta = found;

            let family = self.family.at_theta(theta);
            let loss = family.newton_loss();
            let newton = self.newton(&loss);
            let mut start = Point::at(point.estimate.clone(), point.scale);
            if change > 1.0 && theta < 1.0 {
                start = newton
                    .best([start.estimate, self.cold_start(&newton)?.estimate])
                    .unwrap_or(point.clone());
            }
            let (minimum, step) =
                newton.descend(start, MOST_STEPS, TOLERANCE)?.converged(self.advice())?;
            let (level, terms) =
                newton.sizes(&newton.moved(&minimum.estimate, &point.estimate, -1.0));
            let movement = level.max(terms)
                / newton.sizes(&minimum.estimate).1.max(minimum.scale / minimum.estimate.unit());
            point = minimum;
            predictions = newton.predictions(&point.estimate)?;
            if change <= TOLERANCE || (movement <= TOLERANCE && change <= 1e-7) {
                // The turns converge linearly, so the next may move the coefficients nearly as far.
                point.estimate.error += 10.0 * movement;
                let mut maximum = self.conclude(&newton, family, point, step.solution, robust)?;
                maximum.statistics.theta_std_error =
                    family.theta_std_error(&newton.predicted(&predictions));
                return Ok(maximum);
            }
        }
        Err(Error::NotConverged {
            what: "the search for θ",
            steps: MOST_STEPS,
            advice: "give θ, or use the quasi-Poisson family",
        })
    }
}
