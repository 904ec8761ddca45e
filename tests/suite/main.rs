//! The one suite. Every test runs on each backend in the build.

mod bad_input;
mod bayes;
mod cases;
mod certified;
mod comparison;
mod evidence;
mod inference;
mod inputs;
mod kernels;
mod options;
mod predictive;
mod process;
mod promises;
mod rank;
mod support;
mod table;
mod threads;
mod wide;
