//! What a basis may learn from.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use linreg_core::{Error, MatrixView, Missing, Result, default_name};

use super::basis::{Basis, Input, Selection};
use super::dataset::Dataset;
use crate::simd::InstructionSet;

/// The training data, as [`Basis::learn`](super::Basis::learn) sees them. Nothing is read until
/// it is asked for.
pub struct Training<'a> {
    inputs: usize,
    names: Option<&'a [String]>,
    rows: Access<'a>,
    purpose: Purpose<'a>,
}

/// What a basis is being learnt for.
#[derive(Clone, Copy, Default)]
pub struct Purpose<'a> {
    /// Whether the model has an intercept, or `None` if a saved basis is being loaded.
    pub has_intercept: Option<bool>,
    /// For a cross-validation fold, the basis learnt from all rows. The fold keeps that basis's
    /// levels, so that a rare level can still be predicted.
    pub whole: Option<&'a dyn Basis>,
    /// All rows that were given, if some have already been left out for lacking a cluster id.
    pub all_rows: Option<MatrixView<'a>>,
    /// Set when the basis reads values, other than to list levels.
    pub was_read: Option<&'a Cell<bool>>,
}

enum Access<'a> {
    /// No rows are available, only the list of columns that an already learnt basis reads.
    None(&'a [Input]),
    Usable(MatrixView<'a>),
    Unchecked {
        dataset: &'a Dataset<'a>,
        selection: Option<Selection>,
        usable: OnceCell<Vec<usize>>,
    },
}

impl<'a> Training<'a> {
    #[doc(hidden)]
    pub fn new(
        dataset: &'a Dataset<'a>,
        names: Option<&'a [String]>,
        purpose: Purpose<'a>,
    ) -> Self {
        let rows = Access::Unchecked { dataset, selection: None, usable: OnceCell::new() };
        Self { inputs: dataset.x().ncols(), names, rows, purpose }
    }

    #[doc(hidden)]
    pub fn without_rows(
        inputs: usize,
        names: Option<&'a [String]>,
        known: &'a [Input],
        purpose: Purpose<'a>,
    ) -> Self {
        Self { inputs, names, rows: Access::None(known), purpose }
    }

    #[doc(hidden)]
    pub fn purpose(&self) -> Purpose<'a> {
        self.purpose
    }

    /// The number of columns of `x`.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The name of a column.
    pub fn name(&self, input: usize) -> String {
        self.names.map_or_else(|| default_name(input), |names| names[input].clone())
    }

    /// The name of every column.
    pub fn names(&self) -> Cow<'a, [String]> {
        self.names.map_or_else(|| (0..self.inputs).map(default_name).collect(), Cow::Borrowed)
    }

    /// The columns, to look at their types, unless there are no rows.
    #[doc(hidden)]
    pub fn columns(&self) -> Option<MatrixView<'a>> {
        match self.rows {
            Access::None(_) => None,
            Access::Usable(x) => Some(x),
            Access::Unchecked { dataset, .. } => Some(dataset.x()),
        }
    }

    /// Every row, unchecked, whether or not the fit will use it.
    #[doc(hidden)]
    pub fn all_rows(&self) -> Result<MatrixView<'_>> {
        self.note_reading();
        self.purpose.all_rows.or(self.columns()).map_or_else(|| self.rows_for_levels(), Ok)
    }

    /// The rows of [`rows_for_levels`](Self::rows_for_levels), but left unchecked where none can be
    /// dropped. The fit then reports any bad cell.
    #[doc(hidden)]
    pub fn kept_rows(&self) -> Result<MatrixView<'_>> {
        match self.rows {
            Access::Unchecked { dataset, .. }
                if dataset.missing == Missing::Error && dataset.weights.is_none() =>
            {
                Ok(dataset.x())
            }
            _ => self.rows_for_levels(),
        }
    }

    /// Whether a column holds text.
    pub fn is_text(&self, input: usize) -> bool {
        match &self.rows {
            Access::None(known) => {
                known.binary_search(&Input { column: input, is_text: true }).is_ok()
            }
            Access::Usable(x) => x.is_text(input),
            Access::Unchecked { dataset, .. } => dataset.x().is_text(input),
        }
    }

    /// The training data for a basis that reads only `inputs`, so that only those are checked.
    pub fn reading<'b>(&'b self, inputs: &'b [Input]) -> Training<'b> {
        self.reading_categories(inputs, Vec::new())
    }

    /// Like [`reading`](Self::reading), but the sorted `categories` are never read as numbers.
    #[doc(hidden)]
    pub fn reading_categories(&self, inputs: &[Input], categories: Vec<usize>) -> Training<'a> {
        let rows = match self.rows {
            Access::None(known) => Access::None(known),
            Access::Usable(x) => Access::Usable(x),
            Access::Unchecked { dataset, .. } => {
                let selection = Some(Selection { inputs: inputs.to_vec(), categories });
                Access::Unchecked { dataset, selection, usable: OnceCell::new() }
            }
        };
        Training { inputs: self.inputs, names: self.names, rows, purpose: self.purpose }
    }

    /// The training data of one column under the given `name`, for a basis nested in another.
    ///
    /// # Errors
    ///
    /// Names the first bad cell.
    pub fn column<'b>(&'b self, input: usize, name: &'b [String; 1]) -> Result<Training<'b>> {
        let rows = match self.rows {
            Access::None(_) => Access::None(&[]),
            _ => Access::Usable(self.rows_for_levels()?.column(input)),
        };
        Ok(Training { inputs: 1, names: Some(name), rows, purpose: self.purpose })
    }

    /// The rows that the fit will use: complete, finite and of positive weight.
    ///
    /// # Errors
    ///
    /// Names the first bad cell, or says that there are no data to learn from.
    pub fn rows(&self) -> Result<MatrixView<'_>> {
        self.note_reading();
        self.rows_for_levels()
    }

    fn note_reading(&self) {
        self.purpose.was_read.inspect(|was_read| was_read.set(true));
    }

    /// [`rows`](Self::rows) without setting `was_read`, for levels, which folds do not relearn.
    #[doc(hidden)]
    pub fn rows_for_levels(&self) -> Result<MatrixView<'_>> {
        match &self.rows {
            Access::None(_) => Err(Error::Unsuitable {
                argument: "the basis",
                problem: "learns from the data, and there are none yet; give it its centres, \
                          knots or levels",
            }),
            Access::Usable(x) => Ok(*x),
            Access::Unchecked { dataset, selection, usable } => {
                if usable.get().is_none() {
                    _ = usable.set(dataset.rows_complete_in(selection.as_ref())?);
                }
                let some = usable.get().filter(|usable| usable.len() < dataset.nrows());
                Ok(some.map_or(dataset.x(), |usable| dataset.x().pick(usable)))
            }
        }
    }

    /// The minimum and maximum of each column, over [`rows`](Self::rows).
    ///
    /// # Errors
    ///
    /// As for [`rows`](Self::rows).
    pub fn ranges(&self) -> Result<Vec<(f64, f64)>> {
        self.note_reading();
        match self.rows {
            Access::Unchecked { dataset, selection: None, .. } => {
                let raw = dataset.with_basis(None);
                raw.check_columns().and_then(|()| raw.ranges())
            }
            _ => Dataset::new(self.rows()?, None, Missing::Error, InstructionSet::default())?
                .ranges(),
        }
    }
}
