//! Designs that mislead a search from one start, or knots from quantiles.

use linreg::{Additive, AdditiveFit, NamedColumns};

use super::{Draws, rms};
use crate::support::*;

fn fitted(formula: &str, data: &NamedColumns) -> AdditiveFit {
    Additive::new().fit_formula(formula, data).unwrap()
}

/// Checks that the search does no worse than any fixed strength of `term`.
fn assert_best(formula: &str, term: &str, data: &NamedColumns) {
    let found = fitted(formula, data).log_likelihood();
    for power in -12..8 {
        let fixed = Additive::new().strengths(term, [10_f64.powi(power)]);
        let other = fixed.fit_formula(formula, data).unwrap().log_likelihood();
        assert!(found > other - 1e-6, "{found} against {other} at 1e{power}");
    }
}

#[test]
fn a_slope_that_differs_within_and_between_groups_finds_the_best_maximum() {
    for seed in 0..6 {
        let mut draws = Draws::new(seed);
        let (centres, g) = (draws.normal(20), Vec::from_iter((0..200).map(|row| row / 10)));
        let x = draws.noisy(200, 0.1, |row| centres[row / 10]);
        let y = draws.noisy(200, 0.05, |row| 20.0 * centres[row / 10] - 10.0 * x[row]);
        let data = NamedColumns::new().numbers("y", &y).numbers("x", &x).numbers("g", &g);
        assert_best("y ~ x + (1 | g)", "g", &data);
        assert!((fitted("y ~ x + (1 | g)", &data).ordinary_coefficients()[1] + 10.0).abs() < 0.2);
    }
}

#[test]
fn a_smooth_of_a_skewed_variable_finds_the_best_maximum() {
    for seed in 0..4 {
        let mut draws = Draws::new(seed);
        let x = Vec::from_iter(draws.normal(400).iter().map(|own| (3.0 * own).exp()));
        let y = draws.noisy(400, 0.2, |row| x[row].ln().sin());
        let data = NamedColumns::new().numbers("y", &y).numbers("x", &x);
        assert_best("y ~ s(x, k = 20)", "s(x)", &data);
    }
}

#[test]
fn two_distant_clusters_keep_their_knots() {
    for gap in [100.0, 1000.0] {
        let mut draws = Draws::new(1);
        let within = draws.uniform(600);
        let x = Vec::from_iter((0..600).map(|row| within[row] + gap * (row % 2) as f64));
        let truth = Vec::from_iter(within.iter().map(|own| (8.0 * own).sin()));
        let y = draws.noisy(600, 0.2, |row| truth[row]);
        let data = NamedColumns::new().numbers("y", &y).numbers("x", &x);
        assert!(rms(&fitted("y ~ s(x)", &data).predict(&data).unwrap(), &truth) < 0.06);
    }
}

#[test]
fn a_surface_of_collinear_variables_keeps_its_line() {
    let mut draws = Draws::new(2);
    let x = draws.uniform(300);
    let (z, truth): (Vec<f64>, Vec<f64>) = x.iter().map(|own| (2.0 * own + 1.0, 5.0 * own)).unzip();
    let y = draws.noisy(300, 0.2, |row| truth[row]);
    let data = NamedColumns::new().numbers("y", &y).numbers("x", &x).numbers("z", &z);
    assert!(rms(&fitted("y ~ te(x, z)", &data).predict(&data).unwrap(), &truth) < 0.06);
}

#[test]
fn quick_curves_that_cancel_between_levels_grow_their_knots() {
    let mut draws = Draws::new(3);
    let (x, g) = (draws.uniform(1200), Vec::from_iter((0..1200).map(|row| row % 2)));
    let truth = Vec::from_iter((0..1200).map(|row| (95.0 * x[row]).sin() * [1.0, -1.0][row % 2]));
    let y = draws.noisy(1200, 0.2, |row| truth[row]);
    let data = NamedColumns::new().numbers("y", &y).numbers("x", &x).numbers("g", &g);
    let fit = fitted("y ~ factor(g) + s(x, by = factor(g))", &data);
    assert!(rms(&fit.predict(&data).unwrap(), &truth) < 0.1);
}

#[test]
fn effective_degrees_of_freedom_do_not_depend_on_the_scale() {
    let mut draws = Draws::new(4);
    let x = draws.uniform(200);
    let y = draws.noisy(200, 0.2, |row| (8.0 * x[row]).sin());
    let [plain, huge] = [1.0, 1e150].map(|scale| {
        let x = Vec::from_iter(x.iter().map(|own| own * scale));
        let data = NamedColumns::new().numbers("y", &y).numbers("x", &x);
        fitted("y ~ s(x)", &data).smooths()[0].effective_dof
    });
    assert_digits(&[huge], &[plain], 5.0);
}
