//! Every window equals a fresh fit of its rows.

use linreg::basis::Polynomial;
use linreg::{Covariance, Missing, Ols, OlsFit, Weighted, Window};
use linreg_tests::{Data, Synthetic};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn warm_up_rows_have_no_fit() {
    let nan = f64::NAN;
    let cases = [
        (Window::expanding(), [nan, 2.0, 0.5, 1.1, 0.8]),
        (Window::last(3), [nan, nan, 0.5, 1.0, 1.0]),
        (Window::last(3).min_rows(2), [nan, 2.0, 0.5, 1.0, 1.0]),
        (Window::last(9).min_rows(4), [nan, nan, nan, 1.1, 0.8]),
        (Window::last(9), [nan; 5]),
    ];
    for (model, (window, slopes)) in
        everywhere(Ols::new()).iter().flat_map(|model| cases.map(|case| (model, case)))
    {
        let (rolling, mut online) =
            (model.fit_rolling(&X, &Y, window).unwrap(), model.online(1, window).unwrap());
        assert_near(
            &[0, 1, 2, 3, 4].map(|row| rolling.coefficients(row).map_or(nan, |line| line[1])),
            &slopes,
            1e-15,
        );
        let slope = |row: usize| {
            online
                .push(&[X[row]], Y[row])
                .and_then(|()| online.fit())
                .map_or(nan, |fit| fit.slopes()[0])
        };
        assert_near(&[0, 1, 2, 3, 4].map(slope), &slopes, 1e-15);
        assert_eq!(
            (rolling.forecast(0), rolling.forecast(5), rolling.coefficients(usize::MAX)),
            (None, None, None)
        );
    }
}

/// The window that ends at `row`, fitted from nothing, and its effective number of rows.
fn fresh(
    model: &Ols,
    data: &Data,
    weights: &[f64],
    (length, factor): (usize, f64),
    row: usize,
) -> Option<(OlsFit, f64)> {
    let rows: Vec<usize> = ((row + 1).saturating_sub(length)..=row).collect();
    let (some, fade) = (data.subset(&rows), |&earlier: &usize| factor.powi((row - earlier) as i32));
    let faded: Vec<f64> = rows.iter().map(|earlier| weights[*earlier] * fade(earlier)).collect();
    let usable = rows
        .iter()
        .filter(|&&earlier| weights[earlier] > 0.0 && !data.y[earlier].is_nan())
        .map(fade);
    let effective =
        usable.clone().sum::<f64>().powi(2) / usable.map(|fade| fade * fade).sum::<f64>();
    Some((model.fit(&some.view(), &Weighted::precision(&some.y, &faded)).ok()?, effective))
}

proptest! {
    #![proptest_config(seeded(36))]

    #[test]
    fn rolling_and_online_fits_equal_fresh_ones(
        (length, factor) in prop_oneof![(1..400_usize, Just(1.0)), (1..40_usize, Just(1.0)), Just((usize::MAX, 1.0)), (Just(usize::MAX), 0.9..1.0)],
        (ncols, depth, twist) in (1..5_usize, 0.0..6.0, 0..5_u8),
        (intercept, is_weighted, seed) in any::<(bool, bool, u64)>(),
    ) {
        let mut data = Synthetic { kappa: 10_f64.powf(depth), seed, ..Synthetic::typical(700, ncols) }.generate();
        match twist {
            0 => (data.x[100 * ncols], data.y[350]) = (1e15, -1e18),
            1 => data.x.iter_mut().step_by(ncols).skip(200).take(300).for_each(|value| *value = 0.1),
            2 => data.y.iter_mut().enumerate().filter(|(row, _)| row % 7 == 2 || (300..340).contains(row)).for_each(|(_, y)| *y = f64::NAN),
            3 => data.x.iter_mut().enumerate().for_each(|(cell, value)| *value *= if cell % ncols == 0 { 1e-160 } else { 1e160 }),
            _ => {}
        }
        let weights: Vec<f64> = (0..700).map(|row| if is_weighted { (row % 5) as f64 } else { 1.0 }).collect();
        let window = if length == usize::MAX { Window::forgetting(factor) } else { Window::last(length) }.min_rows(1);
        let reference = Ols::new().intercept(intercept).missing(Missing::Drop);
        let truths: Vec<_> = (0..700).step_by(7).map(|row| (row, fresh(&reference, &data, &weights, (length, factor), row))).collect();
        for isa in linreg::InstructionSet::available() {
            let model = reference.clone().instruction_set(isa);
            let rolling = model.fit_rolling(&data.view(), &Weighted::precision(&data.y, &weights), window).unwrap();
            let mut online = model.online(ncols, window).unwrap();
            let mut forecasts = Vec::new();
            for ((row, &target), &weight) in data.rows().zip(&data.y).zip(&weights) {
                forecasts.push(online.predict_row(row));
                online.push_weighted(row, target, weight).unwrap();
            }
            for (row, truth) in &truths {
                let (found, next) = (rolling.coefficients(*row), data.subset(&[row + 1]));
                let Some((truth, effective)) = truth else {
                    assert_eq!((found, forecasts[row + 1]), (None, None));
                    continue;
                };
                let digits = truth.accuracy().digits.min(9.0) - 1.0;
                assert_digits(found.unwrap(), truth.coefficients(), digits - 1.0);
                assert_digits(&[rolling.forecast(row + 1).unwrap(), forecasts[row + 1].unwrap()], &[truth.predict(&next.view()).unwrap()[0]; 2], digits);
                assert_close(&[rolling.nobs(*row).unwrap()], &[*effective]);
                if truth.r_squared() < 1.0 - 1e-15 && *effective > truth.rank() as f64 {
                    let inflation = (truth.df_residual() / (effective - truth.rank() as f64)).sqrt();
                    let ratios: Vec<f64> = rolling.std_errors(*row).unwrap().iter().zip(truth.std_errors()).map(|(found, truth)| found / truth).collect();
                    assert_near(&ratios, &truth.std_errors().iter().map(|error| inflation + 0.0 * error).collect::<Vec<_>>(), 1e-7);
                    assert_near(&[rolling.r_squared(*row).unwrap(), 1.0], &[truth.r_squared(), 1.0], 1e-9);
                }
            }
        }
    }
}

