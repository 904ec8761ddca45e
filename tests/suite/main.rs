//! The one suite. Every test runs on each backend in the build.

mod bad_input;
mod bases;
mod bayes;
mod bias_variance;
mod cases;
mod certified;
mod comparison;
mod evidence;
mod inference;
mod inputs;
mod kernels;
mod minkowski;
mod options;
mod predictive;
mod process;
mod promises;
mod rank;
mod ridge;
mod sparse;
mod support;
mod table;
mod terms;
mod threads;
mod validation;
mod wide;
