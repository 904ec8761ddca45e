//! Named columns, categories and interactions.

use linreg::basis::{Polynomial, Spline, Terms};
use linreg::kernel::SquaredExponential;
use linreg::{
    Bayesian, Columns, GaussianProcess, Lasso, Missing, NamedColumns, Ols, Prior, Ridge, Route,
    Weighted,
};
use linreg_tests::{Data, Reference, Synthetic, grunfeld};

use crate::support::*;

#[test]
fn terms_equal_their_columns_written_out() {
    let panel = grunfeld();
    let mut firms = panel.firm.clone();
    firms.sort();
    firms.dedup();
    let row = |i: usize| {
        let (value, year) = (panel.value[i], f64::from(panel.year[i]));
        let indicators: Vec<f64> =
            firms[1..].iter().map(|firm| f64::from(*firm == panel.firm[i])).collect();
        let slopes = indicators.iter().map(|indicator| indicator * value).collect();
        [vec![value], indicators, vec![year, year * year, value * panel.capital[i]], slopes]
            .concat()
    };
    let written = Data::new((0..220).flat_map(row).collect(), panel.invest.clone());
    let exact = Reference::new(&written).solve();

    let terms = Terms::new().linear("value").categorical("firm").basis("year", Polynomial::new(2));
    for model in everywhere(Ols::new().basis(terms.interact("value", 2).interact("firm", "value")))
    {
        let fit = model.fit(&panel.table(), &panel.invest).unwrap();
        assert_digits(fit.coefficients(), &exact.coefficients, 10.0);
        assert_statistics(&fit, &exact);
        assert_eq!(fit.names()[..3], ["intercept", "value", "firm[Atlantic Refining]"]);
        assert_eq!(
            fit.names()[12..16],
            ["year", "year^2", "value:capital", "firm[Atlantic Refining]:value"]
        );
        assert_eq!(fit.basis::<Terms>().unwrap().levels("firm").unwrap(), firms);
    }
}

#[test]
fn prediction_finds_columns_by_name_and_needs_no_others() {
    let panel = grunfeld();
    let terms = Terms::new().linear("value").categorical("firm").basis("year", Spline::cubic(5));
    let fit = Ols::new().basis(terms).fit(&panel.table(), &panel.invest).unwrap();
    let some =
        NamedColumns::new().numbers("year", &panel.year[50..90]).text("firm", &panel.firm[50..90]);
    assert_says(
        fit.predict(&some),
        "column \"value\" was in the data that were fitted, but is not in x",
    );
    let predictions = fit.predict(&some.numbers("value", &panel.value[50..90])).unwrap();
    assert_eq!(predictions, fit.predict(&panel.table()).unwrap()[50..90]);

    let numbers =
        NamedColumns::new().numbers("value", &panel.value).numbers("capital", &panel.capital);
    let unnamed = Columns::new(&[&panel.value[..], &panel.capital[..]]).unwrap();
    for model in everywhere(Ols::new()) {
        let (fit, plain) = (
            model.fit(&numbers, &panel.invest).unwrap(),
            model.fit(&unnamed, &panel.invest).unwrap(),
        );
        assert_eq!((fit.coefficients(), &fit.names()[2][..]), (plain.coefficients(), "capital"));
        assert_eq!(fit.predict(&panel.table()).unwrap(), plain.predict(&unnamed).unwrap());
        assert_eq!(fit.predict(&unnamed).unwrap(), plain.predict(&unnamed).unwrap());
    }
}

#[test]
fn no_model_takes_named_columns_by_position() {
    let (forward, backward) = (
        NamedColumns::new().numbers("a", &X).numbers("b", &W),
        NamedColumns::new().numbers("b", &W).numbers("a", &X),
    );
    let fit =
        Ols::new().names(["a", "b"]).fit(&Columns::new(&[&X[..], &W[..]]).unwrap(), &Y).unwrap();
    assert_eq!(fit.predict(&backward).unwrap(), fit.predict(&forward).unwrap());

    let process =
        GaussianProcess::new(SquaredExponential::new(1.0, 2.0)).fit(&forward, &Y).unwrap();
    assert_eq!(process.predictive(&backward).unwrap(), process.predictive(&forward).unwrap());
    assert_eq!(
        process.mean_covariance(&backward).unwrap(),
        process.mean_covariance(&forward).unwrap()
    );

    let model = Bayesian::new().prior(Prior::isotropic(1.0)).penalize_intercept(true);
    let [same, turned] = [&forward, &backward].map(|second| {
        let mut posterior = model.start(2).unwrap();
        [&forward, second].into_iter().for_each(|batch| posterior.update(batch, &Y).unwrap());
        posterior
    });
    assert_eq!(turned.mean(), same.mean());
}

