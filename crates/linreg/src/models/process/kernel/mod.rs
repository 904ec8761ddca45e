//! Covariance functions for a [`GaussianProcess`](crate::GaussianProcess).
//!
//! Kernels add and multiply: `SquaredExponential::new(1.0, 2.0) * Periodic::new(1.0, 1.0, 7.0)`.
//! Distances are Euclidean, in the units of `x`, with each column divided by its
//! [scale](crate::ProcessFit::column_scales).

mod any;

use std::f64::consts::PI;
use std::fmt::Debug;

use linreg_core::dot;

pub use self::any::AnyKernel;

/// A positive semidefinite function of two rows, with positive parameters that can be tuned.
pub trait Kernel: Clone + Debug + Send + Sync {
    /// The number of parameters.
    fn count(&self) -> usize;

    /// The values of the parameters, in the order that `with_parameters` takes them.
    fn parameters(&self) -> Vec<f64>;

    /// Returns a copy of this kernel with the given parameters.
    #[must_use]
    fn with_parameters(&self, parameters: &[f64]) -> Self;

    /// The covariance k(a, b) between rows `a` and `b`.
    fn value(&self, a: &[f64], b: &[f64]) -> f64;

    /// Returns k(a, b), and writes its derivative by each parameter's *logarithm* to `gradient`.
    fn differentiate(&self, a: &[f64], b: &[f64], gradient: &mut [f64]) -> f64;

    /// The name by which a parameter can be [held](crate::GaussianProcess::hold).
    fn parameter_name(&self, _index: usize) -> Option<&str> {
        None
    }

    /// The power of the unit of `x` that each parameter has, such as 1 for a length. By default a
    /// parameter is a length unless k(`row`, `row`) depends on it.
    #[doc(hidden)]
    fn unit_powers(&self, row: &[f64]) -> Vec<i32> {
        let mut gradient = vec![0.0; self.count()];
        self.differentiate(row, row, &mut gradient);
        gradient.iter().map(|&derivative| i32::from(derivative == 0.0)).collect()
    }

    /// Adds `weight` times the derivative of k(a, b) by the logarithm of each column's scale, which
    /// divides that column. By default it takes central differences.
    #[doc(hidden)]
    fn add_scale_derivatives(&self, a: &[f64], b: &[f64], weight: f64, sums: &mut [f64]) {
        const STEP: f64 = 1e-5;
        let (mut moved_a, mut moved_b) = (a.to_vec(), b.to_vec());
        for (j, sum) in sums.iter_mut().enumerate() {
            let [shrunk, stretched] = [1.0 - STEP, 1.0 + STEP].map(|factor| {
                (moved_a[j], moved_b[j]) = (a[j] * factor, b[j] * factor);
                self.value(&moved_a, &moved_b)
            });
            (moved_a[j], moved_b[j]) = (a[j], b[j]);
            *sum += weight * (shrunk - stretched) / (2.0 * STEP);
        }
    }

    /// The names of this kernel's built-in parts, in prefix order, or `None` if any is custom.
    #[doc(hidden)]
    fn standard_name(&self) -> Option<String> {
        None
    }

    #[doc(hidden)]
    fn origin(&self) -> Origin {
        Origin::Matters
    }
}

/// How shifting the origin of `x` affects a kernel, ordered from the least effect to the most.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Irrelevant,
    /// A shift changes the functions only by a constant, which an intercept absorbs.
    Absorbed,
    Matters,
}

/// A parameter of a kernel: its index in [`Kernel::parameters`], or a name such as `"period"`,
/// which stands for every parameter of that name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The parameter's name in the kernel's constructor.
    Name(String),
    /// The parameter's position, counting from zero.
    Index(usize),
}

