//! The syntax tree of a formula, and its canonical spelling.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use linreg_core::Error;

use super::operations::Operator;

/// A parsed formula.
#[derive(Debug)]
pub(crate) struct Syntax {
    pub text: String,
    pub left: Option<Node>,
    pub right: Node,
}

#[derive(Debug)]
pub(crate) struct Node {
    /// The node's place in the formula, in bytes.
    pub span: Range<usize>,
    pub kind: NodeKind,
}

#[derive(Debug)]
pub(crate) enum NodeKind {
    Name(String),
    Number(f64),
    Text(String),
    Boolean(bool),
    Dot,
    Call(String, Vec<Argument>),
    Parenthesised(Box<Node>),
    Prefix(Operator, Box<Node>),
    /// Operands joined from the left by operators of one precedence. A long sum is thus a list, and
    /// not a deep tree.
    Chain(Box<Node>, Vec<(Operator, Node)>),
}

#[derive(Debug)]
pub(crate) struct Argument {
    pub name: Option<String>,
    pub value: Node,
}

/// What is wrong with a formula, or with the data at some part of it.
pub(crate) enum Fault {
    At(Range<usize>, String),
    OfData(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::OfData(error)
    }
}

impl Fault {
    pub fn in_formula(self, formula: &str) -> Error {
        match self {
            Self::At(span, problem) => {
                Error::BadFormula { formula: formula.to_owned(), span, problem }
            }
            Self::OfData(error) => error,
        }
    }
}

impl Node {
    pub fn fault(&self, problem: impl Into<String>) -> Fault {
        Fault::At(self.span.clone(), problem.into())
    }

    pub fn without_parentheses(&self) -> &Self {
        match &self.kind {
            NodeKind::Parenthesised(inner) => inner.without_parentheses(),
            _ => self,
        }
    }

    /// The name of a column as it is, or else the node's canonical spelling.
    pub fn label(&self) -> String {
        match &self.without_parentheses().kind {
            NodeKind::Name(name) => name.clone(),
            _ => self.without_parentheses().to_string(),
        }
    }
}

pub(super) fn starts_a_name(c: char) -> bool {
    unicode_ident::is_xid_start(c) || c == '.' || c == '_'
}

pub(super) fn continues_a_name(c: char) -> bool {
    unicode_ident::is_xid_continue(c) || c == '.'
}

/// A column's name as a formula must spell it.
pub(super) fn quoted(name: &str) -> String {
    if name.starts_with(starts_a_name) && name.chars().all(continues_a_name) {
        return name.to_owned();
    }
    format!("`{}`", name.replace('\\', r"\\").replace('`', r"\`"))
}

/// Spaces the node as R does, so that two spellings of one variable are known to be the same.
impl Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.kind {
            NodeKind::Name(name) => f.write_str(&quoted(name)),
            NodeKind::Number(value) => f.write_str(format!("{value:?}").trim_end_matches(".0")),
            NodeKind::Text(text) => write!(f, "{text:?}"),
            NodeKind::Boolean(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            NodeKind::Dot => f.write_str("."),
            NodeKind::Parenthesised(inner) => write!(f, "({inner})"),
            NodeKind::Prefix(operator, operand) => write!(f, "{}{operand}", operator.symbol()),
            NodeKind::Call(function, arguments) => {
                let arguments: Vec<String> = arguments.iter().map(Argument::to_string).collect();
                write!(f, "{function}({})", arguments.join(", "))
            }
            NodeKind::Chain(first, rest) => {
                first.fmt(f)?;
                rest.iter().try_for_each(|(operator, operand)| {
                    let is_tight =
                        matches!(operator, Operator::Power | Operator::Colon | Operator::Divide);
                    let space = if is_tight { "" } else { " " };
                    write!(f, "{space}{}{space}{operand}", operator.symbol())
                })
            }
        }
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name} = {}", self.value),
            None => self.value.fmt(f),
        }
    }
}
