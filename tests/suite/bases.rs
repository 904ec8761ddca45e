//! Polynomials with interactions, splines, Fourier series and closures.

use std::f64::consts::TAU;

use linreg::basis::{Fourier, Functions, Gaussian, Outside, Polynomial, Spline};
use linreg::{Missing, Ols, Ridge, Weighted};
use linreg_tests::{Data, Synthetic, diabetes, expected};

use crate::support::*;

#[test]
fn interactions_are_every_product_up_to_the_degree() {
    let data = Synthetic::easy(60, 3).generate();
    let y: Vec<f64> = data
        .rows()
        .map(|r| 2.0 + r[1] - 3.0 * r[0] * r[2] + r[0] * r[0] * r[1] + 0.5 * r[2].powi(3))
        .collect();
    for model in
        everywhere(Ols::new().basis(Polynomial::new(3).with_interactions()).names(["a", "b", "c"]))
    {
        let fit = model.fit(&data.view(), &y).unwrap();
        assert_eq!(
            fit.names()[..10],
            ["intercept", "a", "b", "c", "a^2", "a:b", "a:c", "b^2", "b:c", "c^2"]
        );
        let truth = [("intercept", 2.0), ("b", 1.0), ("a:c", -3.0), ("a^2:b", 1.0), ("c^3", 0.5)];
        let truth =
            |name: &String| truth.iter().find(|term| term.0 == name).map_or(0.0, |term| term.1);
        assert_eq!(fit.rank(), 20);
        assert_near(fit.coefficients(), &fit.names().iter().map(truth).collect::<Vec<_>>(), 1e-13);
    }
}

#[test]
fn many_interactions_agree_with_their_columns_written_out() {
    for nrows in [40, 700] {
        let data = Synthetic::easy(nrows, 24).generate();
        let products = |row: &[f64]| {
            let pairs = (0..row.len()).flat_map(|i| (i..row.len()).map(move |j| row[i] * row[j]));
            row.iter().copied().chain(pairs).collect::<Vec<_>>()
        };
        let written = Data::new(data.rows().flat_map(products).collect(), data.y.clone());
        for model in on_each_backend(Ridge::new(2.0)) {
            let truth = model.fit(&written.view(), &data.y).unwrap();
            let fit = model
                .basis(Polynomial::new(2).with_interactions())
                .fit(&data.view(), &data.y)
                .unwrap();
            assert_near(fit.coefficients(), truth.coefficients(), 1e-12);
            assert_near(
                &fit.predict(&data.view()).unwrap(),
                &truth.predict(&written.view()).unwrap(),
                1e-12,
            );
        }
    }
}

#[test]
fn splines_match_scikit_learn_and_scipy_inside_and_outside_their_knots() {
    let (data, knots) = (diabetes(), [18.0, 23.0, 26.0, 31.0, 42.2]);
    let mut cases = vec![(Spline::natural(0), "spline natural".to_owned())];
    for degree in [1, 2, 3, 5] {
        let linear = if degree > 1 { "linear" } else { "continue" };
        for (outside, name) in [
            (Outside::Constant, "constant"),
            (Outside::Polynomial, "continue"),
            (Outside::Linear, linear),
        ] {
            cases
                .push((Spline::new(degree, 0).outside(outside), format!("spline {degree} {name}")));
        }
    }
    for (spline, name) in cases {
        let spline = spline.with_knots(knots);
        let models = [
            Ols::new().basis(spline.clone()),
            Ols::new().intercept(false).basis(spline.with_constant()),
        ];
        for model in models.into_iter().flat_map(on_each_backend) {
            let fit = model.fit(&data.column(2), &data.y).unwrap();
            assert_eq!(fit.rank(), fit.coefficients().len(), "{name}");
            assert_near(
                &fit.predict(&[12.0, 18.0, 24.5, 31.0, 40.0, 50.0]).unwrap(),
                expected(&name),
                1e-9,
            );
        }
    }
}

#[test]
fn natural_splines_with_few_knots_hold_every_line() {
    let x = [0.0, 0.5, 1.0, 3.0, 4.5, 7.0, 9.0];
    for knots in 2..6 {
        let fit =
            Ols::new().basis(Spline::natural(knots)).fit(&x, &x.map(|x| 1.0 + 2.0 * x)).unwrap();
        assert_eq!(fit.rank(), knots);
        assert_close(&fit.predict(&[-10.0, 2.0, 20.0]).unwrap(), &[-19.0, 5.0, 41.0]);
    }
}

#[test]
fn a_basis_is_not_learnt_again_at_prediction() {
    let x: Vec<f64> = (0..10).map(f64::from).collect();
    let y: Vec<f64> = x.iter().map(|x| x * x).collect();
    for model in everywhere(Ols::new().basis(Spline::cubic(5))) {
        let fit = model.fit(&x, &y).unwrap();
        assert_close(&fit.predict(&[1.0, 2.0, 3.0]).unwrap(), &[1.0, 4.0, 9.0]);
        assert_close(&[1.0, 2.0, 3.0].map(|x| fit.predict(&[x]).unwrap()[0]), &[1.0, 4.0, 9.0]);
    }
}

