//! With given strengths, an additive fit is a ridge fit, and keeps its digits.

use linreg::basis::Terms;
use linreg::{Additive, Formula, NamedColumns, Ols, Ridge, Weighted};
use proptest::prelude::*;

use super::Draws;
use crate::support::*;

/// On three even knots with one row each, the smoothing spline is y − λq·qᵀy/(2/3 + 6λ) for
/// q = (1, −2, 1) (Reinsch, 1967).
#[test]
fn three_knots_give_the_smoothing_spline_at_any_strength_and_offset() {
    let (y, q) = ([1.0, 5.0, 2.0], [1.0, -2.0, 1.0]);
    for (lambda, origin) in [(1e-9, 0.0), (0.25, 1.7e9), (1e12, -3.0)] {
        let x = [0.0, 1.0, 2.0].map(|x| x + origin);
        let data = NamedColumns::new().numbers("x", &x).numbers("y", &y);
        let truth = [0, 1, 2].map(|i| y[i] + lambda * q[i] * 7.0 / (2.0 / 3.0 + 6.0 * lambda));
        for model in everywhere(Additive::new().strengths("s(x)", [lambda])) {
            let fit = model.fit_formula("y ~ s(x)", &data).unwrap();
            assert_digits(&fit.predict(&data).unwrap(), &truth, 13.0);
            assert_digits(
                &[fit.effective_dof(), fit.smooths()[0].strengths[0]],
                &[2.0 + 1.0 / (1.0 + 9.0 * lambda), lambda],
                12.0,
            );
        }
    }
}

#[test]
fn the_chosen_strengths_give_the_same_fit_again() {
    let data = super::read("even.csv");
    let formula = "y ~ te(x, z, k = 5) + s(month, k = 6, period = 12) + (1 | g)";
    let chosen = Additive::new().fit_formula(formula, &data).unwrap();
    let of_groups = (chosen.noise_sd() / chosen.random_terms()[0].std_devs[0]).powi(2);
    let model = Additive::new().strengths("g", [of_groups]);
    let model = chosen
        .smooths()
        .iter()
        .fold(model, |model, own| model.strengths(&own.term, &own.strengths));
    let again = model.fit_formula(formula, &data).unwrap();
    assert_near(again.coefficients(), chosen.coefficients(), 1e-11);
    assert_digits(
        &[again.effective_dof(), again.log_likelihood()],
        &[chosen.effective_dof(), chosen.log_likelihood()],
        6.0,
    );
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn given_strengths_are_ridge_on_the_indicators(
        seed in any::<u64>(),
        rows in 30..400_usize,
        lambdas in [-3..4_i32, -3..4_i32],
        offset in prop::sample::select(vec![0.0, 1e4, 1.7e9]),
    ) {
        let mut draws = Draws::new(seed);
        let x = Vec::from_iter(draws.normal(rows).iter().map(|x| x + offset));
        let [a, b] = [9.0, 4.0].map(|levels| Vec::from_iter(draws.uniform(rows).iter().map(|u| (u * u * levels).floor())));
        let (y, weights) = (draws.noisy(rows, 1.0, |row| x[row] - offset + a[row]), cycling_weights(rows));
        let data = NamedColumns::new().numbers("x", &x).numbers("a", &a).numbers("b", &b);
        let (y, lambdas) = (Weighted::precision(&y, &weights), lambdas.map(|power| 10_f64.powi(power)));

        let terms = Terms::new().linear("x").indicators("a").indicators("b");
        let names = Ols::new().basis(terms.clone()).fit(&data, &y).unwrap().names()[1..].to_vec();
        let factor = |name: &String| if name == "x" { 0.0 } else { lambdas[usize::from(name.starts_with('b'))] };
        let truth = Ridge::new(1.0).penalty_factors(Vec::from_iter(names.iter().map(factor))).basis(terms).fit(&data, &y).unwrap();
        let model = Additive::new().strengths("a", &lambdas[..1]).strengths("b", &lambdas[1..]);
        for model in on_each_backend(model.formula(&Formula::new("~ x + (1 | a) + (1 | b)").unwrap())) {
            let fit = model.fit(&data, &y).unwrap();
            assert_near(fit.slopes(), truth.slopes(), 1e-12_f64.min(10_f64.powf(-fit.digits()) + 1e-13));
            assert_digits(&[fit.rss(), fit.effective_dof()], &[truth.rss(), truth.effective_dof()], 10.0);
        }
    }

    #[test]
    fn a_straight_smooth_is_least_squares_on_any_columns(seed in any::<u64>(), degree in 1..7_usize) {
        let mut draws = Draws::new(seed);
        let [x, z] = [20.0, 0.0].map(|offset| Vec::from_iter(draws.uniform(80).iter().map(|u| u + offset)));
        let y = draws.noisy(80, 0.1, |row| x[row].sin() + z[row]);
        let data = NamedColumns::new().numbers("x", &x).numbers("z", &z).numbers("y", &y);
        let formula = format!("y ~ poly(x, {degree}, raw = TRUE) + z");
        let truth = Ols::new().fit_formula(&formula, &data).unwrap();
        for model in on_each_backend(Additive::new().strengths("s(z)", [f64::INFINITY])) {
            let fit = model.fit_formula(&format!("{formula} + s(z)"), &data).unwrap();
            assert_digits(fit.ordinary_coefficients(), truth.coefficients(), fit.digits().min(truth.digits()) - 2.0);
            assert_digits(&fit.p_values(), &truth.p_values(), 4.0);
        }
    }
}
