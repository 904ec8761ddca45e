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
#[cfg(feature = "serde")]
mod format;
mod inference;
mod limits;
mod model;
mod pieces;
mod predictive;
mod process;
mod reduced;
mod solve;
mod validation;

pub use self::bayes::{
    Bayesian, BayesianDetails, BayesianOptions, Comparison, EvidenceParts, Mixture, Noise,
    Posterior, Prior,
};
pub use self::display::CoefficientTable;
pub use self::estimators::{
    ElasticNet, ElasticNetFit, L1, L2, Lasso, LassoFit, Minkowski, MinkowskiDetails, MinkowskiFit,
    MinkowskiOptions, Mixed, Nnls, NnlsFit, NnlsOptions, Norm, Ols, OlsDetails, OlsFit, OlsOptions,
    Path, Pcr, PcrDetails, PcrFit, PcrOptions, PenalisedDetails, PenalisedOptions, Penalty, Ridge,
    RidgeFit,
};
pub use self::fit::{Fit, Fits};
pub use self::inference::{Clusters, Covariance, Influence, Test};
pub use self::limits::{MAX_COEFFICIENTS, MAX_SHORT_SIDE};
pub use self::model::{Direct, Estimator, Model};
pub use self::pieces::{Online, Rolling, SufficientStats, Window};
pub use self::predictive::Predictive;
pub use self::process::{GaussianProcess, MAX_PROCESS_ROWS, ProcessFit, kernel};
pub use self::solve::{Accuracy, Method};
pub use self::validation::{
    BiasVariance, Bootstrap, Curve, Folds, KnownTruth, LearningCurve, Score,
};
pub use linreg_core::{
    Chunk, Chunked, Columns, DesignMatrix, Error, InstructionSet, Key, Keys, Label, Loan, Matrix,
    MatrixView, Missing, NamedColumns, Number, Result, Route, Solver, Target, WeightKind, Weighted,
};

// Naming the crate is what brings in its implementations.
pub use estimators::lms::{Lms, LmsDetails, LmsFit, LmsOptions};
#[cfg(feature = "serde")]
pub use format::{FORMAT_VERSION, Savable};
#[cfg(feature = "polars")]
use linreg_polars as _;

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
