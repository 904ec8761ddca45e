//! [ndarray](https://docs.rs/ndarray)'s arrays as input to `linreg`. The `mkl` or `openblas`
//! feature adds a backend on that BLAS and LAPACK library.

#[cfg(feature = "mkl")]
extern crate intel_mkl_src;
#[cfg(all(feature = "openblas", not(feature = "mkl")))]
extern crate openblas_src;

mod input;
#[cfg(feature = "lapack")]
mod solver;

/// The BLAS and LAPACK backend: MKL if the `mkl` feature is on, and otherwise OpenBLAS.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ndarray;
