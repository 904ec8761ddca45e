//! Paths, leave-one-out, penalties for each column, and principal components.

use linreg::basis::{Gaussian, Polynomial, Spline};
use linreg::{Matrix, Missing, Ols, Pcr, Ridge, RidgeFit, Weighted};
use linreg_tests::{Data, Reference, Synthetic, diabetes, expected, nist};
use proptest::prelude::*;

use crate::support::*;

/// Tall, with about as many columns as rows, and wide.
const SHAPES: [(usize, usize); 3] = [(45, 6), (14, 20), (16, 140)];

/// Ridge with the penalty λ·Σ(scale·slope)², in exact arithmetic but for the division.
fn exact_slopes(
    data: &Data,
    weights: &[f64],
    (lambda, scales): (f64, &[f64]),
    intercept: bool,
) -> Vec<f64> {
    let x = data.rows().flat_map(|row| row.iter().zip(scales).map(|(value, scale)| value / scale));
    let scaled = Data::new(x.collect(), data.y.clone());
    let exact =
        Reference { weights: Some(weights), lambda, intercept, ..Reference::new(&scaled) }.solve();
    exact.coefficients[usize::from(intercept)..].to_vec()
}

fn times(slopes: &[f64], scales: &[f64]) -> Vec<f64> {
    slopes.iter().zip(scales).map(|(slope, scale)| slope * scale).collect()
}

#[test]
fn standardised_and_unequal_penalties_are_exact() {
    for ((nrows, ncols), intercept) in SHAPES.into_iter().zip([true, false, true]) {
        let (data, weights) = (
            in_other_units(&Synthetic::easy(nrows, ncols).generate(), 1.0),
            cycling_weights(nrows),
        );
        let factors: Vec<f64> =
            (0..ncols).map(|j| [1.0, 4.0, 0.25][j % 3] * f64::from(j != 1)).collect();
        let own = scales(&data, &weights, intercept);
        let penalised = times(
            &own,
            &factors.iter().map(|factor| factor.sqrt().max(0.5_f64.powi(60))).collect::<Vec<_>>(),
        );
        let truth: Vec<f64> = exact_slopes(&data, &weights, (3.0, &penalised), intercept)
            .iter()
            .zip(&penalised)
            .map(|(slope, scale)| slope / scale)
            .collect();
        for model in everywhere(
            Ridge::new(3.0).standardize(true).penalty_factors(&factors).intercept(intercept),
        ) {
            let fit = model.fit(&data.view(), &Weighted::precision(&data.y, &weights)).unwrap();
            assert_near(&times(fit.slopes(), &own), &times(&truth, &own), 1e-12);
        }
    }
}

#[test]
fn a_path_equals_its_fits_even_with_units_far_apart() {
    let lambdas = [1e-3, 1e12, 0.0, 1.0, 1e5];
    for (nrows, ncols) in SHAPES {
        let plain = Synthetic::easy(nrows, ncols).generate();
        for (data, variant) in [&plain, &in_other_units(&plain, 1e3)]
            .into_iter()
            .flat_map(|data| (0..4).map(move |variant| (data, variant)))
        {
            let options = |model: Ridge| {
                model
                    .standardize(variant == 1)
                    .intercept(variant != 2)
                    .penalize_intercept(variant == 3)
            };
            for (model, backend) in on_each_backend(options(Ridge::among(lambdas)))
                .into_iter()
                .zip(linreg_tests::backends())
            {
                let (path, own) = (
                    model.path(&data.view(), &data.y).unwrap(),
                    scales(data, &vec![1.0; nrows], true),
                );
                assert_eq!(path.lambdas(), lambdas);
                for fit in &path {
                    let alone = options(Ridge::new(fit.penalty()))
                        .backend(&backend)
                        .fit(&data.view(), &data.y)
                        .unwrap();
                    let parts = |fit: &RidgeFit| {
                        [times(fit.slopes(), &own), vec![fit.intercept(), fit.rms_error()]].concat()
                    };
                    assert_near(&parts(fit), &parts(&alone), 1e-9);
                    assert!(
                        (fit.effective_dof() - alone.effective_dof()).abs() < 1e-8,
                        "{nrows} {variant} {:?}",
                        fit.penalty()
                    );
                }
            }
        }
    }
}

