//! The [faer](https://docs.rs/faer) backend of `linreg`, and faer's matrices as its input.

mod input;
mod solver;

/// The default backend, on faer: pure Rust, with blocked SIMD kernels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faer;
