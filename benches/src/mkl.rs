//! MKL, called directly. It is linked in its sequential form.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::ops::Range;

use cblas_sys::CBLAS_LAYOUT::CblasColMajor;
use cblas_sys::CBLAS_TRANSPOSE::{CblasNoTrans, CblasTrans};
use cblas_sys::CBLAS_UPLO::CblasLower;
use rayon::prelude::*;

use crate::{Layout, Workload};

fn int(size: usize) -> c_int {
    size.try_into().expect("a workload's sides fit 32 bits")
}

/// `[XᵀX | Xᵀy]` of some rows.
fn products(work: &Workload, rows: Range<usize>) -> Vec<f64> {
    assert_eq!(work.x.len(), work.nrows() * work.ncols);
    let (count, size, (down, across)) = (int(rows.len()), int(work.ncols), work.strides());
    let (x, y, lead) =
        (work.x[rows.start * down..].as_ptr(), work.y[rows].as_ptr(), int(down.max(across)));
    let (transpose, stored) = match work.layout {
        Layout::RowMajor => (CblasNoTrans, (size, count)),
        Layout::ColumnMajor => (CblasTrans, (count, size)),
    };
    let mut sums = vec![0.0; work.ncols * (work.ncols + 1)];
    let (gram, side) = sums.split_at_mut(work.ncols * work.ncols);
    // SAFETY: `x` and `y` hold these rows at these strides, and the outputs have the sizes passed.
    unsafe {
        cblas_sys::cblas_dsyrk(
            CblasColMajor,
            CblasLower,
            transpose,
            size,
            count,
            1.0,
            x,
            lead,
            0.0,
            gram.as_mut_ptr(),
            size,
        );
        cblas_sys::cblas_dgemv(
            CblasColMajor,
            transpose,
            stored.0,
            stored.1,
            1.0,
            x,
            lead,
            y,
            1,
            0.0,
            side.as_mut_ptr(),
            1,
        );
    }
    sums
}

/// With the rows split into `parts`, a thread each.
pub fn normal_equations(work: &Workload, parts: usize) -> Option<Vec<f64>> {
    let share = |part: usize| {
        products(work, work.nrows() * part / parts..work.nrows() * (part + 1) / parts)
    };
    let add = |a: Vec<f64>, b: Vec<f64>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
    let mut sums = if parts == 1 {
        share(0)
    } else {
        (0..parts).into_par_iter().map(share).reduce_with(add)?
    };
    let (gram, side) = sums.split_at_mut(work.ncols * work.ncols);
    let (size, mut info) = (int(work.ncols), 0);
    // SAFETY: `gram` is `size` square, and `side` is `size` long.
    unsafe {
        lapack_sys::dposv_(
            &(b'L' as c_char),
            &size,
            &1,
            gram.as_mut_ptr(),
            &size,
            side.as_mut_ptr(),
            &size,
            &mut info,
        )
    };
    (info == 0).then(|| side.to_vec())
}

pub fn qr(work: &Workload) -> Option<Vec<f64>> {
    assert!(work.x.len() == work.nrows() * work.ncols && work.ncols <= work.nrows());
    let (nrows, ncols) = (int(work.nrows()), int(work.ncols));
    let (transpose, stored) = match work.layout {
        Layout::RowMajor => (b'T', (ncols, nrows)),
        Layout::ColumnMajor => (b'N', (nrows, ncols)),
    };
    let (mut a, mut side, mut info) = (work.x.clone(), work.y.clone(), 0);
    let mut solve = |scratch: &mut [f64], len: c_int| {
        let (a, side, scratch) = (a.as_mut_ptr(), side.as_mut_ptr(), scratch.as_mut_ptr());
        // SAFETY: `a` has the stored shape, `side` its longer side, and `scratch` has `len`
        // entries, or one when −1 asks for that length.
        unsafe {
            lapack_sys::dgels_(
                &(transpose as c_char),
                &stored.0,
                &stored.1,
                &1,
                a,
                &stored.0,
                side,
                &nrows,
                scratch,
                &len,
                &mut info,
                1,
            )
        };
    };
    let mut wanted = [0.0];
    solve(&mut wanted, -1);
    solve(&mut vec![0.0; wanted[0] as usize], wanted[0] as c_int);
    (info == 0).then(|| side[..work.ncols].to_vec())
}
