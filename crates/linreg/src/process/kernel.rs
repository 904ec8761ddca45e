//! Covariance functions for a [`GaussianProcess`](crate::GaussianProcess).
//!
//! Kernels add and multiply: `SquaredExponential::new(1.0, 2.0) * Periodic::new(1.0, 1.0, 7.0)`.
//! Distances are Euclidean, in the units of `x`.

use std::f64::consts::PI;
use std::fmt::Debug;

/// A positive semidefinite function of two rows, with positive parameters that can be tuned.
pub trait Kernel: Clone + Debug + Send + Sync {
    /// The number of parameters.
    fn count(&self) -> usize;

    /// The parameters.
    fn parameters(&self) -> Vec<f64>;

    /// The same kernel with other parameters.
    #[must_use]
    fn with_parameters(&self, parameters: &[f64]) -> Self;

    /// k(a, b).
    fn value(&self, a: &[f64], b: &[f64]) -> f64;

    /// k(a, b), after writing its derivative by the *logarithm* of each parameter to `gradient`.
    fn differentiate(&self, a: &[f64], b: &[f64], gradient: &mut [f64]) -> f64;
}

/// Defines a kernel from a block that gives its value and its gradient.
macro_rules! kernel {
    ($(#[$doc:meta])* $name:ident($($parameter:ident),+), |$a:ident, $b:ident| $body:block) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name {
            $(#[doc = concat!("The ", stringify!($parameter), ".")] pub $parameter: f64),+
        }

        impl $name {
            /// Each parameter must be positive; fitting reports one that is not.
            pub fn new($($parameter: f64),+) -> Self {
                Self { $($parameter),+ }
            }

            #[inline(always)]
            fn evaluate(&self, $a: &[f64], $b: &[f64]) -> (f64, [f64; [$(stringify!($parameter)),+].len()]) {
                let Self { $($parameter),+ } = *self;
                $body
            }
        }

        impl Kernel for $name {
            fn count(&self) -> usize {
                [$(self.$parameter),+].len()
            }

            fn parameters(&self) -> Vec<f64> {
                vec![$(self.$parameter),+]
            }

            fn with_parameters(&self, parameters: &[f64]) -> Self {
                let mut given = parameters.iter().copied();
                Self { $($parameter: given.next().unwrap_or(self.$parameter)),+ }
            }

            #[inline]
            fn value(&self, a: &[f64], b: &[f64]) -> f64 {
                self.evaluate(a, b).0
            }

            #[inline]
            fn differentiate(&self, a: &[f64], b: &[f64], gradient: &mut [f64]) -> f64 {
                let (value, derivatives) = self.evaluate(a, b);
                gradient.iter_mut().zip(derivatives).for_each(|(out, derivative)| *out = derivative);
                value
            }
        }

        operators!($name<>);
    };
}

macro_rules! operators {
    ($name:ident<$($part:ident),*>) => {
        impl<$($part,)* K: Kernel> std::ops::Add<K> for $name<$($part),*> {
            type Output = Sum<Self, K>;
            fn add(self, other: K) -> Self::Output {
                Sum(self, other)
            }
        }

        impl<$($part,)* K: Kernel> std::ops::Mul<K> for $name<$($part),*> {
            type Output = Product<Self, K>;
            fn mul(self, other: K) -> Self::Output {
                Product(self, other)
            }
        }
    };
}

/// (r/length)², but no more than leaves a correlation far below rounding: subnormal numbers
/// would slow every product that follows.
#[inline(always)]
fn squared_distance(a: &[f64], b: &[f64], length: f64, farthest: f64) -> f64 {
    a.iter()
        .zip(b)
        .map(|(a, b)| ((a - b) * (1.0 / length)).powi(2))
        .sum::<f64>()
        .min(farthest * farthest)
}

kernel! {
    /// amplitude²·exp(−r²/(2·length²)): functions that are smooth to every order.
    SquaredExponential(amplitude, length), |a, b| {
        let squared = squared_distance(a, b, length, 15.0);
        let value = amplitude * amplitude * (-0.5 * squared).exp();
        (value, [2.0 * value, value * squared])
    }
}

kernel! {
    /// amplitude²·(1 + s)·exp(−s), with s = √3·r/length: functions with one derivative.
    Matern32(amplitude, length), |a, b| {
        let s = (3.0 * squared_distance(a, b, length, 70.0)).sqrt();
        let decay = amplitude * amplitude * (-s).exp();
        ((1.0 + s) * decay, [2.0 * (1.0 + s) * decay, s * s * decay])
    }
}

kernel! {
    /// amplitude²·(1 + s + s²/3)·exp(−s), with s = √5·r/length: functions with two derivatives.
    Matern52(amplitude, length), |a, b| {
        let s = (5.0 * squared_distance(a, b, length, 55.0)).sqrt();
        let decay = amplitude * amplitude * (-s).exp();
        let value = (1.0 + s + s * s / 3.0) * decay;
        (value, [2.0 * value, s * s * (1.0 + s) / 3.0 * decay])
    }
}

kernel! {
    /// amplitude²·exp(−2·Σ sin²(π(aⱼ − bⱼ)/period)/length²): functions that repeat in each column.
    Periodic(amplitude, length, period), |a, b| {
        let (mut exponent, mut turning) = (0.0, 0.0);
        for (a, b) in a.iter().zip(b) {
            let angle = PI * (a - b) / period;
            let (sine, cosine) = angle.sin_cos();
            exponent += 2.0 * (sine / length).powi(2);
            turning += 4.0 * sine * cosine * angle / (length * length);
        }
        let value = amplitude * amplitude * (-exponent.min(115.0)).exp();
        (value, [2.0 * value, 2.0 * value * exponent, value * turning])
    }
}

kernel! {
    /// amplitude²·aᵀb: planes through the origin, whose slopes have the precision 1/amplitude².
    Linear(amplitude), |a, b| {
        let value = amplitude * amplitude * linreg_core::dot(a, b);
        (value, [2.0 * value])
    }
}

kernel! {
    /// amplitude²: a constant with a proper prior.
    Constant(amplitude), |_a, _b| {
        (amplitude * amplitude, [2.0 * amplitude * amplitude])
    }
}

/// The sum of two kernels, with the first one's parameters first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Sum<A, B>(pub A, pub B);

/// The product of two kernels, with the first one's parameters first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Product<A, B>(pub A, pub B);

/// Defines a combination from its value, and its derivative by each part's value.
macro_rules! combination {
    ($name:ident, |$first:ident, $second:ident| $value:expr, $derivatives:expr) => {
        impl<A: Kernel, B: Kernel> Kernel for $name<A, B> {
            fn count(&self) -> usize {
                self.0.count() + self.1.count()
            }

            fn parameters(&self) -> Vec<f64> {
                [self.0.parameters(), self.1.parameters()].concat()
            }

            fn with_parameters(&self, parameters: &[f64]) -> Self {
                let (first, second) = parameters.split_at(self.0.count().min(parameters.len()));
                Self(self.0.with_parameters(first), self.1.with_parameters(second))
            }

            #[inline]
            fn value(&self, a: &[f64], b: &[f64]) -> f64 {
                let ($first, $second) = (self.0.value(a, b), self.1.value(a, b));
                $value
            }

            #[inline]
            fn differentiate(&self, a: &[f64], b: &[f64], gradient: &mut [f64]) -> f64 {
                let parts = gradient.split_at_mut(self.0.count().min(gradient.len()));
                let ($first, $second) = (self.0.differentiate(a, b, parts.0), self.1.differentiate(a, b, parts.1));
                for (part, factor) in [parts.0, parts.1].into_iter().zip($derivatives) {
                    part.iter_mut().for_each(|derivative| *derivative *= factor);
                }
                $value
            }
        }

        operators!($name<A, B>);
    };
}

combination!(Sum, |first, second| first + second, [1.0, 1.0]);
combination!(Product, |first, second| first * second, [second, first]);
