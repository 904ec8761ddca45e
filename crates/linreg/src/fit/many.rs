//! The fits of several targets.

use std::ops::Deref;

use linreg_core::{DesignMatrix, Matrix, Result};

use super::fitted::Fit;

/// The fits of several targets, in their order. It is indexed and iterated like a slice.
#[derive(Clone, Debug)]
pub struct Fits<E>(pub(crate) Vec<Fit<E>>);

impl<E> Fits<E> {
    /// The maximum-likelihood noise precision NK/ΣRSS, if all K targets share one noise level.
    /// Where targets have different rows, NK is the sum of their N.
    pub fn noise_precision(&self) -> f64 {
        if self.iter().all(|fit| fit.noise_is_known() || fit.has_deviance()) {
            return self[0].noise_precision();
        }
        self.iter().map(|fit| fit.sample().tally.observations).sum::<f64>()
            / self.iter().map(Fit::rss).sum::<f64>()
    }

    /// The prediction for each row of `x`, with a column for each target.
    ///
    /// # Errors
    ///
    /// As for [`Fit::predict`].
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Matrix> {
        let columns = self.iter().map(|fit| fit.predict(x)).collect::<Result<Vec<_>>>()?;
        Ok(Matrix::from_fn(columns[0].len(), columns.len(), |i, k| columns[k][i]))
    }
}

impl<E> Deref for Fits<E> {
    type Target = [Fit<E>];
    fn deref(&self) -> &[Fit<E>] {
        &self.0
    }
}

impl<E> IntoIterator for Fits<E> {
    type Item = Fit<E>;
    type IntoIter = std::vec::IntoIter<Fit<E>>;
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, E> IntoIterator for &'a Fits<E> {
    type Item = &'a Fit<E>;
    type IntoIter = std::slice::Iter<'a, Fit<E>>;
    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
