//! A loss of the user's own gets fitting, errors, groups, cross-validation and saving.

use linreg::basis::Terms;
use linreg::{
    Covariance, Derivatives, ErrorKind, Folds, Loss, MEstimator, MEstimatorFit, Missing,
    NamedColumns, Ols, Weighted,
};
use linreg_tests::{diabetes, grunfeld};

use crate::support::*;

/// Half the Poisson deviance, with the log link.
#[derive(Debug)]
struct Poisson;

impl Loss for Poisson {
    fn at(&self, count: f64, log_mean: f64) -> Derivatives {
        let mean = log_mean.exp();
        let surprise = if count > 0.0 { count * (count.ln() - log_mean) } else { 0.0 };
        Derivatives { value: surprise - (count - mean), slope: mean - count, curvature: mean }
    }

    fn check(&self, count: f64) -> Result<(), &'static str> {
        if count >= 0.0 { Ok(()) } else { Err("a count") }
    }

    fn start(&self, mean: f64) -> f64 {
        mean.ln()
    }

    fn is_likelihood(&self) -> bool {
        true
    }
}

#[derive(Debug)]
struct Squared;

impl Loss for Squared {
    fn at(&self, target: f64, prediction: f64) -> Derivatives {
        let error = prediction - target;
        Derivatives { value: error * error, slope: 2.0 * error, curvature: 2.0 }
    }
}

const TREATED: [f64; 8] = [0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0];
/// The totals are 20 of 5 rows, and 45 of 3.
const COUNTS: [f64; 8] = [2.0, 0.0, 7.0, 5.0, 6.0, 11.0, 20.0, 14.0];

#[test]
fn two_rates_have_their_closed_form_at_any_size() {
    for model in everywhere(MEstimator::new(Poisson)) {
        for size in [1e-9, 1.0, 1e9] {
            let fit = model.fit(&TREATED, &COUNTS.map(|count| size * count)).unwrap();
            assert_digits(fit.coefficients(), &[(4.0 * size).ln(), 3.75_f64.ln()], 12.0);
            let errors =
                [1.0 / 20.0, 1.0 / 20.0 + 1.0 / 45.0].map(|variance| (variance / size).sqrt());
            assert_digits(&fit.std_errors(), &errors, 10.0);
            assert_digits(&[fit.wald(&["x1"]).unwrap().p_value()], &fit.p_values()[1..], 8.0);
            assert_eq!((fit.test_df(), fit.nobs()), (f64::INFINITY, 8.0));
        }
    }
}

#[test]
fn a_squared_loss_is_least_squares_under_every_covariance_and_weight() {
    let panel = grunfeld();
    let (x, weights) = (panel.table(), cycling_weights(panel.invest.len()));
    let terms = || Terms::new().linear("value").linear("capital");
    let kinds =
        [Covariance::Hc0, Covariance::Hc1, Covariance::Hc3, Covariance::cluster(&panel.firm)];
    for y in [Weighted::precision, Weighted::counts, Weighted::sigmas]
        .map(|weighted| weighted(&panel.invest, &weights))
    {
        for kind in &kinds {
            let truth = Ols::new().basis(terms()).covariance(kind.clone()).fit(&x, &y).unwrap();
            for model in on_each_backend(MEstimator::new(Squared)) {
                let fit = model.basis(terms()).covariance(kind.clone()).fit(&x, &y).unwrap();
                assert_digits(fit.coefficients(), truth.coefficients(), 11.0);
                assert_digits(fit.covariance().as_slice(), truth.covariance().as_slice(), 9.0);
                assert_digits(
                    &[fit.total_loss(), fit.rss(), fit.test_df()],
                    &[truth.rss(), truth.rss(), truth.test_df()],
                    10.0,
                );
            }
        }
    }
}

#[test]
fn the_scores_vanish_and_the_sandwich_is_made_of_them() {
    let data = diabetes();
    for model in everywhere(MEstimator::new(Poisson)) {
        let fit = model.covariance(Covariance::Hc0).fit(&data.view(), &data.y).unwrap();
        let means: Vec<f64> =
            fit.predict(&data.view()).unwrap().iter().map(|log| log.exp()).collect();
        // At the minimum, least squares of the working residuals finds nothing, with the same errors.
        let working: Vec<f64> = data.y.iter().zip(&means).map(|(y, mean)| y / mean - 1.0).collect();
        let step = Ols::new()
            .covariance(Covariance::Hc0)
            .fit(&data.view(), &Weighted::precision(&working, &means))
            .unwrap();
        assert!(step.t_values().iter().all(|t| t.abs() < 1e-9));
        assert_digits(&fit.std_errors(), &step.std_errors(), 9.0);
        assert!(fit.digits() > 10.0);
    }
}

