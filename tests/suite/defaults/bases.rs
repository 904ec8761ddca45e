//! Bases learn what the data determine, and code categories as R does.

use std::collections::BTreeSet;

use linreg::basis::{Gaussian, Spline, Terms};
use linreg::{
    Bayesian, Error, Folds, Lms, Missing, NamedColumns, Ols, OlsFit, Ridge, SufficientStats,
};
use linreg_tests::Draws;

use crate::support::*;

#[test]
fn knots_follow_the_rows_and_not_the_distinct_values() {
    let mut draws = Draws::new(1);
    let mut age = || {
        if draws.chance(0.05) { 50.0 + draws.normal() } else { draws.between(18.0, 91.0).floor() }
    };
    let ages: Vec<f64> = (0..20_000).map(|_| age()).collect();
    let y: Vec<f64> = ages.iter().map(|age| (age / 6.0).sin() + 0.2 * draws.normal()).collect();
    assert!(Ols::new().basis(Spline::natural(10)).fit(&ages, &y).unwrap().r_squared() > 0.91);

    let mostly_zeros: Vec<f64> = (0..1000).map(|i| f64::from(i - 899).max(0.0)).collect();
    let fit = Ols::new().basis(Spline::natural(6)).fit(&mostly_zeros, &y[..1000]).unwrap();
    assert_near(
        fit.basis::<Spline>().unwrap().knots(0).unwrap(),
        &[0.0, 1.0, 26.0, 50.0, 75.0, 100.0],
        0.01,
    );
}

#[test]
fn a_spline_has_no_more_functions_than_its_values_determine() {
    let (x, y) = ([1, 1, 2, 2, 3, 3], [9, 11, 19, 21, 29, 31]);
    for spline in
        [Spline::cubic(5), Spline::natural(7), Spline::cubic(5).evenly(), Spline::new(1, 9)]
    {
        let fit = Ols::new().basis(spline).fit(&x, &y).unwrap();
        assert_close(&fit.predict(&[2.5, 3.5]).unwrap(), &[25.0, 35.0]);
        assert_eq!((fit.rank(), fit.coefficients().len()), (3, 3));
    }
    // Each column has as many as it can.
    let x: Vec<[f64; 3]> = (0..40).map(|i| [i % 2, i * i % 41, i % 5].map(f64::from)).collect();
    let y: Vec<f64> = x.iter().map(|row| row[0] + row[1].powi(3) - row[2].powi(2)).collect();
    let fit = Ols::new().basis(Spline::cubic(4)).fit(&x, &y).unwrap();
    assert_eq!(
        (fit.rank(), &fit.names()[1..3]),
        (11, &["spline1(x1)", "spline1(x2)"].map(String::from)[..])
    );
    assert_digits(&fit.predict(&[[0.5, 3.0, 2.5]]).unwrap(), &[21.25], 9.0);
}

#[test]
fn a_stream_that_leaves_its_learnt_range_is_told_how_to_give_one() {
    let (x, y): (Vec<f64>, Vec<f64>) =
        (0..1000).map(|i| f64::from(i) / 100.0).map(|x| (x, x.sin())).unzip();
    let assert_advises = |result: linreg::Result<()>| {
        let message = result.unwrap_err().to_string();
        assert!(
            message.starts_with("column \"x1\" is 1.") && message.contains("Spline::with_knots"),
            "{message}"
        );
    };
    let mut stats = SufficientStats::new().basis(Spline::natural(6));
    stats.add(&x[..100], &y[..100]).unwrap();
    assert_advises(stats.add(&x[100..200], &y[100..200]));
    assert_eq!(stats.nobs(), 100.0);
    stats.add(&x[100..112], &y[100..112]).unwrap();

    let terms = Terms::new().basis(0, Gaussian::spread(6));
    let mut posterior = Bayesian::new().basis(terms).fit(&x[..100], &y[..100]).unwrap();
    assert_advises((100..200).try_for_each(|row| posterior.update(&[x[row]], &[y[row]])));
    let mut descent = Lms::new().basis(Spline::cubic(4)).fit(&x[..100], &y[..100]).unwrap();
    assert_advises(descent.update(&x[100..200], &y[100..200]));

    // Rows in random order, and knots that were given, are never refused.
    let learnt = Ols::new().basis(Spline::natural(8)).fit(&x[..300], &y[..300]).unwrap();
    let mut given = SufficientStats::new().basis(learnt.basis::<Spline>().unwrap().clone());
    x.chunks(100).zip(y.chunks(100)).for_each(|(x, y)| given.add(x, y).unwrap());
    let (mut draws, mut shuffled) =
        (Draws::new(1), SufficientStats::new().basis(Spline::natural(5)));
    (0..200).for_each(|_| shuffled.add(&draws.normals(50), &y[..50]).unwrap());
}

