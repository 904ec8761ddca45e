//! The variables of a formula: the operands of its terms, such as `age`, `log(x)` or `bs(t, 5)`.

use std::ops::Range;

use linreg_core::{Error, Meaning};

use super::call::{flag, items, level, matched, number, whole};
use super::columns::{ColumnKind, Scope};
use super::compile::{column_of, compile, reading};
use super::expression::{Expression, Step, Transform};
use super::smooth::SmoothForm;
use super::syntax::{Argument, Fault, Node, NodeKind};

/// The functions that make a whole variable, and cannot be nested in arithmetic.
pub(super) const WHOLE_TERMS: [&str; 11] =
    ["factor", "as.factor", "C", "relevel", "poly", "bs", "ns", "fourier", "offset", "s", "te"];

/// The functions that make a category.
pub(super) const FACTORS: [&str; 4] = ["factor", "as.factor", "C", "relevel"];

const MAX_POLYNOMIAL_DEGREE: usize = 27;
const MAX_SPLINE_DEGREE: usize = 9;
const MAX_CURVE_WIDTH: usize = 1000;

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub span: Range<usize>,
    /// What the names of the variable's coefficients start with.
    pub stem: String,
    /// The numbers or the labels that the `form` is applied to, under the whole variable's label.
    pub transform: Transform,
    pub form: Form,
}

/// How a variable's values become columns of the design.
#[derive(Clone, Debug)]
pub(crate) enum Form {
    Number,
    Factor {
        reference: Option<String>,
        levels: Option<Vec<String>>,
    },
    Polynomial {
        degree: usize,
        is_raw: bool,
    },
    Spline(SplineForm),
    Fourier {
        period: f64,
        harmonics: usize,
    },
    Smooth(SmoothForm),
    /// The groups of a random term: the combinations of the levels of the expression's operands.
    Group,
    /// A column that is absent or could not be read. That is an error only if a term is left that uses it.
    Doubtful(Error),
}

/// The arguments of R's `bs` or `ns`.
#[derive(Clone, Debug)]
pub(crate) struct SplineForm {
    pub is_natural: bool,
    pub degree: usize,
    pub has_constant: bool,
    /// The interior knots that were given, in order.
    pub knots: Vec<f64>,
    /// The number of interior knots to place at quantiles.
    pub quantiles: usize,
    pub boundary: Option<[f64; 2]>,
}

impl Variable {
    /// The label of a target that is a category, which no variable on the right can have.
    pub const CLASSES: &str = "~";

    pub fn of(node: &Node, scope: &Scope<'_>) -> Result<Self, Fault> {
        let (x, form) = match &node.kind {
            NodeKind::Call(name, arguments) if WHOLE_TERMS.contains(&name.as_str()) => {
                form_of(node, name, arguments, scope)?
            }
            _ if let Some(column) = column_of(node, scope)? => {
                return Ok(Self::of_column(column, node.label(), node.span.clone(), scope));
            }
            _ => {
                let (expression, is_logical) = compile(node, scope)?;
                let form = if is_logical { logical() } else { Form::Number };
                return Ok(Self::new(node.label(), node.span.clone(), expression, form));
            }
        };
        let is_factor = matches!(form, Form::Factor { .. });
        let expression = match column_of(x, scope)? {
            Some(column) if is_factor => reading(column, scope),
            _ => compile(x, scope)?.0,
        };
        let variable = Self::new(node.label(), node.span.clone(), expression, form);
        Ok(if is_factor { Self { stem: x.label(), ..variable } } else { variable })
    }

    /// A column, as a category if it holds text or booleans.
    pub(super) fn of_column(
        column: usize,
        label: String,
        span: Range<usize>,
        scope: &Scope<'_>,
    ) -> Self {
        let form = match (scope.meaning(column), scope.kind(column)) {
            (Meaning::Doubtful(doubt), _) => Form::Doubtful(doubt.clone()),
            (_, Some(ColumnKind::Text)) => Form::Factor { reference: None, levels: None },
            (_, Some(ColumnKind::Booleans)) => logical(),
            _ => Form::Number,
        };
        Self::new(label, span, reading(column, scope), form)
    }

