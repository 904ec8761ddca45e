//! Arithmetic on columns, as a program that is run on a block of rows at a time.

use std::ops::Range;

use linreg_core::{Cell, Error, MatrixView, Meaning, Result};
use linreg_engine::data::{Basis, Input};
use linreg_engine::simd::Block;

use super::columns::ColumnKind;
use super::operations::{Function, Operator, date_of};

/// A postfix program that makes one number of each row.
///
/// The result is NaN if any step is not finite, so that no later step can hide a bad value.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Expression {
    pub steps: Vec<Step>,
    pub operands: Vec<Operand>,
}

/// A column that an expression reads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operand {
    pub column: usize,
    pub name: String,
    pub kind: ColumnKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    /// Pushes an operand. A time is in days since the start of 1970.
    Read(usize),
    /// Pushes whether an operand holds this text.
    Matches(usize, String),
    Number(f64),
    Apply(Function),
    Combine(Operator),
    /// Raises to a whole power of 2 or more, in double-double.
    Raise(usize),
    /// Subtracts `centre` and divides by `divisor`. `None` is yet to be learnt.
    Scale {
        centre: Option<f64>,
        divisor: Option<f64>,
    },
}

/// The largest power that is taken by repeated multiplication.
pub(crate) const MOST_EXACT_POWER: usize = 32;

impl Expression {
    /// The column that the expression only copies.
    pub fn plain_column(&self) -> Option<usize> {
        match (&self.steps[..], &self.operands[..]) {
            ([Step::Read(_)], [operand]) if operand.kind != ColumnKind::Times => {
                Some(operand.column)
            }
            _ => None,
        }
    }

    /// Whether the expression only reads one column of this kind.
    pub fn is_column_of(&self, kind: ColumnKind) -> bool {
        matches!(self.steps[..], [Step::Read(operand)] if self.operands[operand].kind == kind)
    }

    /// Whether the steps can be run, and leave one value.
    #[cfg(feature = "serde")]
    pub fn is_sound(&self) -> bool {
        let depth = self.steps.iter().try_fold(0_usize, |depth, step| match *step {
            Step::Read(operand) | Step::Matches(operand, _) => {
                (operand < self.operands.len()).then_some(depth + 1)
            }
            Step::Number(_) => Some(depth + 1),
            Step::Combine(_) => (depth >= 2).then(|| depth - 1),
            Step::Raise(power) if power > MOST_EXACT_POWER => None,
            _ => (depth >= 1).then_some(depth),
        });
        depth == Some(1)
    }

    /// Requires each operand to be a column of `x`, of the kind that it was.
    pub fn check_columns(&self, x: &MatrixView<'_>) -> Result<()> {
        self.operands.iter().try_for_each(|operand| match operand.kind {
            ColumnKind::Times => x.require_labels("x", operand.column, false),
            kind => x.require_kind("x", operand.column, kind == ColumnKind::Text),
        })
    }

    /// The values at `rows`, in value column 0 of a block of the same shape as `like`.
    pub fn values(&self, x: &MatrixView<'_>, rows: Range<usize>, like: &Block) -> Block {
        self.values_after(self.steps.len(), x, rows, like)
    }

    /// The values on top of the stack after the first `steps`.
    pub fn values_after(
        &self,
        steps: usize,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        like: &Block,
    ) -> Block {
        let mut stack: Vec<Block> = Vec::new();
        for step in &self.steps[..steps] {
            let mut next = || stack.pop().unwrap_or_else(|| like.scratch(1));
            let mut top = match *step {
                Step::Read(operand) => self.operands[operand].read(x, rows.clone(), like),
                Step::Matches(operand, ref text) => {
                    let column = x.column(self.operands[operand].column);
                    let matches = |own: &str| f64::from(own == text);
                    filled(like, rows.clone(), |i| column.text(i, 0).map_or(f64::NAN, matches))
                }
                Step::Number(value) => filled(like, rows.clone(), |_| value),
                Step::Apply(function) => mapped(next(), |value| function.apply(value)),
                Step::Scale { centre, divisor } => {
                    let [centre, divisor] = [centre, divisor].map(|own| own.unwrap_or(f64::NAN));
                    mapped(next(), |value| (value - centre) / divisor)
                }
                Step::Raise(power) => {
                    let base = next();
                    let mut product = base.clone();
                    (1..power).for_each(|_| product.multiply(0, (&base, 0)));
                    product
                }
                Step::Combine(operator) => {
                    let right = next();
                    combined(next(), operator, &right)
                }
            };
            // Zero times an infinity is NaN.
            like.isa().run(|| top.values_mut(0).0.iter_mut().for_each(|high| *high += 0.0 * *high));
            stack.push(top);
        }
        stack.pop().unwrap_or_else(|| like.scratch(1))
    }
}

