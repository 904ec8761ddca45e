//! How rows are read: what a model and its fits have in common.

use std::sync::Arc;

use linreg_core::{Error, MatrixView, Missing, Result};
use linreg_engine::data::{Basis, Dataset, RowCopy, Training};
use linreg_engine::dense::Engine;
use linreg_engine::simd::InstructionSet;

use crate::backend;

/// The basis, the missing-value rule and the arithmetic.
#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub basis: Option<Arc<dyn Basis>>,
    /// The names by which to find the columns of new data that have names.
    pub columns: Option<Arc<[String]>>,
    pub missing: Missing,
    pub engine: Engine,
}

impl Default for Reading {
    fn default() -> Self {
        let engine = Engine { backend: backend::preferred(), isa: InstructionSet::default() };
        Self { basis: None, columns: None, missing: Missing::default(), engine }
    }
}

impl Reading {
    /// The same, but finding the columns of new data by the names that `x` has.
    pub fn for_columns(&self, x: &MatrixView<'_>) -> Self {
        Self { columns: x.names().map(Arc::from), ..self.clone() }
    }

    /// Replaces the basis by the one that the data make of it.
    pub fn learn(&mut self, data: &Training<'_>) -> Result<()> {
        if let Some(learnt) =
            self.basis.as_ref().map(|basis| basis.learn(data)).transpose()?.flatten()
        {
            self.basis = Some(learnt);
        }
        Ok(())
    }

    /// The table of new rows, for a fit to `inputs` columns.
    pub fn dataset_of_width<'a>(&'a self, x: MatrixView<'a>, inputs: usize) -> Result<Dataset<'a>> {
        let x = self.columns.as_deref().map_or(x, |names| x.in_order(names));
        let dataset = self.dataset(x)?;
        if x.ncols() != inputs {
            let (found, is_one_row) = (x.ncols(), (x.nrows(), x.ncols()) == (inputs, 1));
            let reason = if is_one_row {
                "as when it was fitted; for one row, use predict_row or &[[…]]"
            } else {
                "as when it was fitted"
            };
            return Err(Error::Mismatch {
                argument: "x",
                unit: "columns",
                found,
                expected: inputs,
                reason,
            });
        }
        dataset.check_columns().map(|()| dataset)
    }

    pub fn dataset<'a>(&'a self, x: MatrixView<'a>) -> Result<Dataset<'a>> {
        Dataset::new(x, self.basis.as_deref(), self.missing, self.engine.isa)
    }

    /// The table of rows that were copied from one of this reading.
    pub fn dataset_of_copy<'a>(&'a self, rows: &'a RowCopy) -> Result<Dataset<'a>> {
        Dataset::new(rows.view()?, rows.basis(self.basis.as_deref()), self.missing, self.engine.isa)
    }
}
