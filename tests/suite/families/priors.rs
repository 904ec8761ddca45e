//! The Laplace approximation, against integration and its own equations.

use linreg::{Glm, Link, Multinomial};
use linreg_tests::{Data, Draws};

use super::coin_flips;
use crate::support::*;

#[test]
fn the_evidence_and_the_moderated_probability_are_near_their_integrals() {
    let (data, alpha) = (coin_flips(&mut Draws::new(1), 150, &[0.8]), 2.0);
    let (x, spread) = (data.column(0), scales(&data, &[1.0; 150], true)[0]);
    let (mut evidence, mut at_three) = (0.0, 0.0);
    for (a, b) in
        (-60..60).flat_map(|a| (-60..60).map(move |b| (f64::from(a) / 25.0, f64::from(b) / 25.0)))
    {
        let likelihood: f64 = x
            .iter()
            .zip(&data.y)
            .map(|(x, y)| Link::Logit.mean((2.0 * y - 1.0) * (a + b * x)))
            .product();
        let prior = (alpha / std::f64::consts::TAU).sqrt()
            * spread
            * (-alpha * (b * spread).powi(2) / 2.0).exp();
        evidence += likelihood * prior / 625.0;
        at_three += likelihood * prior / 625.0 * Link::Logit.mean(a - 3.0 * b);
    }
    for model in on_each_backend(Glm::logistic().prior_precision(alpha)) {
        let fit = model.fit(&x, &data.y).unwrap();
        assert!(
            (fit.log_evidence().unwrap() - evidence.ln()).abs() < 0.02,
            "{fit} {}",
            evidence.ln()
        );
        let new = fit.predictive(&[-3.0]).unwrap()[0];
        assert!(
            (new.moderated_mean() - at_three / evidence).abs() < 0.01
                && new.moderated_mean() > new.mean()
        );
    }
}

#[test]
fn the_mode_balances_the_score_in_any_units_and_keeps_separated_rows() {
    let mut data = coin_flips(&mut Draws::new(2), 40, &[1.0, 0.0, -2.0]);
    data.y = data.column(0).iter().map(|&x| f64::from(x > 0.0)).collect();
    for model in [Glm::logistic().bayesian(), Glm::poisson().bayesian()]
        .into_iter()
        .flat_map(on_each_backend)
    {
        let fit = model.fit(&data.view(), &data.y).unwrap();
        let (alpha, residuals) =
            (fit.prior_precision().unwrap(), fit.residuals(&data.view(), &data.y).unwrap());
        let spreads = scales(&data, &[1.0; 40], true);
        let scores = Vec::from_iter(
            (0..3).map(|j| data.column(j).iter().zip(&residuals).map(|(x, r)| x * r).sum::<f64>()),
        );
        let pulls = Vec::from_iter(
            fit.slopes()
                .iter()
                .zip(&spreads)
                .map(|(slope, spread)| alpha * slope * spread * spread),
        );
        assert_near(&scores, &pulls, 1e-9);
        let squares: f64 = pulls.iter().zip(fit.slopes()).map(|(pull, slope)| pull * slope).sum();
        assert_digits(
            &[fit.effective_dof() - 1.0 + 4.0 / (1.0 + alpha) - 3.0, fit.nobs()],
            &[squares, 40.0],
            5.0,
        );
        let other: Data = in_other_units(&data, 1.0);
        assert_digits(
            &model.fit(&other.view(), &other.y).unwrap().predict(&other.view()).unwrap(),
            &fit.predict(&data.view()).unwrap(),
            6.0,
        );
        let (profile, value) =
            (fit.profile_intervals(&data.view(), &data.y, 0.95).unwrap()[1], fit.slopes()[0]);
        assert!(0.0 < profile.0 && profile.0 < value && value < profile.1);
    }
}

#[test]
fn a_multinomial_prior_ignores_the_order_of_the_classes() {
    let data = coin_flips(&mut Draws::new(3), 60, &[1.0, -1.0]);
    // The difference of two classes' slopes has twice the variance of each.
    let truth = Glm::logistic().prior_precision(1.5).fit(&data.view(), &data.y).unwrap();
    let fit = Multinomial::new().prior_precision(3.0).fit(&data.view(), &data.y).unwrap();
    assert_digits(
        &[fit.std_errors(), vec![fit.effective_dof()]].concat(),
        &[truth.std_errors(), vec![truth.effective_dof()]].concat(),
        8.0,
    );

    let classes =
        Vec::from_iter(data.y.iter().zip(data.column(0)).map(|(y, x)| y + f64::from(x > 0.5)));
    let reversed = Vec::from_iter(classes.iter().map(|class| -class));
    let [first, second] = [classes, reversed].map(|y| {
        Multinomial::new()
            .bayesian()
            .fit(&data.view(), &y)
            .unwrap()
            .probabilities(&data.view())
            .unwrap()
    });
    assert_near(first.column(0), second.column(2), 1e-6);
}
