//! Real data, against quantreg, MASS and robustbase with their tolerances tightened.

use linreg::details::RobustDetails;
use linreg::{DesignMatrix, Estimator, Formula, Huber, Mm, Model, Quantile, Target, Weighted};
use linreg_io::Table;
use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
struct Case {
    file: String,
    formula: String,
    weights: Option<String>,
    quantiles: Vec<QuantileCase>,
    huber: RobustCase,
    mm: RobustCase,
}

/// The lists are empty where a fit is not unique.
#[derive(Default, Deserialize)]
#[serde(default)]
struct QuantileCase {
    quantile: f64,
    loss: f64,
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    p_values: Vec<f64>,
}

#[derive(Deserialize)]
struct RobustCase {
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    scale: f64,
    /// Those of the first rows.
    weights: Vec<f64>,
}

fn for_each_case(check: impl Fn(&Case, &Formula, &Table, &Weighted<'_>)) {
    let path = |file: &str| format!("{}/data/robust/{file}", env!("CARGO_MANIFEST_DIR"));
    let cases = std::fs::read(path("expected.json")).unwrap();
    for case in serde_json::from_slice::<Vec<Case>>(&cases).unwrap() {
        println!("{}: {}", case.file, case.formula);
        let (data, formula) =
            (linreg_io::read(path(&case.file)).unwrap(), Formula::new(&case.formula).unwrap());
        let target = formula.target(&data).unwrap();
        let y = linreg::Matrix::from(target.lend("y").unwrap().view());
        let ones = vec![1.0; data.nrows()];
        let column = |name| data.column(name).unwrap().numbers().unwrap();
        let weights = case.weights.as_deref().map_or(&ones[..], column);
        check(&case, &formula, &data, &Weighted::precision(y.as_slice(), weights));
    }
}

/// Each entry agrees to so many digits of its own.
#[track_caller]
fn assert_each(found: &[f64], truth: &[f64], digits: i32) {
    assert_eq!(found.len(), truth.len());
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= 10_f64.powi(-digits) * b.abs() + 1e-13;
    assert!(found.iter().zip(truth).all(agree), "found {found:?}\nexpected {truth:?}");
}

#[test]
fn quantiles_and_their_errors_are_those_of_quantreg() {
    for_each_case(|case, formula, data, y| {
        let quantiles = Vec::from_iter(case.quantiles.iter().map(|own| own.quantile));
        for model in on_each_backend(Quantile::new(0.5).formula(formula)) {
            for (fit, truth) in
                model.fit_quantiles(data, y, &quantiles).unwrap().iter().zip(&case.quantiles)
            {
                assert_each(&[fit.total_loss()], &[truth.loss], 11);
                if !truth.coefficients.is_empty() {
                    assert_each(fit.coefficients(), &truth.coefficients, 9);
                    // R takes 1.5e-8 off each row's gap between two fits, in any units.
                    assert_each(&fit.std_errors(), &truth.std_errors, 5);
                    // R subtracts a probability from 1, so a tiny p-value of its own has no digits.
                    let mut pairs = fit.p_values().into_iter().zip(&truth.p_values);
                    assert!(pairs.all(|(found, truth)| (found - truth).abs() < 1e-6), "{fit}");
                }
            }
        }
    });
}

#[track_caller]
fn assert_robust_fit<E: Estimator<Details = RobustDetails<E>>>(
    model: Model<E>,
    data: &Table,
    y: &impl Target,
    truth: &RobustCase,
) {
    for model in on_each_backend(model) {
        let fit = model.fit(data, y).unwrap();
        assert_each(&[fit.scale()], &[truth.scale], 9);
        assert_each(fit.coefficients(), &truth.coefficients, 8);
        assert_each(&fit.std_errors(), &truth.std_errors, 8);
        let weights = fit.robustness_weights(data, y).unwrap();
        assert_near(&weights[..truth.weights.len()], &truth.weights, 1e-8);
    }
}

#[test]
fn huber_is_rlm() {
    for_each_case(|case, formula, data, y| {
        assert_robust_fit(Huber::new().formula(formula), data, y, &case.huber);
    });
}

#[test]
fn mm_is_lmrob() {
    for_each_case(|case, formula, data, y| {
        assert_robust_fit(Mm::new().formula(formula), data, y, &case.mm);
    });
}