    /// A column that the data lack.
    pub(super) fn absent(name: &str, node: &Node) -> Self {
        let error = Error::BadColumn { name: name.to_owned(), problem: "is not in the data" };
        Self::new(name.to_owned(), node.span.clone(), Expression::default(), Form::Doubtful(error))
    }

    /// The left side of a formula: numbers, labels, or the two columns of `cbind`.
    pub fn of_target(node: &Node, scope: &Scope<'_>) -> Result<Vec<Self>, Fault> {
        let is_text = |column: usize| scope.kind(column) == Some(ColumnKind::Text);
        let classes = |mut variable: Self| {
            Self::CLASSES.clone_into(&mut variable.transform.label);
            vec![variable]
        };
        match &node.kind {
            NodeKind::Call(name, arguments) if name == "cbind" && arguments.len() == 2 => {
                arguments.iter().map(|own| Self::numeric(&own.value, scope)).collect()
            }
            NodeKind::Call(name, _) if name == "cbind" => {
                Err(node.fault("expected cbind(successes, failures)"))
            }
            NodeKind::Call(name, _) if FACTORS.contains(&name.as_str()) => {
                Self::of(node, scope).map(classes)
            }
            _ if column_of(node, scope)?.is_some_and(is_text) => Self::of(node, scope).map(classes),
            _ => Ok(vec![Self::numeric(node, scope)?]),
        }
    }

    /// The numbers that `node` stands for, where true is 1: a response or an offset.
    pub fn numeric(node: &Node, scope: &Scope<'_>) -> Result<Self, Fault> {
        Ok(Self::new(node.label(), node.span.clone(), compile(node, scope)?.0, Form::Number))
    }

    pub(super) fn new(
        label: String,
        span: Range<usize>,
        expression: Expression,
        form: Form,
    ) -> Self {
        Self { span, stem: label.clone(), transform: Transform { label, expression }, form }
    }

    /// The columns that are read as numbers or dates, and not as levels or labels.
    pub fn numeric_columns(&self) -> impl Iterator<Item = usize> {
        let Expression { steps, operands } = &self.transform.expression;
        let is_level = self.reads_levels();
        steps.iter().filter_map(move |step| match *step {
            Step::Read(operand) if !is_level => Some(operands[operand].column),
            _ => None,
        })
    }

    /// Whether the variable takes its columns only as the labels of levels.
    pub fn reads_levels(&self) -> bool {
        match self.form {
            Form::Factor { .. } => self.transform.expression.steps.len() == 1,
            Form::Group => true,
            _ => false,
        }
    }

    pub fn fault(&self, problem: impl Into<String>) -> Fault {
        Fault::At(self.span.clone(), problem.into())
    }
}

/// As in R, a logical variable has both levels even if only one occurs.
fn logical() -> Form {
    Form::Factor { reference: None, levels: Some(vec!["FALSE".to_owned(), "TRUE".to_owned()]) }
}

