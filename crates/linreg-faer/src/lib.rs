//! The [faer](https://docs.rs/faer) backend of `linreg`, and faer's matrices as its input.

mod input;
mod solver;

/// Pure Rust, with blocked SIMD kernels. The default backend.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faer;
