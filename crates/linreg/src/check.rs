//! Checks on arguments: scalars, slices and small matrices.

use std::ops::RangeInclusive;

use linreg_core::{Error, Matrix, Result, WeightKind};
use linreg_engine::dense::Backend;
use linreg_engine::num::ratio;

pub(crate) fn positive(argument: &'static str, value: f64) -> Result<()> {
    that(value > 0.0 && value.is_finite(), argument, value, "a positive, finite number")
}

pub(crate) fn probability(argument: &'static str, value: f64) -> Result<()> {
    that(value > 0.0 && value < 1.0, argument, value, "a number between 0 and 1, such as 0.95")
}

pub(crate) fn not_negative(argument: &'static str, value: f64) -> Result<()> {
    that(value >= 0.0 && value.is_finite(), argument, value, "a finite number, zero or more")
}

pub(crate) fn none_negative(argument: &'static str, values: &[f64]) -> Result<()> {
    each(
        argument,
        values,
        |value| value >= 0.0 && value.is_finite(),
        "a finite number, zero or more",
    )
}

pub(crate) fn all_positive(argument: &'static str, values: &[f64]) -> Result<()> {
    each(argument, values, |value| value > 0.0 && value.is_finite(), "a positive, finite number")
}

pub(crate) fn each(
    argument: &'static str,
    values: &[f64],
    holds: fn(f64) -> bool,
    expected: &'static str,
) -> Result<()> {
    match values.iter().position(|&value| !holds(value)) {
        Some(row) => {
            Err(Error::BadEntry { argument, row, column: 0, value: values[row], expected })
        }
        None => Ok(()),
    }
}

pub(crate) fn that(
    holds: bool,
    argument: &'static str,
    value: f64,
    expected: &'static str,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::OutOfRange { argument, value, expected }) }
}

pub(crate) fn count(
    argument: &'static str,
    value: usize,
    allowed: RangeInclusive<usize>,
    reason: &'static str,
) -> Result<()> {
    let (least, most) = (*allowed.start(), *allowed.end());
    if allowed.contains(&value) {
        Ok(())
    } else {
        Err(Error::BadCount { argument, value, least, most, reason })
    }
}

pub(crate) fn length(
    argument: &'static str,
    found: usize,
    expected: usize,
    reason: &'static str,
) -> Result<()> {
    if found == expected {
        Ok(())
    } else {
        Err(Error::Mismatch { argument, unit: "entries", found, expected, reason })
    }
}

/// Checks the exponent q of a Minkowski loss.
pub(crate) fn power(q: f64) -> Result<()> {
    that(q >= 1.0 && q.is_finite(), "q", q, "a finite number, 1 or more")
}

pub(crate) fn not_sampling(kind: Option<WeightKind>) -> Result<()> {
    if kind == Some(WeightKind::Sampling) {
        let problem = "need the rows for their standard errors, so summaries, windows and \
                       Bayesian models cannot take them";
        return Err(Error::Unsuitable { argument: "sampling weights", problem });
    }
    Ok(())
}

/// Requires a square matrix to be symmetric, to within rounding.
pub(crate) fn symmetric(argument: &'static str, matrix: &Matrix) -> Result<()> {
    const ASYMMETRY: f64 = 1e-10;
    length("a column of the matrix", matrix.nrows(), matrix.ncols(), "as it must be square")?;
    for (row, column) in (0..matrix.nrows()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let value = matrix[(row, column)];
        let scale = matrix[(row, row)].abs().sqrt() * matrix[(column, column)].abs().sqrt();
        let gap = (value - matrix[(column, row)]).abs();
        if gap.is_nan() || gap > ASYMMETRY * scale {
            let expected = if value.is_finite() {
                "its mirror image, as the matrix must be symmetric"
            } else {
                "a finite number"
            };
            return Err(Error::BadEntry { argument, row, column, value, expected });
        }
    }
    Ok(())
}

pub(crate) fn semidefinite(
    argument: &'static str,
    matrix: &Matrix,
    backend: &Backend,
) -> Result<()> {
    symmetric(argument, matrix)?;
    let raised = |i: usize, j: usize| {
        let scale = matrix[(i, i)].sqrt() * matrix[(j, j)].sqrt();
        ratio(matrix[(i, j)], scale) + if i == j { 1e-10 } else { 0.0 }
    };
    let correlations = Matrix::from_fn(matrix.nrows(), matrix.ncols(), raised);
    let is_finite = correlations.as_slice().iter().all(|entry| entry.is_finite());
    let problem = "must be positive semidefinite";
    is_finite
        .then(|| backend.cholesky(correlations))
        .flatten()
        .map(drop)
        .ok_or(Error::Unsuitable { argument, problem })
}
