//! Data that are awkward but ordinary: none is refused, and each fit is at its optimum.

use linreg::{Estimator, Fit, Huber, Mm, Model, Quantile};
use linreg_tests::{Data, Draws};

use super::outliers::{assert_stationary, median_size};
use super::{check_loss, residuals};
use crate::awkward::for_each_case;
use crate::support::*;

fn fits<E: Estimator>(model: Model<E>, data: &Data) -> Vec<Fit<E::Details>> {
    let fit = |model: Model<E>| {
        model.fit(&data.view(), &data.y).unwrap_or_else(|error| panic!("{error}: {model}"))
    };
    on_each_backend(model).into_iter().map(fit).collect()
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}

#[test]
fn no_step_lowers_the_check_loss() {
    for_each_case(100, |case, seed| {
        let (data, mut draws) = (&case.data, Draws::new(seed));
        let quantile = draws.one_of(&[0.01, 0.2, 0.25, 0.5, 0.75, 0.95]);
        for fit in fits(Quantile::new(quantile), data) {
            let (residuals, size) = (residuals(&fit, data), largest(&data.y));
            let least = check_loss(&residuals, quantile);
            for _ in 0..20 {
                let column = data.column(draws.permutation(data.ncols())[0]);
                let centred = Vec::from_iter(column.iter().map(|x| x - column[0]));
                let [level, slope] = [1.0, largest(&centred).max(1e-9).recip()]
                    .map(|unit| 1e-3 * size * unit * draws.normal());
                let moved = residuals.iter().zip(centred).map(|(r, x)| r - level - slope * x);
                assert!(check_loss(&Vec::from_iter(moved), quantile) >= least - 1e-9 * size);
            }
            assert!(!fit.std_errors().iter().any(|error| error.is_infinite()), "{fit}");
        }
    });
}

#[test]
fn huber_finds_its_scale_and_the_backends_agree_to_the_digits_claimed() {
    for_each_case(100, |case, _| {
        let (data, all) = (&case.data, fits(Huber::new(), &case.data));
        let terms = |fit: &Fit<_>| -> Vec<f64> {
            let spreads = scales(data, &vec![1.0; data.y.len()], true);
            fit.slopes().iter().zip(spreads).map(|(slope, spread)| slope * spread).collect()
        };
        for fit in &all {
            let (implied, size) = (median_size(&residuals(fit, data)) / 0.6745, largest(&data.y));
            assert!((fit.scale() - implied).abs() <= 1e-9 * size, "{fit}");
            if fit.scale() > 1e-6 * size {
                assert_stationary(fit, data, 1e-7);
            }
            if fit.scale() > 0.0 && !fit.to_string().contains("the same loss") {
                let gaps =
                    Vec::from_iter(terms(fit).iter().zip(terms(&all[0])).map(|(a, b)| a - b));
                let error = 10_f64.powf(-fit.digits()) + 10_f64.powf(-all[0].digits());
                assert!(
                    largest(&gaps) <= error * size.max(largest(&terms(fit))),
                    "{fit}\n{}",
                    all[0]
                );
            }
        }
    });
}

#[test]
fn mm_is_stationary_or_exact() {
    for_each_case(100, |case, _| {
        let data = &case.data;
        for fit in fits(Mm::new().subsamples(50), data) {
            if fit.scale() == 0.0 {
                let weights = fit.robustness_weights(&data.view(), &data.y).unwrap();
                assert!(
                    2.0 * weights.iter().sum::<f64>() >= (data.y.len() + fit.rank()) as f64,
                    "{fit}"
                );
            } else {
                assert!(fit.scale() > 1e-9 * largest(&data.y), "{fit}");
                assert_stationary(&fit, data, 1e-7);
            }
        }
    });
}
