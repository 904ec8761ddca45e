//! The dense kernels. `gemm` is nalgebra's only blocked routine, so work on wide matrices is cut
//! into strips that can use it.

use linreg_core::{Matrix, Operand, Panel, Solve, Solver, Svd};
use nalgebra::{Cholesky, DMatrix, DMatrixView, DMatrixViewMut, QR};

use crate::Nalgebra;

const STRIP: usize = 64;

fn view(matrix: &Matrix) -> DMatrixView<'_, f64> {
    DMatrixView::from_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

fn view_mut(matrix: &mut Matrix) -> DMatrixViewMut<'_, f64> {
    let (nrows, ncols) = (matrix.nrows(), matrix.ncols());
    DMatrixViewMut::from_slice(matrix.as_mut_slice(), nrows, ncols)
}

fn from_nalgebra(matrix: &DMatrix<f64>) -> Matrix {
    Matrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
}

fn strips(size: usize, width: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..size).step_by(width).map(move |start| start..size.min(start + width))
}

/// Replaces `a` by `a·R⁻¹`. Only the first `height(j)` rows of its first j columns are nonzero.
fn divide(
    mut a: DMatrixViewMut<'_, f64>,
    r: DMatrixView<'_, f64>,
    height: impl Fn(usize) -> usize,
) {
    for strip in strips(r.ncols(), STRIP) {
        let mut a = a.rows_mut(0, height(strip.end));
        let (done, mut columns) = a.columns_range_pair_mut(..strip.start, strip.clone());
        let r = r.columns_range(strip.clone());
        columns.gemm(-1.0, &done, &r.rows_range(..strip.start), 1.0);
        for (j, row) in strip.clone().enumerate() {
            let (earlier, mut column) = columns.columns_range_pair_mut(..j, j);
            column.gemv(-1.0, &earlier, &r.column(j).rows_range(strip.start..row), 1.0);
            column /= r[(row, j)];
        }
    }
}

impl Solver for Nalgebra {
    fn name(&self) -> &'static str {
        "nalgebra"
    }

    fn add_gram(&self, block: &Panel, gram: &mut Matrix) {
        let (nrows, ncols, stride) = (block.nrows(), block.ncols(), block.stride());
        let a = DMatrixView::from_slice(block.as_slice(), stride, ncols);
        // Copy, because nalgebra 0.35 indexes strided views out of bounds in small products.
        let transposed = a.rows(0, nrows).transpose();
        let mut gram = view_mut(gram);
        for strip in strips(ncols, 2 * STRIP) {
            let mut part = gram.view_range_mut(..strip.end, strip.clone());
            part.gemm(1.0, &transposed.rows_range(..strip.end), &a.view_range(..nrows, strip), 1.0);
        }
    }

    fn add_product(&self, sum: &mut Matrix, factor: f64, a: Operand<'_>, b: Operand<'_>) {
        let [a, b] = [a, b].map(|operand| match operand {
            Operand::Plain(matrix) => std::borrow::Cow::Borrowed(matrix),
            Operand::Transposed(matrix) => std::borrow::Cow::Owned(matrix.transpose()),
        });
        view_mut(sum).gemm(factor, &view(&a), &view(&b), 1.0);
    }

    fn divide_by_triangle(&self, block: &mut Panel, r: &Matrix) {
        let (nrows, ncols, stride) = (block.nrows(), block.ncols(), block.stride());
        divide(DMatrixViewMut::from_slice(block.as_mut_slice(), stride, ncols), view(r), |_| nrows);
    }

    fn cholesky(&self, a: Matrix) -> Option<Matrix> {
        let factor = Cholesky::new(view(&a).transpose())?;
        let lower = factor.l_dirty();
        Some(Matrix::from_fn(a.nrows(), a.ncols(), |i, j| if i <= j { lower[(j, i)] } else { 0.0 }))
    }

    fn qr_triangle(&self, a: &Matrix) -> Matrix {
        from_nalgebra(&QR::new(view(a).into_owned()).unpack_r())
    }

    fn svd(&self, a: &Matrix) -> Option<Svd> {
        let (u, values, v) = crate::svd::checked(view(a))?;
        Some(Svd { u: from_nalgebra(&u), values, v: from_nalgebra(&v) })
    }

    fn solve_triangle(&self, r: &Matrix, system: Solve, b: &mut Matrix) {
        match system {
            Solve::Direct => view(r).solve_upper_triangular_unchecked_mut(&mut view_mut(b)),
            Solve::Transposed => view(r).tr_solve_upper_triangular_unchecked_mut(&mut view_mut(b)),
        }
    }

    fn invert_triangle(&self, r: &Matrix) -> Matrix {
        let mut inverse = Matrix::identity(r.nrows());
        divide(view_mut(&mut inverse), view(r), |column| column);
        inverse
    }
}
