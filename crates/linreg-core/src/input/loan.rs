//! `Loan`: an input, borrowed for the length of a call.

use std::ops::Range;
use std::sync::Arc;

use super::chunked::Chunked;
use super::named::NamedColumns;
use super::view::MatrixView;
use crate::error::{Error, Result};

/// A borrowed matrix, with whatever index it needs to be read in place. Make one with `into()` from
/// a [`MatrixView`], [`NamedColumns`] or a [`Chunked`] column.
#[derive(Clone, Debug)]
pub struct Loan<'a>(Lent<'a>);

#[derive(Clone, Debug)]
enum Lent<'a> {
    View(MatrixView<'a>),
    Chunked(Arc<Chunked<'a>>),
    Named(Arc<NamedColumns<'a>>),
}

impl<'a> Loan<'a> {
    /// A view of the borrowed matrix.
    #[inline]
    pub fn view(&self) -> MatrixView<'_> {
        match &self.0 {
            Lent::View(view) => *view,
            Lent::Chunked(column) => MatrixView::of_chunked(column),
            Lent::Named(table) => MatrixView::of_named(table),
        }
    }

    /// The first column, if the loan is a view that stores it as one non-empty slice of `f64`.
    pub(super) fn whole_doubles(&self) -> Option<&'a [f64]> {
        match &self.0 {
            Lent::View(view) if view.nrows() > 0 => view.doubles(0, 0..view.nrows()),
            _ => None,
        }
    }

    /// The `rows` of a chunked column as one slice of `f64`: see [`MatrixView::doubles`].
    #[inline(always)]
    pub(super) fn chunked_doubles(&self, rows: Range<usize>) -> Option<&[f64]> {
        match &self.0 {
            Lent::Chunked(column) => column.doubles(rows),
            _ => None,
        }
    }

    /// Requires the loan to be one column. Another library's row vector is transposed.
    #[doc(hidden)]
    pub fn into_column(self, argument: &'static str) -> Result<Self> {
        match self.0 {
            Lent::View(view) => view.into_column(argument).map(Self::from),
            _ => self.view().into_column(argument).map(drop).map(|()| self),
        }
    }
}

impl<'a> From<MatrixView<'a>> for Loan<'a> {
    fn from(view: MatrixView<'a>) -> Self {
        Self(Lent::View(view))
    }
}

impl<'a> From<Chunked<'a>> for Loan<'a> {
    fn from(column: Chunked<'a>) -> Self {
        Self(column.as_plain().map_or_else(|| Lent::Chunked(Arc::new(column)), Lent::View))
    }
}

impl<'a> TryFrom<NamedColumns<'a>> for Loan<'a> {
    type Error = Error;

    fn try_from(table: NamedColumns<'a>) -> Result<Self> {
        table.check().map(|()| Self(Lent::Named(Arc::new(table))))
    }
}
