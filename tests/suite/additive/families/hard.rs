//! Additive models with a family on separated, extreme, awkward and bad data.

use linreg::{
    Additive, Error, Family, Formula, Glm, Link, NamedColumns, SufficientStats, Weighted,
};

use linreg_tests::Awkward;

use super::super::{Draws, numbers, read};
use super::model;
use crate::support::*;

#[test]
fn separation_by_unpenalised_columns_names_them() {
    let mut draws = Draws::new(1);
    let (x, z) = (draws.uniform(120), draws.normal(120));
    let (groups, kinds): (Vec<i32>, Vec<&str>) =
        (0..120).map(|row| (row % 10, ["a", "b", "c"][row as usize % 3])).unzip();
    let data = NamedColumns::new()
        .numbers("x", &x)
        .numbers("z", &z)
        .numbers("g", &groups)
        .text("kind", &kinds);
    let mixed = draws.outcomes(&[0.0; 120]);
    let never_c =
        Vec::from_iter((0..120).map(|row| if kinds[row] == "c" { 0.0 } else { mixed[row] }));
    let above = Vec::from_iter((0..120).map(|row| f64::from(x[row] + 0.1 * z[row] > 0.5)));
    let probit = Family::binomial().link(Link::Probit);
    for (family, formula, y, named) in [
        (Family::binomial(), "~ z + kind + s(x) + (1 | g)", &never_c, "run to infinity: kind[c];"),
        (probit, "~ kind + (1 | g)", &never_c, "run to infinity: kind[c];"),
        (Family::negative_binomial(), "~ kind + s(x)", &never_c, "run to infinity: kind[c];"),
        (Family::binomial(), "~ z + s(x)", &above, "z, the linear part of s(x)"),
        (Family::poisson(), "~ s(x)", &vec![0.0; 120], "the intercept"),
    ] {
        for model in on_each_backend(model(family, formula)) {
            let error = model.fit(&data, y).unwrap_err();
            assert!(
                matches!(error, Error::Separated { .. }) && error.to_string().contains(named),
                "{error}"
            );
        }
    }
}

#[test]
fn smooth_and_random_terms_keep_the_rows_that_they_separate() {
    let x = Draws::new(2).uniform(200);
    let groups = Vec::from_iter((0..200).map(|row| row % 20));
    let data = NamedColumns::new().numbers("x", &x).numbers("g", &groups);
    let inside = Vec::from_iter(x.iter().map(|x| f64::from((0.3..0.7).contains(x))));
    let by_group = Vec::from_iter(groups.iter().map(|group| f64::from(group % 2 == 0)));
    for (formula, y) in
        [("~ s(x)", &inside), ("~ x + (1 | g)", &by_group), ("~ s(x) + (1 | g)", &by_group)]
    {
        for model in on_each_backend(model(Family::binomial(), formula)) {
            let fit = model.fit(&data, y).unwrap();
            assert_eq!(fit.nobs(), 200.0);
            assert!(
                fit.predict(&data).unwrap().iter().zip(y).all(|(mean, y)| (mean - y).abs() < 0.5)
            );
            assert!(fit.std_errors().iter().all(|error| error.is_finite()));
        }
    }
}

#[test]
fn a_variance_of_zero_and_an_infinite_theta_are_answers() {
    let y = Vec::from_iter((0..60).map(|row| f64::from(3 + row / 10 % 2)));
    let groups = Vec::from_iter((0..60).map(|row| row % 10));
    let data = NamedColumns::new().numbers("g", &groups);
    let fit = model(Family::negative_binomial(), "~ (1 | g)").fit(&data, &y).unwrap();
    assert_eq!(
        (fit.random_terms()[0].std_devs[0], fit.family().unwrap().theta()),
        (0.0, Some(f64::INFINITY))
    );
    let truth = Glm::poisson().formula(&Formula::new("~ 1").unwrap()).fit(&data, &y).unwrap();
    assert_digits(
        &[fit.intercept(), fit.log_likelihood()],
        &[3.5_f64.ln(), truth.log_likelihood()],
        7.0,
    );
}

