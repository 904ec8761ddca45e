//! Searches and streams go on until they have the answer.

use linreg::{ElasticNet, Folds, Lasso, Lms, Ols, Ridge, SufficientStats, Weighted, Window};
use linreg_tests::{Data, Draws};

use crate::support::*;

#[test]
fn the_grid_goes_on_while_a_column_that_matters_has_yet_to_enter() {
    let second = [10, 5, 8, 3, 12, 1, 6, 11, 4, 9, 2, 7];
    let x: Vec<[i32; 2]> = (1..=12).zip(second).map(<[i32; 2]>::from).collect();
    let y = [40.1, 64.9, 98.0, 123.1, 162.0, 180.9, 216.1, 251.0, 273.9, 309.0, 332.1, 366.9];
    let truth = Ols::new().fit(&x, &y).unwrap();
    for factor in [1.0 / 900.0, 1e-9, 1e-40] {
        let model = Lasso::auto().penalty_factors([factor, 1.0]);
        assert_digits(model.fit(&x, &y).unwrap().slopes(), truth.slopes(), 1.7);
        assert_digits(model.path(&x, &y).unwrap().last().unwrap().slopes(), truth.slopes(), 1.5);
        assert_digits(
            ElasticNet::auto(0.5).penalty_factors([factor, 1.0]).fit(&x, &y).unwrap().slopes(),
            truth.slopes(),
            1.7,
        );
        assert_digits(
            Ridge::auto().penalty_factors([factor, 1.0]).fit(&x, &y).unwrap().slopes(),
            truth.slopes(),
            1.7,
        );
    }
}

#[test]
fn no_unit_or_slope_hides_a_column_from_the_lasso() {
    for (nrows, ncols) in [(60, 3), (40, 150)] {
        for (unit, slope) in [(1e9, 1.0), (1.0, 1e10)] {
            let slopes: Vec<f64> = (0..ncols).map(|j| [slope, 5.0, 0.0][j.min(2)]).collect();
            let mut data = Draws::new(1).linear(nrows, &slopes);
            data.x.iter_mut().step_by(ncols).for_each(|x| *x *= unit);
            let fit = Lasso::auto().standardize(unit == 1.0).fit(&data.view(), &data.y).unwrap();
            assert!(
                (fit.slopes()[1] - 5.0).abs() < 1.0,
                "{nrows} × {ncols}, {unit}: {}",
                fit.slopes()[1]
            );
        }
    }
}

#[test]
fn an_option_for_choosing_lambda_is_refused_where_it_is_given() {
    assert_says(Lasso::new(0.5).folds(Folds::forward(2)).fit(&X, &Y), "folds is for choosing λ");
    assert_says(
        Lasso::new(0.5).one_standard_error().fit(&X, &Y),
        "one_standard_error is for choosing λ",
    );
    assert_says(Ridge::new(0.5).generalized().fit(&X, &Y), "generalized is for choosing λ");
}

#[test]
fn a_few_first_rows_do_not_outweigh_a_stream() {
    for (seed, first, batch) in
        [(1, 1, 20_000), (2, 2, 20_000), (3, 2, 100), (4, 1, 100), (5, 2, 1), (6, 5, 10), (7, 3, 1)]
    {
        let data = Draws::new(seed).linear(20_000 + first, &[8.0, -5.0, 3.0]);
        let rows: Vec<usize> = (0..data.y.len()).collect();
        let start = data.subset(&rows[..first]);
        let mut fit = Lms::new().fit(&start.view(), &start.y).unwrap();
        for some in rows[first..].chunks(batch).map(|rows| data.subset(rows)) {
            fit.update(&some.view(), &some.y).unwrap();
        }
        assert!(fit.score(&data.view(), &data.y).unwrap() > 0.989, "{seed}: {fit}");
    }
}

/// A batch whose second column adds 2 where it is `level` + 1, as it is in some rows if `is_live`.
fn batch(draws: &mut Draws, level: f64, is_live: bool) -> Data {
    let mut data = draws.linear(100, &[1.0, 0.0]);
    for (row, y) in data.x.chunks_mut(2).zip(&mut data.y) {
        let is_on = f64::from(is_live && draws.chance(0.3));
        row[1] = level + is_on;
        *y += 2.0 * is_on;
    }
    data
}

#[test]
fn a_column_that_has_gone_quiet_keeps_its_slope_until_it_is_aliased() {
    for level in [0.0, 1.0] {
        let (mut draws, mut stats) = (Draws::new(1), SufficientStats::new());
        let mut online = Ols::new().online(2, Window::forgetting(0.999)).unwrap();
        for index in 0..15_000 {
            let data = batch(&mut draws, level, index < 20);
            stats.forget(0.9).unwrap();
            stats.add(&data.view(), &data.y).unwrap();
            data.rows().zip(&data.y).for_each(|(row, &y)| online.push(row, y).unwrap());
            if index % 50 == 20 {
                for fit in [Ols::new().fit_stats(&stats).unwrap(), online.fit().unwrap()] {
                    let is_aliased = fit.aliased().contains(&"x2") && index > 500;
                    assert!(
                        (fit.slopes()[1] - 2.0).abs() < 0.4
                            || (is_aliased && fit.slopes()[1] == 0.0),
                        "{level}, batch {index}: {fit}"
                    );
                    assert!((fit.slopes()[0] - 1.0).abs() < 0.15, "{level}, batch {index}: {fit}");
                }
            }
        }
    }
}

#[test]
fn a_slope_that_rests_on_very_light_rows_is_exact() {
    for seed in 0..100 {
        let mut draws = Draws::new(seed);
        let (early, late) = (batch(&mut draws, 0.0, true), batch(&mut draws, 0.0, false));
        let data =
            Data::new([early.x, late.x.repeat(5)].concat(), [early.y, late.y.repeat(5)].concat());
        let slope = |light: f64| {
            let weights: Vec<f64> =
                (0..600).map(|row| if row < 100 { light } else { 1.0 }).collect();
            Ols::new().fit(&data.view(), &Weighted::precision(&data.y, &weights)).unwrap().slopes()
                [1]
        };
        assert_digits(&[slope(1e-25), slope(1e-60), slope(1e-150)], &[slope(1e-12); 3], 9.0);
    }
}
