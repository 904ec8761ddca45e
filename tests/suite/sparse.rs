//! The lasso, the elastic net and non-negative least squares.

use linreg::{ElasticNet, Fit, Lasso, Nnls, Ols, Ridge, Weighted};
use linreg_tests::{Data, Order, Spectrum, Synthetic, diabetes, expected};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn lambda_is_scaled_as_documented() {
    for model in everywhere(Lasso::new(0.6)) {
        assert_close(model.fit(&X, &Y).unwrap().coefficients(), &[2.0, 0.5]);
        let counted = model.fit(&X, &Weighted::counts(&Y, &W)).unwrap();
        assert_close(
            counted.coefficients(),
            model.fit(&repeat(X), &repeat(Y)).unwrap().coefficients(),
        );
    }
    assert_eq!(Lasso::new(1.6).fit(&X, &Y).unwrap().coefficients(), [3.0, 0.0]);
    assert_close(ElasticNet::new(0.6, 0.5).fit(&X, &Y).unwrap().slopes(), &[1.3 / 2.3]);
    assert_close(
        ElasticNet::new(0.6e-160, 0.5).fit(&X.map(|x| x * 1e-160), &Y).unwrap().slopes(),
        &[1.3 / 0.3],
    );
    assert_close(&[ElasticNet::new(0.0, 0.5).fit(&X.map(|x| [x, x]), &Y).unwrap().rss()], &[3.6]);
    for unit in [1e160, 1e-160] {
        assert_close(
            Lasso::new(0.6 * unit).fit(&X.map(|x| x * unit), &Y).unwrap().slopes(),
            &[0.5 / unit],
        );
    }
}

#[test]
fn fits_match_scikit_learn_and_scipy() {
    let (data, weights) = (diabetes(), cycling_weights(442));
    for (kind, weights) in [("plain", vec![1.0; 442]), ("weighted", weights)] {
        let y = Weighted::precision(&data.y, &weights);
        for (lasso, net) in
            everywhere(Lasso::new(8.0)).into_iter().zip(everywhere(ElasticNet::new(8.0, 0.3)))
        {
            let (lasso, net) =
                (lasso.fit(&data.view(), &y).unwrap(), net.fit(&data.view(), &y).unwrap());
            assert_digits(lasso.coefficients(), expected(&format!("lasso {kind}")), 10.0);
            assert_digits(net.coefficients(), expected(&format!("net {kind}")), 10.0);
            assert_eq!(
                lasso.effective_dof(),
                expected(&format!("lasso {kind}")).iter().filter(|&&value| value != 0.0).count()
                    as f64
            );
        }
    }
    for model in everywhere(Nnls::new()) {
        assert_digits(
            model.fit(&data.view(), &data.y).unwrap().coefficients(),
            expected("nnls"),
            11.0,
        );
    }
}

/// Checks that each column's mean product with the residuals is `pull(j, slope)`: a value, and how
/// far below and above it the product may be.
#[track_caller]
fn assert_optimal<E>(
    fit: &Fit<E>,
    data: &Data,
    weights: &[f64],
    pull: impl Fn(usize, f64) -> (f64, f64),
) {
    let residuals = fit.residuals(&data.view(), &data.y).unwrap();
    let own = scales(data, weights, fit.has_intercept());
    let terms: f64 = fit.slopes().iter().zip(&own).map(|(slope, scale)| slope.abs() * scale).sum();
    let size =
        terms + scales(&Data::new(data.y.clone(), data.y.clone()), weights, fit.has_intercept())[0];
    for (j, &slope) in fit.slopes().iter().enumerate() {
        let column = data.column(j);
        let mean =
            if fit.has_intercept() { weighted_mean(column.iter().copied(), weights) } else { 0.0 };
        let product = weighted_mean(
            column.iter().zip(&residuals).map(|(x, residual)| (x - mean) * residual),
            weights,
        );
        let ((low, high), slack) =
            (pull(j, slope), 1e-10 * size * own[j] + 1e-14 * size * mean.abs());
        assert!(
            low - slack <= product && product <= high + slack,
            "column {j}: {product:e} is outside {low:e} to {high:e}, at {slope:e}"
        );
    }
}

