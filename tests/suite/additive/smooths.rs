//! Smooths, against mgcv.

use linreg::{Additive, AdditiveFit, NamedColumns};
use serde::Deserialize;

use super::{Draws, cases, fit, numbers, read, rms, targets};
use crate::support::*;

#[test]
fn the_same_splines_get_the_same_strengths_as_in_mgcv() {
    #[derive(Deserialize)]
    struct Case {
        formula: String,
        weights: Option<String>,
        coefficients: Vec<f64>,
        std_errors: Vec<f64>,
        effective_dofs: Vec<f64>,
        noise_sd: f64,
        fitted: Vec<f64>,
    }

    let data = read("even.csv");
    for case in cases::<Case>("smooths") {
        for model in everywhere(Additive::new()) {
            let fit = fit(model, &case.formula, &data, case.weights.as_deref());
            println!("{fit}\n");
            assert_near(&fit.predict(&data).unwrap()[..case.fitted.len()], &case.fitted, 1e-5);
            assert_digits(
                &Vec::from_iter(fit.smooths().iter().map(|own| own.effective_dof)),
                &case.effective_dofs,
                3.5,
            );
            assert_digits(&[fit.noise_sd()], &[case.noise_sd], 5.0);
            // Under weights, mgcv centres a smooth without them, which moves the intercept.
            let first = usize::from(case.weights.is_some());
            assert_digits(&fit.ordinary_coefficients()[first..], &case.coefficients[first..], 4.0);
            assert_digits(&fit.std_errors()[first..], &case.std_errors[first..], 4.0);
        }
    }
}

#[test]
fn held_out_errors_are_near_those_of_the_best_k_in_mgcv() {
    #[derive(Deserialize)]
    struct Case {
        file: String,
        formula: String,
        default: f64,
        best: f64,
    }

    let mut misses = Vec::new();
    for Case { file, formula, default, best } in cases("held_out") {
        let (data, mut predictions, mut truth) = (read(&file), Vec::new(), Vec::new());
        for fold in 0..10 {
            let [training, test] =
                [false, true].map(|is_test| data.filter(|row| (row % 10 == fold) == is_test));
            predictions
                .extend(fit(Additive::new(), &formula, &training, None).predict(&test).unwrap());
            truth.extend(targets(&formula, &test));
        }
        let error = rms(&predictions, &truth);
        println!(
            "{file}, {formula}: {error:.4}; mgcv has {default:.4} by default, and {best:.4} at best"
        );
        misses.extend((error > 1.03 * best).then_some(formula));
    }
    assert!(misses.is_empty(), "{misses:?}");
}

fn curve_of(x: &[f64], y: &[f64]) -> AdditiveFit {
    Additive::new()
        .fit_formula("y ~ s(x)", &NamedColumns::new().numbers("x", x).numbers("y", y))
        .unwrap()
}

#[test]
fn the_sign_the_origin_and_the_units_change_nothing() {
    let data = read("engel.csv");
    let (x, y) = (numbers(&data, "income"), numbers(&data, "foodexp"));
    let truth = curve_of(x, y);
    for (shift, scale, unit) in
        [(0.0, -1.0, 1.0), (1e7, 1.0, 1e150), (0.0, 1e-200, 1e-150), (0.0, 1e200, 1.0)]
    {
        let moved = Vec::from_iter(x.iter().map(|x| shift + scale * x));
        let fit = curve_of(&moved, &Vec::from_iter(y.iter().map(|y| unit * y)));
        let at = |fit: &AdditiveFit, x: &[f64], unit: f64| {
            let all = fit.predictive(&NamedColumns::new().numbers("x", x).numbers("y", y)).unwrap();
            Vec::from_iter(all.iter().flat_map(|own| [own.mean() / unit, own.scale() / unit]))
        };
        assert_digits(&at(&fit, &moved, unit), &at(&truth, x, 1.0), 5.0);
    }
}

