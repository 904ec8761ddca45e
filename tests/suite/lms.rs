//! Stochastic gradient descent.

use linreg::{Lms, Missing, Ols, Ridge, Weighted};
use linreg_tests::{Data, Order, Synthetic, diabetes};

use crate::support::*;

/// The plain rule, written out.
fn by_hand(
    data: &Data,
    weights: &[f64],
    rate: impl Fn(u64) -> f64,
    (epochs, batch, decay): (usize, usize, f64),
) -> Vec<f64> {
    let (mut w, mut step) = (vec![0.0; data.ncols() + 1], 0);
    let rows: Vec<_> = data.rows().zip(&data.y).zip(weights).collect();
    for rows in (0..epochs).flat_map(|_| rows.chunks(batch)) {
        let mut change: Vec<f64> =
            w.iter().enumerate().map(|(j, w)| if j == 0 { 0.0 } else { -decay * w }).collect();
        for &((x, t), weight) in rows {
            let phi = [&[1.0], x].concat();
            let error = t - w.iter().zip(&phi).map(|(w, phi)| w * phi).sum::<f64>();
            change
                .iter_mut()
                .zip(phi)
                .for_each(|(change, phi)| *change += weight * error * phi / rows.len() as f64);
        }
        step += 1;
        w.iter_mut().zip(change).for_each(|(w, change)| *w += rate(step) * change);
    }
    w
}

#[test]
fn a_given_rate_is_the_plain_rule() {
    let (data, weights) = (Synthetic::easy(203, 9).generate(), cycling_weights(203));
    let (x, y) = (data.view(), Weighted::precision(&data.y, &weights));
    for model in everywhere(Lms::new()) {
        let mut fit = model.clone().rate(0.01).fit(&x, &y).unwrap();
        assert_near(fit.coefficients(), &by_hand(&data, &weights, |_| 0.01, (1, 1, 0.0)), 1e-13);
        fit.update(&x, &y).unwrap();
        assert_near(fit.coefficients(), &by_hand(&data, &weights, |_| 0.01, (2, 1, 0.0)), 1e-13);
        assert_digits(
            &[fit.r_squared(), fit.steps() as f64],
            &[fit.score(&x, &y).unwrap(), 406.0],
            11.0,
        );

        let truth = by_hand(&data, &weights, |step| 0.1 / (step as f64).sqrt(), (3, 16, 0.2));
        for model in [
            model.clone().decaying_rate(0.1, 0.5),
            model.schedule(|step| 0.1 / (step as f64).sqrt()),
        ] {
            assert_near(
                model
                    .epochs(3)
                    .batch_size(16)
                    .weight_decay(0.2)
                    .fit(&x, &y)
                    .unwrap()
                    .coefficients(),
                &truth,
                1e-13,
            );
        }
    }
}

#[test]
fn the_default_converges_on_raw_units() {
    let x = [1000.0, 2000.0, 3000.0, 4000.0, 5000.0];
    for model in everywhere(Lms::new()) {
        assert_digits(
            &model.fit(&x, &x.map(|x| 1.0 + 2.0 * x)).unwrap().predict(&x).unwrap(),
            &x.map(|x| 1.0 + 2.0 * x),
            5.0,
        );
    }
    let hard = [Order::Sorted, Order::ConstantAtFirst]
        .map(|order| Synthetic { order, ..Synthetic::typical(30_000, 12) }.generate());
    let small = Data::new(X.to_vec(), Y.to_vec());
    for data in [diabetes(), in_other_units(&diabetes(), 1e150), small].iter().chain(&hard) {
        let weights: Vec<f64> =
            cycling_weights(data.y.len()).iter().map(|weight| weight * 1e-9).collect();
        let (x, y) = (data.view(), Weighted::precision(&data.y, &weights));
        for model in [Lms::new(), Lms::new().batch_size(8).shuffle(5)] {
            let (fit, best) = (model.fit(&x, &y).unwrap(), Ols::new().fit(&x, &y).unwrap());
            assert!(best.r_squared() - fit.r_squared() < 1e-3, "{fit}\n{best}");
        }
    }
    let data = Synthetic::easy(500, 3).generate();
    let truth = Ridge::new(0.5 * 500.0).intercept(false).fit(&data.view(), &data.y).unwrap();
    assert_near(
        Lms::new().weight_decay(0.5).intercept(false).fit(&data.view(), &data.y).unwrap().slopes(),
        truth.slopes(),
        0.03,
    );
}

#[test]
fn heavy_rows_and_outliers_count_in_full_under_the_default() {
    let mut data = Synthetic::easy(10_010, 1).generate();
    let (y, counts): (Vec<f64>, Vec<f64>) =
        (0..10_010).map(|row| if row < 10 { (1.0, 1000.0) } else { (0.0, 1.0) }).unzip();
    let y = Weighted::counts(&y, &counts);
    assert_near(
        Lms::new().fit(&data.x, &y).unwrap().coefficients(),
        Ols::new().fit(&data.x, &y).unwrap().coefficients(),
        0.03,
    );

    let (y, truth) = (Weighted::precision(&data.y, &[100.0; 10_010]), Ridge::new(50.0 * 10_010.0));
    assert_near(
        Lms::new().weight_decay(50.0).fit(&data.x, &y).unwrap().slopes(),
        truth.fit(&data.x, &y).unwrap().slopes(),
        0.03,
    );
    data.x[1] = 1e6;
    assert!(Lms::new().fit(&data.x, &data.y).unwrap().r_squared() > -0.01);
}

#[test]
fn updates_learn_a_stream_from_its_first_row_and_a_seed_repeats() {
    let data = Synthetic { kappa: 3.0, ..Synthetic::typical(6000, 3) }.generate();
    let mut fit = Lms::new()
        .missing(Missing::Drop)
        .epochs(1)
        .fit(&data.subset(&[0]).view(), &data.y[..1])
        .unwrap();
    data.rows().zip(&data.y).for_each(|(row, &y)| fit.update(&[row], &[y]).unwrap());
    fit.update(&[[f64::NAN; 3]], &[1.0]).unwrap();
    assert!(fit.score(&data.view(), &data.y).unwrap() > 0.985);

    let [first, again, other] = [1, 1, 2]
        .map(|seed| Lms::new().shuffle(seed).epochs(1).fit(&data.view(), &data.y).unwrap());
    assert!(first.slopes() == again.slopes() && first.slopes() != other.slopes());
}

#[test]
fn divergence_and_bad_input_are_errors_that_change_nothing() {
    assert_says(Lms::new().rate(1.0).fit(&X, &Y), "Lms diverged within 5 steps");
    assert_says(Lms::new().rate(0.01).epochs(1 << 24).fit(&X.map(|x| 1e3 * x), &Y), "Lms diverged");
    assert_says(Lms::new().rate(-1.0).fit(&X, &Y), "rate is -1.0");
    assert_says(Lms::new().batch_size(0).fit(&X, &Y), "batch_size is 0");
    assert_says(Lms::new().schedule(|_| f64::NAN).fit(&X, &Y), "the schedule's rate is NaN");

    assert_eq!(
        Lms::new().schedule(|step| [0.01; 5][step as usize - 1]).fit(&X, &Y).unwrap().steps(),
        5
    );

    let mut fit = Lms::new().rate(0.05).fit(&X, &Y).unwrap();
    let before = format!("{fit:?}");
    assert_says(fit.update(&[1e4, 1e4], &[1.0, 2.0]), "Lms diverged");
    assert_says(fit.update(&[1.0, f64::NAN], &[1.0, 2.0]), "x[1, 0] is NaN");
    assert_eq!(format!("{fit:?}"), before);
}
