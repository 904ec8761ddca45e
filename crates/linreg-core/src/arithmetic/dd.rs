//! Double-double numbers, and exact scaling by powers of two.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

/// u = 2⁻⁵³, the largest relative error of rounding to `f64`.
pub const ROUNDING_UNIT: f64 = f64::EPSILON / 2.0;

/// ⌊log₂ |value|⌋, or 0 for zero and for NaN. Infinity has the first exponent past the range.
pub fn exponent_of(value: f64) -> i32 {
    if value == 0.0 || value.is_nan() { 0 } else { libm::ilogb(value).min(f64::MAX_EXP) }
}

/// `value`·2^`exponent`, which is exact unless it overflows or underflows.
#[inline]
pub fn times_power_of_two(value: f64, exponent: i32) -> f64 {
    libm::scalbn(value, exponent)
}

/// The unevaluated sum `hi + lo`, good for about 32 digits.
///
/// A sum's error is a few u² times its larger *operand*, which is all that the error bounds
/// assume. The operators are always inlined so that they vectorise inside kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dd {
    /// The value rounded to `f64`.
    pub hi: f64,
    /// What that rounding left out.
    pub lo: f64,
}

impl Dd {
    /// Zero.
    pub const ZERO: Self = Self { hi: 0.0, lo: 0.0 };
    /// One.
    pub const ONE: Self = Self { hi: 1.0, lo: 0.0 };

    /// The exact sum of two numbers.
    #[inline(always)]
    pub fn sum_of(a: f64, b: f64) -> Self {
        let hi = a + b;
        let from_b = hi - a;
        Self { hi, lo: (a - (hi - from_b)) + (b - from_b) }
    }

    #[inline(always)]
    fn normalised(large: f64, small: f64) -> Self {
        let hi = large + small;
        Self { hi, lo: small - (hi - large) }
    }

    /// The product with `factor`, which must be a power of two or zero.
    #[inline(always)]
    pub fn scaled(self, factor: f64) -> Self {
        Self { hi: self.hi * factor, lo: self.lo * factor }
    }

    /// `self`·2^`exponent`.
    pub fn times_power_of_two(self, exponent: i32) -> Self {
        Self {
            hi: times_power_of_two(self.hi, exponent),
            lo: times_power_of_two(self.lo, exponent),
        }
    }

    /// The square root, or zero if `self` is not positive.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let root = self.hi.sqrt();
        let step = ((-root).mul_add(root, self.hi) + self.lo) / (2.0 * root);
        if self.hi > 0.0 { Self::normalised(root, step) } else { Self::ZERO }
    }
}

impl From<f64> for Dd {
    #[inline(always)]
    fn from(hi: f64) -> Self {
        Self { hi, lo: 0.0 }
    }
}

impl Neg for Dd {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { hi: -self.hi, lo: -self.lo }
    }
}

impl Add for Dd {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let leading = Self::sum_of(self.hi, other.hi);
        Self::normalised(leading.hi, leading.lo + (self.lo + other.lo))
    }
}

impl Sub for Dd {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Dd {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = self.hi * other.hi;
        let cross = self.hi.mul_add(other.lo, self.lo * other.hi);
        Self::normalised(product, self.hi.mul_add(other.hi, -product) + cross)
    }
}

impl Div for Dd {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let quotient = self.hi / other.hi;
        let remainder =
            (-quotient).mul_add(other.hi, self.hi) + (-quotient).mul_add(other.lo, self.lo);
        Self::normalised(quotient, remainder / other.hi)
    }
}

impl AddAssign for Dd {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Dd {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Dd {
    #[inline(always)]
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_keeps_the_bits_that_f64_drops() {
        let tiny = 0.5_f64.powi(40);
        let value = Dd::from(1.0 + tiny);
        assert_eq!(value * value, Dd { hi: 1.0 + 2.0 * tiny, lo: tiny * tiny });
    }

    #[test]
    fn division_and_square_root_invert_multiplication() {
        let three = Dd::from(3.0);
        assert!((Dd::ONE / three * three - Dd::ONE).hi.abs() < 1e-31);
        assert!((three.sqrt() * three.sqrt() - three).hi.abs() < 1e-31);
    }
}