fn designs() -> impl Strategy<Value = Data> {
    let shapes = prop_oneof![(3..60_usize, 1..30_usize), (2..25_usize, 129..200_usize)];
    let spectra =
        prop::sample::select(&[Spectrum::Geometric, Spectrum::OneLarge, Spectrum::OneSmall][..]);
    let orders = prop::sample::select(&[Order::Random, Order::Runs, Order::LateOutliers][..]);
    (shapes, 0.0..9.0, spectra, orders, 0..4_u8, any::<u64>()).prop_map(
        |((nrows, ncols), depth, spectrum, order, twist, seed)| {
            let decades = f64::from(twist % 2) * 4.0;
            let recipe = Synthetic {
                kappa: 10_f64.powf(depth),
                spectrum,
                order,
                decades,
                offset: 3.0,
                seed,
                ..Synthetic::easy(nrows, ncols)
            };
            let mut data = recipe.generate();
            if twist == 2 {
                // Ties and exact dependences.
                data.x.iter_mut().for_each(|value| *value = value.round());
                data.x.chunks_mut(ncols).for_each(|row| row[ncols - 1] = row[0] - row[ncols / 2]);
            }
            data
        },
    )
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn paths_meet_their_optimality_conditions(
        data in designs(),
        ratio in prop::sample::select(&[1.0, 1.0, 0.999, 0.5, 0.02, 0.0][..]),
        (standardize, intercept, has_free_slope) in any::<(bool, bool, bool)>(),
    ) {
        let weights = cycling_weights(data.y.len());
        let own = if standardize { scales(&data, &weights, intercept) } else { vec![1.0; data.ncols()] };
        let factors: Vec<f64> = (0..data.ncols()).map(|j| if has_free_slope { j.min(2) as f64 } else { 1.0 }).collect();
        let options = |model: ElasticNet| model.standardize(standardize).intercept(intercept).penalty_factors(&factors);
        let y = Weighted::precision(&data.y, &weights);
        let lambdas: Vec<f64> = options(ElasticNet::auto(ratio)).path(&data.view(), &y).unwrap().lambdas().into_iter().step_by(11).collect();
        for model in on_each_backend(options(ElasticNet::among(&lambdas, ratio))) {
            for fit in model.path(&data.view(), &y).unwrap() {
                assert_optimal(&fit, &data, &weights, |j, slope| {
                    let strength = fit.penalty().lambda * factors[j] * own[j];
                    let pull = strength * (ratio * slope.signum() + (1.0 - ratio) * own[j] * slope);
                    if slope == 0.0 { (-strength * ratio, strength * ratio) } else { (pull, pull) }
                });
            }
        }
    }

    #[test]
    fn non_negative_fits_meet_theirs(data in designs(), intercept: bool) {
        let weights = cycling_weights(data.y.len());
        for model in on_each_backend(Nnls::new().intercept(intercept)) {
            let fit = model.fit(&data.view(), &Weighted::precision(&data.y, &weights)).unwrap();
            assert!(fit.slopes().iter().all(|&slope| slope >= 0.0));
            assert_optimal(&fit, &data, &weights, |_, slope| (if slope == 0.0 { f64::NEG_INFINITY } else { 0.0 }, 0.0));
        }
    }
}

#[test]
fn the_ends_of_the_net_are_least_squares_and_ridge() {
    for (nrows, ncols) in [(80, 9), (20, 900)] {
        let data = Synthetic::easy(nrows, ncols).generate();
        let ridge = Ridge::new(0.4 * nrows as f64)
            .penalize_intercept(true)
            .fit(&data.view(), &data.y)
            .unwrap();
        for model in everywhere(ElasticNet::new(0.4, 0.0).penalize_intercept(true)) {
            assert_near(
                model.fit(&data.view(), &data.y).unwrap().coefficients(),
                ridge.coefficients(),
                1e-11,
            );
        }
        let (lasso, ols) = (
            Lasso::new(0.0).fit(&data.view(), &data.y).unwrap(),
            Ols::new().fit(&data.view(), &data.y).unwrap(),
        );
        assert_near(
            &lasso.predict(&data.view()).unwrap(),
            &ols.predict(&data.view()).unwrap(),
            1e-11,
        );
    }
}

#[test]
fn auto_does_not_depend_on_units_and_its_penalty_gives_the_fit_again() {
    for data in
        [diabetes(), Synthetic { noise: 0.05, kappa: 30.0, ..Synthetic::easy(30, 140) }.generate()]
    {
        let other = in_other_units(&data, 1e-100);
        for ratio in [1.0, 0.5] {
            let model = ElasticNet::auto(ratio);
            let fit = model.fit(&data.view(), &data.y).unwrap();
            let rescaled =
                model.fit(&other.view(), &other.y).unwrap().predict(&other.view()).unwrap();
            assert_near(
                &rescaled.iter().map(|value| value * 1e100).collect::<Vec<_>>(),
                &fit.predict(&data.view()).unwrap(),
                1e-9,
            );
            assert_eq!(
                ElasticNet::new(fit.penalty(), ratio)
                    .fit(&data.view(), &data.y)
                    .unwrap()
                    .coefficients(),
                fit.coefficients()
            );
        }
    }
    let path = Lasso::auto().path(&diabetes().view(), &diabetes().y).unwrap();
    assert_eq!([0, 1, 99].map(|l| path[l].support().len()), [0, 2, 10]);
    assert_eq!(Lasso::auto().fit(&X, &[7.0; 5]).unwrap().coefficients(), [7.0, 0.0]);
    assert_digits(
        Lasso::auto().fit(&X, &X.map(|x| 1.0 + 2.0 * x)).unwrap().coefficients(),
        &[1.0, 2.0],
        7.0,
    );
    assert_says(
        ElasticNet::new(1.0, 1.5).fit(&X, &Y),
        "l1_ratio is 1.5; expected a number from 0 to 1",
    );
}
