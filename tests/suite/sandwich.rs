//! Robust covariances, and the tests that follow from them.

use linreg::basis::Polynomial;
use linreg::{Covariance, Missing, Ols, OlsFit, Weighted};
use linreg_tests::{Data, Synthetic, diabetes, expected, grunfeld};

use crate::support::*;

fn kinds(first: &[usize], second: &[usize]) -> [(&'static str, Covariance); 8] {
    [
        ("nonrobust", Covariance::Classical),
        ("HC0", Covariance::Hc0),
        ("HC1", Covariance::Hc1),
        ("HC2", Covariance::Hc2),
        ("HC3", Covariance::Hc3),
        ("cluster", Covariance::cluster(first)),
        ("two-way", Covariance::two_way_cluster(first, second)),
        ("lags", Covariance::newey_west(4)),
    ]
}

fn made_up(rows: &[usize]) -> [(&'static str, Covariance); 8] {
    let [first, second] = [|row| row % 17, |row| row / 20]
        .map(|id: fn(usize) -> usize| rows.iter().copied().map(id).collect::<Vec<_>>());
    kinds(&first, &second)
}

fn every(nrows: usize) -> Vec<usize> {
    (0..nrows).collect()
}

#[test]
fn errors_tests_and_intervals_match_statsmodels() {
    let panel = grunfeld();
    let firms = Data::new(
        panel.value.iter().zip(&panel.capital).flat_map(|(&a, &b)| [a, b]).collect(),
        panel.invest,
    );
    let (firm, year): (Vec<usize>, Vec<usize>) = (0..220).map(|row| (row / 20, row % 20)).unzip();
    for (name, data, kinds) in
        [("grunfeld", firms, kinds(&firm, &year)), ("diabetes", diabetes(), made_up(&every(442)))]
    {
        for (weighing, weights) in
            [("plain", vec![1.0; data.y.len()]), ("weighted", cycling_weights(data.y.len()))]
        {
            for (kind, covariance) in &kinds {
                for model in everywhere(Ols::new().covariance(covariance.clone())) {
                    let fit =
                        model.fit(&data.view(), &Weighted::precision(&data.y, &weights)).unwrap();
                    let contrast = [[0.0, 1.0, -2.0]
                        .into_iter()
                        .chain(vec![0.0; data.ncols() - 2])
                        .collect::<Vec<_>>()];
                    let tests = [
                        fit.wald(&["x1", "x2"]).unwrap(),
                        fit.wald_linear(&contrast, &[0.5]).unwrap(),
                    ];
                    let (interval, p) = (
                        fit.confidence_intervals(0.95).unwrap()[1],
                        fit.predictive(&data.view()).unwrap()[7],
                    );
                    let model_scale =
                        (p.model_variance() * (1.0 - 2.0 / p.degrees_of_freedom())).sqrt();
                    let mut found = [
                        fit.std_errors(),
                        fit.p_values(),
                        vec![interval.0, interval.1, fit.covariance()[(1, 2)], model_scale],
                    ]
                    .concat();
                    found.extend(tests.iter().flat_map(|test| [test.statistic(), test.p_value()]));
                    for (found, truth) in
                        found.into_iter().zip(expected(&format!("{name} {weighing} {kind}")))
                    {
                        // Two ways of clustering give the diabetes data one negative variance.
                        assert_near(&[found], &[*truth], 1e-10);
                    }
                }
            }
        }
    }
}

#[test]
fn leverage_enters_as_it_should_and_one_of_1_is_named() {
    for (kind, variance) in [(Covariance::Hc0, 26.0 / 625.0), (Covariance::Hc3, 169.0 / 980.0)] {
        for model in every_way(Ols::new().covariance(kind)) {
            assert_close(&[model.fit(&X, &Y).unwrap().covariance()[(1, 1)]], &[variance]);
        }
    }
    for (kind, variance) in [(Covariance::Hc2, 1.0 / 3.0), (Covariance::Hc3, 0.5_f64)] {
        for model in everywhere(Ols::new().covariance(kind)) {
            let fit = model.fit(&[0.0, 0.0, 0.0, 1.0], &[1.0, 2.0, 3.0, 9.0]).unwrap();
            assert_near(&fit.std_errors(), &[variance.sqrt(), f64::NAN], 1e-14);
            assert!(
                fit.to_string().contains("leverage is 1 at row 3")
                    && fit.wald(&["x1"]).unwrap().p_value().is_nan()
            );
        }
    }
}

fn results(fit: &OlsFit) -> Vec<f64> {
    [fit.std_errors(), vec![fit.test_df(), fit.overall_f_test().statistic()]].concat()
}

#[test]
fn counts_dropped_rows_and_several_targets_change_nothing() {
    let (data, counts) = (Synthetic::typical(120, 3).generate(), cycling_weights(120));
    let repeated: Vec<usize> = (0..120).flat_map(|row| vec![row; counts[row] as usize]).collect();
    let kept: Vec<usize> = (0..120).filter(|row| row % 17 != 3).collect();
    let targets: Vec<[f64; 2]> = (0..120)
        .map(|row| [-data.y[row], if kept.contains(&row) { data.y[row] } else { f64::NAN }])
        .collect();
    for (((name, whole), (_, of_repeated)), (_, of_kept)) in
        made_up(&every(120)).into_iter().zip(made_up(&repeated)).zip(made_up(&kept))
    {
        let fresh = |covariance, rows: &[usize]| {
            Ols::new()
                .covariance(covariance)
                .fit(&data.subset(rows).view(), &pick(&data.y, rows))
                .unwrap()
        };
        let model = Ols::new().covariance(whole).missing(Missing::Drop);
        assert_near(
            &results(&model.fit_many(&data.view(), &targets).unwrap()[1]),
            &results(&fresh(of_kept, &kept)),
            1e-10,
        );
        match model.fit(&data.view(), &Weighted::counts(&data.y, &counts)) {
            counted if name == "lags" => {
                assert_says(counted, "Newey–West needs one row for each time")
            }
            counted => assert_near(
                &results(&counted.unwrap()),
                &results(&fresh(of_repeated, &repeated)),
                1e-10,
            ),
        }
    }
}

#[test]
fn ill_conditioned_and_aliased_designs_keep_their_digits() {
    // Shifting x changes neither the span of a polynomial nor its leading coefficient.
    let near: Vec<f64> = (0..200).map(|i| f64::from(i * 37 % 200 - 100) / 64.0).collect();
    let y: Vec<f64> = near.iter().map(|x| x.powi(3) + (1.0 + x * x) * (40.0 * x).sin()).collect();
    let far: Vec<f64> = near.iter().map(|x| x + 300.0).collect();
    for (_, kind) in made_up(&every(200)) {
        for model in everywhere(Ols::new().covariance(kind)) {
            let [easy, hard] =
                [&near, &far].map(|x| model.clone().basis(Polynomial::new(4)).fit(x, &y).unwrap());
            assert!(hard.accuracy().condition_number > 1e8);
            let parts = |fit: &OlsFit| {
                [
                    fit.std_errors()[4],
                    fit.wald(&["x1^3", "x1^4"]).unwrap().statistic(),
                    fit.wald(&["x1^2", "x1^3", "x1^4"]).unwrap().p_value(),
                ]
            };
            assert_near(&parts(&hard).map(f64::ln), &parts(&easy).map(f64::ln), 1e-11);

            let aliased = model
                .fit(&near.iter().map(|&x| [x, 2.0 * x + 1.0, x * x]).collect::<Vec<_>>(), &y)
                .unwrap();
            let plain = model.clone().basis(Polynomial::new(2)).fit(&near, &y).unwrap();
            assert_digits(&results(&aliased)[3..], &results(&plain)[2..], 10.0);
            assert_says(
                aliased.wald(&["x3", "x1"]),
                "restriction 1 cannot be tested: it bears on aliased",
            );
            let sum = aliased.wald_linear(&[[0.0, 1.0, 2.0, 0.0]], &[0.0]).unwrap();
            assert_digits(&[sum.statistic()], &[plain.t_values()[1].powi(2)], 10.0);
        }
    }
}

#[test]
fn sampling_weights_give_hc1_and_do_not_depend_on_their_scale() {
    let (data, weights) = (diabetes(), cycling_weights(442));
    let larger: Vec<f64> = weights.iter().map(|weight| 1e3 * weight).collect();
    let [fit, scaled] = [&weights, &larger].map(|weights| {
        Ols::new().fit(&data.view(), &Weighted::sampling(&data.y, weights)).unwrap()
    });
    assert_digits(&scaled.std_errors(), &expected("diabetes weighted HC1")[..11], 10.0);
    let width = |fit: &OlsFit| fit.predictive(&data.view()).unwrap()[0].interval(0.9).unwrap().1;
    assert_close(&[width(&scaled)], &[width(&fit)]);

    let y = Weighted::sampling(&Y, &W);
    assert!(Ols::new().cross_validate(&X, &y, &linreg::Folds::default()).is_ok());
    assert_says(linreg::SufficientStats::new().add(&X, &y), "sampling weights need the rows");
    assert_says(linreg::Bayesian::new().fit(&X, &y), "sampling weights need the rows");
}

#[test]
fn what_cannot_be_estimated_is_an_error_or_nan() {
    let fit = |covariance| Ols::new().covariance(covariance).fit(&X, &Y);
    assert_says(
        fit(Covariance::cluster(&["a"; 5])),
        "the number of clusters is 1; expected 2 to 5",
    );
    assert_says(fit(Covariance::cluster(&[1, 2])), "ids has 2 entries; expected 5");
    assert_says(fit(Covariance::two_way_cluster(&[1, 2, 1, 2, 1], &[1, 2])), "ids has 2 entries");
    assert_says(fit(Covariance::newey_west(5)), "lags is 5; expected 0 to 4");
    let two = fit(Covariance::cluster(&[1, 1, 2, 2, 2])).unwrap();
    assert_says(two.wald(&["intercept", "x1"]), "the number of restrictions is 2; expected 1 to 1");
    assert_says(
        fit(Covariance::cluster(&[1, 1, 2, 2, 3])).unwrap().wald(&["x1", "x1"]),
        "restriction 1 cannot be tested: it is empty, or a combination",
    );
    assert_says(two.wald(&["x2"]), "there is no coefficient \"x2\"");
    assert_says(two.wald_linear(&[[1.0, f64::NAN]], &[0.0]), "restrictions[0, 1] is NaN");

    let wide = Synthetic::easy(5, 140).generate();
    for covariance in
        [Covariance::Hc3, Covariance::cluster(&[1, 1, 2, 2, 2]), Covariance::newey_west(1)]
    {
        let fit = Ols::new().covariance(covariance).fit(&wide.view(), &Y).unwrap();
        assert!(
            fit.std_errors().iter().all(|error| error.is_nan())
                && fit.overall_f_test().p_value().is_nan()
        );
    }
}

#[test]
fn clusters_and_lags_match_their_definitions_across_segments_and_gaps() {
    let mut data = Synthetic::easy(70_000, 1).generate();
    let is_kept = |row: &usize| !(20_000..30_000).contains(row) || row.is_multiple_of(1500);
    let kept: Vec<usize> = (0..70_000).filter(is_kept).collect();
    (0..70_000).filter(|row| !is_kept(row)).for_each(|row| data.y[row] = f64::NAN);
    let model = Ols::new().missing(Missing::Drop);
    let residuals = model.fit(&data.x, &data.y).unwrap().residuals(&data.x, &data.y).unwrap();
    let count = kept.len() as f64;
    let mean = kept.iter().map(|&row| data.x[row]).sum::<f64>() / count;
    let squares: f64 = kept.iter().map(|&row| (data.x[row] - mean).powi(2)).sum();
    // How far each row moves the slope.
    let moves: Vec<f64> =
        kept.iter().map(|&row| (data.x[row] - mean) * residuals[row] / squares).collect();

    let mut cases = Vec::new();
    for lags in [0, 1, 12, 700] {
        let at = |lag: usize| moves.iter().zip(&moves[lag..]).map(|(a, b)| a * b).sum::<f64>();
        let lagged = (1..=lags).map(|lag| 2.0 * (1.0 - lag as f64 / (lags + 1) as f64) * at(lag));
        cases.push((Covariance::newey_west(lags), at(0) + lagged.sum::<f64>()));
    }
    for id in [|row| row % 7, |row| row % 2000, |row| row % 30_011, |row| row / 3]
        as [fn(usize) -> usize; 4]
    {
        let mut totals = std::collections::BTreeMap::<usize, f64>::new();
        kept.iter().zip(&moves).for_each(|(&row, by)| *totals.entry(id(row)).or_default() += by);
        let clusters = totals.len() as f64;
        let correction = clusters / (clusters - 1.0) * (count - 1.0) / (count - 2.0);
        let ids: Vec<usize> = (0..70_000).map(id).collect();
        cases.push((
            Covariance::cluster(&ids),
            correction * totals.values().map(|sum| sum * sum).sum::<f64>(),
        ));
    }
    for (kind, variance) in cases {
        for model in everywhere(model.clone().covariance(kind)) {
            assert_near(
                &[model.fit(&data.x, &data.y).unwrap().std_errors()[1] / variance.sqrt()],
                &[1.0],
                1e-11,
            );
        }
    }
}
