//! Where a posterior or ridge chooses its strength, a spline is penalised for its roughness.

use linreg::basis::{Fourier, Outside, Spline, Terms};
use linreg::{AnyModel, Bayesian, Covariance, Folds, Ols, Ridge, Weighted};

use super::{Draws, numbers, read, rms};
use crate::support::*;

fn choosers() -> [AnyModel; 2] {
    [Bayesian::new().into(), Ridge::auto().into()]
}

#[test]
fn more_knots_do_not_hurt() {
    let data = read("mcycle.csv");
    let (x, y) = (numbers(&data, "times"), numbers(&data, "accel"));
    for model in choosers() {
        for spline in [Spline::cubic, Spline::natural, |knots| Spline::new(1, knots)] {
            let error = |knots| {
                model
                    .clone()
                    .basis(spline(knots))
                    .cross_validate(x, y, &Folds::shuffled(10, 1))
                    .unwrap()
                    .error
                    .sqrt()
            };
            let errors = [20, 40, 80].map(error);
            assert!(
                errors.iter().all(|&error| error < 24.5 && error < 1.02 * errors[0]),
                "{model}: {errors:?}"
            );
        }
    }
}

#[test]
fn the_sign_of_x_changes_nothing() {
    let data = read("engel.csv");
    let (x, y) = (numbers(&data, "income"), numbers(&data, "foodexp"));
    let negated = Vec::from_iter(x.iter().map(|x| -x));
    for model in choosers() {
        for spline in
            [Spline::cubic(40), Spline::natural(9), Spline::new(0, 4).evenly(), Spline::new(2, 12)]
        {
            let [ours, mirrored] = [x, &negated].map(|x| {
                model.clone().basis(spline.clone()).fit(x, y).unwrap().predict(x).unwrap()
            });
            println!("{model}");
            assert_digits(&mirrored, &ours, 5.0);
        }
    }
}

/// With 20 functions of time, mgcv's errors in these gaps average 0.59.
#[test]
fn a_gap_of_five_years_is_bridged() {
    let data = read("co2.csv");
    let terms = Terms::new().basis("time", Spline::cubic(20)).basis("month", Fourier::new(12.0, 3));
    for model in choosers().map(|model| model.basis(terms.clone())) {
        let errors = [12, 132, 204, 264, 324].map(|first| {
            let [training, gap] = [false, true]
                .map(|is_gap| data.filter(|row| (first..first + 60).contains(&row) == is_gap));
            rms(
                &model.fit(&training, numbers(&training, "co2")).unwrap().predict(&gap).unwrap(),
                numbers(&gap, "co2"),
            )
        });
        println!("{errors:?}");
        assert!(errors.iter().sum::<f64>() / 5.0 < 0.65, "{errors:?}");
    }
}

#[test]
fn ridge_leaves_the_line_free_and_both_models_repeat_their_choice() {
    let mut draws = Draws::new(6);
    let x = draws.uniform(100);
    let y = draws.noisy(100, 0.2, |row| (5.0 * x[row]).sin());
    let chosen = Ridge::auto().basis(Spline::cubic(30)).fit(&x, &y).unwrap();
    let with = |lambda| {
        let mut penalty = chosen.penalty();
        penalty.lambda = lambda;
        Ridge::new(penalty).basis(Spline::cubic(30)).fit(&x, &y).unwrap().predict(&x).unwrap()
    };
    assert_near(&with(chosen.penalty().lambda), &chosen.predict(&x).unwrap(), 1e-10);
    assert_near(&with(1e7), &Ols::new().fit(&x, &y).unwrap().predict(&x).unwrap(), 1e-4);

    let posterior = Bayesian::new().basis(Spline::cubic(30)).fit(&x, &y).unwrap();
    let again =
        Bayesian::new().prior(posterior.prior()).basis(Spline::cubic(30)).fit(&x, &y).unwrap();
    assert_near(again.coefficients(), posterior.coefficients(), 1e-6);
}

/// Wide splines are summed from their bands, and `design_matrix` evaluates every function.
#[test]
fn a_spline_with_many_knots_fits_as_its_design_matrix_does() {
    let mut draws = Draws::new(9);
    let x =
        Vec::from_iter(draws.uniform(500).into_iter().zip(draws.normal(500)).map(|(a, b)| [a, b]));
    let (y, weights) =
        (draws.noisy(500, 0.2, |row| (9.0 * x[row][0]).sin() + x[row][1]), cycling_weights(500));
    let (y, new) =
        (Weighted::precision(&y, &weights), [[-0.3, 0.0], [0.001, 9.0], [0.5, -2.5], [1.2, 2.5]]);
    for spline in [Spline::cubic(24), Spline::natural(30), Spline::natural(24).with_constant()] {
        for outside in [Outside::Linear, Outside::Constant, Outside::Polynomial] {
            for model in everywhere(Ols::new().covariance(Covariance::Hc1)) {
                let fit = model.clone().basis(spline.clone().outside(outside)).fit(&x, &y).unwrap();
                let dense = model.fit(&fit.design_matrix(&x).unwrap(), &y).unwrap();
                assert_near(
                    &fit.predict(&new).unwrap(),
                    &dense.predict(&fit.design_matrix(&new).unwrap()).unwrap(),
                    1e-10,
                );
                assert_near(&fit.std_errors(), &dense.std_errors(), 1e-9);
            }
        }
    }
}
