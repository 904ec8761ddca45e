//! Bad input gives an error that names the argument and the place, and nothing panics.

use linreg::basis::Polynomial;
use linreg::{
    Columns, Error, MAX_COEFFICIENTS, MAX_SHORT_SIDE, MatrixView, Missing, Ols, Ridge, Weighted,
};
use linreg_tests::{METHODS, Synthetic};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{W, X, Y, assert_says, every_way, everywhere, ols, seeded};

fn with(mut values: [f64; 5], value: f64) -> [f64; 5] {
    values[3] = value;
    values
}

#[test]
fn a_cell_that_is_not_finite_is_named() {
    for model in ols() {
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let models = [
                Some(model.clone()),
                bad.is_infinite().then(|| model.clone().missing(Missing::Drop)),
            ];
            for model in models.into_iter().flatten() {
                assert_says(
                    model.fit(&with(X, bad).map(|x| [1.0, x]), &Y),
                    &format!("x[3, 1] is {bad}; expected a finite number"),
                );
                assert_says(model.fit(&X, &with(Y, bad)), &format!("y[3, 0] is {bad};"));
                assert_says(
                    model.fit(&X, &Weighted::precision(&Y, &with(W, bad))),
                    &format!("weights[3, 0] is {bad};"),
                );
                assert_says(
                    model.fit(&with(X, bad), &Weighted::precision(&Y, &with(W, 0.0))),
                    "x[3, 0]",
                );
                let fit = model.fit(&X, &Y).unwrap();
                assert_says(fit.predict(&with(X, bad)), "x[3, 0]");
                assert_says(fit.residuals(&X, &with(Y, bad)), "y[3, 0]");
                assert_says(fit.score(&X, &Weighted::counts(&Y, &with(W, bad))), "counts[3, 0]");
            }
        }
    }
}

#[test]
fn the_first_bad_cell_of_a_long_table_is_the_one_named() {
    for recipe in
        [Synthetic::easy(60_000, 3), Synthetic::typical(60_000, 3), Synthetic::easy(2_000, 170)]
    {
        let mut data = recipe.generate();
        let mut weights = vec![1.0; recipe.nrows];
        data.x[1_234 * recipe.ncols + 2] = f64::NAN;
        for model in every_way(Ols::new()) {
            assert_says(model.fit(&data.view(), &data.y), "x[1234, 2] is NaN");
        }
        data.y[1_300..].fill(f64::INFINITY);
        weights[1_900] = -1.0;
        for model in everywhere(Ols::new()) {
            assert_says(
                model.fit(&data.view(), &Weighted::precision(&data.y, &weights)),
                "x[1234, 2] is NaN",
            );
        }
    }
}

#[test]
fn bad_weights_and_options_are_named() {
    for model in ols() {
        assert_says(
            model.fit(&X, &Weighted::precision(&Y, &with(W, -2.0))),
            "weights[3, 0] is -2.0; expected zero or more",
        );
        assert_says(
            model.fit(&X, &Weighted::counts(&Y, &[1, 1, -1, 1, 1])),
            "counts[2, 0] is -1.0",
        );
        assert_says(
            model.fit(&X, &Weighted::sigmas(&Y, &with(W, 0.0))),
            "sigmas[3, 0] is 0.0; expected a positive number",
        );
        assert_says(
            model.fit(&X, &Weighted::precision(&Y, &[0.0; 5])),
            "none of the 5 rows of x can be used",
        );
        assert_says(
            model.clone().missing(Missing::Drop).fit(&X, &[f64::NAN; 5]),
            "none of the 5 rows",
        );
        assert_says(model.clone().names(["a", "b"]).fit(&X, &Y), "names has 2 entries; expected 1");
        assert_says(
            model.clone().names(["a", "a"]).fit(&X.map(|x| [x, x * x]), &Y),
            "names[1] is \"a\"",
        );
        for level in [0.0, 1.0, 95.0, f64::NAN] {
            assert_says(
                model.fit(&X, &Y).unwrap().confidence_intervals(level),
                &format!("level is {level:?};"),
            );
        }
    }
    for lambda in [-1.0, f64::NAN, f64::INFINITY] {
        assert_says(Ridge::new(lambda).fit(&X, &Y), &format!("lambda is {lambda:?};"));
    }
}

#[test]
fn bad_shapes_are_named() {
    let none: [f64; 0] = [];
    for model in ols() {
        assert_says(model.fit(&none, &none), "x is empty: it has 0 rows");
        assert_says(model.fit(&[none; 5], &Y), "x is empty: it has 5 rows and 0 columns");
        assert_says(model.fit_many(&X, &[none; 5]), "y is empty");
        assert_says(
            model.fit(&[vec![1.0, 2.0], vec![3.0]], &[1.0, 2.0]),
            "x[1] has 1 values; expected 2",
        );
        assert_says(
            model.fit_many(&[1.0, 2.0], &[vec![1.0], vec![]]),
            "y[1] has 0 values; expected 1",
        );
        assert_says(model.fit(&X, &Y[..4]), "y has 4 rows; expected 5");
        assert_says(model.fit(&X, &Y.map(|y| [y, y])), "y has 2 columns; expected 1");
        assert_says(model.fit(&X, &Weighted::sigmas(&Y, &W[..2])), "sigmas has 2 rows; expected 5");
        assert_says(
            model.clone().intercept(false).basis(Polynomial::new(0)).fit(&X, &Y),
            "the basis of x is empty",
        );
        let fit = model.basis(Polynomial::new(2)).fit(&X, &Y).unwrap();
        assert_says(fit.predict(&[[1.0, 2.0]]), "x has 2 columns; expected 1");
        assert_says(fit.predict(&none), "x is empty");
        assert_says(fit.score(&X, &Y[1..]), "y has 4 rows; expected 5");
    }
    assert_says(MatrixView::row_major(&X, 2, 3), "data has 5 values; expected 6");
    assert_says(MatrixView::column_major(&X, usize::MAX, 5), "data has 5 values");
    assert_says(Columns::new(&[&X[..], &Y[1..]]), "columns[1] has 4 values; expected 5");
}