#[test]
fn each_fold_has_the_error_of_a_real_refit() {
    let mut draws = Draws::new(1);
    let (x, y): (Vec<f64>, Vec<f64>) =
        (0..120).map(f64::from).map(|x| (x, (x / 20.0).sin() + 0.1 * draws.normal())).unzip();
    let runs: Vec<usize> = (0..120).map(|row| row / 30).collect();
    let model = Ols::new().basis(Terms::new().basis(0, Spline::cubic(6)));
    let mean_square = |fit: OlsFit, rows: &[usize]| {
        fit.residuals(&pick(&x, rows), &pick(&y, rows)).unwrap().iter().map(|r| r * r).sum::<f64>()
            / rows.len() as f64
    };
    let refit = |(training, test): &(Vec<usize>, Vec<usize>)| {
        mean_square(model.fit(&pick(&x, training), &pick(&y, training)).unwrap(), test)
    };
    for folds in [Folds::forward(4), Folds::grouped(&runs, 4), Folds::shuffled(5, 1)] {
        let truth: Vec<f64> = folds.split(120).unwrap().iter().map(refit).collect();
        assert_digits(&model.cross_validate(&x, &y, &folds).unwrap().fold_errors, &truth, 9.0);
    }
    let curve = model.learning_curve(&x, &y, &x, &y, &[40]).unwrap();
    assert_digits(&curve.test_errors, &[refit(&((0..40).collect(), (0..120).collect()))], 9.0);

    let forward = Folds::forward(4);
    let chosen = Ridge::among([0.1, 1.0])
        .folds(forward.clone())
        .basis(Spline::natural(6))
        .fit(&x, &y)
        .unwrap();
    let given = Ridge::new(0.1).basis(Spline::natural(6)).cross_validate(&x, &y, &forward).unwrap();
    assert_digits(&chosen.curve().unwrap().errors()[..1], &[given.error], 8.0);
}

#[test]
fn without_an_intercept_the_first_category_keeps_every_level() {
    let (g, y) = (["a", "a", "b", "b", "c", "c"], [10, 12, 20, 22, 30, 32]);
    let table = NamedColumns::new().text("g", &g);
    for terms in [Terms::new().categorical("g"), Terms::new().categorical("g").reference("g", "b")]
    {
        let model = Ols::new().intercept(false);
        let mut stats = SufficientStats::new().basis(terms.clone());
        stats.add(&table, &y).unwrap();
        for fit in [model.fit_stats(&stats), model.basis(terms).fit(&table, &y)].map(Result::unwrap)
        {
            assert_eq!(fit.names(), ["g[a]", "g[b]", "g[c]"]);
            assert_close(
                &[fit.coefficients(), &fit.std_errors()].concat(),
                &[11.0, 21.0, 31.0, 1.0, 1.0, 1.0],
            );
            assert_close(&fit.predict(&table).unwrap()[..1], &[11.0]);
        }
    }
    let x = [1, 2, 1, 3, 2, 5];
    let terms = Terms::new().indicators("g").linear("x").interact("x", "g");
    let fit = Ols::new().intercept(false).basis(terms).fit(&table.numbers("x", &x), &y).unwrap();
    assert_eq!(fit.names(), ["g[a]", "g[b]", "g[c]", "x", "x:g[b]", "x:g[c]"]);
}

#[test]
fn categories_get_the_columns_of_rs_model_matrix() {
    let cycle =
        |count: usize| (0..60).map(|i| ["1", "2", "3"][i * i / 7 % count]).collect::<Vec<_>>();
    let (two, three, data) = (cycle(2), cycle(3), Draws::new(1).linear(60, &[1.0]));
    let table = NamedColumns::new()
        .text("g", &two)
        .text("h", &three)
        .text("k", &two)
        .numbers("x", &data.x)
        .numbers("z", &data.y);
    // R orders the parts of a name, and the columns, in its own way.
    let parts = |name: &str| {
        name.replace(['[', ']'], "").split(':').map(String::from).collect::<BTreeSet<_>>()
    };
    for record in
        csv::Reader::from_reader(&include_bytes!("../../data/codings.csv")[..]).deserialize()
    {
        let (formula, columns): (String, String) = record.unwrap();
        let add = |terms: Terms, term: &str| match term {
            "x" => terms.linear(term),
            "g" | "h" => terms.categorical(term),
            _ => terms.interact_all(term.split(':')),
        };
        let terms = formula.split(" + ").skip(1).fold(Terms::new(), add);
        let fit = Ols::new()
            .intercept(formula.starts_with('1'))
            .basis(terms)
            .fit(&table, &data.y)
            .unwrap();
        let found: BTreeSet<_> = fit.names().iter().map(|name| parts(name)).collect();
        let expected: BTreeSet<_> =
            columns.replace("(Intercept)", "intercept").split(' ').map(parts).collect();
        assert_eq!(found, expected, "{formula}");
    }
}