#[test]
fn learnt_terms_stay_fixed_on_other_data() {
    let panel = grunfeld();
    let terms = Terms::new().categorical("firm").basis("value", Spline::natural(3));
    let learnt = Ols::new()
        .basis(terms)
        .fit(&panel.table(), &panel.invest)
        .unwrap()
        .basis::<Terms>()
        .unwrap()
        .clone();
    let some =
        NamedColumns::new().text("firm", &panel.firm[..60]).numbers("value", &panel.value[..60]);
    let fit = Ols::new().basis(learnt.clone()).fit(&some, &panel.invest[..60]).unwrap();
    assert_eq!(
        (fit.coefficients().len(), fit.basis::<Terms>().unwrap().basis_of::<Spline>("value")),
        (13, learnt.basis_of("value"))
    );
}

#[test]
fn references_and_codes() {
    let (codes, y) = ([10, -2, 3, 10, 3, -2], [5.0, 1.0, 2.0, 7.0, 4.0, 1.0]);
    let check = |model: Ols, names: &[&str], truth: &[f64]| {
        let fit = model.names(["g"]).fit(&codes, &y).unwrap();
        assert_eq!(fit.names(), names);
        assert_close(fit.coefficients(), truth);
    };
    let terms = Terms::new().categorical(0);
    check(Ols::new().basis(terms.clone()), &["intercept", "g[3]", "g[10]"], &[1.0, 2.0, 5.0]);
    check(
        Ols::new().basis(terms.reference("g", 3)),
        &["intercept", "g[-2]", "g[10]"],
        &[3.0, -2.0, 3.0],
    );
    check(
        Ols::new().basis(Terms::new().categorical(0).with_levels(0, [10, 3, -2])),
        &["intercept", "g[3]", "g[-2]"],
        &[6.0, -3.0, -5.0],
    );
    check(
        Ols::new().intercept(false).basis(Terms::new().indicators("g")),
        &["g[-2]", "g[3]", "g[10]"],
        &[1.0, 3.0, 6.0],
    );
}

#[test]
fn an_interaction_without_its_margin_keeps_every_level() {
    let (x, group) = ([1.0, 2.0, 1.0, 2.0], ["a", "a", "b", "b"]);
    let table = NamedColumns::new().numbers("x", &x).text("g", &group);
    let fit = Ols::new()
        .basis(Terms::new().categorical("g").interact("x", "g"))
        .fit(&table, &[3.0, 5.0, 0.0, 7.0])
        .unwrap();
    assert_eq!(fit.names(), ["intercept", "g[b]", "x:g[a]", "x:g[b]"]);
    assert_close(fit.coefficients(), &[1.0, -8.0, 2.0, 7.0]);
}

#[test]
fn levels_come_from_usable_rows_and_unused_columns_are_not_read() {
    let group = [Some("b"), Some("c"), None, Some("b"), Some("a"), Some("c"), Some("0")];
    let (y, weights, junk) =
        ([1.0, 5.0, 9.0, 3.0, f64::NAN, 7.0, 2.0], [1, 1, 1, 1, 1, 1, 0], [f64::INFINITY; 7]);
    let table = NamedColumns::new().numbers("junk", &junk).text("g", &group);
    for model in everywhere(Ols::new().basis(Terms::new().categorical("g"))) {
        assert_says(model.fit(&table, &Weighted::counts(&y, &weights)), "x[2, 1] is null");
        let fit =
            model.missing(Missing::Drop).fit(&table, &Weighted::counts(&y, &weights)).unwrap();
        assert_eq!(fit.names(), ["intercept", "g[c]"]);
        assert_near(
            &fit.predict(&NamedColumns::new().text("g", &group[..3])).unwrap(),
            &[2.0, 6.0, f64::NAN],
            1e-15,
        );
        assert_close(
            &[fit.score(&table, &Weighted::counts(&y, &weights)).unwrap()],
            &[fit.r_squared()],
        );
        assert_says(
            fit.predict(&table),
            "column \"g\" is \"a\" at row 4; expected a level that the fit has seen: \"b\", \"c\"",
        );
    }
}

/// A covariate and its slope in each of many levels, with the same design written out.
fn many_levels(nrows: usize, levels: usize) -> (Data, Data) {
    let mut data = Synthetic::typical(nrows, 3).generate();
    data.x.chunks_mut(3).enumerate().for_each(|(i, row)| row[2] = (i * 7 % levels) as f64);
    let row = |row: &[f64]| {
        let indicators: Vec<f64> =
            (1..levels).map(|level| f64::from(level as f64 == row[2])).collect();
        let slopes = indicators.iter().map(|indicator| indicator * row[1]).collect();
        [vec![row[0]], indicators, slopes, vec![row[1]]].concat()
    };
    let written = Data::new(data.rows().flat_map(row).collect(), data.y.clone());
    (data, written)
}

