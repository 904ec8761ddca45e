//! Columns that have names, and that may hold text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::chunked::{Chunk, Chunked};
use super::design::DesignMatrix;
use super::loan::Loan;
use super::view::MatrixView;
use crate::error::{Error, Result};

/// One cell of a column of text: a string, or an `Option` of one, where `None` is missing.
pub trait Label: Send + Sync {
    /// The text, unless it is missing.
    fn text(&self) -> Option<&str>;
}

macro_rules! labels {
    ($($type:ty),*) => {$(
        impl Label for $type {
            fn text(&self) -> Option<&str> {
                Some(self)
            }
        }
    )*};
}
labels!(str, String, Box<str>, Arc<str>, Cow<'_, str>);

impl<L: Label + ?Sized> Label for &L {
    fn text(&self) -> Option<&str> {
        (**self).text()
    }
}

impl<L: Label> Label for Option<L> {
    fn text(&self) -> Option<&str> {
        self.as_ref()?.text()
    }
}

/// Borrowed columns with names, some of numbers and some of text.
///
/// A fit takes its coefficients' names from them, and then finds the columns of new data by
/// name, in any order. Adding a column never fails; using the table reports a bad one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NamedColumns<'a> {
    names: Vec<String>,
    columns: Vec<Loan<'a>>,
    /// Each column's values, if they are one slice of `f64`. Cached, as every block asks for them.
    doubles: Vec<Option<&'a [f64]>>,
    positions: HashMap<String, usize>,
    /// Names that several columns have. It is an error only to use one.
    repeated: HashSet<String>,
    fault: Option<Error>,
}

impl<'a> NamedColumns<'a> {
    /// A table with no columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column of numbers: any vector that is a [`DesignMatrix`].
    pub fn numbers<A>(
        self,
        name: impl Into<String>,
        values: &'a (impl DesignMatrix<A> + ?Sized),
    ) -> Self {
        let name = name.into();
        let column = values.lend("a named column").and_then(|loan| {
            let problem = "must be one plain vector of numbers";
            let column = loan.into_column("").ok().filter(|column| column.view().names().is_none());
            column.ok_or_else(|| Error::BadColumn { name: name.clone(), problem })
        });
        self.with(name, column)
    }

    /// Adds a column of strings, for a categorical term.
    pub fn text(self, name: impl Into<String>, values: &'a [impl Label]) -> Self {
        self.chunked(name, Chunked::new([Chunk::text(values.len(), |row| values[row].text())]))
    }

    /// Adds a column that is stored in chunks, as in a data frame.
    pub fn chunked(self, name: impl Into<String>, column: Chunked<'a>) -> Self {
        self.with(name.into(), Ok(column.into()))
    }

    fn with(mut self, name: String, values: Result<Loan<'a>>) -> Self {
        if let Err(fault) = values.and_then(|values| self.push(name, values)) {
            self.fault.get_or_insert(fault);
        }
        self
    }

    fn push(&mut self, name: String, values: Loan<'a>) -> Result<()> {
        let index = self.columns.len();
        self.doubles.push(values.whole_doubles());
        self.columns.push(values);
        self.names.push(name.clone());
        let (found, expected) = (self.column(index).nrows(), self.column(0).nrows());
        if found != expected {
            return Err(Error::ColumnLength { name, found, expected });
        }
        if self.positions.insert(name.clone(), index).is_some() {
            self.repeated.insert(name);
        }
        Ok(())
    }

    pub(super) fn is_repeated(&self, name: &str) -> bool {
        self.repeated.contains(name)
    }

    /// The names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    #[inline]
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    #[inline]
    pub(super) fn column(&self, index: usize) -> MatrixView<'_> {
        self.columns[index].view()
    }

    #[inline(always)]
    pub(super) fn doubles(&self, index: usize, rows: Range<usize>) -> Option<&[f64]> {
        match self.doubles[index] {
            Some(all) => all.get(rows),
            None => self.columns[index].chunked_doubles(rows),
        }
    }

    pub(super) fn nrows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.view().nrows())
    }

    pub(super) fn check(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }
}

impl DesignMatrix for NamedColumns<'_> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        self.check().map(|()| MatrixView::of_named(self).into())
    }
}
