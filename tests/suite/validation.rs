//! Cross-validation and learning curves, against refitting by brute force.

use linreg::{
    Bayesian, ElasticNet, Estimator, Folds, Lasso, Minkowski, Missing, Model, Nnls, Ols, Pcr,
    Ridge, Weighted,
};
use linreg_tests::{Data, Synthetic};

use crate::support::*;

/// The weighted mean squared error on `test` of a fresh fit to `training`.
fn refit<E: Estimator>(
    model: &Model<E>,
    data: &Data,
    weights: &[f64],
    training: &[usize],
    test: &[usize],
) -> f64 {
    let (some, others) = (data.subset(training), data.subset(test));
    let fit =
        model.fit(&some.view(), &Weighted::precision(&some.y, &pick(weights, training))).unwrap();
    weighted_mean(
        fit.residuals(&others.view(), &others.y).unwrap().iter().map(|r| r * r),
        &pick(weights, test),
    )
}

fn schemes(nrows: usize) -> [Folds; 3] {
    [
        Folds::shuffled(4, 9),
        Folds::grouped(
            &(0..nrows).map(|row| format!("g{}", row * row % 11)).collect::<Vec<_>>(),
            3,
        ),
        Folds::forward(3),
    ]
}

#[test]
fn curves_equal_refitting_on_each_training_set() {
    let lambdas = [0.01, 3.0, 0.2];
    for data in [Synthetic::typical(61, 5).generate(), Synthetic::easy(23, 135).generate()] {
        let (nrows, weights) = (data.y.len(), cycling_weights(data.y.len()));
        let y = Weighted::precision(&data.y, &weights);
        for folds in schemes(nrows) {
            let splits = folds.split(nrows).unwrap();
            let shares: Vec<f64> =
                splits.iter().map(|(_, test)| pick(&weights, test).iter().sum()).collect();
            macro_rules! check {
                ($among:expr, $one:expr) => {
                    for model in on_each_backend(
                        $among.standardize(true).folds(folds.clone()).one_standard_error(),
                    ) {
                        let fit = model.fit(&data.view(), &y).unwrap();
                        let curve = fit.curve().unwrap();
                        for (score, lambda) in curve.scores().iter().zip(lambdas) {
                            let one = $one(lambda).standardize(true);
                            let errors: Vec<f64> = splits
                                .iter()
                                .map(|(training, test)| {
                                    refit(&one, &data, &weights, training, test)
                                })
                                .collect();
                            let mean = weighted_mean(errors.iter().copied(), &shares);
                            let variance = weighted_mean(
                                errors.iter().map(|error| (error - mean).powi(2)),
                                &shares,
                            );
                            assert_digits(&score.fold_errors, &errors, 9.0);
                            assert_digits(
                                &[score.error, score.std_error],
                                &[mean, (variance / (errors.len() - 1) as f64).sqrt()],
                                8.0,
                            );
                        }
                        let best = curve
                            .scores()
                            .iter()
                            .min_by(|a, b| a.error.total_cmp(&b.error))
                            .unwrap();
                        let within = lambdas
                            .iter()
                            .zip(curve.errors())
                            .filter(|(_, error)| *error <= best.error + best.std_error);
                        assert_eq!(
                            fit.penalty().lambda,
                            within.map(|(&lambda, _)| lambda).fold(0.0, f64::max)
                        );
                    }
                };
            }
            check!(Ridge::among(lambdas), Ridge::new);
            check!(Lasso::among(lambdas), Lasso::new);
            check!(ElasticNet::among(lambdas, 0.5), |lambda| ElasticNet::new(lambda, 0.5));
        }
    }
}

fn check_model<E: Estimator>(model: Model<E>) {
    let (data, weights) = (Synthetic::typical(90, 4).generate(), cycling_weights(90));
    let (y, folds) = (Weighted::precision(&data.y, &weights), Folds::shuffled(5, 2));
    let truth: Vec<f64> = folds
        .split(90)
        .unwrap()
        .iter()
        .map(|(training, test)| refit(&model, &data, &weights, training, test))
        .collect();

    let (sizes, test): (_, Vec<usize>) = ([12, 13, 40, 60], (60..90).collect());
    let (others, their_weights) = (data.subset(&test), pick(&weights, &test));
    let prefixes = sizes.map(|size| (0..size).collect::<Vec<_>>());
    for model in on_each_backend(model.clone()) {
        assert_digits(
            &model.cross_validate(&data.column_major(), &y, &folds).unwrap().fold_errors,
            &truth,
            7.0,
        );
        let curve = model
            .learning_curve(
                &data.view(),
                &y,
                &others.view(),
                &Weighted::precision(&others.y, &their_weights),
                &sizes,
            )
            .unwrap();
        assert_digits(
            &curve.training_errors,
            &prefixes.each_ref().map(|rows| refit(&model, &data, &weights, rows, rows)),
            7.0,
        );
        assert_digits(
            &curve.test_errors,
            &prefixes.each_ref().map(|rows| refit(&model, &data, &weights, rows, &test)),
            7.0,
        );
    }
}

