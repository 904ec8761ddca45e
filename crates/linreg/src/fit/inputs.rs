//! The columns that a fit reads from new rows.

use super::options::Options;

/// A column that new rows must have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputColumn {
    /// The name by which it is found.
    pub name: String,
    /// Whether it must hold text.
    pub is_text: bool,
    /// The levels that the fit has seen, if it is a category.
    pub levels: Option<Vec<String>>,
}

impl Options {
    pub(crate) fn input_columns(&self) -> Vec<InputColumn> {
        let describe = |column: usize, is_text: bool| InputColumn {
            name: self
                .columns
                .as_ref()
                .map_or_else(|| self.names.of(column), |own| own[column].clone()),
            is_text,
            levels: self.terms().and_then(|terms| terms.levels(column)).map(<[String]>::to_vec),
        };
        match self.basis.as_ref().and_then(|basis| basis.inputs()) {
            Some(some) => some.iter().map(|input| describe(input.column, input.is_text)).collect(),
            None => (0..self.inputs).map(|column| describe(column, false)).collect(),
        }
    }
}