#[test]
fn effective_degrees_of_freedom_are_the_trace_of_the_hat_matrix() {
    assert_close(&[Ridge::new(10.0).fit(&X, &Y).unwrap().effective_dof()], &[1.5]);
    for (nrows, ncols) in SHAPES {
        let data = Synthetic::typical(nrows, ncols.min(nrows)).generate();
        let data = if ncols > nrows { Synthetic::easy(nrows, ncols).generate() } else { data };
        for model in [
            Ridge::new(7.0),
            Ridge::new(7.0).intercept(false),
            Ridge::new(7.0).penalize_intercept(true),
            Ridge::new(7.0).standardize(true),
        ] {
            let hat = model
                .fit_many(&data.view(), &Matrix::identity(nrows))
                .unwrap()
                .predict(&data.view())
                .unwrap();
            let (fit, trace) = (
                model.fit(&data.view(), &data.y).unwrap(),
                (0..nrows).map(|i| hat[(i, i)]).sum::<f64>(),
            );
            assert_digits(
                &[fit.effective_dof(), fit.gcv()],
                &[trace, fit.rss() / nrows as f64 / (1.0 - trace / nrows as f64).powi(2)],
                9.0,
            );
        }
    }
}

/// Refits without one observation of each row in turn.
fn brute_force(model: &Ridge, data: &Data, weights: &[f64], are_counts: bool) -> Vec<f64> {
    let residual = |row: usize| {
        let mut fewer = weights.to_vec();
        fewer[row] = if are_counts { fewer[row] - 1.0 } else { 0.0 };
        let fit = model.fit(&data.view(), &Weighted::precision(&data.y, &fewer)).unwrap();
        fit.residuals(&data.subset(&[row]).view(), &[data.y[row]]).unwrap()[0]
    };
    (0..data.y.len()).map(residual).collect()
}

#[test]
fn leave_one_out_equals_refitting() {
    let lambdas = [1e-9, 0.3, 200.0];
    for ((nrows, ncols), variant) in
        SHAPES.into_iter().flat_map(|shape| (0..5).map(move |variant| (shape, variant)))
    {
        let (data, weights) = (Synthetic::easy(nrows, ncols).generate(), cycling_weights(nrows));
        let factors: Vec<f64> =
            (0..ncols).map(|j| if variant == 4 { j.min(3) as f64 } else { 1.0 }).collect();
        let options = |model: Ridge| model.intercept(variant != 1).penalize_intercept(variant == 2);
        let y = if variant == 3 {
            Weighted::counts(&data.y, &weights)
        } else {
            Weighted::precision(&data.y, &weights)
        };

        // The scales stay those of all rows.
        let own = scales(&data, &weights, variant != 1);
        let fixed = times(&factors, &times(&own, &own));
        let truths = lambdas.map(|lambda| {
            brute_force(
                &options(Ridge::new(lambda)).penalty_factors(&fixed),
                &data,
                &weights,
                variant == 3,
            )
        });
        for model in on_each_backend(
            options(Ridge::among(lambdas)).standardize(true).penalty_factors(&factors),
        ) {
            let fit = model.fit(&data.view(), &y).unwrap();
            let errors = truths.each_ref().map(|truth| {
                weighted_mean(truth.iter().map(|residual| residual * residual), &weights)
            });
            assert_near(&fit.curve().unwrap().errors(), &errors, 1e-9);
            for (fit, truth) in model.path(&data.view(), &y).unwrap().iter().zip(&truths) {
                let largest = data.y.iter().fold(0.0, |largest: f64, y| largest.max(y.abs()));
                let found = [fit.loo_residuals(&data.view(), &y).unwrap(), vec![largest]].concat();
                assert_near(&found, &[&truth[..], &[largest]].concat(), 1e-9);
            }
        }
    }
}

#[test]
fn leave_one_out_keeps_its_digits_near_leverage_one_and_on_hard_designs() {
    let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0, 1e8], [1.0, 3.0, 2.0, 5.0, 4.0, 0.0]);
    for model in everywhere(Ols::new()) {
        assert_digits(
            &model.fit(&x, &y).unwrap().loo_residuals(&x, &y).unwrap()[5..],
            &[-(1.4 + 0.8e8)],
            11.0,
        );
        let (x, y) = ([0.0, 0.0, 0.0, 1.0], [1.0, 2.0, 3.0, 9.0]);
        assert_near(
            &model.fit(&x, &y).unwrap().loo_residuals(&x, &y).unwrap(),
            &[-1.5, 0.0, 1.5, f64::NAN],
            1e-14,
        );
    }
    let filip = nist().into_iter().find(|problem| problem.name == "Filip").unwrap();
    let (data, model) =
        (Data::new(filip.x.concat(), filip.y), Ridge::new(1e-12).basis(Polynomial::new(10)));
    let found =
        model.fit(&data.view(), &data.y).unwrap().loo_residuals(&data.view(), &data.y).unwrap();
    assert_near(&found, &brute_force(&model, &data, &[1.0; 82], false), 1e-9);
}

