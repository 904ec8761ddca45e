//! Descends to a local minimum of the bisquare loss, on all rows.
//!
//! The loss is not convex. Reweighted least squares always lowers it, and Newton's method takes
//! over near the minimum. Where the scale is found again at each step, as in an S-estimate, its
//! gradient vanishes at the minimum, so Newton's method still converges quadratically.

use linreg_core::{Error, Result, norm};

use super::loss::Bisquare;
use super::walk::Walk;
use crate::models::whitened::{NewtonStep, with_ridge};

/// Minimises `loss` at the scale that `rule` gives, or stops where that is zero.
pub(super) fn minimise(
    walk: &mut Walk<'_>,
    loss: Bisquare,
    rule: impl Fn(&Walk<'_>) -> f64,
) -> Result<()> {
    const MOST_STEPS: usize = 2000;
    /// Newton's method is tried once steps change a typical residual by less than this many scales.
    const NEAR: f64 = 0.05;
    /// With a larger inverse Hessian, the rows that have weight get coordinates of their own.
    const MOST_COMPLIANCE: f64 = 1e8;
    let (engine, mut is_near) = (walk.rows.engine, false);
    let advice = "try another seed, or fit fewer columns";
    let failure = |steps| Error::NotConverged { what: "MM regression", steps, advice };
    for steps in 0..MOST_STEPS {
        walk.scale = walk.measure(&rule)?;
        if walk.scale == 0.0 {
            return Ok(());
        }
        if is_near && let Some(step) = newton_step(walk, loss)? {
            let length = norm(&step.direction);
            if length <= walk.noise(&step).max(1e-14 * walk.reach()) {
                walk.stop(length, &step);
                return Ok(());
            }
            continue;
        }

        let sums = walk.sums(|u| (loss.slope(u), loss.weight(u)))?;
        let step = NewtonStep::of(&sums, engine).ok_or(failure(steps))?;
        // Far rows that are rejected can have made the others nearly collinear in these coordinates.
        if step.compliance > MOST_COMPLIANCE
            && walk.rows.axes.is_none()
            && let Some(root) = engine.backend.cholesky(with_ridge(&sums.hessian, 1e-13))
        {
            walk.rows.change_axes(engine.backend.invert_triangle(&root))?;
            continue;
        }
        // The rows that have weight leave some coefficient to rounding.
        if step.noise > NEAR * walk.reach() {
            return Err(failure(steps));
        }
        let length = norm(&step.direction);
        if is_near && length <= walk.noise(&step) {
            // The curvature here is not positive, so the length of a step says little of the error.
            walk.stop(walk.noise(&step).sqrt(), &step);
            return Ok(());
        }
        let size = step.fall.sqrt() / walk.reach();
        walk.aim(&step.direction)?;
        let distance = if is_near { stretch(walk, loss) } else { 1.0 };
        walk.go(&step.direction, distance);
        is_near = size < NEAR;
    }
    Err(failure(MOST_STEPS))
}

/// The change in the loss at this `distance` in the direction aimed at.
fn rise(walk: &Walk<'_>, loss: Bisquare, distance: f64) -> f64 {
    walk.sum_along(|u, change| loss.bounded(u - distance * change) - loss.bounded(u))
}

/// Whether this `distance` in the direction aimed at moves no row that has weight by much. A longer
/// step could leave the valley that reweighted least squares would stay in, if only in one category.
fn is_short(walk: &Walk<'_>, loss: Bisquare, distance: f64) -> bool {
    const LONGEST: f64 = 0.5;
    let is_far = |u: f64, change: f64| (loss.weight(u) > 0.0) & (distance * change.abs() > LONGEST);
    walk.sum_along(|u, change| f64::from(is_far(u, change))) == 0.0
}

/// Takes and returns Newton's step, if it is short and lowers the loss.
fn newton_step(walk: &mut Walk<'_>, loss: Bisquare) -> Result<Option<NewtonStep>> {
    /// Rounding would hide the fall in the loss over a shorter step.
    const SHORTEST_TESTED: f64 = 1e-6;
    let sums = walk.sums(|u| (loss.slope(u), loss.curvature(u)))?;
    let Some(step) = NewtonStep::of(&sums, walk.rows.engine) else { return Ok(None) };
    walk.aim(&step.direction)?;
    let is_tested = step.fall.sqrt() > SHORTEST_TESTED * walk.reach();
    if !is_short(walk, loss, 1.0) || (is_tested && rise(walk, loss, 1.0) > 0.0) {
        return Ok(None);
    }
    walk.go(&step.direction, 1.0);
    Ok(Some(step))
}

/// Doubles a step while it stays short and the loss falls, to leave a saddle quickly.
fn stretch(walk: &Walk<'_>, loss: Bisquare) -> f64 {
    let (mut distance, mut lowest) = (1.0, rise(walk, loss, 1.0));
    while distance < 1e6 && is_short(walk, loss, 2.0 * distance) {
        let further = rise(walk, loss, 2.0 * distance);
        if further >= lowest {
            break;
        }
        (distance, lowest) = (2.0 * distance, further);
    }
    distance
}
