//! How rows are read: what a model and its fits have in common.

use std::sync::Arc;

use linreg_core::{Basis, Engine, Error, InstructionSet, MatrixView, Missing, Result, Table};

use crate::backend;

/// The basis, the missing-value rule and the arithmetic.
#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub basis: Option<Arc<dyn Basis>>,
    pub missing: Missing,
    pub engine: Engine,
}

impl Default for Reading {
    fn default() -> Self {
        let engine = Engine { backend: backend::preferred(), isa: InstructionSet::default() };
        Self { basis: None, missing: Missing::default(), engine }
    }
}

impl Reading {
    /// With the basis that the data, through `ranges`, make of this one.
    pub fn learnt(&self, ranges: &dyn Fn() -> Result<Vec<(f64, f64)>>) -> Result<Self> {
        let learnt = self.basis.as_ref().map(|basis| basis.learn(ranges)).transpose()?.flatten();
        Ok(Self {
            basis: learnt.or_else(|| self.basis.clone()),
            missing: self.missing,
            engine: self.engine.clone(),
        })
    }

    pub fn is_unitless(&self) -> bool {
        self.basis.as_ref().is_some_and(|basis| basis.is_unitless())
    }

    /// The table of new rows, for a fit to `inputs` columns.
    pub fn table_of_width<'a>(&'a self, x: MatrixView<'a>, inputs: usize) -> Result<Table<'a>> {
        let table = self.table(x)?;
        if x.ncols() != inputs {
            let (found, reason) = (x.ncols(), "as when it was fitted");
            return Err(Error::Mismatch {
                argument: "x",
                unit: "columns",
                found,
                expected: inputs,
                reason,
            });
        }
        Ok(table)
    }

    pub fn table<'a>(&'a self, x: MatrixView<'a>) -> Result<Table<'a>> {
        Table::new(x, self.basis.as_deref(), self.missing, self.engine.isa)
    }
}