#[test]
fn knots_come_from_usable_rows() {
    let x = [0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 4.0, 8.0, 100.0, f64::NAN, -50.0];
    let y = [1.0, 2.0, 3.0, 2.0, 1.0, 5.0, 2.0, 7.0, f64::NAN, 3.0, 1.0];
    let weights = [1, 1, 1, 1, 1, 9, 1, 1, 1, 1, 0];
    let knots = |spline: Spline| {
        let fit = Ols::new()
            .missing(Missing::Drop)
            .basis(spline)
            .fit(&x, &Weighted::counts(&y, &weights))
            .unwrap();
        fit.basis::<Spline>().unwrap().knots(0).unwrap().to_vec()
    };
    assert_eq!(knots(Spline::natural(3)), [0.0, 1.0, 8.0]);
    assert_eq!(knots(Spline::natural(3).evenly()), [0.0, 4.0, 8.0]);

    let constant = Ols::new().basis(Spline::cubic(4)).fit(&[2.0; 5], &Y).unwrap();
    assert_eq!((constant.rank(), constant.predict(&[2.0]).unwrap()), (1, vec![3.0]));
}

#[test]
fn fourier_waves_keep_their_digits_and_their_zeros() {
    let hours: Vec<f64> = (0..48).map(|hour| 1.7e12 - 1.7e12 % 12.0 + f64::from(hour)).collect();
    let angle = |hour: &f64| TAU * (hour % 12.0) / 12.0;
    let y: Vec<f64> = hours
        .iter()
        .map(|hour| 3.0 + 2.0 * angle(hour).sin() - (2.0 * angle(hour)).cos())
        .collect();
    for model in everywhere(Ols::new().names(["hour"])) {
        let fit = model.clone().basis(Fourier::new(12.0, 2)).fit(&hours, &y).unwrap();
        assert_near(fit.coefficients(), &[3.0, 2.0, 0.0, 0.0, -1.0], 1e-14);
        assert_eq!(
            model.basis(Fourier::new(12.0, 6)).fit(&hours, &y).unwrap().aliased(),
            ["sin(2π·6·hour/12)"]
        );
    }
}

#[test]
fn closures_see_columns_and_rows_and_never_hide_a_missing_value() {
    let basis = Functions::new()
        .of_each("step", |x| f64::from(x > 0.0))
        .of_row("larger", |row| row[0].max(row[1]));
    let mut data = Synthetic::easy(300, 2).generate();
    let y: Vec<f64> =
        data.rows().map(|row| 1.0 + 2.0 * f64::from(row[1] > 0.0) - row[0].max(row[1])).collect();
    data.x[7] = f64::NAN;
    for model in everywhere(Ols::new().basis(basis)) {
        assert_says(model.fit(&data.view(), &y), "x[3, 1] is NaN");
        let fit = model.missing(Missing::Drop).fit(&data.view(), &y).unwrap();
        assert_eq!(fit.names(), ["intercept", "step(x1)", "step(x2)", "larger"]);
        assert_near(fit.coefficients(), &[1.0, 0.0, 2.0, -1.0], 1e-14);
    }
    assert_says(
        Ols::new().basis(Functions::new().of_each("ln", f64::ln)).fit(&X, &Y),
        "basis function 0 is not finite at row 0",
    );
}

#[test]
fn bad_options_are_named() {
    let fit = |spline: Spline| Ols::new().basis(spline).fit(&X, &Y);
    assert_says(
        fit(Spline::cubic(3).with_knots([0.0, 3.0, 2.0])),
        "knots[2, 0] is 2.0; expected a finite number above",
    );
    assert_says(fit(Spline::cubic(3).with_knots([0.0, f64::NAN])), "knots[1, 0] is NaN");
    assert_says(fit(Spline::cubic(1)), "knots is 1; expected 2 to");
    assert_says(fit(Spline::new(10, 3)), "degree is 10; expected 0 to 9");
    assert_says(
        fit(Spline::cubic(2).outside(Outside::Error)).unwrap().predict(&[1.0, 4.5]),
        "column \"x1\" is 4.5 at row 1; expected 0.0 to 4.0",
    );
    assert_says(Ols::new().basis(Fourier::new(0.0, 2)).fit(&X, &Y), "period is 0.0");

    let wide = Synthetic::easy(5, 200).generate();
    for degree in [5, 90, usize::MAX] {
        assert_says(
            Ols::new().basis(Polynomial::new(degree).with_interactions()).fit(&wide.view(), &Y),
            "x gives",
        );
    }
    assert_says(fit(Spline::cubic(usize::MAX)), "x gives");
    assert_says(Ols::new().basis(Fourier::new(1.0, usize::MAX)).fit(&X, &Y), "x gives");
}

#[test]
fn spread_bumps_take_a_given_width() {
    let written_out =
        X.map(|x| [0.0, 4.0].map(|centre| (-(x - centre) * (x - centre) / 18.0_f64).exp()));
    for model in ols() {
        let fit = model.clone().basis(Gaussian::spread(2).with_width(3.0)).fit(&X, &Y).unwrap();
        assert_digits(
            fit.coefficients(),
            model.fit(&written_out, &Y).unwrap().coefficients(),
            11.0,
        );
    }
}
