//! Huber's M-estimator, with the scale that the median absolute residual gives at the fit.
//!
//! At a fixed scale the loss is piecewise quadratic, so Newton's method ends exactly. The scale
//! that the fit then implies is piecewise linear in the given one, so the secant method does too.

use linreg_core::{Error, Result, norm};
use linreg_engine::data::Dataset;
use linreg_engine::pass::WhitenedSums;

use super::details::{RobustDetails, RobustLoss, Solved, fit_each_target};
use super::loss::HuberLoss;
use super::walk::Walk;
use crate::check;
use crate::fit::{Estimator, Fit, Job, Model};
use crate::models::whitened::{
    NewtonStep, WhitenedCovariance, line_search, median_size, with_ridge,
};
use crate::sealed::Sealed;

/// Huber's regression, which is least squares for small residuals and limits the pull of the rest.
///
/// It minimises Σ ρ(rₙ/s), where ρ is quadratic up to a [`threshold`](Model::threshold) and linear
/// beyond, and the scale s is median|r|/0.6745 at the fit itself. That resists wild targets, but
/// not wild rows of `x`: for those, see [`Mm`](crate::Mm). Standard errors are Huber's, with his
/// correction for few rows. Precisions and sigmas standardise each residual, counts repeat it, and
/// sampling weights are refused. A fit takes about ten passes, and holds a few numbers a row.
///
/// ```
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [1.1, 2.9, 5.2, 70.0, 8.8, 11.1, 12.9]);
/// let fit = linreg::Huber::new().fit(&x, &y)?;
/// assert_eq!(format!("{:.1?}", fit.coefficients()), "[1.1, 2.0]");
/// assert!(fit.robustness_weights(&x, &y)?[3] < 0.01);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Huber = Model<HuberOptions>;

/// A fitted [`Huber`].
pub type HuberFit = Fit<RobustDetails<HuberOptions>>;

/// The [`Estimator`] of [`Huber`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HuberOptions(pub(crate) f64);

impl Huber {
    /// Huber's regression with the threshold 1.345, which is 95% efficient under normal noise.
    pub fn new() -> Self {
        Self::with(HuberOptions(HuberLoss::EFFICIENT.0))
    }

    /// Sets the size of a residual, in multiples of the scale, beyond which its pull is constant.
    pub fn threshold(mut self, threshold: f64) -> Self {
        self.estimator.0 = threshold;
        self
    }
}

impl Default for Huber {
    fn default() -> Self {
        Self::new()
    }
}

impl Sealed for HuberOptions {}

impl Estimator for HuberOptions {
    type Details = RobustDetails<Self>;

    fn check(&self) -> Result<()> {
        check::positive("threshold", self.0)
    }