#[test]
fn a_sparse_design_gives_what_its_dense_columns_do() {
    let (mut data, mut written) = many_levels(9_000, 40);
    (data.x[3 * 77], written.x[80 * 77]) = (f64::NAN, f64::NAN);
    let (terms, weights) =
        (Terms::new().linear(0).categorical(2).interact(2, 1).linear(1), cycling_weights(9_000));
    let y = Weighted::precision(&data.y, &weights);
    for model in everywhere(Ols::new().missing(Missing::Drop)) {
        let (fit, truth) = (
            model.clone().basis(terms.clone()).fit(&data.view(), &y).unwrap(),
            model.fit(&written.view(), &y).unwrap(),
        );
        assert_eq!(fit.accuracy().route, Route::Extended);
        assert_digits(fit.coefficients(), truth.coefficients(), 8.0);
        assert_digits(&fit.std_errors(), &truth.std_errors(), 10.0);
        assert_near(
            &fit.residuals(&data.view(), &y).unwrap(),
            &truth.residuals(&written.view(), &y).unwrap(),
            1e-10,
        );
        assert_near(
            &fit.loo_residuals(&data.view(), &y).unwrap(),
            &truth.loo_residuals(&written.view(), &y).unwrap(),
            1e-10,
        );
        assert_says(
            fit.predict(&[[1.0, 1.0, 40.0]]),
            "column \"x3\" is 40 at row 0; expected a level",
        );
    }
    let model = Ridge::auto().missing(Missing::Drop);
    let (fit, truth) = (
        model.clone().basis(terms.clone()).fit(&data.view(), &y).unwrap(),
        model.fit(&written.view(), &y).unwrap(),
    );
    assert_near(
        &fit.predict(&data.view()).unwrap(),
        &truth.predict(&written.view()).unwrap(),
        1e-8,
    );
    assert_says(Ols::new().basis(terms).fit(&data.view(), &y), "x[77, 0] is NaN");
}

#[test]
fn every_model_takes_text_with_more_levels_than_rows_can_fix() {
    let (data, written) = many_levels(150, 100);
    let (x, z, labels) = (data.column(0), data.column(1), data.column(2));
    let labels: Vec<String> = labels.iter().map(|code| format!("{code:03}")).collect();
    let table = NamedColumns::new().numbers("x", &x).numbers("z", &z).text("g", &labels);
    let terms = Terms::new().linear("x").categorical("g").interact("g", "z").linear("z");
    macro_rules! check {
        ($model:expr) => {
            let (fit, truth) = (
                $model.basis(terms.clone()).fit(&table, &data.y).unwrap(),
                $model.fit(&written.view(), &data.y).unwrap(),
            );
            assert_near(
                &fit.predict(&table).unwrap(),
                &truth.predict(&written.view()).unwrap(),
                1e-9,
            );
        };
    }
    check!(Bayesian::new());
    check!(Ridge::auto());
    check!(Lasso::new(0.01).standardize(true));
}

#[test]
fn bad_terms_and_tables_are_named() {
    let panel = grunfeld();
    let fit = |terms: Terms| Ols::new().basis(terms).fit(&panel.table(), &panel.invest);
    assert_says(
        fit(Terms::new().linear("valeu")),
        "there is no column \"valeu\"; expected one of \"invest\", \"value\"",
    );
    assert_says(fit(Terms::new().linear(5)), "there is no column 5;");
    assert_says(
        fit(Terms::new().linear("firm")),
        "column \"firm\" holds text where numbers are needed",
    );
    assert_says(
        fit(Terms::new().basis("firm", Spline::cubic(3))),
        "column \"firm\" holds text where",
    );
    assert_says(
        fit(Terms::new().categorical("value")),
        "column \"value\" is 3078.5 at row 0; expected a whole number",
    );
    assert_says(
        fit(Terms::new().categorical("firm").reference("firm", "Acme")),
        "there is no level \"Acme\"",
    );
    assert_says(
        fit(Terms::new().linear("year").reference("year", 1935)),
        "column \"year\" has a reference level, but",
    );
    assert_says(
        fit(Terms::new().linear("year").basis("year", Polynomial::new(2))),
        "column \"year\" is in two terms",
    );
    assert_says(fit(Terms::new().interact_all(["firm"; 9])), "x gives");
    assert_says(Ols::new().fit(&panel.table(), &panel.invest), "column \"firm\" holds text where");

    let table = NamedColumns::new().numbers("a", &X);
    assert_says(Ols::new().fit(&table.clone().numbers("a", &W), &Y), "column \"a\" occurs twice");
    assert_says(
        Ols::new().fit(&table.clone().text("b", &["u"]), &Y),
        "column \"b\" has 1 rows; expected 5",
    );
    assert_says(
        Ols::new().fit(&table.numbers("b", &[[1.0, 2.0]; 5]), &Y),
        "column \"b\" must be one plain vector",
    );
    assert_says(Ols::new().fit(&NamedColumns::new(), &Y), "x is empty");
}
