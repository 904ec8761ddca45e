//! Newton's method for q > 1, along a path of easier losses.
//!
//! Below q = 2 the loss is too sharp at zero, so it is smoothed there, by less at each stage. Above
//! q = 2 it is too flat, so the power is raised in stages.

use std::ops::Range;

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Error, Matrix, ROUNDING_UNIT, Result, Solve, dot, norm};
use linreg_engine::dense::Engine;
use linreg_engine::parallel::for_each_chunk;

use super::whitened::{RUN, WhitenedRows, map_runs};

const MOST_STEPS: usize = 1000;

const ADVICE: &str = "the loss is too flat to fix the coefficients, so take q closer to 2";

fn not_converged(steps: usize) -> Error {
    Error::NotConverged { what: "Newton's method", steps, advice: ADVICE }
}

pub(super) fn minimise(rows: &mut WhitenedRows<'_>, q: f64) -> Result<()> {
    const ENOUGH: f64 = 1e-6;
    const ATTEMPTS: usize = 4;
    let lone = rows.lone_rows();
    settle(rows, q, &lone)?;
    if rows.error() < ENOUGH {
        return Ok(());
    }

    // Replicates with equal targets can also fix part of the fit with no residual. Giving such rows
    // a squared loss keeps the optimum, provided that their residuals are then zero.
    let largest = rows.residuals.iter().fold(0.0, |most: f64, r| r.abs().max(most));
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
        if rows.z.ncols() == 0 || rows.typical_residual() == 0.0 {
            rows.uncertainty = 0.0;
            break;
        }
        // If most residuals are only rounding, their median is too fine a scale, so try their mean.
        let (step, uncertainty) = descend(rows, q, is_exact, rows.typical_residual())
            .or_else(|_| descend(rows, q, is_exact, rows.mean_residual()))?;
        rows.step(&step);
        rows.read_residuals()?;
        rows.uncertainty = uncertainty;
        // A step far larger than the new residuals leaves its rounding error in them.
        if norm(&step) <= 1e2 * rows.typical_residual() * (rows.residuals.len() as f64).sqrt() {
            break;
        }
    }
    Ok(())
}

/// The smoothed loss Σ ((r² + rounding²)/unit²)^(q/2).
#[derive(Clone, Copy)]
struct SmoothedPower<'a> {
    /// The rows that get a squared loss, because |r|^q lacks curvature at their zero residuals.
    is_exact: &'a [bool],
    q: f64,
    rounding: f64,
    unit: f64,
}

/// `powf`, but by square roots for the usual q, since it costs more than the rest of a row.
#[inline]
fn power(base: f64, exponent: f64) -> f64 {
    match exponent {
        -0.25 => base.sqrt().sqrt().recip(),
        0.25 => base.sqrt().sqrt(),
        0.5 => base.sqrt(),
        1.0 => base,
        _ => base.powf(exponent),
    }
}

impl SmoothedPower<'_> {
    /// The first and second derivatives of one row's loss, up to a common factor.
    fn derivatives(&self, row: usize, residual: f64) -> (f64, f64) {
        if self.is_exact[row] {
            return (residual, 1.0);
        }
        let (square, rounding) =
            ((residual / self.unit).powi(2), (self.rounding / self.unit).powi(2));
        let weight = power(square + rounding, self.q / 2.0 - 1.0);
        (weight * residual, weight * ((self.q - 1.0) * square + rounding) / (square + rounding))
    }
}

