//! Chooses how carefully to sum: the cheapest route that the error bound accepts.

use linreg_core::{Result, Route};

use super::bound::Errors;
use super::dependence::Dependence;
use super::method::Method;
use super::normal::NormalEquations;
use super::penalty::PenaltyScale;
use super::solution::Solution;
use super::{Attempt, Factoring, Goal, Objective, Problem, solve_by};
use crate::data::Dataset;
use crate::dense::Engine;
use crate::parallel::wake_threads;
use crate::pass::{Summation, Whitening};
use crate::source::Scaling;
use crate::summary::ScaledSums;

/// The next pass to make.
pub(super) enum Pass {
    Plain(Scaling),
    Whitened(Scaling, Whitening),
    Extended(Scaling),
}

pub(super) fn solve(problem: Problem<'_>, method: Method) -> Result<Solution> {
    let Problem { dataset, engine, .. } = problem;
    let shape = dataset.shape();
    if method == Method::Auto {
        return Ok(match climb(problem)? {
            (stats, Some(attempt)) => attempt.by(route_of(&stats)),
            (stats, None) => NormalEquations::new(problem.goal(&shape), &stats)
                .last_attempt(Some(dataset))?
                .by(Route::Extended),
        });
    }
    let mut scaling = Scaling::guess(dataset)?;
    let sum = |summation: Summation<'_>| {
        let stats = ScaledSums::of(dataset, scaling.clone(), summation, engine)?;
        scaling = stats.centred_scaling();
        Ok(stats)
    };
    Ok(solve_by(method, sum, |stats, factoring| {
        NormalEquations::new(problem.goal(&shape), stats).attempt(factoring)
    })?
    .by(method.route()))
}

/// Sums that are enough for least squares, their route, and unless that is the extended one, the
/// largest relative error of any sum of squares that follows from them.
pub(super) fn summarise(
    dataset: &Dataset<'_>,
    engine: &Engine,
) -> Result<(ScaledSums, Route, f64)> {
    let objective = Objective::LEAST_SQUARES;
    let (stats, attempt) =
        climb(Problem { dataset, objective, penalty_scale: &PenaltyScale::default(), engine })?;
    let (route, error) = attempt.map_or((Route::Extended, f64::NAN), |attempt| {
        (route_of(&stats), attempt.errors.statistics)
    });
    Ok((stats, route, error))
}

/// The first sums that are enough, with their solution; or else extended ones.
fn climb(problem: Problem<'_>) -> Result<(ScaledSums, Option<Attempt>)> {
    const AS_PROMISED: Leniency = Leniency { judged: 1.0, statistics: 1.0, whitened: 1.0 };
    let Problem { dataset, engine, .. } = problem;
    let (shape, scaling) = (dataset.shape(), Scaling::guess(dataset)?);
    // A sparse pass costs so little that it is always extended.
    let mut pass = if dataset.is_sparse() {
        Pass::Extended(scaling)
    } else {
        pilot(problem, &scaling).unwrap_or(Pass::Plain(scaling))
    };
    // A whitening from a sample can miss long tails; one from all rows cannot be bettered.
    let mut may_whiten = true;
    loop {
        let stats = match pass {
            Pass::Plain(scaling) => ScaledSums::of(dataset, scaling, Summation::Plain, engine)?,
            Pass::Whitened(scaling, whitening) => {
                ScaledSums::of(dataset, scaling, Summation::Whitened(&whitening), engine)?
            }
            Pass::Extended(scaling) => {
                return Ok((ScaledSums::of(dataset, scaling, Summation::Extended, engine)?, None));
            }
        };
        pass = match judge(problem.goal(&shape), &stats, AS_PROMISED) {
            Verdict::Enough(attempt) => return Ok((stats, Some(attempt))),
            Verdict::Needs(pass) if std::mem::take(&mut may_whiten) => pass,
            _ => Pass::Extended(stats.centred_scaling()),
        };
    }
}

/// A whitened pass sums plainly if it has to change the frame, so only the sums can tell.
fn route_of(stats: &ScaledSums) -> Route {
    if stats.products.rounding.energy > 0.0 { Route::Whitened } else { Route::Plain }
}

