//! Tolerances that tell a real value from rounding error.

use linreg_core::ROUNDING_UNIT;

/// The part of a column that rounding alone could explain: 2uₖ‖xₖ‖ from storing it with
/// rounding unit uₖ, and 16u‖xₖ − shift‖ from summing its squares in double-double.
///
/// A column is aliased if the residual of its regression on others, with coefficients c, is no
/// longer than Σ|cₖ|·toleranceₖ. That depends neither on units nor on the number of rows.
pub fn tolerance(stored_unit: f64, stored_norm: f64, summed_norm: f64) -> f64 {
    /// Below this norm, squares have lost their low parts to underflow.
    const FLOOR: f64 = 1e-135;
    2.0 * stored_unit * stored_norm + 16.0 * ROUNDING_UNIT * summed_norm + FLOOR
}

/// A column depends on others if no more than this share of its length is left when they are
/// projected out in `f64`. Sums in double-double use [`tolerance`] instead.
pub const DEPENDENT: f64 = 1e-12;

/// The relative error `error / size`, which is zero for a zero error even if `size` is zero.
pub fn ratio(error: f64, size: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / size }
}

pub fn leaves_a_digit(error: f64) -> bool {
    error < 0.1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tolerance_covers_storing_and_summing() {
        assert_eq!(tolerance(4.0 * ROUNDING_UNIT, 3.0, 5.0), (24.0 + 80.0) * ROUNDING_UNIT);
    }
}