#[test]
fn dropped_and_weightless_rows_are_already_left_out() {
    let (x, y) = ([0.0, 1.0, f64::NAN, 2.0, 3.0, 4.0, 5.0], [1.0, 3.0, 0.0, 2.0, 5.0, 4.0, 100.0]);
    let y = Weighted::precision(&y, &[1, 1, 1, 1, 1, 1, 0]);
    let fit = Ols::new().missing(Missing::Drop).fit(&x, &y).unwrap();
    assert_near(
        &fit.loo_residuals(&x, &y).unwrap(),
        &[-1.0, 8.0 / 7.0, f64::NAN, -1.25, 12.0 / 7.0, -1.5, 94.6],
        1e-14,
    );
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn auto_finds_the_least_error_in_any_units(shape in 0..3_usize, noise in -4.0..-0.01, depth in 0.0..3.0, seed: u64, is_exact: bool) {
        let (nrows, ncols) = SHAPES[shape];
        let data = Synthetic { noise: 10_f64.powf(noise), kappa: 10_f64.powf(depth), seed, ..Synthetic::easy(nrows, ncols) }.generate();
        let options = |model: Ridge| if is_exact { model.standardize(true) } else { model.standardize(true).generalized() };
        for model in on_each_backend(options(Ridge::auto())) {
            let fit = model.fit(&data.view(), &data.y).unwrap();
            let (curve, lambda) = (fit.curve().unwrap(), fit.penalty().lambda);
            let rivals = options(Ridge::among([lambda, lambda * 1.02, lambda / 1.02, lambda * 2.0, lambda / 2.0]));
            let errors = rivals.fit(&data.view(), &data.y).unwrap().curve().unwrap().errors();
            assert!(errors.iter().chain(&curve.errors()).all(|&error| errors[0] <= error * (1.0 + 1e-9)), "{errors:?}\n{curve}");
            assert!(curve.one_standard_error() >= curve.best());

            let again = Ridge::new(fit.penalty()).fit(&data.view(), &data.y).unwrap();
            assert_near(again.coefficients(), fit.coefficients(), 1e-10);
            let other = in_other_units(&data, 1e120);
            let rescaled = model.fit(&other.view(), &other.y).unwrap().predict(&other.view()).unwrap();
            assert_near(&rescaled.iter().map(|value| value / 1e120).collect::<Vec<_>>(), &fit.predict(&data.view()).unwrap(), 1e-7);
        }
    }
}

#[test]
fn auto_handles_exact_constant_and_aliased_data_and_several_targets() {
    let x = X.map(|x| [x, 2.0 * x, 7.0]);
    let targets: Vec<[f64; 3]> = X.iter().zip(Y).map(|(x, y)| [1.0 + 2.0 * x, 7.0, y]).collect();
    for model in everywhere(Ridge::auto()) {
        let fits = model.fit_many(&x, &targets).unwrap();
        assert_near(fits[0].coefficients(), &[1.0, 1.0, 0.5, 0.0], 1e-9);
        assert_eq!(fits[1].coefficients(), [7.0, 0.0, 0.0, 0.0]);
        assert_near(fits[2].coefficients(), model.fit(&x, &Y).unwrap().coefficients(), 1e-9);
        assert!(
            fits[2].to_string().contains("on standardised slopes\nλ was chosen by leave-one-out")
        );
    }
}

#[test]
fn a_function_that_barely_touches_the_data_is_not_standardised_up() {
    let near = Ridge::new(1.0).standardize(true).basis(Gaussian::new([0.0, 2.0], 1.0));
    let far = Gaussian::new([0.0, 2.0, 34.0], 1.0);
    for model in [near, Ridge::auto().basis(Gaussian::new([0.0, 2.0], 1.0))] {
        let [fit, truth] =
            [model.clone().basis(far.clone()), model].map(|model| model.fit(&X, &Y).unwrap());
        assert_digits(
            &[fit.rss(), fit.effective_dof()],
            &[truth.rss(), truth.effective_dof()],
            4.0,
        );
    }
    let x: Vec<f64> = (0..=30).map(|i| f64::from(i) * 0.10003).collect();
    let y: Vec<f64> = x.iter().map(|x| x + 0.1 * (50.0 * x).sin()).collect();
    let fit = Ridge::auto().basis(Spline::cubic(5).with_knots(X)).fit(&x, &y).unwrap();
    assert!(fit.predict(&[4.0]).unwrap()[0].abs() < 10.0);
}

