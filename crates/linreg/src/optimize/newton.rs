//! Newton's method on a [`Loss`]. Each step is one weighted least-squares pass over the rows.

use linreg_core::{Error, ROUNDING_UNIT, Result};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, ratio};
use linreg_engine::pass::Reweighted;
use linreg_engine::solve::{
    Estimate, Factorization, Method, Moments, Problem, Solution, TermSizes,
};
use linreg_engine::source::RowSource;

use super::loss::{Derivatives, Loss, weighted_sums};

const MOST_STEPS: usize = 100;

/// Minimises a loss over the coefficients of a dataset with one target.
pub(crate) struct Newton<'a> {
    pub loss: &'a dyn Loss,
    pub dataset: &'a Dataset<'a>,
    pub problem: Problem<'a>,
    /// The moments of the rows under their own weights. Estimates are in the scaled units of these
    /// moments and of `factorization`, which is that of least squares on the same rows.
    pub moments: &'a Moments,
    pub factorization: &'a Factorization,
}

/// An estimate, and what the loss is like there.
pub(crate) struct Point {
    pub estimate: Estimate,
    /// The total loss, with the weights in their scaled unit.
    pub loss: f64,
    predictions: Vec<f64>,
    /// A change in the predictions that matters to the loss. Under a robust loss, no outlier can
    /// inflate it.
    scale: f64,
}

fn not_converged(steps: usize) -> Error {
    let advice = "the loss may have no minimum, as where some columns separate two classes";
    Error::NotConverged { what: "Newton's method", steps, advice }
}

impl<'a> Newton<'a> {
    /// Minimises the loss, starting from the best of `least_squares`, a constant and zero.
    pub fn minimise(&self, least_squares: Estimate) -> Result<Point> {
        let mean = self.moments.means[self.moments.target(0)].hi * least_squares.unit();
        let constant = |level: f64| {
            let intercept =
                Dd::from(if self.factorization.sample.has_intercept() { level } else { 0.0 });
            let slopes = vec![Dd::ZERO; least_squares.slopes.len()];
            Estimate {
                intercept: intercept / least_squares.unit(),
                slopes,
                cancels: false,
                ..least_squares
            }
        };
        let starts = [constant(self.loss.start(mean)), constant(0.0), least_squares];
        let mut point = starts
            .into_iter()
            .filter_map(|start| self.point(start))
            .min_by(|a, b| a.loss.total_cmp(&b.loss))
            .ok_or(Error::Unsuitable {
                argument: "the loss",
                problem: "or one of its derivatives is not finite at any starting point",
            })?;

        let mut last_length = f64::INFINITY;
        for steps in 1..=MOST_STEPS {
            let step = self.step(&point).ok_or(not_converged(steps))??;
            let unit = point.estimate.unit();
            let direction = step.estimates[0].clone().converted(
                &step.factorization.sample,
                &self.factorization.sample,
                unit,
            );
            let (level, terms) = self.sizes(&point.estimate);
            let size = terms.max(point.scale / unit);
            let (of_level, of_terms) = self.sizes(&direction);
            let length = of_level.max(of_terms);
            let rounding = ROUNDING_UNIT * (level + terms);
            let is_near = length <= 1e-6 * size + 1e3 * rounding;
            let moved = match is_near {
                true => self.point(self.moved(&point.estimate, &direction, 1.0)),
                false => self.line_search(&point, &direction),
            };
            point = moved.ok_or(not_converged(steps))?;
            if is_near && (length <= 1e-13 * size || length >= last_length / 2.0) {
                let uncertainty = 2.0 * length
                    + step.estimates[0].error * size
                    + 16.0 * rounding * step.factorization.factor.condition_number();
                point.estimate.error = ratio(uncertainty, size);
                return Ok(point);
            }
            last_length = if is_near { length } else { f64::INFINITY };
        }
        Err(not_converged(MOST_STEPS))
    }

