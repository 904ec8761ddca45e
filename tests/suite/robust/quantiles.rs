//! Any quantile: its optimum, its errors and its bootstrap.

use linreg::basis::{Polynomial, Terms};
use linreg::{Folds, Minkowski, Ols, Quantile, QuantileFit, Weighted};
use linreg_tests::{Data, Draws, Synthetic};
use proptest::prelude::*;

use super::{check_loss, heavy_tailed, repeated, residuals};
use crate::support::*;

/// The conditions of Koenker and Bassett: the rows on the fit can balance the pull of the others,
/// each with a share between τ − 1 and τ. The rows must have no ties.
#[track_caller]
fn assert_optimal(fit: &QuantileFit, data: &Data) {
    let (residuals, quantile) = (residuals(fit, data), fit.quantile());
    let design = fit.design_matrix(&data.view()).unwrap();
    let cell = |row: usize, j: usize| j.checked_sub(1).map_or(1.0, |j| design[(row, j)]);
    let mut rows = Vec::from_iter(0..residuals.len());
    rows.sort_by(|&a, &b| residuals[a].abs().total_cmp(&residuals[b].abs()));
    let (on, off) = rows.split_at(fit.rank());
    let pull = |j: usize| -> f64 {
        off.iter().map(|&row| cell(row, j) * (f64::from(residuals[row] < 0.0) - quantile)).sum()
    };
    let basis = linreg::Matrix::from_fn(on.len(), on.len(), |j, k| cell(on[k], j));
    let shares = Ols::new().intercept(false).fit(&basis, &Vec::from_iter((0..on.len()).map(pull)));
    for share in shares.unwrap().coefficients() {
        assert!((quantile - 1.0 - 1e-6..quantile + 1e-6).contains(share), "{share} at {quantile}");
    }
    assert_digits(&[fit.total_loss()], &[check_loss(&residuals, quantile)], 8.0);
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn every_quantile_is_at_its_optimum(
        quantile in prop::sample::select(&[0.001, 0.03, 0.25, 0.5, 0.61, 0.9, 0.9999][..]),
        nrows in prop::sample::select(&[15, 101, 999, 7001, 40_001][..]),
        (ncols, seed) in (1..8_usize, any::<u64>()),
    ) {
        let data = heavy_tailed(nrows, ncols, seed);
        for model in on_each_backend(Quantile::new(quantile).without_errors()) {
            assert_optimal(&model.fit(&data.view(), &data.y).unwrap(), &data);
        }
    }
}

#[test]
fn many_rows_that_are_sorted_ill_conditioned_or_in_rare_categories_are_fitted_exactly() {
    for kappa in [1e2, 1e5] {
        let order = linreg_tests::Order::LateOutliers;
        let data = Synthetic { kappa, order, ..Synthetic::easy(30_001, 6) }.generate();
        for model in on_each_backend(Quantile::new(0.8).without_errors()) {
            assert_optimal(&model.fit(&data.view(), &data.y).unwrap(), &data);
        }
    }
    let mut data = heavy_tailed(30_001, 2, 1);
    for (row, cells) in data.x.chunks_mut(2).enumerate() {
        cells[1] = if row < 35 { (row / 7) as f64 } else { (5 + row % 3) as f64 };
        data.y[row] += 100.0 * cells[1];
    }
    for model in on_each_backend(Quantile::new(0.27).basis(Terms::new().linear(0).categorical(1))) {
        assert_optimal(&model.fit(&data.view(), &data.y).unwrap(), &data);
    }
}

#[test]
fn a_level_alone_is_a_quantile_of_the_sample() {
    let y = [4.0, -1.0, 1e17, 2.5, 3.0];
    let truths =
        [(1e-300, -1.0), (0.1, -1.0), (0.2, 0.75), (0.5, 3.0), (0.7, 4.0), (1.0 - 1e-16, 1e17)];
    for (quantile, truth) in truths {
        for model in everywhere(Quantile::new(quantile).basis(Polynomial::new(0))) {
            assert_digits(model.fit(&X, &y).unwrap().coefficients(), &[truth], 15.0);
        }
    }
}

#[test]
fn the_median_is_that_of_minkowski_and_a_mirrored_target_mirrors_the_quantile() {
    let data = heavy_tailed(500, 3, 2);
    let (x, mirrored) = (data.view(), Vec::from_iter(data.y.iter().map(|y| -y)));
    for model in on_each_backend(Quantile::new(0.5)) {
        let fits = model.fit_quantiles(&x, &data.y, &[0.5, 0.83]).unwrap();
        let median = Minkowski::new(1.0).fit(&x, &data.y).unwrap();
        assert_close(fits[0].coefficients(), median.coefficients());
        assert_close(&[2.0 * fits[0].total_loss()], &[median.total_loss()]);
        let other = Quantile::new(0.17).fit(&x, &mirrored).unwrap();
        let negated = Vec::from_iter(other.coefficients().iter().map(|value| -value));
        assert_close(fits[1].coefficients(), &negated);
        assert_digits(&fits[1].std_errors(), &other.std_errors(), 9.0);
    }
}

