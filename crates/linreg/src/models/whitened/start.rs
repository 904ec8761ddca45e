//! The least-squares fit that gives the start and the coordinates.

use linreg_core::{Error, Result};
use linreg_engine::data::Dataset;
use linreg_engine::solve::{MOST_PRIMAL_FALLBACK_SLOPES, Solution};

use crate::fit::Job;
use crate::limits;

/// Checks that there is room for the few numbers that a fit keeps for each row.
pub(in crate::models) fn check_size(dataset: &Dataset<'_>) -> Result<()> {
    const NUMBERS_A_ROW: usize = 4;
    limits::check_copy(dataset.nrows(), NUMBERS_A_ROW)
}

/// Whether least squares leaves no residual, and so is optimal under every loss.
pub(in crate::models) fn is_perfect(start: &Solution) -> bool {
    start.estimates[0].rss == 0.0
}

/// Least squares for one target. Unless it is perfect, its Cholesky factor can whiten rows.
pub(in crate::models) fn least_squares_start(job: &Job<'_>, target: usize) -> Result<Solution> {
    let problem = job.least_squares();
    let start = job.solve_target(target, problem)?;
    if is_perfect(&start) || start.factorization.has_feature_factor() {
        return Ok(start);
    }
    let dataset = job.rows("this model")?.with_target(target);
    if dataset.features() > MOST_PRIMAL_FALLBACK_SLOPES {
        let problem = "has far more columns than rows, and rows that no fit reconciles; this model \
                       cannot take both";
        return Err(Error::Unsuitable { argument: "x", problem });
    }
    job.summary()?.with_target(target).solve(problem, Some(&dataset))
}
