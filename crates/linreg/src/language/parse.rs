//! The grammar of formulas, which is that of R's expressions.

use linreg_core::Result;
use winnow::ascii::{float, multispace0};
use winnow::combinator::{
    alt, cut_err, dispatch, empty, eof, fail, not, opt, peek, preceded, repeat, separated,
    terminated,
};
use winnow::error::{ContextError, ModalResult};
use winnow::token::{any, none_of, one_of, take_while};
use winnow::{LocatingSlice, Parser};

use super::operations::Operator;
use super::syntax::{Argument, Fault, Node, NodeKind, Syntax, continues_a_name, starts_a_name};

/// The most bytes in a formula.
const MAX_LENGTH: usize = 1 << 20;

/// The most levels of parentheses, calls, signs and powers inside each other.
const MAX_NESTING: usize = 32;

type Input<'a> = LocatingSlice<&'a str>;

/// A parser's result. The context of an error is the message for the user.
type Parsed<T> = ModalResult<T, ContextError<&'static str>>;

pub(crate) fn parse(text: &str) -> Result<Syntax> {
    if text.len() > MAX_LENGTH {
        let (argument, what) = ("the formula", "bytes");
        let found = text.len();
        return Err(linreg_core::Error::TooLarge { argument, what, found, limit: MAX_LENGTH });
    }
    match sides.parse(LocatingSlice::new(text)) {
        Ok((left, right)) => Ok(Syntax { text: text.to_owned(), left, right }),
        Err(error) => {
            let problem = error.inner().context().next().unwrap_or(&"this cannot be read");
            Err(Fault::At(error.char_span(), (*problem).to_owned()).in_formula(text))
        }
    }
}

fn sides(input: &mut Input<'_>) -> Parsed<(Option<Node>, Node)> {
    let whole = |input: &mut Input<'_>| expression(input, 0, 0);
    let left = opt(preceded(not(symbol('~')), whole)).parse_next(input)?;
    let no_tilde = "expected an operator or ~, as in y ~ x; a name with spaces or signs in it \
                    goes in `backticks`";
    required('~', no_tilde).parse_next(input)?;
    let right = whole(input)?;
    let no_end = "expected an operator such as +, or the end of the formula; a name with spaces \
                  or signs in it goes in `backticks`";
    preceded(multispace0, cut_err(eof).context(no_end)).parse_next(input)?;
    Ok((left, right))
}

fn symbol<'a>(symbol: char) -> impl FnMut(&mut Input<'a>) -> Parsed<char> {
    move |input| preceded(multispace0, symbol).parse_next(input)
}

fn required<'a>(symbol: char, problem: &'static str) -> impl FnMut(&mut Input<'a>) -> Parsed<char> {
    move |input| preceded(multispace0, cut_err(symbol).context(problem)).parse_next(input)
}

/// Operands joined by operators of at least the `least` precedence, by precedence climbing.
fn expression(input: &mut Input<'_>, least: u8, depth: usize) -> Parsed<Node> {
    let mut left = operand(input, depth)?;
    let next = || preceded(multispace0, infix).verify(|operator| operator.precedence() >= least);
    while let Some(operator) = opt(next()).parse_next(input)? {
        let right = match operator {
            Operator::Power => expression(input, operator.precedence(), depth + 1)?,
            _ => expression(input, operator.precedence() + 1, depth)?,
        };
        left = joined(left, operator, right);
    }
    Ok(left)
}

fn joined(left: Node, operator: Operator, right: Node) -> Node {
    let span = left.span.start..right.span.end;
    let kind = match left.kind {
        NodeKind::Chain(first, mut rest) if rest[0].0.precedence() == operator.precedence() => {
            rest.push((operator, right));
            NodeKind::Chain(first, rest)
        }
        _ => NodeKind::Chain(Box::new(left), vec![(operator, right)]),
    };
    Node { span, kind }
}

