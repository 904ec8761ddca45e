//! A bad formula is pointed at, a bad value is named, and nothing panics or hangs.

use linreg::{Error, ErrorKind, Formula, Missing, NamedColumns, Ols};
use proptest::prelude::*;

use super::*;
use crate::support::*;

#[test]
fn an_error_points_at_its_place_and_says_what_is_near() {
    let rows = complete();
    for (formula, place, problem) in [
        ("y ~ x + ", "", "expected a column"),
        ("y x", "x", "expected an operator or ~"),
        ("y ~ (x + z", "", "expected an operator or )"),
        ("y ~ x z", "z", "expected an operator such as +"),
        ("y ~ `x", "", "expected the closing quote"),
        ("y ~ 2x", "x", "expected a finite number"),
        ("y ~ x + G", "G", "there is no column \"G\"; did you mean g?"),
        ("y ~ x - größe", "größe", "there is no column \"größe\""),
        ("y ~ sqr(x)", "sqr", "there is no function sqr; did you mean sqrt?"),
        ("y ~ ln(x)", "ln", "there is no function ln; did you mean log?"),
        ("y ~ log(g)", "g", "this column holds text"),
        ("g ~ x", "g", "this column holds text"),
        ("y ~ 2 * x", "2", "only 0 and 1 stand as terms"),
        ("y ~ 'x'", "'x'", "text can only be compared"),
        ("y ~ log(poly(x, 2))", "poly", "poly() makes a term"),
        ("y ~ poly(x, 2.5)", "2.5", "expected a whole number from 1 to 27"),
        ("y ~ poly(k, 3)", "poly(k, 3)", "degree 3 needs more distinct values than the 3 here"),
        ("y ~ bs(x, dof = 5)", "5", "\"dof\" is no argument here"),
        ("y ~ bs(x, knots = 20)", "bs(x, knots = 20)", "the knot 20.0 is outside"),
        ("y ~ scale(0 * x)", "scale(0 * x)", "scale() needs values that differ"),
        ("y ~ C(g, ref = 'West')", "C(g, ref = 'West')", "there is no level \"West\""),
        ("y ~ x:offset(z)", "offset(z)", "an offset is added on its own"),
        ("y ~ x | g", "x | g", "| is no operator of terms"),
        ("y ~ I(1 < x < 3)", "3", "comparisons do not chain"),
        ("y ~ year(x)", "x", "expected a column of dates"),
        ("y ~ 0", "0", "this leaves nothing to fit"),
        ("~ x", "x", "expected a target on the left"),
    ] {
        let error = Ols::new().fit_formula(formula, &rows.table()).unwrap_err();
        let Error::BadFormula { span, problem: found, .. } = &error else { panic!("{error}") };
        assert!(&formula[span.clone()] == place && found.starts_with(problem), "{error}");
    }
    let error = Ols::new().fit_formula("y ~ größe + x", &rows.table()).unwrap_err();
    assert!(error.to_string().ends_with("\n    y ~ größe + x\n        ^^^^^"), "{error}");
}

#[test]
fn a_value_that_a_transform_cannot_take_is_named_even_if_rows_may_be_dropped() {
    let table = NamedColumns::new()
        .numbers("y", &[1.0, 2.0, 4.0, 3.0, 5.0])
        .numbers("net pay", &[f64::NAN, 1.0, 0.0, 2.0, 3.0])
        .numbers("gap", &[1.0, 2.0, f64::NAN, 4.0, 9.0]);
    let model = Ols::new().missing(Missing::Drop);
    for term in [
        "log(`net pay`)",
        "exp(log(`net pay`))",
        "I(1/`net pay` > 0)",
        "poly(sqrt(`net pay` - 1), 2)",
        "offset(log(`net pay`))",
    ] {
        let message = format!("{term} is not a finite number at row 2, where net pay is 0.0");
        assert_says(model.fit_formula(&format!("y ~ {term}"), &table), &message);
        assert_eq!(model.fit_formula(&format!("y ~ {term} + gap"), &table).unwrap().nobs(), 3.0);
    }
    assert_says(
        model.fit_formula("log(`net pay`) ~ y", &table),
        "log(`net pay`) is not a finite number at row 2",
    );
    assert_eq!(model.fit_formula("log(`net pay`) ~ gap", &table).unwrap().nobs(), 3.0);
    let fit = Ols::new().fit_formula("y ~ log(y + 1)", &table).unwrap();
    assert_says(
        fit.predict(&NamedColumns::new().numbers("y", &[-1.0])),
        "log(y + 1) is not a finite",
    );
    assert_says(
        Formula::new("scale(y) ~ gap").unwrap().target(&table),
        "scale() or text on the left must first",
    );
}

