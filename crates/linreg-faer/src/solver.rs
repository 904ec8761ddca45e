//! The dense kernels. Each passes `Par::Seq`, because faer's default is a global setting.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd;
use faer::linalg::householder::make_householder_in_place;
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, ColMut, Mat, MatMut, MatRef, Par};
use linreg_core::{Matrix, Operand, Panel, Solve, Solver, Svd};

use crate::Faer;

fn view(matrix: &Matrix) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

fn view_mut(matrix: &mut Matrix) -> MatMut<'_, f64> {
    let (nrows, ncols) = (matrix.nrows(), matrix.ncols());
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), nrows, ncols)
}

impl Solver for Faer {
    fn name(&self) -> &'static str {
        "faer"
    }

    fn add_gram(&self, block: &Panel, gram: &mut Matrix) {
        use BlockStructure::{Rectangular, TriangularUpper};
        let a = MatRef::from_column_major_slice(block.as_slice(), block.stride(), block.ncols())
            .subrows(0, block.nrows());
        triangular::matmul(
            view_mut(gram),
            TriangularUpper,
            Accum::Add,
            a.transpose(),
            Rectangular,
            a,
            Rectangular,
            1.0,
            Par::Seq,
        );
    }

    fn add_product(&self, sum: &mut Matrix, factor: f64, a: Operand<'_>, b: Operand<'_>) {
        let [a, b] = [a, b].map(|operand| match operand {
            Operand::Plain(matrix) => view(matrix),
            Operand::Transposed(matrix) => view(matrix).transpose(),
        });
        matmul(view_mut(sum), Accum::Add, a, b, factor, Par::Seq);
    }

    fn divide_by_triangle(&self, block: &mut Panel, r: &Matrix) {
        let (nrows, ncols, stride) = (block.nrows(), block.ncols(), block.stride());
        let a = MatMut::from_column_major_slice_mut(block.as_mut_slice(), stride, ncols)
            .subrows_mut(0, nrows);
        solve_lower_triangular_in_place(view(r).transpose(), a.transpose_mut(), Par::Seq);
    }

    fn cholesky(&self, a: Matrix) -> Option<Matrix> {
        // faer is fastest on a lower triangle stored by columns.
        let mut lower = a;
        lower.transpose_square();
        let mut scratch = MemBuffer::new(llt::cholesky_in_place_scratch::<f64>(
            lower.nrows(),
            Par::Seq,
            Default::default(),
        ));
        llt::cholesky_in_place(
            view_mut(&mut lower),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .ok()?;
        let mut r = lower;
        r.transpose_square();
        r.keep_upper_triangle();
        Some(r)
    }

    fn qr_triangle(&self, a: &Matrix) -> Matrix {
        let (nrows, ncols) = (a.nrows(), a.ncols());
        let block_size = qr::recommended_block_size::<f64>(nrows, ncols);
        let (mut work, mut reflectors) = (view(a).to_owned(), Mat::zeros(block_size, ncols));
        let mut scratch = MemBuffer::new(qr::qr_in_place_scratch::<f64>(
            nrows,
            ncols,
            block_size,
            Par::Seq,
            Default::default(),
        ));
        let info = qr::qr_in_place(
            work.as_mut(),
            reflectors.as_mut(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        );
        if info.rank < ncols {
            // faer skips a column below 16·rows·ε, which would break linreg's error bound.
            work.copy_from(view(a));
            reflect_every_column(work.as_mut());
        }
        Matrix::from_fn(ncols, ncols, |i, j| if i <= j { work[(i, j)] } else { 0.0 })
    }

    fn svd(&self, a: &Matrix) -> Option<Svd> {
        let size = a.nrows();
        let (mut u, mut values, mut v) =
            (Matrix::zeros(size, size), vec![0.0; size], Matrix::zeros(size, size));
        let full = ComputeSvdVectors::Full;
        let mut scratch = MemBuffer::new(svd::svd_scratch::<f64>(
            size,
            size,
            full,
            full,
            Par::Seq,
            Default::default(),
        ));
        let diagonal = ColMut::from_slice_mut(&mut values).as_diagonal_mut();
        let stack = MemStack::new(&mut scratch);
        svd::svd(
            view(a),
            diagonal,
            Some(view_mut(&mut u)),
            Some(view_mut(&mut v)),
            Par::Seq,
            stack,
            Default::default(),
        )
        .ok()?;
        Some(Svd { u, values, v })
    }

    fn eigen(&self, a: &Matrix) -> Option<(Vec<f64>, Matrix)> {
        let size = a.nrows();
        let (mut values, mut vectors) = (vec![0.0; size], Matrix::zeros(size, size));
        let mut scratch = MemBuffer::new(evd::self_adjoint_evd_scratch::<f64>(
            size,
            evd::ComputeEigenvectors::Yes,
            Par::Seq,
            Default::default(),
        ));
        let diagonal = ColMut::from_slice_mut(&mut values).as_diagonal_mut();
        let stack = MemStack::new(&mut scratch);
        evd::self_adjoint_evd(
            view(a),
            diagonal,
            Some(view_mut(&mut vectors)),
            Par::Seq,
            stack,
            Default::default(),
        )
        .ok()?;
        Some((values, vectors))
    }

    fn solve_triangle(&self, r: &Matrix, system: Solve, b: &mut Matrix) {
        match system {
            Solve::Direct => solve_upper_triangular_in_place(view(r), view_mut(b), Par::Seq),
            Solve::Transposed => {
                solve_lower_triangular_in_place(view(r).transpose(), view_mut(b), Par::Seq)
            }
        }
    }

    fn invert_triangle(&self, r: &Matrix) -> Matrix {
        let mut inverse = Matrix::zeros(r.nrows(), r.ncols());
        invert_upper_triangular(view_mut(&mut inverse), view(r), Par::Seq);
        inverse
    }
}

/// Unblocked Householder QR, which leaves `R` in the upper triangle.
fn reflect_every_column(mut a: MatMut<'_, f64>) {
    for k in 0..a.ncols() {
        let (column, mut rest) = a.rb_mut().get_mut(k.., k..).split_at_col_mut(1);
        let mut column = column.col_mut(0);
        let mut diagonal = column[0];
        let tau = make_householder_in_place(&mut diagonal, column.rb_mut().get_mut(1..)).tau;
        if tau.is_finite() {
            column[0] = 1.0;
            let mut products = Mat::zeros(1, rest.ncols());
            let reflector = column.rb().as_mat();
            matmul(
                products.as_mut(),
                Accum::Replace,
                reflector.transpose(),
                rest.rb(),
                1.0,
                Par::Seq,
            );
            matmul(rest.rb_mut(), Accum::Add, reflector, products.as_ref(), -1.0 / tau, Par::Seq);
        }
        column[0] = diagonal;
    }
}
