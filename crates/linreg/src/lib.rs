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
//! Start from [`Ols`], [`Ridge`], [`Lasso`], [`ElasticNet`], [`Nnls`], [`Pcr`], [`Minkowski`],
//! [`MEstimator`], [`Bayesian`] or, for smooths and random effects, [`Additive`]. Classes and counts
//! have [`Glm`] and [`Multinomial`], and against outliers there are [`Quantile`], [`Huber`] and [`Mm`].
//! Their options are on [`Model`], their results on [`Fit`], and the accepted inputs
//! under [`DesignMatrix`], [`NamedColumns`] and [`Weighted`]. A [`Formula`] names a target and
//! its terms as in R, and [`basis`] has more curves. Data that arrive in pieces go through [`SufficientStats`], a [`Window`] or [`Lms`].
//! For a few thousand rows there is also [`GaussianProcess`]. [`AnyModel`] and [`AnyFit`] hold a model
//! or a fit whose kind is chosen at run time.
//!
//! | Cargo feature | what it adds |
//! |---|---|
//! | `faer` (default) | the `Faer` backend, and faer's matrices as input |
//! | `parallel` (default) | threads, from the current rayon pool |
//! | `nalgebra` | the `Nalgebra` backend, and nalgebra's matrices as input |
//! | `ndarray` | ndarray's arrays as input; links nothing |
//! | `arrow`, `polars` | their data frames and columns as input; `arrow` also reads streams of batches |
//! | `io` | `linreg::io`, which reads CSV, Parquet and xlsx files |
//! | `serde` | saving and loading of models, fits, posteriors, summaries and online fits |
//! | `mkl`, `openblas` | the `Ndarray` backend on that library, and `ndarray` |

pub mod backend;
pub mod basis;
mod check;
pub mod details;
mod distribution;
mod dynamic;
mod family;
mod fit;
#[cfg(feature = "serde")]
mod format;
mod inference;
mod language;
mod limits;
mod models;
mod optimize;
mod quadratic;
mod report;
mod resample;
mod sealed;
mod text;
mod workflows;

pub use self::basis::formula::{Formula, FormulaColumns, Response, Survey};
pub use self::basis::terms::unseen::Unseen;
pub use self::distribution::{Mixture, Predictive};
pub use self::dynamic::{AnyFit, AnyModel};
pub use self::family::{Family, Link, MeanPredictive};
pub use self::fit::{Accuracy, Direct, Estimator, Fit, Fits, InputColumn, Model, Scores};
pub use self::inference::{Covariance, Test};
pub use self::limits::{MAX_COEFFICIENTS, MAX_SHORT_SIDE};
pub use self::models::process::kernel;
pub use self::models::{
    Additive, AdditiveFit, Bayesian, Comparison, ElasticNet, ElasticNetFit, EvidenceParts,
    GaussianProcess, Glm, GlmFit, Huber, HuberFit, Influence, Lasso, LassoFit, LevelEffect, Lms,
    LmsFit, MAX_PROCESS_ROWS, MEstimator, MEstimatorFit, Minkowski, MinkowskiFit, Mm, MmFit,
    Multinomial, MultinomialFit, Nnls, NnlsFit, Noise, Ols, OlsFit, Path, Pcr, PcrFit, Penalty,
    Posterior, Prior, ProcessFit, Quantile, QuantileFit, RandomSummary, Residual, Ridge, RidgeFit,
    SmoothSummary, TermCurve,
};
pub use self::optimize::{Derivatives, Loss};
pub use self::report::CoefficientTable;
pub use self::resample::{Curve, Folds, Score};
pub use self::workflows::{
    BiasVariance, Bootstrap, KnownTruth, LearningCurve, Online, Rolling, SufficientStats, Window,
};
pub use linreg_core::{
    Chunk, Chunked, Columns, DesignMatrix, Error, ErrorKind, Label, Loan, Matrix, MatrixView,
    Meaning, Missing, NamedColumns, Number, Result, Route, Solver, Target, WeightKind, Weighted,
};
pub use linreg_engine::data::{Key, Keys};
pub use linreg_engine::simd::InstructionSet;
pub use linreg_engine::solve::{Aliasing, Method};

#[cfg(feature = "serde")]
pub use format::{FORMAT_VERSION, Savable};
#[cfg(feature = "io")]
pub use linreg_io as io;
// Naming the crate links in its trait implementations.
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
        Additive: "docs/additive.md",
        Bases: "docs/bases.md",
        Bayesian: "docs/bayesian.md",
        Choosing: "docs/choosing.md",
        Families: "docs/families.md",
        Formulas: "docs/formulas.md",
        Inference: "docs/inference.md",
        Pieces: "docs/pieces.md",
        Recipes: "docs/recipes.md",
        Robust: "docs/robust.md"
    );
}
