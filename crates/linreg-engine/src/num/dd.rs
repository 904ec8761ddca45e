//! Double-double numbers, of `f64` or of SIMD vectors.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use super::powers::times_power_of_two;

/// The arithmetic that double-double needs, of an `f64` or a SIMD vector of them.
pub trait Float:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// `self·factor + term`, rounded once.
    fn mul_add(self, factor: Self, term: Self) -> Self;
}

impl Float for f64 {
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        f64::mul_add(self, factor, term)
    }
}

/// The unevaluated sum `hi + lo`, good for about 32 digits.
///
/// A sum's error is a few u² times its larger *operand*, which is all that the error bounds
/// assume. The operators are always inlined so that they vectorise inside kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DoubleDouble<T> {
    /// The value rounded to `f64`.
    pub hi: T,
    /// What that rounding left out.
    pub lo: T,
}

/// One double-double number.
pub type Dd = DoubleDouble<f64>;

impl<T: Float> DoubleDouble<T> {
    /// The exact sum of two numbers, by Knuth's two-sum.
    #[inline(always)]
    pub fn sum_of(a: T, b: T) -> Self {
        let hi = a + b;
        let from_b = hi - a;
        Self { hi, lo: (a - (hi - from_b)) + (b - from_b) }
    }

    #[inline(always)]
    fn normalised(large: T, small: T) -> Self {
        let hi = large + small;
        Self { hi, lo: small - (hi - large) }
    }

    /// The product with `factor`, which must be a power of two or zero.
    #[inline(always)]
    pub fn scaled(self, factor: T) -> Self {
        Self { hi: self.hi * factor, lo: self.lo * factor }
    }

    /// `self + a·b`.
    #[inline(always)]
    pub fn plus_product(self, a: Self, b: Self) -> Self {
        self + a.loose_product(b)
    }

    /// A product whose two parts may overlap, which does no harm in a sum.
    #[inline(always)]
    fn loose_product(self, other: Self) -> Self {
        let hi = self.hi * other.hi;
        let error = self.hi.mul_add(other.hi, -hi);
        Self { hi, lo: self.hi.mul_add(other.lo, self.lo.mul_add(other.hi, error)) }
    }
}

impl Dd {
    pub const ZERO: Self = Self { hi: 0.0, lo: 0.0 };
    pub const ONE: Self = Self { hi: 1.0, lo: 0.0 };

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

impl<T: Float> Neg for DoubleDouble<T> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { hi: -self.hi, lo: -self.lo }
    }
}

impl<T: Float> Add for DoubleDouble<T> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let leading = Self::sum_of(self.hi, other.hi);
        Self::normalised(leading.hi, leading.lo + (self.lo + other.lo))
    }
}

impl<T: Float> Sub for DoubleDouble<T> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<T: Float> Mul for DoubleDouble<T> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let Self { hi, lo } = self.loose_product(other);
        Self::normalised(hi, lo)
    }
}

impl<T: Float> Div for DoubleDouble<T> {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let quotient = self.hi / other.hi;
        let remainder =
            (-quotient).mul_add(other.hi, self.hi) + (-quotient).mul_add(other.lo, self.lo);
        Self::normalised(quotient, remainder / other.hi)
    }
}

impl<T: Float> AddAssign for DoubleDouble<T> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<T: Float> SubAssign for DoubleDouble<T> {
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
