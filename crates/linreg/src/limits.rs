//! The sizes past which a fit is refused, before anything is allocated.

use linreg_core::{Error, Result};

/// The most coefficients that one fit may have, and the most targets of one call.
pub const MAX_COEFFICIENTS: usize = 1 << 22;

/// The most that the smaller of the row count and the slope count may be. A fit holds a few
/// square matrices of that side for each thread, at 512 MiB each at the limit.
pub const MAX_SHORT_SIDE: usize = 8192;

/// The most entries of one result, such as the coefficients of all targets together.
const MAX_RESULTS: usize = 1 << 28;

/// Each posterior, and each fit with a robust covariance, keeps matrices of the design's size.
pub(crate) fn check_separate_fits(nrows: usize, slopes: usize, targets: usize) -> Result<()> {
    let limit = (MAX_RESULTS / 2 / (slopes + 1).min(nrows) / (slopes + 1)).max(1);
    at_most("y", "such fits of this width at once", targets, limit)
}

/// The most data sets of a simulation, and the most resamples of a bootstrap.
pub(crate) const MAX_REPEATS: usize = 1 << 24;

/// Cross-validation keeps a few triangles of this `width`, in double-double, for each fold.
pub(crate) fn check_summaries(folds: usize, width: usize) -> Result<()> {
    at_most(
        "folds",
        "summaries of this width",
        folds,
        (2 * MAX_RESULTS / (3 * width * width + 256)).max(2),
    )
}

/// A summary is a triangle of its slopes and targets together, however few its rows.
pub(crate) fn check_summary(columns: usize) -> Result<()> {
    at_most("the summary", "slopes and targets", columns, MAX_SHORT_SIDE + 1)
}

/// Each thread keeps a few hundred triangles of a window's columns.
pub(crate) fn check_window(slopes: usize) -> Result<()> {
    at_most("x", "slopes to a window", slopes, 512)
}

fn at_most(argument: &'static str, what: &'static str, found: usize, limit: usize) -> Result<()> {
    if found <= limit { Ok(()) } else { Err(Error::TooLarge { argument, what, found, limit }) }
}

/// For the few fits that work on a copy of the rows.
pub(crate) fn check_copy(nrows: usize, ncols: usize) -> Result<()> {
    let count = nrows.saturating_mul(ncols);
    at_most("x", "numbers that this call must hold", count, 1 << 30)?;
    check_room("the copies of the rows", count)
}

/// Asks the allocator for so many numbers, since an allocation that fails later would abort.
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

/// For a result that is a whole matrix.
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
