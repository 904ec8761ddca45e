//! Maximises the multinomial likelihood, without the classes that separation rules out of a row.

use linreg_core::{Error, Matrix, Result, WeightKind, norm};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, Tally, Unit};
use linreg_engine::solve::{Estimate, Factorization, Moments, Solution, Summary};

use super::ClassPrior;
use super::joint::JointBasis;
use super::objective::{ClassLoss, Observations, deviation};
use crate::inference::{Covariance, Sandwich};
use crate::models::glm::likelihood::all_separated;
use crate::models::glm::prior::chosen_precision;
use crate::models::glm::separation::{
    Recession, STEPS_BETWEEN_CHECKS, SUSPICIOUS, Separated, Suspects,
};
use crate::optimize::{MOST_STEPS, Newton, Point, TOLERANCE};

const ADVICE: &str = "use a prior";

/// The likelihood once some classes have been ruled out of some rows.
pub(super) struct Contest<'a> {
    loss: ClassLoss<'a>,
    /// For each class, the basis in which a row's prediction is its own class's lead over that one.
    leads: &'a [JointBasis],
    /// The sums of the leads over every rival that is left, and what least squares makes of them.
    summary: Summary,
    moments: Moments,
    pub factorization: Factorization,
}

pub(super) struct Maximum {
    /// The estimate, in the units of its contest, with the deviance as its RSS.
    pub estimate: Estimate,
    pub information: Solution,
    pub sandwich: Option<Sandwich>,
    pub is_ruled_out: Vec<bool>,
    pub separated: Separated,
}

impl Observations<'_> {
    pub fn has_rival(&self, is_ruled_out: &[bool], row: usize) -> bool {
        (0..self.classes)
            .any(|class| class != self.observed[row] && !is_ruled_out[row * self.classes + class])
    }

    pub fn tally(&self, rows: &[usize]) -> Tally {
        Tally {
            rows: rows.len(),
            observations: rows.iter().map(|&row| self.dataset.count(row)).sum(),
            ..Tally::default()
        }
    }

    /// The deviance of the rows under their classes' shares, or equal ones if there is no intercept.
    pub fn null_deviance(&self) -> f64 {
        let mut totals = vec![0.0; self.classes];
        (0..self.observed.len()).for_each(|row| totals[self.observed[row]] += self.weights[row]);
        let weight: f64 = totals.iter().sum();
        let odds =
            |total: f64| if self.options.intercept { weight / total } else { self.classes as f64 };
        totals
            .iter()
            .filter(|&&total| total > 0.0)
            .map(|&total| 2.0 * total * odds(total).ln())
            .sum()
    }

    /// For each class, the source rows of other classes for which `is_picked` holds of the row and it.
    fn rivals(&self, is_picked: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let of_class = |class: usize| {
            let rows = (0..self.observed.len()).filter(|&row| {
                self.observed[row] != class && is_picked(row * self.classes + class)
            });
            rows.map(|row| self.dataset.x().source_row(row)).collect()
        };
        (0..self.classes).map(of_class).collect()
    }

    /// The dataset of each class's `rivals` in its basis of `leads`, unless it has none.
    fn in_leads<'b>(
        &'b self,
        leads: &'b [JointBasis],
        rivals: &'b [Vec<usize>],
    ) -> Vec<Dataset<'b>> {
        let each = leads.iter().zip(rivals).filter(|(_, rows)| !rows.is_empty());
        each.map(|(basis, rows)| self.dataset.pick(rows).with_basis(Some(basis))).collect()
    }
}

impl<'a> Contest<'a> {
    pub fn new(
        rows: Observations<'a>,
        leads: &'a [JointBasis],
        is_ruled_out: &'a [bool],
    ) -> Result<Self> {
        let (engine, rivals) = (&rows.options.engine, rows.rivals(|pair| !is_ruled_out[pair]));
        let parts = rows.in_leads(leads, &rivals).into_iter().map(|own| Summary::of(&own, engine));
        let merged = parts.reduce(|total, part| Ok(total?.merged(&part?, engine)));
        let summary = merged.unwrap_or_else(|| Err(all_separated(ADVICE)))?;
        let factorization = summary.solve(rows.problem(), None)?.factorization;
        let moments =
            Moments::of(&summary.sums, summary.shape.clone(), factorization.sample.intercept);
        Ok(Self {
            loss: ClassLoss { rows, is_ruled_out, prior: None },
            leads,
            summary,
            moments,
            factorization,
        })
    }