#[test]
fn counts_are_repeated_rows_and_sigmas_are_inverse_weights() {
    let (data, weights) = (heavy_tailed(300, 3, 3), cycling_weights(300));
    let (x, copies) = (data.view(), repeated(&data, &weights));
    let sigmas = Vec::from_iter(weights.iter().map(|weight| weight.recip()));
    for model in on_each_backend(Quantile::new(0.3)) {
        let fit = |y: Weighted<'_>| model.fit(&x, &y).unwrap();
        let pairs = [
            (
                fit(Weighted::counts(&data.y, &weights)),
                model.fit(&copies.view(), &copies.y).unwrap(),
            ),
            (fit(Weighted::sigmas(&data.y, &sigmas)), fit(Weighted::sampling(&data.y, &weights))),
        ];
        for (fit, truth) in pairs {
            assert_close(fit.coefficients(), truth.coefficients());
            assert_close(&[fit.total_loss()], &[truth.total_loss()]);
            assert_digits(&fit.std_errors(), &truth.std_errors(), 9.0);
        }
    }
}

#[test]
fn many_tied_targets_are_fitted_exactly() {
    let mut draws = Draws::new(4);
    let mut data = draws.linear(50_000, &[0.3; 4]);
    data.y.iter_mut().for_each(|y| *y = if draws.chance(0.7) { 0.0 } else { y.exp() });
    for model in on_each_backend(Quantile::new(0.3)) {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        assert_eq!(fit.coefficients(), [0.0; 5]);
        assert!(fit.std_errors().iter().all(|error| error.is_nan()));
        assert!(fit.to_string().contains("too often tied"), "{fit}");
    }
}

#[test]
fn a_row_that_stands_alone_leaves_the_other_errors() {
    let mut data = heavy_tailed(201, 2, 5);
    data.x.chunks_mut(2).enumerate().for_each(|(row, cells)| cells[1] = f64::from(row == 0));
    for model in on_each_backend(Quantile::new(0.43)) {
        let errors = model.fit(&data.view(), &data.y).unwrap().std_errors();
        assert!(errors[0] > 0.0 && errors[1] > 0.0 && errors[2].is_nan(), "{errors:?}");
    }
    let extreme = Quantile::new(0.999).fit(&data.column(0), &data.y).unwrap();
    assert!(extreme.to_string().contains("Note: some errors are undefined"), "{extreme}");
}

#[test]
fn both_kinds_of_interval_cover_the_truth() {
    const SETS: u64 = 150;
    let mut covered = [0; 2];
    for seed in 0..SETS {
        let data = heavy_tailed(200, 2, seed);
        let fit = |model: Quantile| model.fit(&data.view(), &data.y).unwrap();
        let intervals = [
            fit(Quantile::new(0.5)).confidence_intervals(0.9),
            fit(Quantile::new(0.5).bootstrap_errors(80, seed)).bootstrap_intervals(0.9),
        ];
        for (count, intervals) in covered.iter_mut().zip(intervals) {
            *count += intervals.unwrap()[1..]
                .iter()
                .filter(|(low, high)| *low < 1.0 && 1.0 < *high)
                .count();
        }
    }
    // Three standard errors of the rate are 0.052.
    let rates = covered.map(|count| count as f64 / (2 * SETS) as f64);
    assert!(rates.iter().all(|rate| (rate - 0.9).abs() < 0.052), "{rates:?}");
}

#[test]
fn the_bootstrap_is_seeded_and_its_errors_are_near_the_others() {
    let (data, counts) = (heavy_tailed(1000, 2, 6), cycling_weights(1000));
    let y = Weighted::counts(&data.y, &counts);
    let errors = |model: Quantile| model.fit(&data.view(), &y).unwrap().std_errors();
    let with_seed = |seed| errors(Quantile::new(0.7).bootstrap_errors(200, seed));
    assert!(with_seed(1) == with_seed(1) && with_seed(1) != with_seed(2));
    assert_near(&with_seed(1), &errors(Quantile::new(0.7)), 0.3);
}

#[test]
fn cross_validation_scores_the_check_loss() {
    let (data, folds) = (heavy_tailed(90, 2, 7), Folds::shuffled(3, 0));
    let model = Quantile::new(0.83);
    let loss = |(training, tested): (Vec<usize>, Vec<usize>)| {
        let training = data.subset(&training);
        let fit = model.fit(&training.view(), &training.y).unwrap();
        check_loss(&residuals(&fit, &data.subset(&tested)), 0.83)
    };
    let truth = folds.split(90).unwrap().into_iter().map(loss).sum::<f64>() / 90.0;
    assert_close(&[model.cross_validate(&data.view(), &data.y, &folds).unwrap().error], &[truth]);
}

#[test]
fn bad_options_are_named() {
    for quantile in [0.0, 1.0, 90.0, f64::NAN] {
        assert_says(
            Quantile::new(quantile).fit(&X, &Y),
            &format!("quantile is {quantile:?}; expected"),
        );
    }
    let model = Quantile::new(0.5);
    assert_says(model.fit_quantiles(&X, &Y, &[0.5, -1.0]), "quantiles[1, 0] is -1.0; expected");
    assert_says(model.fit_quantiles(&X, &Y, &[]), "quantiles is empty");
    assert_says(model.fit(&X, &Y).unwrap().bootstrap_intervals(0.9), "bootstrap_intervals needs");
    assert_says(model.bootstrap_errors(1, 0).fit(&X, &Y), "resamples is 1; expected 2 to");
}
