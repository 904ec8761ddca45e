//! Firth's correction, which maximises the likelihood times the root of the information's determinant.
//!
//! With a canonical link, that is maximum likelihood on data to which each row adds half its leverage
//! in successes, and as much in failures (Firth, 1993). The leverages and the fit are found in turns.

use linreg_core::{Error, Result};
use linreg_engine::pass::StoredRows;
use linreg_engine::solve::{Solution, Summary, remainders};

use super::Criterion;
use super::likelihood::Likelihood;
use super::maximum::Maximum;
use crate::inference::Covariance;
use crate::optimize::{Descent, MOST_STEPS, Newton, Point, TOLERANCE};

/// A row of this leverage can give the corrected likelihood several local maxima.
const HIGH_LEVERAGE: f64 = 0.1;

/// The logarithm of the corrected likelihood.
fn corrected(maximum: &Maximum) -> f64 {
    maximum.statistics.log_likelihood + maximum.information.0.log_determinant() / 2.0
}

impl Likelihood<'_> {
    pub(super) fn firth_maximum(&self, robust: Option<&Covariance>) -> Result<Maximum> {
        let (loss, weight) =
            (self.family.loss(), self.moments.weight.hi * self.moments.root_unit().squared());
        let added = if self.family.is_binomial() { 1.0 } else { 0.0 };
        let level = self.family.link.of_mean((self.null.mean * weight + 0.5) / (weight + added));
        let start = self.constant(if self.null.intercept.is_finite() {
            self.null.intercept
        } else {
            level
        });
        let newton = self.newton(&loss);
        let mut plain = Point::at(start, 1.0);
        let (point, information) = self.firth_descent(&newton, plain.clone())?;
        let has_rivals = self.leverages(&newton, &point)?.0.iter().any(|&own| own > HIGH_LEVERAGE);
        let mut best = self.conclude(&newton, self.family, point, information, robust)?;
        // Other starts lie along the path of plain maximum likelihood.
        for _ in 0..if has_rivals { 2 } else { 0 } {
            let Ok(Descent { point, last }) = newton.descend(plain, 8, 1e-3) else { break };
            let rival =
                self.firth_descent(&newton, point.clone()).and_then(|(point, information)| {
                    self.conclude(&newton, self.family, point, information, robust)
                });
            best =
                rival.ok().filter(|own| corrected(own) > corrected(&best) + 1e-6).unwrap_or(best);
            if last.is_some() {
                break;
            }
            plain = point;
        }
        Ok(Maximum { criterion: Criterion::Firth, ..best })
    }

    /// The leverage of each working row at `point`, and their solution.
    fn leverages(&self, newton: &Newton<'_>, point: &Point) -> Result<(Vec<f64>, Solution)> {
        let stored = newton.working_rows(point).stored()?;
        let working = self.dataset.with_other_target(stored.observed());
        let (rows, information) =
            remainders(self.problem, &working, &Summary::of(&working, self.problem.engine)?)?;
        Ok((rows.leverages, information))
    }

    /// The maximum of the corrected likelihood from `point`, and the working rows' solution there.
    pub(super) fn firth_descent(
        &self,
        newton: &Newton<'_>,
        mut point: Point,
    ) -> Result<(Point, Solution)> {
        const MOST_TURNS: usize = 2000;
        let mut last_change = f64::INFINITY;
        for _ in 0..MOST_TURNS {
            let (leverages, information) = self.leverages(newton, &point)?;
            let adjusted = self.adjusted(newton, &point, &leverages)?;
            let dataset = &self.dataset.with_adjusted_target(adjusted.observed());
            let (start, tolerance) =
                (Point::at(point.estimate.clone(), 1.0), last_change.clamp(TOLERANCE, 1e-3));
            let (next, _) = Newton { dataset, ..*newton }
                .descend(start, MOST_STEPS, tolerance)?
                .converged(self.advice())?;

            let (level, terms) = newton.sizes(&newton.moved(&next.estimate, &point.estimate, -1.0));
            let change = level.max(terms) / newton.sizes(&next.estimate).1.max(1.0);
            let remaining = change / (1.0 - (change / last_change).clamp(0.5, 0.999));
            point = next;
            if remaining <= TOLERANCE
                || (change >= last_change && change <= 10.0 * point.estimate.error.min(1e-7))
            {
                point.estimate.error += 8.0 * remaining;
                return Ok((point, information));
            }
            last_change = change;
        }
        Err(Error::NotConverged {
            what: "Firth's correction",
            steps: MOST_TURNS,
            advice: "use a prior instead",
        })
    }

    /// The targets and weights once each row has been given its share of a success and a failure.
    fn adjusted(
        &self,
        newton: &Newton<'_>,
        point: &Point,
        leverages: &[f64],
    ) -> Result<StoredRows> {
        let (predictions, unit) =
            (newton.predictions(&point.estimate)?, self.moments.root_unit().squared());
        let runs = newton.predicted(&predictions).map(|run| {
            let adjusted = |i: usize| {
                let (weight, half) = (run.weights[i] * unit, leverages[run.first + i] / 2.0);
                let total = if self.family.is_binomial() { weight + 2.0 * half } else { weight };
                if weight > 0.0 {
                    ((weight * run.targets[i] + half) / total, total)
                } else {
                    (0.0, 0.0)
                }
            };
            <[Vec<f64>; 2]>::from(
                (0..run.weights.len()).map(adjusted).unzip::<_, _, Vec<_>, Vec<_>>(),
            )
        });
        Ok(StoredRows::of_runs(&self.dataset, runs))
    }
}
