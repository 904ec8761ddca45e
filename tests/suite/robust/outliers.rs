//! Huber and MM regression: what they withstand, and what they solve.

use linreg::basis::Terms;
use linreg::details::RobustDetails;
use linreg::{Estimator, Fit, Huber, Mm, Model, Ols, Weighted};
use linreg_tests::{Data, Draws, Synthetic};

use super::{assert_balanced, heavy_tailed, repeated, residuals};
use crate::support::*;

/// The estimating equations hold: each residual over the scale, times its weight, is balanced.
#[track_caller]
pub fn assert_stationary<E>(fit: &Fit<RobustDetails<E>>, data: &Data, tolerance: f64) {
    let weights = fit.robustness_weights(&data.view(), &data.y).unwrap();
    let pull = |(r, weight): (f64, f64)| r / fit.scale() * weight;
    assert_balanced(
        data,
        &Vec::from_iter(residuals(fit, data).into_iter().zip(weights).map(pull)),
        tolerance,
    );
}

pub fn median_size(values: &[f64]) -> f64 {
    let mut sizes = Vec::from_iter(values.iter().map(|value| value.abs()));
    sizes.sort_by(f64::total_cmp);
    sizes[(sizes.len() - 1) / 2].midpoint(sizes[sizes.len() / 2])
}

/// Slopes of 1 and unit noise, but with a `share` of rows moved by `distance` along one column.
fn with_bad_leverage(nrows: usize, ncols: usize, share: f64, distance: f64, seed: u64) -> Data {
    let mut data = Draws::new(seed).linear(nrows, &vec![1.0; ncols]);
    for row in 0..(share * nrows as f64) as usize {
        data.x[row * ncols + seed as usize % ncols] += distance;
        data.y[row] -= 30.0 * distance;
    }
    data
}

#[track_caller]
fn assert_unmoved<E>(fit: &Fit<E>, tolerance: f64) {
    assert_near(fit.slopes(), &vec![1.0; fit.slopes().len()], tolerance);
}

#[test]
fn many_rows_meet_the_estimating_equations() {
    let hard = Synthetic { kappa: 1e5, ..Synthetic::easy(30_000, 5) }.generate();
    for data in [heavy_tailed(70_001, 4, 1), heavy_tailed(700, 30, 2), hard] {
        for (huber, mm) in on_each_backend(Huber::new()).iter().zip(on_each_backend(Mm::new())) {
            let fit = huber.fit(&data.view(), &data.y).unwrap();
            assert_stationary(&fit, &data, 1e-10);
            assert_digits(&[fit.scale()], &[median_size(&residuals(&fit, &data)) / 0.6745], 9.0);
            assert_stationary(&mm.fit(&data.view(), &data.y).unwrap(), &data, 1e-10);
        }
    }
}

#[test]
fn a_huge_threshold_gives_least_squares() {
    let data = heavy_tailed(50, 3, 3);
    let truth = Ols::new().fit(&data.view(), &data.y).unwrap();
    for model in everywhere(Huber::new().threshold(1e300)) {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        assert_close(fit.coefficients(), truth.coefficients());
        assert_close(&fit.std_errors(), &truth.std_errors());
        let tests = [fit.wald(&["x1", "x2"]), truth.wald(&["x1", "x2"])].map(Result::unwrap);
        assert_close(&[tests[0].statistic()], &[tests[1].statistic()]);
        let at = [[1.0, 2.0, -1.0]];
        let variances = [fit.predictive(&at), truth.predictive(&at)]
            .map(|own| own.unwrap()[0].model_variance());
        assert_close(&variances[..1], &variances[1..]);
    }
}

#[test]
fn mm_withstands_two_fifths_of_bad_leverage_points() {
    let shapes = [(100, 1), (100, 5), (1000, 5), (30_000, 5), (400, 20)];
    for (seed, (nrows, ncols)) in (0..20).zip(shapes.into_iter().cycle()) {
        let data =
            with_bad_leverage(nrows, ncols, 0.4, [30.0, 1e3, 1e6, 1e9][seed as usize % 4], seed);
        for model in on_each_backend(Mm::new().seed(seed)) {
            let fit = model.fit(&data.view(), &data.y).unwrap();
            assert_unmoved(&fit, 6.0 / (nrows as f64).sqrt());
            let weights = fit.robustness_weights(&data.view(), &data.y).unwrap();
            assert!(weights[..2 * nrows / 5].iter().all(|&weight| weight == 0.0));
            let usual = (0.6 * nrows as f64).sqrt().recip();
            assert_near(&fit.std_errors(), &vec![usual; ncols + 1], 0.6);
        }
    }
}

