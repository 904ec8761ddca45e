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
//! Start from [`Ols`], [`Ridge`], [`Lasso`], [`ElasticNet`], [`Nnls`], [`Pcr`], [`Minkowski`] or
//! [`Bayesian`]. Their options are on [`Model`], their results on [`Fit`], and the accepted inputs
//! under [`DesignMatrix`], [`NamedColumns`] and [`Weighted`]. [`basis`] has curves, categories and
//! interactions. Data that arrive in pieces go through [`SufficientStats`], a [`Window`] or [`Lms`].
//! For a few thousand rows there is also [`GaussianProcess`].
//!
//! | Cargo feature | what it adds |
//! |---|---|
//! | `faer` (default) | the `Faer` backend, and faer's matrices as input |
//! | `parallel` (default) | threads, from the current rayon pool |
//! | `nalgebra` | the `Nalgebra` backend, and nalgebra's matrices as input |
//! | `ndarray` | ndarray's arrays as input; links nothing |
//! | `arrow`, `polars` | their data frames and columns as input; `arrow` also reads streams of batches |
//! | `serde` | saving and loading of fits, posteriors, summaries and online fits |
//! | `mkl`, `openblas` | the `Ndarray` backend on that library, and `ndarray` |

pub mod backend;
pub mod basis;
mod bayes;
mod bisect;
mod check;
mod display;
mod estimators;
mod fit;
mod inference;
mod limits;
mod model;
mod pieces;
mod predictive;
mod process;
mod reduced;
#[cfg(feature = "serde")]
mod saving;
mod solve;
mod validation;

pub use bayes::{
    Bayesian, BayesianDetails, BayesianOptions, Comparison, EvidenceParts, Mixture, Noise,
    Posterior, Prior,
};
pub use display::CoefficientTable;
pub use fit::{Fit, Fits};
pub use inference::{Clusters, Covariance, Influence, Test};
pub use limits::{MAX_COEFFICIENTS, MAX_SHORT_SIDE};
pub use linreg_core::{
    Chunk, Chunked, Columns, DesignMatrix, Error, InstructionSet, Key, Keys, Label, Loan, Matrix,
    MatrixView, Missing, NamedColumns, Number, Result, Solver, Target, WeightKind, Weighted,
};
pub use solve::{Accuracy, Method, Route};
// Naming the crate is what brings in its implementations.
pub use estimators::lms::{Lms, LmsDetails, LmsFit, LmsOptions};
pub use estimators::minkowski::{Minkowski, MinkowskiDetails, MinkowskiFit, MinkowskiOptions};
pub use estimators::nnls::{Nnls, NnlsFit, NnlsOptions};
pub use estimators::ols::{Ols, OlsDetails, OlsFit, OlsOptions};
pub use estimators::pcr::{Pcr, PcrDetails, PcrFit, PcrOptions};
pub use estimators::penalised::{
    ElasticNet, ElasticNetFit, L1, L2, Lasso, LassoFit, Mixed, Norm, Path, PenalisedDetails,
    PenalisedOptions, Penalty, Ridge, RidgeFit,
};
#[cfg(feature = "polars")]
use linreg_polars as _;
pub use model::{Direct, Estimator, Model};
pub use pieces::{Online, Rolling, SufficientStats, Window};
pub use predictive::Predictive;
pub use process::{GaussianProcess, MAX_PROCESS_ROWS, ProcessFit, kernel};
#[cfg(feature = "serde")]
pub use saving::{FORMAT_VERSION, Savable};
pub use validation::{BiasVariance, Bootstrap, Curve, Folds, KnownTruth, LearningCurve, Score};

/// Runs the examples of the manual as tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $file:literal),*) => {$(
            #[doc = include_str!(concat!("../../../", $file))]
            struct $name;
        )*};
    }
    pages!(
        Readme: "README.md",
        Bases: "docs/bases.md",
        Bayesian: "docs/bayesian.md",
        Choosing: "docs/choosing.md",
        Inference: "docs/inference.md",
        Pieces: "docs/pieces.md",
        Recipes: "docs/recipes.md"
    );
}
