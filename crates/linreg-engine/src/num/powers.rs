//! Exact scaling by powers of two.

/// ⌊log₂ |value|⌋, or 0 for zero and for NaN. Infinity has the first exponent past the range.
pub fn exponent_of(value: f64) -> i32 {
    if value == 0.0 || value.is_nan() { 0 } else { libm::ilogb(value).min(f64::MAX_EXP) }
}

/// `value`·2^`exponent`, which is exact unless it overflows or underflows.
#[inline]
pub fn times_power_of_two(value: f64, exponent: i32) -> f64 {
    libm::scalbn(value, exponent)
}

/// Scales stay well inside the range of `f64`, even for subnormal data.
const LARGEST_EXPONENT: i32 = 1000;

pub(crate) fn power_of_two(exponent: i32) -> f64 {
    times_power_of_two(1.0, exponent.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT))
}