#[test]
fn leave_one_out_has_the_standard_error_of_its_terms_in_any_units() {
    let (data, weights) = (Synthetic::easy(16, 140).generate(), cycling_weights(16));
    for (data, unit) in
        [(Synthetic::easy(16, 3).generate(), 1.0), (data.clone(), 1e-160), (data, 1e170)]
    {
        let y = Weighted::precision(&data.y, &weights);
        let residuals = |data: &Data| {
            Ols::new().fit(&data.view(), &y).unwrap().loo_residuals(&data.view(), &y).unwrap()
        };
        let found =
            residuals(&Data::new(data.x.iter().map(|x| x * unit).collect(), data.y.clone()));
        assert_near(&found, &residuals(&data), 1e-10);

        let terms: Vec<f64> = found
            .iter()
            .zip(&weights)
            .map(|(residual, weight)| weight * residual * residual / 2.5)
            .collect();
        let spread = scales(&Data::new(terms.clone(), terms), &[1.0; 16], true)[0];
        let fit = Ridge::among([0.0]).fit(&data.view(), &y).unwrap();
        assert_digits(&fit.curve().unwrap().std_errors(), &[spread / 15_f64.sqrt()], 9.0);
    }
}

#[test]
fn principal_components_match_scikit_learn_and_explain_ridge() {
    let data = diabetes();
    for model in everywhere(Pcr::new(4)) {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        assert_digits(&fit.predict(&data.view()).unwrap()[..5], expected("pcr predictions"), 11.0);
        assert_digits(&fit.explained_variance_ratio(), expected("pcr ratios"), 11.0);
        assert_digits(fit.components().column(0), expected("pcr first component"), 11.0);
        let ridge = Ridge::new(50.0).standardize(true).fit(&data.view(), &data.y).unwrap();
        let sums = [fit.explained_variance(), fit.ridge_shrinkage(50.0).unwrap()]
            .map(|values| values.iter().sum());
        assert_close(&sums, &[10.0, ridge.effective_dof() - 1.0]);
    }
    let (weights, ols) = (cycling_weights(442), Ols::new().intercept(false));
    let y = Weighted::precision(&data.y, &weights);
    for model in everywhere(Pcr::new(10).intercept(false).standardize(false)) {
        assert_digits(
            model.fit(&data.view(), &y).unwrap().coefficients(),
            ols.fit(&data.view(), &y).unwrap().coefficients(),
            9.0,
        );
    }
    let wide = Synthetic::easy(12, 150).generate();
    let fit = Pcr::new(40).standardize(false).fit(&wide.view(), &wide.y).unwrap();
    assert_eq!(fit.components().ncols(), 11);
    assert_near(
        fit.coefficients(),
        Ols::new().fit(&wide.view(), &wide.y).unwrap().coefficients(),
        1e-12,
    );
}

#[test]
fn bad_options_are_named() {
    assert_says(Pcr::new(2).fit(&X, &Y), "components is 2; expected 1 to 1, the number of columns");
    assert_says(Pcr::new(0).fit(&X, &Y), "components is 0");
    assert_says(Ridge::among([1.0, -2.0]).fit(&X, &Y), "lambdas[1, 0] is -2.0");
    assert_says(Ridge::among([]).path(&X, &Y), "lambdas is empty");
    assert_says(
        Ridge::auto().penalty_factors([1.0, 2.0]).fit(&X, &Y),
        "penalty_factors has 2 entries; expected 1",
    );
    assert_says(
        Ridge::new(1.0).penalty_factors([f64::NAN]).fit(&X, &Y),
        "penalty_factors[0, 0] is NaN",
    );
    assert_says(
        Ridge::auto().generalized().one_standard_error().fit(&X, &Y),
        "one_standard_error needs",
    );
    assert_says(Ridge::auto().fit(&[1.0], &[2.0]), "lambda cannot be chosen");
}
