//! Newton's method for q > 1, along a path of easier losses.
//!
//! Below q = 2 the loss is too sharp at zero, so it is smoothed there, by less at each stage. Above
//! q = 2 it is too flat, so the power is raised in stages.

use linreg_core::{Error, Result, norm};
use linreg_engine::pass::{Order, RowTerms};

use super::power::SmoothedPower;
use crate::models::whitened::{NewtonStep, WhitenedRows, largest_size, line_search};

/// The smoothing at the end of the path, as a share of a typical residual.
const FINEST: f64 = 1e-13;

const MOST_STEPS: usize = 1000;

const ADVICE: &str = "the loss is too flat to fix the coefficients, so take q closer to 2";

fn not_converged(steps: usize) -> Error {
    Error::NotConverged { what: "Newton's method", steps, advice: ADVICE }
}

pub(super) fn minimise(rows: &mut WhitenedRows<'_>, q: f64) -> Result<()> {
    const ENOUGH: f64 = 1e-6;
    const ATTEMPTS: usize = 4;
    if sprint(rows, q)? && rows.error() < ENOUGH {
        return Ok(());
    }
    // A row of leverage 1 has no residual under any loss.
    let is_lone = |(row, length): (usize, f64)| length / rows.design.factor(row) > 1.0 - 1e-11;
    let lone: Vec<bool> = rows.design.lengths()?.into_iter().enumerate().map(is_lone).collect();
    settle(rows, q, &lone)?;
    if rows.error() < ENOUGH {
        return Ok(());
    }

    // Replicates with equal targets can also fix part of the fit with no residual. Giving such rows
    // a squared loss keeps the optimum, provided that their residuals are then zero.
    let largest = largest_size(&rows.residuals);
    let seems_exact =
        |(r, &is_lone): (&f64, &bool)| is_lone || (r.abs() / largest).powf(q - 1.0) < 1e-6;
    let mut is_exact: Vec<bool> = rows.residuals.iter().zip(&lone).map(seems_exact).collect();
    for _ in 0..ATTEMPTS {
        settle(rows, q, &is_exact)?;
        let stays_exact = |(r, &is_exact): (&f64, &bool)| is_exact && r.abs() <= 1e-11 * largest;
        let confirmed: Vec<bool> = rows.residuals.iter().zip(&is_exact).map(stays_exact).collect();
        if confirmed == is_exact && rows.error() < ENOUGH {
            return Ok(());
        }
        is_exact = confirmed;
    }
    Err(Error::Unsuitable {
        argument: "q",
        problem: "makes the loss too flat to fix the coefficients to six digits; take it closer \
                  to 2",
    })
}

/// Repeats the descent from recomputed residuals until the step is not much larger than they are.
fn settle(rows: &mut WhitenedRows<'_>, q: f64, is_exact: &[bool]) -> Result<()> {
    const ROUNDS: usize = 30;
    for _ in 0..ROUNDS {
        if rows.design.size() == 0 || rows.typical_residual() == 0.0 {
            rows.uncertainty = 0.0;
            break;
        }
        // If most residuals are only rounding, their median is too fine a scale, so try their mean.
        let (step, uncertainty) = descend(rows, q, is_exact, rows.typical_residual())
            .or_else(|_| descend(rows, q, is_exact, rows.mean_residual()))?;
        if arrive(rows, &step, uncertainty)? {
            break;
        }
    }
    Ok(())
}

/// Takes the step to the optimum. Returns false if it is so much larger than the new residuals that
/// its rounding error shows in them.
fn arrive(rows: &mut WhitenedRows<'_>, step: &[f64], uncertainty: f64) -> Result<bool> {
    rows.step(step);
    rows.read_residuals()?;
    rows.uncertainty = uncertainty;
    Ok(norm(step) <= 1e2 * rows.typical_residual() * (rows.residuals.len() as f64).sqrt())
}

/// The length of a step that is too short to matter.
fn negligible(rows: &WhitenedRows<'_>, typical: f64) -> f64 {
    0.1 * FINEST * typical * (rows.residuals.len() as f64).sqrt()
}

/// The distance that may remain after a last step of this `length`.
fn remainder(rows: &WhitenedRows<'_>, q: f64, typical: f64, length: f64, noise: f64) -> f64 {
    2.0 * (q * length + noise) + 10.0 * negligible(rows, typical) + rows.residual_noise()
}

