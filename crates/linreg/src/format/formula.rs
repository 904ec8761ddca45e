//! The records of formulas, and of the transforms that they make.

use serde::{Deserialize, Serialize};

use super::basis::{CodingRecord, prepare};
use super::record::{Record, records, serde_by_record};
use crate::basis::formula::{Formula, Learnt};
use crate::language::expression::Operand;
use crate::language::operations::{Function, Operator};
use crate::language::{ColumnKind, Expression, Step, Transform};

records! {
    enum KindRecord for ColumnKind { Numbers, Text, Booleans, Times, };

    enum FunctionRecord for Function {
        Log, Log2, Log10, Log1p, Exp, Sqrt, Abs, Sin, Cos, Asinh, Floor, Year, Month, Weekday,
    };

    enum OperatorRecord for Operator {
        Or, DoubleBar, And, Not, Equal, Unequal, Less, AtMost, Greater, AtLeast,
        Add, Subtract, Multiply, Divide, Within, Colon, Power, Least, Greatest,
    };

    enum StepRecord for Step {
        Read(operand: usize),
        Matches(operand: usize, text: String),
        Number(value: f64),
        Apply(function: FunctionRecord),
        Combine(operator: OperatorRecord),
        Raise(power: usize),
        Scale { centre: Option<f64>, divisor: Option<f64> },
    };

    struct OperandRecord for Operand { column: usize, name: String, kind: KindRecord, };

    struct ExpressionRecord for Expression {
        steps: Vec<StepRecord>,
        operands: Vec<OperandRecord>,
    } if |expression| expression.is_sound() && !expression.operands.is_empty();

    struct TransformRecord for Transform { label: String, expression: ExpressionRecord, };

    struct LearntRecord for Learnt { label: String, scales: Vec<(f64, f64)>, coding: CodingRecord, };
}
serde_by_record!(Formula: FormulaRecord);

/// A formula's text serves only to fit it again. A fit predicts from its saved transforms.
#[derive(Serialize, Deserialize)]
pub struct FormulaRecord {
    text: String,
    dot: Option<Vec<String>>,
    kinds: Vec<(String, KindRecord)>,
    learnt: Vec<LearntRecord>,
}

impl Record<Formula> for FormulaRecord {
    fn of(formula: &Formula) -> Self {
        Self {
            text: formula.text().to_owned(),
            dot: formula.dot.clone(),
            kinds: Record::of(&formula.kinds),
            learnt: Record::of(&formula.learnt),
        }
    }

    fn restore(self) -> Option<Formula> {
        let mut learnt: Vec<Learnt> = self.learnt.restore()?;
        learnt.iter_mut().try_for_each(|learnt| prepare(&mut learnt.coding))?;
        let kinds = self.kinds.restore()?;
        Some(Formula { dot: self.dot, kinds, learnt, ..Formula::new(&self.text).ok()? })
    }
}