#[test]
fn nothing_is_predicted_in_an_empty_cell() {
    for (levels, replicates) in [(2, 3), (3, 2), (13, 1)] {
        let cells = (0..levels * levels)
            .filter(|&cell| cell != levels + 1)
            .flat_map(|cell| vec![cell; replicates]);
        let x: Vec<[usize; 2]> = cells.map(|cell| [cell / levels, cell % levels]).collect();
        let y = Draws::new(1).normals(x.len());
        for missing_cell_first in [false, true] {
            let first = if missing_cell_first { 1 } else { 0 };
            let terms = Terms::new()
                .categorical(0)
                .categorical(1)
                .interact(0, 1)
                .reference(0, first)
                .reference(1, first);
            let model = Ols::new().basis(terms.clone());
            let (fit, new) = (model.fit(&x, &y).unwrap(), [[0, 1], [1, 1]]);
            assert!(fit.predict(&x).is_ok());
            assert_eq!(fit.predict(&new), Err(Error::Undetermined { row: 1 }));
            assert_eq!(fit.predict_row(&[1.0, 1.0]), Err(Error::Undetermined { row: 0 }));
            assert_eq!(fit.score(&new, &[1.0, 2.0]), Err(Error::Undetermined { row: 1 }));
            assert!(fit.predictive(&new).unwrap()[1].scale().is_nan());
            let dropped = model.missing(Missing::Drop).fit(&x, &y).unwrap().predict(&new).unwrap();
            assert!(dropped[0].is_finite() && dropped[1].is_nan());
            assert!(Ridge::new(1.0).basis(terms).fit(&x, &y).unwrap().predict(&new).is_ok());
        }
    }
}

#[test]
fn a_spline_that_the_first_batch_cut_down_refuses_new_values() {
    let batch = |doses: [f64; 2]| (doses.repeat(10), [1.0, 2.0, 4.0, 3.0].repeat(5));
    let mut stats = SufficientStats::new().basis(Spline::natural(3));
    let (x, y) = batch([0.5, 2.0]);
    (0..2).for_each(|_| stats.add(&x, &y).unwrap());
    let (x, y) = batch([1.0, 2.0]);
    assert_says(
        stats.add(&x, &y),
        "column \"x1\" is 1.0 at row 0; expected one of the 2 values from 0.5 to 2.0",
    );
    assert_eq!(stats.nobs(), 40.0);
}

#[test]
fn a_held_out_row_of_an_unseen_level_is_not_scored() {
    let y = [10.0, 20.0, 12.0, 90.0, 14.0, 23.0];
    let model = Ols::new().basis(Terms::new().categorical("g"));
    for levels in [["a", "b", "a", "c", "a", "b"], ["c", "b", "c", "a", "c", "b"]] {
        let score =
            model.cross_validate(&NamedColumns::new().text("g", &levels), &y, &Folds::forward(2));
        assert_close(&[score.unwrap().error], &[(4.0 + 9.0 + 9.0) / 3.0]);
    }
    let sorted = NamedColumns::new().text("g", &["a", "a", "b", "b", "c", "c"]);
    assert_says(
        model.cross_validate(&sorted, &y, &Folds::forward(2)),
        "the folds hold out only rows whose level",
    );
}

#[test]
fn a_constant_first_batch_is_no_range_but_a_small_shuffled_one_is() {
    let mut stats = SufficientStats::new().basis(Spline::natural(6));
    stats.add(&[2000; 50], &[1.0; 50]).unwrap();
    assert!(stats.add(&[2001; 50], &[2.0; 50]).is_err());

    let is_refused = |seed: &u64| {
        let (mut draws, mut stats) =
            (Draws::new(*seed), SufficientStats::new().basis(Spline::natural(4)));
        (0..50).any(|_| stats.add(&draws.normals(20), &draws.normals(20)).is_err())
    };
    assert!((0..100).filter(is_refused).count() <= 3);
}
