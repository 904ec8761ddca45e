//! Maximises a likelihood, without the rows that are separated, and measures the maximum.

use linreg_core::{Error, Result, WeightKind};
use linreg_engine::num::{Unit, leaves_a_digit, ratio};
use linreg_engine::solve::{Estimate, Factorization, Method, Solution};
use linreg_engine::source::RowSource;

use super::likelihood::{Likelihood, REMEDIES, all_separated};
use super::separation::{Recession, STEPS_BETWEEN_CHECKS, SUSPICIOUS, Separated, Suspects};
use super::{Criterion, Statistics};
use crate::family::Family;
use crate::inference::{Covariance, Sandwich};
use crate::optimize::working::with_source;
use crate::optimize::{MOST_STEPS, Newton, Point, RowLosses, TOLERANCE};

/// The fields are those of [`GlmDetails`](super::GlmDetails).
pub(crate) struct Maximum {
    pub family: Family,
    pub criterion: Criterion,
    /// The estimate, with the deviance as its RSS and the null deviance as its total.
    pub estimate: Estimate,
    pub information: (Factorization, Estimate),
    pub sandwich: Option<Sandwich>,
    pub statistics: Statistics,
    pub separated: Separated,
}

/// The source rows whose targets an infinite prediction would fit, each with that one's sign.
type Sides = Vec<(usize, i8)>;

