//! [`Table`]: the columns of a file, in memory.

mod column;
mod labels;
mod lines;

use std::fmt;
use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, Loan, NamedColumns, Result};

pub use self::column::Column;
pub(crate) use self::column::Values;
pub(crate) use self::labels::{Dictionary, Labels, MISSING};
pub(crate) use self::lines::Lines;
use crate::names::Names;

/// Named columns of equal length, which every model reads in place. A clone shares the cells.
#[derive(Clone)]
pub struct Table {
    names: Arc<Names>,
    columns: Vec<Column>,
    nrows: usize,
    lines: Arc<Lines>,
}

impl Table {
    pub(crate) fn new(columns: Vec<Column>, nrows: usize, lines: impl Into<Arc<Lines>>) -> Self {
        let names = Names::new(columns.iter().map(|column| column.name().to_owned()).collect());
        Self { names: Arc::new(names), columns, nrows, lines: lines.into() }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.nrows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.columns.len()
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> &[String] {
        &self.names.list
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column with this name.
    ///
    /// # Errors
    ///
    /// `Error::Unknown` if no column has the name, and `Error::BadColumn` if several have.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.names.position(name)?])
    }

    /// A table of the named columns, in that order. It shares their cells.
    ///
    /// # Errors
    ///
    /// Those of [`column`](Self::column), for any of the names.
    pub fn select(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let columns = names.into_iter().map(|name| self.column(name.as_ref()).cloned());
        Ok(Self::new(columns.collect::<Result<_>>()?, self.nrows, self.lines.clone()))
    }

    /// A copy of these rows, which count from 0 and may repeat.
    ///
    /// # Errors
    ///
    /// `Error::Unknown` if a row is past the end.
    pub fn pick_rows(&self, rows: &[usize]) -> Result<Self> {
        match rows.iter().find(|&&row| row >= self.nrows) {
            Some(row) => Err(Error::Unknown {
                what: "row",
                name: row.to_string(),
                known: format!("the {} rows, which count from 0", self.nrows),
            }),
            None => Ok(self.pick(rows)),
        }
    }

    /// A copy of the rows for whose index `keep` is true.
    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(usize) -> bool) -> Self {
        self.pick(&Vec::from_iter((0..self.nrows).filter(|&row| keep(row))))
    }

    /// The file's line on which `row` starts, or its row in a workbook, counting from 1. It is
    /// `None` for Parquet, and past the end.
    pub fn line(&self, row: usize) -> Option<usize> {
        (row < self.nrows).then(|| self.lines.of(row))?
    }

    fn pick(&self, rows: &[usize]) -> Self {
        let mut lines = Lines::default();
        for (index, line) in rows.iter().map_while(|&row| self.line(row)).enumerate() {
            lines.note(index, line);
        }
        Self::new(self.columns.iter().map(|column| column.pick(rows)).collect(), rows.len(), lines)
    }
}

impl DesignMatrix for Table {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        let columns = self.columns.iter();
        columns
            .fold(NamedColumns::new(), |table, column| {
                table.chunked(column.name(), column.chunked())
            })
            .try_into()
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("nrows", &self.nrows).field("columns", &self.columns).finish()
    }
}
