//! Exact scaling by powers of two.

use std::f64::consts::LN_2;
use std::ops::{Div, Mul};

use super::dd::Dd;

/// ⌊log₂ |value|⌋, or 0 for zero and for NaN. Infinity has the first exponent past the range.
pub fn exponent_of(value: f64) -> i32 {
    if value == 0.0 || value.is_nan() { 0 } else { libm::ilogb(value).min(f64::MAX_EXP) }
}

/// `value`·2^`exponent`, which is exact unless it overflows or underflows.
#[inline]
pub fn times_power_of_two(value: f64, exponent: i32) -> f64 {
    libm::scalbn(value, exponent)
}

/// The limit on a scale's exponent, which keeps it well inside `f64` even for subnormal data.
const LARGEST_EXPONENT: i32 = 1000;

pub(crate) fn power_of_two(exponent: i32) -> f64 {
    times_power_of_two(1.0, exponent.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT))
}

/// The size, in the caller's units, of 1 in the engine's scaled units. It is a power of two, so
/// `scaled * unit` and `raw / unit` are exact, and units themselves never overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit(i32);

impl Unit {
    pub const ONE: Self = Self(0);

    /// The unit of values that were multiplied by 2^`exponent`.
    pub fn of_scaled(exponent: i32) -> Self {
        Self(-exponent)
    }

    /// The exponent e such that raw values are multiplied by 2^e to put them in this unit.
    pub fn exponent(self) -> i32 {
        -self.0
    }

    /// The largest unit that is no more than |`value`|, or 1 for zero.
    pub fn near(value: f64) -> Self {
        Self(exponent_of(value))
    }

    /// This unit, clamped to between 2⁻¹⁰⁰⁰ and 2¹⁰⁰⁰ so that `f64` holds it with room to spare.
    pub fn in_range(self) -> Self {
        Self(self.0.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT))
    }

    pub fn squared(self) -> Self {
        Self(2 * self.0)
    }

    pub fn size(self) -> f64 {
        1.0 * self
    }

    pub fn ln(self) -> f64 {
        f64::from(self.0) * LN_2
    }
}

macro_rules! in_units {
    ($($type:ty: |$value:ident, $exponent:ident| $scaled:expr),*) => {$(
        impl Mul<Unit> for $type {
            type Output = Self;
            #[inline]
            fn mul(self, unit: Unit) -> Self {
                let ($value, $exponent) = (self, unit.0);
                $scaled
            }
        }

        impl Div<Unit> for $type {
            type Output = Self;
            #[inline]
            fn div(self, unit: Unit) -> Self {
                self.mul(Unit(-unit.0))
            }
        }
    )*};
}
in_units!(
    f64: |value, exponent| times_power_of_two(value, exponent),
    Dd: |value, exponent| value.times_power_of_two(exponent),
    Unit: |unit, exponent| Unit(unit.0.saturating_add(exponent))
);
