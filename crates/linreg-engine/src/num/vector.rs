//! A number for each SIMD lane, with the operators of `f64`.

use std::ops::{Add, Div, Mul, Neg, Sub};

use pulp::Simd;

use super::dd::{Dd, DoubleDouble, Float};

/// An `f64` for each lane.
#[derive(Clone, Copy, Debug)]
pub struct Single<S: Simd>(S::f64s, S);

/// A double-double for each lane.
pub(crate) type Double<S> = DoubleDouble<Single<S>>;

macro_rules! operators {
    ($($trait:ident $method:ident $operation:ident),*) => {$(
        impl<S: Simd> $trait for Single<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.1.$operation(self.0, other.0), self.1)
            }
        }
    )*};
}
operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

impl<S: Simd> Neg for Single<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.1.neg_f64s(self.0), self.1)
    }
}

impl<S: Simd> Single<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(simd.splat_f64s(value), simd)
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn like(self, value: f64) -> Self {
        Self::splat(self.1, value)
    }

    #[inline(always)]
    pub fn lanes(&self) -> &[f64] {
        bytemuck::cast_slice(std::slice::from_ref(&self.0))
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(&mut self.0))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.1.abs_f64s(self.0), self.1)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.1.sqrt_f64s(self.0), self.1)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.if_above(other, self, other)
    }

    /// Selects `then` in lanes where `self > bound`, and `otherwise` in the rest, including NaNs.
    #[inline(always)]
    pub fn if_above(self, bound: Self, then: Self, otherwise: Self) -> Self {
        Self(
            self.1.select_f64s(self.1.less_than_f64s(bound.0, self.0), then.0, otherwise.0),
            self.1,
        )
    }

    #[inline(always)]
    pub fn any_positive(self) -> bool {
        self.1.reduce_max_f64s(self.0) > 0.0
    }

    /// The power of two at or below a positive, normal number.
    #[inline(always)]
    pub fn binade(self) -> Self {
        Self(self.1.and_f64s(self.0, self.like(f64::INFINITY).0), self.1)
    }

    #[inline(always)]
    pub fn exact(self) -> Double<S> {
        Double { hi: self, lo: self.like(0.0) }
    }
}

impl<S: Simd> Double<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: Dd) -> Self {
        Self { hi: Single::splat(simd, value.hi), lo: Single::splat(simd, value.lo) }
    }

    /// Keeps the lanes where `gate` is positive, and zeroes the rest.
    #[inline(always)]
    pub fn gated(self, gate: Single<S>) -> Self {
        let zero = gate.like(0.0);
        Self { hi: gate.if_above(zero, self.hi, zero), lo: gate.if_above(zero, self.lo, zero) }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Dd {
        Dd { hi: self.hi.lanes()[lane], lo: self.lo.lanes()[lane] }
    }

    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, value: Dd) {
        (self.hi.lanes_mut()[lane], self.lo.lanes_mut()[lane]) = (value.hi, value.lo);
    }
}

impl<S: Simd> Float for Single<S> {
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.1.mul_add_f64s(self.0, factor.0, term.0), self.1)
    }
}