/// Tries whole Newton steps on the last loss of the path, at one pass each. With many rows and a
/// moderate power, no one row's curvature matters, and they converge. Returns whether they did.
fn sprint(rows: &mut WhitenedRows<'_>, q: f64) -> Result<bool> {
    const STEPS: usize = 16;
    let (size, typical) = (rows.design.size(), rows.typical_residual());
    if !(1.25..=4.0).contains(&q) || size == 0 || rows.residuals.len() < 64 * size {
        return Ok(false);
    }
    let (isa, magnification) = (rows.engine.isa, rows.magnification());
    let loss = SmoothedPower { is_exact: &[], q, rounding: FINEST * typical, unit: typical, isa };
    let (mut residuals, mut total) = (rows.residuals.clone(), vec![0.0; size]);
    let mut last: Option<Vec<f64>> = None;
    for _ in 0..STEPS {
        let work = |terms: RowTerms<'_>| {
            *terms.marked += loss.strained(terms.rows.start, terms.values, terms.changes);
            isa.axpy(terms.values, -1.0, terms.changes);
            loss.derivatives(terms.rows.start, terms.values, terms.firsts, terms.seconds);
        };
        let sums = rows.design.pass(last.as_deref(), Order::Second, &mut residuals, &work)?;
        let Some(NewtonStep { direction, noise, .. }) = NewtonStep::of(&sums, rows.engine) else {
            break;
        };
        let (length, noise) = (norm(&direction), noise * magnification);
        isa.axpy(&mut total, 1.0, &direction);
        if last.is_some() && sums.marked == 0 && length <= negligible(rows, typical).max(noise) {
            return arrive(rows, &total, remainder(rows, q, typical, length, noise));
        }
        if last.replace(direction).is_some_and(|last| length >= 0.7 * norm(&last)) {
            break;
        }
    }
    Ok(false)
}

/// Returns the step to the optimum, and an estimate of the distance that may remain.
fn descend(
    rows: &WhitenedRows<'_>,
    q: f64,
    is_exact: &[bool],
    typical: f64,
) -> Result<(Vec<f64>, f64)> {
    let (design, isa, magnification) = (&rows.design, rows.engine.isa, rows.magnification());
    let (mut residuals, mut total) = (rows.residuals.clone(), vec![0.0; design.size()]);
    let (finest, mut changes) = (FINEST * typical, Vec::new());
    let rounding = if q < 2.0 { 0.1 * typical } else { finest };
    let mut loss = SmoothedPower { is_exact, q: q.min(4.0), rounding, unit: typical, isa };
    let (mut last_length, mut steps_here) = (f64::INFINITY, 0);
    for step in 0..MOST_STEPS {
        loss.unit = largest_size(&residuals).max(finest);
        let work = |terms: RowTerms<'_>| {
            loss.derivatives(terms.rows.start, terms.values, terms.firsts, terms.seconds);
        };
        let sums = design.pass(None, Order::Second, &mut residuals, &work)?;
        let NewtonStep { direction, fall, noise, .. } =
            NewtonStep::of(&sums, rows.engine).ok_or(not_converged(step))?;
        let (length, noise) = (norm(&direction), noise * magnification);
        design.times(&direction, &mut changes)?;

        let is_near = length <= noise || loss.strained(0, &residuals, &changes) == 0;
        let fall_at = |distance: f64| loss.fall(&residuals, &changes, distance);
        let distance = if is_near { 1.0 } else { line_search(fall, fall_at) };
        isa.axpy(&mut total, distance, &direction);
        isa.axpy(&mut residuals, -distance, &changes);
        steps_here += 1;

        if loss.q == q && loss.rounding == finest {
            let has_stalled = is_near && length >= last_length;
            if has_stalled || length <= negligible(rows, typical) {
                return Ok((total, remainder(rows, q, typical, length, noise)));
            }
            last_length = if is_near { length } else { f64::INFINITY };
        } else if is_near {
            let shrink = if std::mem::take(&mut steps_here) <= 2 { 1e-3 } else { 0.1 };
            loss = SmoothedPower {
                q: q.min(3.0 * loss.q),
                rounding: finest.max(shrink * loss.rounding),
                ..loss
            };
        }
    }
    Err(not_converged(MOST_STEPS))
}
