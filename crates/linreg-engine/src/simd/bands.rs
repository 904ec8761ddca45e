//! Double-double sums that are updated in short bands of neighbours, at places that the data choose.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::num::{Dd, DoubleDouble, Float};

/// The length of a band. It is the number of cubic B-splines that are not zero at a point.
pub const BAND: usize = 4;

/// Neighbouring numbers, which the compiler keeps in one or two vector registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Neighbours([f64; BAND]);

pub type Band = DoubleDouble<Neighbours>;

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Neighbours {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(#[inline(always)] |k| self.0[k].$method(other.0[k])))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Neighbours {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(from_fn(
            #[inline(always)]
            |k| -self.0[k],
        ))
    }
}

impl Float for Neighbours {
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(from_fn(
            #[inline(always)]
            |k| self.0[k].mul_add(factor.0[k], term.0[k]),
        ))
    }
}

impl Band {
    #[inline(always)]
    pub fn splat(value: Dd) -> Self {
        Self { hi: Neighbours([value.hi; BAND]), lo: Neighbours([value.lo; BAND]) }
    }

    #[inline(always)]
    pub fn of(values: [Dd; BAND]) -> Self {
        let [a, b, c, d] = values;
        Self { hi: Neighbours([a.hi, b.hi, c.hi, d.hi]), lo: Neighbours([a.lo, b.lo, c.lo, d.lo]) }
    }

    #[inline(always)]
    pub fn get(&self, k: usize) -> Dd {
        Dd { hi: self.hi.0[k], lo: self.lo.0[k] }
    }
}

/// Double-double sums with their high and low parts apart, so that a band of each is contiguous.
#[derive(Debug)]
pub struct SplitSums {
    high: Vec<f64>,
    low: Vec<f64>,
}

impl SplitSums {
    pub fn zeros(len: usize) -> Self {
        Self { high: vec![0.0; len], low: vec![0.0; len] }
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Dd {
        Dd { hi: self.high[at], lo: self.low[at] }
    }

    #[inline(always)]
    pub fn add_product(&mut self, at: usize, a: Dd, b: Dd) {
        let sum = self.get(at).plus_product(a, b);
        (self.high[at], self.low[at]) = (sum.hi, sum.lo);
    }

    /// Adds the products of `a` and `b` to the band of sums that starts `at`.
    #[inline(always)]
    pub fn add_products(&mut self, at: usize, a: Band, b: Band) {
        let (high, low) = (&mut self.high[at..at + BAND], &mut self.low[at..at + BAND]);
        let mut sums = Band::default();
        sums.hi.0.copy_from_slice(high);
        sums.lo.0.copy_from_slice(low);
        let sums = sums.plus_product(a, b);
        high.copy_from_slice(&sums.hi.0);
        low.copy_from_slice(&sums.lo.0);
    }
}
