//! Generated formulas give the columns, the dropped coefficients and the fitted values of R.

use linreg::{
    Chunk, Chunked, Formula, Meaning, Missing, NamedColumns, Ols, OlsFit, SufficientStats,
};
use linreg_tests::nist;

use super::*;
use crate::support::*;

fn probe(values: &[f64]) -> f64 {
    let rows = (0..120).filter(|&row| row != INCOMPLETE);
    rows.zip(values).map(|(row, value)| (row as f64 + 1.0).cos() * value).sum()
}

/// How a fit differs from R's, if it does.
fn difference(case: &Case, fit: linreg::Result<OlsFit>) -> Option<String> {
    let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-8 * b.abs().max(1.0);
    let compare = |fit: OlsFit| {
        let rows = complete();
        let probes: Vec<f64> = fit.design_matrix(&rows.table())?.columns().map(probe).collect();
        let errors = fit.std_errors().into_iter().enumerate();
        let dropped: Vec<usize> = errors.filter(|own| own.1.is_nan()).map(|own| own.0).collect();
        let fitted = probe(&fit.predict(&rows.table())?);
        let has_its_columns = case.probes.as_ref().is_none_or(|truth| {
            truth.len() == probes.len()
                && probes.iter().zip(truth).all(|(&a, &b)| is_near(a, b))
                && dropped == case.dropped
        });
        let agrees = has_its_columns && fit.rank() == case.rank && is_near(fitted, case.fitted);
        let found = format!("{:?} {probes:?}, {dropped:?}, {}, {fitted}", fit.names(), fit.rank());
        let Case { probes, dropped, rank, fitted, .. } = case;
        Ok((!agrees)
            .then(|| format!("{found}\n  expected {probes:?}, {dropped:?}, {rank}, {fitted}")))
    };
    let problem = fit.and_then(compare).unwrap_or_else(|error| Some(error.to_string()))?;
    Some(format!("{}: {problem}", case.formula))
}