#[test]
fn targets_weights_and_bases_roll_as_they_fit() {
    let (data, weights) = (Synthetic::easy(900, 2).generate(), cycling_weights(900));
    let target = |row: usize, k: usize| {
        if k == 3 && row.is_multiple_of(9) {
            f64::NAN
        } else {
            data.y[row] * (k + 1) as f64 + data.x[2 * row].powi(3)
        }
    };
    let targets: Vec<Vec<f64>> =
        (0..900).map(|row| (0..11).map(|k| target(row, k)).collect()).collect();
    let model = Ols::new().basis(Polynomial::new(2).with_interactions()).missing(Missing::Drop);
    for is_counts in [true, false] {
        let weigh = |rows: std::ops::Range<usize>| {
            let (y, w) = (&targets[rows.clone()], &weights[rows]);
            if is_counts { Weighted::counts(y, w) } else { Weighted::sigmas(y, w) }
        };
        let all = model.fit_rolling_many(&data.view(), &weigh(0..900), Window::last(131)).unwrap();
        let some = data.subset(&(700..831).collect::<Vec<_>>());
        for (rolling, truth) in
            all.iter().zip(&model.fit_many(&some.view(), &weigh(700..831)).unwrap())
        {
            assert_near(rolling.coefficients(830).unwrap(), truth.coefficients(), 1e-12);
            assert_digits(rolling.std_errors(830).unwrap(), &truth.std_errors(), 10.0);
            assert_eq!((rolling.names(), rolling.nobs(830)), (truth.names(), Some(truth.nobs())));
        }
    }
}

#[test]
fn a_forecast_never_sees_its_own_target() {
    let mut y = Y;
    y[3] = f64::NAN;
    let rolling =
        Ols::new().missing(Missing::Drop).fit_rolling(&X, &y, Window::expanding()).unwrap();
    assert_eq!([2, 3, 4].map(|row| rolling.forecast(row)), [5.0, 3.0, 3.5].map(Some));
}

#[test]
fn ten_million_steps_with_a_drifting_mean_lose_nothing() {
    const STEPS: usize = 10_000_000;
    let x: Vec<f64> = (0..STEPS).map(|i| 100.0 * i as f64 + (i * i % 1013) as f64 / 7.0).collect();
    let y: Vec<f64> =
        x.iter().enumerate().map(|(i, x)| 3.0 * x + (i * 7919 % 101) as f64).collect();
    let tail = Data::new(x[STEPS - 3000..].to_vec(), y[STEPS - 3000..].to_vec());
    for (window, shape) in
        [(Window::last(250), (250, 1.0)), (Window::forgetting(0.97), (3000, 0.97))]
    {
        let truth = fresh(&Ols::new(), &tail, &[1.0; 3000], shape, 2999).unwrap().0;
        let mut online = Ols::new().online(1, window).unwrap();
        x.iter().zip(&y).for_each(|(&x, &y)| online.push(&[x], y).unwrap());
        let (rolling, fit) =
            (Ols::new().fit_rolling(&x, &y, window).unwrap(), online.fit().unwrap());
        assert_close(
            &[rolling.coefficients(STEPS - 1).unwrap()[1], fit.slopes()[0], fit.rss()],
            &[truth.slopes()[0], truth.slopes()[0], truth.rss()],
        );
    }
}

