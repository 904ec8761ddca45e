//! NIST's certified values, and the diabetes data.

use linreg::{Error, Ols, Ridge, Weighted};
use linreg_tests::{Data, Reference, diabetes, nist};

use crate::support::{
    assert_digits, assert_promises, assert_statistics, every_way, everywhere, ols,
};

#[test]
fn every_nist_coefficient_has_13_digits() {
    for problem in nist() {
        for model in everywhere(problem.model()) {
            let fit = model.fit(&problem.x, &problem.y).unwrap();
            assert!(
                problem.digits(fit.coefficients()) >= 13.0,
                "{}: {} by {model:?}",
                problem.name,
                problem.digits(fit.coefficients())
            );
            assert!(problem.std_error_digits(&fit) >= 10.0, "{}\n{fit}", problem.name);
            assert_digits(
                &[fit.residual_std_error(), fit.r_squared()],
                &[problem.residual_std_error, problem.r_squared],
                10.0,
            );
        }
    }
}

#[test]
fn nist_keeps_its_digits_at_any_number_of_rows_and_in_any_order() {
    for problem in nist() {
        let count = problem.y.len();
        for (copies, step) in [(1, count - 1), (1, 13), (2, 1), (700, 1), (700, 0)] {
            let source = |i: usize| if step == 0 { i / copies } else { i * step % count };
            let (x, y): (Vec<_>, Vec<_>) = (0..count * copies)
                .map(|i| (&problem.x[source(i)][..], problem.y[source(i)]))
                .unzip();
            for model in everywhere(problem.model()) {
                let fit = model.fit(&x, &y).unwrap();
                let digits = problem.digits(fit.coefficients());
                assert!(
                    digits >= 13.0,
                    "{} × {copies}: {digits} digits, {:?}",
                    problem.name,
                    fit.accuracy()
                );
            }
        }
    }
}

#[test]
fn no_method_claims_more_digits_than_it_has_on_nist() {
    for problem in nist() {
        let data = Data::new(problem.x.concat(), problem.y.clone());
        let exact = Reference {
            degree: problem.degree,
            intercept: problem.intercept,
            ..Reference::new(&data)
        }
        .solve();
        for model in every_way(problem.model()) {
            match model.fit(&problem.x, &problem.y) {
                Ok(fit) => assert!(
                    fit.accuracy().digits <= exact.slope_digits(fit.slopes()),
                    "{}\n{fit}",
                    problem.name
                ),
                Err(error) => {
                    assert!(
                        matches!(error, Error::NoDigits { method: "Method::Cholesky", .. }),
                        "{error}"
                    );
                    assert_eq!(problem.name, "Filip");
                }
            }
        }
    }
}

#[test]
fn predictions_survive_cancelling_terms() {
    let filip = nist().into_iter().find(|problem| problem.name == "Filip").unwrap();
    for model in everywhere(filip.model()) {
        let fit = model.fit(&filip.x, &filip.y).unwrap();
        let rss: f64 = fit
            .residuals(&filip.x, &filip.y)
            .unwrap()
            .iter()
            .map(|residual| residual * residual)
            .sum();
        assert_digits(&[(rss / 71.0).sqrt()], &[filip.residual_std_error], 12.0);
    }
}

#[test]
fn diabetes_matches_high_precision() {
    let data = diabetes();
    let exact = Reference::new(&data).solve();
    for model in everywhere(Ols::new()) {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        assert_promises(&fit, &exact);
        assert_statistics(&fit, &exact);
    }
    for model in ols() {
        assert_digits(
            model.fit(&data.view(), &data.y).unwrap().coefficients(),
            &exact.coefficients,
            10.0,
        );
    }
    let weights: Vec<f64> = data.rows().map(|row| row[2]).collect();
    for (lambda, penalize_intercept) in [(0.1, false), (1e5, false), (30.0, true)] {
        let exact = Reference {
            weights: Some(&weights),
            lambda,
            penalize_intercept,
            ..Reference::new(&data)
        }
        .solve();
        for model in every_way(Ridge::new(lambda).penalize_intercept(penalize_intercept)) {
            let fit = model.fit(&data.view(), &Weighted::precision(&data.y, &weights)).unwrap();
            assert_digits(fit.coefficients(), &exact.coefficients, 9.0);
            assert_digits(&[fit.rss()], &[exact.rss], 10.0);
        }
    }
}
