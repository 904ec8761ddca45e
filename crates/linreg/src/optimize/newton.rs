//! Newton's method on a [`Loss`]. Each step is one weighted least-squares pass over the rows.
//!
//! A long step is checked by a line search. A short one is taken on trust, which saves a reading of
//! the rows, and is taken back unless the step after it is shorter.

use linreg_core::{Error, Missing, ROUNDING_UNIT, Result, norm};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, ratio};
use linreg_engine::pass::Reweighted;
use linreg_engine::solve::{Estimate, Method, Moments, Problem, Sample, Solution, TermSizes};

use super::loss::Loss;
use super::totals::Predicted;
use super::working::{Change, with_source, working_rows};

/// A fit ends at a step of this relative length, so its last Hessian is as good as that.
pub(crate) const TOLERANCE: f64 = 2e-10;

pub(crate) const MOST_STEPS: usize = 200;

/// Minimises a loss, plus half of any ridge penalty of `problem`, over the coefficients of a
/// dataset with one target.
#[derive(Clone, Copy)]
pub(crate) struct Newton<'a> {
    pub loss: &'a dyn Loss,
    pub dataset: &'a Dataset<'a>,
    pub problem: Problem<'a>,
    /// The moments of the rows under their own weights. Estimates are in the scaled units of these.
    pub moments: &'a Moments,
    pub sample: &'a Sample,
    /// A Hessian of lower rank than this shows that the loss has become flat in some direction.
    pub rank: usize,
    /// A coefficient that keeps its starting value, where 0 is the intercept and 1 the first slope.
    pub held: Option<usize>,
}

/// An estimate, and what the loss is like there.
#[derive(Clone)]
pub(crate) struct Point {
    pub estimate: Estimate,
    /// A change in the predictions that matters to the loss. Under a robust loss, no outlier can
    /// inflate it.
    pub scale: f64,
    /// The total loss in the weights' scaled unit, and the predictions, if they have been computed.
    evaluated: Option<(f64, Vec<f64>)>,
}

/// Where Newton's method ended.
pub(crate) struct Descent {
    pub point: Point,
    /// The last step, if it showed that the point is the minimum.
    pub last: Option<Step>,
}

/// One Newton step. Its lengths are in the scaled units of predictions.
pub(crate) struct Step {
    /// The weighted least-squares fit of the working rows, with the factored Hessian.
    pub solution: Solution,
    direction: Estimate,
    /// The change in the mean prediction, or the largest in a standardised slope.
    pub length: f64,
    /// What lengths are relative to.
    size: f64,
    /// The length that rounding alone could give.
    noise: f64,
}

impl Point {
    pub fn at(estimate: Estimate, scale: f64) -> Self {
        Self { estimate, scale, evaluated: None }
    }

    fn loss(&self) -> f64 {
        self.evaluated.as_ref().map_or(f64::INFINITY, |(loss, _)| *loss)
    }
}

impl Descent {
    /// The minimum and the last step, or else an error that gives this `advice`.
    pub fn converged(self, advice: &'static str) -> Result<(Point, Step)> {
        let failure = Error::NotConverged { what: "Newton's method", steps: MOST_STEPS, advice };
        Ok((self.point, self.last.ok_or(failure)?))
    }
}

impl<'a> Newton<'a> {
    /// Whichever of the `starts` has the least loss, unless none has a finite one.
    pub fn best(&self, starts: impl IntoIterator<Item = Estimate>) -> Option<Point> {
        let points = starts.into_iter().filter_map(|start| self.evaluate(start));
        points.min_by(|a, b| a.loss().total_cmp(&b.loss()))
    }

