//! Turns the syntax of arithmetic on columns into an `Expression`.

use foldhash::HashMap;
use linreg_core::Meaning;

use super::call::{boolean, constant, matched, number};
use super::columns::{ColumnKind, Scope};
use super::expression::{Expression, MOST_EXACT_POWER, Operand, Step};
use super::operations::{Function, Operator, days_of};
use super::syntax::{Argument, Fault, Node, NodeKind};
use super::variable::WHOLE_TERMS;
use crate::text;

/// The expression for `node`, and whether its values are true or false.
pub(super) fn compile(node: &Node, scope: &Scope<'_>) -> Result<(Expression, bool), Fault> {
    let mut compiler = Compiler::new(scope);
    let is_logical = compiler.push(node)?;
    if compiler.expression.operands.is_empty() {
        return Err(node.fault("this is the same in every row; expected it to use a column"));
    }
    Ok((compiler.expression, is_logical))
}

/// The expression that only reads a column, whatever the column holds.
pub(super) fn reading(column: usize, scope: &Scope<'_>) -> Expression {
    Expression { steps: vec![Step::Read(0)], operands: vec![operand(column, scope)] }
}

fn operand(column: usize, scope: &Scope<'_>) -> Operand {
    let kind = scope.kind(column).unwrap_or(ColumnKind::Numbers);
    Operand { column, name: scope.names[column].clone(), kind }
}

/// The column that `node` names, if it is a name. Parentheses and `I` change nothing.
pub(super) fn column_of(node: &Node, scope: &Scope<'_>) -> Result<Option<usize>, Fault> {
    match &node.kind {
        NodeKind::Name(name) if constant(node, scope).is_none() => scope.find(name, node).map(Some),
        NodeKind::Parenthesised(inner) => column_of(inner, scope),
        NodeKind::Call(name, arguments) if name == "I" && arguments.len() == 1 => {
            column_of(&arguments[0].value, scope)
        }
        _ => Ok(None),
    }
}

struct Compiler<'a> {
    scope: &'a Scope<'a>,
    expression: Expression,
    /// The place of each column among the expression's operands.
    places: HashMap<usize, usize>,
}

