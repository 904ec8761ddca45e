//! Tests, intervals and likelihoods.

use std::f64::consts::TAU;

use linreg::Weighted;
use linreg_tests::diabetes;

use crate::support::{W, X, Y, assert_close, assert_digits, ols};

/// The expected values are from statsmodels 0.15: `OLS` and `WLS`, with `fit(method="qr")`.
#[test]
fn diabetes_matches_statsmodels() {
    let data = diabetes();
    let bmi: Vec<f64> = data.rows().map(|row| row[2]).collect();
    for model in ols() {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        let (p, (low, high), covariance) =
            (fit.p_values(), fit.confidence_intervals(0.95).unwrap()[9], fit.covariance());
        assert_digits(
            &[fit.log_likelihood(), fit.aic(), fit.adj_r_squared()],
            &[-2385.9928621235194, 4793.985724247039, 0.5065592904853231],
            12.0,
        );
        assert_digits(
            &[p[2], p[3], low, high],
            &[0.00010416711927692672, 4.296391419519e-14, 37.68455316670125, 99.28169676287445],
            10.0,
        );
        assert_digits(
            &[covariance[(0, 5)], covariance[(6, 5)]],
            &[32.00880868645881, -0.29276128722120587],
            10.0,
        );

        let fit = model.fit(&data.view(), &Weighted::precision(&data.y, &bmi)).unwrap();
        assert_close(
            &[fit.log_likelihood(), fit.r_squared(), fit.adj_r_squared()],
            &[-2395.213579876313, 0.5269617041891934, 0.5159863376970633],
        );

        let fit = model.intercept(false).fit(&data.view(), &data.y).unwrap();
        assert_close(
            &[fit.log_likelihood(), fit.aic(), fit.adj_r_squared()],
            &[-2398.2601613661973, 4816.520322732395, 0.8936216283393097],
        );
    }
}

#[test]
fn known_noise_is_not_rescaled_and_its_intervals_are_normal() {
    const Z_975: f64 = 1.959_963_984_540_054;
    let sigmas = W.map(|weight| weight.sqrt().recip());
    for model in ols() {
        let fit = model.fit(&X, &Weighted::sigmas(&Y, &sigmas)).unwrap();
        // Σw(x − x̄)² = 102/5, and the weighted RSS is 3 × 1585/15606 times that.
        let (slope, error, rss) =
            (65.0 / 102.0, (5.0_f64 / 102.0).sqrt(), 3.0 * 1585.0 / 15606.0 * 20.4);
        let (low, high) = fit.confidence_intervals(0.95).unwrap()[1];
        assert_close(
            &[fit.std_errors()[1], low, high],
            &[error, slope - Z_975 * error, slope + Z_975 * error],
        );
        assert_close(
            &[fit.noise_precision(), fit.log_likelihood()],
            &[1.0, (16_f64.ln() - 5.0 * TAU.ln() - rss) / 2.0],
        );

        let two_points =
            model.fit(&[0.0, 1.0], &Weighted::sigmas(&[1.0, 2.0], &[3.0, 4.0])).unwrap();
        assert_close(&two_points.std_errors(), &[3.0, 5.0]);
    }
}

#[test]
fn the_scale_of_precisions_changes_no_inference() {
    for model in ols() {
        let summary = |scale: f64| {
            let fit =
                model.fit(&X, &Weighted::precision(&Y, &W.map(|weight| weight * scale))).unwrap();
            [fit.t_values(), vec![fit.log_likelihood(), fit.r_squared()]].concat()
        };
        for scale in [1e300, 1e-300, f64::from_bits(1)] {
            assert_digits(&summary(scale), &summary(1.0), 11.0);
        }
    }
}

#[test]
fn known_noise_gives_a_chi_squared_and_an_interval_for_a_new_reading() {
    for model in ols() {
        let fit = model.fit(&X[..4], &Weighted::sigmas(&Y[..4], &[0.5; 4])).unwrap();
        // The RSS is 2.7, and the tail of χ²(2) is exponential.
        let test = fit.goodness_of_fit().unwrap();
        assert_close(&[test.statistic(), test.p_value()], &[10.8, (-5.4_f64).exp()]);
        assert_close(&[fit.std_error("x1").unwrap()], &[0.05_f64.sqrt()]);
        let reading = fit.predictive(&[1.5]).unwrap()[0];
        assert_close(&[reading.with_sigma(3.0).variance()], &[9.0625]);
        assert!(reading.with_sigma(-1.0).interval(0.9).is_err());
        assert!(model.fit(&X, &Y).unwrap().goodness_of_fit().is_err());
    }
}
