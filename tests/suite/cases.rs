//! Small inputs with exact answers, each of a kind that has tripped other libraries.
//! Those on layouts are in `inputs`, and those on NaN in `bad_input`.

use linreg::basis::Polynomial;
use linreg::{Ols, Ridge, Weighted};

use crate::support::{W, X, Y, assert_close, assert_digits, every_way, everywhere, ols};

fn through_origin() -> Vec<Ols> {
    every_way(Ols::new().intercept(false))
}

#[test]
fn the_basic_fit() {
    for model in ols() {
        let fit = model.fit(&X, &Y).unwrap();
        assert_close(fit.coefficients(), &[1.4, 0.8]);
        assert_close(
            &[fit.intercept(), fit.slopes()[0], fit.rss(), fit.r_squared(), fit.nobs()],
            &[1.4, 0.8, 3.6, 0.64, 5.0],
        );
        assert_close(
            fit.covariance().as_slice(),
            &[18.0 / 25.0, -6.0 / 25.0, -6.0 / 25.0, 3.0 / 25.0],
        );
        assert_close(&fit.predict(&[[5.0]]).unwrap(), &[5.4]);
        assert_close(&fit.residuals(&X, &Y).unwrap(), &[-0.4, 0.8, -1.0, 1.2, -0.6]);
        assert_close(&[fit.noise_precision(), fit.rms_error()], &[5.0 / 3.6, 0.72_f64.sqrt()]);
    }
}

#[test]
fn a_large_offset_does_not_swamp_the_variation() {
    for model in ols() {
        let fit = model.fit(&X.map(|x| x + 1.7e9), &Y).unwrap();
        assert_close(&[fit.slopes()[0], fit.rss()], &[0.8, 3.6]);
        assert_eq!(fit.rank(), 2);
        assert_close(&fit.predict(&[1.7e9 + 5.0]).unwrap(), &[5.4]);
    }
}

#[test]
fn units_do_not_decide_the_rank() {
    let u = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    let (x, y) = (u.map(|u| 200.0 * u), u.map(|u| 2.0 + u - u * u + u * u * u));
    let cubic = Ols::new().basis(Polynomial::new(3));
    for (models, digits) in [(everywhere(cubic.clone()), 14.0), (every_way(cubic), 10.0)] {
        for model in models {
            let fit = model.fit(&x, &y).unwrap();
            assert_eq!(fit.rank(), 4);
            assert_digits(fit.coefficients(), &[2.0, 1.0 / 200.0, -1.0 / 4e4, 1.0 / 8e6], digits);
        }
    }
}

#[test]
fn the_cut_off_does_not_grow_with_the_rows() {
    let sign = |bit: usize| if bit == 0 { 1.0_f32 } else { -1.0 };
    let x: Vec<[f32; 2]> = (0..1 << 17).map(|i| [sign(i & 1), sign(i & 2) / 128.0]).collect();
    let y: Vec<f32> = x.iter().map(|[a, b]| a + 128.0 * b).collect();
    for model in ols() {
        assert_close(model.fit(&x, &y).unwrap().slopes(), &[1.0, 128.0]);
    }
}

#[test]
fn the_dummy_variable_trap() {
    let x = [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]];
    for model in ols() {
        let fit = model.fit(&x, &[1.0, 3.0, 6.0, 8.0]).unwrap();
        assert_eq!((fit.rank(), fit.df_residual()), (2, 2.0));
        assert_close(fit.coefficients(), &[4.5, -2.5, 2.5]);
        assert_close(&fit.predict(&x).unwrap(), &[2.0, 2.0, 7.0, 7.0]);
        assert_eq!(fit.aliased(), ["intercept", "x1", "x2"]);
    }
}

#[test]
fn a_constant_column_whose_mean_rounds() {
    for model in ols() {
        let fit = model.fit(&[[0.0, 0.1], [1.0, 0.1], [2.0, 0.1]], &[1.0, 3.0, 2.0]).unwrap();
        assert_eq!(fit.rank(), 2);
        assert_close(fit.coefficients(), &[1.5, 0.5, 0.0]);
    }
}

#[test]
fn constant_x() {
    for model in ols() {
        let fit = model.fit(&[2.0; 5], &Y).unwrap();
        assert_close(fit.coefficients(), &[3.0, 0.0]);
        assert!(fit.aliased().contains(&"x1") && fit.std_errors()[1].is_nan());
    }
}

#[test]
fn more_columns_than_rows() {
    for model in through_origin() {
        let fit = model.fit(&[[1.0, 1.0, 0.0], [0.0, 1.0, 1.0]], &[1.0, 2.0]).unwrap();
        assert_close(fit.coefficients(), &[0.0, 1.0, 1.0]);
    }
}

#[test]
fn a_zero_column() {
    for model in through_origin() {
        let fit = model.fit(&[[1.0, 0.0], [2.0, 0.0], [3.0, 0.0]], &[2.0, 4.0, 6.0]).unwrap();
        assert_eq!(fit.rank(), 1);
        assert_close(fit.coefficients(), &[2.0, 0.0]);
    }
}

#[test]
fn as_many_rows_as_coefficients() {
    for model in ols() {
        let fit = model.fit(&[1.0, 2.0], &[2.0, 5.0]).unwrap();
        assert_close(fit.coefficients(), &[-1.0, 3.0]);
        assert!(fit.std_errors().iter().chain(&fit.p_values()).all(|value| value.is_nan()));
    }
}

