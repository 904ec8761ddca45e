//! Weights, missing values, names, bases and several targets.

use linreg::basis::Polynomial;
use linreg::{Matrix, Missing, Ols, Ridge, Weighted};
use linreg_tests::{Data, Reference, Synthetic};

use crate::support::{
    W, X, Y, assert_close, assert_digits, assert_promises, assert_statistics, every_way,
    everywhere, ols, repeat,
};

#[test]
fn counts_equal_repeated_rows() {
    let summary = |fit: linreg::OlsFit| {
        [
            fit.p_values(),
            vec![fit.nobs(), fit.rss(), fit.adj_r_squared(), fit.aic(), fit.rms_error()],
        ]
        .concat()
    };
    for model in ols() {
        let expected = summary(model.fit(&repeat(X), &repeat(Y)).unwrap());
        assert_close(&summary(model.fit(&X, &Weighted::counts(&Y, &W)).unwrap()), &expected);
        assert_close(
            &summary(model.fit(&X, &Weighted::counts(&Y, &W.map(|count| count as usize))).unwrap()),
            &expected,
        );
    }
    for model in every_way(Ridge::new(3.0)) {
        let repeated = model.fit(&repeat(X), &repeat(Y)).unwrap();
        assert_close(
            model.fit(&X, &Weighted::counts(&Y, &W)).unwrap().coefficients(),
            repeated.coefficients(),
        );
    }
}

#[test]
fn a_score_is_weighted_like_a_fit() {
    for model in ols() {
        let fit = model.fit(&X, &Weighted::precision(&Y, &W)).unwrap();
        assert_close(&[fit.score(&X, &Weighted::precision(&Y, &W)).unwrap()], &[fit.r_squared()]);
    }
}

#[test]
fn a_dropped_row_takes_its_weight_with_it() {
    for recipe in [Synthetic::easy(5_000, 4), Synthetic::typical(5_000, 4), Synthetic::hard(700, 4)]
    {
        let mut data = recipe.generate();
        let mut weights: Vec<f64> = (0..recipe.nrows).map(|i| 1.0 + (i % 5) as f64).collect();
        let dropped = |i: usize| i < 300 || i % 7 == 3;
        let kept_weights: Vec<f64> = weights
            .iter()
            .enumerate()
            .map(|(i, &weight)| if dropped(i) { 0.0 } else { weight })
            .collect();
        let exact = Reference { weights: Some(&kept_weights), ..Reference::new(&data) }.solve();
        for i in (0..recipe.nrows).filter(|&i| dropped(i)) {
            *[&mut data.x[i * 4 + i % 4], &mut data.y[i], &mut weights[i]][i % 3] = f64::NAN;
        }
        for model in everywhere(Ols::new().missing(Missing::Drop)) {
            let y = Weighted::precision(&data.y, &weights);
            let fit = model.fit(&data.view(), &y).unwrap();
            assert_promises(&fit, &exact);
            assert_statistics(&fit, &exact);
            let (predictions, residuals) =
                (fit.predict(&data.view()).unwrap(), fit.residuals(&data.view(), &y).unwrap());
            for i in 0..recipe.nrows {
                assert_eq!(
                    (predictions[i].is_nan(), residuals[i].is_nan()),
                    (dropped(i) && i % 3 == 0, dropped(i))
                );
            }
            assert_digits(&[fit.score(&data.view(), &y).unwrap()], &[fit.r_squared()], 10.0);
        }
    }
}

#[test]
fn several_targets_drop_rows_each_for_itself() {
    let x = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    let targets = [
        [1.0, 0.0, 2.0],
        [3.0, 2.0, 6.0],
        [2.0, 4.0, 4.0],
        [5.0, f64::NAN, 10.0],
        [4.0, 8.0, 8.0],
        [f64::NAN, 10.0, f64::NAN],
    ];
    for model in ols() {
        assert_eq!(
            model.fit_many(&x, &targets).unwrap_err().to_string(),
            "y[3, 1] is NaN; expected a finite number, or .missing(Missing::Drop) to leave such rows out"
        );
        let fits = model.missing(Missing::Drop).fit_many(&x, &targets).unwrap();
        let coefficients: Vec<f64> =
            fits.iter().flat_map(|fit| fit.coefficients().to_vec()).collect();
        assert_close(&coefficients, &[1.4, 0.8, 0.0, 2.0, 2.8, 1.6]);
        assert_close(&[fits.noise_precision()], &[15.0 / (3.6 + 14.4)]);
        assert_close(fits.predict(&[5.0]).unwrap().as_slice(), &[5.4, 10.0, 10.8]);
    }
}

