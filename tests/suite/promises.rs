//! The promises of docs/accuracy.md, on seeded random designs.

use linreg::{Error, Method, Ols, Ridge, Route, Weighted};
use linreg_tests::{Data, Order, Reference, Scanlines, Spectrum, Synthetic};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{
    X, Y, assert_digits, assert_promises, assert_statistics, every_way, everywhere, seeded,
};

prop_compose! {
    fn design()(
        ncols in prop_oneof![4 => 1..8_usize, 1 => 8..24_usize],
        spare_rows in prop_oneof![3 => 4..60_usize, 2 => 60..700_usize, 1 => 1500..6000_usize],
        log_kappa in prop_oneof![Just(0.0), 0.0..4.0, 0.0..4.0, 4.0..9.0],
        spectrum in select(vec![Spectrum::Geometric, Spectrum::OneLarge, Spectrum::OneSmall]),
        offset in select(vec![0.0, 0.0, 1.0, 100.0, 1e4]),
        decades in select(vec![0.0, 3.0, 40.0]),
        noise in select(vec![0.999, 0.5, 0.5, 1e-2, 1e-4, 1e-8]),
        order in select(vec![Order::Random, Order::Sorted, Order::ConstantAtFirst, Order::Runs, Order::LateOutliers]),
        seed in any::<u64>(),
    ) -> Synthetic {
        let nrows = ncols + if order == Order::ConstantAtFirst { 8 } else { 0 } + spare_rows;
        Synthetic { nrows, ncols, kappa: 10_f64.powf(log_kappa), spectrum, offset, decades, noise, order, seed }
    }
}

/// None, mild ones, some zeros, or far heavier rows at the end.
fn weights(kind: usize, nrows: usize) -> Option<Vec<f64>> {
    let weight = |i: usize| match kind {
        1 => 0.1 + (i * 7 % 11) as f64,
        2 => {
            if i % 9 == 4 && i > 40 {
                0.0
            } else {
                1e-30 * (1 + i % 3) as f64
            }
        }
        _ => {
            if i + 2 >= nrows {
                1e8
            } else {
                1.0
            }
        }
    };
    (1..=3).contains(&kind).then(|| (0..nrows).map(weight).collect())
}

fn fit<E: linreg::Estimator>(
    model: &linreg::Model<E>,
    data: &Data,
    weights: Option<&[f64]>,
) -> linreg::Result<linreg::Fit<E::Details>> {
    let x = Scanlines::new(&data.x, data.ncols());
    match weights {
        Some(weights) => model.fit(&x, &Weighted::precision(&data.y, weights)),
        None => model.fit(&data.view(), &data.y),
    }
}

/// The promises hold up to this, which a recipe can overshoot.
const LARGEST_KAPPA: f64 = 1e9;

/// Offsets multiply κ, and with no intercept to centre them, so do the roots of far heavier weights.
fn may_overshoot(recipe: &Synthetic, kind: usize, intercept: bool) -> bool {
    let kappa = recipe.kappa * (1.0 + recipe.offset);
    kappa > 1e5 || (kind == 3 && !intercept && 1e4 * kappa > 0.1 * LARGEST_KAPPA)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn least_squares_keeps_every_promise(recipe in design(), kind in 0..7_usize, intercept in prop::bool::weighted(0.8)) {
        let (data, weights) = (recipe.generate(), weights(kind, recipe.nrows));
        let exact = Reference { weights: weights.as_deref(), intercept, ..Reference::new(&data) }.solve();
        for model in everywhere(Ols::new().intercept(intercept)) {
            let fit = fit(&model, &data, weights.as_deref()).unwrap();
            if fit.aliased().is_empty() && fit.accuracy().condition_number <= LARGEST_KAPPA {
                assert_promises(&fit, &exact);
                if recipe.noise.sqrt() > 1e-8 * recipe.offset {
                    assert_statistics(&fit, &exact);
                }
            } else {
                // Only a recipe whose rounding comes near its smallest singular value may be here.
                prop_assert!(may_overshoot(&recipe, kind, intercept), "{fit}");
                prop_assert!(!fit.aliased().is_empty() || fit.accuracy().digits <= exact.slope_digits(fit.slopes()));
            }
        }
    }

    #[test]
    fn ridge_keeps_every_promise(recipe in design(), kind in 0..7_usize, log_lambda in -10.0..10.0, mode in 0..4) {
        let (data, weights) = (recipe.generate(), weights(kind, recipe.nrows));
        let (lambda, intercept, penalize_intercept) = (10_f64.powf(log_lambda), mode > 0, mode == 1);
        let exact = Reference { weights: weights.as_deref(), intercept, lambda, penalize_intercept, ..Reference::new(&data) }.solve();
        for model in everywhere(Ridge::new(lambda).intercept(intercept).penalize_intercept(penalize_intercept)) {
            let fit = fit(&model, &data, weights.as_deref()).unwrap();
            if fit.to_string().contains("aliased") || fit.accuracy().condition_number > LARGEST_KAPPA {
                prop_assert!(recipe.kappa * (1.0 + recipe.offset) > 1e5, "{fit}");
                continue;
            }
            assert_promises(&fit, &exact);
            if recipe.noise.sqrt() > 1e-8 * recipe.offset {
                assert_digits(&[fit.rss()], &[exact.rss], 10.0);
            }
        }
    }

    #[test]
    fn no_method_claims_more_digits_than_it_has(recipe in design(), kind in 0..7_usize, lambda in select(vec![0.0, 0.0, 1e-6, 10.0]), intercept in prop::bool::weighted(0.8)) {
        let (data, weights) = (recipe.generate(), weights(kind, recipe.nrows));
        let exact = Reference { weights: weights.as_deref(), intercept, lambda, ..Reference::new(&data) }.solve();
        for model in every_way(Ridge::new(lambda).intercept(intercept)) {
            match fit(&model, &data, weights.as_deref()) {
                Ok(fit) if fit.to_string().contains("aliased") => prop_assert!(recipe.kappa * (1.0 + recipe.offset) > 1e5),
                Ok(fit) => prop_assert!(fit.accuracy().digits <= exact.slope_digits(fit.slopes()), "{}\n{fit}", exact.slope_digits(fit.slopes())),
                Err(error) => prop_assert!(matches!(error, Error::NoDigits { .. }) && !error.to_string().starts_with("Method::Auto"), "{error}"),
            }
        }
    }
}