/// Returns the step to the optimum, and an estimate of the distance that may remain.
fn descend(
    rows: &WhitenedRows<'_>,
    q: f64,
    is_exact: &[bool],
    typical: f64,
) -> Result<(Vec<f64>, f64)> {
    let (z, engine) = (&rows.z, rows.engine);
    let (mut residuals, mut total) = (rows.residuals.clone(), vec![0.0; z.ncols()]);
    let (finest, reach) = (1e-13 * typical, (residuals.len() as f64).sqrt());
    let mut loss = SmoothedPower {
        is_exact,
        q: q.min(4.0),
        rounding: if q < 2.0 { 0.1 * typical } else { finest },
        unit: typical,
    };
    let (mut last_length, mut steps_here) = (f64::INFINITY, 0);
    for step in 0..MOST_STEPS {
        let largest = |run: Range<usize>| {
            residuals[run].iter().fold(finest, |most, r: &f64| r.abs().max(most))
        };
        loss.unit = map_runs(residuals.len(), largest).into_iter().fold(finest, f64::max);
        let NewtonStep { direction, fall, noise } =
            NewtonStep::at(z, &residuals, loss, engine).ok_or(not_converged(step))?;
        let (changes, length, noise) =
            (times(z, &direction, engine), norm(&direction), noise * rows.magnification());

        // A row's strain is the largest relative change that the step makes to its curvature.
        let strain = |i: usize| {
            changes[i].abs()
                / if q < 2.0 { residuals[i].abs() + loss.rounding } else { loss.unit / loss.q }
        };
        let is_slight = |mut run: Range<usize>| run.all(|i| is_exact[i] || strain(i) < 0.3);
        let is_near = length <= noise || !map_runs(residuals.len(), is_slight).contains(&false);
        let distance = if is_near { 1.0 } else { line_search(&residuals, &changes, fall, loss) };
        engine.isa.axpy(&mut total, distance, &direction);
        for_each_chunk(&mut residuals, RUN, 4 * changes.len(), |(index, residuals)| {
            engine.isa.axpy(residuals, -distance, &changes[index * RUN..]);
        });
        steps_here += 1;

        if loss.q == q && loss.rounding == finest {
            let has_stalled = is_near && length >= last_length;
            if has_stalled || length <= 1e-14 * typical * reach {
                return Ok((total, 2.0 * (q * length + noise) + finest * reach));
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

fn times(z: &Matrix, direction: &[f64], engine: &Engine) -> Vec<f64> {
    let mut changes = vec![0.0; z.nrows()];
    for_each_chunk(&mut changes, RUN, z.as_slice().len(), |(index, changes)| {
        for (column, &length) in z.columns().zip(direction) {
            engine.isa.axpy(changes, length, &column[index * RUN..]);
        }
    });
    changes
}

struct NewtonStep {
    direction: Vec<f64>,
    /// The rate at which the loss falls along `direction`.
    fall: f64,
    /// The length of a direction that rounding alone could give.
    noise: f64,
}

impl NewtonStep {
    fn at(z: &Matrix, residuals: &[f64], loss: SmoothedPower<'_>, engine: &Engine) -> Option<Self> {
        let size = z.ncols();
        let (mut pull, mut hessian, mut squares) =
            (Matrix::zeros(size, 1), Matrix::zeros(size, size), 0.0);
        let parts = map_runs(residuals.len(), |run| {
            let (firsts, seconds): (Vec<f64>, Vec<f64>) =
                run.clone().map(|i| loss.derivatives(i, residuals[i])).unzip();
            let (roots, mut weighted) = (
                seconds.iter().map(|second| second.sqrt()).collect::<Vec<_>>(),
                Matrix::zeros(run.len(), size),
            );
            engine.isa.run(
                #[inline(always)]
                || {
                    for (k, column) in z.columns().enumerate() {
                        for ((out, entry), root) in
                            weighted.column_mut(k).iter_mut().zip(&column[run.clone()]).zip(&roots)
                        {
                            *out = entry * root;
                        }
                    }
                },
            );
            let pull: Vec<f64> =
                z.columns().map(|column| engine.isa.dot(&column[run.clone()], &firsts)).collect();
            (
                pull,
                engine.backend.product(Transposed(&weighted), Plain(&weighted)),
                dot(&firsts, &firsts),
            )
        });
        for (part_pull, part_hessian, part_squares) in parts {
            engine.isa.axpy(pull.as_mut_slice(), 1.0, &part_pull);
            engine.isa.axpy(hessian.as_mut_slice(), 1.0, part_hessian.as_slice());
            squares += part_squares;
        }

        // Damping takes over only in directions whose curvature is lost in rounding.
        let trace: f64 = (0..size).map(|k| hessian[(k, k)]).sum();
        let root = [4.0, 1e3, 1e6].into_iter().find_map(|units| {
            let damping =
                |i: usize, j: usize| if i == j { units * ROUNDING_UNIT * trace } else { 0.0 };
            engine
                .backend
                .cholesky(Matrix::from_fn(size, size, |i, j| hessian[(i, j)] + damping(i, j)))
        })?;
        engine.backend.solve_triangle(&root, Solve::Transposed, &mut pull);
        let fall = dot(pull.as_slice(), pull.as_slice());
        engine.backend.solve_triangle(&root, Solve::Direct, &mut pull);
        let noise = 4.0
            * ROUNDING_UNIT
            * squares.sqrt()
            * norm(engine.backend.invert_triangle(&root).as_slice()).powi(2);
        fall.is_finite().then(|| Self { direction: pull.as_slice().to_vec(), fall, noise })
    }
}

/// Finds a step length at which the loss has mostly stopped falling. It tests the derivative, which
/// resolves that far more finely than values of the loss could.
fn line_search(
    residuals: &[f64],
    changes: &[f64],
    first_fall: f64,
    loss: SmoothedPower<'_>,
) -> f64 {
    let fall_at = |distance: f64| -> f64 {
        let term =
            |i: usize| loss.derivatives(i, residuals[i] - distance * changes[i]).0 * changes[i];
        map_runs(residuals.len(), |run| run.map(term).sum::<f64>()).into_iter().sum()
    };
    let (mut short, mut long, mut distance) = (0.0, f64::INFINITY, 1.0);
    for _ in 0..100 {
        let fall = fall_at(distance);
        if (-0.01 * first_fall..=0.25 * first_fall).contains(&fall) {
            return distance;
        }
        *(if fall > 0.0 { &mut short } else { &mut long }) = distance;
        distance = match (short, long) {
            (_, f64::INFINITY) => 2.0 * short,
            (0.0, _) => long / 4.0,
            _ => (short + long) / 2.0,
        };
    }
    short
}
