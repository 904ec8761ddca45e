//! The [nalgebra](https://docs.rs/nalgebra) backend of `linreg`, and nalgebra's matrices as its
//! input.

mod input;
mod solver;
mod svd;

/// Pure Rust. Its factorizations are unblocked, so it is slower on hundreds of columns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nalgebra;