#[test]
fn no_fit_depends_on_units_and_its_digits_are_not_overstated() {
    let data = read("epil.csv");
    let [y, age, base, subject] = ["y", "age", "base", "subject"].map(|name| numbers(&data, name));
    let formula = "~ base + s(age, k = 6) + (1 | subject)";
    for family in [Family::poisson(), Family::negative_binomial(), Family::tweedie(1.5)] {
        let [plain, scaled] = [[1.0, 1.0], [1e-40, 3e90]].map(|[of_age, of_base]| {
            let age = Vec::from_iter(age.iter().map(|own| (own + 1e4) * of_age));
            let base = Vec::from_iter(base.iter().map(|own| own * of_base));
            let data = NamedColumns::new()
                .numbers("age", &age)
                .numbers("base", &base)
                .numbers("subject", subject);
            let fit = model(family, formula).fit(&data, y).unwrap();
            ([fit.coefficients()[1] * of_base], fit.predict(&data).unwrap(), fit.digits())
        });
        let digits = plain.2.min(scaled.2);
        assert!(digits >= 3.0, "{family}: {digits}");
        assert_digits(&scaled.0, &plain.0, digits);
        assert_near(&scaled.1, &plain.1, 1e-5);
    }
}

#[test]
fn huge_counts_and_tiny_amounts_overflow_nothing() {
    let mut draws = Draws::new(4);
    let (x, effects) = (draws.uniform(300), draws.normal(30));
    let groups = Vec::from_iter((0..300).map(|row| row % 30));
    let data = NamedColumns::new().numbers("x", &x).numbers("g", &groups);
    let logs = Vec::from_iter((0..300).map(|row| 22.0 * x[row] + effects[row % 30]));
    let counts = draws.counts(&logs);
    for formula in ["~ x + (1 | g)", "~ s(x, k = 8) + (1 | g)"] {
        let fit = model(Family::poisson(), formula).fit(&data, &counts).unwrap();
        assert!(super::super::rms(&fit.predict_linear(&data).unwrap(), &logs) < 1e-2, "{fit}");
    }
    let amounts = draws.noisy(300, 0.2, |row| x[row] + effects[row % 30]);
    let [plain, tiny] = [1.0, 1e-200].map(|unit| {
        let y = Vec::from_iter(amounts.iter().map(|log| log.exp() * unit));
        let fit = model(Family::gamma(), "~ x + (1 | g)").fit(&data, &y).unwrap();
        [fit.coefficients()[1], fit.random_terms()[0].std_devs[0], fit.dispersion()]
    });
    assert_digits(&tiny, &plain, 5.0);
}

#[test]
fn given_strengths_add_their_penalty_to_the_deviance() {
    let data = read("epil.csv");
    let y = numbers(&data, "y");
    let model = model(Family::poisson(), "~ s(age, k = 5) + (1 | subject)");
    let fit = model
        .strengths("subject", [3.0])
        .strengths("s(age)", [f64::INFINITY])
        .fit(&data, y)
        .unwrap();
    assert_digits(&fit.random_terms()[0].std_devs, &[3_f64.sqrt().recip()], 12.0);
    // At the mode, the residuals of each subject's four rows add up to λ times its effect.
    let residuals = fit.residuals(&data, y).unwrap();
    let sums = Vec::from_iter(residuals.chunks(4).map(|own| own.iter().sum::<f64>() / 3.0));
    let effects =
        Vec::from_iter(fit.level_effects("subject").unwrap().iter().map(|own| own.estimate));
    assert_near(&sums, &effects, 1e-9);
}

