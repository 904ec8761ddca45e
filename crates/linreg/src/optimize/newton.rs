//! Newton's method on a [`Loss`]. Each step is one weighted least-squares pass over the rows.

use linreg_core::{Error, ROUNDING_UNIT, Result};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, ratio};
use linreg_engine::pass::Reweighted;
use linreg_engine::solve::{
    Estimate, Factorization, Method, Moments, Problem, Sample, Solution, TermSizes,
};
use linreg_engine::source::RowSource;

use super::loss::{Derivatives, Loss, TotalLoss};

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

/// Where Newton's method ended.
pub(crate) struct Minimum {
    pub estimate: Estimate,
    /// The total loss, with the weights in their scaled unit.
    pub loss: f64,
}

fn not_converged(steps: usize) -> Error {
    let advice = "the loss may have no minimum, as where some columns separate two classes";
    Error::NotConverged { what: "Newton's method", steps, advice }
}

impl<'a> Newton<'a> {
    /// Minimises the loss, starting from the best of `least_squares`, a constant and zero.
    pub fn minimise(&self, least_squares: Estimate) -> Result<Minimum> {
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
        let start = starts
            .map(|start| (self.total(&start), start))
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0));
        let (mut loss, mut estimate) =
            start.filter(|start| start.0.is_finite()).ok_or(not_converged(0))?;

        let mut last_length = f64::INFINITY;
        for steps in 1..=MOST_STEPS {
            let step = self.step(&estimate).ok_or(not_converged(steps))??;
            let direction = step.estimates[0].clone().converted(
                &step.factorization.sample,
                &self.factorization.sample,
                estimate.unit(),
            );
            let (level, terms) = self.sizes(&estimate);
            // A step is measured against the larger of the slopes' terms and the loss's scale.
            let size =
                terms.max(self.natural_scale(loss, &step.factorization.sample) / estimate.unit());
            let (of_level, of_terms) = self.sizes(&direction);
            let length = of_level.max(of_terms);
            let rounding = ROUNDING_UNIT * (level + terms);
            let is_near = length <= 1e-6 * size + 1e3 * rounding;
            if !is_near {
                (estimate, loss) =
                    self.line_search(&estimate, &direction, loss).ok_or(not_converged(steps))?;
                continue;
            }
            estimate = self.moved(&estimate, &direction, 1.0);
            if length <= 1e-13 * size || length >= last_length / 2.0 {
                let uncertainty = 2.0 * length
                    + step.estimates[0].error * size
                    + 16.0 * rounding * step.factorization.factor.condition_number();
                let spread = (estimate.total / self.moments.weight.hi).sqrt();
                estimate.error = ratio(uncertainty, terms.max(spread));
                return Ok(Minimum { loss: self.total(&estimate), estimate });
            }
            last_length = length;
        }
        Err(not_converged(MOST_STEPS))
    }

    /// The IRLS working rows, whose weighted least-squares fit is the Newton step from `estimate`.
    pub fn working_rows(&self, estimate: &Estimate) -> impl RowSource + use<'a> {
        // Where the loss is nearly linear, a floor on the curvature bounds the working residual.
        let spread = self.moments.spread(self.moments.target(0)) / self.moments.weight.hi.sqrt();
        let (loss, longest) = (self.loss, 1e10 * (spread * estimate.unit()).max(1.0));
        let change = move |target, prediction| {
            let Derivatives { slope, curvature, .. } = loss.at(target, prediction);
            let curvature = curvature.max(slope.abs() / longest);
            (curvature, ratio(-slope, curvature))
        };
        Reweighted {
            dataset: self.dataset,
            form: estimate.form(&self.factorization.sample),
            change,
        }
    }

    /// Solves for the Newton step, or gives `None` if the loss has become flat in some direction.
    fn step(&self, estimate: &Estimate) -> Option<Result<Solution>> {
        match self.problem.solve_tall(&self.working_rows(estimate), Method::Auto) {
            Err(Error::NoUsableRows { .. }) => None,
            Ok(step) if step.factorization.rank < self.factorization.rank => None,
            step => Some(step),
        }
    }

    /// Backtracks along `direction` until the loss does not rise, and returns the point and loss.
    fn line_search(
        &self,
        estimate: &Estimate,
        direction: &Estimate,
        loss: f64,
    ) -> Option<(Estimate, f64)> {
        const MOST_TRIALS: usize = 100;
        let shares = std::iter::successors(Some(1.0), |share| Some(share / 3.0));
        shares.take(MOST_TRIALS).find_map(|share| {
            let moved = self.moved(estimate, direction, share);
            let total = self.total(&moved);
            (total <= loss + 1e-13 * loss.abs()).then_some((moved, total))
        })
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

    /// The total loss, which is infinite if a prediction overflows.
    fn total(&self, estimate: &Estimate) -> f64 {
        let Ok(predictions) = estimate.form(&self.factorization.sample).predict(self.dataset)
        else {
            return f64::INFINITY;
        };
        let loss = |target, prediction| self.loss.at(target, prediction).value;
        let total = TotalLoss::of(self.dataset, &predictions, self.moments.root_unit(), loss).loss;
        if total.is_nan() { f64::INFINITY } else { total }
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

    /// The shift of all predictions that would double the loss, given the curvatures in `working`.
    fn natural_scale(&self, loss: f64, working: &Sample) -> f64 {
        (2.0 * loss.abs() / working.weight.hi).sqrt()
            * (self.moments.root_unit() / working.root_unit())
    }
}