#[test]
fn a_perfect_fit() {
    for model in ols() {
        let fit = model.fit(&[1.0, 2.0, 3.0, 4.0], &[2.0, 4.0, 6.0, 8.0]).unwrap();
        assert_close(fit.coefficients(), &[0.0, 2.0]);
        assert_eq!((fit.std_errors(), fit.r_squared()), (vec![0.0, 0.0], 1.0));
    }
}

#[test]
fn a_duration_beside_its_timestamps() {
    let events = [(0.1, 3.3), (10.2, 1.1), (20.3, 4.4), (30.4, 1.7), (40.5, 5.9)];
    let x = events.map(|(start, duration)| [1.7e9 + start, duration, 1.7e9 + start + duration]);
    let without_end = Ols::new().fit(&x.map(|row| [row[0], row[1]]), &Y).unwrap();
    for model in ols() {
        let fit = model.names(["start", "duration", "end"]).fit(&x, &Y).unwrap();
        assert_eq!(fit.rank(), 3);
        assert_eq!(fit.aliased(), ["start", "duration", "end"]);
        assert_digits(
            &fit.predict(&x).unwrap(),
            &without_end.predict(&x.map(|row| [row[0], row[1]])).unwrap(),
            6.0,
        );
    }
}

#[test]
fn squares_neither_overflow_nor_underflow() {
    let error = 3_f64.sqrt() / 5.0;
    for model in ols() {
        for unit in [1e160, 1e-160] {
            let fit = model.fit(&X.map(|x| x * unit), &Y).unwrap();
            assert_close(
                &[fit.slopes()[0], fit.std_errors()[1], fit.rss()],
                &[0.8 / unit, error / unit, 3.6],
            );
            let fit = model.fit(&X, &Y.map(|y| y * unit)).unwrap();
            assert_close(
                &[fit.slopes()[0], fit.std_errors()[1], fit.r_squared()],
                &[0.8 * unit, error * unit, 0.64],
            );
            let fit = model.fit(&X, &Weighted::sigmas(&Y, &[unit; 5])).unwrap();
            assert_close(&[fit.slopes()[0], fit.std_errors()[1]], &[0.8, unit / 10_f64.sqrt()]);
        }
    }
}

#[test]
fn zero_weights_do_not_count_as_rows() {
    let (y, weights) = ([1.0, 3.0, 2.0, 5.0, 4.0, 100.0], [1.0, 1.0, 1.0, 1.0, 1.0, 0.0]);
    for model in ols() {
        for last in [5.0, f64::MAX] {
            let fit = model
                .fit(&[0.0, 1.0, 2.0, 3.0, 4.0, last], &Weighted::precision(&y, &weights))
                .unwrap();
            assert_close(&[fit.df_residual(), fit.covariance()[(1, 1)]], &[3.0, 3.0 / 25.0]);
        }
    }
}

#[test]
fn two_meanings_of_weights() {
    let counts = [1_u32, 2, 1, 2, 4];
    for model in ols() {
        for (y, variance) in [
            (Weighted::precision(&Y, &W), 1585.0 / 15606.0),
            (Weighted::counts(&Y, &counts), 1585.0 / 41616.0),
        ] {
            let fit = model.fit(&X, &y).unwrap();
            assert_close(fit.coefficients(), &[94.0 / 51.0, 65.0 / 102.0]);
            assert_close(&[fit.covariance()[(1, 1)]], &[variance]);
        }
    }
}

#[test]
fn weights_are_kept_with_several_outputs() {
    for model in ols() {
        let fits = model.fit_many(&X, &Weighted::precision(&Y.map(|y| [y, -2.0 * y]), &W)).unwrap();
        assert_close(&[fits[0].slopes()[0], fits[1].slopes()[0]], &[65.0 / 102.0, -65.0 / 51.0]);
    }
}

#[test]
fn r_squared_without_an_intercept_is_uncentred() {
    let (x, y) = ([1.0, 2.0, 3.0], [11.0, 10.0, 12.0]);
    for model in through_origin() {
        let fit = model.fit(&x, &y).unwrap();
        assert_close(&[fit.r_squared(), fit.score(&x, &y).unwrap()], &[4489.0 / 5110.0; 2]);
        assert!(fit.to_string().contains("uncentred"));
        assert_eq!(fit.predict(&[0.0]).unwrap(), [0.0]);
    }
}

#[test]
fn a_constant_target() {
    for model in ols() {
        for level in [7.0, 0.1, 0.0] {
            let fit = model.fit(&X, &[level; 5]).unwrap();
            assert_eq!(fit.coefficients(), [level, 0.0]);
            assert!(fit.r_squared().is_nan() && fit.score(&X, &[level; 5]).unwrap().is_nan());
        }
    }
}

#[test]
fn r_squared_on_new_data_counts_a_bias() {
    for model in ols() {
        assert_close(
            &[model.fit(&X, &Y).unwrap().score(&X, &Y.map(|y| y + 2.0)).unwrap()],
            &[-34.0 / 25.0],
        );
    }
}

#[test]
fn ridge_leaves_the_intercept_free() {
    for model in every_way(Ridge::new(10.0)) {
        assert_close(
            model.fit(&X, &Y.map(|y| y + 100.0)).unwrap().coefficients(),
            &[511.0 / 5.0, 0.4],
        );
        // The textbook's form solves [[15, 10], [10, 40]]·w = [15, 38].
        assert_close(
            model.penalize_intercept(true).fit(&X, &Y).unwrap().coefficients(),
            &[0.44, 0.84],
        );
    }
}
