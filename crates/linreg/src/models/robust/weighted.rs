//! Weighted least squares on a few whitened rows, which the search solves hundreds of times.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Solve};
use linreg_engine::dense::Engine;

pub(super) struct WeightedProblem<'a> {
    pub z: &'a Matrix,
    pub residuals: &'a [f64],
    pub weights: Vec<f64>,
    pub engine: &'a Engine,
}

impl WeightedProblem<'_> {
    /// The step to the least weighted sum of squares. `weighted` is scratch space of the shape of `z`.
    pub fn solve(&self, weighted: &mut Matrix) -> Matrix {
        let (root, mut step) = self.triangle(weighted);
        self.engine.backend.solve_triangle(&root, Solve::Direct, &mut step);
        step
    }

    /// The triangle R, with RᵀR the weighted Gram matrix, and the right-hand side R·step.
    pub fn triangle(&self, weighted: &mut Matrix) -> (Matrix, Matrix) {
        self.by_cholesky(weighted).unwrap_or_else(|| self.by_qr())
    }

    /// The triangle and the right-hand side from the normal equations, if they are well conditioned.
    fn by_cholesky(&self, weighted: &mut Matrix) -> Option<(Matrix, Matrix)> {
        /// Up to this many columns, inner products are faster than a general matrix product.
        const FEW: usize = 16;
        const LEAST_PIVOT: f64 = 1e-5;
        let (Engine { isa, backend }, z, size) = (self.engine, self.z, self.z.ncols());
        isa.run(
            #[inline(always)]
            || {
                for k in 0..size {
                    let cells = z.column(k).iter().zip(&self.weights);
                    for (out, (z, weight)) in weighted.column_mut(k).iter_mut().zip(cells) {
                        *out = z * weight;
                    }
                }
            },
        );
        let product = |i: usize, j: usize| isa.dot(weighted.column(i), z.column(j));
        let gram = match size {
            ..=FEW => Matrix::from_fn(size, size, |i, j| if i <= j { product(i, j) } else { 0.0 }),
            _ => backend.product(Transposed(weighted), Plain(z)),
        };
        let root =
            backend.cholesky(gram).filter(|root| (0..size).all(|k| root[(k, k)] > LEAST_PIVOT))?;
        let mut side = Matrix::from_fn(size, 1, |k, _| isa.dot(weighted.column(k), self.residuals));
        backend.solve_triangle(&root, Solve::Transposed, &mut side);
        Some((root, side))
    }

    /// The triangle and the right-hand side by QR. It resolves rows that whitening made nearly
    /// collinear, because far rows that now have no weight took up a whole direction.
    fn by_qr(&self) -> (Matrix, Matrix) {
        /// This keeps the triangle regular if the rows with weight are exactly collinear.
        const RIDGE: f64 = 1e-11;
        let (nrows, size) = self.z.shape();
        let roots: Vec<f64> = self.weights.iter().map(|weight| weight.sqrt()).collect();
        let mut stack = Matrix::zeros(nrows + size + 1, size + 1);
        for (k, column) in self.z.columns().chain([self.residuals]).enumerate() {
            let (cells, ridge) = stack.column_mut(k).split_at_mut(nrows);
            cells
                .iter_mut()
                .zip(column.iter().zip(&roots))
                .for_each(|(out, (z, root))| *out = z * root);
            ridge[k] = RIDGE;
        }
        let triangle = self.engine.backend.qr_triangle(&stack);
        (
            Matrix::from_fn(size, size, |i, j| triangle[(i, j)]),
            Matrix::from_fn(size, 1, |i, _| triangle[(i, size)]),
        )
    }
}
