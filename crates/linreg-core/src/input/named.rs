//! Columns that have names, and that may hold text.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use super::{DesignMatrix, MatrixView};
use crate::{Error, Result};

/// A column of text that is read where it lies.
pub trait Text: Send + Sync {
    /// The number of rows.
    fn nrows(&self) -> usize;

    /// The text of a row, or `None` if it is missing.
    fn get(&self, row: usize) -> Option<&str>;
}

impl fmt::Debug for dyn Text + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows of text", self.nrows())
    }
}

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

impl<L: Label> Text for &[L] {
    fn nrows(&self) -> usize {
        self.len()
    }

    fn get(&self, row: usize) -> Option<&str> {
        self[row].text()
    }
}

#[derive(Clone, Debug)]
enum Values<'a> {
    Numbers(MatrixView<'a>),
    Text(Arc<dyn Text + 'a>),
}

/// Borrowed columns with names, some of numbers and some of text.
///
/// A fit takes its coefficients' names from them, and then finds the columns of new data by
/// name, in any order. Adding a column never fails; using the table reports a bad one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NamedColumns<'a> {
    names: Vec<String>,
    columns: Vec<Values<'a>>,
    positions: HashMap<String, usize>,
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
        let column = values.as_view("a named column").and_then(|view| {
            let problem = "must be one plain vector of numbers";
            let column = view.into_column("").ok().filter(|column| column.names().is_none());
            column.ok_or_else(|| Error::BadColumn { name: name.clone(), problem })
        });
        self.with(name, column.map(Values::Numbers))
    }

    /// Adds a column of strings, for a categorical term.
    pub fn text(self, name: impl Into<String>, values: &'a [impl Label]) -> Self {
        self.text_from(name, values)
    }

    /// Adds a column of text that is stored in any other way.
    pub fn text_from(self, name: impl Into<String>, values: impl Text + 'a) -> Self {
        self.with(name.into(), Ok(Values::Text(Arc::new(values))))
    }

    fn with(mut self, name: String, values: Result<Values<'a>>) -> Self {
        if let Err(fault) = values.and_then(|values| self.push(name, values)) {
            self.fault.get_or_insert(fault);
        }
        self
    }

    fn push(&mut self, name: String, values: Values<'a>) -> Result<()> {
        let index = self.columns.len();
        self.columns.push(values);
        self.names.push(name.clone());
        let (found, expected) = (self.column(index).nrows(), self.column(0).nrows());
        if found != expected {
            return Err(Error::ColumnLength { name, found, expected });
        }
        match self.positions.insert(name.clone(), index) {
            Some(_) => Err(Error::BadColumn { name, problem: "occurs twice" }),
            None => Ok(()),
        }
    }

    /// The names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub(super) fn column(&self, index: usize) -> MatrixView<'_> {
        match &self.columns[index] {
            Values::Numbers(view) => *view,
            Values::Text(text) => MatrixView::of_text(&**text),
        }
    }
}

impl DesignMatrix for NamedColumns<'_> {
    fn as_view(&self, _: &'static str) -> Result<MatrixView<'_>> {
        let nrows = if self.columns.is_empty() { 0 } else { self.column(0).nrows() };
        self.fault.clone().map_or_else(|| Ok(MatrixView::of_named(self, nrows)), Err)
    }
}
