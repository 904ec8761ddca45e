//! Finds the rows of a fit again among the data that were passed to it.

use linreg_core::{MatrixView, Observed, Result};
use linreg_engine::data::Dataset;

use super::OlsFit;

/// The rows of the caller's data that had a cluster id.
pub(crate) struct FittedRows {
    /// The indices of the rows that were kept, or `None` if all were.
    kept: Option<Vec<usize>>,
    nrows: usize,
}

impl OlsFit {
    /// Calls `work` on the dataset of these data, less the rows that the fit dropped for lacking a
    /// cluster id. Data that already lack those rows are taken whole.
    pub(crate) fn with_fitted_rows<T>(
        &self,
        x: MatrixView<'_>,
        observed: Observed<'_>,
        work: impl FnOnce(Dataset<'_>, &FittedRows) -> Result<T>,
    ) -> Result<T> {
        let (dataset, dropped) =
            (self.options().new_dataset_with(x, observed)?, &self.details.unclustered);
        let is_whole = !dropped.is_empty()
            && x.nrows().checked_sub(dropped.len()) == Some(self.sample().nrows);
        let kept = is_whole
            .then(|| (0..x.nrows()).filter(|row| dropped.binary_search(row).is_err()).collect());
        let rows = FittedRows {
            kept: kept.filter(|kept: &Vec<usize>| !kept.is_empty()),
            nrows: x.nrows(),
        };
        work(rows.kept.as_ref().map_or(dataset, |kept| dataset.pick(kept)), &rows)
    }
}

impl FittedRows {
    /// Expands a value for each kept row to one for each of the caller's rows, with NaN elsewhere.
    pub fn scatter(&self, values: Vec<f64>) -> Vec<f64> {
        let Some(kept) = &self.kept else { return values };
        let mut all = vec![f64::NAN; self.nrows];
        kept.iter().zip(values).for_each(|(&row, value)| all[row] = value);
        all
    }
}
