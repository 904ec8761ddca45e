//! Summaries: any batches, in any order, give one fit of them all.

use linreg::basis::{Functions, Polynomial, Spline, Terms};
use linreg::{
    Bayesian, Covariance, ElasticNet, Estimator, Lasso, Minkowski, Missing, Model, NamedColumns,
    Nnls, Ols, Pcr, Ridge, SufficientStats, Weighted,
};
use linreg_tests::{Data, Order, Reference, Synthetic, diabetes, grunfeld, nist};
use proptest::prelude::*;

use crate::support::*;

fn summarise(
    mut stats: SufficientStats,
    data: &Data,
    rows: std::ops::Range<usize>,
    batch: usize,
) -> SufficientStats {
    for rows in rows.collect::<Vec<_>>().chunks(batch) {
        let some = data.subset(rows);
        stats.add(&some.view(), &some.y).unwrap();
    }
    stats
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn batches_keep_the_promises_of_one_fit(
        (ncols, batch) in (1..7_usize, prop::sample::select(&[1, 7, 100, 100, 400][..])),
        (depth, offset, noise) in (prop_oneof![0.0..1.0, 0.0..4.0, 0.0..8.0], prop::sample::select(&[0.0, 100.0, 1e6][..]), -8.0..-0.1),
        order in prop::sample::select(&[Order::Random, Order::Random, Order::Sorted, Order::ConstantAtFirst, Order::LateOutliers][..]),
        seed: u64,
    ) {
        let recipe = Synthetic { kappa: 10_f64.powf(depth), offset, decades: 3.0, noise: 10_f64.powf(noise), order, seed, ..Synthetic::easy(4000, ncols) };
        let data = recipe.generate();
        let exact = Reference::new(&data).solve();
        for backend in linreg_tests::backends() {
            let [mut late, early] = [3300..4000, 0..3300].map(|rows| summarise(SufficientStats::new().backend(&backend), &data, rows, batch));
            late.merge(&early).unwrap();
            let fit = Ols::new().backend(&backend).fit_stats(&late).unwrap();
            assert_promises(&fit, &exact);
            assert_statistics(&fit, &exact);
            assert!(fit.accuracy().digits >= 11.0, "{:?}", fit.accuracy());
        }
    }
}

#[test]
fn nist_keeps_its_digits_row_by_row() {
    for problem in nist() {
        let data = Data::new(problem.x.concat(), problem.y.clone());
        for batch in [1, 5, 16, 100] {
            let stats = summarise(
                SufficientStats::new().basis(Polynomial::new(problem.degree)),
                &data,
                0..data.y.len(),
                batch,
            );
            assert!(
                problem.digits(problem.model().fit_stats(&stats).unwrap().coefficients()) >= 13.0,
                "{} {batch}",
                problem.name
            );
        }
    }
}

fn check_model<E: Estimator>(model: Model<E>) {
    let data = diabetes();
    let stats = summarise(SufficientStats::new().names(&data.names), &data, 0..442, 50);
    for model in on_each_backend(model.clone()).into_iter().chain([model.intercept(false)]) {
        let (fit, truth) =
            (model.fit_stats(&stats).unwrap(), model.fit(&data.view(), &data.y).unwrap());
        assert_digits(fit.coefficients(), truth.coefficients(), 8.0);
        assert_digits(&[fit.rss(), fit.nobs()], &[truth.rss(), 442.0], 10.0);
        assert_eq!(fit.coefficient("bmi"), Some(fit.slopes()[2]));
    }
}

#[test]
fn every_model_that_can_takes_a_summary() {
    check_model(Ols::new());
    check_model(Ridge::new(30.0).standardize(true));
    check_model(Ridge::auto().generalized());
    check_model(Lasso::new(2.0));
    check_model(ElasticNet::new(2.0, 0.5));
    check_model(Nnls::new());
    check_model(Pcr::new(3));
    check_model(Bayesian::new());

    let stats = summarise(SufficientStats::new(), &diabetes(), 0..442, 500);
    assert_eq!(Lasso::auto().path_stats(&stats).unwrap().len(), 100);
    assert_says(
        Ridge::auto().fit_stats(&stats),
        "leave-one-out (unlike Ridge::generalized) needs the rows",
    );
    assert_says(Lasso::auto().fit_stats(&stats), "cross-validation needs the rows");
    assert_says(Minkowski::new(1.0).fit_stats(&stats), "Minkowski needs the rows");
    assert_says(
        Ols::new().covariance(Covariance::Hc0).fit_stats(&stats),
        "a robust covariance needs the rows",
    );
    assert_says(
        Ols::new().basis(Polynomial::new(2)).fit_stats(&stats),
        "the summary has another basis",
    );
    assert_says(Ols::new().fit_stats(&SufficientStats::new()), "the summary has no usable rows");
}