#[test]
fn each_kind_of_data_takes_its_route_at_any_size() {
    for (nrows, ncols) in [(300, 5), (30_000, 5), (4_000, 20), (3_000, 60), (3_000, 200)] {
        let kinds = [
            (Synthetic::easy(nrows, ncols), Route::Plain),
            (Synthetic::typical(nrows, ncols), Route::Whitened),
            (Synthetic::hard(nrows, ncols), Route::Extended),
        ];
        for (recipe, route) in kinds {
            let data = recipe.generate();
            for backend in linreg_tests::backends() {
                let accuracy =
                    Ols::new().backend(backend).fit(&data.view(), &data.y).unwrap().accuracy();
                assert_eq!(accuracy.route, route, "{recipe:?}");
                assert!(
                    accuracy.digits >= 12.0
                        && (0.2..5.0).contains(&(accuracy.condition_number / recipe.kappa)),
                    "{accuracy:?}"
                );
            }
        }
    }
}

#[test]
fn the_backends_wide_products_keep_the_promises() {
    for recipe in
        [Synthetic::easy(400, 170), Synthetic::typical(400, 170), Synthetic::hard(400, 170)]
    {
        let data = recipe.generate();
        // Many copies of the rows have the same slopes, and cross blocks and segments.
        let copies = Data::new(data.x.repeat(12), data.y.repeat(12));
        let exact = Reference::new(&data).solve();
        for backend in linreg_tests::backends() {
            let model = Ols::new().backend(backend);
            let fit = model.fit(&data.view(), &data.y).unwrap();
            assert_promises(&fit, &exact);
            assert_statistics(&fit, &exact);
            assert_promises(&model.fit(&copies.view(), &copies.y).unwrap(), &exact);
        }
    }
}

#[test]
fn millions_of_rows_lose_nothing() {
    for kappa in [1.0, 300.0, 5e8] {
        let data =
            Synthetic { kappa, offset: 3.0, noise: 0.01, ..Synthetic::easy(50, 3) }.generate();
        let exact = Reference::new(&data).solve();
        let cycled = Data::new(data.x.repeat(40_000), data.y.repeat(40_000));
        let runs = Data::new(
            data.rows().flat_map(|row| row.repeat(40_000)).collect(),
            data.y.iter().flat_map(|&y| vec![y; 40_000]).collect(),
        );
        for many in [cycled, runs] {
            for model in everywhere(Ols::new()) {
                let fit = model.fit(&many.view(), &many.y).unwrap();
                assert_promises(&fit, &exact);
                assert_digits(&[fit.rss()], &[exact.rss * 40_000.0], 10.0);
            }
            for backend in linreg_tests::backends() {
                let fit = Ols::new().backend(backend).method(Method::Qr).fit(&many.view(), &many.y);
                assert!(
                    fit.is_ok_and(|fit| fit.accuracy().digits <= exact.slope_digits(fit.slopes()))
                );
            }
        }
    }
}

