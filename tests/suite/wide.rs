//! More slopes than rows, which is solved in the N × N dual.

use linreg::basis::Polynomial;
use linreg::{Missing, Ols, Ridge, Weighted};
use linreg_tests::{Data, Reference, Synthetic};

use crate::support::{assert_close, assert_digits, assert_promises, every_way, everywhere};

/// Past the width up to which the primal is always used.
const WIDTH: usize = 131;

#[test]
fn ridge_matches_high_precision() {
    let weights: Vec<f64> = (0..13).map(|i| f64::from(i % 4) * 1.5).collect();
    for (decades, intercept, penalize_intercept) in
        [(0.0, true, false), (4.0, true, true), (1.0, false, false)]
    {
        let data = Synthetic { decades, offset: 3.0, ..Synthetic::easy(13, WIDTH) }.generate();
        let exact = Reference {
            weights: Some(&weights),
            intercept,
            lambda: 7.0,
            penalize_intercept,
            ..Reference::new(&data)
        }
        .solve();
        let (ridge, y) = (
            Ridge::new(7.0).intercept(intercept).penalize_intercept(penalize_intercept),
            Weighted::precision(&data.y, &weights),
        );
        for model in everywhere(ridge.clone()) {
            let fit = model.fit(&data.view(), &y).unwrap();
            assert_promises(&fit, &exact);
            assert_digits(&[fit.rss(), fit.nobs()], &[exact.rss, 9.0], 10.0);
        }
        for model in every_way(ridge) {
            let fit = model.fit(&data.column_major(), &y).unwrap();
            assert!(
                (5.0..=exact.slope_digits(fit.slopes())).contains(&fit.accuracy().digits),
                "{:?}",
                fit.accuracy()
            );
        }
    }
}

#[test]
fn least_squares_is_the_smallest_solution_even_if_rows_repeat_or_units_differ() {
    for (repeats, decades) in [(false, 0.0), (true, 0.0), (true, 2.0)] {
        let mut data = Synthetic { offset: 10.0, decades, ..Synthetic::easy(9, WIDTH) }.generate();
        if repeats {
            data.x.copy_within(..2 * WIDTH, 5 * WIDTH);
        }
        let exact = Reference { lambda: 1e-60, ..Reference::new(&data) }.solve();
        for model in every_way(Ols::new()) {
            let fit = model.fit(&data.view(), &data.y).unwrap();
            assert_eq!(fit.rank(), if repeats { 7 } else { 9 });
            assert!(
                (8.0..=exact.slope_digits(fit.slopes())).contains(&fit.accuracy().digits),
                "{:?}",
                fit.accuracy()
            );
            assert!((fit.rss() - exact.rss).abs() <= 1e-10 * exact.rss.max(1.0));
            assert!(
                fit.std_errors()
                    .iter()
                    .chain(fit.covariance().as_slice())
                    .all(|value| value.is_nan())
            );
        }
    }
}

#[test]
fn one_huge_column_does_not_hide_the_others() {
    for unit in [1e6, 1e13, 1e30] {
        let mut data = Synthetic::easy(8, WIDTH).generate();
        data.x.iter_mut().step_by(WIDTH).for_each(|x| *x *= unit);
        let exact = Reference { lambda: 1e-60, ..Reference::new(&data) }.solve();
        for model in everywhere(Ols::new()) {
            let fit = model.fit(&data.view(), &data.y).unwrap();
            assert_eq!(fit.rank(), 8);
            assert_promises(&fit, &exact);
        }
    }
}

#[test]
fn a_hundred_thousand_columns_interpolate() {
    let data = Synthetic { offset: 2.0, ..Synthetic::easy(12, 100_000) }.generate();
    for backend in linreg_tests::backends() {
        let fit = Ols::new().backend(backend).fit(&data.view(), &data.y).unwrap();
        assert_digits(&fit.predict(&data.view()).unwrap(), &data.y, 11.0);
        assert_eq!((fit.rank(), fit.r_squared()), (12, 1.0));
    }
}

#[test]
fn missing_values_bases_and_several_targets_work_as_in_the_primal() {
    let data = Synthetic::easy(10, 50).generate();
    let complete = Data::new(data.x[50..].to_vec(), data.y[1..].to_vec());
    let exact = Reference { degree: 3, lambda: 0.5, ..Reference::new(&complete) }.solve();
    let (mut holed, targets) =
        (data.clone(), data.y.iter().map(|&y| [y, 2.0 * y]).collect::<Vec<_>>());
    holed.x[49] = f64::NAN;
    for model in everywhere(Ridge::new(0.5).basis(Polynomial::new(3))) {
        let error = model.fit(&holed.view(), &data.y).unwrap_err();
        assert_eq!(
            error.to_string(),
            "x[0, 49] is NaN; expected a finite number, or .missing(Missing::Drop) to leave such rows out"
        );
        let fits = model.missing(Missing::Drop).fit_many(&holed.view(), &targets).unwrap();
        assert_promises(&fits[0], &exact);
        assert_close(&[fits[1].rss()], &[4.0 * exact.rss]);
    }
}

#[test]
fn one_row_or_constant_columns_leave_only_the_intercept() {
    for model in every_way(Ols::new()) {
        let fit = model.fit(&[[3.0; WIDTH]], &[2.0]).unwrap();
        assert_eq!((fit.intercept(), fit.slopes(), fit.rank()), (2.0, &[0.0; WIDTH][..], 1));
        let fit = model.fit(&[[0.1; WIDTH]; 3], &[1.0, 2.0, 6.0]).unwrap();
        assert_close(&[fit.intercept(), fit.rss()], &[3.0, 14.0]);
        assert_eq!((fit.slopes(), fit.rank()), (&[0.0; WIDTH][..], 1));
    }
}

#[test]
fn the_rounding_of_one_large_f32_column_does_not_hide_the_others() {
    let data = Synthetic::easy(10, 9_000).generate();
    let scaled =
        data.x.iter().enumerate().map(|(i, &x)| x as f32 * if i % 9_000 == 0 { 1e10 } else { 1.0 });
    let cells: Vec<f32> = scaled.collect();
    let x = linreg::MatrixView::row_major(&cells, 10, 9_000).unwrap();
    for backend in linreg_tests::backends() {
        let fit = Ols::new().backend(backend).fit(&x, &data.y).unwrap();
        assert_eq!(fit.rank(), 10);
        assert_digits(&fit.predict(&x).unwrap(), &data.y, 9.0);
    }
}

#[test]
fn a_posterior_of_thousands_of_graded_columns_is_the_ridge_fit() {
    let mut data = Synthetic::easy(12, 5003).generate();
    data.x
        .iter_mut()
        .enumerate()
        .for_each(|(k, value)| *value *= 0.99_f64.powi((k % 5003 % 900) as i32));
    let ridge = Ridge::new(4.0).fit(&data.view(), &data.y).unwrap();
    let model = linreg::Bayesian::new()
        .prior(linreg::Prior::isotropic(2.0))
        .noise(linreg::Noise::precision(0.5));
    for model in everywhere(model) {
        let posterior = model.fit(&data.view(), &data.y).unwrap();
        let gaps = posterior.slopes().iter().zip(ridge.slopes()).map(|(a, b)| (a - b).abs());
        let largest = ridge.slopes().iter().fold(0.0, |most, slope| slope.abs().max(most));
        assert!(gaps.fold(0.0, f64::max) < 1e-12 * largest);
    }
}
