//! The [nalgebra](https://docs.rs/nalgebra) backend of `linreg`, and nalgebra's matrices as its
//! input.

mod input;
mod solver;
mod svd;

/// The nalgebra backend: pure Rust, but unblocked, and so slower on hundreds of columns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nalgebra;
