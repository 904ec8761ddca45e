//! Who does the arithmetic.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::{InstructionSet, Matrix, Operand, Solver};

/// Any [`Solver`], as a value that can be chosen at run time.
#[derive(Clone)]
pub struct Backend(Arc<dyn Solver>);

impl<S: Solver> From<S> for Backend {
    fn from(solver: S) -> Self {
        Self(Arc::new(solver))
    }
}

impl From<&Backend> for Backend {
    fn from(backend: &Backend) -> Self {
        backend.clone()
    }
}

impl Backend {
    /// `a·b`, where any dimension may be zero.
    pub fn product(&self, a: Operand<'_>, b: Operand<'_>) -> Matrix {
        let mut product = Matrix::zeros(a.shape().0, b.shape().1);
        if a.shape().1 > 0 && !product.as_slice().is_empty() {
            self.add_product(&mut product, 1.0, a, b);
        }
        product
    }
}

impl Deref for Backend {
    type Target = dyn Solver;
    fn deref(&self) -> &dyn Solver {
        &*self.0
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A backend, and the instruction set for this crate's own kernels.
#[derive(Clone, Debug)]
pub struct Engine {
    /// Does wide products and `f64` factorizations.
    pub backend: Backend,
    /// Does narrow products and all double-double work.
    pub isa: InstructionSet,
}
