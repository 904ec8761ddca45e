//! One part of a term: a column or a variable, and its coding as functions.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Error, MatrixView};
use linreg_engine::data::{Basis, Input};
use linreg_engine::simd::Block;

use super::levels::Levels;
use crate::basis::{Fourier, Run, are_same, downcast};
use crate::language::Transform;

/// How one column, or one variable of a formula, enters a term.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// The column that is read, or the first of those that the `transform` reads.
    pub column: usize,
    /// What the names of the part's functions start with.
    pub name: String,
    pub coding: Coding,
    /// What the `coding` is applied to, for any variable of a formula but a column of numbers.
    pub transform: Option<Arc<Transform>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Coding {
    Linear,
    Curve(Arc<dyn Basis>),
    Category { levels: Arc<Levels>, reference: Option<usize> },
}

impl Coding {
    /// A category whose level at `reference` has no indicator. A lone level keeps its indicator, so
    /// that an unseen level is still noticed.
    pub fn category(levels: Levels, reference: usize) -> Self {
        let reference = (levels.names.len() > 1).then_some(reference);
        Self::Category { levels: Arc::new(levels), reference }
    }
}

impl Part {
    /// The name that tells the part's variable from all others.
    pub fn label(&self) -> &str {
        self.transform.as_ref().map_or(&self.name, |transform| &transform.label)
    }

    /// The transform, unless it only copies a column.
    pub fn arithmetic(&self) -> Option<&Transform> {
        self.transform.as_deref().filter(|own| own.expression.plain_column().is_none())
    }

    /// The column that the coding is applied to as it is, if there is one.
    pub fn plain_column(&self) -> Option<usize> {
        self.arithmetic().is_none().then_some(self.column)
    }

    /// Each column that is read, and whether it is read as a label and not as a number.
    pub fn inputs(&self) -> impl Iterator<Item = (Input, bool)> {
        let plain = self.plain_column().map(|column| {
            let is_text = self.levels().is_some_and(Levels::is_text);
            (Input { column, is_text }, self.levels().is_some())
        });
        plain.into_iter().chain(self.arithmetic().into_iter().flat_map(Transform::inputs_as_labels))
    }

    /// Calls `read` on a column of the values that the coding is applied to, and their rows in it.
    pub fn with_values<T>(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        read: impl FnOnce(&MatrixView<'_>, Range<usize>) -> T,
    ) -> T {
        let Some(transform) = self.arithmetic() else { return read(&x.column(self.column), rows) };
        let values = transform.expression.values(x, rows.clone(), &Block::of_rows(rows.len()));
        read(&MatrixView::of_slice(values.values(0).0), 0..rows.len())
    }

    pub fn width(&self) -> usize {
        match &self.coding {
            Coding::Linear => 1,
            Coding::Curve(basis) => basis.width(1),
            Coding::Category { levels, reference } => {
                levels.names.len() - usize::from(reference.is_some())
            }
        }
    }

    pub fn levels(&self) -> Option<&Levels> {
        match &self.coding {
            Coding::Category { levels, .. } => Some(levels),
            _ => None,
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_coded_alike = match (&self.coding, &other.coding) {
            (Coding::Linear, Coding::Linear) => true,
            (Coding::Curve(ours), Coding::Curve(theirs)) => are_same(ours, theirs),
            (
                Coding::Category { levels, reference },
                Coding::Category { levels: their_levels, reference: their_reference },
            ) => {
                reference == their_reference
                    && levels.names == their_levels.names
                    && levels.is_text() == their_levels.is_text()
            }
            _ => false,
        };
        self.column == other.column && self.transform == other.transform && is_coded_alike
    }

    /// The level whose indicator is this function of a categorical part.
    pub fn level_of(&self, function: usize) -> usize {
        match self.coding {
            Coding::Category { reference: Some(reference), .. } if function >= reference => {
                function + 1
            }
            _ => function,
        }
    }

    pub fn function_name(&self, function: usize) -> String {
        match &self.coding {
            Coding::Linear => self.name.clone(),
            Coding::Curve(basis) if self.transform.is_none() => {
                basis.name(function, &|_| self.name.clone())
            }
            Coding::Curve(basis) if downcast::<Fourier>(&**basis).is_some() => {
                format!("{}[{}{}]", self.name, ["sin", "cos"][function % 2], function / 2 + 1)
            }
            Coding::Curve(_) => format!("{}[{}]", self.name, function + 1),
            Coding::Category { levels, .. } => {
                format!("{}[{}]", self.name, levels.names[self.level_of(function)])
            }
        }
    }

    pub fn write(&self, x: &MatrixView<'_>, rows: Range<usize>, run: Run, out: &mut Block) {
        out.from_column(run.index, |out| match (&self.coding, self.arithmetic()) {
            (Coding::Curve(basis), _) => self.with_values(x, rows, |values, rows| {
                basis.expand(values, rows, run.functions, out);
            }),
            (_, Some(transform)) => transform.expand(x, rows, 0..1, out),
            _ => _ = out.copy_input(x, rows, self.column, 0),
        });
    }

    pub fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        let of_coding = || {
            self.with_values(x, row..row + 1, |values, own| match &self.coding {
                Coding::Linear => None,
                Coding::Category { levels, .. } => levels.refusal(values, own.start, &self.name),
                Coding::Curve(basis) => basis.refusal(values, own.start),
            })
        };
        match self
            .arithmetic()
            .and_then(|transform| transform.refusal(x, row))
            .or_else(of_coding)?
        {
            Error::BadValue { value, expected, .. } => {
                let (column, row) = (self.name.clone(), x.source_row(row));
                Some(Error::BadValue { column, row, value, expected })
            }
            other => Some(other),
        }
    }
}
