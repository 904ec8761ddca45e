//! The multinomial's negative log-likelihood, and its Newton steps.

use linreg_core::{Matrix, MatrixView, Missing, Observed, Result, WeightKind, norm};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, Unit, exp};
use linreg_engine::solve::{Estimate, Intercept, Problem, Sample, Solution, Summary};
use linreg_engine::source::RowSource;

use super::joint::JointBasis;
use crate::fit::Options;
use crate::optimize::{Newton, Objective, Point};

/// The usable rows of a fit, each with its class.
#[derive(Clone, Copy)]
pub(super) struct Observations<'a> {
    pub dataset: Dataset<'a>,
    pub options: &'a Options,
    /// The scaling of the features.
    pub sample: &'a Sample,
    pub classes: usize,
    pub observed: &'a [usize],
    pub weights: &'a [f64],
    /// One more than the greatest source row.
    pub source_rows: usize,
}

/// The loss of some [`Observations`], plus that of any prior.
pub(super) struct ClassLoss<'a> {
    pub rows: Observations<'a>,
    /// For each row in turn, whether each class has been ruled out by separation.
    pub is_ruled_out: &'a [bool],
    /// Rows in the joint basis, whose squared predictions are twice the prior's loss.
    pub prior: Option<Matrix>,
}

/// The log-odds of a `class` after the first, as an estimate on the features of `sample`.
pub(super) fn estimate_of_class(
    joint: &Estimate,
    joint_sample: &Sample,
    class: usize,
    sample: &Sample,
) -> Estimate {
    let width = sample.means.len() + usize::from(sample.has_intercept());
    let mut raw = joint.raw(joint_sample).skip((class - 1) * width).take(width);
    let intercept = if sample.has_intercept() { raw.next().unwrap_or_default() } else { Dd::ZERO };
    let slopes = raw.enumerate().map(|(j, slope)| slope * sample.unit(j)).collect();
    Estimate { exponent: Unit::ONE.exponent(), intercept, slopes, ..*joint }
}

/// Turns log-odds into probabilities, and returns −ln of that of the `observed` class.
pub(super) fn softmax(values: &mut [f64], observed: usize) -> f64 {
    let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let shortfall = greatest - values[observed];
    values.iter_mut().for_each(|value| *value = exp(*value - greatest));
    let of_others = sum_but(values, observed);
    let total = of_others + values[observed];
    values.iter_mut().for_each(|value| *value /= total);
    if shortfall == 0.0 { of_others.ln_1p() } else { shortfall + total.ln() }
}

fn sum_but(values: &[f64], left_out: usize) -> f64 {
    values[..left_out].iter().chain(&values[left_out + 1..]).sum()
}

/// Entry `other` of the indicator of `class` less the `probabilities`, without cancellation.
pub(super) fn deviation(probabilities: &[f64], class: usize, other: usize) -> f64 {
    if class == other { sum_but(probabilities, class) } else { -probabilities[other] }
}

impl Observations<'_> {
    /// The joint basis with a `multiplier` for each row and each class but the first.
    pub fn basis(&self, multiplier: impl Fn(usize, usize) -> f64) -> JointBasis {
        let columns = Vec::from_iter(
            (1..self.classes).map(|class| self.by_source_row(|row| multiplier(row, class))),
        );
        let multipliers =
            Matrix::from_fn(self.source_rows, columns.len(), |row, k| columns[k][row]);
        JointBasis {
            features: self.options.basis.clone(),
            has_intercept: self.options.intercept,
            class_width: self.dataset.features() + usize::from(self.options.intercept),
            multipliers,
        }
    }

    pub fn by_source_row(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut values = vec![0.0; self.source_rows];
        (0..self.observed.len())
            .for_each(|row| values[self.dataset.x().source_row(row)] = value(row));
        values
    }

    /// Calls `work` on the rows in a joint `basis`, with other targets and weights.
    pub fn with_joint_rows<T>(
        &self,
        basis: &JointBasis,
        target: impl Fn(usize) -> f64,
        (kind, weight): (WeightKind, impl Fn(usize) -> f64),
        work: impl FnOnce(&Dataset<'_>) -> Result<T>,
    ) -> Result<T> {
        let (targets, weights) = (self.by_source_row(target), self.by_source_row(weight));
        let observed = Observed {
            y: MatrixView::of_slice(&targets),
            weights: Some((kind, MatrixView::of_slice(&weights))),
        };
        work(&self.dataset.with_basis(Some(basis)).with_other_target(observed))
    }

    pub fn problem(&self) -> Problem<'_> {
        Problem {
            aliasing: self.options.aliasing,
            ..Problem::least_squares(Intercept::Absent, &self.options.engine)
        }
    }
}