fn filled(like: &Block, rows: Range<usize>, value: impl Fn(usize) -> f64) -> Block {
    let mut block = like.scratch(1);
    block.values_mut(0).0.iter_mut().zip(rows).for_each(|(out, row)| *out = value(row));
    block
}

#[inline(always)]
fn mapped(mut block: Block, change: impl Fn(f64) -> f64) -> Block {
    let isa = block.isa();
    let (high, low) = block.values_mut(0);
    isa.run(
        #[inline(always)]
        || high.iter_mut().for_each(|value| *value = change(*value)),
    );
    low.fill(0.0);
    block
}

/// Products are kept in double-double, as those of a polynomial basis are.
fn combined(mut left: Block, operator: Operator, right: &Block) -> Block {
    if operator == Operator::Multiply {
        left.multiply(0, (right, 0));
        return left;
    }
    let (high, low) = left.values_mut(0);
    right.isa().run(
        #[inline(always)]
        || {
            for (a, &b) in high.iter_mut().zip(right.values(0).0) {
                // A comparison, or a power of 0, would turn a NaN into a number.
                *a = operator.apply(*a, b) + (0.0 * *a + 0.0 * b);
            }
        },
    );
    low.fill(0.0);
    left
}

impl Operand {
    pub fn input(&self) -> Input {
        Input { column: self.column, is_text: self.kind == ColumnKind::Text }
    }

    /// Whether the cells are not to be checked as numbers. A count of nanoseconds is too long.
    pub fn is_label(&self) -> bool {
        matches!(self.kind, ColumnKind::Text | ColumnKind::Times)
    }

    /// Calls `read` on a column of the operand's labels, and the place of `rows` in it.
    pub fn with_labels<T>(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        read: impl FnOnce(&MatrixView<'_>, Range<usize>) -> T,
    ) -> T {
        if self.kind != ColumnKind::Times {
            return read(&x.column(self.column), rows);
        }
        let days = self.read(x, rows.clone(), &Block::of_rows(rows.len()));
        read(&MatrixView::of_slice(days.values(0).0), 0..rows.len())
    }

    fn read(&self, x: &MatrixView<'_>, rows: Range<usize>, like: &Block) -> Block {
        let column = x.column(self.column);
        match *column.meaning(0) {
            Meaning::Times { ticks_per_day } if ticks_per_day != 1.0 => {
                filled(like, rows, |row| match column.cell(row, 0) {
                    Some(Cell::Integer(ticks)) => ticks as f64 / ticks_per_day,
                    cell => Cell::number(cell) / ticks_per_day,
                })
            }
            _ => {
                let mut block = like.scratch(1);
                block.copy_input(&column, rows, 0, 0);
                block
            }
        }
    }

    /// The operand's name and its value in a row, in words.
    fn describe(&self, x: &MatrixView<'_>, row: usize, like: &Block) -> String {
        let number = self.read(x, row..row + 1, like).values(0).0[0];
        match (x.text(row, self.column), date_of(number)) {
            (Some(text), _) => format!("{} is {text:?}", self.name),
            (_, Some(date)) if self.kind == ColumnKind::Times => format!("{} is {date}", self.name),
            _ => format!("{} is {number:?}", self.name),
        }
    }
}

/// An expression with the words that a formula has for it, as a basis of one function.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Transform {
    pub label: String,
    pub expression: Expression,
}

impl Transform {
    /// Each column that is read, and whether it is read as a label and not as a number.
    pub fn inputs_as_labels(&self) -> impl Iterator<Item = (Input, bool)> {
        self.expression.operands.iter().map(|operand| (operand.input(), operand.is_label()))
    }
}

impl Basis for Transform {
    fn width(&self, _: usize) -> usize {
        1
    }

    fn name(&self, _: usize, _: &dyn Fn(usize) -> String) -> String {
        self.label.clone()
    }

    fn expand(&self, x: &MatrixView<'_>, rows: Range<usize>, _: Range<usize>, out: &mut Block) {
        let values = self.expression.values(x, rows, out);
        let ((high, low), (own_high, own_low)) = (out.values_mut(0), values.values(0));
        high.copy_from_slice(own_high);
        low.copy_from_slice(own_low);
    }

    fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        const MOST_SHOWN: usize = 8;
        let one_row = Block::of_rows(1);
        let value = self.expression.values(x, row..row + 1, &one_row).values(0).0[0];
        value.is_nan().then(|| {
            let operands = self.expression.operands.iter();
            let values = operands.map(|operand| operand.describe(x, row, &one_row));
            Error::BadTerm {
                term: crate::text::printable(&self.label),
                row: x.source_row(row),
                values: crate::text::printable(&crate::text::shortened(values, MOST_SHOWN)),
            }
        })
    }
}
