//! [ndarray](https://docs.rs/ndarray)'s arrays as input to `linreg`, and, with the `mkl` or
//! `openblas` feature, its backend on that library.

#[cfg(feature = "mkl")]
extern crate intel_mkl_src;
#[cfg(all(feature = "openblas", not(feature = "mkl")))]
extern crate openblas_src;

mod input;
#[cfg(feature = "lapack")]
mod solver;

/// BLAS and LAPACK through ndarray-linalg: MKL if that feature is on, and otherwise OpenBLAS.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ndarray;
