//! How rows are read: what a model and its fits have in common.

use std::sync::Arc;

use linreg_core::{Basis, Engine, InstructionSet, MatrixView, Missing, Result, Table};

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
    pub fn table<'a>(&'a self, x: MatrixView<'a>) -> Result<Table<'a>> {
        Table::new(x, self.basis.as_deref(), self.missing, self.engine.isa)
    }
}
