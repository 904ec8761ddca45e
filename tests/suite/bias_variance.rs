//! The closed form, the simulation and the bootstrap check one another.

use linreg::basis::{Gaussian, Polynomial};
use linreg::{
    Bayesian, Estimator, KnownTruth, Lasso, Matrix, Minkowski, Model, Noise, Ols, Pcr, Prior, Ridge,
};
use linreg_tests::Synthetic;

use crate::support::*;

fn check<E: Estimator>(model: Model<E>) {
    let (x, x_test): (Vec<f64>, Vec<f64>) = (
        (0..25).map(|i| f64::from(i) / 24.0).collect(),
        (0..9).map(|i| f64::from(i) / 8.5).collect(),
    );
    let truth = KnownTruth::new(&x, &x_test, |row| (6.0 * row[0]).sin(), 0.3).unwrap();
    // The smoother, column by column.
    let targets = Matrix::from_fn(25, 26, |i, k| f64::from(i == k));
    let smoother = model.fit_many(&x, &targets).unwrap().predict(&x_test).unwrap();
    let squares = (0..9)
        .flat_map(|i| (0..25).map(move |k| (i, k)))
        .map(|(i, k)| (smoother[(i, k)] - smoother[(i, 25)]).powi(2));
    let variance = 0.09 * squares.sum::<f64>() / 9.0;

    for model in on_each_backend(model) {
        let (exact, simulated) =
            (truth.closed_form(&model).unwrap(), truth.simulate(&model, 1500, 4).unwrap());
        assert_digits(&[exact.variance, exact.noise], &[variance, 0.09], 10.0);
        assert_digits(&[simulated.variance], &[exact.variance], 1.1);
        assert!(
            (simulated.bias_squared - exact.bias_squared).abs()
                < 0.05 * (exact.bias_squared + exact.variance),
            "{simulated}\n{exact}"
        );
    }
}

#[test]
fn the_closed_form_is_the_smoother_and_the_simulation_agrees() {
    check(Ols::new().basis(Polynomial::new(2)));
    check(Ols::new().basis(Polynomial::new(9)).intercept(false));
    check(Ridge::new(0.5).basis(Gaussian::spread(24)).penalize_intercept(true));
    check(Ridge::new(40.0).basis(Gaussian::spread(130)).standardize(true));
    check(Pcr::new(3).basis(Polynomial::new(6)));
    check(
        Bayesian::new()
            .prior(Prior::gaussian(&[1.0, -2.0], &[[1.0, 0.2], [0.2, 0.5]]).unwrap())
            .noise(Noise::precision(4.0)),
    );
}

#[test]
fn other_models_are_simulated_and_have_no_closed_form() {
    let x = vec![0.0; 101];
    let truth = KnownTruth::new(&x, &[0.0], |_| 3.0, 2.0).unwrap();
    // The variance of a median is about πσ²/2N.
    let median = truth.simulate(&Minkowski::new(1.0), 1500, 1).unwrap();
    assert_digits(&[median.variance], &[std::f64::consts::PI * 2.0 / 101.0], 1.0);
    let first = truth.simulate_with(3000, 1, |y| Ok(vec![y[0] + 1.0])).unwrap();
    assert_digits(
        &[first.bias_squared, first.variance, first.expected_loss()],
        &[1.0, 4.0, 9.0],
        0.8,
    );
    assert_says(truth.closed_form(&Lasso::new(1.0)), "the model is not linear in its targets");
    assert_says(truth.closed_form(&Ridge::auto()), "the model is not linear in its targets");
    assert_says(truth.simulate(&Ols::new(), 1, 0), "datasets is 1");
    assert_says(KnownTruth::new(&x, &x, |_| 0.0, -1.0), "noise is -1.0");
}

#[test]
fn the_bootstrap_finds_the_variance_of_least_squares_and_says_what_it_cannot() {
    let data = Synthetic::easy(600, 7).generate();
    let noise = Ols::new().fit(&data.view(), &data.y).unwrap().residual_std_error().powi(2);
    for model in on_each_backend(Ols::new()) {
        let parts = model.bootstrap(&data.view(), &data.y, 300, 1).unwrap();
        assert_digits(&[parts.variance], &[noise * 8.0 / 600.0], 0.8);
        assert_digits(&[parts.bias_squared_and_noise], &[noise], 1.5);
        assert!(parts.to_string().contains("cannot separate bias² from noise"));
    }
}
