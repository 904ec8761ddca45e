//! Chooses how carefully to sum: the cheapest route that the error bound accepts.

use linreg_core::{Frame, Result, SufficientStats, Summation, Whitening};

use super::dependence::Dependence;
use super::primal::Primal;
use super::{Attempt, Factoring, Objective, Problem, Solution, solve_by};
use crate::{Method, Route};

/// The next pass to make.
enum Pass {
    Plain(Frame),
    Whitened(Frame, Whitening),
    Extended(Frame),
}

pub(super) fn solve(problem: Problem<'_>, method: Method) -> Result<Solution> {
    let Problem { table, engine, .. } = problem;
    let mut frame = Frame::guess(table)?;
    if method != Method::Auto {
        let sum = |summation: Summation<'_>| {
            let stats = SufficientStats::of(table, frame.clone(), summation, engine)?;
            frame = stats.centred_frame();
            Ok(stats)
        };
        let attempt = solve_by(method, sum, |stats, factoring| {
            Primal::new(problem, stats).attempt(factoring)
        })?;
        return Ok(attempt.by(method.route()));
    }

    let mut pass = pilot(problem, &frame).unwrap_or(Pass::Plain(frame));
    loop {
        pass = match pass {
            Pass::Plain(frame) => {
                let stats = SufficientStats::of(table, frame, Summation::Plain, engine)?;
                match judge_plain(problem, &stats, 1.0) {
                    Verdict::Enough(attempt) => return Ok(attempt.by(Route::Plain)),
                    Verdict::Needs(pass) => pass,
                    Verdict::Unresolved => Pass::Extended(stats.centred_frame()),
                }
            }
            Pass::Whitened(frame, whitening) => {
                let stats =
                    SufficientStats::of(table, frame, Summation::Whitened(&whitening), engine)?;
                // The pass sums plainly if it has had to change the frame.
                let route = if stats.products.rounding.energy > 0.0 {
                    Route::Whitened
                } else {
                    Route::Plain
                };
                match Primal::new(problem, &stats).attempt(Factoring::Sweep) {
                    Some(attempt) if attempt.is_enough() && attempt.dependence.is_empty() => {
                        return Ok(attempt.by(route));
                    }
                    _ => Pass::Extended(stats.centred_frame()),
                }
            }
            Pass::Extended(frame) => {
                let stats = SufficientStats::of(table, frame, Summation::Extended, engine)?;
                return Ok(Primal::new(problem, &stats).last_attempt()?.by(Route::Extended));
            }
        };
    }
}

#[expect(clippy::large_enum_variant, reason = "it is matched at once, never stored")]
enum Verdict {
    Enough(Attempt),
    Needs(Pass),
    /// The sums say too little about the design to tell.
    Unresolved,
}

/// Judges plain sums, allowing errors `leniency` times those promised.
fn judge_plain(problem: Problem<'_>, stats: &SufficientStats, leniency: f64) -> Verdict {
    let independent = Dependence::default();
    let factoring = Factoring::Backend(Method::Cholesky, &independent);
    let Some((attempt, if_whitened)) = Primal::new(problem, stats)
        .attempt_beside(factoring, Some(Whitening::typical_rounding(stats.products.width())))
    else {
        return Verdict::Unresolved;
    };
    if attempt.may_be_aliased || !attempt.errors.leave_a_digit() {
        return Verdict::Unresolved;
    }
    if attempt.errors.excess() <= leniency {
        return Verdict::Enough(attempt);
    }
    let worthwhile = if_whitened.excess() <= leniency * leniency;
    Verdict::Needs(
        match worthwhile
            .then(|| Whitening::new(&stats.products, problem.table.targets(), problem.engine))
        {
            Some(Some(whitening)) => Pass::Whitened(stats.frame.clone(), whitening),
            _ => Pass::Extended(stats.centred_frame()),
        },
    )
}

/// Fits a sample, to skip passes that are bound to fail. Whatever it suggests, only the bound on
/// all rows accepts a result.
fn pilot(problem: Problem<'_>, frame: &Frame) -> Option<Pass> {
    /// Enough for a whitening to leave correlations of about a third.
    const ROWS_PER_COLUMN: usize = 8;
    /// A sample that is more than one part in this many costs more than it saves.
    const LEAST_DILUTION: usize = 24;
    /// A sample looks worse conditioned than the whole.
    const LENIENCY: f64 = 1.5;
    let sample_rows = (ROWS_PER_COLUMN * (problem.table.ncols() + 1)).max(128);
    if problem.table.nrows() < LEAST_DILUTION * sample_rows {
        return None;
    }
    linreg_core::wake_threads(problem.table);
    let table = &problem.table.sample(sample_rows);
    let lambda = problem.objective.lambda * (table.nrows() as f64 / problem.table.nrows() as f64);
    let sample = Problem { table, objective: Objective { lambda, ..problem.objective }, ..problem };
    let stats = SufficientStats::of(table, frame.clone(), Summation::Plain, problem.engine).ok()?;
    match judge_plain(sample, &stats, LENIENCY) {
        Verdict::Needs(pass) => Some(pass),
        // A sample can look singular just by missing a rare category.
        Verdict::Enough(_) | Verdict::Unresolved => Some(Pass::Plain(stats.centred_frame())),
    }
}
