//! Aliased designs: the rank, the columns named, and the smallest solution.

use linreg::basis::Polynomial;
use linreg::{Ols, Ridge};
use linreg_tests::{Data, Reference, Synthetic};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{assert_close, assert_digits, every_way, everywhere, ols, seeded};

/// Puts `column(row)` first.
fn with_column(data: &Data, column: impl Fn(&[f64]) -> f64) -> Data {
    Data::new(data.rows().flat_map(|row| [&[column(row)], row].concat()).collect(), data.y.clone())
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_rounded_dependence_is_found_in_any_units_and_at_any_length(
        nrows in select(vec![12, 90, 20_000]),
        ncols in 4..9_usize,
        kappa in select(vec![1.0, 100.0]),
        offset in select(vec![0.0, 100.0, 1e8]),
        decades in select(vec![0.0, 30.0]),
        seed in any::<u64>(),
    ) {
        let base = Synthetic { kappa, offset, decades, seed, ..Synthetic::easy(nrows, ncols) }.generate();
        let size = |j: usize| base.rows().map(|row| row[j].abs()).fold(0.0, f64::max);
        let (a, b) = (0.3 / size(0), -1.7 / size(2));
        let data = with_column(&base, |row| a * row[0] + b * row[2]);
        let full_rank = Ols::new().fit(&base.view(), &base.y).unwrap();
        prop_assert_eq!(full_rank.rank(), ncols + 1);
        for model in everywhere(Ols::new()) {
            let fit = model.fit(&data.view(), &data.y).unwrap();
            prop_assert_eq!((fit.rank(), fit.df_residual()), (ncols + 1, full_rank.df_residual()));
            prop_assert_eq!(fit.aliased(), ["x1", "x2", "x4"]);
            // The planted column's rounding limits how well the two fits can agree.
            let digits = 13.0 - (kappa * (1.0 + offset)).log10();
            assert_digits(&[fit.rss(), fit.std_errors()[3]], &[full_rank.rss(), full_rank.std_errors()[2]], digits);
            assert_digits(&[1.0 - fit.score(&data.view(), &data.y).unwrap()], &[1.0 - full_rank.r_squared()], digits);
        }
    }

    #[test]
    fn the_solution_is_the_limit_of_ridge(
        nrows in 3..40_usize,
        ncols in 3..8_usize,
        exponents in prop::collection::vec(select(vec![-40, -3, 0, 0, 7, 40]), 11),
        intercept in any::<bool>(),
        seed in any::<u64>(),
    ) {
        let mut base = Synthetic { seed, ..Synthetic::easy(nrows, ncols) }.generate();
        base.x.iter_mut().for_each(|x| *x = (*x * 1e3).round());
        let data = with_column(&base, |row| 3.0 * row[0] - row[1] + 5.0);
        let data = with_column(&data, |row| row[1]);
        let mut data = with_column(&data, |row| 7.0 * row[0]);
        let units = exponents[..ncols + 3].iter().map(|&exponent| 2_f64.powi(exponent));
        data.x.iter_mut().zip(units.cycle()).for_each(|(x, unit)| *x *= unit);
        let exact = Reference { intercept, lambda: 1e-90, ..Reference::new(&data) }.solve();
        for model in everywhere(Ols::new().intercept(intercept)) {
            let fit = model.fit(&data.view(), &data.y).unwrap();
            prop_assert_eq!(fit.rank(), nrows.min(ncols + 1));
            let delivered = exact.slope_digits(fit.slopes());
            prop_assert!(delivered >= 12.0 && delivered >= fit.accuracy().digits, "{delivered}\n{fit}\n{exact:?}");
            prop_assert!(exact.intercept_digits(fit.intercept()) >= 10.0);
        }
    }
}

#[test]
fn columns_outside_the_dependence_keep_their_standard_errors() {
    let base = Synthetic::easy(30, 2).generate();
    let (data, exact) = (with_column(&base, |row| 2.0 * row[0]), Reference::new(&base).solve());
    for model in ols() {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        let (errors, [intercept, first, second]) =
            (fit.std_errors(), exact.coefficients[..].try_into().unwrap());
        assert_close(fit.coefficients(), &[intercept, 0.4 * first, 0.2 * first, second]);
        assert_close(&[errors[0], errors[3]], &[exact.std_errors[0], exact.std_errors[2]]);
        assert!(errors[1].is_nan() && errors[2].is_nan() && fit.covariance()[(1, 3)].is_nan());
        assert_eq!(fit.log_determinant(), f64::NEG_INFINITY);
    }
}

#[test]
fn a_copy_of_one_of_two_nearly_collinear_columns_still_predicts() {
    let base = Synthetic { kappa: 1e6, offset: 10.0, ..Synthetic::easy(50, 3) }.generate();
    let data = with_column(&base, |row| 0.1 * row[1]);
    let expected = Ols::new().fit(&base.view(), &base.y).unwrap();
    for model in everywhere(Ols::new()) {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        assert_eq!(fit.aliased(), ["x1", "x3"]);
        assert_digits(
            &fit.predict(&data.view()).unwrap(),
            &expected.predict(&base.view()).unwrap(),
            7.0,
        );
    }
}

#[test]
fn f32_input_is_judged_by_its_own_rounding() {
    let base = Synthetic::easy(200, 2).generate();
    let x: Vec<[f32; 3]> = base
        .rows()
        .map(|row| [row[0] as f32, row[1] as f32, row[0] as f32 + row[1] as f32])
        .collect();
    let widened: Vec<[f64; 3]> = x.iter().map(|row| row.map(f64::from)).collect();
    for model in everywhere(Ols::new()) {
        assert_eq!(model.fit(&x, &base.y).unwrap().rank(), 3);
        assert_eq!(model.fit(&widened, &base.y).unwrap().rank(), 4);
    }
}

#[test]
fn powers_of_f32_input_are_not_judged_by_its_rounding() {
    let years: Vec<f32> = (1990..2020_u16).map(f32::from).collect();
    let y: Vec<f64> = years.iter().map(|&year| f64::from(year).sin()).collect();
    for model in everywhere(Ols::new().basis(Polynomial::new(4))) {
        assert_eq!(model.fit(&years, &y).unwrap().rank(), 5);
    }
}

#[test]
fn a_column_that_varies_only_in_its_last_bit_is_constant() {
    let x: Vec<[f64; 2]> =
        (0..50).map(|i| [f64::from(i), if i % 3 == 0 { 0.1 + 0.2 } else { 0.3 }]).collect();
    let y: Vec<f64> = (0..50).map(|i| f64::from(i * i % 7)).collect();
    for model in ols() {
        let fit = model.fit(&x, &y).unwrap();
        assert_eq!((fit.rank(), fit.slopes()[1]), (2, 0.0));
    }
}

#[test]
fn ridge_shares_a_slope_between_copies_at_any_strength() {
    let base = Synthetic::easy(30, 2).generate();
    let data = with_column(&base, |row| row[0]);
    for lambda in [1.0, 1e-9, 1e-40] {
        let exact = Reference { lambda, ..Reference::new(&data) }.solve();
        let models = if lambda == 1.0 {
            every_way(Ridge::new(lambda))
        } else {
            everywhere(Ridge::new(lambda))
        };
        for model in models {
            assert_close(
                model.fit(&data.view(), &data.y).unwrap().coefficients(),
                &exact.coefficients,
            );
        }
    }
}
