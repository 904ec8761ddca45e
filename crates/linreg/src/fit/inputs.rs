//! The columns that a fit reads from new rows.

use foldhash::HashSet;

use super::options::Options;
use crate::basis::Terms;
use crate::language::ColumnKind;

/// A column that new rows must have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputColumn {
    /// The name by which it is found.
    pub name: String,
    /// Whether it must hold text.
    pub is_text: bool,
    /// Whether a formula found dates in it.
    pub is_date: bool,
    /// The levels that the fit has seen, if it is a category.
    pub levels: Option<Vec<String>>,
}

impl Options {
    pub(crate) fn input_columns(&self) -> Vec<InputColumn> {
        let kinds = self.formula().into_iter().flat_map(|formula| &formula.kinds);
        let dates: HashSet<&String> =
            kinds.filter(|own| own.1 == ColumnKind::Times).map(|own| &own.0).collect();
        let categories = self.terms().map(Terms::categories).unwrap_or_default();
        let describe = |column: usize, is_text: bool| InputColumn {
            name: self
                .columns
                .as_ref()
                .map_or_else(|| self.names.of(column), |own| own[column].clone()),
            is_text,
            is_date: dates.contains(&self.names.of(column)),
            levels: categories.get(&column).map(|levels| levels.to_vec()),
        };
        match self.basis.as_ref().and_then(|basis| basis.inputs()) {
            Some(some) => some.iter().map(|input| describe(input.column, input.is_text)).collect(),
            None => (0..self.inputs).map(|column| describe(column, false)).collect(),
        }
    }
}