#[test]
fn terms_weights_and_several_targets_stream_too() {
    let (panel, weights) = (grunfeld(), cycling_weights(220));
    let firms: Vec<&String> = panel.firm.iter().step_by(20).collect();
    let terms = Terms::new().linear("value").categorical("firm").with_levels("firm", firms);
    let targets: Vec<[f64; 2]> =
        panel.invest.iter().zip(&panel.capital).map(|(&a, &b)| [a, b]).collect();
    let mut total = SufficientStats::new().basis(terms.clone());
    for rows in [150..220, 0..0, 0..30, 30..150] {
        let table = NamedColumns::new()
            .text("firm", &panel.firm[rows.clone()])
            .numbers("value", &panel.value[rows.clone()]);
        let mut part = SufficientStats::new().basis(terms.clone());
        part.add(&table, &Weighted::counts(&targets[rows.clone()], &weights[rows])).unwrap();
        total.merge(&part).unwrap();
    }
    let truth = Ols::new()
        .basis(terms)
        .fit_many(&panel.table(), &Weighted::counts(&targets, &weights))
        .unwrap();
    for (fit, truth) in Ols::new().fit_many_stats(&total).unwrap().iter().zip(&truth) {
        assert_digits(&fit.std_errors(), &truth.std_errors(), 10.0);
        assert_near(
            &fit.predict(&panel.table()).unwrap(),
            &truth.predict(&panel.table()).unwrap(),
            1e-12,
        );
    }
    assert_says(Ols::new().fit_stats(&total), "the summary has 2 targets");
}

#[test]
fn forgetting_is_a_weight_and_counts_an_effective_sample() {
    let data = Synthetic::typical(3000, 3).generate();
    let weights: Vec<f64> = (0..3000).map(|row| 0.9_f64.powi(29 - row / 100)).collect();
    let effective = weights.iter().sum::<f64>().powi(2)
        / weights.iter().map(|weight| weight * weight).sum::<f64>();
    let mut stats = SufficientStats::new();
    for first in (0..3000).step_by(100) {
        stats.forget(0.9).unwrap();
        stats = summarise(stats, &data, first..first + 100, 100);
    }
    let y = Weighted::precision(&data.y, &weights);
    let (fit, truth) =
        (Ols::new().fit_stats(&stats).unwrap(), Ols::new().fit(&data.view(), &y).unwrap());
    assert_digits(
        &[fit.slopes(), &[fit.rss(), fit.df_residual()]].concat(),
        &[truth.slopes(), &[truth.rss(), effective - 4.0]].concat(),
        10.0,
    );
    let inflation = (2996.0 / (effective - 4.0)).sqrt();
    assert_digits(
        &fit.std_errors(),
        &truth.std_errors().iter().map(|error| error * inflation).collect::<Vec<_>>(),
        10.0,
    );
    assert_digits(
        &[fit.residual_std_error()],
        &[Ols::new().fit(&data.view(), &data.y).unwrap().residual_std_error()],
        1.2,
    );
    assert_digits(
        Ridge::new(5.0).fit_stats(&stats).unwrap().slopes(),
        Ridge::new(5.0).fit(&data.view(), &y).unwrap().slopes(),
        10.0,
    );
}

#[test]
fn forgetting_survives_idle_input() {
    for is_fed in [true, false] {
        let (mut stats, model) = (SufficientStats::new(), Ols::new().intercept(false));
        stats.add(&[1.0], &[1.0]).unwrap();
        for step in 0..20_000 {
            stats.forget(0.9).unwrap();
            stats.add(&[0.0; 1][..usize::from(is_fed)], &[0.0; 1][..usize::from(is_fed)]).unwrap();
            if step == 7000 {
                assert_close(model.fit_stats(&stats).unwrap().slopes(), &[1.0]);
            }
        }
        stats.add(&[1.0], &[2.0]).unwrap();
        assert_close(model.fit_stats(&stats).unwrap().slopes(), &[2.0]);
    }
}

