//! The levels of a categorical column.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use linreg_core::{Error, MatrixView, Result};

use crate::check;

/// The distinct values of a column, in order.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Levels {
    pub names: Vec<String>,
    index: Index,
}

#[derive(Clone, Debug, PartialEq)]
enum Index {
    Text(HashMap<String, usize>),
    Codes(HashMap<i64, usize>),
}

fn code(value: f64) -> Option<i64> {
    Some(value as i64).filter(|&code| code as f64 == value)
}

impl Levels {
    /// From a column with no missing value.
    pub fn of(column: &MatrixView<'_>, name: &str) -> Result<Self> {
        let rows = 0..column.nrows();
        if column.is_text(0) {
            let names = sorted(rows.filter_map(|i| column.text(i, 0)).collect());
            let names: Vec<String> = names.into_iter().map(str::to_owned).collect();
            return Ok(Self {
                index: Index::Text(names.iter().cloned().zip(0..).collect()),
                names,
            });
        }
        let mut codes = HashSet::default();
        for (i, value) in rows.filter_map(|i| Some((i, column.get(i, 0)?))) {
            codes.insert(code(value).ok_or_else(|| Error::BadValue {
                column: name.to_owned(),
                row: column.source_row(i),
                value: format!("{value:?}"),
                expected: "a whole number, as the code of a category".to_owned(),
            })?);
        }
        let codes = sorted(codes);
        let names = codes.iter().map(i64::to_string).collect();
        Ok(Self { names, index: Index::Codes(codes.into_iter().zip(0..).collect()) })
    }

    pub fn position(&self, level: &str) -> Result<usize> {
        self.names.iter().position(|name| name == level).ok_or_else(|| Error::Unknown {
            what: "level",
            name: format!("{level:?}"),
            known: check::list(&self.names),
        })
    }

    /// The level of each row, or `None` if it is missing or was never seen.
    pub fn find<'a>(
        &'a self,
        column: MatrixView<'a>,
        rows: Range<usize>,
    ) -> impl Iterator<Item = Option<usize>> + 'a {
        rows.map(move |i| match &self.index {
            Index::Text(index) => index.get(column.text(i, 0)?).copied(),
            Index::Codes(index) => index.get(&code(column.get(i, 0)?)?).copied(),
        })
    }

    /// The error for a row whose level was never seen.
    pub fn refusal(&self, column: MatrixView<'_>, row: usize, name: &str) -> Option<Error> {
        let value = || {
            column
                .text(row, 0)
                .map(|text| format!("{text:?}"))
                .or_else(|| Some(column.get(row, 0)?.to_string()))
        };
        self.find(column, row..row + 1).all(|level| level.is_none()).then(|| Error::BadValue {
            column: name.to_owned(),
            row: column.source_row(row),
            value: value().unwrap_or_default(),
            expected: format!("a level that the fit has seen: {}", check::list(&self.names)),
        })
    }
}

fn sorted<T: Ord>(values: HashSet<T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values
}