#[test]
fn each_of_many_targets_equals_its_own_fit() {
    for recipe in [Synthetic::easy(400, 3), Synthetic::typical(400, 3), Synthetic::hard(400, 3)] {
        let data = recipe.generate();
        let targets =
            Matrix::from_fn(400, 70, |i, k| (k as f64 - 3.0) * data.y[i] + (k % 2 * i % 5) as f64);
        for model in everywhere(Ols::new()) {
            let fits = model.fit_many(&data.view(), &targets).unwrap();
            assert_eq!(fits.len(), 70);
            for k in [0, 1, 63, 64, 69] {
                let exact =
                    Reference::new(&Data::new(data.x.clone(), targets.column(k).to_vec())).solve();
                assert_promises(&fits[k], &exact);
                assert_statistics(&fits[k], &exact);
            }
        }
    }
}

#[test]
fn names_follow_the_columns_through_a_basis() {
    let data = Synthetic::easy(30, 2).generate();
    let exact = Reference { degree: 3, ..Reference::new(&data) }.solve();
    for model in everywhere(Ols::new()) {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        assert_eq!(fit.names(), ["intercept", "x1", "x2"]);
        assert_eq!((fit.coefficient("x2"), fit.coefficient("x3")), (Some(fit.slopes()[1]), None));

        let fit = model
            .basis(Polynomial::new(3))
            .names(["dose", "age"])
            .fit(&data.view(), &data.y)
            .unwrap();
        assert_eq!(fit.names(), ["intercept", "dose", "dose^2", "dose^3", "age", "age^2", "age^3"]);
        assert_promises(&fit, &exact);
        let by_hand: f64 = exact
            .coefficients
            .iter()
            .zip([1.0, 2.0, 4.0, 8.0, -1.0, 1.0, -1.0])
            .map(|(weight, value)| weight * value)
            .sum();
        assert_close(&fit.predict(&[[2.0, -1.0]]).unwrap(), &[by_hand]);
    }
}

#[test]
fn degree_zero_is_the_mean() {
    for model in every_way(Ols::new().basis(Polynomial::new(0))) {
        let fit = model.fit(&X, &Y).unwrap();
        assert_close(
            &[fit.coefficients(), &fit.std_errors(), &fit.predict(&[9.0]).unwrap()].concat(),
            &[3.0, 0.5_f64.sqrt(), 3.0],
        );
        assert!(
            model.fit(&[0.0, f64::NAN], &[1.0, 2.0]).is_err()
                && fit.to_string().contains("rank 1 of 1")
        );
    }
}

#[test]
fn a_column_of_ones_stands_in_for_the_intercept() {
    for model in every_way(Ols::new().intercept(false)) {
        let fit = model.fit(&X.map(|x| [1.0, x]), &Y).unwrap();
        assert_close(
            &[fit.coefficients(), &fit.std_errors()].concat(),
            &[1.4, 0.8, 0.72_f64.sqrt(), 0.12_f64.sqrt()],
        );
        assert_eq!((fit.intercept(), fit.names()), (0.0, &["x1".to_owned(), "x2".to_owned()][..]));
    }
}

#[test]
fn a_fits_penalty_gives_the_same_fit_again() {
    let fit = Ridge::new(2.0).penalize_intercept(true).fit(&X, &Y).unwrap();
    assert_eq!(fit.penalty().lambda, 2.0);
    assert_eq!(Ridge::new(fit.penalty()).fit(&X, &Y).unwrap().coefficients(), fit.coefficients());
}
