//! Checks of a view's shape and column types, and the errors that they give.

use super::chunked::Cell;
use super::meaning::Meaning;
use super::view::{Layout, MatrixView, Source};
use crate::error::{Error, Result};
use crate::{default_name, with_cells};

impl MatrixView<'_> {
    /// Requires the view to be one column. Another library's row vector is transposed.
    #[doc(hidden)]
    pub fn into_column(self, argument: &'static str) -> Result<Self> {
        let column = match self.source {
            Source::Numbers { cells, left: 0 } if self.nrows() == 1 && self.ncols() > 1 => {
                with_cells!(cells, |layout| match layout {
                    Layout::Strided(cells) => Self::strided(cells.transpose()),
                    _ => self,
                })
            }
            _ => self,
        };
        if column.ncols() == 1 {
            return Ok(column);
        }
        let reason = "as it is a vector (fit_many takes several targets)";
        Err(Error::Mismatch {
            argument,
            unit: "columns",
            found: column.ncols(),
            expected: 1,
            reason,
        })
    }

    #[doc(hidden)]
    pub fn require_cells(&self, argument: &'static str) -> Result<()> {
        let (nrows, ncols) = (self.nrows(), self.ncols());
        if nrows == 0 || ncols == 0 { Err(Error::Empty { argument, nrows, ncols }) } else { Ok(()) }
    }

    #[doc(hidden)]
    pub fn require_rows(&self, argument: &'static str, x: &MatrixView<'_>) -> Result<()> {
        let expected = x.nrows();
        if self.nrows() == expected {
            return Ok(());
        }
        let reason = match self.nrows() == x.ncols() {
            true => {
                "one for each row of x; if x is a list of columns, pass it through Columns::new"
            }
            false => "one for each row of x",
        };
        Err(Error::Mismatch { argument, unit: "rows", found: self.nrows(), expected, reason })
    }

    /// The error for a cell that reads as not finite.
    #[doc(hidden)]
    pub fn refusal(&self, argument: &'static str, i: usize, j: usize) -> Error {
        let (row, column) = (self.source_row(i), self.source_column(j).unwrap_or(j));
        match self.cell(i, j) {
            Some(Cell::Integer(value)) => {
                Error::Inexact { argument, row, column, value: value as f64 }
            }
            None => Error::Null { argument, row, column, name: self.called(argument, j) },
            _ => Error::NotFinite { argument, row, column, value: self.at(i, j) },
        }
    }

    /// Requires column `j` to be present, and to hold text if `is_text` and numbers otherwise.
    #[doc(hidden)]
    pub fn require_kind(&self, argument: &'static str, j: usize, is_text: bool) -> Result<()> {
        self.require_unique(j)?;
        let problem = match (self.column(j).source, is_text) {
            (Source::Absent, _) => "was in the data that were fitted, but is not in x",
            (Source::Chunked(column), _) if let Some(found) = column.other_type.clone() => {
                return Err(Error::ColumnType { name: self.called(argument, j), found });
            }
            (_, false) if let Meaning::Doubtful(doubt) = self.meaning(j) => {
                return Err(doubt.clone());
            }
            (Source::Chunked(column), _) if column.is_null() => return Ok(()),
            _ if self.is_text(j) == is_text => return Ok(()),
            (_, true) => "holds numbers, but held text when it was fitted",
            _ if argument == "x" => {
                "holds text where numbers are needed; fit text with Terms::categorical"
            }
            _ => "holds text where numbers are needed",
        };
        Err(Error::BadColumn { name: self.called(argument, j), problem })
    }

    /// Like [`require_kind`](Self::require_kind), for a column that is not read as plain numbers,
    /// and so may hold dates.
    #[doc(hidden)]
    pub fn require_labels(&self, argument: &'static str, j: usize, is_text: bool) -> Result<()> {
        match self.meaning(j) {
            Meaning::Times { .. } if !is_text => self.require_unique(j),
            _ => self.require_kind(argument, j, is_text),
        }
    }

    /// Requires that no other column of the caller's data has the name of column `j`.
    ///
    /// # Errors
    ///
    /// [`Error::BadColumn`] if the name is repeated.
    #[doc(hidden)]
    pub fn require_unique(&self, j: usize) -> Result<()> {
        match (self.source, self.names()) {
            (Source::Named { table, .. }, Some(names)) if table.is_repeated(&names[j]) => {
                Err(Error::BadColumn { name: names[j].clone(), problem: "occurs twice" })
            }
            _ => Ok(()),
        }
    }

    #[doc(hidden)]
    pub fn require_keys(&self, argument: &'static str) -> Result<()> {
        match self.column(0).source {
            Source::Chunked(column) if column.is_opaque() => self.require_kind(argument, 0, false),
            _ => Ok(()),
        }
    }

    /// The name that error messages use for column `j`.
    fn called(&self, argument: &'static str, j: usize) -> String {
        match (self.names(), self.source) {
            (Some(names), _) => names[j].clone(),
            (_, Source::Chunked(column)) => column.name.unwrap_or(argument).to_owned(),
            _ => default_name(j),
        }
    }
}