fn infix(input: &mut Input<'_>) -> Parsed<Operator> {
    dispatch! {any;
        '+' => empty.value(Operator::Add),
        '-' => empty.value(Operator::Subtract),
        '*' => alt(('*'.value(Operator::Power), empty.value(Operator::Multiply))),
        '/' => empty.value(Operator::Divide),
        ':' => empty.value(Operator::Colon),
        '^' => empty.value(Operator::Power),
        '%' => "in%".value(Operator::Within),
        '=' => '='.value(Operator::Equal),
        '!' => '='.value(Operator::Unequal),
        '<' => alt(('='.value(Operator::AtMost), empty.value(Operator::Less))),
        '>' => alt(('='.value(Operator::AtLeast), empty.value(Operator::Greater))),
        '&' => empty.value(Operator::And),
        '|' => alt(('|'.value(Operator::DoubleBar), empty.value(Operator::Or))),
        _ => fail,
    }
    .parse_next(input)
}

fn operand(input: &mut Input<'_>, depth: usize) -> Parsed<Node> {
    multispace0.parse_next(input)?;
    if depth > MAX_NESTING {
        return cut_err(fail).context("the formula is nested more than 32 deep").parse_next(input);
    }
    let prefix = |operator: Operator, least: Operator| {
        move |input: &mut Input<'_>| {
            any.parse_next(input)?;
            let operand = expression(input, least.precedence(), depth + 1)?;
            Ok(NodeKind::Prefix(operator, Box::new(operand)))
        }
    };
    let kind = dispatch! {peek(any);
        '+' => prefix(Operator::Add, Operator::Power),
        '-' => prefix(Operator::Subtract, Operator::Power),
        '!' => prefix(Operator::Not, Operator::Not),
        '(' => |input: &mut Input<'_>| parenthesised(input, depth + 1),
        '`' => quotation.map(NodeKind::Name),
        '"' | '\'' => quotation.map(NodeKind::Text),
        '0'..='9' => number,
        _ => alt((preceded(peek(('.', one_of('0'..='9'))), number), |input: &mut Input<'_>| {
            word(input, depth + 1)
        })),
    };
    let (kind, span) = cut_err(kind.with_span())
        .context("expected a column, a function or a number")
        .parse_next(input)?;
    Ok(Node { span, kind })
}

fn parenthesised(input: &mut Input<'_>, depth: usize) -> Parsed<NodeKind> {
    '('.parse_next(input)?;
    let inner = expression(input, 0, depth)?;
    required(')', "expected an operator or )").parse_next(input)?;
    Ok(NodeKind::Parenthesised(Box::new(inner)))
}

fn number(input: &mut Input<'_>) -> Parsed<NodeKind> {
    let problem = "expected a finite number; a name that starts with a digit goes in `backticks`";
    terminated(float, (opt('L'), not(one_of(continues_a_name))))
        .verify(|value: &f64| value.is_finite())
        .map(NodeKind::Number)
        .context(problem)
        .parse_next(input)
}

/// Text between quotes or backticks, in which a backslash escapes the next character.
fn quotation(input: &mut Input<'_>) -> Parsed<String> {
    let quote = any.parse_next(input)?;
    let character = alt((preceded('\\', any), none_of([quote, '\\'])));
    terminated(repeat(0.., character), cut_err(quote).context("expected the closing quote"))
        .parse_next(input)
}

fn name<'a>(input: &mut Input<'a>) -> Parsed<&'a str> {
    (one_of(starts_a_name), take_while(0.., continues_a_name)).take().parse_next(input)
}

/// A name, a constant or a call.
fn word(input: &mut Input<'_>, depth: usize) -> Parsed<NodeKind> {
    let word = name(input)?;
    if opt(symbol('(')).parse_next(input)?.is_none() {
        return Ok(match word {
            "." => NodeKind::Dot,
            "TRUE" | "FALSE" => NodeKind::Boolean(word == "TRUE"),
            _ => NodeKind::Name(word.to_owned()),
        });
    }
    let argument = |input: &mut Input<'_>| {
        let named = preceded(multispace0, terminated(name, (symbol('='), not('='))));
        let name = preceded(not(symbol(')')), opt(named)).parse_next(input)?;
        Ok(Argument { name: name.map(str::to_owned), value: expression(input, 0, depth)? })
    };
    let arguments = separated(0.., argument, symbol(',')).parse_next(input)?;
    required(')', "expected an operator, a comma or )").parse_next(input)?;
    Ok(NodeKind::Call(word.to_owned(), arguments))
}
