//! Regularisation paths: fits at many values of λ.

use std::ops::Deref;

use linreg_core::{DesignMatrix, Matrix, Result, Target};

use super::{Norm, PenalisedDetails, PenalisedOptions};
use crate::fit::{Fit, Job, Model, Provenance, Shared};

/// A regularisation path: a fit for each λ, indexed and iterated like a slice of fits.
#[derive(Clone, Debug)]
pub struct Path<N>(pub(crate) Vec<Fit<PenalisedDetails<N>>>);

impl<N: Norm> Model<PenalisedOptions<N>> {
    /// The fit at each λ of `among()`, in its order, or under `auto()` on a descending grid that
    /// starts with no slopes. The rows are summed once. Ridge then takes one factorization, and the
    /// lasso and the elastic net start each fit from the one before.
    ///
    /// ```
    /// use linreg::Lasso;
    ///
    /// let path = Lasso::among([2.0, 0.6, 0.0]).path(&[0.0, 1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 5.0, 4.0])?;
    /// assert_eq!(path[0].slopes(), [0.0]);
    /// assert!((path[1].slopes()[0] - 0.5).abs() < 1e-12);
    /// # Ok::<(), linreg::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit).
    pub fn path<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Path<N>> {
        self.with_job(x.lend("x")?.view(), y.lend_target()?.view(), |job| self.estimator.path(job))
    }
}

impl<N: Norm> PenalisedOptions<N> {
    pub(crate) fn path(&self, job: &Job<'_>) -> Result<Path<N>> {
        let solver = self.solver(job)?;
        let mut lambdas = self.lambdas(job, &*solver, 0, 0)?;
        let mut estimates = solver.path(0, &lambdas, true)?;
        for depth in 1.. {
            let falls_short = estimates.last().is_some_and(|last| solver.falls_short(0, last));
            let deeper = falls_short.then(|| self.lambdas(job, &*solver, 0, depth)).transpose()?;
            let Some(deeper) = deeper.filter(|deeper| *deeper != lambdas) else { break };
            estimates.extend(solver.path(0, &deeper[lambdas.len()..], true)?);
            lambdas = deeper;
        }
        let shared = Shared::new(job.options.clone(), Provenance::Unfactored(solver.sample()?));
        let fit = |(fit, &lambda)| self.finished(&shared, fit, lambda);
        estimates.into_iter().zip(&lambdas).map(fit).collect::<Result<_>>().map(Path)
    }
}

impl<N> Path<N> {
    /// The λ of each fit.
    pub fn lambdas(&self) -> Vec<f64> {
        self.iter().map(|fit| fit.details.penalty.lambda).collect()
    }

    /// The slopes, with a column for each λ.
    pub fn slopes(&self) -> Matrix {
        Matrix::from_fn(self[0].slopes().len(), self.len(), |j, l| {
            self[l].slopes().get(j).copied().unwrap_or(f64::NAN)
        })
    }
}

impl<N> Deref for Path<N> {
    type Target = [Fit<PenalisedDetails<N>>];
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<N> IntoIterator for Path<N> {
    type Item = Fit<PenalisedDetails<N>>;
    type IntoIter = std::vec::IntoIter<Self::Item>;
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, N> IntoIterator for &'a Path<N> {
    type Item = &'a Fit<PenalisedDetails<N>>;
    type IntoIter = std::slice::Iter<'a, Fit<PenalisedDetails<N>>>;
    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