    fn newton(&self) -> Newton<'_, ClassLoss<'a>> {
        let (Self { loss, moments, .. }, Factorization { sample, rank, .. }) =
            (self, &self.factorization);
        Newton {
            loss,
            dataset: &loss.rows.dataset,
            problem: loss.rows.problem(),
            moments,
            sample,
            rank: *rank,
            held: None,
        }
    }

    fn start(&self) -> Point {
        let (mut zero, _) = self.moments.estimate(0, vec![Dd::ZERO; self.moments.means.len()]);
        (zero.exponent, zero.total) = (Unit::ONE.exponent(), self.moments.weight.hi);
        Point::at(zero, 1.0)
    }

    pub fn maximum(&self, robust: Option<&Covariance>) -> Result<Maximum> {
        let (newton, mut point) = (self.newton(), self.start());
        for steps in
            (STEPS_BETWEEN_CHECKS..MOST_STEPS + STEPS_BETWEEN_CHECKS).step_by(STEPS_BETWEEN_CHECKS)
        {
            let descent = newton.descend(point, STEPS_BETWEEN_CHECKS, TOLERANCE)?;
            point = descent.point;
            let (probabilities, _) =
                self.loss.probabilities(&self.loss.log_odds(&point.estimate, newton.sample)?);
            let is_suspect = Vec::from_iter(
                probabilities.iter().map(|&own| own < SUSPICIOUS || steps >= MOST_STEPS),
            );
            if let Some(maximum) = self.without_separated(&is_suspect, robust)? {
                return Ok(maximum);
            }
            if descent.last.is_some() {
                return self.conclude(point.estimate, robust);
            }
        }
        Err(Error::NotConverged { what: "Newton's method", steps: MOST_STEPS, advice: ADVICE })
    }

    /// The maximum once the separated ones among the suspect pairs of a row and a class are ruled out.
    fn without_separated(
        &self,
        is_suspect: &[bool],
        robust: Option<&Covariance>,
    ) -> Result<Option<Maximum>> {
        let ClassLoss { rows, is_ruled_out, .. } = &self.loss;
        let [pinned, suspected] = [false, true]
            .map(|wanted| rows.rivals(|pair| !is_ruled_out[pair] && is_suspect[pair] == wanted));
        let leading = |rivals| {
            Vec::from_iter(rows.in_leads(self.leads, rivals).into_iter().map(Suspects::leading))
        };
        let found = Recession::find(
            &self.summary,
            &rows.in_leads(self.leads, &pinned),
            &leading(&suspected),
            rows.problem(),
        )?;
        let Some(recession) = found else { return Ok(None) };

        let pairs = (0..rows.classes)
            .flat_map(|class| (0..rows.observed.len()).map(move |row| (row, class)));
        let pairs = pairs
            .filter(|&(row, class)| rows.observed[row] != class)
            .map(|(row, class)| row * rows.classes + class);
        let mut now_ruled_out = is_ruled_out.to_vec();
        for (pair, &is_separated) in pairs
            .filter(|&pair| !is_ruled_out[pair] && is_suspect[pair])
            .zip(&recession.is_separated)
        {
            now_ruled_out[pair] = is_separated;
        }
        let rest = Contest::new(*rows, self.leads, &now_ruled_out)?;
        let Some(ray) = recession.within(&rest.summary)? else { return Ok(None) };
        let mut maximum =
            rest.without_separated(is_suspect, robust)?.map_or_else(|| rest.maximum(robust), Ok)?;

        let finite = maximum.estimate.converted(
            &rest.factorization.sample,
            &self.factorization.sample,
            Unit::ONE,
        );
        let separated = rows.rivals(|pair| now_ruled_out[pair] && !is_ruled_out[pair]);
        let separated = Vec::from_iter(
            rows.in_leads(self.leads, &separated).into_iter().map(Suspects::leading),
        );
        maximum.estimate = ray.followed(&self.newton(), &finite, &separated)?;
        maximum.separated.add(Vec::new(), ray.infinite);
        Ok(Some(maximum))
    }

