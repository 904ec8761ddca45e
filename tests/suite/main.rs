//! The one suite. Every test runs on each backend in the build.

mod bad_input;
mod cases;
mod certified;
mod inference;
mod inputs;
mod kernels;
mod options;
mod promises;
mod rank;
mod support;
mod table;
mod threads;
mod wide;
