//! The sizes past which a fit is refused, before anything is allocated.

use linreg_core::{Error, Result};

/// The most coefficients that one fit may have, and the most targets of one call.
pub const MAX_COEFFICIENTS: usize = 1 << 22;

/// The most that the smaller of the row count and the slope count may be. A fit holds a few
/// square matrices of that side for each thread, at 512 MiB each at the limit.
pub const MAX_SHORT_SIDE: usize = 8192;

/// The most entries of one result, such as the coefficients of all targets together.
const MAX_RESULTS: usize = 1 << 28;

/// Each posterior keeps several matrices of the design's size, so that it can be updated alone.
pub(crate) fn check_posteriors(nrows: usize, slopes: usize, targets: usize) -> Result<()> {
    let limit = (MAX_RESULTS / 2 / (slopes + 1).min(nrows) / (slopes + 1)).max(1);
    if targets <= limit {
        Ok(())
    } else {
        Err(Error::TooLarge {
            argument: "y",
            what: "posteriors of this width at once",
            found: targets,
            limit,
        })
    }
}

/// For a result that is a whole matrix.
pub(crate) fn check_result(nrows: usize, ncols: usize) -> Result<()> {
    match nrows.saturating_mul(ncols) {
        found if found > MAX_RESULTS => Err(Error::TooLarge {
            argument: "the call",
            what: "entries in one matrix",
            found,
            limit: MAX_RESULTS,
        }),
        _ => Ok(()),
    }
}

pub(crate) fn check(nrows: usize, slopes: usize, intercept: bool, targets: usize) -> Result<()> {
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
