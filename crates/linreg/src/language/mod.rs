//! The formula language: its grammar, its algebra of terms, and its transforms of columns.

mod algebra;
mod call;
pub(crate) mod columns;
mod compile;
pub(crate) mod expression;
pub(crate) mod operations;
mod parse;
mod random;
mod smooth;
mod syntax;
mod variable;

pub(crate) use self::algebra::{Expansion, has_intercept};
pub(crate) use self::columns::{ColumnKind, Scope};
pub(crate) use self::expression::{Expression, Step, Transform};
pub(crate) use self::parse::parse;
pub(crate) use self::smooth::{MAX_SMOOTH_KNOTS, SmoothForm};
pub(crate) use self::syntax::{Fault, Syntax};
pub(crate) use self::variable::{Form, SplineForm, Variable};