/// Small random problems of every family, with weak, strong and absent effects.
#[test]
fn small_noisy_problems_converge_or_are_separated() {
    let formulas = [
        "~ x + (1 | g)",
        "~ s(x) + z",
        "~ z + (z | g)",
        "~ s(x, k = 6) + (1 | g) + (1 | h)",
        "~ 0 + s(x, k = 6) + (0 + z | g)",
        "~ te(x, z, k = 4)",
        "~ factor(h) + s(x, by = factor(h), k = 5)",
    ];
    let families = [
        Family::binomial(),
        Family::poisson(),
        Family::binomial().link(Link::Cloglog),
        Family::negative_binomial(),
        Family::gamma(),
        Family::poisson().quasi(),
        Family::tweedie(1.4),
        Family::binomial().link(Link::Probit),
        Family::tweedie(3.0),
    ];
    let mut failures = Vec::new();
    for seed in 0..126 {
        let (formula, family) = (formulas[seed % formulas.len()], families[seed % families.len()]);
        let mut draws = Draws::new(seed as u64);
        let (rows, spread) = ([40, 150][seed % 2], [0.0, 0.3, 1.0, 1.0, 2.5][seed % 5]);
        let (x, z, effects) = (draws.uniform(rows), draws.normal(rows), draws.normal(12));
        let (g, h): (Vec<i32>, Vec<i32>) =
            (0..rows as i32).map(|row| (row % 12, row / 5 % 3)).unzip();
        let linear = Vec::from_iter(
            (0..rows).map(|row| spread * (effects[row % 12] + (6.0 * x[row]).sin())),
        );
        let y = match seed % families.len() {
            _ if family.is_binomial() => draws.outcomes(&linear),
            4 | 8 => draws.noisy(rows, 0.5, |row| linear[row]).into_iter().map(f64::exp).collect(),
            _ => draws.counts(&linear),
        };
        let data =
            NamedColumns::new().numbers("x", &x).numbers("z", &z).numbers("g", &g).numbers("h", &h);
        match model(family, formula).fit(&data, &y) {
            Ok(fit) if fit.std_errors().iter().all(|own| own.is_finite()) => {}
            Err(Error::Separated { .. }) => {}
            other => failures.push(format!("{seed}, {family}, {formula}: {:?}", other.err())),
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn awkward_data_give_a_fit_or_say_why_not() {
    let mut failures = Vec::new();
    for seed in 0..120 {
        let awkward = Awkward::new(seed).data;
        let (x, z) = (awkward.column(0), awkward.column(awkward.ncols() - 1));
        let groups = Vec::from_iter((0..x.len() as i32).map(|row| row % 3));
        let data = NamedColumns::new().numbers("x", &x).numbers("z", &z).numbers("g", &groups);
        let middle = awkward.y.iter().sum::<f64>() / x.len() as f64;
        let (family, target): (Family, &dyn Fn(f64) -> f64) = match seed % 4 {
            0 => (Family::binomial(), &|y| f64::from(y > middle)),
            1 => (Family::poisson(), &|y| y.abs().round()),
            2 => (Family::negative_binomial(), &|y| y.abs().round()),
            _ => (Family::gamma(), &|y| y.abs() + 0.1),
        };
        let y = Vec::from_iter(awkward.y.iter().map(|&y| target(y)));
        let formula = ["~ x + z + (1 | g)", "~ z + s(x)", "~ s(z) + (x | g)"][seed as usize % 3];
        match model(family, formula).fit(&data, &y) {
            Ok(fit) => {
                assert!(fit.log_likelihood().is_finite() && fit.rss() >= 0.0, "{seed}: {fit}")
            }
            Err(
                error @ (Error::NotConverged { .. }
                | Error::NoDigits { .. }
                | Error::Overflow { .. }),
            ) => failures.push(format!("{seed}, {} rows, {family}, {formula}: {error}", x.len())),
            Err(_) => {}
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn bad_input_is_named() {
    let data =
        NamedColumns::new().numbers("x", &[1, 2, 3, 4, 5, 6]).numbers("g", &[1, 1, 2, 2, 3, 3]);
    let (counts, poisson) =
        ([1.0, 0.0, 4.0, 2.0, 9.0, 7.0], model(Family::poisson(), "~ x + (1 | g)"));
    let with =
        |value: f64| Vec::from_iter((0..6).map(|row| if row == 3 { value } else { counts[row] }));
    for (value, shown) in [(-2.0, "-2"), (f64::NAN, "NaN"), (f64::INFINITY, "inf")] {
        let message = poisson.fit(&data, &with(value)).unwrap_err().to_string();
        assert!(message.starts_with("y[3") && message.contains(shown), "{message}");
    }
    assert_says(poisson.clone().family(Family::binomial()).fit(&data, &counts), "y[2");
    assert_says(poisson.fit(&data, &Weighted::sigmas(&counts, &[1.0; 6])), "sigmas");
    assert_says(poisson.fit(&data, &Weighted::sampling(&counts, &[1.0; 6])), "sampling weights");
    assert_says(poisson.clone().family(Family::tweedie(0.5)).fit(&data, &counts), "power");
    assert_says(
        poisson.clone().family(Family::negative_binomial().quasi()).fit(&data, &counts),
        "a quasi family",
    );
    assert_says(
        poisson.clone().family(Family::gamma()).fit(&data, &[2.0; 6]),
        "y is fitted exactly",
    );

    let fit = poisson.fit(&data, &counts).unwrap();
    assert_says(fit.predictive(&data), "a fit with a family");
    let gaussian = Additive::new().formula(fit.formula().unwrap()).fit(&data, &counts).unwrap();
    assert_says(gaussian.mean_predictive(&data), "a fit with no family");
    let mut stats = SufficientStats::new().formula(fit.formula().unwrap());
    stats.add(&data, &counts).unwrap();
    assert!(poisson.fit_stats(&stats).unwrap_err().to_string().contains("needs the rows"));
}
