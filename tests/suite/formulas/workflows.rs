//! A formula works with every model and every workflow, and so does its offset.

use linreg::basis::{Spline, Terms};
use linreg::kernel::Matern52;
use linreg::{
    AnyFit, AnyModel, Bayesian, Covariance, Derivatives, ElasticNet, Folds, Formula,
    GaussianProcess, Lasso, Lms, Loss, MEstimator, Minkowski, Missing, NamedColumns, Nnls, Ols,
    Pcr, Ridge, SufficientStats, Weighted, Window,
};

use super::*;
use crate::support::*;

const FORMULA: &str = "log(y) ~ sqrt(x) + v:h + offset(k/10)";

/// The design of `FORMULA`, its offset, and its target less that.
fn by_hand(rows: &Sample) -> (Vec<[f64; 3]>, Vec<f64>, Vec<f64>) {
    let all = 0..rows.y.len();
    let slope = |i: usize, level: &str| if rows.h[i] == level { rows.v[i] } else { 0.0 };
    let design = all.clone().map(|i| [rows.x[i].sqrt(), slope(i, "F"), slope(i, "m")]).collect();
    let offsets: Vec<f64> = rows.k.iter().map(|k| k / 10.0).collect();
    let targets = all.map(|i| rows.y[i].ln() - offsets[i]).collect();
    (design, offsets, targets)
}