#[test]
fn any_model_is_scored_as_if_refitted() {
    check_model(Ols::new());
    check_model(Ols::new().intercept(false).method(linreg::Method::Qr));
    check_model(Ridge::auto());
    check_model(Ridge::auto().generalized());
    check_model(Lasso::auto());
    check_model(Nnls::new());
    check_model(Pcr::new(2));
    check_model(Minkowski::new(1.0));
    check_model(Bayesian::new());
}

#[test]
fn folds_cover_the_rows_and_respect_groups_and_time() {
    let [shuffled, grouped, forward] = schemes(23).map(|folds| folds.split(23).unwrap());
    for splits in [&shuffled, &grouped] {
        let mut tested: Vec<usize> = splits.iter().flat_map(|(_, test)| test.clone()).collect();
        tested.sort_unstable();
        assert_eq!(tested, (0..23).collect::<Vec<_>>());
        assert!(splits.iter().all(|(training, test)| training.len() + test.len() == 23
            && !training.iter().any(|row| test.contains(row))));
    }
    assert!(shuffled.iter().all(|(_, test)| (5..=6).contains(&test.len())));
    assert!(grouped.iter().all(|(training, test)| {
        training.iter().all(|a| test.iter().all(|b| a * a % 11 != b * b % 11))
    }));
    assert_eq!(
        forward,
        [8, 13, 18].map(|start| ((0..start).collect(), (start..start + 5).collect()))
    );
    assert_ne!(Folds::shuffled(4, 10).split(23).unwrap(), shuffled);
}

/// `rand` may change its shuffle between versions, and with it the λ of every `Lasso::auto()`.
#[test]
fn a_seed_gives_the_folds_that_it_always_has() {
    let splits = Folds::shuffled(3, 7).split(9).unwrap();
    let tested: Vec<Vec<usize>> = splits.into_iter().map(|(_, test)| test).collect();
    assert_eq!(tested, [[2, 3, 4], [5, 7, 8], [0, 1, 6]]);
}

#[test]
fn dropped_rows_leave_the_folds_as_if_they_were_never_there() {
    let clean = Synthetic::easy(40, 3).generate();
    let rows: Vec<usize> =
        (0..40).flat_map(|row| vec![row; 1 + usize::from(row % 9 == 0)]).collect();
    let mut dirty = clean.subset(&rows);
    (1..rows.len()).filter(|&i| rows[i] == rows[i - 1]).for_each(|i| dirty.x[3 * i + 1] = f64::NAN);
    let targets: Vec<[f64; 2]> = dirty.y.iter().map(|&y| [-3.0 * y, y]).collect();
    for (ours, theirs) in [
        (Folds::shuffled(5, 1), Folds::shuffled(5, 1)),
        (
            Folds::grouped(&rows.iter().map(|row| row % 7).collect::<Vec<_>>(), 3),
            Folds::grouped(&(0..40).map(|row| row % 7).collect::<Vec<_>>(), 3),
        ),
    ] {
        assert_says(Ols::new().cross_validate(&dirty.view(), &dirty.y, &ours), "x[1, 1] is NaN");
        let fits = Lasso::auto()
            .folds(ours)
            .missing(Missing::Drop)
            .fit_many(&dirty.view(), &targets)
            .unwrap();
        let truth = Lasso::auto().folds(theirs).fit(&clean.view(), &clean.y).unwrap();
        assert_digits(&fits[1].curve().unwrap().errors(), &truth.curve().unwrap().errors(), 10.0);
        assert_near(fits[1].coefficients(), truth.coefficients(), 1e-11);
    }
}

#[test]
fn impossible_folds_and_sizes_are_named() {
    let fit = |folds| Lasso::auto().folds(folds).fit(&X, &Y);
    assert_says(
        fit(Folds::shuffled(6, 0)),
        "folds is 6; expected 2 to 5, the number of usable rows",
    );
    assert_says(fit(Folds::shuffled(1, 0)), "folds is 1");
    assert_says(fit(Folds::forward(usize::MAX)), "folds is 18446744073709551615; expected 1 to 4");
    assert_says(
        fit(Folds::grouped(&[1, 1, 2, 2, 1], 3)),
        "folds is 3; expected 2 to 2, the number of groups",
    );
    assert_says(fit(Folds::grouped(&[1, 2], 2)), "ids has 2 entries; expected 5");
    assert_says(Ols::new().learning_curve(&X, &Y, &X, &Y, &[3, 3]), "a size is 3; expected 4 to 5");
    assert_says(Ols::new().learning_curve(&X, &Y, &X, &Y, &[6]), "a size is 6; expected 1 to 5");
}
