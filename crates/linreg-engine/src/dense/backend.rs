//! The backend and the instruction set that do a fit's arithmetic.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use linreg_core::{Matrix, Operand, Solver};

use crate::parallel::for_each_chunk;
use crate::simd::InstructionSet;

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

    /// `aᵀ·b` for a `b` of very many columns, which threads take in bands.
    pub fn transposed_product_in_bands(&self, a: &Matrix, b: &Matrix) -> Matrix {
        const BAND: usize = 512;
        let mut product = Matrix::zeros(a.ncols(), b.ncols());
        let cycles = (a.as_slice().len() / 8).saturating_mul(b.ncols() - b.ncols().min(BAND));
        for_each_chunk(product.as_mut_slice(), BAND * a.ncols().max(1), cycles, |(index, out)| {
            let mut band = Matrix::zeros(b.nrows(), out.len() / a.ncols());
            let cells = &b.as_slice()[index * BAND * b.nrows()..][..band.as_slice().len()];
            band.as_mut_slice().copy_from_slice(cells);
            out.copy_from_slice(
                self.product(Operand::Transposed(a), Operand::Plain(&band)).as_slice(),
            );
        });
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
    /// The backend, which does wide products and `f64` factorizations.
    pub backend: Backend,
    /// The instruction set, which does narrow products and all double-double work.
    pub isa: InstructionSet,
}
