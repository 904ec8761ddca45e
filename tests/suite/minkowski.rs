//! Σ|residual|^q, and expected losses.

use linreg::basis::{Polynomial, Terms};
use linreg::{Minkowski, MinkowskiFit, Missing, Ols, Weighted};
use linreg_tests::{Data, Order, Synthetic, diabetes, expected};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn two_gives_the_mean_and_one_the_median() {
    let level = |q: f64| everywhere(Minkowski::new(q).basis(Polynomial::new(0)));
    for (mean, median) in level(2.0).into_iter().zip(level(1.0)) {
        let y = [0.1, 7.3, 1e17, -4.0, 0.7];
        assert_eq!(median.fit(&X, &y).unwrap().coefficients(), [0.7]);
        assert_eq!(median.fit(&X[..4], &[4.0, 1.0, 2.0, 90.0]).unwrap().coefficients(), [3.0]);
        assert_eq!(median.fit(&X, &[2.0, 2.0, 5.0, 2.0, 1.0]).unwrap().coefficients(), [2.0]);
        assert_eq!(median.fit(&X, &Weighted::counts(&Y, &W)).unwrap().coefficients(), [4.0]);
        assert_eq!(mean.fit(&X, &Y).unwrap().coefficients(), [3.0]);
    }
    let (groups, y) = ([0, 0, 0, 1, 1, 1, 1, 2], [1.0, 9.0, 2.0, 3.0, 4.0, 6.0, 50.0, 8.0]);
    let fit = Minkowski::new(1.0).basis(Terms::new().categorical(0)).fit(&groups, &y).unwrap();
    assert_close(&fit.predict(&[0, 1, 2]).unwrap(), &[2.0, 5.0, 8.0]);
    assert!(fit.to_string().contains("other coefficients have the same loss"));
}

#[test]
fn one_matches_a_linear_programme() {
    let data = diabetes();
    for (kind, weights) in [("plain", vec![1.0; 442]), ("weighted", cycling_weights(442))] {
        let sigmas: Vec<f64> = weights.iter().map(|weight| 1.0 / weight).collect();
        for model in everywhere(Minkowski::new(1.0)) {
            for y in [Weighted::precision(&data.y, &weights), Weighted::sigmas(&data.y, &sigmas)] {
                let fit = model.fit(&data.view(), &y).unwrap();
                assert_digits(fit.coefficients(), expected(&format!("deviations {kind}")), 9.0);
                assert_digits(
                    &[fit.total_loss()],
                    expected(&format!("deviations {kind} loss")),
                    11.0,
                );
            }
        }
    }
}

#[test]
fn outliers_ties_and_aliased_columns_cost_no_digits() {
    let x: Vec<[f64; 2]> = (0..20_000).map(|i| [f64::from(i % 100), f64::from(i % 100)]).collect();
    let y: Vec<f64> = x
        .iter()
        .zip(0..)
        .map(|(x, i)| if i % 7 == 0 { 1e14 * f64::from(i % 5) } else { 1.0 + 2.0 * x[0] })
        .collect();
    for model in on_each_backend(Minkowski::new(1.0)) {
        assert_digits(model.fit(&x, &y).unwrap().coefficients(), &[1.0, 1.0, 1.0], 14.0);
    }
}

fn loss(residuals: &[f64], weights: &[f64], q: f64) -> f64 {
    residuals.iter().zip(weights).map(|(residual, weight)| weight * residual.abs().powf(q)).sum()
}

/// The least loss among all fits through as many rows as there are coefficients.
fn best_vertex(data: &Data, weights: &[f64]) -> f64 {
    let nrows = data.y.len();
    let subsets = (0..1_u32 << nrows)
        .filter(|bits| bits.count_ones() as usize == (data.ncols() + 1).min(nrows));
    let through = |bits: u32| {
        let some = data.subset(&(0..nrows).filter(|row| bits >> row & 1 == 1).collect::<Vec<_>>());
        loss(
            &Ols::new()
                .fit(&some.view(), &some.y)
                .unwrap()
                .residuals(&data.view(), &data.y)
                .unwrap(),
            weights,
            1.0,
        )
    };
    subsets.map(through).fold(f64::INFINITY, f64::min)
}