impl ClassLoss<'_> {
    /// The log-odds of each class against the first, row by row.
    pub fn log_odds(&self, estimate: &Estimate, joint_sample: &Sample) -> Result<Vec<f64>> {
        let Observations { dataset, sample, classes, .. } = self.rows;
        let mut all = vec![0.0; dataset.nrows() * classes];
        for class in 1..classes {
            let own = estimate_of_class(estimate, joint_sample, class, sample)
                .form(sample)
                .predict(&dataset)?;
            all[class..].iter_mut().step_by(classes).zip(own).for_each(|(out, value)| *out = value);
        }
        Ok(all)
    }

    /// The probabilities of the classes row by row, and the loss of each row.
    pub fn probabilities(&self, log_odds: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let allowed = |(&value, &is_ruled_out): (&f64, &bool)| {
            if is_ruled_out { f64::NEG_INFINITY } else { value }
        };
        let mut all = Vec::from_iter(log_odds.iter().zip(self.is_ruled_out).map(allowed));
        let rows = all.chunks_mut(self.rows.classes).zip(self.rows.observed);
        let losses = rows.map(|(own, &observed)| softmax(own, observed)).collect();
        (all, losses)
    }

    /// The working rows at some `log_odds`, summed by `summarise`. With p the probabilities and e the
    /// indicator of a class, a row's Hessian is the sum over the classes of p·(e − p)(e − p)ᵀ.
    pub fn working_summary(
        &self,
        log_odds: &[f64],
        summarise: impl Fn(&dyn RowSource) -> Result<Summary>,
    ) -> Result<Summary> {
        let (rows, engine, (all, _)) =
            (&self.rows, &self.rows.options.engine, self.probabilities(log_odds));
        let of_row = |row: usize| row * rows.classes..(row + 1) * rows.classes;
        let mut total: Option<Summary> = None;
        let mut add = |part: Summary| {
            total =
                Some(total.as_ref().map_or_else(|| part.clone(), |own| own.merged(&part, engine)))
        };
        for class in 0..rows.classes {
            let multiplier = |row: usize, other: usize| deviation(&all[of_row(row)], class, other);
            let residual = |row: usize| deviation(&all[of_row(row)], rows.observed[row], class);
            let curvature = |row: usize| all[of_row(row)][class].max(1e-10 * residual(row).abs());
            let target = |row: usize| match curvature(row) {
                0.0 => 0.0,
                own => {
                    residual(row) / own
                        + (1..rows.classes)
                            .map(|k| multiplier(row, k) * log_odds[of_row(row)][k])
                            .sum::<f64>()
                }
            };
            let weights = (WeightKind::Precision, |row: usize| rows.weights[row] * curvature(row));
            if (0..rows.observed.len()).any(|row| weights.1(row) > 0.0) {
                add(rows.with_joint_rows(&rows.basis(multiplier), target, weights, |own| {
                    summarise(own)
                })?);
            }
        }
        if let Some(prior) = &self.prior {
            let zeros = vec![0.0; prior.nrows()];
            let x = MatrixView::column_major(prior.as_slice(), prior.nrows(), prior.ncols())?;
            let observed = Observed { y: MatrixView::of_slice(&zeros), weights: None };
            let dataset =
                Dataset::new(x, None, Missing::Error, engine.isa)?.with_targets(observed, &[0])?;
            add(Summary::extended(&dataset, engine)?);
        }
        total.ok_or_else(|| rows.dataset.no_usable_rows())
    }

    /// Twice the prior's loss.
    pub fn prior_squares(&self, estimate: &Estimate, joint_sample: &Sample) -> f64 {
        let raw = Vec::from_iter(estimate.raw(joint_sample).map(|own| own.hi));
        self.prior.as_ref().map_or(0.0, |prior| norm(&prior.times(&raw)).powi(2))
    }

    /// The weighted sum of a value for each row.
    pub fn total(&self, values: &[f64]) -> f64 {
        self.rows.options.engine.isa.dot(values, self.rows.weights)
    }
}

/// The predictions of a point are its log-odds, followed by the prior's loss.
impl Objective for ClassLoss<'_> {
    fn solve_working(&self, newton: &Newton<'_, Self>, point: &Point) -> Result<Solution> {
        let log_odds = self.log_odds(&point.estimate, newton.sample)?;
        self.working_summary(&log_odds, |rows| Summary::of(rows, newton.problem.engine))?
            .solve(newton.problem, None)
    }

    fn totals(
        &self,
        newton: &Newton<'_, Self>,
        estimate: &Estimate,
    ) -> Result<(Vec<f64>, [f64; 3])> {
        let mut predictions = self.log_odds(estimate, newton.sample)?;
        let of_prior = self.prior_squares(estimate, newton.sample) / 2.0;
        let loss = self.total(&self.probabilities(&predictions).1) + of_prior;
        predictions.push(of_prior);
        // Log-odds are unitless, so a change of 1 is what matters.
        Ok((predictions, [loss; 3]))
    }

    fn change(&self, _: &Newton<'_, Self>, starts: &[f64], ends: &[f64]) -> [f64; 2] {
        let last = ends.len() - 1;
        let [before, after] = [starts, ends].map(|own| self.probabilities(&own[..last]).1);
        let changes =
            Vec::from_iter(after.iter().zip(&before).map(|(after, before)| after - before));
        [self.total(&changes) + ends[last] - starts[last], self.total(&before) / 10.0]
    }
}
