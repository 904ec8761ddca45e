//! Counts of successes and failures, as proportions that are weighted by their trials.

use linreg_core::{Error, MatrixView, Observed, Result, WeightKind};

use super::Family;

/// Calls `work` on one target and its weights. For the binomial, `observed` may have two columns.
pub(crate) fn with_proportions<T>(
    family: Option<Family>,
    observed: Observed<'_>,
    work: impl FnOnce(Observed<'_>) -> Result<T>,
) -> Result<T> {
    let Observed { y, weights } = observed;
    if y.ncols() != 2
        || y.nrows() < 2 && observed.single().is_ok()
        || !family.is_some_and(|own| own.is_binomial())
    {
        return work(observed.single()?);
    }
    let kind = weights.map_or(WeightKind::Precision, |(kind, _)| kind);
    if kind == WeightKind::Counts {
        let problem =
            "cannot weight successes and failures, which are counts already; multiply those";
        return Err(Error::Unsuitable { argument: "counts", problem });
    }
    weights.map_or(Ok(()), |(_, weights)| weights.require_rows(kind.argument(), &y))?;
    let count = |row: usize, column: usize| match y.at(row, column) {
        value @ (..0.0 | f64::INFINITY) => Err(Error::BadEntry {
            argument: "y",
            row,
            column,
            value,
            expected: "a count, zero or more",
        }),
        value => Ok(value),
    };
    let (mut proportions, mut trials) = (Vec::new(), Vec::new());
    for row in 0..y.nrows() {
        let (successes, failures) = (count(row, 0)?, count(row, 1)?);
        let (total, weight) =
            (successes + failures, weights.map_or(1.0, |(_, own)| own.at(row, 0)));
        proportions.push(if total == 0.0 { 0.0 } else { successes / total });
        trials.push(if total.is_nan() || weight < 0.0 { weight } else { total * weight });
    }
    work(Observed {
        y: MatrixView::of_slice(&proportions),
        weights: Some((kind, MatrixView::of_slice(&trials))),
    })
}

/// Whether any target is strictly between 0 and 1.
pub(super) fn has_proportions(targets: &[f64]) -> bool {
    targets.iter().fold(false, |any, &y| any | ((y > 0.0) & (y < 1.0)))
}
