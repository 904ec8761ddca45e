//! No well-posed problem is refused, each fit is at its optimum, and the backends agree.

use linreg::basis::{Gaussian, Polynomial, Spline};
use linreg::{
    Bayesian, ElasticNet, Estimator, Fit, Lasso, Lms, Minkowski, MinkowskiFit, Model, Nnls,
    NnlsFit, Ols, Pcr, Prior, Ridge,
};
use linreg_tests::{Data, Draws};

use super::{assert_within, deviation, for_each_case};
use crate::support::on_each_backend;

/// The fit on the first backend, which the others must match to the digits that both claim.
fn agreed<E: Estimator>(model: Model<E>, data: &Data) -> Fit<E::Details> {
    let fit = |model: &Model<E>| {
        model.fit(&data.view(), &data.y).unwrap_or_else(|error| panic!("{error}: {model:?}"))
    };
    let mut fits: Vec<_> = on_each_backend(model).iter().map(fit).collect();
    let design = fits[0].design_matrix(&data.view()).unwrap();
    let standardised = |fit: &Fit<E::Details>| -> Vec<f64> {
        fit.slopes()
            .iter()
            .zip(design.columns())
            .map(|(slope, column)| slope * deviation(column))
            .collect()
    };
    let first = standardised(&fits[0]);
    let size = first.iter().fold(deviation(&data.y), |size, slope| size.max(slope.abs()));
    for other in &fits[1..] {
        let allowed = size * (10_f64.powf(-fits[0].digits()) + 10_f64.powf(-other.digits()));
        let what = format!("{} on {}", std::any::type_name::<E>(), other.backend());
        assert_within(&standardised(other), &first, allowed, what);
    }
    fits.swap_remove(0)
}

/// The mean product of each centred column with the residuals, and what rounding allows in it.
fn pulls<E>(fit: &Fit<E>, data: &Data) -> Vec<(f64, f64)> {
    let (residuals, count) = (fit.residuals(&data.view(), &data.y).unwrap(), data.y.len() as f64);
    let design = fit.design_matrix(&data.view()).unwrap();
    let terms: f64 = design
        .columns()
        .zip(fit.slopes())
        .map(|(column, slope)| deviation(column) * slope.abs())
        .sum();
    let pull = |column: &[f64]| {
        let mean = if fit.has_intercept() { column.iter().sum::<f64>() / count } else { 0.0 };
        let pull = column.iter().zip(&residuals).map(|(x, r)| (x - mean) * r).sum::<f64>() / count;
        (
            pull,
            1e-9 * (deviation(column) + 1e-5 * column[0].abs())
                * (deviation(&data.y) + terms + 1e-5 * data.y[0].abs()),
        )
    };
    design.columns().map(pull).collect()
}

/// The Karush–Kuhn–Tucker conditions of non-negative least squares.
pub fn assert_nonnegative_optimum(fit: &NnlsFit, data: &Data) {
    for (&slope, (pull, allowed)) in fit.slopes().iter().zip(pulls(fit, data)) {
        assert!(
            slope >= 0.0 && pull <= allowed && (slope == 0.0 || pull >= -allowed),
            "slope {slope} has the pull {pull:e}"
        );
    }
}

/// The conditions of an elastic net on raw slopes, with these strengths of its two terms.
fn assert_net_optimum<E>(fit: &Fit<E>, data: &Data, l1: f64, l2: f64) {
    for (&slope, (pull, allowed)) in fit.slopes().iter().zip(pulls(fit, data)) {
        let breach = if slope == 0.0 {
            pull.abs() - l1
        } else {
            (pull - l2 * slope - l1 * slope.signum()).abs()
        };
        assert!(breach <= allowed, "slope {slope} is {breach:e} from its condition");
    }
}

/// The loss is convex, and no small step in a random direction lowers it.
pub fn assert_least_loss(fit: &MinkowskiFit, data: &Data) {
    let residuals = fit.residuals(&data.view(), &data.y).unwrap();
    let loss = |step: f64, changes: &[f64]| -> f64 {
        residuals
            .iter()
            .zip(changes)
            .map(|(r, change)| (r - step * change).abs().powf(fit.q()))
            .sum()
    };
    let (mut draws, spread) = (Draws::new(0), deviation(&data.y));
    let columns: Vec<Vec<f64>> = (0..data.ncols())
        .map(|j| data.column(j))
        .filter(|column| column.iter().any(|x| *x != column[0]))
        .collect();
    for _ in 0..20 {
        let mut changes = vec![draws.normal(); residuals.len()];
        for column in &columns {
            let weight = draws.one_of(&[0.0, 1.0]) * draws.normal() / deviation(column);
            changes
                .iter_mut()
                .zip(column)
                .for_each(|(change, x)| *change += weight * (x - column[0]));
        }
        for step in [1e-2, 1e-4, -1e-4] {
            let (least, other) = (loss(0.0, &changes), loss(step * spread, &changes));
            assert!(
                other >= least - 1e-9 * (least + spread.powf(fit.q())),
                "q = {}: {other} is below {least}",
                fit.q()
            );
        }
    }
}