#[test]
fn length_nesting_and_products_are_refused_past_their_limits_only() {
    let names = Vec::from_iter((0..3000).map(|j| format!("x{j}")));
    let count = |text: String| Ok::<_, Error>(Formula::new(&text)?.columns(&names)?.terms.len());
    assert_eq!(count(format!("~ {}", names.join(" + "))), Ok(3000));
    assert_eq!(count(format!("~ I({})", names.join(" * "))), Ok(1));
    assert_eq!(count(format!("~ ({})^2", names[..180].join(" + "))), Ok(180 * 181 / 2));
    assert_eq!(count(format!("~ {}x1{}", "(".repeat(32), ")".repeat(32))), Ok(1));
    for (text, problem) in [
        (format!("~ {}", "(".repeat(100_000)), "the formula is nested"),
        (format!("~ {}x1", "-".repeat(100_000)), "the formula is nested"),
        (format!("~ I({}2)", "x1^".repeat(100_000)), "the formula is nested"),
        (format!("~ {}", names[..60].join(" * ")), "this makes too many terms"),
        (format!("~ {}", names[..60].join(":")), "a term has at most 32"),
        ("~ .^2".to_owned(), "this makes too many terms"),
        (format!("~ {}.", ". + ".repeat(100_000)), "this makes too many terms"),
        (format!("~ {}x1", "x1 + ".repeat(300_000)), "the formula gives 1500004 bytes"),
    ] {
        assert_says(count(text), problem);
    }
}

const TOKENS: [&str; 48] = [
    "x", "z", "v", "k", "g", "h", "b", "y", ".", "0", "1", "2", "1e300", "'west'", "TRUE", "pi",
    "+", "+", "-", "*", ":", "/", "^", "%in%", "==", "<", "&", "!", "(", ")", ")", ")", ",", "I(",
    "log(", "exp(", "scale(", "factor(", "poly(", "bs(", "ns(", "fourier(", "offset(", "c(", "df=",
    "knots=", "`", "é",
];

fn nested() -> impl Strategy<Value = String> {
    let token = |range: std::ops::Range<usize>| proptest::sample::select(&TOKENS[range]);
    token(0..16).prop_map(String::from).prop_recursive(4, 12, 3, move |inner| {
        let operation = (inner.clone(), token(16..27), inner.clone());
        let call = (token(33..44), inner.clone(), proptest::option::of(inner));
        prop_oneof![
            operation.prop_map(|(left, operator, right)| format!("({left} {operator} {right})")),
            call.prop_map(|(name, x, second)| {
                format!("{name}{})", [x].into_iter().chain(second).collect::<Vec<_>>().join(", "))
            }),
        ]
    })
}

/// A formula gives an error, or a fit that predicts its own rows and can be printed and saved.
fn fits_or_fails(formula: &str) {
    let rows = sample().rows(0..30);
    match Ols::new().missing(Missing::Drop).fit_formula(formula, &rows.table()) {
        Err(error) => {
            assert!(error.kind() != ErrorKind::Unreadable && !error.to_string().is_empty())
        }
        Ok(fit) => {
            let loaded: linreg::OlsFit =
                rmp_serde::from_slice(&rmp_serde::to_vec(&fit).unwrap()).unwrap();
            let complete = rows.rows(10..30);
            assert_eq!(
                loaded.predict(&complete.table()).unwrap(),
                fit.predict(&complete.table()).unwrap()
            );
            assert_eq!(loaded.to_string(), fit.to_string());
        }
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_string_of_tokens_fits_or_fails(tokens in prop::collection::vec(prop::sample::select(&TOKENS[..]), 0..10), other in ".{0,12}") {
        fits_or_fails(&format!("y ~ {}", tokens.concat()));
        fits_or_fails(&other);
    }

    #[test]
    fn any_nesting_of_calls_fits_or_fails(left in nested(), right in nested()) {
        fits_or_fails(&format!("y ~ {right}"));
        fits_or_fails(&format!("{left} ~ x"));
    }
}
