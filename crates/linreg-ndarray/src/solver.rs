//! The dense kernels. Most call BLAS or LAPACK directly, because the wrappers would do twice the
//! work (a full product for `dsyrk`, forming Q after `dgeqrf`), or allocate unaligned scratch
//! space, with which MKL's last bits change from run to run.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use cblas_sys::CBLAS_DIAG::CblasNonUnit;
use cblas_sys::CBLAS_LAYOUT::CblasColMajor;
use cblas_sys::CBLAS_SIDE::{self, CblasLeft, CblasRight};
use cblas_sys::CBLAS_TRANSPOSE::{self, CblasNoTrans, CblasTrans};
use cblas_sys::CBLAS_UPLO::CblasUpper;
use linreg_core::{Matrix, Operand, Panel, Solve, Solver, Svd};
use ndarray::{ArrayViewMut2, ShapeBuilder};
use ndarray_linalg::{CholeskyInplace, UPLO};

use crate::Ndarray;

/// Workspace per column, enough for any block size that LAPACK picks. LAPACK adapts to less.
const WORK_PER_COLUMN: usize = 256;

fn view_mut(matrix: &mut Matrix) -> Option<ArrayViewMut2<'_, f64>> {
    ArrayViewMut2::from_shape((matrix.nrows(), matrix.ncols()).f(), matrix.as_mut_slice()).ok()
}

fn int(size: usize) -> c_int {
    c_int::try_from(size).expect("linreg's limits keep every dimension within 32 bits")
}

/// Solves with the upper triangle `r` on one `side` of `b`, whose leading dimension is `stride`.
fn trsm(
    r: &Matrix,
    side: CBLAS_SIDE,
    transpose: CBLAS_TRANSPOSE,
    b: &mut [f64],
    (nrows, ncols): (usize, usize),
    stride: usize,
) {
    let size = if matches!(side, CblasLeft) { nrows } else { ncols };
    assert!(r.nrows() == size && r.ncols() == size && nrows <= stride && b.len() >= stride * ncols);
    let (r, b) = (r.as_slice().as_ptr(), b.as_mut_ptr());
    // SAFETY: the assertion shows that both buffers have the sizes passed.
    unsafe {
        cblas_sys::cblas_dtrsm(
            CblasColMajor,
            side,
            CblasUpper,
            transpose,
            CblasNonUnit,
            int(nrows),
            int(ncols),
            1.0,
            r,
            int(size),
            b,
            int(stride),
        );
    }
}

