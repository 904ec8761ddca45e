//! Linear regression that is fast and right by default.
//!
//! ```
//! use linreg::Ols;
//!
//! let x = [[0.0], [1.0], [2.0], [3.0], [4.0]];
//! let y = [1.0, 3.0, 2.0, 5.0, 4.0];
//!
//! let fit = Ols::new().fit(&x, &y)?;
//! println!("{fit}");
//! assert!((fit.slopes()[0] - 0.8).abs() < 1e-12);
//! assert!((fit.predict(&[[5.0]])?[0] - 5.4).abs() < 1e-12);
//! # Ok::<(), linreg::Error>(())
//! ```
//!
//! A fit reads the rows in place, in cache-sized blocks, and bounds its own rounding error.
//! Where `f64` sums would not give 12 digits, it sums more carefully: see [`Accuracy`].
//!
//! Start from [`Ols`], [`Ridge`] or [`Bayesian`]. Their options are on [`Model`], their results
//! on [`Fit`], and the accepted inputs under [`DesignMatrix`] and [`Weighted`]. For a few thousand
//! rows there is also [`GaussianProcess`].
//!
//! | Cargo feature | what it adds |
//! |---|---|
//! | `faer` (default) | the `Faer` backend, and faer's matrices as input |
//! | `parallel` (default) | threads, from the current rayon pool |
//! | `nalgebra` | the `Nalgebra` backend, and nalgebra's matrices as input |
//! | `ndarray` | ndarray's arrays as input; links nothing |
//! | `mkl`, `openblas` | the `Ndarray` backend on that library, and `ndarray` |

mod accuracy;
pub mod backend;
pub mod basis;
mod bayes;
mod bisect;
mod check;
mod display;
mod distribution;
mod features;
mod fit;
pub mod kernel;
mod limits;
mod model;
mod names;
mod ols;
mod predictive;
mod process;
mod reading;
mod ridge;
mod solve;
mod spread;

pub use accuracy::{Accuracy, Method, Route};
pub use bayes::{
    Assumptions, Bayesian, Belief, Comparison, EvidenceParts, Mixture, Noise, Posterior, Prior,
};
pub use fit::{Fit, Fits};
pub use limits::{MAX_COEFFICIENTS, MAX_SHORT_SIDE};
pub use linreg_core::{
    Columns, DesignMatrix, Error, InstructionSet, Matrix, MatrixView, Missing, Number, Result,
    Solver, Target, WeightKind, Weighted,
};
pub use model::{Estimator, Model};
pub use ols::{LeastSquares, Ols, OlsFit};
pub use predictive::Predictive;
pub use process::{GaussianProcess, MAX_PROCESS_ROWS, ProcessFit};
pub use ridge::{Penalty, Ridge, RidgeFit};

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bayesian.md")]
struct BayesianPage;
