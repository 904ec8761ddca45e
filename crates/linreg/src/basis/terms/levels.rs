//! The levels of a categorical column.

use std::fmt;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use linreg_core::{Error, MatrixView, Result};

use crate::text;

/// The distinct values of a column, in order.
#[derive(Clone)]
pub(crate) struct Levels {
    pub names: Vec<String>,
    index: Index,
}

/// Omits the hash index, whose order is random.
impl fmt::Debug for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names.fmt(f)
    }
}

#[derive(Clone)]
enum Index {
    Text(HashMap<String, usize>),
    Codes(HashMap<i128, usize>),
}

impl Levels {
    /// Learns the sorted levels of a column that has no missing value.
    pub fn of(column: &MatrixView<'_>, name: &str) -> Result<Self> {
        let rows = 0..column.nrows();
        if column.is_text(0) {
            let names = sorted(rows.filter_map(|i| column.text(i, 0)).collect());
            return Self::given(names.into_iter().map(str::to_owned).collect(), true, name);
        }
        let mut codes = HashSet::default();
        for (i, value) in rows.filter_map(|i| Some((i, column.get(i, 0)?))) {
            codes.insert(column.whole_number(i, 0).ok_or_else(|| {
                Error::BadValue {
                    column: name.to_owned(),
                    row: column.source_row(i),
                    value: format!("{value:?}"),
                    expected: "a whole number, as the code of a category; give other levels as \
                               text"
                        .to_owned(),
                }
            })?);
        }
        Self::given(sorted(codes).iter().map(i128::to_string).collect(), false, name)
    }

    pub fn given(names: Vec<String>, is_text: bool, column: &str) -> Result<Self> {
        let (count, index) = if is_text {
            let index: HashMap<_, _> = names.iter().cloned().zip(0..).collect();
            (index.len(), Index::Text(index))
        } else {
            let index: HashMap<_, _> =
                names.iter().filter_map(|name| name.parse().ok()).zip(0..).collect();
            (index.len(), Index::Codes(index))
        };
        if count == names.len() && count > 0 {
            return Ok(Self { names, index });
        }
        let problem =
            "must be given distinct levels, at least one, and whole numbers unless it holds text";
        Err(Error::BadColumn { name: column.to_owned(), problem })
    }

    pub fn is_text(&self) -> bool {
        matches!(self.index, Index::Text(_))
    }

    pub fn position(&self, level: &str) -> Result<usize> {
        self.names.iter().position(|name| name == level).ok_or_else(|| Error::Unknown {
            what: "level",
            name: format!("{level:?}"),
            known: text::list(&self.names),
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
            Index::Codes(index) => index.get(&column.whole_number(i, 0)?).copied(),
        })
    }

    /// The error for a row whose level was never seen, or `None` if the level is known.
    pub fn refusal(&self, column: MatrixView<'_>, row: usize, name: &str) -> Option<Error> {
        let value = || {
            column
                .text(row, 0)
                .map(|text| format!("{text:?}"))
                .or_else(|| Some(column.whole_number(row, 0)?.to_string()))
                .or_else(|| Some(column.get(row, 0)?.to_string()))
        };
        self.find(column, row..row + 1).all(|level| level.is_none()).then(|| Error::BadValue {
            column: name.to_owned(),
            row: column.source_row(row),
            value: value().unwrap_or_default(),
            expected: format!("a level that the fit has seen: {}", text::list(&self.names)),
        })
    }
}

fn sorted<T: Ord>(values: HashSet<T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values
}
