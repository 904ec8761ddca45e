//! The engine of `linreg`: it sums rows into summaries, solves them, and bounds the error.
//!
//! It holds all SIMD and threads, and knows no statistics and no serde. Applications depend on
//! `linreg`, which re-exports what they need. Nothing else here is stable.

#![allow(missing_docs, reason = "most items are public only so that `linreg` can use them")]

pub mod data;
pub mod dense;
pub mod num;
pub mod parallel;
pub mod pass;
pub mod simd;
pub mod solve;
pub mod source;
pub mod summary;
pub mod window;