#[test]
fn a_forgotten_outlier_leaves_no_scale_and_names_are_kept_from_the_first_that_has_them() {
    let mut stats = SufficientStats::new();
    stats.add(&X.map(|x| x * 1e160), &Y).unwrap();
    (0..10_000).for_each(|_| stats.forget(0.9).unwrap());
    stats.add(&X, &Y).unwrap();
    assert_close(Ols::new().fit_stats(&stats).unwrap().coefficients(), &[1.4, 0.8]);

    let (mut stats, plain) =
        (SufficientStats::new(), X.iter().zip(W).map(|(&x, w)| [x, w]).collect::<Vec<_>>());
    stats.add(&plain, &Y).unwrap();
    stats.add(&NamedColumns::new().numbers("a", &X).numbers("b", &W), &Y).unwrap();
    stats.add(&NamedColumns::new().numbers("b", &W).numbers("a", &X), &Y).unwrap();
    assert_close(
        Ols::new().fit_stats(&stats).unwrap().coefficients(),
        Ols::new().fit(&plain, &Y).unwrap().coefficients(),
    );
}

#[test]
fn a_failed_call_changes_nothing() {
    let of = |mut stats: SufficientStats, x: &[f64]| stats.add(x, &Y).map(|()| stats).unwrap();
    let mut stats = (0..8).fold(SufficientStats::new(), |stats, _| of(stats, &X));
    let before = format!("{stats:?}");
    assert_says(stats.add(&[0.0, f64::NAN], &[1.0, 2.0]), "x[1, 0] is NaN");
    assert_says(stats.add(&[[0.0, 1.0]], &[1.0]), "x has 2 columns; expected 1");
    assert_says(stats.add(&[0.0], &[[1.0, 2.0]]), "y has 2 targets; expected 1");
    assert_says(stats.add(&X, &Weighted::sigmas(&Y, &W)), "y must have sigmas if");
    assert_says(stats.forget(0.0), "factor is 0.0");
    assert_says(
        stats.merge(&of(
            SufficientStats::new().basis(Functions::new().of_each("exp", f64::exp)),
            &X,
        )),
        "the other summary has another basis",
    );
    let mut wider = SufficientStats::new();
    wider.add(&[[0.0, 1.0]], &[1.0]).unwrap();
    assert_says(stats.merge(&wider), "the other summary has 2 columns; expected 1");
    assert_eq!(format!("{stats:?}"), before);

    let [mut spline, other] =
        [X, W].map(|x| of(SufficientStats::new().basis(Spline::natural(3)), &x));
    assert_says(
        spline.merge(&other),
        "the other summary has another basis, or one that learnt other knots",
    );
    assert_says(
        stats.basis(Polynomial::new(2)).add(&X, &Y),
        "the basis and the names of a summary must be set before",
    );

    let mut dropping = SufficientStats::new().missing(Missing::Drop);
    dropping.add(&[f64::NAN], &[1.0]).unwrap();
    assert!(
        Ols::new()
            .fit_stats(&of(dropping, &X))
            .unwrap()
            .to_string()
            .contains("5 observations (1 row left out for a missing value)")
    );
}

#[test]
fn the_noisy_slopes_of_the_first_rows_do_not_set_the_route() {
    let (kappa, noise) = (10_f64.powf(3.874_245_610_418_784_6), 10_f64.powf(-3.006_857_249_234_35));
    let recipe = Synthetic {
        kappa,
        noise,
        decades: 3.0,
        order: Order::Sorted,
        seed: 1_763_588_066_579_559_063,
        ..Synthetic::easy(4000, 3)
    };
    let data = recipe.generate();
    let [mut late, early] =
        [3300..4000, 0..3300].map(|rows| summarise(SufficientStats::new(), &data, rows, 1));
    late.merge(&early).unwrap();
    let accuracy = Ols::new().fit_stats(&late).unwrap().accuracy();
    assert!(accuracy.digits >= 12.0, "{accuracy:?}");
}