fn assert_all_agree(fit: impl Fn(&str) -> linreg::Result<OlsFit>) {
    let differences = FROM_R.cases.iter().filter_map(|case| difference(case, fit(&case.formula)));
    let differences = Vec::from_iter(differences);
    assert!(FROM_R.cases.len() > 400 && differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn each_formula_has_the_design_and_the_fit_of_r() {
    for model in on_each_backend(Ols::new().missing(Missing::Drop)) {
        assert_all_agree(|formula| model.fit_formula(formula, &sample().table()));
    }
}

#[test]
fn so_has_each_after_saving() {
    assert_all_agree(|formula| {
        let fit = Ols::new().missing(Missing::Drop).fit_formula(formula, &sample().table())?;
        Ok(rmp_serde::from_slice(&rmp_serde::to_vec(&fit).unwrap()).unwrap())
    });
}

#[test]
fn so_has_each_after_a_survey_of_sorted_batches() {
    let mut order = Vec::from_iter(0..120);
    order.sort_by(|&a, &b| sample().x[a].total_cmp(&sample().x[b]));
    let batches = Vec::from_iter(order.chunks(13).map(|rows| sample().rows(rows.iter().copied())));
    assert_all_agree(|formula| {
        let mut survey = Formula::new(formula)?.survey(&batches[0].table())?;
        while !survey.is_done() {
            for batch in &batches {
                let left_out = batch.y.iter().position(|y| y.is_nan());
                survey.add(&batch.table(), left_out.as_slice())?;
            }
            survey.end_reading()?;
        }
        let formula = survey.into_formula();
        let mut stats = SufficientStats::new().formula(&formula).missing(Missing::Drop);
        for table in batches.iter().map(Sample::table) {
            stats.add(&table, &formula.target(&table)?)?;
        }
        Ols::new().fit_stats(&stats)
    });
}

#[test]
fn coefficients_have_the_names_of_this_library() {
    let formula = "y ~ log( x ) + C(g, ref = 'west') * b + factor(k) + poly(z,2) + fourier(v, 4) + I(x^2/v**0)";
    let fit = Ols::new().fit_formula(formula, &complete().table()).unwrap();
    let names = "intercept|log(x)|g[east]|g[north]|b[TRUE]|k[2]|k[10]|poly(z, 2)[1]|poly(z, 2)[2]|\
                 fourier(v, 4)[sin1]|fourier(v, 4)[cos1]|I(x^2/v^0)|g[east]:b[TRUE]|g[north]:b[TRUE]";
    assert_eq!(fit.names().join("|"), names);
    for (term, count) in [("g", 2), ("factor(k)", 2), ("poly(z, 2)", 2), ("b:g", 2), ("x", 1)] {
        assert_eq!(fit.wald(&[term]).unwrap().degrees_of_freedom().0, f64::from(count), "{term}");
    }
}

#[test]
fn powers_keep_the_certified_digits_of_a_polynomial_basis() {
    for problem in nist().iter().filter(|problem| problem.degree > 1) {
        let x: Vec<f64> = problem.x.iter().map(|row| row[0]).collect();
        let table = NamedColumns::new().numbers("x", &x).numbers("y", &problem.y);
        let powers: String = (2..=problem.degree).map(|k| format!(" + I(x^{k})")).collect();
        for right in [format!("x{powers}"), format!("poly(x, {}, raw = T)", problem.degree)] {
            let fit = Ols::new().fit_formula(&format!("y ~ {right}"), &table).unwrap();
            assert!(problem.digits(fit.coefficients()) > 13.0, "{right}");
        }
    }
}

#[test]
fn a_dropped_column_leaves_the_fit_without_it_under_any_covariance() {
    use linreg::Covariance::{Classical, Hc3};
    let rows = complete();
    for covariance in
        [Classical, Hc3, linreg::Covariance::cluster(&Vec::from_iter((0..119).map(|i| i / 5)))]
    {
        for model in every_way(Ols::new().covariance(covariance)) {
            let fit = model.fit_formula("y ~ x + v + I(3 - x + v/8) + h", &rows.table()).unwrap();
            let truth = model.fit_formula("y ~ x + v + h", &rows.table()).unwrap();
            let with_gap = |values: &[f64], gap: f64| [&values[..3], &[gap], &values[3..]].concat();
            assert_near(fit.coefficients(), &with_gap(truth.coefficients(), 0.0), 1e-11);
            assert_near(&fit.std_errors(), &with_gap(&truth.std_errors(), f64::NAN), 1e-10);
            let tests = |fit: &OlsFit| {
                [fit.overall_f_test(), fit.wald(&["h"]).unwrap()].map(|test| test.p_value())
            };
            assert_digits(&tests(&fit), &tests(&truth), 9.0);
            assert!(fit.to_string().contains("  aliased: depends on intercept, x, v\n"), "{fit}");
        }
    }
}

#[test]
fn dates_are_days_with_a_year_a_month_and_a_weekday_in_any_unit() {
    // These are Wednesday 1969-12-31, Thursday 2024-02-29, and Sunday 2000-01-02 at noon.
    let (days, y) = ([-1.0, 19782.0, 10958.5], [1.0, 2.0, 4.0]);
    let formula = "y ~ d + year(d) + month(d) + weekday(d) + I('2000-01-02' < d)";
    for ticks_per_day in [2.0, 86_400e9] {
        let ticks = days.map(|day| (day * ticks_per_day) as i64 + i64::from(ticks_per_day > 2.0));
        let column = Chunked::new([Chunk::numbers(&ticks)]).only_keys("Timestamp");
        let table = NamedColumns::new()
            .numbers("y", &y)
            .chunked("d", column.with_meaning(Meaning::Times { ticks_per_day }));
        let design =
            Ols::new().fit_formula(formula, &table).unwrap().design_matrix(&table).unwrap();
        let truth =
            [days, [1969.0, 2024.0, 2000.0], [12.0, 2.0, 1.0], [3.0, 4.0, 7.0], [0.0, 1.0, 1.0]];
        assert_digits(design.as_slice(), truth.as_flattened(), 13.0);
    }
}

#[test]
fn an_ordered_column_keeps_its_order_and_many_levels_interact_as_few_do() {
    let labels = Vec::from_iter((0..600).map(|i| format!("level {}", i % 40)));
    let order = Vec::from_iter((0..45).rev().map(|i| format!("level {i}")));
    let column = Chunked::new([Chunk::text(600, |row| Some(&labels[row][..]))]);
    let [x, y] =
        [1.0, 1.7].map(|rate| Vec::from_iter((0..600).map(|i| (rate * f64::from(i * i)).sin())));
    let table = NamedColumns::new().numbers("x", &x).numbers("y", &y);
    let table = table.chunked("g", column.with_meaning(Meaning::Ordered(order)));
    let fit = Ols::new().fit_formula("y ~ g * poly(x, 2) + offset(x^3)", &table).unwrap();
    assert_eq!(fit.names()[1], "g[level 38]");
    assert_eq!(fit.names()[43], "g[level 37]:poly(x, 2)[1]");
    let less_offset = Vec::from_iter(y.iter().zip(&x).map(|(y, x)| y - x.powi(3)));
    let truth = Ols::new().fit(&fit.design_matrix(&table).unwrap(), &less_offset).unwrap();
    assert_near(fit.coefficients(), truth.coefficients(), 1e-10);

    let (folded, whole) = (fit.to_string(), format!("{fit:#}"));
    assert!(folded.contains("  78 coefficients, not listed\n") && !folded.contains("level 38"));
    assert!(
        whole.contains("g[level 38]") && whole.contains(" route, ") && !folded.contains("route")
    );
}
