//! Random terms such as `(1 + x | a/b)`, as in lme4.

use super::columns::Scope;
use super::compile::{column_of, reading};
use super::expression::{Expression, Step};
use super::operations::Operator;
use super::syntax::{Argument, Fault, Node, NodeKind};
use super::variable::{FACTORS, Form, Variable};

/// The most columns that one grouping can cross.
const MAX_CROSSED: usize = 5;

/// The two sides of the bar in a random term.
pub(super) struct Bar<'a> {
    pub effects: &'a Node,
    pub groups: &'a Node,
    pub is_correlated: bool,
}

impl<'a> Bar<'a> {
    pub fn of(node: &'a Node) -> Option<Self> {
        let NodeKind::Parenthesised(inner) = &node.kind else { return None };
        let NodeKind::Chain(effects, rest) = &inner.kind else { return None };
        let [(operator @ (Operator::Or | Operator::DoubleBar), groups)] = &rest[..] else {
            return None;
        };
        Some(Self { effects, groups, is_correlated: *operator == Operator::Or })
    }

    /// The columns of each grouping: `a/b` stands for `a` and `a:b`.
    pub fn groupings(&self, scope: &Scope<'_>) -> Result<Vec<Vec<usize>>, Fault> {
        groupings(self.groups, scope)
    }

    /// The variable of a grouping. Effects are correlated if they multiply the same variable, so
    /// each `block` of them gets its own.
    pub fn variable(&self, columns: &[usize], block: usize, scope: &Scope<'_>) -> Variable {
        let operands =
            Vec::from_iter(columns.iter().flat_map(|&column| reading(column, scope).operands));
        let crossed =
            (1..columns.len()).flat_map(|k| [Step::Read(k), Step::Combine(Operator::Colon)]);
        let steps = [Step::Read(0)].into_iter().chain(crossed).collect();
        let stem = Vec::from_iter(operands.iter().map(|operand| &operand.name[..])).join(":");
        let label = format!("({} | {stem})[{block}]", self.effects);
        let expression = Expression { steps, operands };
        Variable { stem, ..Variable::new(label, self.groups.span.clone(), expression, Form::Group) }
    }
}

fn groupings(node: &Node, scope: &Scope<'_>) -> Result<Vec<Vec<usize>>, Fault> {
    let problem = "expected a column of groups, as in (1 | g), (1 | a/b) or (1 | a:b)";
    match &node.without_parentheses().kind {
        NodeKind::Chain(first, rest) => {
            rest.iter().try_fold(groupings(first, scope)?, |outer, (operator, inner)| {
                let innermost = outer.last().cloned().unwrap_or_default();
                let cross = |columns: Vec<usize>| {
                    let new = columns.into_iter().filter(|column| !innermost.contains(column));
                    let crossed = Vec::from_iter(innermost.iter().copied().chain(new));
                    let too_many =
                        || node.fault(format!("a grouping crosses at most {MAX_CROSSED} columns"));
                    Some(crossed).filter(|own| own.len() <= MAX_CROSSED).ok_or_else(too_many)
                };
                let crossed = groupings(inner, scope)?
                    .into_iter()
                    .map(cross)
                    .collect::<Result<Vec<_>, _>>()?;
                let mut all = match operator {
                    Operator::Colon if outer.len() == 1 => crossed,
                    Operator::Divide => [outer, crossed].concat(),
                    _ => return Err(node.fault(problem)),
                };
                all.dedup();
                Ok(all)
            })
        }
        NodeKind::Call(name, arguments)
            if let ([Argument { name: None, value }], true) =
                (&arguments[..], FACTORS.contains(&name.as_str())) =>
        {
            groupings(value, scope)
        }
        _ => Ok(vec![vec![column_of(node, scope)?.ok_or_else(|| node.fault(problem))?]]),
    }
}

/// The columns that are groups in the random terms among the summands of `node`.
pub(super) fn group_columns(node: &Node, scope: &Scope<'_>) -> Vec<usize> {
    match (Bar::of(node), &node.kind) {
        (Some(bar), _) => bar.groupings(scope).unwrap_or_default().concat(),
        (_, NodeKind::Parenthesised(inner)) => group_columns(inner, scope),
        (_, NodeKind::Chain(first, rest)) => {
            let operands = [&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand));
            operands.flat_map(|operand| group_columns(operand, scope)).collect()
        }
        _ => Vec::new(),
    }
}
