//! Checks on scalar arguments.

use linreg_core::{Error, Result};

pub(crate) fn positive(argument: &'static str, value: f64) -> Result<()> {
    if value > 0.0 && value.is_finite() {
        Ok(())
    } else {
        Err(Error::OutOfRange { argument, value, expected: "a positive, finite number" })
    }
}

pub(crate) fn probability(argument: &'static str, value: f64) -> Result<()> {
    if value > 0.0 && value < 1.0 {
        Ok(())
    } else {
        Err(Error::OutOfRange {
            argument,
            value,
            expected: "a number between 0 and 1, such as 0.95",
        })
    }
}
