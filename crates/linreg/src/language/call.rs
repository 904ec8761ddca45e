//! The arguments of a call, matched to parameters as in R, and read as constants.

use super::columns::Scope;
use super::operations::Function;
use super::syntax::{Argument, Fault, Node, NodeKind};

/// The argument for each of `parameters`: by name, and the rest in order. The first is required.
pub(super) fn matched<'a, const N: usize>(
    call: &'a Node,
    arguments: &'a [Argument],
    parameters: [&str; N],
) -> Result<(&'a Node, [Option<&'a Node>; N]), Fault> {
    let mut given = [None; N];
    let (named, unnamed): (Vec<_>, Vec<_>) = arguments.iter().partition(|own| own.name.is_some());
    for Argument { name, value } in named.into_iter().chain(unnamed) {
        let is_its = |&k: &usize| name.as_ref().is_none_or(|name| name == parameters[k]);
        let place = (0..N).filter(is_its).find(|&k| given[k].is_none()).ok_or_else(|| {
            let what = name.as_ref().map_or("this".to_owned(), |name| format!("{name:?}"));
            let known = parameters.join(", ");
            value.fault(format!("{what} is no argument here, or is repeated; expected {known}"))
        })?;
        given[place] = Some(value);
    }
    Ok((given[0].ok_or_else(|| call.fault("this function needs an argument"))?, given))
}

/// The value of arithmetic on numbers and `pi` alone.
pub(super) fn constant(node: &Node, scope: &Scope<'_>) -> Option<f64> {
    use super::operations::Operator::{Add, Subtract};
    let value = match &node.kind {
        NodeKind::Number(value) => *value,
        NodeKind::Name(name) if name == "pi" && scope.position(name).is_none() => {
            std::f64::consts::PI
        }
        NodeKind::Parenthesised(inner) | NodeKind::Prefix(Add, inner) => constant(inner, scope)?,
        NodeKind::Prefix(Subtract, inner) => -constant(inner, scope)?,
        NodeKind::Call(name, arguments) => {
            let (_, function) = Function::BY_NAME.iter().find(|(own, _)| own == name)?;
            let [Argument { name: None, value }] = &arguments[..] else { return None };
            function.apply(constant(value, scope)?)
        }
        NodeKind::Chain(first, rest) if !rest[0].0.is_logical() => {
            rest.iter().try_fold(constant(first, scope)?, |left, (operator, right)| {
                Some(operator.apply(left, constant(right, scope)?))
            })?
        }
        _ => return None,
    };
    value.is_finite().then_some(value)
}

pub(super) fn number(node: &Node, scope: &Scope<'_>) -> Result<f64, Fault> {
    constant(node, scope).ok_or_else(|| node.fault("expected a finite number"))
}

pub(super) fn whole(
    node: &Node,
    scope: &Scope<'_>,
    range: std::ops::RangeInclusive<usize>,
) -> Result<usize, Fault> {
    let value = constant(node, scope).filter(|value| value.fract() == 0.0 && *value >= 0.0);
    value.map(|value| value as usize).filter(|value| range.contains(value)).ok_or_else(|| {
        node.fault(format!("expected a whole number from {} to {}", range.start(), range.end()))
    })
}

pub(super) fn boolean(node: &Node) -> Option<bool> {
    match &node.kind {
        NodeKind::Boolean(value) => Some(*value),
        NodeKind::Name(name) if name == "T" || name == "F" => Some(name == "T"),
        _ => None,
    }
}

/// The value of an optional flag, which is false by default.
pub(super) fn flag(node: Option<&Node>) -> Result<bool, Fault> {
    node.map_or(Ok(false), |node| boolean(node).ok_or_else(|| node.fault("expected TRUE or FALSE")))
}

/// The items of `c(…)`, or a lone item.
pub(super) fn items(node: &Node) -> Vec<&Node> {
    match &node.kind {
        NodeKind::Call(name, arguments) if name == "c" => {
            arguments.iter().map(|argument| &argument.value).collect()
        }
        _ => vec![node],
    }
}

/// The name of a level, which is written as text, a number or a boolean.
pub(super) fn level(node: &Node, scope: &Scope<'_>) -> Result<String, Fault> {
    match (&node.kind, constant(node, scope)) {
        (NodeKind::Text(text), _) => Ok(text.clone()),
        (NodeKind::Boolean(_), _) => Ok(node.to_string()),
        (_, Some(number)) => Ok(number.to_string()),
        _ => Err(node.fault("expected a level, in quotes if it is text")),
    }
}
