//! Chooses how carefully to sum: the cheapest route that the error bound accepts.

use linreg_core::{Result, Route};

use super::bound::Errors;
use super::dependence::Dependence;
use super::method::Method;
use super::normal::NormalEquations;
use super::solution::Solution;
use super::{Attempt, Factoring, Intercept, Objective, Problem, solve_by};
use crate::data::Shape;
use crate::dense::Engine;
use crate::parallel::wake_threads;
use crate::pass::{Summation, Whitening};
use crate::source::{RowSource, Scaling};
use crate::summary::ScaledSums;

/// The next pass to make.
pub(super) enum Pass {
    Plain(Scaling),
    Whitened(Scaling, Whitening),
    Extended(Scaling),
}

pub(super) fn solve(
    problem: Problem<'_>,
    source: &dyn RowSource,
    method: Method,
) -> Result<Solution> {
    let shape = source.shape();
    if method == Method::Auto {
        return Ok(match cheapest_sums(problem, source, &shape)? {
            (sums, Some(attempt)) => attempt.by(route_of(&sums)),
            (sums, None) => NormalEquations::new(problem, &shape, &sums)
                .last_attempt(Some(source))?
                .by(Route::Extended),
        });
    }
    let mut scaling = Scaling::guess(source)?;
    let sum = |summation: Summation<'_>| {
        let sums = ScaledSums::of(source, scaling.clone(), summation, problem.engine)?;
        scaling = sums.centred_scaling();
        Ok(sums)
    };
    let attempt = |sums: &ScaledSums, factoring: Factoring<'_>| {
        NormalEquations::new(problem, &shape, sums).attempt(factoring)
    };
    Ok(solve_by(method, sum, attempt)?.by(method.route()))
}

/// Sums the rows accurately enough for least squares. Returns the sums, their route, and the
/// largest relative error of any sum of squares derived from them (NaN on the extended route).
pub(super) fn summarise(
    source: &dyn RowSource,
    shape: &Shape,
    engine: &Engine,
) -> Result<(ScaledSums, Route, f64)> {
    let (sums, attempt) =
        cheapest_sums(Problem::least_squares(Intercept::Free, engine), source, shape)?;
    Ok(match attempt {
        Some(attempt) => {
            let route = route_of(&sums);
            (sums, route, attempt.errors.statistics)
        }
        None => (sums, Route::Extended, f64::NAN),
    })
}

/// Returns the cheapest sums that the bound accepts and their solution, or extended sums alone.
fn cheapest_sums(
    problem: Problem<'_>,
    source: &dyn RowSource,
    shape: &Shape,
) -> Result<(ScaledSums, Option<Attempt>)> {
    const AS_PROMISED: Leniency = Leniency { judged: 1.0, statistics: 1.0, whitened: 1.0 };
    let scaling = Scaling::guess(source)?;
    // A sparse pass costs so little that it is always extended.
    let mut pass = match source.sparse() {
        Some(_) => Pass::Extended(scaling),
        None => pilot(problem, source, &scaling).unwrap_or(Pass::Plain(scaling)),
    };
    // Whiten from all rows at most once: that beats a sample, but cannot itself be improved.
    let mut may_whiten = true;
    let sum = |scaling, summation: Summation<'_>| {
        ScaledSums::of(source, scaling, summation, problem.engine)
    };
    loop {
        let sums = match pass {
            Pass::Plain(scaling) => sum(scaling, Summation::Plain)?,
            Pass::Whitened(scaling, whitening) => sum(scaling, Summation::Whitened(&whitening))?,
            Pass::Extended(scaling) => return Ok((sum(scaling, Summation::Extended)?, None)),
        };
        pass = match judge(problem, shape, &sums, AS_PROMISED) {
            Verdict::Enough(attempt) => return Ok((sums, Some(attempt))),
            Verdict::Needs(pass) if std::mem::take(&mut may_whiten) => pass,
            _ => Pass::Extended(sums.centred_scaling()),
        };
    }
}