    fn check_size(&self, dataset: &Dataset<'_>, targets: usize) -> Result<()> {
        super::details::check_size(dataset, targets)
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<HuberFit>> {
        let loss = HuberLoss(self.0);
        fit_each_target(job, RobustLoss::Huber(self.0), |mut walk| {
            let has_ties = minimise(&mut walk, loss)?;
            Ok(Solved { covariance: covariance(&walk, loss), has_ties, walk })
        })
    }

    fn needs_rows(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        format!("Huber regression with the threshold {:?}", self.0)
    }
}

/// The median absolute residual over that of a standard normal number, or zero for an exact fit.
fn implied_scale(walk: &Walk<'_>) -> f64 {
    const NORMAL_MEDIAN_SIZE: f64 = 0.6745;
    let scale = median_size(&walk.rows.residuals, walk.rows.counts()) / NORMAL_MEDIAN_SIZE;
    if scale > walk.floor { scale } else { 0.0 }
}

/// Moves to the fit and its scale. Returns whether other coefficients have the same loss.
fn minimise(walk: &mut Walk<'_>, loss: HuberLoss) -> Result<bool> {
    const MOST_STEPS: usize = 5000;
    /// The scale follows this many first steps, even if they end short of their minimum.
    const HASTY_STEPS: usize = 3;
    /// The relative error that is allowed in the scale.
    const TOLERANCE: f64 = 1e-13;
    let advice = "raise the threshold, or fit the median with Quantile";
    let failure = |steps| Error::NotConverged { what: "Huber regression", steps, advice };
    walk.scale = implied_scale(walk);
    let mut search = ScaleSearch::default();
    for steps in 0..MOST_STEPS {
        if walk.scale == 0.0 || walk.rows.design.size() == 0 {
            return Ok(false);
        }
        let Progress { step, remaining, is_flat } =
            newton_step(walk, loss)?.ok_or(failure(steps))?;
        let implied = walk.measure(implied_scale)?;
        let gap = (implied / walk.scale - 1.0).abs();
        if remaining > (0.01 * gap.min(1.0) * walk.reach()).max(walk.noise(&step)) {
            if steps < HASTY_STEPS && implied > 0.0 {
                walk.scale = implied;
            }
            continue;
        }
        let next = if implied > 0.0 { search.next(walk.scale, implied) } else { 0.0 };
        let change = (next / walk.scale - 1.0).abs();
        if change <= TOLERANCE || gap <= 4.0 * f64::EPSILON {
            let of_scale = TOLERANCE * step.compliance.sqrt() * loss.0.min(1e3) * walk.reach();
            walk.stop(remaining + of_scale, &step);
            return Ok(is_flat);
        }
        walk.scale = next;
    }
    Err(failure(MOST_STEPS))
}

/// What one step at a fixed scale achieved.
struct Progress {
    step: NewtonStep,
    /// A bound on the length of the step that remains.
    remaining: f64,
    /// Whether the rows within the threshold leave some direction without curvature.
    is_flat: bool,
}

fn newton_step(walk: &mut Walk<'_>, loss: HuberLoss) -> Result<Option<Progress>> {
    /// The curvature that is added if some direction has next to none.
    const RIDGE: f64 = 1e-7;
    let engine = walk.rows.engine;
    let sums = walk.sums(|u| (loss.slope(u), loss.curvature(u)))?;
    let plain = NewtonStep::of(&sums, engine).filter(|step| step.compliance < 1e12);
    let is_flat = plain.is_none();
    let ridged = || {
        let hessian = with_ridge(&sums.hessian, RIDGE);
        NewtonStep::of(&WhitenedSums { hessian, ..sums }, engine)
    };
    let Some(step) = plain.or_else(ridged) else { return Ok(None) };
    let length = norm(&step.direction);
    walk.aim(&step.direction)?;
    if length <= walk.noise(&step) {
        walk.go(&step.direction, 1.0);
        return Ok(Some(Progress { step, remaining: 0.0, is_flat }));
    }

    // After a whole step, only the rows that crossed the threshold still pull.
    let side = |u: f64| f64::from(u > loss.0) - f64::from(u < -loss.0);
    let crossed = |u: f64, change: f64| f64::from(side(u) != side(u - change)) * change * change;
    let left = walk.sum_along(crossed).sqrt() + f64::from(is_flat) * RIDGE * length;
    let fall_at =
        |distance: f64| walk.sum_along(|u, change| loss.slope(u - distance * change) * change);
    let distance = if left == 0.0 { 1.0 } else { line_search(step.fall, fall_at) };
    walk.go(&step.direction, distance);
    let remaining = if distance == 1.0 { step.compliance * left } else { f64::INFINITY };
    Ok(Some(Progress { step, remaining, is_flat }))
}

/// The search for a scale whose fit implies that same scale.
///
/// There can be several. Steps start out near those of the plain iteration, which takes the implied
/// scale each time, so that both find the same one.
struct ScaleSearch {
    /// The last scale, and the implied scale less it.
    last: Option<(f64, f64)>,
    bracket: (f64, f64),
    /// The factor by which a step may pass the implied scale.
    boldness: f64,
    steps_in_bracket: usize,
}

impl Default for ScaleSearch {
    fn default() -> Self {
        Self { last: None, bracket: (0.0, f64::INFINITY), boldness: 1.1, steps_in_bracket: 0 }
    }
}

impl ScaleSearch {
    fn next(&mut self, scale: f64, implied: f64) -> f64 {
        const BOLDEST: f64 = 16.0;
        let gap = implied - scale;
        *(if gap > 0.0 { &mut self.bracket.0 } else { &mut self.bracket.1 }) = scale;
        let last = self.last.replace((scale, gap));
        let secant = match last.map_or(-1.0, |(then, its_gap)| (gap - its_gap) / (scale - then)) {
            slope if slope < 0.0 => scale - gap / slope,
            _ => f64::INFINITY.copysign(gap),
        };
        let least = (implied.min(scale) / self.boldness).max(scale / BOLDEST);
        let next = secant.max(least).min(implied.max(scale) * self.boldness);
        if next != secant {
            self.boldness = self.boldness.powi(2).min(BOLDEST);
        }
        let (low, high) = self.bracket;
        if low == 0.0 || high == f64::INFINITY {
            return next;
        }
        // Bisecting at every fourth step keeps the secant method from stalling at a kink.
        self.steps_in_bracket += 1;
        let is_trusted = low < next && next < high && !self.steps_in_bracket.is_multiple_of(4);
        if is_trusted || next == scale { next } else { low.midpoint(high) }
    }
}

/// Huber's (1981) covariance: that of least squares, with a variance from ψ and its derivative.
fn covariance(walk: &Walk<'_>, loss: HuberLoss) -> Option<WhitenedCovariance> {
    let rows = (walk.scale > 0.0).then_some(&walk.rows)?;
    let (count, size) = (rows.observations(), rows.design.size() as f64);
    let [squares, inside] =
        walk.sum_of(&rows.residuals, |u| [loss.slope(u).powi(2), loss.curvature(u)]);
    let share = inside / count;
    let correction = 1.0 + size * (1.0 - share) / ((count - 1.0) * share);
    let deviation = walk.scale * (squares / (count - size)).sqrt() * correction / share;
    Some(WhitenedCovariance::isotropic(deviation, rows.factorization))
}