    /// A start for many rows: the rough minimum on a sample of them, from its own `start`.
    pub fn start_from_sample(&self, start: impl Fn(&Newton<'_>) -> Option<Point>) -> Option<Point> {
        /// The sample is made of runs of rows, each of which fills whole cache lines.
        const RUN: usize = 32;
        let (nrows, x) = (self.dataset.nrows(), self.dataset.x());
        let wanted = (nrows / 32).max(100 * self.dataset.ncols()).max(2048);
        let firsts =
            (nrows >= 8 * wanted).then(|| (0..nrows - RUN).step_by(RUN * (nrows / wanted)))?;
        let rows = Vec::from_iter(
            firsts.flat_map(|first| first..first + RUN).map(|row| x.source_row(row)),
        );
        let newton = Newton { dataset: &self.dataset.pick(&rows), rank: 0, ..*self };
        let Point { estimate, scale, .. } = newton.descend(start(&newton)?, 8, 1e-2).ok()?.point;
        Some(Point::at(estimate, scale))
    }

    /// Takes at most `steps` steps from `point`, and stops once they are within `tolerance`.
    pub fn descend(&self, mut point: Point, steps: usize, tolerance: f64) -> Result<Descent> {
        /// Steps that shrink more slowly than this make no progress, and a first one may be as slow.
        const SLOWEST: f64 = 0.9;
        let (mut trusted_length, mut last_length) = (0.25, f64::NAN);
        let mut before_trusted: Option<Point> = None;
        for _ in 0..steps {
            let step = self.step(&point)?;
            let rate = step.as_ref().map_or(f64::INFINITY, |step| step.length / last_length);
            let is_rounding = |step: &Step| {
                step.length
                    <= (1e3 * step.noise)
                        .min(1e-6 * step.size + 1e3 * self.rounding(&point.estimate))
            };
            let has_stalled = rate > SLOWEST && step.as_ref().is_some_and(is_rounding);
            if let Some(before) = before_trusted.take().filter(|_| rate > SLOWEST && !has_stalled) {
                (point, trusted_length, last_length) = (before, 0.0, f64::NAN);
                continue;
            }
            let Some(step) = step else { break };
            let whole = Point::at(self.moved(&point.estimate, &step.direction, 1.0), point.scale);
            if has_stalled || step.length <= tolerance * step.size {
                let rate = if rate < SLOWEST { rate } else { SLOWEST };
                let remaining = 2.0 * step.length * rate / (1.0 - rate);
                let estimate =
                    Estimate { error: ratio(remaining + step.noise, step.size), ..whole.estimate };
                return Ok(Descent { point: Point { estimate, ..whole }, last: Some(step) });
            }
            if step.length <= trusted_length * step.size || is_rounding(&step) {
                last_length = step.length;
                before_trusted = Some(std::mem::replace(&mut point, whole));
                continue;
            }
            let Some((share, lower)) = self.line_search(&mut point, &step.direction) else { break };
            point = lower;
            last_length = if share == 1.0 { step.length } else { f64::NAN };
        }
        Ok(Descent { point, last: None })
    }

    pub fn working_rows(&self, point: &Point) -> Reweighted<'a, impl Change + use<'a>> {
        working_rows(self.loss, self.dataset, point.estimate.form(self.sample), point.scale)
    }

    /// The prediction for each row, or NaN for one that is not usable.
    pub fn predictions(&self, estimate: &Estimate) -> Result<Vec<f64>> {
        estimate.form(self.sample).predict(&self.dataset.with_rule(Missing::Drop))
    }

    pub fn predicted<'b>(&'b self, predictions: &'b [f64]) -> Predicted<'b> {
        Predicted { dataset: self.dataset, predictions, root_unit: self.moments.root_unit() }
    }

    /// The ridge penalty of an estimate, over λ.
    pub fn penalised_squares(&self, estimate: &Estimate) -> f64 {
        let sizes =
            self.problem.penalty_scale.sizes(self.moments).into_iter().zip(&estimate.slopes);
        sizes
            .map(|(size, slope)| {
                size.factor * (size.value * slope.hi * size.power() * estimate.unit()).powi(2)
            })
            .sum()
    }

    /// Half the ridge penalty, in the weights' scaled unit.
    fn penalty(&self, estimate: &Estimate) -> f64 {
        match self.problem.objective.lambda {
            0.0 => 0.0,
            lambda => {
                lambda / 2.0 * self.penalised_squares(estimate) / self.moments.root_unit().squared()
            }
        }
    }

    /// The Newton step, or `None` if the loss is flat in some direction or is not finite.
    fn step(&self, Point { estimate, scale, .. }: &Point) -> Result<Option<Step>> {
        let rows = working_rows(self.loss, self.dataset, estimate.form(self.sample), *scale);
        let solution = match with_source(&rows, |rows| self.problem.solve_tall(rows, Method::Auto))
        {
            Err(Error::NoUsableRows { .. } | Error::Overflow { .. }) => return Ok(None),
            Ok(solution) if solution.factorization.rank < self.rank => return Ok(None),
            solution => solution?,
        };
        let (hessian, end) = (&solution.factorization, &solution.estimates[0]);
        let restated =
            |own: &Estimate| own.clone().converted(&hessian.sample, self.sample, estimate.unit());
        let mut direction = self.moved(&restated(end), estimate, -1.0);
        if let Some(held) = self.held {
            let response = restated(&hessian.response(held, end));
            let share = direction.coefficient(held) / response.coefficient(held);
            direction = self.moved(&direction, &response, -share.hi);
        }

        // The solver's error is relative to the working rows, in which a column may weigh little.
        let norms = Vec::from_iter(hessian.factor.root.columns().map(norm));
        let deviation =
            |j: usize| self.deviation(j) * (self.sample.unit(j) / hessian.sample.unit(j));
        let stretches = hessian.kept().map(|j| deviation(j) / norms[j]);
        let stretch = stretches.fold(hessian.sample.weight.hi.sqrt().recip(), f64::max);
        let of_solver = end.error * end.term_sizes(&hessian.sample, &norms).largest * stretch;
        let (of_level, of_terms) = self.sizes(&direction);
        Ok(Some(Step {
            length: of_level.max(of_terms),
            size: self.sizes(estimate).1.max(*scale / estimate.unit()),
            noise: of_solver * (end.unit() / estimate.unit())
                + 16.0 * self.rounding(estimate) * hessian.factor.condition_number().max(1.0),
            direction,
            solution,
        }))
    }

    /// Backtracks along `direction` until the loss does not rise. Returns the share that was taken.
    fn line_search(&self, from: &mut Point, direction: &Estimate) -> Option<(f64, Point)> {
        const MOST_TRIALS: usize = 100;
        if from.evaluated.is_none() {
            *from = self.evaluate(from.estimate.clone())?;
        }
        let shares = std::iter::successors(Some(1.0), |share| Some(share / 3.0)).take(MOST_TRIALS);
        shares
            .filter_map(|share| {
                Some((share, self.evaluate(self.moved(&from.estimate, direction, share))?))
            })
            .find(|(_, to)| self.is_downhill(from, to))
    }

    /// Whether the loss does not rise. If the totals are too close to say, as where an outlier
    /// swamps them, the rows' changes are summed, each within the bounds that convexity gives it.
    fn is_downhill(&self, from: &Point, to: &Point) -> bool {
        let (Some((first_loss, starts)), Some((loss, ends))) = (&from.evaluated, &to.evaluated)
        else {
            return false;
        };
        if (loss - first_loss).abs() > 1e-11 * first_loss.abs() {
            return loss < first_loss;
        }
        let [change, size] = self.predicted(ends).sums(|run| {
            let change = |i: usize| {
                let predictions = [starts[run.first + i], run.predictions[i]];
                let [before, after] = predictions.map(|own| self.loss.at(run.targets[i], own));
                let shift = predictions[1] - predictions[0];
                (after.value - before.value).max(before.slope * shift).min(after.slope * shift)
            };
            [run.sum(change), run.sum(|i| change(i).abs())]
        });
        let [before, after] = [from, to].map(|own| self.penalty(&own.estimate));
        change + after - before <= 1e-13 * (size + before)
    }

    /// `estimate` plus a `share` of `direction`.
    pub fn moved(&self, estimate: &Estimate, direction: &Estimate, share: f64) -> Estimate {
        let mut moved = estimate.clone();
        moved.intercept += direction.intercept * Dd::from(share);
        self.problem.engine.isa.add_multiple(&mut moved.slopes, Dd::from(share), &direction.slopes);
        let spreads: Vec<f64> = (0..moved.slopes.len()).map(|j| self.moments.norm(j)).collect();
        let TermSizes { cancels, underflow, .. } = moved.term_sizes(self.sample, &spreads);
        Estimate { cancels, underflow, ..moved }
    }

    /// The point at `estimate`, unless a prediction or the loss is not finite there.
    fn evaluate(&self, estimate: Estimate) -> Option<Point> {
        let predictions = self.predictions(&estimate).ok()?;
        let totals @ [loss, steepness, curvature] =
            self.predicted(&predictions).loss_totals(self.loss);
        // These shifts of all predictions would double the loss, and the rows' slopes.
        let shift = (2.0 * loss.abs() / curvature).sqrt().min(steepness / curvature);
        let spread = (estimate.total / self.moments.weight.hi).sqrt() * estimate.unit();
        let evaluated = Some((loss + self.penalty(&estimate), predictions));
        let is_finite = totals.iter().all(|total| total.is_finite());
        is_finite.then_some(Point { estimate, scale: shift.min(spread.max(1.0)), evaluated })
    }

    fn deviation(&self, feature: usize) -> f64 {
        self.moments.norm(feature) / self.moments.weight.hi.sqrt()
    }

    /// The size of the mean prediction, and the largest |slope| × its feature's standard deviation.
    pub fn sizes(&self, estimate: &Estimate) -> (f64, f64) {
        let terms =
            (0..).zip(&estimate.slopes).map(|(j, slope)| slope.hi.abs() * self.deviation(j));
        (estimate.at(self.sample.means.iter().copied()).hi.abs(), terms.fold(0.0, f64::max))
    }

    /// The rounding error of a typical prediction.
    fn rounding(&self, estimate: &Estimate) -> f64 {
        let (level, terms) = self.sizes(estimate);
        ROUNDING_UNIT * (level + terms)
    }
}