#[test]
fn forgetting_survives_idle_input() {
    for idle in [7000, 40_000] {
        let (x, y) = (
            [&[1.0], &vec![0.0; idle][..], &[1.0]].concat(),
            [&[1.0], &vec![0.0; idle][..], &[2.0]].concat(),
        );
        for model in everywhere(Ols::new().intercept(false)) {
            let (rolling, mut online) = (
                model.fit_rolling(&x, &y, Window::forgetting(0.9)).unwrap(),
                model.online(1, Window::forgetting(0.9)).unwrap(),
            );
            x.iter().zip(&y).for_each(|(&x, &y)| online.push(&[x], y).unwrap());
            assert_close(
                &[
                    rolling.coefficients(7000).unwrap()[0],
                    rolling.coefficients(idle + 1).unwrap()[0],
                    online.predict_row(&[1.0]).unwrap(),
                ],
                &[1.0, 2.0, 2.0],
            );
        }
    }
}

#[test]
fn an_idle_column_or_a_long_gap_fades_without_blowing_up() {
    let (x, mut y): (Vec<f64>, Vec<f64>) = (0..25_000)
        .map(|i| (if i < 50 { f64::from(i % 7) } else { 0.0 }, 10.0 * f64::from(i).sin()))
        .unzip();
    for intercept in [true, false] {
        let (model, window) =
            (Ols::new().intercept(intercept), Window::forgetting(0.9).min_rows(9));
        let (rolling, mut online) =
            (model.fit_rolling(&x, &y, window).unwrap(), model.online(1, window).unwrap());
        for row in 0..25_000 {
            online.push(&[x[row]], y[row]).unwrap();
            assert!(
                row < 9
                    || (rolling.coefficients(row).unwrap().last().unwrap().abs() < 100.0
                        && online.predict_row(&[1.0]).unwrap().abs() < 100.0),
                "{row}"
            );
        }
    }
    y[50..].fill(f64::NAN);
    let rolling =
        Ols::new().missing(Missing::Drop).fit_rolling(&x, &y, Window::forgetting(0.9)).unwrap();
    (50..25_000)
        .filter_map(|row| rolling.std_errors(row))
        .for_each(|errors| assert_digits(errors, rolling.std_errors(49).unwrap(), 9.0));
    assert_says(
        Ols::new().fit_rolling(&X.map(|x| x * 1e170), &Y.map(|y| y * 1e-170), Window::last(3)),
        "coefficient 1 is beyond",
    );
}

#[test]
fn a_failed_push_changes_nothing_and_bad_windows_are_named() {
    let mut online = Ols::new().online(1, Window::last(3)).unwrap();
    X.iter().zip(Y).for_each(|(&x, y)| online.push(&[x], y).unwrap());
    assert_says(online.push(&[f64::NAN], 1.0), "x[0, 0] is NaN");
    assert_says(online.push(&[1.0], f64::INFINITY), "y[0, 0] is inf");
    assert_says(online.push(&[1.0, 2.0], 1.0), "x has 2 columns; expected 1");
    assert_says(online.push(&[f64::MAX], 1.0), "a value of row 0 is beyond");
    assert_says(online.push_weighted(&[1.0], 1.0, -1.0), "weight is -1.0");
    assert_eq!((online.rows_pushed(), online.predict_row(&[])), (5, None));
    assert_close(&[online.predict_row(&[5.0]).unwrap()], &[17.0 / 3.0]);

    let roll = |window| Ols::new().fit_rolling(&X, &Y, window);
    assert_says(roll(Window::last(0)), "the window's length is 0");
    assert_says(roll(Window::last(3).min_rows(4)), "min_rows is 4; expected 1 to 3");
    assert_says(roll(Window::half_life(f64::NAN)), "half_life is NaN");
    assert_says(
        Ols::new().fit_rolling(&[1.0, f64::NAN], &[1.0, 2.0], Window::last(2)),
        "x[1, 0] is NaN",
    );
    assert_says(Ols::new().online(1, Window::last(usize::MAX)), "the call gives");
    assert_says(
        Ols::new().covariance(Covariance::Hc0).online(1, Window::expanding()),
        "a window has only",
    );
}

#[test]
fn there_is_no_forecast_where_it_would_overflow() {
    let (x, y) = ([0.0, 1.0, 2.0, 1e150], [0.0, 1e200, 2e200, 1.0]);
    assert_eq!(Ols::new().fit_rolling(&x, &y, Window::last(3)).unwrap().forecast(3), None);
}
