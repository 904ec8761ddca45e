//! Terms that cannot be fitted say what to write instead, and nothing panics.

use linreg::{Additive, Formula, Missing, NamedColumns, Ols, WeightKind, Weighted};
use proptest::prelude::*;
use proptest::sample::select;

use super::{Draws, read};
use crate::support::*;

#[test]
fn each_mistake_has_its_advice() {
    let (x, rows) = (Draws::new(1).uniform(12), Vec::from_iter(0..12));
    let (pairs, labels) = (Vec::from_iter((0..12).map(|row| row % 2)), ["a", "b", "c"].repeat(4));
    let data = NamedColumns::new()
        .numbers("y", &x)
        .numbers("row", &rows)
        .numbers("one", &[1; 12])
        .numbers("two", &pairs)
        .text("g", &labels);
    let cases = [
        ("s(one)", "one is constant, so it has no curve; leave this term out"),
        ("s(two)", "write two as a plain term"),
        ("s(g)", "write g as a plain term, or (1 | g)"),
        ("s(factor(row))", "a category cannot be smoothed"),
        ("s(row, two)", "write te(row, two)"),
        ("s(g, bs = 're')", "write a random effect as (1 | g)"),
        ("s(row, k = 2)", "expected a whole number from 3"),
        ("log(s(row))", "s() makes a term"),
        (
            "(1 | one)",
            "has only one level, which cannot show how levels vary; leave its random term out",
        ),
        (
            "(1 | row)",
            "has a level for each row, so its effects cannot be told from the noise; leave",
        ),
        ("(one | g)", "has a random effect that repeats another"),
        ("row * (1 | g)", "a random term is added on its own"),
        ("1 | g", "put a random term in parentheses"),
        ("(0 | g)", "expected 1 or ordinary terms"),
        ("(1 | g + two)", "expected a column of groups"),
        ("factor(row) + (1 | g)", "no more rows than unpenalised columns"),
    ];
    for (terms, advice) in cases {
        let message =
            Additive::new().fit_formula(&format!("y ~ {terms}"), &data).unwrap_err().to_string();
        assert!(message.contains(advice), "{terms}: {message}");
    }
    assert_says(
        Ols::new().fit_formula("y ~ s(row)", &data),
        "a smooth or a random term needs the model Additive",
    );
    assert!(
        Additive::new()
            .strengths("s(x)", [1.0])
            .fit_formula("y ~ s(row)", &data)
            .unwrap_err()
            .to_string()
            .contains("\"s(row)\"")
    );
    let repeated = Additive::new().fit_formula("y ~ g + (1 | g)", &data).unwrap();
    assert!(repeated.to_string().contains("ordinary terms already fit every level of g"));
}

#[test]
fn a_bad_cell_is_named_and_a_dot_leaves_out_the_groups() {
    let data = NamedColumns::new()
        .numbers("y", &[1.0, 3.0, 2.0, 5.0, 4.0, 7.0])
        .numbers("g", &[0.0, 0.0, f64::NAN, 1.0, 1.0, 1.0]);
    let error = Additive::new().fit_formula("y ~ (1 | g)", &data).unwrap_err();
    assert_eq!((error.kind(), error.row()), (linreg::ErrorKind::MissingValue, Some(2)));
    let fit = Additive::new().missing(Missing::Drop).fit_formula("y ~ . + (1 | g)", &data).unwrap();
    assert_eq!((fit.ordinary_coefficients().len(), fit.nobs()), (1, 5.0));
    assert!(fit.predictive(&data).unwrap()[2].scale().is_nan());

    let fit = Additive::new().fit_formula("accel ~ s(times)", &read("mcycle.csv")).unwrap();
    assert_eq!(fit.term_curve("s(times)", &[1.0, f64::INFINITY]).unwrap_err().row(), Some(1));
    assert!(
        fit.term_curve("s(time)", &[1.0]).is_err()
            && fit.term_derivative("s(times)", 1, &[1.0]).is_err()
    );
}

const TERMS: [&str; 14] = [
    "a",
    "g",
    "s(a)",
    "s(b, k = 4)",
    "s(a, by = b)",
    "s(b, by = g)",
    "s(a, period = 2)",
    "te(a, b, k = 3)",
    "(1 | g)",
    "(a | h)",
    "(0 + b | g:h)",
    "(a + b || g)",
    "(g | h)",
    "offset(b)",
];

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn any_terms_on_any_data_give_finite_results_or_an_error(
        terms in prop::sample::subsequence(&TERMS[..], 1..4),
        rows in select(vec![1, 2, 4, 9, 30, 30, 80]),
        scales in prop::array::uniform4(select(vec![1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 1e-300, 1e-150, 1e160, f64::MAX])),
        kind in select(vec![None, None, Some(WeightKind::Precision), Some(WeightKind::Counts), Some(WeightKind::Sigmas)]),
        (intercept, is_coarse, has_gap, seed) in any::<(bool, bool, bool, u64)>(),
        backend in select(linreg_tests::backends()),
    ) {
        let mut draws = Draws::new(seed);
        let mut column = |scale: f64| Vec::from_iter(draws.uniform(rows).iter().map(|u| scale * if is_coarse { (u * 4.0).floor() / 4.0 } else { *u }));
        let [mut a, b, y, weights] = scales.map(&mut column);
        let [g, h] = [3.0, 7.0].map(|levels| Vec::from_iter(column(levels).iter().map(|u| u.floor())));
        let g = Vec::from_iter(g.iter().map(|&level| ["p", "q", "r"][level as usize]));
        a[rows / 2] = if has_gap { f64::NAN } else { a[rows / 2] };
        let data = NamedColumns::new().numbers("a", &a).numbers("b", &b).text("g", &g).numbers("h", &h);
        let formula = Formula::new(&format!("~ {} + {}", u8::from(intercept), terms.join(" + "))).unwrap();
        let model = Additive::new().formula(&formula).missing(Missing::Drop).backend(backend);
        let fit = match kind {
            Some(kind) => model.fit(&data, &Weighted::new(&y, kind, &weights)),
            None => model.fit(&data, &y),
        };
        if let Ok(fit) = fit {
            prop_assert!(fit.coefficients().iter().all(|own| own.is_finite()) && !fit.noise_sd().is_nan(), "{fit}");
            prop_assert!(fit.to_string().contains("observations"));
            _ = fit.predictive(&data);
            fit.random_terms().iter().for_each(|own| _ = fit.level_effects(&own.group));
        }
    }
}
