//! What users would otherwise call, each at its best: in place, and with and without threads.

use std::hint::black_box;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::qr::no_pivoting as qr;
use faer::{Accum, Mat, MatRef, Par};
use linfa::traits::Fit;
use linfa_ndarray::{ArrayView1, ArrayView2, ShapeBuilder};
use linreg::backend::Backend;
use linreg::{Method, Ols};
use linreg_tests::Data;
use nalgebra::{DMatrix, DMatrixView, DVector, DVectorView, Dyn};
use rayon::prelude::*;

use crate::task::{Rivals, Run};
use crate::{Contender, Layout, Role, Workload};

/// The name of our fit in tables.
pub fn label(backend: &Backend, method: Method) -> String {
    format!("{} {method:?}", backend.name())
}

/// `Ols::new().fit` with its standard errors, for each backend in this build and each method.
pub fn fits<'a>(work: &'a Workload, methods: &[Method]) -> Vec<Contender<'a>> {
    let mut contenders = Vec::new();
    for backend in linreg::backend::available() {
        for &method in methods {
            let backend = backend.clone();
            contenders.push(Contender::new(Role::Linreg, label(&backend, method), move || {
                let fit =
                    Ols::new().backend(&backend).method(method).fit(&work.view(), &work.y).ok()?;
                black_box(fit.std_errors());
                Some(fit.slopes().to_vec())
            }));
        }
    }
    contenders
}

/// Every baseline in this build that can take this shape.
pub fn baselines(work: &Workload) -> Vec<Contender<'_>> {
    let mut all = vec![
        Contender::new(Role::Read, "reading once", || Some(vec![read(&work.x) + read(&work.y)])),
        Contender::new(Role::NormalEquations, "faer normal equations", || {
            faer_normal_equations(work, Par::rayon(0))
        }),
        Contender::new(Role::NormalEquations, "faer normal equations, one thread", || {
            faer_normal_equations(work, Par::Seq)
        }),
        Contender::new(Role::NormalEquations, "nalgebra normal equations", || {
            nalgebra_normal_equations(work)
        }),
        #[cfg(feature = "mkl")]
        Contender::new(Role::NormalEquations, "MKL normal equations", || {
            crate::mkl::normal_equations(work, 1)
        }),
        #[cfg(feature = "mkl")]
        Contender::new(Role::SplitNormalEquations, "MKL normal equations, rows split", || {
            crate::mkl::normal_equations(work, rayon::current_num_threads())
        }),
        Contender::new(Role::Qr, "faer QR", || faer_qr(work, Par::rayon(0))),
        Contender::new(Role::Qr, "faer QR, one thread", || faer_qr(work, Par::Seq)),
        Contender::new(Role::Qr, "nalgebra QR", || nalgebra_qr(work)),
        #[cfg(feature = "mkl")]
        Contender::new(Role::Qr, "MKL QR", || crate::mkl::qr(work)),
        Contender::new(Role::Peer, "linfa-linear", || linfa(work)),
    ];
    all.retain(|baseline| baseline.role == Role::Read || work.ncols < work.nrows());
    all
}

/// Gives `solve` a copy of the data, unless they are wide.
fn bare(data: &Data, solve: fn(&Workload) -> Option<Vec<f64>>) -> Run<'_> {
    let work = (data.ncols() < data.y.len()).then(|| Workload::from(data.clone()));
    Box::new(move || solve(work.as_ref()?))
}

pub(crate) const NORMAL_EQUATIONS: Rivals = &[
    ("faer normal equations", |data| bare(data, |work| faer_normal_equations(work, Par::rayon(0)))),
    ("faer normal equations, one thread", |data| {
        bare(data, |work| faer_normal_equations(work, Par::Seq))
    }),
    ("nalgebra normal equations", |data| bare(data, nalgebra_normal_equations)),
    #[cfg(feature = "mkl")]
    ("MKL normal equations", |data| bare(data, |work| crate::mkl::normal_equations(work, 1))),
];

pub(crate) fn read(values: &[f64]) -> f64 {
    /// A core reads fastest from several places at once.
    const STREAMS: usize = 4;
    let sum = |part: &[f64]| {
        let lines = part.as_chunks::<8>();
        let (run, mut sums) = (lines.0.len() / STREAMS, [[0.0; 8]; STREAMS]);
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for line in 0..run {
                    for (stream, sums) in sums.iter_mut().enumerate() {
                        sums.iter_mut()
                            .zip(&lines.0[stream * run + line])
                            .for_each(|(sum, value)| *sum += value);
                    }
                }
            },
        );
        sums.as_flattened().iter().chain(&part[run * STREAMS * 8..]).sum::<f64>()
    };
    const PART: usize = 1 << 18;
    if values.len() <= PART { sum(values) } else { values.par_chunks(PART).map(sum).sum() }
}

