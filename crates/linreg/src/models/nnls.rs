//! Non-negative least squares.

use std::fmt::{self, Display, Formatter};

use linreg_core::Result;

use crate::fit::{Estimator, Fit, Job, Model, Provenance};
use crate::quadratic::{ActiveSet, Costs};
use crate::report::CoefficientTable;
use crate::sealed::Sealed;

/// Minimises RSS with every slope at least zero. The intercept is free.
///
/// A slope at the bound is exactly zero. A fit costs as much as a [`Lasso`](crate::Lasso).
///
/// ```
/// let x = [[1.0, 0.0], [2.0, 1.0], [3.0, 0.0], [4.0, 1.0]];
/// let fit = linreg::Nnls::new().fit(&x, &[2.0, 3.0, 6.0, 7.0])?;
/// assert_eq!(fit.support(), [0]);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Nnls = Model<NnlsOptions>;

/// A fitted [`Nnls`].
pub type NnlsFit = Fit<NnlsOptions>;

/// The [`Estimator`] of [`Nnls`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NnlsOptions;

impl Nnls {
    /// Non-negative least squares with an intercept.
    pub fn new() -> Self {
        Self::with(NnlsOptions)
    }
}

impl Default for Nnls {
    fn default() -> Self {
        Self::new()
    }
}

impl Sealed for NnlsOptions {}

impl Estimator for NnlsOptions {
    type Details = Self;

    fn fit(&self, job: &Job<'_>) -> Result<Vec<NnlsFit>> {
        let root = job.root(job.intercept(false))?;
        let zeros = vec![0.0; root.rows.ncols()];
        let estimate = |target: usize| {
            let mut set = ActiveSet::new(&root, target, job.engine());
            set.minimise(Costs { l1: zeros.clone(), l2: zeros.clone(), is_nonnegative: true })?;
            Ok(set.assessed().estimate)
        };
        let estimates = (0..root.targets.ncols()).map(estimate).collect::<Result<_>>()?;
        let predictors = job.predictors(Provenance::Unfactored(root.sample()), estimates)?;
        Ok(predictors.into_iter().map(|predictor| predictor.with(Self)).collect())
    }

    fn describe(&self) -> String {
        "Non-negative least squares".to_owned()
    }
}

impl NnlsFit {
    /// The coefficients, as a table to print or export.
    pub fn table(&self) -> CoefficientTable {
        self.estimates()
    }
}

impl Display for NnlsFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Non-negative least squares: minimises {} with slopes ≥ 0", self.loss())?;
        self.write_estimates(f, &self.sparsity())
    }
}
