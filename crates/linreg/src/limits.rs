//! The sizes past which a fit is refused, before anything is allocated.

use linreg_core::{Error, Result};

/// The most coefficients that one fit may have, and the most targets of one call.
pub const MAX_COEFFICIENTS: usize = 1 << 22;

/// The limit on the smaller of the numbers of rows and of slopes. A fit holds a few square
/// matrices of that size for each thread, which take 512 MiB each at the limit.
pub const MAX_SHORT_SIDE: usize = 8192;

/// The most entries of one result, such as the coefficients of all targets together.
const MAX_RESULTS: usize = 1 << 28;

/// Limits the targets of a posterior or a robust covariance, which keep large matrices for each.
pub(crate) fn check_separate_fits(nrows: usize, slopes: usize, targets: usize) -> Result<()> {
    let limit = (MAX_RESULTS / 2 / (slopes + 1).min(nrows) / (slopes + 1)).max(1);
    at_most("y", "such fits of this width at once", targets, limit)
}

/// The most data sets of a simulation, and the most resamples of a bootstrap.
pub(crate) const MAX_REPEATS: usize = 1 << 24;

/// Limits the folds, each of which keeps a few double-double Gram matrices of this `width`.
pub(crate) fn check_summaries(folds: usize, width: usize) -> Result<()> {
    at_most(
        "folds",
        "summaries of this width",
        folds,
        (2 * MAX_RESULTS / (3 * width * width + 256)).max(2),
    )
}

/// Limits the columns of a summary, which stores their Gram matrix however few its rows are.
pub(crate) fn check_summary(columns: usize) -> Result<()> {
    at_most("the summary", "slopes and targets", columns, MAX_SHORT_SIDE + 1)
}

/// Limits the Gram matrix of an additive model, which has a column for the constant.
pub(crate) fn check_dense_terms(columns: usize) -> Result<()> {
    let what = "functions outside its largest random factor";
    at_most("the formula", what, columns - 1, MAX_SHORT_SIDE)
}

/// Limits the slopes of a moving window, since each thread keeps a few hundred Gram matrices.
pub(crate) fn check_window(slopes: usize) -> Result<()> {
    at_most("x", "slopes to a window", slopes, 512)
}

pub(crate) fn at_most(
    argument: &'static str,
    what: &'static str,
    found: usize,
    limit: usize,
) -> Result<()> {
    if found <= limit { Ok(()) } else { Err(Error::TooLarge { argument, what, found, limit }) }
}

/// Checks that there is room to copy the rows, for the few fits that work on a copy.
pub(crate) fn check_copy(nrows: usize, ncols: usize) -> Result<()> {
    let count = nrows.saturating_mul(ncols);
    at_most("x", "numbers that this call must hold", count, 1 << 30)?;
    check_room("the copies of the rows", count)
}

/// Tries to reserve `count` numbers now, since an allocation that fails later would abort.
fn check_room(what: &'static str, count: usize) -> Result<()> {
    const ALWAYS_FITS: usize = 1 << 24;
    if count <= ALWAYS_FITS {
        return Ok(());
    }
    let mut room = Vec::<f64>::new();
    let outcome = room.try_reserve_exact(count);
    std::hint::black_box(room);
    outcome.map_err(|_| Error::NoRoom { what, bytes: count.saturating_mul(size_of::<f64>()) })
}

/// Checks that a result of this shape is within the limit, and that there is room for it.
pub(crate) fn check_result(nrows: usize, ncols: usize) -> Result<()> {
    let count = nrows.saturating_mul(ncols);
    at_most("the call", "entries in one matrix", count, MAX_RESULTS)?;
    check_room("the results", count)
}

pub(crate) fn check_fit(
    nrows: usize,
    slopes: usize,
    intercept: bool,
    targets: usize,
) -> Result<()> {
    let coefficients = slopes.saturating_add(usize::from(intercept));
    let sizes = [
        ("x", "coefficients", coefficients, MAX_COEFFICIENTS),
        ("x", "slopes or rows, whichever is fewer", slopes.min(nrows), MAX_SHORT_SIDE),
        ("y", "targets", targets, MAX_COEFFICIENTS),
        ("y", "coefficients over all targets", coefficients.saturating_mul(targets), MAX_RESULTS),
    ];
    match sizes.into_iter().find(|&(.., found, limit)| found > limit) {
        Some((argument, what, found, limit)) => {
            Err(Error::TooLarge { argument, what, found, limit })
        }
        None if coefficients == 0 => {
            Err(Error::Empty { argument: "the basis of x", nrows, ncols: 0 })
        }
        None => Ok(()),
    }
}

pub(crate) fn check_covariance(slopes: usize) -> Result<()> {
    at_most("the fit", "slopes for a covariance matrix", slopes, MAX_SHORT_SIDE)?;
    check_room("the covariances", slopes * slopes)
}