impl Likelihood<'_> {
    pub fn maximum(&self, robust: Option<&Covariance>) -> Result<Maximum> {
        if self.null.intercept.is_infinite() {
            return Err(all_separated(REMEDIES));
        }
        let loss = self.family.newton_loss();
        let newton = self.newton(&loss);
        let mut point = self.start(&newton)?;
        for steps in (STEPS_BETWEEN_CHECKS..).step_by(STEPS_BETWEEN_CHECKS) {
            let descent = newton.descend(point, STEPS_BETWEEN_CHECKS, TOLERANCE)?;
            point = descent.point;
            // A step that moves no prediction by ½ proves that no row is separated.
            if descent.last.as_ref().is_none_or(|step| step.length * self.reach >= 0.5) {
                let bound = if steps < MOST_STEPS { SUSPICIOUS } else { f64::INFINITY };
                let suspects = self.suspects(&newton, &point.estimate, bound)?;
                if let Some(maximum) = self.without_separated(suspects, robust)? {
                    return Ok(maximum);
                }
            }
            match descent.last {
                Some(_) if self.family.estimates_theta() => return self.with_theta(point, robust),
                Some(step) => {
                    return self.conclude(&newton, self.family, point, step.solution, robust);
                }
                None if steps >= MOST_STEPS => break,
                None => {
                    point = newton
                        .best([point.estimate])
                        .map_or_else(|| self.cold_start(&newton), Ok)?
                }
            }
        }
        Err(Error::NotConverged {
            what: "Newton's method",
            steps: MOST_STEPS,
            advice: self.advice(),
        })
    }

    /// The rows that may be separated: those at an end of the range, with a slope below `bound`.
    fn suspects(&self, newton: &Newton<'_>, estimate: &Estimate, bound: f64) -> Result<Sides> {
        let predictions =
            newton.predictions(estimate).unwrap_or_else(|_| vec![0.0; self.dataset.nrows()]);
        let has_offsets = self.dataset.offsets(0..1).is_some();
        let runs = newton.predicted(&predictions).map(|run| {
            let (slopes, mut suspects, mut are_all_right) =
                (run.losses(newton.loss).slopes, Vec::new(), !has_offsets);
            for i in (0..slopes.len()).filter(|&i| run.weights[i] > 0.0) {
                let side = self.family.side(run.targets[i]);
                are_all_right &= f64::from(side) * run.predictions[i] > 1e-6;
                if side != 0 && (slopes[i].abs() < bound || bound.is_infinite()) {
                    suspects.push((self.dataset.x().source_row(run.first + i), side));
                }
            }
            (suspects, are_all_right)
        });
        match runs.iter().all(|(_, are_all_right)| *are_all_right) {
            true => Err(all_separated(REMEDIES)),
            false => Ok(runs.into_iter().flat_map(|(suspects, _)| suspects).collect()),
        }
    }

    /// The maximum on the rows that are left, if any of the `suspects` are separated.
    fn without_separated(
        &self,
        suspects: Sides,
        robust: Option<&Covariance>,
    ) -> Result<Option<Maximum>> {
        if suspects.is_empty() {
            return Ok(None);
        }
        let usable = self.dataset.usable_rows()?;
        let others = |sides: &[(usize, i8)]| {
            let mut listed = Vec::from_iter(sides.iter().map(|(row, _)| *row));
            listed.sort_unstable();
            Vec::from_iter(usable.iter().copied().filter(|row| listed.binary_search(row).is_err()))
        };
        let (rows, sides): (Vec<usize>, Vec<i8>) = suspects.iter().copied().unzip();
        let pinned = others(&suspects);
        let pinned = Vec::from_iter((!pinned.is_empty()).then(|| self.dataset.pick(&pinned)));
        let found = Recession::find(
            &self.summary,
            &pinned,
            &[Suspects { dataset: self.dataset.pick(&rows), sides }],
            self.problem,
        )?;
        let Some(recession) = found else { return Ok(None) };

        let mut is_separated = recession.is_separated.iter();
        let (separated, doubtful): (Sides, Sides) =
            suspects.into_iter().partition(|_| is_separated.next() == Some(&true));
        let kept = others(&separated);
        if kept.is_empty() {
            return Err(all_separated(REMEDIES));
        }
        let rest = Likelihood::of(self.family, self.dataset.pick(&kept), self.problem)?;
        let Some(ray) = recession.within(&rest.summary)? else { return Ok(None) };
        let mut maximum =
            rest.without_separated(doubtful, robust)?.map_or_else(|| rest.maximum(robust), Ok)?;

        let (loss, sample) = (self.family.newton_loss(), &self.factorization.sample);
        let finite = maximum.estimate.converted(&rest.factorization.sample, sample, Unit::ONE);
        let (rows, sides): (Vec<usize>, Vec<i8>) = separated.into_iter().unzip();
        let separated = Suspects { dataset: self.dataset.pick(&rows), sides };
        maximum.estimate = ray.followed(&self.newton(&loss), &finite, &[separated])?;
        maximum.estimate.total =
            self.null_under(maximum.family)? / maximum.estimate.unit().squared();
        maximum.separated.add(rows, ray.infinite);
        maximum.separated.mark(&mut maximum.information.0);
        Ok(Some(maximum))
    }

    /// Measures the maximum at `point`, where `hessian` is the last step of `newton` on `family`'s loss.
    pub(super) fn conclude(
        &self,
        newton: &Newton<'_>,
        family: Family,
        point: Point,
        hessian: Solution,
        robust: Option<&Covariance>,
    ) -> Result<Maximum> {
        let scoring = family.scoring_loss();
        let newton: Newton<'_> = Newton { loss: &scoring, ..*newton };
        let predictions = newton.predictions(&point.estimate)?;
        let rows = newton.predicted(&predictions);
        let [half_deviance, pearson] = rows.sums(|run| {
            let RowLosses { values, slopes, curvatures } = &run.losses(&scoring);
            let squared = |i: usize| {
                if slopes[i] == 0.0 { 0.0 } else { slopes[i] * (slopes[i] / curvatures[i]) }
            };
            [run.sum(|i| values[i]), run.sum(squared)]
        });
        // Slopes that are zero have no relative digits, and need none.
        let has_digits =
            leaves_a_digit(point.estimate.error) || newton.sizes(&point.estimate).1 < 1e-9;
        if !(half_deviance.is_finite() && has_digits) {
            return Err(Error::NotConverged {
                what: "Newton's method",
                steps: MOST_STEPS,
                advice: self.advice(),
            });
        }
        let null = self.null_under(family)?;
        let (mut solution, mut sandwich, working) = (hessian, None, newton.working_rows(&point));
        let mut inform = |source: &dyn RowSource| {
            if !family.is_canonical() {
                solution = newton.problem.solve_tall(source, Method::Auto)?;
            }
            let of_kind = |kind| {
                Sandwich::of(newton.problem, source, self.moments.tally, &mut solution, kind)
            };
            robust.map(of_kind).transpose()
        };
        if self.dataset.weight_kind() == Some(WeightKind::Counts) && robust.is_some() {
            sandwich = inform(&working)?;
        } else if robust.is_some() || !family.is_canonical() {
            sandwich = with_source(&working, inform)?;
        }
        if !family.estimates_dispersion() {
            sandwich = sandwich.map(Sandwich::with_known_dispersion);
        }

        let Solution { mut factorization, estimates, dof } = solution;
        factorization.sample.tally = self.moments.tally;
        let squared_unit = point.estimate.unit().squared();
        let error = point.estimate.error + family.target_rounding(&rows);
        let estimate = Estimate { rss: pearson / squared_unit, error, ..point.estimate };
        let restated =
            estimate.clone().converted(newton.sample, &factorization.sample, estimates[0].unit());
        let deviance = 2.0 * half_deviance.max(0.0);
        let log_likelihood = family.log_likelihood(&rows, deviance * rows.root_unit.squared());
        Ok(Maximum {
            family,
            criterion: Criterion::Likelihood,
            estimate: Estimate {
                rss: deviance / squared_unit,
                total: if ratio(null, 1e-28 * self.moments.weight.hi) < 1.0 {
                    0.0
                } else {
                    null / squared_unit
                },
                condition_number: Some(factorization.factor.condition_number()),
                ..estimate
            },
            information: (factorization, restated),
            sandwich,
            statistics: Statistics {
                log_likelihood,
                theta_std_error: f64::NAN,
                log_evidence: f64::NAN,
                effective_dof: dof,
            },
            separated: Separated::default(),
        })
    }
}
