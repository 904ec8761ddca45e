//! Newton's method on a [`Loss`]. Each step is one weighted least-squares pass over the rows.
//!
//! A long step is checked by a line search. A short one is taken on trust, which saves a reading of
//! the rows, and is taken back unless the step after it is shorter.

use linreg_core::{Error, ROUNDING_UNIT, Result, norm};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, ratio};
use linreg_engine::solve::{Estimate, Moments, Problem, Sample, Solution, TermSizes};

use super::loss::Loss;

/// A fit ends at a step of this relative length, so its last Hessian is as good as that.
pub(crate) const TOLERANCE: f64 = 2e-10;

pub(crate) const MOST_STEPS: usize = 200;

/// What Newton's method needs of the function that it minimises.
pub(crate) trait Objective {
    /// The weighted least-squares fit of the working rows at `point`.
    fn solve_working(&self, newton: &Newton<'_, Self>, point: &Point) -> Result<Solution>;

    /// The predictions of `estimate`, and their [totals](super::Predicted::loss_totals).
    fn totals(
        &self,
        newton: &Newton<'_, Self>,
        estimate: &Estimate,
    ) -> Result<(Vec<f64>, [f64; 3])>;

    /// The change in the loss between two sets of predictions, summed row by row so that it does
    /// not cancel, and the size that its rounding is relative to.
    fn change(&self, newton: &Newton<'_, Self>, starts: &[f64], ends: &[f64]) -> [f64; 2];
}

/// Minimises a loss, plus half of any ridge penalty of `problem`, over the coefficients of a
/// dataset with one target.
pub(crate) struct Newton<'a, L: ?Sized = dyn Loss> {
    pub loss: &'a L,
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

impl<L: ?Sized> Clone for Newton<'_, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: ?Sized> Copy for Newton<'_, L> {}

/// An estimate, and what the loss is like there.
#[derive(Clone)]
pub(crate) struct Point {
    pub estimate: Estimate,
    /// A change in the predictions that matters to the loss. Under a robust loss, no outlier can
    /// inflate it.
    pub scale: f64,
    evaluated: Option<Evaluation>,
}

#[derive(Clone)]
struct Evaluation {
    /// The total loss and penalty, in the weights' scaled unit.
    loss: f64,
    /// What the rounding of the predictions alone could add to the loss.
    slack: f64,
    predictions: Vec<f64>,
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
        self.evaluated.as_ref().map_or(f64::INFINITY, |own| own.loss)
    }
}

impl Descent {
    /// The minimum and the last step, or else an error that gives this `advice`.
    pub fn converged(self, advice: &'static str) -> Result<(Point, Step)> {
        let failure = Error::NotConverged { what: "Newton's method", steps: MOST_STEPS, advice };
        Ok((self.point, self.last.ok_or(failure)?))
    }
}

impl<L: Objective + ?Sized> Newton<'_, L> {
    /// Whichever of the `starts` has the least loss, unless none has a finite one.
    pub fn best(&self, starts: impl IntoIterator<Item = Estimate>) -> Option<Point> {
        let points = starts.into_iter().filter_map(|start| self.evaluate(start));
        points.min_by(|a, b| a.loss().total_cmp(&b.loss()))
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
    fn step(&self, point: &Point) -> Result<Option<Step>> {
        let Point { estimate, scale, .. } = point;
        let solution = match self.loss.solve_working(self, point) {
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
        let variances = norms.iter().zip(&hessian.factor.variances);
        let inflation = 1.0 + variances.map(|(norm, variance)| norm * norm * variance).sum::<f64>();
        let (of_level, of_terms) = self.sizes(&direction);
        Ok(Some(Step {
            length: of_level.max(of_terms),
            size: self.sizes(estimate).1.max(*scale / estimate.unit()),
            noise: of_solver * (end.unit() / estimate.unit())
                + 16.0 * self.rounding(estimate) * inflation.sqrt(),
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
    /// swamps them, the rows' changes are summed.
    fn is_downhill(&self, from: &Point, to: &Point) -> bool {
        let (Some(start), Some(end)) = (&from.evaluated, &to.evaluated) else { return false };
        if (end.loss - start.loss).abs() > 1e-11 * start.loss.abs() + start.slack {
            return end.loss < start.loss;
        }
        let [change, size] = self.loss.change(self, &start.predictions, &end.predictions);
        let [before, after] = [from, to].map(|own| self.penalty(&own.estimate));
        change + after - before <= 1e-13 * (size + before) + start.slack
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
        let (predictions, totals @ [loss, steepness, curvature]) =
            self.loss.totals(self, &estimate).ok()?;
        // These shifts of all predictions would double the loss, and the rows' slopes.
        let shift = (2.0 * loss.abs() / curvature).sqrt().min(steepness / curvature);
        let spread = (estimate.total / self.moments.weight.hi).sqrt() * estimate.unit();
        let slack = 16.0 * steepness * (self.rounding(&estimate) * estimate.unit());
        let evaluated =
            Some(Evaluation { loss: loss + self.penalty(&estimate), slack, predictions });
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