impl<'a> Compiler<'a> {
    fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, expression: Expression::default(), places: HashMap::default() }
    }

    fn emit(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.expression.steps.extend(steps);
    }

    fn place_of(&mut self, column: usize) -> usize {
        *self.places.entry(column).or_insert_with(|| {
            self.expression.operands.push(operand(column, self.scope));
            self.expression.operands.len() - 1
        })
    }

    /// Adds the steps that push the value of `node`. Returns whether that is true or false.
    fn push(&mut self, node: &Node) -> Result<bool, Fault> {
        match &node.kind {
            NodeKind::Name(_) | NodeKind::Number(_) => return self.push_leaf(node),
            NodeKind::Boolean(value) => self.emit([Step::Number(f64::from(*value))]),
            NodeKind::Parenthesised(inner) => return self.push(inner),
            NodeKind::Prefix(operator, inner) => {
                self.push(inner)?;
                self.emit(match operator {
                    Operator::Not => [Step::Number(0.0), Step::Combine(Operator::Equal)],
                    Operator::Subtract => [Step::Number(-1.0), Step::Combine(Operator::Multiply)],
                    _ => [Step::Number(1.0), Step::Combine(Operator::Multiply)],
                });
                return Ok(*operator == Operator::Not);
            }
            NodeKind::Call(name, arguments) => return self.push_call(node, name, arguments),
            NodeKind::Chain(first, rest) => {
                self.push_chain(first, rest)?;
                return Ok(rest[0].0.is_logical());
            }
            NodeKind::Text(_) => {
                let problem = "text can only be compared with a column of text or dates; a \
                               column's name goes in `backticks`, not in quotes";
                return Err(node.fault(problem));
            }
            NodeKind::Dot => return Err(node.fault("the dot stands only among the terms")),
        }
        Ok(true)
    }

    fn push_leaf(&mut self, node: &Node) -> Result<bool, Fault> {
        let Some(column) = column_of(node, self.scope)? else {
            self.emit([Step::Number(number(node, self.scope)?)]);
            return Ok(false);
        };
        if let Meaning::Doubtful(doubt) = self.scope.meaning(column) {
            return Err(doubt.clone().into());
        }
        if self.scope.kind(column) == Some(ColumnKind::Text) {
            return Err(node.fault("this column holds text, and numbers are needed here"));
        }
        let place = self.place_of(column);
        self.emit([Step::Read(place)]);
        Ok(self.scope.kind(column) == Some(ColumnKind::Booleans))
    }

    fn push_chain(&mut self, first: &Node, rest: &[(Operator, Node)]) -> Result<(), Fault> {
        if let [(operator, second)] = rest
            && self.push_comparison_with_text(first, *operator, second)?
        {
            return Ok(());
        }
        self.push(first)?;
        for (index, (operator, right)) in rest.iter().enumerate() {
            let power = constant(right, self.scope).filter(|power| {
                power.fract() == 0.0 && (2.0..=MOST_EXACT_POWER as f64).contains(power)
            });
            match (operator, power) {
                (Operator::Power, Some(power)) => self.emit([Step::Raise(power as usize)]),
                (Operator::Colon | Operator::Within, _) => {
                    let symbol = operator.symbol();
                    return Err(right.fault(format!("{symbol} joins terms, and is no arithmetic")));
                }
                _ if index > 0 && operator.precedence() == Operator::Equal.precedence() => {
                    return Err(right.fault("comparisons do not chain; join two of them with &"));
                }
                _ => {
                    self.push(right)?;
                    self.emit([Step::Combine(*operator)]);
                }
            }
        }
        Ok(())
    }

    /// Adds the steps of a comparison of a column with a label or a date, if that is what this is.
    fn push_comparison_with_text(
        &mut self,
        left: &Node,
        operator: Operator,
        right: &Node,
    ) -> Result<bool, Fault> {
        let (text, literal, other) = match (&left.kind, &right.kind) {
            _ if operator.precedence() != Operator::Equal.precedence() => return Ok(false),
            (_, NodeKind::Text(text)) => (text, right, left),
            (NodeKind::Text(text), _) => (text, left, right),
            _ => return Ok(false),
        };
        let Some(column) = column_of(other, self.scope)? else { return Ok(false) };
        let place = self.place_of(column);
        match (self.scope.kind(column), operator, self.scope.meaning(column)) {
            (Some(ColumnKind::Times), ..) => {
                let problem = "expected a date such as \"2024-02-29\"";
                let days = days_of(text).ok_or_else(|| literal.fault(problem))?;
                let mut steps = [Step::Read(place), Step::Number(days)];
                if std::ptr::eq(literal, left) {
                    steps.reverse();
                }
                self.emit(steps);
            }
            (Some(ColumnKind::Text), Operator::Equal | Operator::Unequal, _) | (None, ..) => {
                self.emit([Step::Matches(place, text.clone()), Step::Number(1.0)]);
            }
            (.., Meaning::Doubtful(doubt)) => return Err(doubt.clone().into()),
            (Some(ColumnKind::Text), ..) => {
                return Err(literal.fault("text can be compared only by == and !="));
            }
            _ => return Err(other.fault("this column holds no text to compare")),
        }
        self.emit([Step::Combine(operator)]);
        Ok(true)
    }

    fn push_call(&mut self, call: &Node, name: &str, all: &[Argument]) -> Result<bool, Fault> {
        match name {
            "I" => return self.push(matched(call, all, ["x"])?.0),
            "pmin" | "pmax" => {
                let (x, [_, other]) = matched(call, all, ["x", "y"])?;
                self.push(x)?;
                self.push(other.ok_or_else(|| call.fault("expected two arguments"))?)?;
                self.emit([Step::Combine(if name == "pmin" {
                    Operator::Least
                } else {
                    Operator::Greatest
                })]);
            }
            "as.numeric" => _ = self.push(matched(call, all, ["x"])?.0)?,
            "log" if let (x, [_, Some(base)]) = matched(call, all, ["x", "base"])? => {
                for operand in [x, base] {
                    self.push(operand)?;
                    self.emit([Step::Apply(Function::Log)]);
                }
                self.emit([Step::Combine(Operator::Divide)]);
            }
            "scale" => {
                let (x, [_, centre, divisor]) = matched(call, all, ["x", "center", "scale"])?;
                let given = |node: Option<&Node>, unchanged: f64| match node {
                    Some(node) if boolean(node).is_none() => number(node, self.scope).map(Some),
                    _ => Ok((node.and_then(boolean) == Some(false)).then_some(unchanged)),
                };
                let step =
                    Step::Scale { centre: given(centre, 0.0)?, divisor: given(divisor, 1.0)? };
                self.push(x)?;
                self.emit([step]);
            }
            _ => {
                let known = Function::BY_NAME.into_iter().find(|(own, _)| *own == name);
                let (_, function) = known.ok_or_else(|| unknown_function(call, name))?;
                let (x, _) = matched(call, all, ["x"])?;
                self.push(x)?;
                let kind = column_of(x, self.scope)?.map(|column| self.scope.kind(column));
                if function.takes_a_date() && !matches!(kind, Some(None | Some(ColumnKind::Times)))
                {
                    return Err(x.fault("expected a column of dates"));
                }
                self.emit([Step::Apply(function)]);
            }
        }
        Ok(false)
    }
}

fn unknown_function(call: &Node, name: &str) -> Fault {
    let problem = if WHOLE_TERMS.contains(&name) {
        format!("{name}() makes a term on the right of ~, and cannot be used as a number")
    } else {
        let of_numbers = Function::BY_NAME.iter().map(|(own, _)| *own);
        let known =
            of_numbers.chain(["I", "scale", "as.numeric", "pmin", "pmax"]).chain(WHOLE_TERMS);
        match text::nearest(if name == "ln" { "log" } else { name }, known.clone()) {
            Some(nearest) => format!("there is no function {name}; did you mean {nearest}?"),
            None => {
                format!(
                    "there is no function {name}; expected {}",
                    Vec::from_iter(known).join(", ")
                )
            }
        }
    };
    Fault::At(call.span.start..call.span.start + name.len(), problem)
}