#[test]
fn beyond_the_data_a_smooth_goes_straight_on_with_a_widening_band() {
    let fit = fit(Additive::new(), "accel ~ s(times)", &read("mcycle.csv"), None);
    let (times, end) = ([57.6, 67.6, 77.6, 87.6], 57.6);
    let (curve, slope) = (
        fit.term_curve("s(times)", &times).unwrap(),
        fit.term_derivative("s(times)", 0, &times).unwrap(),
    );
    assert_near(
        curve.values(),
        &times.map(|time| curve.values()[0] + (time - end) * slope.values()[0]),
        1e-12,
    );
    assert_digits(slope.values(), &[slope.values()[0]; 4], 12.0);
    assert!(curve.std_errors().is_sorted_by(|a, b| 1.2 * a < *b));
}

#[test]
fn terms_add_up_to_the_prediction_and_slopes_are_their_differences() {
    let data = read("even.csv");
    let fit = fit(Additive::new(), "y ~ s(month, period = 12) + te(x, z)", &data, None);
    let (month, points) = (
        numbers(&data, "month"),
        Vec::from_iter(numbers(&data, "x").iter().zip(numbers(&data, "z")).map(|(&x, &z)| [x, z])),
    );
    let surface =
        |points: &[[f64; 2]]| fit.term_curve("te(x, z)", points).unwrap().values().to_vec();
    let cycle =
        fit.term_curve("s(month)", &Vec::from_iter(month.iter().map(|own| own - 36.0))).unwrap();
    let sums = Vec::from_iter(
        surface(&points).iter().zip(cycle.values()).map(|(a, b)| fit.intercept() + a + b),
    );
    assert_near(&sums, &fit.predict(&data).unwrap(), 1e-12);
    assert!(cycle.values().iter().sum::<f64>().abs() < 1e-10);

    let [below, above] = surface(&[[0.3, 19.999], [0.3, 20.001]])[..] else { panic!() };
    assert_digits(
        fit.term_derivative("te(x, z)", 1, &[[0.3, 20.0]]).unwrap().values(),
        &[(above - below) / 0.002],
        6.0,
    );
    let joined = fit.term_derivative("s(month)", 0, &[-1e-9, 1e-9]).unwrap();
    assert!((joined.values()[0] - joined.values()[1]).abs() < 1e-7);
}

#[test]
fn a_smooth_beside_its_own_line_or_with_no_intercept_is_the_same_fit() {
    let data = read("even.csv");
    let of = |formula| fit(Additive::new(), formula, &data, None);
    let pairs = [
        ("y ~ s(x)", "y ~ x + s(x)"),
        ("y ~ s(x)", "y ~ 0 + s(x)"),
        ("y ~ g + s(x, by = g)", "y ~ 0 + g + s(x):g"),
    ];
    for (plain, other) in pairs.map(|(a, b)| (of(a), of(b))) {
        assert_near(&other.predict(&data).unwrap(), &plain.predict(&data).unwrap(), 1e-5);
        assert!(other.std_errors().iter().all(|error| error.is_finite()));
    }
    assert_digits(
        &[of("y ~ x + s(x)").smooths()[0].effective_dof + 1.0],
        &[of("y ~ s(x)").smooths()[0].effective_dof],
        4.0,
    );
    let without_means = of("y ~ s(x, by = g)");
    assert_eq!(without_means.smooths()[1].term, "s(x):g[b]");
    assert!(without_means.to_string().contains("add the category as a term too"));
}

#[test]
fn a_line_an_exact_curve_and_a_constant_are_answers() {
    let mut draws = Draws::new(2);
    let x = draws.uniform(200);
    let zigzag = Vec::from_iter(
        (0..400).map(|row| 3.0 * x[row / 2] + if row % 2 == 0 { 0.1 } else { -0.1 }),
    );
    let line = curve_of(&Vec::from_iter((0..400).map(|row| x[row / 2])), &zigzag);
    assert_eq!(
        (line.smooths()[0].effective_dof, line.smooths()[0].strengths[0]),
        (1.0, f64::INFINITY)
    );

    let truths: [fn(f64) -> f64; 3] = [|x| (9.0 * x).sin(), |x| 2.0 * x - 1.0, |_| 7.0];
    for truth in truths {
        let y = Vec::from_iter(x.iter().map(|&x| truth(x)));
        let at = NamedColumns::new().numbers("x", &[0.25, 0.5]);
        assert_near(&curve_of(&x, &y).predict(&at).unwrap(), &[truth(0.25), truth(0.5)], 1e-4);
    }
}
