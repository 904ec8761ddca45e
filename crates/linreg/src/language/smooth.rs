//! The calls `s` and `te`, which make smooth terms.

use super::call::{items, level, number, whole};
use super::columns::{ColumnKind, Scope};
use super::compile::{column_of, compile};
use super::syntax::{Argument, Fault, Node, NodeKind};
use super::variable::{FACTORS, Form, Variable};

pub(super) const SMOOTHS: [&str; 2] = ["s", "te"];

/// The most knots of one smooth, and so the most functions, less two.
pub(crate) const MAX_SMOOTH_KNOTS: usize = 2000;

const MAX_MARGINS: usize = 3;

/// One margin of a smooth term.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SmoothForm {
    /// The number of knots, if it was given.
    pub knots: Option<usize>,
    pub period: Option<f64>,
    /// The number of margins that the term multiplies.
    pub margins: usize,
}

/// The variables that a call of `s` or `te` multiplies: its margins, and then its `by`.
pub(super) fn variables(
    call: &Node,
    name: &str,
    arguments: &[Argument],
    scope: &Scope<'_>,
) -> Result<Vec<Variable>, Fault> {
    let margins =
        Vec::from_iter(arguments.iter().filter(|own| own.name.is_none()).map(|own| &own.value));
    match (name, &margins[..]) {
        ("s", [_]) => {}
        ("te", some) if (1..=MAX_MARGINS).contains(&some.len()) => {}
        ("s", [first, second, ..]) => {
            return Err(call.fault(format!("s takes one variable; write te({first}, {second}), or name the option, as in k = 20")));
        }
        _ => return Err(call.fault("expected s(x), te(x, z) or te(x, z, w)")),
    }
    let [knots, by, period, kind] = options(arguments)?;
    if let Some(kind) = kind {
        check_kind(kind, margins[0], period.is_some(), scope)?;
    }
    let of_margin = |option: Option<_>, margin: usize| match option.map(|node| (node, items(node)))
    {
        None => Ok(None),
        Some((_, all)) if all.len() == 1 || all.len() == margins.len() => {
            Ok(Some(all[margin % all.len()]))
        }
        Some((node, _)) => Err(Node::fault(node, "expected one value, or one for each variable")),
    };
    let mut variables = Vec::new();
    for (margin, &x) in margins.iter().enumerate() {
        let knots = of_margin(knots, margin)?.map(|node| whole(node, scope, 3..=MAX_SMOOTH_KNOTS));
        let period =
            of_margin(period, margin)?.map_or(Ok(None), |node| period_of(node, name, scope))?;
        let form =
            Form::Smooth(SmoothForm { knots: knots.transpose()?, period, margins: margins.len() });
        let label =
            format!("{call}{}", if margin == 0 { String::new() } else { format!("[{margin}]") });
        let variable = Variable::new(label, call.span.clone(), numbers(x, scope)?, form);
        variables.push(Variable { stem: x.label(), ..variable });
    }
    variables.extend(by.map(|by| Variable::of(by, scope)).transpose()?);
    Ok(variables)
}

fn options(arguments: &[Argument]) -> Result<[Option<&Node>; 4], Fault> {
    let mut given = [None; 4];
    for Argument { name, value } in arguments {
        let Some(name) = name else { continue };
        let place = ["k", "by", "period", "bs"].iter().position(|own| own == name);
        let problem =
            || format!("{name:?} is no argument here, or is repeated; expected k, by or period");
        given[place
            .filter(|&place| given[place].is_none())
            .ok_or_else(|| value.fault(problem()))?] = Some(value);
    }
    Ok(given)
}

/// Accepts mgcv's names for bases that differ from ours only in how they approximate a cubic
/// smoothing spline.
fn check_kind(kind: &Node, x: &Node, has_period: bool, scope: &Scope<'_>) -> Result<(), Fault> {
    items(kind).into_iter().try_for_each(|kind| match &level(kind, scope)?[..] {
        "tp" | "cr" | "ps" | "bs" => Ok(()),
        "cc" | "cp" if has_period => Ok(()),
        "cc" | "cp" => {
            Err(kind.fault(format!("give the cycle's length, as in s({x}, period = 12)")))
        }
        "re" => Err(kind.fault(format!("write a random effect as (1 | {x})"))),
        _ => Err(kind.fault("there is no such basis; leave bs out for a cubic spline")),
    })
}

/// In `te`, a period of zero marks a margin that is not cyclic.
fn period_of(node: &Node, name: &str, scope: &Scope<'_>) -> Result<Option<f64>, Fault> {
    match number(node, scope)? {
        0.0 if name == "te" => Ok(None),
        period if period > 0.0 && period.is_normal() => Ok(Some(period)),
        _ => Err(node.fault("expected a period above zero")),
    }
}

fn numbers(x: &Node, scope: &Scope<'_>) -> Result<super::Expression, Fault> {
    let kind = column_of(x, scope)?.and_then(|column| scope.kind(column));
    let is_factor = matches!(&x.kind, NodeKind::Call(name, _) if FACTORS.contains(&name.as_str()));
    if is_factor || matches!(kind, Some(ColumnKind::Text | ColumnKind::Booleans)) {
        return Err(x.fault(format!("a category cannot be smoothed; write {x} as a plain term, or (1 | {x}) to shrink its levels")));
    }
    Ok(compile(x, scope)?.0)
}