/// No move along a column, of any of several lengths, lowers the loss.
#[track_caller]
fn assert_lowest(fit: &MinkowskiFit, data: &Data, weights: &[f64]) {
    let residuals = fit.residuals(&data.view(), &data.y).unwrap();
    let least = loss(&residuals, weights, fit.q());
    assert_digits(&[fit.total_loss()], &[least], 7.0);
    let unit = (least / weights.len() as f64).powf(1.0 / fit.q());
    for (j, scale) in scales(data, weights, false).into_iter().enumerate() {
        for step in [1e-2, -1e-2, 1e-5, -1e-5] {
            let moved: Vec<f64> = residuals
                .iter()
                .zip(data.column(j))
                .map(|(r, x)| r - step * unit * x / scale)
                .collect();
            assert!(
                loss(&moved, weights, fit.q()) >= least * (1.0 - 1e-12),
                "column {j}, step {step}"
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn one_finds_the_best_vertex(nrows in 4..11_usize, ncols in 1..4_usize, has_ties: bool, seed: u64) {
        let (mut data, weights) = (Synthetic { seed, ..Synthetic::easy(nrows, ncols) }.generate(), cycling_weights(nrows));
        data.x.iter_mut().chain(&mut data.y).filter(|_| has_ties).for_each(|value| *value = value.round());
        let truth = best_vertex(&data, &weights);
        for model in on_each_backend(Minkowski::new(1.0)) {
            let fit = model.fit(&data.view(), &Weighted::counts(&data.y, &weights)).unwrap();
            let found = loss(&fit.residuals(&data.view(), &data.y).unwrap(), &weights, 1.0);
            assert!(found <= truth * (1.0 + 1e-12) + 1e-12, "{found} {truth}");
        }
    }

    #[test]
    fn any_power_reaches_its_minimum(
        q in prop::sample::select(&[1.0, 1.0, 1.001, 1.1, 1.5, 1.99, 3.0, 8.0, 60.0][..]),
        (nrows, ncols) in (30..3000_usize, 1..8_usize),
        (depth, has_ties, has_outliers, seed) in (0.0..6.0, any::<bool>(), any::<bool>(), any::<u64>()),
    ) {
        let order = if has_outliers && q < 4.0 { Order::LateOutliers } else { Order::Random };
        let mut data = Synthetic { kappa: 10_f64.powf(depth), order, seed, ..Synthetic::easy(nrows, ncols) }.generate();
        data.x.iter_mut().chain(&mut data.y).filter(|_| has_ties).for_each(|value| *value = (3.0 * *value).round());
        let weights = cycling_weights(nrows);
        for model in on_each_backend(Minkowski::new(q)) {
            match model.fit(&data.view(), &Weighted::precision(&data.y, &weights)) {
                // Rounded columns can differ only in rows whose loss, at this power, is lost in the rest.
                Err(linreg::Error::Unsuitable { argument: "q", .. }) if q > 8.0 && has_ties => {}
                fit => assert_lowest(&fit.unwrap(), &data, &weights),
            }
        }
    }
}

#[test]
fn smooth_powers_have_the_digits_that_they_claim() {
    // With two targets and weights 1 and w, the level is 1/(1 + w^(−1/(q − 1))).
    for q in [1.05, 1.5, 3.0, 40.0] {
        for model in everywhere(Minkowski::new(q).intercept(false).missing(Missing::Drop)) {
            let y = Weighted::precision(&[0.0, 1.0, f64::NAN], &[1.0, 1.5, 1.0]);
            let fit = model.fit(&[1.0; 3], &y).unwrap();
            assert_digits(
                fit.slopes(),
                &[1.0 / (1.0 + 1.5_f64.powf(-1.0 / (q - 1.0)))],
                fit.accuracy().digits.max(11.0),
            );
        }
    }
    assert_says(Minkowski::new(0.5).fit(&X, &Y), "q is 0.5; expected a finite number, 1 or more");
}

#[test]
fn a_wild_target_and_a_row_that_stands_alone_cost_nothing() {
    for wild in [1e30, -1e200] {
        assert_eq!(
            Minkowski::new(1.0).fit(&X, &[1.0, 3.0, 5.0, wild, 9.0]).unwrap().coefficients(),
            [1.0, 2.0]
        );
    }
    for q in [1.2, 3.0, 4.0, 20.0] {
        let level = Minkowski::new(q)
            .basis(Polynomial::new(0))
            .fit(&X[..3], &[1.0, 2.0, 6.0])
            .unwrap()
            .intercept();
        let fit = Minkowski::new(q).fit(&[0.0, 0.0, 0.0, 1.0], &[1.0, 2.0, 6.0, 9000.0]).unwrap();
        assert_digits(fit.coefficients(), &[level, 9000.0 - level], 10.0);
    }
}

#[test]
fn expected_losses_match_numerical_integration() {
    let normal =
        Ols::new().fit(&X, &Weighted::sigmas(&Y, &[2.0; 5])).unwrap().predictive(&[5.0]).unwrap()
            [0]
        .with_weight(1.0);
    let student = Ols::new().fit(&X, &Y).unwrap().predictive(&[5.0]).unwrap()[0];
    for (p, name) in [(normal, "losses inf"), (student, "losses 3")] {
        let losses = [1.0, 1.5, 2.5].map(|q| {
            [0.0, -0.7, 12.0].map(|offset| {
                p.expected_loss(p.mean() + offset * p.scale(), q).unwrap() / p.scale().powf(q)
            })
        });
        assert_digits(losses.as_flattened(), expected(name), 9.0);
        assert_digits(
            &[p.expected_loss(1.0, 2.0 + 1e-12).unwrap()],
            &[p.expected_squared_loss(1.0)],
            9.0,
        );
        assert_digits(&[p.expected_loss(1e12, 1.5).unwrap()], &[1e18], 9.0);
        assert_eq!(p.best_prediction(1.0).unwrap(), p.mean());
        assert_says(p.expected_loss(0.0, 0.9), "q is 0.9");
    }
    assert_eq!(student.expected_loss(0.0, 3.0).unwrap(), f64::INFINITY);
}