/// The argument of a call that makes a whole variable, and what the call does to it.
fn form_of<'a>(
    call: &'a Node,
    name: &str,
    all: &'a [Argument],
    scope: &Scope<'_>,
) -> Result<(&'a Node, Form), Fault> {
    match name {
        "poly" => {
            let (x, [_, degree, raw]) = matched(call, all, ["x", "degree", "raw"])?;
            let degree = degree.map(|degree| whole(degree, scope, 1..=MAX_POLYNOMIAL_DEGREE));
            Ok((x, Form::Polynomial { degree: degree.unwrap_or(Ok(1))?, is_raw: flag(raw)? }))
        }
        "fourier" => {
            let (x, [_, period, harmonics]) = matched(call, all, ["x", "period", "harmonics"])?;
            let given =
                period.ok_or_else(|| call.fault("expected a period, as in fourier(x, 12)"))?;
            let period = Some(number(given, scope)?).filter(|&period| period > 0.0);
            let period = period.ok_or_else(|| given.fault("expected a period above zero"))?;
            let harmonics = harmonics.map(|count| whole(count, scope, 1..=MAX_CURVE_WIDTH / 2));
            Ok((x, Form::Fourier { period, harmonics: harmonics.unwrap_or(Ok(1))? }))
        }
        "bs" | "ns" => spline(call, name == "ns", all, scope),
        "offset" => Err(call.fault("an offset is added on its own, and cannot interact")),
        "s" | "te" => Err(call.fault("a smooth is a term of its own, and cannot be nested")),
        _ => factor(call, name, all, scope),
    }
}

fn factor<'a>(
    call: &'a Node,
    name: &str,
    all: &'a [Argument],
    scope: &Scope<'_>,
) -> Result<(&'a Node, Form), Fault> {
    let (x, reference, levels) = if name == "relevel" {
        let (x, [_, reference]) = matched(call, all, ["x", "ref"])?;
        (x, reference, None)
    } else {
        let (x, [_, levels, reference]) = matched(call, all, ["x", "levels", "ref"])?;
        (x, reference, levels)
    };
    let reference = reference.map(|node| level(node, scope)).transpose()?;
    let levels =
        levels.map(|node| items(node).into_iter().map(|node| level(node, scope)).collect());
    let levels = levels.transpose()?;
    if let NodeKind::Call(name, arguments) = &x.kind
        && WHOLE_TERMS.contains(&name.as_str())
        && let (x, Form::Factor { reference: inner_reference, levels: inner_levels }) =
            form_of(x, name, arguments, scope)?
    {
        let (reference, levels) = (reference.or(inner_reference), levels.or(inner_levels));
        return Ok((x, Form::Factor { reference, levels }));
    }
    Ok((x, Form::Factor { reference, levels }))
}

fn spline<'a>(
    call: &'a Node,
    is_natural: bool,
    all: &'a [Argument],
    scope: &Scope<'_>,
) -> Result<(&'a Node, Form), Fault> {
    let (x, [df, knots, degree, constant, boundary]) = if is_natural {
        let (x, [_, df, knots, constant, boundary]) =
            matched(call, all, ["x", "df", "knots", "intercept", "Boundary.knots"])?;
        (x, [df, knots, None, constant, boundary])
    } else {
        let (x, [_, rest @ ..]) =
            matched(call, all, ["x", "df", "knots", "degree", "intercept", "Boundary.knots"])?;
        (x, rest)
    };
    let sorted = |node: &Node| {
        let numbers = items(node).into_iter().map(|item| number(item, scope));
        let mut numbers = numbers.collect::<Result<Vec<f64>, Fault>>()?;
        numbers.sort_unstable_by(f64::total_cmp);
        Ok::<_, Fault>(numbers)
    };
    let ends = |node: &Node| {
        <[f64; 2]>::try_from(sorted(node)?).map_err(|_| node.fault("expected c(low, high)"))
    };
    let degree = degree.map_or(Ok(3), |degree| whole(degree, scope, 1..=MAX_SPLINE_DEGREE))?;
    let has_constant = flag(constant)?;
    let least = if is_natural { 1 } else { degree } + usize::from(has_constant);
    let width = match (df, knots) {
        (Some(df), None) => whole(df, scope, least..=MAX_CURVE_WIDTH)?,
        _ => least,
    };
    let form = SplineForm {
        is_natural,
        degree,
        has_constant,
        knots: knots.map_or(Ok(Vec::new()), sorted)?,
        quantiles: width - least,
        boundary: boundary.map(ends).transpose()?,
    };
    Ok((x, Form::Spline(form)))
}