#[test]
fn results_beyond_the_range_of_f64_are_errors() {
    for model in ols() {
        assert_says(
            model.fit(&X.map(|x| x * 1e-200), &Y.map(|y| y * 1e200)),
            "coefficient 1 is beyond the range",
        );
        assert_says(
            model.fit(&X.map(|x| x * 1e200), &Y.map(|y| y * 1e-200)),
            "coefficient 1 is beyond the range",
        );
        assert_says(
            model.fit(&X, &Y.map(|y| y * 10.0)).unwrap().predict(&[0.0, 1e308]),
            "the prediction for row 1",
        );
        assert_says(
            model.basis(Polynomial::new(3)).fit(&with(X, 1e110), &Y),
            "basis function 2 is not finite at row 3",
        );
    }
}

#[test]
fn values_that_reading_would_round_are_errors() {
    let nanoseconds = [0, 1, 2, 3, 4].map(|i| 1_700_000_000_000_000_000_i64 + 1_000 * i);
    for model in ols() {
        assert_says(model.fit(&nanoseconds, &Y), "x[1, 0] is about 1.7");
        let lacking = model.clone().missing(Missing::Drop).fit_many(&X, &Y.map(|y| [y, f64::NAN]));
        assert_says(lacking, "none of the 5 rows of x can be used with column 1 of y");
        assert_says(
            model.basis(Polynomial::new(2)).fit(&X.map(|x| x * 1e-170), &Y),
            "column 0 of x is at most 4e-170",
        );
    }
}

#[test]
fn sizes_past_a_limit_are_refused_before_allocating() {
    let one = ndarray::arr0(1.0);
    let ones = |nrows: usize, ncols: usize| one.broadcast((nrows, ncols)).unwrap();
    let (model, side) = (Ols::new(), MAX_SHORT_SIDE + 1);
    let results = [
        model.clone().basis(Polynomial::new(usize::MAX)).fit(&X.map(|x| [x, x]), &Y).map(drop),
        model.fit(&ones(5, MAX_COEFFICIENTS), &Y).map(drop),
        model.fit(&ones(side, side), &ones(side, 1)).map(drop),
        model.fit_many(&X, &ones(5, 1 << 40)).map(drop),
    ];
    for result in results {
        assert!(
            matches!(result, Err(Error::TooLarge { found, limit, .. }) if found > limit),
            "{result:?}"
        );
    }
    assert_says(
        model.fit(&X, &Y).unwrap().predict(&ones(1 << 61, 1)),
        "x has 2305843009213693952 rows",
    );
}

fn hostile() -> impl Strategy<Value = f64> {
    let extremes = vec![0.0, -0.0, 1.0, 5e-324, 1e-310, 1e-160, -1e160, f64::MAX, f64::MIN, 1.7e9];
    prop_oneof![4 => -3.0..3.0, 6 => select(extremes)]
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn extreme_numbers_give_finite_results_or_an_error(
        (nrows, ncols) in (1..9_usize, select(vec![1, 1, 2, 3, 5, 130])),
        palette in prop::collection::vec(hostile(), 1..6),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 61),
        (lambda, degree, kind) in (select(vec![0.0, 0.0, 5e-324, 1.0, 1e300]), select(vec![1, 1, 3]), 0..4),
        (intercept, penalize, method) in (any::<bool>(), any::<bool>(), select(METHODS.to_vec())),
    ) {
        let mut cells = picks.iter().cycle().map(|pick| *pick.get(&palette));
        let mut take = |count: usize| cells.by_ref().take(count).collect::<Vec<f64>>();
        let (x, y, weights) = (take(nrows * ncols), take(nrows), take(nrows).into_iter().map(f64::abs).collect::<Vec<_>>());
        let (x, ones) = (MatrixView::row_major(&x, nrows, ncols).unwrap(), vec![1.0; nrows]);
        let y = &[Weighted::precision(&y, &ones), Weighted::precision(&y, &weights), Weighted::counts(&y, &weights), Weighted::sigmas(&y, &weights)][kind as usize];
        for backend in linreg_tests::backends() {
            let ridge = Ridge::new(lambda).penalize_intercept(penalize).intercept(intercept).basis(Polynomial::new(degree));
            if let Ok(fit) = ridge.backend(&backend).method(method).fit(&x, y) {
                prop_assert!(fit.coefficients().iter().chain(&fit.predict(&x).unwrap_or_default()).all(|value| value.is_finite()), "{fit}");
                prop_assert!((0.0..16.0).contains(&fit.accuracy().digits) && !fit.to_string().is_empty());
            }
            if let Ok(fit) = Ols::new().intercept(intercept).backend(&backend).method(method).fit(&x, y) {
                prop_assert!(fit.rank() <= nrows.min(ncols + 1) && !fit.to_string().is_empty(), "{fit}");
                prop_assert!(fit.score(&x, y).map_or(true, |score| score.is_nan() || score <= 1.0));
                prop_assert!(fit.confidence_intervals(0.9).unwrap().iter().all(|(low, high)| low.is_nan() || low <= high));
            }
        }
    }
}
