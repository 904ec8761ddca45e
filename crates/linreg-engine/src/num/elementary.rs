//! The exponential and the logarithm without branches or calls, so that a loop over them is
//! vectorised. Each is good to two units in the last place, with the same bits on any processor.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// ln 2 in two parts, of which the first has so few bits that its multiples are exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// The polynomial with these coefficients, lowest first, as two chains that run side by side.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [[f64; 2]; N]) -> f64 {
    let [mut even, mut odd] = coefficients[N - 1];
    for k in (0..N - 1).rev() {
        even = even * (x * x) + coefficients[k][0];
        odd = odd * (x * x) + coefficients[k][1];
    }
    even + x * odd
}

/// e^`x`.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    /// Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f64 = (3_u64 << (MANTISSA_BITS - 1)) as f64;
    /// 1/2!, 1/3! and so on.
    const TAYLOR: [[f64; 2]; 6] = [
        [1.0 / 2.0, 1.0 / 6.0],
        [1.0 / 24.0, 1.0 / 120.0],
        [1.0 / 720.0, 1.0 / 5040.0],
        [1.0 / 40_320.0, 1.0 / 362_880.0],
        [1.0 / 3_628_800.0, 1.0 / 39_916_800.0],
        [1.0 / 479_001_600.0, 1.0 / 6_227_020_800.0],
    ];
    let x = x.clamp(-746.0, 710.0);
    let shifted = x * LOG2_E + ROUNDER;
    let (twos, whole) = (shifted - ROUNDER, shifted.to_bits() as i32);
    let rest = (x - twos * LN_2_HIGH) - twos * LN_2_LOW;
    let power =
        |exponent: i32| f64::from_bits((exponent.wrapping_add(1023) as u64) << MANTISSA_BITS);
    // Two factors reach the subnormal numbers and infinity, which one cannot.
    (1.0 + (rest + rest * rest * polynomial(rest, TAYLOR)))
        * power(whole >> 1)
        * power(whole.wrapping_sub(whole >> 1))
}

/// The natural logarithm of `x`.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    /// The series of (atanh(s)/s − 1)/s², in s².
    const ATANH: [[f64; 2]; 5] = [
        [1.0 / 3.0, 1.0 / 5.0],
        [1.0 / 7.0, 1.0 / 9.0],
        [1.0 / 11.0, 1.0 / 13.0],
        [1.0 / 15.0, 1.0 / 17.0],
        [1.0 / 19.0, 1.0 / 21.0],
    ];
    const LIFT: i32 = 60;
    let is_subnormal = x < f64::MIN_POSITIVE;
    let bits = (x * if is_subnormal { (1_u64 << LIFT) as f64 } else { 1.0 }).to_bits() as i64;
    let exponent = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits() as i64) >> MANTISSA_BITS;
    let excess = f64::from_bits(bits.wrapping_sub(exponent << MANTISSA_BITS) as u64) - 1.0;
    let twos = f64::from((exponent as i32).wrapping_sub(if is_subnormal { LIFT } else { 0 }));
    let s = excess / (2.0 + excess);
    let of_mantissa = excess - s * (excess - 2.0 * s * s * polynomial(s * s, ATANH));
    let inside = twos * LN_2_HIGH + (of_mantissa + twos * LN_2_LOW);
    let outside =
        if x == 0.0 { f64::NEG_INFINITY } else { x + if x < 0.0 { f64::NAN } else { 0.0 } };
    if (x > 0.0) & (x < f64::INFINITY) { inside } else { outside }
}

/// The logarithm of a `ratio`, given also its `excess` over 1, which is more exact near 1.
#[inline(always)]
pub fn ln_with_excess(ratio: f64, excess: f64) -> f64 {
    ln(ratio) + if excess.abs() < 0.5 { (excess - (ratio - 1.0)) / ratio } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use linreg_core::golden_sequence;

    use super::*;

    fn assert_close(found: f64, truth: f64) {
        let allowed = 2.0 * f64::EPSILON * truth.abs() + f64::from_bits(1);
        assert!(found == truth || (found - truth).abs() <= allowed, "{found:e} is not {truth:e}");
    }

    #[test]
    fn both_agree_with_the_standard_library_over_the_whole_range() {
        for share in golden_sequence(20_000).into_iter().map(|own| own + 0.4) {
            for x in [1500.0 * share - 750.0, 4.0 * share - 2.0, 1e-9 * share] {
                assert_close(exp(x), x.exp());
                assert_close(ln(x.exp()), x.exp().ln());
            }
            let small = -(-50.0 * share).exp();
            assert_close(ln_with_excess(1.0 + small / 2.0, small / 2.0), (small / 2.0).ln_1p());
        }
    }

    #[test]
    fn the_ends_of_the_range_are_exact() {
        assert_eq!([f64::NEG_INFINITY, 0.0, f64::INFINITY].map(exp), [0.0, 1.0, f64::INFINITY]);
        assert_eq!([0.0, 1.0, f64::INFINITY].map(ln), [f64::NEG_INFINITY, 0.0, f64::INFINITY]);
        assert!([exp(f64::NAN), ln(f64::NAN), ln(-1.0)].iter().all(|value| value.is_nan()));
    }
}