fn faer_views(work: &Workload) -> (MatRef<'_, f64>, MatRef<'_, f64>) {
    let view = match work.layout {
        Layout::RowMajor => MatRef::from_row_major_slice,
        Layout::ColumnMajor => MatRef::from_column_major_slice,
    };
    (
        view(&work.x, work.nrows(), work.ncols),
        MatRef::from_column_major_slice(&work.y, work.nrows(), 1),
    )
}

fn faer_normal_equations(work: &Workload, par: Par) -> Option<Vec<f64>> {
    use BlockStructure::{Rectangular, TriangularLower};
    let ((x, y), size) = (faer_views(work), work.ncols);
    let (mut gram, mut side) = (Mat::zeros(size, size), Mat::zeros(size, 1));
    triangular::matmul(
        &mut gram,
        TriangularLower,
        Accum::Replace,
        x.transpose(),
        Rectangular,
        x,
        Rectangular,
        1.0,
        par,
    );
    matmul(&mut side, Accum::Replace, x.transpose(), y, 1.0, par);
    let mut scratch = MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f64>(
        size,
        par,
        Default::default(),
    ));
    let stack = MemStack::new(&mut scratch);
    llt::factor::cholesky_in_place(
        gram.as_mut(),
        Default::default(),
        par,
        stack,
        Default::default(),
    )
    .ok()?;
    llt::solve::solve_in_place(gram.as_ref(), side.as_mut(), par, stack);
    Some(side.col_as_slice(0).to_vec())
}

fn faer_qr(work: &Workload, par: Par) -> Option<Vec<f64>> {
    let ((x, y), nrows, ncols) = (faer_views(work), work.nrows(), work.ncols);
    let block_size = qr::factor::recommended_block_size::<f64>(nrows, ncols);
    let (mut a, mut side, mut reflectors) =
        (x.to_owned(), y.to_owned(), Mat::zeros(block_size, ncols));
    let to_factor =
        qr::factor::qr_in_place_scratch::<f64>(nrows, ncols, block_size, par, Default::default());
    let mut scratch = MemBuffer::new(
        to_factor
            .or(qr::solve::solve_lstsq_in_place_scratch::<f64>(nrows, ncols, block_size, 1, par)),
    );
    let stack = MemStack::new(&mut scratch);
    qr::factor::qr_in_place(a.as_mut(), reflectors.as_mut(), par, stack, Default::default());
    qr::solve::solve_lstsq_in_place(
        a.as_ref(),
        reflectors.as_ref(),
        a.subrows(0, ncols),
        side.as_mut(),
        par,
        stack,
    );
    Some(side.col_as_slice(0)[..ncols].to_vec())
}

fn nalgebra_normal_equations(work: &Workload) -> Option<Vec<f64>> {
    let ((down, across), nrows, ncols) = (work.strides(), work.nrows(), work.ncols);
    let y = DVectorView::from_slice(&work.y, nrows);
    let x =
        DMatrixView::<f64, Dyn, Dyn>::from_slice_with_strides(&work.x, nrows, ncols, down, across);
    let transposed =
        DMatrixView::<f64, Dyn, Dyn>::from_slice_with_strides(&work.x, ncols, nrows, across, down);
    // `gemm` is the fast product, except on the narrowest matrices.
    let (gram, side) = match work.layout {
        Layout::ColumnMajor => {
            let x = DMatrixView::from_slice(&work.x, nrows, ncols);
            (if ncols <= 5 { x.tr_mul(&x) } else { transposed * x }, x.tr_mul(&y))
        }
        Layout::RowMajor => {
            let transposed = DMatrixView::from_slice(&work.x, ncols, nrows);
            (transposed * x, transposed * y)
        }
    };
    Some(gram.cholesky()?.solve(&side).as_slice().to_vec())
}

fn nalgebra_qr(work: &Workload) -> Option<Vec<f64>> {
    let x = match work.layout {
        Layout::RowMajor => DMatrix::from_row_slice(work.nrows(), work.ncols, &work.x),
        Layout::ColumnMajor => DMatrix::from_column_slice(work.nrows(), work.ncols, &work.x),
    };
    let (qr, mut side) = (x.qr(), DVector::from_column_slice(&work.y));
    qr.q_tr_mul(&mut side);
    Some(qr.unpack_r().solve_upper_triangular(&side.rows(0, work.ncols))?.as_slice().to_vec())
}

fn linfa(work: &Workload) -> Option<Vec<f64>> {
    let x =
        ArrayView2::from_shape((work.nrows(), work.ncols).strides(work.strides()), &work.x).ok()?;
    let dataset = linfa::DatasetBase::new(x, ArrayView1::from(&work.y));
    Some(linfa_linear::LinearRegression::new().fit(&dataset).ok()?.params().to_vec())
}