#[test]
fn groups_and_folds_are_fresh_fits() {
    let (data, model, folds) = (diabetes(), MEstimator::new(Poisson), Folds::shuffled(4, 1));
    let bmi: Vec<f64> = data.rows().map(|row| row[2]).collect();
    let fit_to = |rows: &[usize]| model.fit(&pick(&bmi, rows), &pick(&data.y, rows)).unwrap();
    let sexes: Vec<bool> = data.rows().map(|row| row[1] == 2.0).collect();
    for (sex, fit) in model.fit_groups(&bmi, &data.y, &sexes).unwrap() {
        let rows: Vec<usize> = (0..sexes.len()).filter(|&i| sexes[i] == sex).collect();
        assert_digits(&fit.unwrap().std_errors(), &fit_to(&rows).std_errors(), 10.0);
    }
    let mean_loss = |(training, test): (Vec<usize>, Vec<usize>)| {
        let predictions = fit_to(&training).predict(&pick(&bmi, &test)).unwrap();
        let losses = test.iter().zip(predictions).map(|(&i, log)| Poisson.at(data.y[i], log).value);
        losses.sum::<f64>() / test.len() as f64
    };
    let truth: Vec<f64> = folds.split(bmi.len()).unwrap().into_iter().map(mean_loss).collect();
    assert_digits(&model.cross_validate(&bmi, &data.y, &folds).unwrap().fold_errors, &truth, 10.0);
}

#[test]
fn a_learning_curve_scores_the_loss() {
    let model = MEstimator::new(Poisson);
    let curve = model.learning_curve(&TREATED, &COUNTS, &[0.0, 1.0], &[3.0, 9.0], &[8]).unwrap();
    let fitted = |treated: f64| if treated == 0.0 { 4_f64.ln() } else { 15_f64.ln() };
    let loss = |treated: f64, count: f64| Poisson.at(count, fitted(treated)).value;
    let training: f64 = TREATED.iter().zip(COUNTS).map(|(&x, count)| loss(x, count)).sum();
    assert_digits(&curve.training_errors, &[training / 8.0], 11.0);
    assert_digits(&curve.test_errors, &[(loss(0.0, 3.0) + loss(1.0, 9.0)) / 2.0], 11.0);
}

#[test]
fn dropped_rows_and_aliased_columns_change_nothing_else_and_the_fit_saves() {
    let twice = TREATED.map(|x| 2.0 * x);
    let x = NamedColumns::new().numbers("treated", &TREATED).numbers("twice", &twice);
    let mut counts = COUNTS;
    counts[1] = f64::NAN;
    let fit = MEstimator::new(Poisson).missing(Missing::Drop).fit(&x, &counts).unwrap();
    let fit: MEstimatorFit = serde_json::from_value(serde_json::to_value(fit).unwrap()).unwrap();
    assert_eq!((fit.aliased(), fit.nobs()), (vec!["treated", "twice"], 7.0));
    assert_digits(&[fit.intercept(), fit.std_errors()[0]], &[5_f64.ln(), 0.05_f64.sqrt()], 10.0);
    assert_digits(&[fit.predict_row(&[1.0, 2.0]).unwrap()], &[15_f64.ln()], 12.0);
}

#[test]
fn a_bad_target_and_a_loss_with_no_minimum_are_errors() {
    let model = MEstimator::new(Poisson);
    assert_says(model.fit(&X, &[1.0, 2.0, -3.0, 4.0, 5.0]), "y[2, 0] is -3.0; expected a count");
    let none_untreated = [0.0, 0.0, 0.0, 0.0, 0.0, 11.0, 20.0, 14.0];
    assert_eq!(model.fit(&TREATED, &none_untreated).unwrap_err().kind(), ErrorKind::NotConverged);
    assert_says(
        MEstimator::new(Squared).covariance(Covariance::Classical).fit(&X, &Y),
        "Covariance::Classical needs a loss",
    );
}

#[test]
fn an_outlier_of_any_size_has_the_same_pull_under_a_robust_loss() {
    #[derive(Debug)]
    struct PseudoHuber;

    impl Loss for PseudoHuber {
        fn at(&self, target: f64, prediction: f64) -> Derivatives {
            let (error, root) = (prediction - target, (prediction - target).hypot(1.0));
            Derivatives { value: root - 1.0, slope: error / root, curvature: root.powi(-3) }
        }
    }

    // Four equal errors e balance the outlier's slope of 1 where 4e/√(1 + e²) = 1.
    let truth = [1.0 + 15_f64.sqrt().recip(), 2.0];
    for outlier in [1e9, 1e13, 1e16, 1e20, 9.97e36, 1e100] {
        let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [1.0, 3.0, outlier, 7.0, 9.0]);
        let fit = MEstimator::new(PseudoHuber).fit(&x, &y).unwrap();
        let found = fit.coefficients();
        assert!(found.iter().zip(truth).all(|(a, b)| (a - b).abs() < 1e-9), "{outlier}: {found:?}");
    }
}
