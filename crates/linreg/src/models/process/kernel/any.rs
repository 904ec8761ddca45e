//! A kernel whose type is chosen at run time.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::{Kernel, Origin};

/// Any [`Kernel`], with its type erased. It is a little slower than the kernel that it holds.
///
/// ```
/// use linreg::kernel::{AnyKernel, Kernel, Matern52, Periodic};
///
/// let mut kernel = AnyKernel::new(Matern52::new(1.0, 1.0));
/// for period in [7.0, 365.25] {
///     kernel = AnyKernel::new(kernel + Periodic::new(1.0, 1.0, period));
/// }
/// assert_eq!(kernel.count(), 8);
/// ```
#[derive(Clone)]
pub struct AnyKernel(Arc<dyn Erased>);

impl AnyKernel {
    /// Erases the type of a kernel.
    pub fn new(kernel: impl Kernel + 'static) -> Self {
        Self(Arc::new(kernel))
    }
}

impl Debug for AnyKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Defines `Erased`, a dyn-compatible copy of [`Kernel`], one of whose methods returns `Self`.
macro_rules! erased {
    ($(fn $method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        trait Erased: Debug + Send + Sync {
            fn with(&self, parameters: &[f64]) -> AnyKernel;
            $(fn $method(&self, $($argument: $type),*) -> $result;)*
        }

        impl<K: Kernel + 'static> Erased for K {
            fn with(&self, parameters: &[f64]) -> AnyKernel {
                AnyKernel::new(self.with_parameters(parameters))
            }

            $(fn $method(&self, $($argument: $type),*) -> $result {
                Kernel::$method(self, $($argument),*)
            })*
        }

        impl Kernel for AnyKernel {
            fn with_parameters(&self, parameters: &[f64]) -> Self {
                self.0.with(parameters)
            }

            $(fn $method(&self, $($argument: $type),*) -> $result {
                Erased::$method(&*self.0, $($argument),*)
            })*
        }
    };
}

erased! {
    fn count() -> usize;
    fn parameters() -> Vec<f64>;
    fn value(a: &[f64], b: &[f64]) -> f64;
    fn differentiate(a: &[f64], b: &[f64], gradient: &mut [f64]) -> f64;
    fn parameter_name(index: usize) -> Option<&str>;
    fn unit_powers(row: &[f64]) -> Vec<i32>;
    fn add_scale_derivatives(a: &[f64], b: &[f64], weight: f64, sums: &mut [f64]) -> ();
    fn standard_name() -> Option<String>;
    fn origin() -> Origin;
}
