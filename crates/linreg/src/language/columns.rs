//! The columns that the names in a formula can refer to.

use foldhash::HashMap;
use linreg_core::{MatrixView, Meaning};

use super::syntax::{Fault, Node, quoted};
use crate::text;

/// What a column holds, as far as that decides how a formula reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnKind {
    Numbers,
    Text,
    Booleans,
    Times,
}

/// The columns of some data, or only their names.
pub(crate) struct Scope<'a> {
    pub names: &'a [String],
    positions: HashMap<&'a str, usize>,
    /// The kind of each column, or `None` if only the names are known, and any use is allowed.
    kinds: Option<Vec<ColumnKind>>,
    x: Option<MatrixView<'a>>,
}

impl<'a> Scope<'a> {
    pub fn of_names(names: &'a [String]) -> Self {
        let positions = names.iter().map(String::as_str).zip(0..).collect();
        Self { names, positions, kinds: None, x: None }
    }

    /// The columns of `x`, or columns of numbers if there are no rows. A column in `known` has the
    /// kind that it had when the formula first learnt from it.
    pub fn new(
        names: &'a [String],
        x: Option<MatrixView<'a>>,
        known: &[(String, ColumnKind)],
    ) -> Self {
        let kind = |j: usize| match x.map(|x| (x.meaning(j), x.is_text(j))) {
            Some((_, true)) => ColumnKind::Text,
            Some((Meaning::Booleans, _)) => ColumnKind::Booleans,
            Some((Meaning::Times { .. }, _)) => ColumnKind::Times,
            _ => ColumnKind::Numbers,
        };
        let (scope, mut kinds) =
            (Self::of_names(names), Vec::from_iter((0..names.len()).map(kind)));
        for (name, kind) in known {
            scope.position(name).into_iter().for_each(|j| kinds[j] = *kind);
        }
        Self { kinds: Some(kinds), x, ..scope }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn kind(&self, column: usize) -> Option<ColumnKind> {
        Some(self.kinds.as_ref()?[column])
    }

    pub fn meaning(&self, column: usize) -> &'a Meaning {
        self.x.map_or(&Meaning::Plain, |x| x.meaning(column))
    }

    /// The index of the column `name`, which `node` mentions.
    pub(super) fn find(&self, name: &str, node: &Node) -> Result<usize, Fault> {
        self.position(name).ok_or_else(|| {
            let advice = match text::nearest(name, self.names.iter().map(String::as_str)) {
                Some(nearest) => format!("did you mean {}?", quoted(nearest)),
                None => format!("the columns are {}", text::list(self.names)),
            };
            node.fault(text::printable(&format!("there is no column {name:?}; {advice}")))
        })
    }
}
