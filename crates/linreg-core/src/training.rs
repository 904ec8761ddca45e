//! What a basis may learn from.

use std::cell::OnceCell;

use crate::{Error, Frame, Input, InstructionSet, MatrixView, Missing, Result, Table};

/// The training data, as [`Basis::learn`](crate::Basis::learn) sees them. Nothing is read until
/// it is asked for.
pub struct Training<'a> {
    inputs: usize,
    names: Option<&'a [String]>,
    rows: Rows<'a>,
}

enum Rows<'a> {
    /// But for the columns that another basis reads of them.
    None(&'a [Input]),
    Usable(MatrixView<'a>),
    Unchecked {
        table: &'a Table<'a>,
        inputs: Option<&'a [Input]>,
        usable: OnceCell<Vec<usize>>,
    },
}

impl<'a> Training<'a> {
    #[doc(hidden)]
    pub fn new(table: &'a Table<'a>, names: Option<&'a [String]>) -> Self {
        let rows = Rows::Unchecked { table, inputs: None, usable: OnceCell::new() };
        Self { inputs: table.x().ncols(), names, rows }
    }

    #[doc(hidden)]
    pub fn without_rows(inputs: usize, names: Option<&'a [String]>, known: &'a [Input]) -> Self {
        Self { inputs, names, rows: Rows::None(known) }
    }

    /// The number of columns of `x`.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The name of a column.
    pub fn name(&self, input: usize) -> String {
        self.names.map_or_else(|| crate::default_name(input), |names| names[input].clone())
    }

    /// Whether a column holds text.
    pub fn is_text(&self, input: usize) -> bool {
        match &self.rows {
            Rows::None(known) => {
                known.binary_search(&Input { column: input, is_text: true }).is_ok()
            }
            Rows::Usable(x) => x.is_text(input),
            Rows::Unchecked { table, .. } => table.x().is_text(input),
        }
    }

    /// The same data, for a basis that reads only these columns.
    pub fn reading<'b>(&'b self, inputs: &'b [Input]) -> Training<'b> {
        let rows = match self.rows {
            Rows::None(known) => Rows::None(known),
            Rows::Usable(x) => Rows::Usable(x),
            Rows::Unchecked { table, .. } => {
                Rows::Unchecked { table, inputs: Some(inputs), usable: OnceCell::new() }
            }
        };
        Training { inputs: self.inputs, names: self.names, rows }
    }

    /// One column alone, under this name, for a basis within another.
    ///
    /// # Errors
    ///
    /// Names the first bad cell.
    pub fn column<'b>(&'b self, input: usize, name: &'b [String; 1]) -> Result<Training<'b>> {
        let rows = match self.rows {
            Rows::None(_) => Rows::None(&[]),
            _ => Rows::Usable(self.rows()?.column(input)),
        };
        Ok(Training { inputs: 1, names: Some(name), rows })
    }

    /// The rows that the fit will use: complete, finite and of positive weight.
    ///
    /// # Errors
    ///
    /// Names the first bad cell, or says that there are no data to learn from.
    pub fn rows(&self) -> Result<MatrixView<'_>> {
        match &self.rows {
            Rows::None(_) => Err(Error::Unsuitable {
                argument: "the basis",
                problem: "learns from the data, and there are none yet; give it its centres, knots or levels",
            }),
            Rows::Usable(x) => Ok(*x),
            Rows::Unchecked { table, inputs, usable } => {
                if usable.get().is_none() {
                    _ = usable.set(table.rows_complete_in(*inputs)?);
                }
                let some = usable.get().filter(|usable| usable.len() < table.nrows());
                Ok(some.map_or(table.x(), |usable| table.x().pick(usable)))
            }
        }
    }

    /// The least and the most of each column, over [`rows`](Self::rows).
    ///
    /// # Errors
    ///
    /// As for [`rows`](Self::rows).
    pub fn ranges(&self) -> Result<Vec<(f64, f64)>> {
        match self.rows {
            Rows::Unchecked { table, inputs: None, .. } => {
                let raw = table.with_basis(None);
                raw.check_columns().and_then(|()| Frame::ranges(&raw))
            }
            _ => Frame::ranges(&Table::new(
                self.rows()?,
                None,
                Missing::Error,
                InstructionSet::default(),
            )?),
        }
    }
}
