//! One column of a table.

use std::fmt;
use std::sync::{Arc, OnceLock};

use linreg_core::{Chunk, Chunked, DesignMatrix, Error, KeyColumn, Loan, Meaning, Native, Result};

use super::labels::{Labels, MISSING};

/// A column of numbers, booleans, dates or text. It serves as a target, as weights, and as the
/// keys of clusters or groups. A clone shares its cells.
#[derive(Clone)]
pub struct Column {
    name: String,
    values: Arc<Values>,
    meaning: Meaning,
}

#[cfg_attr(not(feature = "parquet"), allow(dead_code))]
pub(crate) enum Values {
    Numbers(Vec<f64>),
    /// Numbers stored as `f32`, and their copy as `f64` once a caller has asked for it.
    Singles(Vec<f32>, OnceLock<Vec<f64>>),
    Text(Vec<u32>, Arc<Labels>),
    /// A type such as a list, of which only the name is kept.
    Unreadable {
        nrows: usize,
        type_name: String,
    },
}

impl Column {
    pub(crate) fn new(name: &str, values: Values, meaning: Meaning) -> Self {
        Self { name: name.to_owned(), values: Arc::new(values), meaning }
    }

    /// The column's name in the header.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        match &*self.values {
            Values::Numbers(numbers) => numbers.len(),
            Values::Singles(singles, _) => singles.len(),
            Values::Text(codes, _) => codes.len(),
            Values::Unreadable { nrows, .. } => *nrows,
        }
    }

    /// The values, with NaN for a missing one, or `None` for a column of text. Booleans are 0 and
    /// 1, and dates are days since 1970.
    pub fn numbers(&self) -> Option<&[f64]> {
        match &*self.values {
            Values::Numbers(numbers) => Some(numbers),
            Values::Singles(singles, doubles) => {
                Some(doubles.get_or_init(|| singles.iter().map(|&value| value.into()).collect()))
            }
            _ => None,
        }
    }

    /// Whether the column holds text.
    pub fn is_text(&self) -> bool {
        matches!(*self.values, Values::Text(..))
    }

    /// The text in `row`, or `None` if the cell is missing, is not text or is past the end.
    pub fn text(&self, row: usize) -> Option<&str> {
        match &*self.values {
            Values::Text(codes, labels) => labels.get(*codes.get(row)?),
            _ => None,
        }
    }

    /// Whether `row` has no value. A row past the end has none.
    pub fn is_missing(&self, row: usize) -> bool {
        match &*self.values {
            Values::Numbers(numbers) => numbers.get(row).is_none_or(|value| value.is_nan()),
            Values::Singles(singles, _) => singles.get(row).is_none_or(|value| value.is_nan()),
            Values::Text(codes, _) => codes.get(row).is_none_or(|&code| code == MISSING),
            Values::Unreadable { nrows, .. } => row >= *nrows,
        }
    }

    /// What the cells stand for, such as booleans or dates.
    pub fn meaning(&self) -> &Meaning {
        &self.meaning
    }

    /// Why the column was kept as text although some cells look like numbers or dates, if it was.
    pub fn doubt(&self) -> Option<&Error> {
        if let Meaning::Doubtful(error) = &self.meaning { Some(error) } else { None }
    }

    pub(super) fn pick(&self, rows: &[usize]) -> Self {
        fn picked<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row]).collect()
        }
        let values = match &*self.values {
            Values::Numbers(numbers) => Values::Numbers(picked(numbers, rows)),
            Values::Singles(singles, _) => Values::Singles(picked(singles, rows), OnceLock::new()),
            Values::Text(codes, labels) => Values::Text(picked(codes, rows), labels.clone()),
            Values::Unreadable { type_name, .. } => {
                Values::Unreadable { nrows: rows.len(), type_name: type_name.clone() }
            }
        };
        Self::new(&self.name, values, self.meaning.clone())
    }

    pub(super) fn chunked(&self) -> Chunked<'_> {
        let chunk = match &*self.values {
            Values::Numbers(numbers) => Chunk::numbers(numbers),
            Values::Singles(singles, _) => Chunk::numbers(singles),
            Values::Text(codes, labels) => Chunk::text(codes.len(), |row| labels.get(codes[row])),
            Values::Unreadable { nrows, type_name } => {
                return Chunked::unreadable(*nrows, type_name);
            }
        };
        Chunked::new([chunk]).with_meaning(self.meaning.clone())
    }
}

impl DesignMatrix for Column {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok(self.chunked().called(&self.name).into())
    }
}

impl KeyColumn<Native> for Column {}

impl fmt::Debug for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match &*self.values {
            Values::Numbers(_) | Values::Singles(..) => "numbers",
            Values::Text(..) => "text",
            Values::Unreadable { type_name, .. } => type_name,
        };
        write!(f, "{:?}: {} rows of {kind}, {:?}", self.name, self.nrows(), self.meaning)
    }
}
