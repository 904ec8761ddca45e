//! Basis functions, which are fitted instead of the raw columns. See [`crate::Model::basis`].
//!
//! [`Terms`] treats each column in its own way. For functions of your own, use [`Functions`], or
//! implement [`Basis`]:
//!
//! ```
//! use std::ops::Range;
//! use linreg::{MatrixView, Ols, basis::{Basis, Block}};
//!
//! /// The square root of each column.
//! #[derive(Debug)]
//! struct Roots;
//!
//! impl Basis for Roots {
//!     fn width(&self, inputs: usize) -> usize {
//!         inputs
//!     }
//!     fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
//!         format!("√{}", input_name(function))
//!     }
//!     fn expand(&self, x: &MatrixView, rows: Range<usize>, functions: Range<usize>, out: &mut Block) {
//!         for (index, input) in functions.enumerate() {
//!             for value in out.copy_input(x, rows.clone(), input, index) {
//!                 *value = value.sqrt();
//!             }
//!         }
//!     }
//! }
//!
//! let fit = Ols::new().basis(Roots).fit(&[1.0, 4.0, 9.0], &[3.0, 5.0, 7.0])?;
//! assert_eq!(fit.coefficient("√x1"), Some(2.0));
//! # Ok::<(), linreg::Error>(())
//! ```

mod banding;
pub(crate) mod cubic;
pub(crate) mod formula;
mod fourier;
mod functions;
pub(crate) mod knots;
pub(crate) mod local;
pub(crate) mod orthogonal;
mod placing;
mod polynomial;
mod roughness;
pub(crate) mod smooth;
pub(crate) mod spline;
pub(crate) mod terms;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

pub use self::fourier::Fourier;
pub use self::functions::Functions;
pub use self::local::{Gaussian, Local, Sigmoid};
pub use self::polynomial::Polynomial;
pub use self::spline::{Outside, Spline};
pub use self::terms::{Column, Terms};
pub use linreg_engine::data::{Basis, Input, IntoBasis, TermPenalty, Training};
pub use linreg_engine::simd::Block;

/// Downcasts a basis to `B`, if that is its type.
pub(crate) fn downcast<B: Basis>(basis: &dyn Basis) -> Option<&B> {
    (basis as &dyn Any).downcast_ref()
}

/// Whether two bases are clones of one, or are otherwise known to have the same functions.
pub(crate) fn are_same(first: &Arc<dyn Basis>, second: &Arc<dyn Basis>) -> bool {
    Arc::ptr_eq(first, second) || first.is_same_as(&**second)
}

/// A range of consecutive functions that belong to one input, or to one term.
pub(crate) struct Run {
    /// The range, counting from the first function of the input or term.
    functions: Range<usize>,
    /// The value column of the block that receives the first function in the range.
    index: usize,
}

impl Run {
    /// The part of `wanted` that lies in `own`.
    fn of(own: Range<usize>, wanted: &Range<usize>) -> Option<Self> {
        let (start, end) = (own.start.max(wanted.start), own.end.min(wanted.end));
        (start < end).then(|| Self {
            functions: start - own.start..end - own.start,
            index: start - wanted.start,
        })
    }

    /// Splits `wanted` into a run for each input, where every input has `count` functions.
    fn by_input(count: usize, wanted: Range<usize>) -> impl Iterator<Item = (usize, Self)> {
        let inputs = wanted.start / count.max(1)..wanted.end.div_ceil(count.max(1));
        inputs.filter_map(move |input| {
            Some((input, Self::of(input * count..(input + 1) * count, &wanted)?))
        })
    }

    /// The value columns of the block that the run fills.
    fn indices(&self) -> Range<usize> {
        self.index..self.index + self.functions.len()
    }
}
