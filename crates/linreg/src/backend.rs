//! The libraries that do wide products and factorizations. Cargo features choose among them.
//!
//! A backend changes which library does the arithmetic, never the method or its guarantees.

pub use linreg_core::{Operand, Panel, Solve, Solver, Svd};
pub use linreg_engine::dense::Backend;

#[cfg(feature = "faer")]
pub use linreg_faer::Faer;
#[cfg(feature = "nalgebra")]
pub use linreg_nalgebra::Nalgebra;
#[cfg(any(feature = "mkl", feature = "openblas"))]
pub use linreg_ndarray::Ndarray;
// Linked for its `DesignMatrix` implementations.
#[cfg(feature = "ndarray")]
use linreg_ndarray as _;

#[cfg(not(any(feature = "faer", feature = "nalgebra", feature = "mkl", feature = "openblas")))]
compile_error!(
    "linreg needs a backend: add one of the features `faer`, `nalgebra`, `mkl` or `openblas`. \
     (`ndarray` alone only accepts its arrays as input.)"
);

const ENABLED: &[fn() -> Backend] = &[
    #[cfg(feature = "faer")]
    || Faer.into(),
    #[cfg(any(feature = "mkl", feature = "openblas"))]
    || Ndarray.into(),
    #[cfg(feature = "nalgebra")]
    || Nalgebra.into(),
];

/// The backends in this build. The first is the default.
pub fn available() -> Vec<Backend> {
    ENABLED.iter().map(|make| make()).collect()
}

pub(crate) fn preferred() -> Backend {
    ENABLED[0]()
}