#[test]
fn least_squares_and_penalties_meet_their_conditions() {
    for_each_case(60, |case, seed| {
        let (data, mut draws) = (&case.data, Draws::new(seed));
        assert_net_optimum(&agreed(Ols::new(), data), data, 0.0, 0.0);
        assert_nonnegative_optimum(&agreed(Nnls::new(), data), data);
        let lambda = 10_f64.powf(draws.between(-5.0, 1.0));
        assert_net_optimum(
            &agreed(Ridge::new(lambda * data.y.len() as f64), data),
            data,
            0.0,
            lambda,
        );
        assert_net_optimum(
            &agreed(ElasticNet::new(lambda, 0.5), data),
            data,
            lambda / 2.0,
            lambda / 2.0,
        );
        // Where columns are dependent the lasso has ties, so only its conditions are compared.
        for model in on_each_backend(Lasso::new(lambda)) {
            assert_net_optimum(&model.fit(&data.view(), &data.y).unwrap(), data, lambda, 0.0);
        }
        agreed(Pcr::new(1), data);
        agreed(Pcr::new(1).standardize(false), data);
    });
}

#[test]
fn power_losses_are_least() {
    for_each_case(40, |case, _| {
        for model in
            [1.0, 1.001, 1.5, 3.0].map(Minkowski::new).into_iter().flat_map(on_each_backend)
        {
            let fit = model
                .fit(&case.data.view(), &case.data.y)
                .unwrap_or_else(|error| panic!("{error}: {model:?}"));
            assert_least_loss(&fit, &case.data);
        }
    });
}

#[test]
fn models_that_choose_agree_on_every_backend() {
    fn check<E: Estimator>(model: Model<E>, data: &Data) {
        let predict = |model: &Model<E>| {
            let fit = model
                .fit(&data.view(), &data.y)
                .unwrap_or_else(|error| panic!("{error}: {model:?}"));
            fit.predict(&data.view()).unwrap()
        };
        let all: Vec<Vec<f64>> = on_each_backend(model.clone()).iter().map(predict).collect();
        for other in &all[1..] {
            assert_within(
                other,
                &all[0],
                1e-4 * deviation(&data.y) + 1e-12 * data.y[0].abs(),
                format!("{model:?}"),
            );
        }
    }
    for_each_case(25, |case, _| {
        check(Ridge::auto(), &case.data);
        check(Ridge::auto().generalized(), &case.data);
        check(Lasso::auto(), &case.data);
        check(ElasticNet::auto(0.5), &case.data);
        check(Bayesian::new(), &case.data);
        check(Bayesian::new().standardize(false), &case.data);
        check(Bayesian::new().prior(Prior::ard()), &case.data);
    });
}

#[test]
fn no_basis_is_refused_and_a_spline_is_determined() {
    for_each_case(40, |case, seed| {
        let (data, mut draws) =
            (Data::new(case.data.column(0), case.data.y.clone()), Draws::new(seed));
        let count = draws.one_of(&[2, 3, 5, 10, 25]);
        for spline in [Spline::cubic(count), Spline::natural(count), Spline::new(1, count)] {
            let fit = agreed(Ols::new().basis(spline), &data);
            assert!(fit.aliased().is_empty() || fit.rank() == 1, "{fit}");
        }
        agreed(Ols::new().basis(Polynomial::new(2)), &data);
        assert_nonnegative_optimum(
            &Nnls::new().basis(Gaussian::spread(count)).fit(&data.x, &data.y).unwrap(),
            &data,
        );
        Lasso::auto().basis(Gaussian::spread(3 * count)).fit(&data.x, &data.y).unwrap();
        Ridge::auto().basis(Spline::cubic(count)).fit(&data.x, &data.y).unwrap();
        for prior in [Prior::default(), Prior::ard()] {
            let posterior = Bayesian::new()
                .prior(prior)
                .basis(Gaussian::spread(count))
                .fit(&data.x, &data.y)
                .unwrap();
            assert!(
                posterior.predictive(&data.x).unwrap().iter().all(|one| one.scale().is_finite()),
                "{posterior}"
            );
        }
    });
}

#[test]
fn gradient_descent_comes_near_least_squares() {
    for_each_case(15, |case, _| {
        let data = &case.data;
        let best = Ridge::new(1e-2 * data.y.len() as f64)
            .standardize(true)
            .fit(&data.view(), &data.y)
            .unwrap();
        let fit = Lms::new().fit(&data.view(), &data.y).unwrap();
        assert!(
            deviation(&data.y) == 0.0 || fit.r_squared() > best.r_squared() - 0.01,
            "{fit}\n{best}"
        );
    });
}