fn sums(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

#[test]
fn every_model_fits_predicts_validates_and_saves_as_on_the_columns_written_out() {
    let models: [AnyModel; 10] = [
        Ols::new().into(),
        Ridge::auto().into(),
        Lasso::new(0.01).into(),
        ElasticNet::auto(0.5).into(),
        Nnls::new().into(),
        Pcr::new(2).into(),
        Minkowski::new(1.5).into(),
        Lms::new().into(),
        Bayesian::new().into(),
        GaussianProcess::new(Matern52::new(1.0, 1.0)).tune(false).into(),
    ];
    let (rows, folds) = (complete(), Folds::shuffled(4, 1));
    let ((design, offsets, targets), table) = (by_hand(&rows), rows.table());
    let formula = Formula::new(FORMULA).unwrap();
    for (model, backend) in models
        .iter()
        .flat_map(|model| linreg_tests::backends().into_iter().map(move |own| (model, own)))
    {
        let model = model.clone().backend(backend);
        let (fit, truth) =
            (model.fit_formula(FORMULA, &table).unwrap(), model.fit(&design, &targets).unwrap());
        let fit: AnyFit = serde_json::from_value(serde_json::to_value(fit).unwrap()).unwrap();
        let predictions = sums(&truth.predict(&design).unwrap(), &offsets);
        assert_near(&fit.predict(&table).unwrap(), &predictions, 1e-7);
        if let Some(distributions) = fit.predictive(&table).unwrap() {
            assert_near(
                &Vec::from_iter(distributions.iter().map(|own| own.mean())),
                &predictions,
                1e-7,
            );
        }
        let target = formula.target(&table).unwrap();
        let score = model.clone().formula(&formula).cross_validate(&table, &target, &folds);
        let truth = model.cross_validate(&design, &targets, &folds).unwrap();
        assert_digits(&score.unwrap().fold_errors, &truth.fold_errors, 6.0);
    }
}

#[test]
fn groups_windows_updates_and_diagnostics_follow_the_formula() {
    let (rows, formula) = (complete(), Formula::new(FORMULA).unwrap());
    let ((design, offsets, targets), table) = (by_hand(&rows), rows.table());
    let (model, target) = (Ols::new().formula(&formula), formula.target(&table).unwrap());

    let groups = model.fit_groups(&table, &target, &rows.g).unwrap();
    for ((_, fit), (_, truth)) in
        groups.into_iter().zip(Ols::new().fit_groups(&design, &targets, &rows.g).unwrap())
    {
        assert_digits(&fit.unwrap().std_errors(), &truth.unwrap().std_errors(), 11.0);
    }
    let rolling = model.fit_rolling(&table, &target, Window::last(30)).unwrap();
    let truth = Ols::new().fit_rolling(&design, &targets, Window::last(30)).unwrap();
    assert_digits(rolling.coefficients(80).unwrap(), truth.coefficients(80).unwrap(), 11.0);
    assert_digits(
        &[rolling.forecast(81).unwrap()],
        &[truth.forecast(81).unwrap() + offsets[81]],
        11.0,
    );

    let weights = cycling_weights(119);
    let (ours, theirs) =
        (Weighted::precision(&target, &weights), Weighted::precision(&targets, &weights));
    let fit = model.covariance(Covariance::Hc3).fit(&table, &ours).unwrap();
    let truth = Ols::new().covariance(Covariance::Hc3).fit(&design, &theirs).unwrap();
    assert_digits(&fit.std_errors(), &truth.std_errors(), 11.0);
    assert_digits(&[fit.score(&table, &ours).unwrap()], &[truth.r_squared()], 11.0);
    let (influence, known) =
        (fit.influence(&table, &ours).unwrap(), truth.influence(&design, &theirs).unwrap());
    assert_near(influence.cooks_distance(), known.cooks_distance(), 1e-11);
    let (test, known) =
        (fit.breusch_pagan(&table, &ours).unwrap(), truth.breusch_pagan(&design, &theirs).unwrap());
    assert_digits(&[test.statistic()], &[known.statistic()], 10.0);

    let (first, second) = (rows.rows(0..60), rows.rows(60..119));
    let mut posterior = Bayesian::new().fit_formula(FORMULA, &first.table()).unwrap();
    posterior.update(&second.table(), &formula.target(&second.table()).unwrap()).unwrap();
    assert_digits(posterior.mean(), Bayesian::new().fit(&design, &targets).unwrap().mean(), 8.0);
}

#[test]
fn an_online_fit_takes_a_formula_that_learns_nothing() {
    let formula = Formula::new("~ log(a) + offset(b)").unwrap();
    let mut online =
        Ols::new().names(["a", "b"]).formula(&formula).online(2, Window::expanding()).unwrap();
    for (a, b) in [(1.0_f64, 5.0), (2.0, -1.0), (7.0, 0.5)] {
        online.push(&[a, b], 3.0 + 2.0 * a.ln() + b).unwrap();
    }
    assert_digits(&[online.predict_row(&[1.0, 10.0]).unwrap()], &[13.0], 12.0);
    assert_says(online.push(&[0.0, 1.0], 1.0), "log(a) is not a finite number at row 0");
}

#[test]
fn a_loss_takes_an_offset_as_part_of_its_prediction() {
    #[derive(Debug)]
    struct Poisson;
    impl Loss for Poisson {
        fn at(&self, count: f64, log_mean: f64) -> Derivatives {
            let mean = log_mean.exp();
            Derivatives { value: mean - count * log_mean, slope: mean - count, curvature: mean }
        }
    }
    let table =
        NamedColumns::new().numbers("count", &[0.0, 7.0, 5.0]).numbers("years", &[0.1, 1.9, 2.0]);
    let fit = MEstimator::new(Poisson).fit_formula("count ~ offset(log(years))", &table).unwrap();
    assert_digits(fit.coefficients(), &[3_f64.ln()], 12.0);
}

#[test]
fn a_formula_joins_other_terms_and_each_fold_learns_its_own_knots() {
    let (rows, folds) = (complete(), Folds::shuffled(3, 2));
    let terms =
        Terms::new().basis("z", Spline::natural(3)).formula(&Formula::new("~ log(x) + h").unwrap());
    let fit = Ols::new().basis(terms).fit(&rows.table(), &rows.y).unwrap();
    assert_eq!(fit.names(), ["intercept", "spline1(z)", "spline2(z)", "log(x)", "h[m]"]);

    let formula = Formula::new("y ~ bs(x, df = 6)").unwrap();
    let score =
        Ols::new().formula(&formula).cross_validate(&rows.table(), &rows.y, &folds).unwrap();
    let error = |(training, test): (Vec<usize>, Vec<usize>)| {
        let (training, test) = (rows.rows(training), rows.rows(test));
        let fit = Ols::new().fit_formula(formula.text(), &training.table()).unwrap();
        let residuals = fit.residuals(&test.table(), &test.y).unwrap();
        residuals.iter().map(|residual| residual * residual).sum::<f64>() / test.y.len() as f64
    };
    assert_digits(
        &score.fold_errors,
        &Vec::from_iter(folds.split(119).unwrap().into_iter().map(error)),
        9.0,
    );
}

#[test]
fn rows_without_a_cluster_still_count_towards_a_scale() {
    let rows = complete();
    let ids = Vec::from_iter((0..119).map(|i| (i >= 20).then_some(i % 9)));
    let model = Ols::new().missing(Missing::Drop);
    let all = model.fit_formula("y ~ scale(x)", &rows.table()).unwrap();
    let fit = model
        .covariance(Covariance::cluster(&ids))
        .fit_formula("y ~ scale(x)", &rows.table())
        .unwrap();
    assert_eq!(fit.design_matrix(&rows.table()), all.design_matrix(&rows.table()));
    assert!(fit.to_string().contains("99 observations (20 rows left out for a missing value)"));
}

#[test]
fn summaries_of_other_targets_do_not_merge() {
    let rows = complete();
    let summary = |text: &str| {
        let formula = Formula::new(text).unwrap();
        let mut stats = SufficientStats::new().formula(&formula);
        stats.add(&rows.table(), &formula.target(&rows.table()).unwrap()).unwrap();
        stats
    };
    assert_says(
        summary("y ~ x").merge(&summary("log(y) ~ x")),
        "the other summary has another basis",
    );
    let mut twice = summary("y ~ 0 + x:g");
    twice.merge(&summary("y ~ x:g - 1")).unwrap();
    let truth = Ols::new().fit_formula("y ~ 0 + x:g", &rows.table()).unwrap();
    assert_digits(Ols::new().fit_stats(&twice).unwrap().coefficients(), truth.coefficients(), 12.0);
}