impl From<&str> for Parameter {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<usize> for Parameter {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// Defines a kernel from the power of the unit of `x` in each parameter, and a block that gives its
/// value, its gradient, and its derivative by the logarithm of a column's scale.
macro_rules! kernel {
    ($(#[$doc:meta])* $name:ident($($parameter:ident: $power:literal),+), $origin:ident, |$a:ident, $b:ident| $body:block) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name {
            $(#[doc = concat!("The ", stringify!($parameter), ".")] pub $parameter: f64),+
        }

        impl $name {
            /// Creates the kernel. Fitting fails unless every parameter is positive.
            pub fn new($($parameter: f64),+) -> Self {
                Self { $($parameter),+ }
            }

            #[inline(always)]
            fn evaluate(&self, $a: &[f64], $b: &[f64]) -> (f64, [f64; [$(stringify!($parameter)),+].len()], impl Fn(f64, f64) -> f64) {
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
                let (value, derivatives, _) = self.evaluate(a, b);
                gradient.iter_mut().zip(derivatives).for_each(|(out, derivative)| *out = derivative);
                value
            }

            fn parameter_name(&self, index: usize) -> Option<&str> {
                [$(stringify!($parameter)),+].get(index).copied()
            }

            fn unit_powers(&self, _: &[f64]) -> Vec<i32> {
                vec![$($power),+]
            }

            #[inline]
            fn add_scale_derivatives(&self, a: &[f64], b: &[f64], weight: f64, sums: &mut [f64]) {
                let by_scale = self.evaluate(a, b).2;
                for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
                    *sum += weight * by_scale(a, b);
                }
            }

            fn standard_name(&self) -> Option<String> {
                Some(stringify!($name).to_owned())
            }

            fn origin(&self) -> Origin {
                Origin::$origin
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

/// (r/length)² for the distance r, capped at `farthest`², where the correlation is far below
/// rounding. Without the cap, subnormal numbers would slow every product that follows.
#[inline(always)]
fn squared_distance(a: &[f64], b: &[f64], length: f64, farthest: f64) -> f64 {
    a.iter()
        .zip(b)
        .map(|(a, b)| ((a - b) * (1.0 / length)).powi(2))
        .sum::<f64>()
        .min(farthest * farthest)
}

kernel! {
    /// The RBF kernel amplitude²·exp(−r²/(2·length²)) at distance r: infinitely smooth functions.
    SquaredExponential(amplitude: 0, length: 1), Irrelevant, |a, b| {
        let squared = squared_distance(a, b, length, 15.0);
        let value = amplitude * amplitude * (-0.5 * squared).exp();
        (value, [2.0 * value, value * squared], move |a, b| value * squared_distance(&[a], &[b], length, 15.0))
    }
}

kernel! {
    /// The kernel amplitude²·(1 + s)·exp(−s), s = √3·distance/length: once differentiable.
    Matern32(amplitude: 0, length: 1), Irrelevant, |a, b| {
        let s = (3.0 * squared_distance(a, b, length, 70.0)).sqrt();
        let decay = amplitude * amplitude * (-s).exp();
        let by_scale = move |a, b| 3.0 * decay * squared_distance(&[a], &[b], length, 70.0);
        ((1.0 + s) * decay, [2.0 * (1.0 + s) * decay, s * s * decay], by_scale)
    }
}

kernel! {
    /// The kernel amplitude²·(1 + s + s²/3)·exp(−s), s = √5·distance/length: twice differentiable.
    Matern52(amplitude: 0, length: 1), Irrelevant, |a, b| {
        let s = (5.0 * squared_distance(a, b, length, 55.0)).sqrt();
        let decay = amplitude * amplitude * (-s).exp();
        let value = (1.0 + s + s * s / 3.0) * decay;
        let by_scale = move |a, b| 5.0 / 3.0 * (1.0 + s) * decay * squared_distance(&[a], &[b], length, 55.0);
        (value, [2.0 * value, s * s * (1.0 + s) / 3.0 * decay], by_scale)
    }
}

kernel! {
    /// The kernel amplitude²·exp(−2·Σ sin²(π(aⱼ − bⱼ)/period)/length²), periodic in each column.
    Periodic(amplitude: 0, length: 0, period: 1), Irrelevant, |a, b| {
        let (mut exponent, mut turning) = (0.0, 0.0);
        for (a, b) in a.iter().zip(b) {
            let angle = PI * (a - b) / period;
            let (sine, cosine) = angle.sin_cos();
            exponent += 2.0 * (sine / length).powi(2);
            turning += 4.0 * sine * cosine * angle / (length * length);
        }
        let value = amplitude * amplitude * (-exponent.min(115.0)).exp();
        let by_scale = move |a: f64, b: f64| {
            let angle = PI * (a - b) / period;
            2.0 * value * (2.0 * angle).sin() * angle / (length * length)
        };
        (value, [2.0 * value, 2.0 * value * exponent, value * turning], by_scale)
    }
}

kernel! {
    /// The kernel amplitude²·aᵀb: planes through the origin, with slopes of variance amplitude².
    Linear(amplitude: -1), Absorbed, |a, b| {
        let value = amplitude * amplitude * dot(a, b);
        (value, [2.0 * value], move |a, b| -2.0 * amplitude * amplitude * a * b)
    }
}

kernel! {
    /// The kernel amplitude²: a constant function with a proper prior.
    Constant(amplitude: 0), Irrelevant, |_a, _b| {
        (amplitude * amplitude, [2.0 * amplitude * amplitude], |_, _| 0.0)
    }
}

/// The sum of two kernels, with the first one's parameters first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sum<A, B>(pub A, pub B);

/// The product of two kernels, with the first one's parameters first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Product<A, B>(pub A, pub B);

/// Implements `Kernel` for a pair of kernels, given the combined value, its derivative by each
/// part's value, and the `Origin` of the pair if a part is `Origin::Absorbed`.
macro_rules! combination {
    ($name:ident, |$first:ident, $second:ident| $value:expr, $derivatives:expr, $with_a_line:ident) => {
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

            fn parameter_name(&self, index: usize) -> Option<&str> {
                match index.checked_sub(self.0.count()) {
                    None => self.0.parameter_name(index),
                    Some(index) => self.1.parameter_name(index),
                }
            }

            fn unit_powers(&self, row: &[f64]) -> Vec<i32> {
                [self.0.unit_powers(row), self.1.unit_powers(row)].concat()
            }

            #[inline]
            #[allow(unused_variables, reason = "the derivatives of a sum do not depend on its parts")]
            fn add_scale_derivatives(&self, a: &[f64], b: &[f64], weight: f64, sums: &mut [f64]) {
                let ($first, $second) = (self.0.value(a, b), self.1.value(a, b));
                let factors: [f64; 2] = $derivatives;
                self.0.add_scale_derivatives(a, b, weight * factors[0], sums);
                self.1.add_scale_derivatives(a, b, weight * factors[1], sums);
            }

            fn standard_name(&self) -> Option<String> {
                Some([stringify!($name), &self.0.standard_name()?, &self.1.standard_name()?].concat())
            }

            fn origin(&self) -> Origin {
                match self.0.origin().max(self.1.origin()) {
                    Origin::Absorbed => Origin::$with_a_line,
                    origin => origin,
                }
            }
        }

        operators!($name<A, B>);
    };
}

combination!(Sum, |first, second| first + second, [1.0, 1.0], Absorbed);
combination!(Product, |first, second| first * second, [second, first], Matters);
operators! { AnyKernel<> }
