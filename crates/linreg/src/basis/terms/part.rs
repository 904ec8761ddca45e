//! One part of a term: a column or a variable, and its coding as functions.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Error, MatrixView};
use linreg_engine::data::{Basis, Input};
use linreg_engine::simd::{BAND, Block};

use super::grouping::{Grouping, Membership};
use super::levels::Levels;
use crate::basis::cubic::Banded;
use crate::basis::smooth::Smooth;
use crate::basis::{Fourier, Run, Spline, are_same, downcast};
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
    Category {
        levels: Arc<Levels>,
        reference: Option<usize>,
    },
    /// An indicator for each group of a random term. All are zero in a new group.
    Group(Arc<Grouping>),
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
        let is_group = self.grouping().is_some();
        let plain = self.plain_column().filter(|_| !is_group).map(|column| {
            let is_text = self.levels().is_some_and(Levels::is_text);
            (Input { column, is_text }, self.levels().is_some())
        });
        let transform = self.transform.as_deref().filter(|_| plain.is_none());
        let operands = transform.into_iter().flat_map(Transform::inputs_as_labels);
        plain
            .into_iter()
            .chain(operands.map(move |(input, is_label)| (input, is_label || is_group)))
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
            Coding::Group(grouping) => grouping.count(),
        }
    }

    /// The number of the functions of a numeric part that may not be zero in one row.
    pub fn compact_width(&self) -> usize {
        if self.banded().is_some() { BAND } else { self.width() }
    }

    /// Whether the part's functions are indicators.
    pub fn is_categorical(&self) -> bool {
        matches!(self.coding, Coding::Category { .. } | Coding::Group(_))
    }

    pub fn grouping(&self) -> Option<&Grouping> {
        if let Coding::Group(grouping) = &self.coding { Some(grouping) } else { None }
    }

    /// The group of each row, or nothing unless this part is the groups of a random term.
    pub fn groups_of(&self, x: &MatrixView<'_>, rows: Range<usize>) -> Vec<Membership<usize>> {
        let both = self.grouping().zip(self.transform.as_ref());
        both.map_or_else(Vec::new, |(grouping, own)| {
            grouping.groups_of(&own.expression.operands, x, rows)
        })
    }

    /// A key that is equal in the rows of one group, whether or not that group is known.
    pub fn labels_at(&self, x: &MatrixView<'_>, row: usize) -> Vec<String> {
        let label =
            |(Input { column, .. }, _)| match (x.text(row, column), x.whole_number(row, column)) {
                (Some(text), _) => text.to_owned(),
                (_, Some(whole)) => whole.to_string(),
                _ => x.at(row, column).to_string(),
            };
        self.inputs().map(label).collect()
    }

    /// The error for a row to be fitted whose group was not among those that were learnt.
    pub fn unlearnt_group(&self, x: &MatrixView<'_>, row: usize) -> Error {
        let value = format!("{:?}", self.labels_at(x, row).join(":"));
        let (column, row) = (self.name.clone(), x.source_row(row));
        let expected = "one of the groups that the formula has learnt".to_owned();
        Error::BadValue { column, row, value, expected }
    }

    pub fn smooth(&self) -> Option<&Smooth> {
        if let Coding::Curve(basis) = &self.coding { downcast(&**basis) } else { None }
    }

    pub fn banded(&self) -> Option<&dyn Banded> {
        let Coding::Curve(basis) = &self.coding else { return None };
        self.smooth().map(|own| own as _).or_else(|| downcast(&**basis).and_then(Spline::as_banded))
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
            ) => reference == their_reference && levels.is_same_as(their_levels),
            (Coding::Group(ours), Coding::Group(theirs)) => ours.is_same_as(theirs),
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
            Coding::Curve(basis) if self.transform.is_none() || self.smooth().is_some() => {
                basis.name(function, &|_| self.name.clone())
            }
            Coding::Curve(basis) if downcast::<Fourier>(&**basis).is_some() => {
                format!("{}[{}{}]", self.name, ["sin", "cos"][function % 2], function / 2 + 1)
            }
            Coding::Curve(_) => format!("{}[{}]", self.name, function + 1),
            Coding::Category { levels, .. } => {
                format!("{}[{}]", self.name, levels.names[self.level_of(function)])
            }
            Coding::Group(grouping) => {
                format!("random({})[{}]", self.name, grouping.name(function))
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
        if self.grouping().is_some() {
            return None;
        }
        let of_coding = || {
            self.with_values(x, row..row + 1, |values, own| match &self.coding {
                Coding::Linear | Coding::Group(_) => None,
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