    /// The IRLS working rows, whose weighted least-squares fit is the Newton step from `point`.
    pub fn working_rows(&self, point: &Point) -> impl RowSource + use<'a> {
        // Where the loss is nearly linear, a floor on the curvature bounds the working residual.
        let (loss, longest) = (self.loss, 1e10 * point.scale.max(1.0));
        let change = move |target, prediction| {
            let Derivatives { slope, curvature, .. } = loss.at(target, prediction);
            let curvature = curvature.max(slope.abs() / longest);
            (curvature, ratio(-slope, curvature))
        };
        Reweighted {
            dataset: self.dataset,
            form: point.estimate.form(&self.factorization.sample),
            change,
        }
    }

    /// Solves for the Newton step, or gives `None` if the loss has become flat in some direction.
    fn step(&self, point: &Point) -> Option<Result<Solution>> {
        match self.problem.solve_tall(&self.working_rows(point), Method::Auto) {
            Err(Error::NoUsableRows { .. }) => None,
            Ok(step) if step.factorization.rank < self.factorization.rank => None,
            step => Some(step),
        }
    }

    /// Backtracks along `direction` until the loss does not rise.
    fn line_search(&self, from: &Point, direction: &Estimate) -> Option<Point> {
        const MOST_TRIALS: usize = 100;
        let shares = std::iter::successors(Some(1.0), |share| Some(share / 3.0));
        let trials = shares.take(MOST_TRIALS);
        trials
            .filter_map(|share| self.point(self.moved(&from.estimate, direction, share)))
            .find(|to| self.is_downhill(from, to))
    }

    /// Whether the loss does not rise. If the totals are too close to say, as where an outlier
    /// swamps them, the rows' changes are summed, each within the bounds that convexity gives it.
    fn is_downhill(&self, from: &Point, to: &Point) -> bool {
        if (to.loss - from.loss).abs() > 1e-11 * from.loss.abs() {
            return to.loss < from.loss;
        }
        let changes = |row: usize, target| {
            let predictions = [from.predictions[row], to.predictions[row]];
            let [before, after] = predictions.map(|own| self.loss.at(target, own));
            let shift = predictions[1] - predictions[0];
            let change =
                (after.value - before.value).max(before.slope * shift).min(after.slope * shift);
            [change, change.abs()]
        };
        let [change, size] =
            weighted_sums(self.dataset, &to.predictions, self.moments.root_unit(), changes);
        change <= 1e-13 * size
    }

    fn moved(&self, estimate: &Estimate, direction: &Estimate, share: f64) -> Estimate {
        let mut moved = estimate.clone();
        moved.intercept += direction.intercept * Dd::from(share);
        self.problem.engine.isa.add_multiple(&mut moved.slopes, Dd::from(share), &direction.slopes);
        let spreads: Vec<f64> = (0..moved.slopes.len()).map(|j| self.moments.norm(j)).collect();
        let TermSizes { cancels, underflow, .. } =
            moved.term_sizes(&self.factorization.sample, &spreads);
        Estimate { cancels, underflow, ..moved }
    }

    /// The point at `estimate`, unless a prediction or the loss is not finite there.
    fn point(&self, estimate: Estimate) -> Option<Point> {
        let predictions = estimate.form(&self.factorization.sample).predict(self.dataset).ok()?;
        let terms = |row: usize, target| {
            let Derivatives { value, slope, curvature } = self.loss.at(target, predictions[row]);
            [value, slope.abs(), curvature]
        };
        let sums = weighted_sums(self.dataset, &predictions, self.moments.root_unit(), terms);
        let [loss, steepness, curvature] = sums;
        // These shifts of all predictions would double the loss, and the rows' slopes.
        let shift = (2.0 * loss.abs() / curvature).sqrt().min(steepness / curvature);
        let spread = (estimate.total / self.moments.weight.hi).sqrt() * estimate.unit();
        let scale = shift.min(spread.max(1.0));
        let is_finite = sums.iter().all(|sum| sum.is_finite());
        is_finite.then_some(Point { estimate, loss, predictions, scale })
    }

    /// The size of the mean prediction, and the largest |slope| × its feature's standard deviation.
    fn sizes(&self, estimate: &Estimate) -> (f64, f64) {
        let terms = estimate
            .slopes
            .iter()
            .enumerate()
            .map(|(j, slope)| slope.hi.abs() * self.moments.norm(j));
        let level = estimate.at(self.factorization.sample.means.iter().copied()).hi.abs();
        (level, terms.fold(0.0, f64::max) / self.moments.weight.hi.sqrt())
    }
}
