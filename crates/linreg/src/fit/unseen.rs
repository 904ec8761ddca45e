//! Sends new rows with unseen levels down a path of their own.

use std::sync::Arc;

use linreg_core::Result;
use linreg_engine::data::Dataset;

use super::options::Options;
use crate::basis::terms::unseen::{Averaging, Unseen};

impl Options {
    /// The terms with unseen levels averaged, if there are terms.
    pub(crate) fn averaging(&self) -> Option<Averaging> {
        Some(Averaging(Arc::clone(self.terms()?.learnt.as_ref()?)))
    }

    /// A result for each row of `dataset`, by `work`. A row with an unseen level is treated by
    /// `rule`, under which it may get `nan`. `work` is told of the averaging of such rows.
    pub(crate) fn for_rows<T: Copy>(
        &self,
        dataset: &Dataset<'_>,
        rule: Unseen,
        nan: T,
        work: impl Fn(&Dataset<'_>, Option<&Averaging>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let averaging = (rule != Unseen::Error).then(|| self.averaging()).flatten();
        let Some(averaging) = averaging else { return work(dataset, None) };
        let has_unseen = averaging.unseen_rows(&dataset.x());
        if !has_unseen.contains(&true) {
            return work(dataset, None);
        }
        let mut results = vec![nan; dataset.nrows()];
        for averaging in [None, Some(&averaging)] {
            let rows =
                || (0..dataset.nrows()).filter(|&row| has_unseen[row] == averaging.is_some());
            let source_rows: Vec<usize> = rows().map(|row| dataset.x().source_row(row)).collect();
            let picked = match averaging {
                _ if source_rows.is_empty() => continue,
                None => dataset.pick(&source_rows),
                Some(_) if rule == Unseen::Nan => continue,
                Some(averaging) => dataset.pick(&source_rows).with_basis(Some(averaging)),
            };
            rows().zip(work(&picked, averaging)?).for_each(|(row, result)| results[row] = result);
        }
        Ok(results)
    }
}