#[test]
fn a_sample_that_misses_a_columns_scale_is_corrected() {
    for (early, late) in [(0.0, 1e-200), (0.0, 1e200), (1e-200, 1e100), (1e9, 1e-3)] {
        let mut data = Synthetic::easy(5_000, 2).generate();
        for (i, row) in data.x.chunks_mut(2).enumerate() {
            row[1] = early + if i > 4_992 { late * row[1] } else { 0.0 };
        }
        let exact = Reference::new(&data).solve();
        for model in everywhere(Ols::new()) {
            let fit = model.fit(&data.view(), &data.y).unwrap();
            assert_promises(&fit, &exact);
            assert_statistics(&fit, &exact);
        }
    }
}

#[test]
fn ridge_holds_when_the_penalty_dwarfs_a_column_or_scales_are_far_apart() {
    for units in [[1e-160, 1.0, 1e160], [1e-9, 1.0, 1e9], [1e-300, 1e-300, 1.0]] {
        let mut data = Synthetic { kappa: 30.0, ..Synthetic::easy(40, 3) }.generate();
        data.x.iter_mut().zip(units.iter().cycle()).for_each(|(x, unit)| *x *= unit);
        let exact = Reference { lambda: 2.0, ..Reference::new(&data) }.solve();
        for model in everywhere(Ridge::new(2.0)) {
            assert_digits(
                model.fit(&data.view(), &data.y).unwrap().coefficients(),
                &exact.coefficients,
                11.0,
            );
        }
    }
}

#[test]
fn the_condition_number_is_that_of_the_correlation_matrix() {
    // Two columns with correlation 3/5 have singular values √(1 ± 3/5).
    let x = [[5.0, 7.0], [-5.0, -7.0], [5.0, -1.0], [-5.0, 1.0]].map(|[a, b]| [1e3 + a, 1e-3 * b]);
    for model in every_way(Ols::new()) {
        assert_digits(
            &[model.fit(&x, &[1.0, 2.0, 4.0, 3.0]).unwrap().accuracy().condition_number],
            &[2.0],
            3.0,
        );
    }
}

#[test]
fn residuals_that_cancellation_hides_are_not_called_zero() {
    let mut data = Synthetic::easy(200, 2).generate();
    for (row, y) in data.x.chunks_mut(2).zip(&mut data.y) {
        (*y, row[1]) = (row[1] + 0.03 * y.sin(), row[0] + 2e-14 * row[1]);
    }
    let exact = Reference::new(&data).solve();
    for model in everywhere(Ols::new()) {
        assert_digits(&[model.fit(&data.view(), &data.y).unwrap().rss()], &[exact.rss], 3.0);
    }
}

#[test]
fn weights_that_undo_a_columns_range_keep_its_digits() {
    let x = [1.0, 1e70, 1e140];
    for model in every_way(Ols::new().intercept(false)) {
        let fit = model.fit(&x, &Weighted::sigmas(&[1.0, 2e70, 6e140], &x)).unwrap();
        assert_digits(fit.slopes(), &[3.0], 12.0);
    }
}

#[test]
fn an_offset_in_the_target_costs_the_residuals_nothing() {
    let y = Y.map(|y| y + 1e15);
    for model in everywhere(Ols::new()) {
        assert_digits(&[model.fit(&X, &y).unwrap().score(&X, &y).unwrap()], &[0.64], 12.0);
    }
}

#[test]
fn roundings_that_all_line_up_are_within_the_reported_digits() {
    for (seed, kind) in (0..24).zip([0, 3].into_iter().cycle()) {
        let shape = Synthetic::easy(3_119, 1 + seed as usize % 3);
        let data = Synthetic { offset: 1e4, order: Order::Runs, seed, ..shape }.generate();
        let weights = weights(kind, shape.nrows);
        let exact = Reference { weights: weights.as_deref(), ..Reference::new(&data) }.solve();
        for model in every_way(Ols::new()) {
            let fit = fit(&model, &data, weights.as_deref()).unwrap();
            assert!(fit.accuracy().digits <= exact.slope_digits(fit.slopes()), "{seed}\n{fit}");
        }
    }
}

#[test]
fn repeating_every_row_changes_neither_the_route_nor_the_digits() {
    for recipe in [Synthetic::easy, Synthetic::typical, Synthetic::hard] {
        let once = recipe(5_000, 4).generate();
        let often = Data::new(once.x.repeat(40), once.y.repeat(40));
        let [once, often] =
            [once, often].map(|data| Ols::new().fit(&data.view(), &data.y).unwrap().accuracy());
        assert_eq!(once.route, often.route);
        assert!((once.digits - often.digits).abs() < 0.3, "{once:?} {often:?}");
    }
}