impl Solver for Ndarray {
    fn name(&self) -> &'static str {
        if cfg!(feature = "mkl") { "ndarray+MKL" } else { "ndarray+OpenBLAS" }
    }

    fn add_gram(&self, block: &Panel, gram: &mut Matrix) {
        assert!(gram.nrows() == block.ncols() && gram.ncols() == block.ncols());
        let (nrows, ncols, stride) = (int(block.nrows()), int(block.ncols()), int(block.stride()));
        let (a, c) = (block.as_slice().as_ptr(), gram.as_mut_slice().as_mut_ptr());
        // SAFETY: a panel holds `stride * ncols` numbers, and `gram` is `ncols` square.
        unsafe {
            cblas_sys::cblas_dsyrk(
                CblasColMajor,
                CblasUpper,
                CblasTrans,
                ncols,
                nrows,
                1.0,
                a,
                stride,
                1.0,
                c,
                ncols,
            )
        };
    }

    fn add_product(&self, sum: &mut Matrix, factor: f64, a: Operand<'_>, b: Operand<'_>) {
        let ((nrows, depth), ncols) = (a.shape(), b.shape().1);
        assert!(b.shape().0 == depth && (sum.nrows(), sum.ncols()) == (nrows, ncols));
        let [(a, a_form, a_lead), (b, b_form, b_lead)] = [a, b].map(|operand| match operand {
            Operand::Plain(matrix) => {
                (matrix.as_slice().as_ptr(), CblasNoTrans, int(matrix.nrows()))
            }
            Operand::Transposed(matrix) => {
                (matrix.as_slice().as_ptr(), CblasTrans, int(matrix.nrows()))
            }
        });
        let (m, n, k, c) = (int(nrows), int(ncols), int(depth), sum.as_mut_slice().as_mut_ptr());
        // SAFETY: the assertion shows that the three matrices have the sizes passed.
        unsafe {
            cblas_sys::cblas_dgemm(
                CblasColMajor,
                a_form,
                b_form,
                m,
                n,
                k,
                factor,
                a,
                a_lead,
                b,
                b_lead,
                1.0,
                c,
                m,
            )
        };
    }

    fn divide_by_triangle(&self, block: &mut Panel, r: &Matrix) {
        let (shape, stride) = ((block.nrows(), block.ncols()), block.stride());
        trsm(r, CblasRight, CblasNoTrans, block.as_mut_slice(), shape, stride);
    }

    fn cholesky(&self, mut a: Matrix) -> Option<Matrix> {
        view_mut(&mut a)?.cholesky_inplace(UPLO::Upper).ok()?;
        Some(a)
    }

    fn qr_triangle(&self, a: &Matrix) -> Matrix {
        let (mut a, nrows, ncols) = (a.clone(), int(a.nrows()), int(a.ncols()));
        let (mut tau, mut work) =
            (Matrix::zeros(1, a.ncols()), Matrix::zeros(WORK_PER_COLUMN, a.ncols()));
        let (tau, work) = (tau.as_mut_slice(), work.as_mut_slice());
        let data = a.as_mut_slice().as_mut_ptr();
        // SAFETY: `a` is `nrows` by `ncols`, `tau` has one entry a column, and `work` is as long
        // as stated. `info` reports only illegal arguments.
        unsafe {
            lapack_sys::dgeqrf_(
                &nrows,
                &ncols,
                data,
                &nrows,
                tau.as_mut_ptr(),
                work.as_mut_ptr(),
                &int(work.len()),
                &mut 0,
            )
        };
        Matrix::from_fn(a.ncols(), a.ncols(), |i, j| if i <= j { a[(i, j)] } else { 0.0 })
    }

    fn svd(&self, a: &Matrix) -> Option<Svd> {
        assert_eq!(a.nrows(), a.ncols());
        let (mut a, n, size, mut info) = (a.clone(), a.nrows(), int(a.nrows()), 0);
        let (mut u, mut values, mut v) =
            (Matrix::zeros(n, n), Matrix::zeros(n, 1), Matrix::zeros(n, n));
        let (mut work, mut indices) = (Matrix::zeros(4 * n + WORK_PER_COLUMN, n), vec![0; 8 * n]);
        let work_len = int(work.as_slice().len());
        let [a, d, left, right, work] = [&mut a, &mut values, &mut u, &mut v, &mut work]
            .map(|matrix| matrix.as_mut_slice().as_mut_ptr());
        // SAFETY: the matrices are `size` square, and the work arrays have at least the 4n² + 7n
        // and 8n entries that LAPACK asks for.
        unsafe {
            lapack_sys::dgesdd_(
                &(b'S' as c_char),
                &size,
                &size,
                a,
                &size,
                d,
                left,
                &size,
                right,
                &size,
                work,
                &work_len,
                indices.as_mut_ptr(),
                &mut info,
            );
        }
        (info == 0).then(|| Svd { u, values: values.as_slice().to_vec(), v: v.transpose() })
    }

    fn solve_triangle(&self, r: &Matrix, system: Solve, b: &mut Matrix) {
        let transpose = if system == Solve::Transposed { CblasTrans } else { CblasNoTrans };
        let shape = (b.nrows(), b.ncols());
        trsm(r, CblasLeft, transpose, b.as_mut_slice(), shape, shape.0);
    }

    fn invert_triangle(&self, r: &Matrix) -> Matrix {
        assert_eq!(r.nrows(), r.ncols());
        let (mut inverse, size) = (r.clone(), int(r.nrows()));
        let (upper, non_unit) = (b'U' as c_char, b'N' as c_char);
        // SAFETY: `inverse` is `size` square. `info` reports only a zero on the diagonal.
        unsafe {
            lapack_sys::dtrtri_(
                &upper,
                &non_unit,
                &size,
                inverse.as_mut_slice().as_mut_ptr(),
                &size,
                &mut 0,
            )
        };
        inverse
    }
}