#[test]
fn mm_fits_rare_categories_among_outliers() {
    for (seed, nrows) in (0..10).zip([300, 20_000].into_iter().cycle()) {
        let mut data = Draws::new(8 + seed).linear(nrows, &[1.0, 0.0]);
        for (row, cells) in data.x.chunks_mut(2).enumerate() {
            cells[1] = if row < 70 { (row / 7) as f64 } else { (10 + row % 3) as f64 };
            data.y[row] += 50.0 * cells[1] + if row % 7 == 3 { 500.0 } else { 0.0 };
        }
        for model in on_each_backend(Mm::new().basis(Terms::new().linear(0).categorical(1))) {
            let weights =
                model.fit(&data.view(), &data.y).unwrap().robustness_weights(&data.view(), &data.y);
            assert!(
                (0..).zip(weights.unwrap()).all(|(row, weight)| (weight == 0.0) == (row % 7 == 3))
            );
        }
    }
}

/// Runs a generic check on both models.
macro_rules! for_both {
    ($check:ident) => {
        on_each_backend(Huber::new()).into_iter().for_each($check);
        on_each_backend(Mm::new()).into_iter().for_each($check);
    };
}

#[test]
fn the_size_of_a_wild_target_changes_nothing() {
    fn check<E: Estimator<Details = RobustDetails<E>>>(model: Model<E>) {
        let mut data = Draws::new(4).linear(60, &[1.0; 2]);
        let [near, far] = [1e3, 1e200].map(|wild| {
            data.y[7] = wild;
            model.fit(&data.view(), &data.y).unwrap()
        });
        assert_digits(far.coefficients(), near.coefficients(), 10.0);
        assert_digits(&far.std_errors(), &near.std_errors(), 10.0);
    }
    for_both!(check);
}

#[test]
fn an_exact_fit_is_an_answer() {
    fn check<E: Estimator<Details = RobustDetails<E>>>(model: Model<E>) {
        for nrows in [20, 70_000] {
            let x = Vec::from_iter((0..nrows).map(|row| f64::from(row % 37)));
            let is_wild = |row: usize| row % 9 == 4;
            let target = |(row, x): (usize, &f64)| if is_wild(row) { 90.0 } else { 0.1 + 0.3 * x };
            let y = Vec::from_iter(x.iter().enumerate().map(target));
            let fit = model.fit(&x, &y).unwrap();
            assert_digits(fit.coefficients(), &[0.1, 0.3], 13.0);
            assert_eq!((fit.scale(), fit.std_errors()), (0.0, vec![0.0; 2]));
            let weights = fit.robustness_weights(&x, &y).unwrap();
            assert!(
                weights.iter().enumerate().all(|(row, &weight)| weight == f64::from(!is_wild(row)))
            );
        }
        let perfect = model.fit(&X, &X).unwrap();
        assert_eq!(
            (perfect.scale(), perfect.robustness_weights(&X, &X).unwrap()),
            (0.0, vec![1.0; 5])
        );
    }
    for_both!(check);
}

#[test]
fn counts_are_repeated_rows_and_precisions_are_inverse_variances() {
    fn check<E: Estimator<Details = RobustDetails<E>>>(model: Model<E>) {
        let (data, weights) = (heavy_tailed(120, 2, 5), cycling_weights(120));
        let copies = repeated(&data, &weights);
        let sigmas = Vec::from_iter(weights.iter().map(|weight| weight.sqrt().recip()));
        let fit = |y: Weighted<'_>| model.fit(&data.view(), &y).unwrap();
        let pairs = [
            (
                fit(Weighted::counts(&data.y, &weights)),
                model.fit(&copies.view(), &copies.y).unwrap(),
            ),
            (fit(Weighted::sigmas(&data.y, &sigmas)), fit(Weighted::precision(&data.y, &weights))),
        ];
        for (fit, truth) in pairs {
            assert_digits(fit.coefficients(), truth.coefficients(), 10.0);
            assert_digits(&fit.std_errors(), &truth.std_errors(), 10.0);
            assert_digits(
                &[fit.scale(), fit.r_squared()],
                &[truth.scale(), truth.r_squared()],
                10.0,
            );
        }
        assert_says(model.fit(&X, &Weighted::sampling(&Y, &W)), "sampling weights do not suit");
    }
    for_both!(check);
}

#[test]
fn bad_options_are_named() {
    assert_says(Huber::new().threshold(0.0).fit(&X, &Y), "threshold is 0.0; expected a positive");
    assert_says(Mm::new().subsamples(0).fit(&X, &Y), "subsamples is 0; expected 1 to");
    assert_says(Mm::new().fit(&X, &Weighted::counts(&Y, &[0.1; 5])), "counts must add up");
}

#[test]
fn a_wild_target_does_not_inflate_the_stated_digits() {
    let x = Vec::from_iter((0..50).map(f64::from));
    let mut y = Vec::from_iter(x.iter().map(|x| 2.0 * x + (7.0 * x).sin()));
    y[3] = 1e37;
    let fit = linreg::Huber::new().fit(&x, &y).unwrap();
    let [x, y] = [x, y].map(|own| Vec::from_iter(own.into_iter().rev()));
    assert_digits(linreg::Huber::new().fit(&x, &y).unwrap().slopes(), fit.slopes(), fit.digits());
    // The search for the scale stops at 13 digits, so the slopes cannot have them all.
    assert!(fit.digits() < 15.0, "{fit}");
}