    /// The mode under a normal `prior`, with its precision and the effective degrees of freedom.
    /// `moments` are those of the features.
    pub fn posterior_mode(
        &mut self,
        prior: ClassPrior,
        moments: &Moments,
    ) -> Result<(Maximum, (f64, f64))> {
        let Observations { options, classes, .. } = self.loss.rows;
        let sizes = options.penalty_scale(true).sizes(moments).into_iter().enumerate();
        let deviations =
            Vec::from_iter(sizes.map(|(j, size)| size.value * size.power() * moments.unit(j)));
        let (slopes, first) = (deviations.len(), usize::from(options.intercept));
        // Each class's slope, that of the first included, is measured from the mean of them all.
        let centred =
            Matrix::from_fn((classes * slopes).max(1), (classes - 1) * (first + slopes), |i, j| {
                match (j % (first + slopes)).checked_sub(first) {
                    Some(slope) if slope == i % slopes => {
                        deviations[slope]
                            * (f64::from(i / slopes == 1 + j / (first + slopes))
                                - 1.0 / classes as f64)
                    }
                    _ => 0.0,
                }
            });
        let mut point = self.start();
        let mut mode = |contest: &mut Self, alpha: f64, tolerance: f64| {
            let prior =
                contest.loss.prior.insert(centred.map(|entry| entry * alpha.sqrt())).clone();
            let start = Point::at(point.estimate.clone(), 1.0);
            let (found, step) = contest
                .newton()
                .descend(start, MOST_STEPS, tolerance)?
                .converged("use a greater α")?;
            let hessian = &step.solution.factorization;
            let raw =
                |direction: &[Dd]| {
                    Vec::from_iter((0..).zip(&direction[1..]).map(|(j, own)| {
                        own.hi / (hessian.sample.unit(j) * hessian.sample.root_unit())
                    }))
                };
            let of_prior: f64 = hessian
                .directions()
                .columns()
                .map(|own| norm(&prior.times(&raw(own))).powi(2))
                .sum();
            let squares =
                contest.loss.prior_squares(&found.estimate, &contest.factorization.sample);
            point = found.clone();
            Ok::<_, Error>((found.estimate, hessian.parameters() as f64 - of_prior, squares))
        };
        let intercepts = (first * (classes - 1)) as f64;
        let imbalance = |alpha: f64| {
            mode(self, alpha, 1e-6).map(|(_, dof, squares)| dof - intercepts - squares)
        };
        let alpha =
            if let ClassPrior::Given(alpha) = prior { alpha } else { chosen_precision(imbalance)? };
        let (estimate, dof, _) = mode(self, alpha, TOLERANCE)?;
        Ok((self.conclude(estimate, None)?, (alpha, dof)))
    }

    fn conclude(&self, estimate: Estimate, robust: Option<&Covariance>) -> Result<Maximum> {
        let (ClassLoss { rows, is_ruled_out, .. }, sample) =
            (&self.loss, &self.factorization.sample);
        let (log_odds, engine) = (self.loss.log_odds(&estimate, sample)?, &rows.options.engine);
        let (probabilities, losses) = self.loss.probabilities(&log_odds);
        let mut information = self
            .loss
            .working_summary(&log_odds, |own| Summary::extended(own, engine))?
            .solve(rows.problem(), None)?;
        let kept =
            Vec::from_iter((0..losses.len()).filter(|&row| rows.has_rival(is_ruled_out, row)));
        let sandwich_of = |kind: &Covariance| {
            // A row's score is its joint row here, so it gets a residual of 1.
            let scores = rows.basis(|row, class| {
                deviation(
                    &probabilities[row * rows.classes..][..rows.classes],
                    rows.observed[row],
                    class,
                )
            });
            let estimates = vec![Estimate { rss: losses.len() as f64, ..self.start().estimate }];
            let mut solution =
                Solution { factorization: information.factorization.clone(), estimates, dof: 0.0 };
            let weight = |row: usize| {
                if rows.has_rival(is_ruled_out, row) { rows.weights[row] } else { 0.0 }
            };
            let weights = (rows.dataset.weight_kind().unwrap_or(WeightKind::Precision), weight);
            let of_scores = |own: &Dataset<'_>| {
                Sandwich::of(rows.problem(), own, rows.tally(&kept), &mut solution, kind)
            };
            rows.with_joint_rows(&scores, |_| 1.0, weights, of_scores)
                .map(Sandwich::with_known_dispersion)
        };
        let sandwich = robust.map(sandwich_of).transpose()?;
        let condition_number = Some(information.factorization.factor.condition_number());
        let rss = 2.0 * self.loss.total(&losses) / sample.root_unit().squared();
        information.estimates =
            vec![estimate.clone().converted(sample, &information.factorization.sample, Unit::ONE)];
        let estimate = Estimate { rss, condition_number, ..estimate };
        Ok(Maximum {
            estimate,
            information,
            sandwich,
            is_ruled_out: is_ruled_out.to_vec(),
            separated: Separated::default(),
        })
    }
}