/// The route that gave `sums`. A whitened pass falls back to plain if it has to change scaling.
fn route_of(sums: &ScaledSums) -> Route {
    if sums.products.rounding.energy > 0.0 { Route::Whitened } else { Route::Plain }
}

#[expect(clippy::large_enum_variant, reason = "it is matched at once, never stored")]
pub(super) enum Verdict {
    Enough(Attempt),
    Needs(Pass),
    /// The sums are too inaccurate to choose a route from, or columns may be aliased.
    Unresolved,
}

/// The multiples of the promised errors that are allowed.
#[derive(Clone, Copy)]
pub(super) struct Leniency {
    /// The multiple for every error of the judged sums. `statistics` further limits that one error.
    pub judged: f64,
    pub statistics: f64,
    /// The multiple for the errors that whitened sums of the same rows are predicted to have.
    pub whitened: f64,
}

/// Decides whether plain or whitened sums are accurate enough, and if not, which pass to make next.
pub(super) fn judge(
    problem: Problem<'_>,
    shape: &Shape,
    sums: &ScaledSums,
    leniency: Leniency,
) -> Verdict {
    let independent = Dependence::default();
    let factoring = match route_of(sums) {
        Route::Plain => Factoring::Backend(Method::Cholesky, &independent),
        _ => Factoring::Sweep,
    };
    let typical = Whitening::typical_rounding(sums.products.width());
    let Some((attempt, if_whitened)) =
        NormalEquations::new(problem, shape, sums).attempt_beside(factoring, Some(typical))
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
        worthwhile.then(|| Whitening::new(&sums.products, shape.targets, problem.engine));
    Verdict::Needs(match whitening.flatten() {
        Some(whitening) => Pass::Whitened(sums.scaling.clone(), whitening),
        None => Pass::Extended(sums.centred_scaling()),
    })
}

/// Fits a sample of rows to choose the first pass, and so skips passes that are bound to fail. Only
/// the error bound on all rows can accept a result.
fn pilot(problem: Problem<'_>, source: &dyn RowSource, scaling: &Scaling) -> Option<Pass> {
    /// With this many sample rows a column, whitening leaves correlations of about a third.
    const ROWS_PER_COLUMN: usize = 8;
    /// The data must have this many times the sample's rows, or the pilot costs more than it saves.
    const LEAST_DILUTION: usize = 24;
    /// A sample looks worse conditioned than the whole.
    const LENIENCY: Leniency = Leniency { judged: 1.5, statistics: 1.5, whitened: 2.25 };
    let all = source.dataset();
    let sample_rows = (ROWS_PER_COLUMN * (all.ncols() + 1)).max(128);
    if all.nrows() < LEAST_DILUTION * sample_rows {
        return None;
    }
    wake_threads(all.nrows().saturating_mul(all.ncols()));
    let sample: &dyn RowSource = &source.on(all.sample(sample_rows));
    let shape = sample.shape();
    let lambda = problem.objective.lambda * (shape.nrows as f64 / all.nrows() as f64);
    let problem = Problem { objective: Objective { lambda, ..problem.objective }, ..problem };
    let sum = |scaling, summation| ScaledSums::of(sample, scaling, summation, problem.engine).ok();
    let sums = sum(scaling.clone(), Summation::Plain)?;
    match judge(problem, &shape, &sums, LENIENCY) {
        Verdict::Needs(pass) => Some(pass),
        Verdict::Enough(_) => Some(Pass::Plain(sums.centred_scaling())),
        Verdict::Unresolved => {
            let sums = sum(sums.centred_scaling(), Summation::Extended)?;
            let exact = NormalEquations::new(problem, &shape, &sums).attempt(Factoring::Sweep)?;
            // A sample can be singular just by missing a rare category, but hardly nearly singular.
            let pass = if exact.dependence.is_empty() { Pass::Extended } else { Pass::Plain };
            Some(pass(sums.centred_scaling()))
        }
    }
}