#[expect(clippy::large_enum_variant, reason = "it is matched at once, never stored")]
pub(super) enum Verdict {
    Enough(Attempt),
    Needs(Pass),
    /// The sums say too little about the design to tell.
    Unresolved,
}

/// The multiples of the promised errors that are allowed.
#[derive(Clone, Copy)]
pub(super) struct Leniency {
    /// For the sums that are judged, and within that for their statistics.
    pub judged: f64,
    pub statistics: f64,
    /// For whitened sums of the same rows.
    pub whitened: f64,
}

/// Judges plain or whitened sums.
pub(super) fn judge(goal: Goal<'_>, stats: &ScaledSums, leniency: Leniency) -> Verdict {
    let independent = Dependence::default();
    let factoring = match route_of(stats) {
        Route::Plain => Factoring::Backend(Method::Cholesky, &independent),
        _ => Factoring::Sweep,
    };
    let typical = Whitening::typical_rounding(stats.products.width());
    let Some((attempt, if_whitened)) =
        NormalEquations::new(goal, stats).attempt_beside(factoring, Some(typical))
    else {
        return Verdict::Unresolved;
    };
    if attempt.may_be_aliased || !attempt.dependence.is_empty() || !attempt.errors.leave_a_digit() {
        return Verdict::Unresolved;
    }
    let of_statistics = Errors { statistics: attempt.errors.statistics, ..Errors::default() };
    if attempt.errors.excess() <= leniency.judged && of_statistics.excess() <= leniency.statistics {
        return Verdict::Enough(attempt);
    }
    let worthwhile = if_whitened.excess() <= leniency.whitened;
    let whitening =
        worthwhile.then(|| Whitening::new(&stats.products, goal.shape.targets, goal.engine));
    Verdict::Needs(match whitening.flatten() {
        Some(whitening) => Pass::Whitened(stats.scaling.clone(), whitening),
        None => Pass::Extended(stats.centred_scaling()),
    })
}

/// Fits a sample, to skip passes that are bound to fail. Whatever it suggests, only the bound on
/// all rows accepts a result.
fn pilot(problem: Problem<'_>, scaling: &Scaling) -> Option<Pass> {
    /// Enough for a whitening to leave correlations of about a third.
    const ROWS_PER_COLUMN: usize = 8;
    /// A sample that is more than one part in this many costs more than it saves.
    const LEAST_DILUTION: usize = 24;
    /// A sample looks worse conditioned than the whole.
    const LENIENCY: Leniency = Leniency { judged: 1.5, statistics: 1.5, whitened: 2.25 };
    let sample_rows = (ROWS_PER_COLUMN * (problem.dataset.ncols() + 1)).max(128);
    if problem.dataset.nrows() < LEAST_DILUTION * sample_rows {
        return None;
    }
    wake_threads(problem.dataset.nrows().saturating_mul(problem.dataset.ncols()));
    let dataset = &problem.dataset.sample(sample_rows);
    let shape = dataset.shape();
    let lambda =
        problem.objective.lambda * (dataset.nrows() as f64 / problem.dataset.nrows() as f64);
    let sample =
        Problem { dataset, objective: Objective { lambda, ..problem.objective }, ..problem };
    let stats = ScaledSums::of(dataset, scaling.clone(), Summation::Plain, problem.engine).ok()?;
    match judge(sample.goal(&shape), &stats, LENIENCY) {
        Verdict::Needs(pass) => Some(pass),
        Verdict::Enough(_) => Some(Pass::Plain(stats.centred_scaling())),
        Verdict::Unresolved => {
            let stats = ScaledSums::of(
                dataset,
                stats.centred_scaling(),
                Summation::Extended,
                problem.engine,
            )
            .ok()?;
            // A sample can be singular just by missing a rare category, but hardly nearly so.
            let nearly = NormalEquations::new(sample.goal(&shape), &stats)
                .attempt(Factoring::Sweep)?
                .dependence
                .is_empty();
            Some(if nearly { Pass::Extended } else { Pass::Plain }(stats.centred_scaling()))
        }
    }
}
