//! Choosing α and β.

use linreg::{Bayesian, Noise, Posterior, Prior};
use linreg_tests::{Data, Marginal, Synthetic, diabetes};
use proptest::prelude::*;
use proptest::sample::select;

use crate::bayes::{part, with_ones};
use crate::support::{X, Y, assert_close, assert_digits, everywhere, on_each_backend, seeded};

/// scikit-learn 1.9's `BayesianRidge` on the diabetes data, with no intercept, flat hyperpriors
/// and a tolerance of 1e-15: α, β, the log evidence, the slope of bmi, and the first prediction.
const SKLEARN: [f64; 5] = [
    0.07304316047577053,
    0.00031706752231407115,
    -2430.042580855057,
    5.410682018767808,
    206.9391106207417,
];

#[test]
fn diabetes_matches_scikit_learn() {
    let data = diabetes();
    for model in everywhere(Bayesian::new().intercept(false).standardize(false)) {
        let posterior = model.fit(&data.view(), &data.y).unwrap();
        let found = [
            posterior.alpha(),
            posterior.beta(),
            posterior.log_evidence(),
            posterior.mean()[2],
            posterior.predict(&data.view()).unwrap()[0],
        ];
        assert_digits(&found, &SKLEARN, 9.0);
    }
}

/// No α and β among these steps in their logarithms does better.
#[track_caller]
fn assert_highest(posterior: &Posterior, alpha_steps: &[f64], beta_steps: &[f64]) {
    let alpha = if posterior.alpha().is_finite() { posterior.alpha() } else { posterior.beta() };
    for (a, b) in
        alpha_steps.iter().flat_map(|a| beta_steps.iter().map(move |b| (a.exp(), b.exp())))
    {
        let other = posterior.log_evidence_at(alpha * a, posterior.beta() * b).unwrap();
        assert!(
            other <= posterior.log_evidence() + 1e-9,
            "{other} at ({a}, {b}) times\n{posterior}"
        );
    }
    assert_digits(
        &[posterior.log_evidence_at(posterior.alpha(), posterior.beta()).unwrap()],
        &[posterior.log_evidence()],
        9.0,
    );
}

const STEPS: [f64; 13] =
    [-16.0, -12.0, -8.0, -4.0, -1.0, -0.01, 0.0, 0.01, 1.0, 4.0, 8.0, 12.0, 16.0];

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn whatever_is_not_given_maximises_the_evidence(
        (nrows, ncols) in (8..40_usize, 1..6_usize),
        (kappa, noise) in (select(vec![1.0, 1e3]), select(vec![0.99, 0.5, 1e-4])),
        (standardize, penalize, seed) in (any::<bool>(), any::<bool>(), any::<u64>()),
    ) {
        let data = Synthetic { kappa, noise, offset: 1.0, decades: 2.0, seed, ..Synthetic::easy(nrows, ncols) }.generate();
        for model in on_each_backend(Bayesian::new().standardize(standardize).penalize_intercept(penalize)) {
            let fit = |model: Bayesian| model.fit(&data.view(), &data.y).unwrap();
            assert_highest(&fit(model.clone()), &STEPS, &STEPS);
            assert_highest(&fit(model.clone().noise(Noise::precision(3.0))), &STEPS, &[0.0]);
            assert_highest(&fit(model.clone().prior(Prior::isotropic(3.0))), &[0.0], &STEPS);
            let conjugate = model.noise(Noise::gamma(2.0, 0.5));
            let best = fit(conjugate.clone());
            for step in STEPS {
                let other = fit(conjugate.clone().prior(Prior::isotropic(best.alpha().min(1e4) * step.exp())));
                prop_assert!(other.log_evidence() <= best.log_evidence() + 1e-9);
            }
        }
    }

    #[test]
    fn no_change_of_units_changes_a_prediction(
        (nrows, ncols) in select(vec![(30, 4), (10, 20), (8, 140)]),
        (is_ard, y_decades, seed) in (any::<bool>(), select(vec![-100, -3, 6, 100]), any::<u64>()),
    ) {
        let all = Synthetic { noise: 0.1, seed, ..Synthetic::easy(nrows + 3, ncols) }.generate();
        let unit = 10_f64.powi(y_decades);
        let x = all.x.iter().enumerate().map(|(i, x)| (x + 7.0) * 10_f64.powi((i % ncols % 7) as i32 * 30 - 90));
        let rescaled = Data::new(x.collect(), all.y.iter().map(|y| (y - 3.0) * unit).collect());
        let prior = if is_ard && ncols < nrows { Prior::ard() } else { Prior::default() };
        for model in on_each_backend(Bayesian::new().prior(prior)) {
            let [plain, other] = [&all, &rescaled].map(|all| {
                let data = part(all, 0..nrows);
                model.fit(&data.view(), &data.y).unwrap().predictive(&part(all, nrows..nrows + 3).view()).unwrap()
            });
            for (plain, other) in plain.iter().zip(other) {
                prop_assert!((other.mean() / unit + 3.0 - plain.mean()).abs() < 1e-6 * plain.scale());
                assert_digits(&[other.scale() / unit], &[plain.scale()], 6.0);
            }
        }
    }

    #[test]
    fn ard_is_at_a_maximum_in_every_alpha((nrows, ncols) in select(vec![(25, 5), (14, 30), (12, 130)]), kappa in select(vec![1.0, 100.0]), seed in any::<u64>()) {
        let mut all = Synthetic { kappa, seed, ..Synthetic::easy(nrows + 2, ncols) }.generate();
        all.y = all.rows().zip(&all.y).map(|(row, y)| 3.0 * row[0] - 2.0 * row[2] + 0.3 * (1e3 * y).sin()).collect();
        let data = part(&all, 0..nrows);
        let noise = if ncols < nrows { Noise::default() } else { Noise::precision(10.0) };
        for model in on_each_backend(Bayesian::new().prior(Prior::ard()).noise(noise).standardize(false)) {
            let posterior = model.fit(&data.view(), &data.y).unwrap();
            let mut variances: Vec<f64> = posterior.alphas().iter().map(|alpha| 1.0 / alpha).collect();
            variances[0] = 0.0;
            let marginal = |variances: &[f64]| Marginal::independent(with_ones(&data), variances, vec![1.0 / posterior.beta(); nrows], true);
            let new = part(&all, nrows..nrows + 2);
            let exact = marginal(&variances).condition(&data.y, &with_ones(&new));
            assert_digits(&[posterior.log_evidence()], &[exact.log_evidence], 9.0);
            assert_digits(&posterior.predict(&new.view()).unwrap(), &exact.means, 9.0);
            for j in 1..=5 {
                prop_assert_eq!(variances[j] == 0.0, posterior.mean()[j] == 0.0);
                for changed in [0.95 * variances[j], 1.05 * variances[j] + 1e-3] {
                    let mut variances = variances.clone();
                    variances[j] = changed;
                    prop_assert!(marginal(&variances).condition(&data.y, &[]).log_evidence <= posterior.log_evidence() + 1e-6);
                }
            }
        }
    }
}

#[test]
fn the_higher_of_two_peaks_is_found() {
    // A long column wants a large α and a short one a small α; the target's size decides.
    let x = [[1e4, 0.0], [0.0, 1.0], [0.0, 0.0]];
    for model in on_each_backend(
        Bayesian::new().intercept(false).standardize(false).noise(Noise::precision(1.0)),
    ) {
        for (second, alphas) in [(3.0, 1e5..1e8), (7.0, 1e-3..1e-1)] {
            let posterior = model.fit(&x, &[6.0, second, 0.5]).unwrap();
            assert!(alphas.contains(&posterior.alpha()), "{posterior}");
            assert_highest(
                &posterior,
                &(-50..50).map(|step| f64::from(step) / 2.0).collect::<Vec<_>>(),
                &[0.0],
            );
        }
    }
}

#[test]
fn pure_noise_gives_no_slopes() {
    for prior in [Prior::default(), Prior::ard()] {
        for model in everywhere(Bayesian::new().prior(prior)) {
            let y = [1.0, -1.0, 0.5, -1.0, 1.25];
            let posterior = model.fit(&X, &y).unwrap();
            assert_eq!((posterior.slopes(), posterior.alphas()[1]), (&[0.0][..], f64::INFINITY));
            assert_close(
                &[posterior.intercept(), posterior.effective_dof(), posterior.beta()],
                &[0.15, 1.0, 4.0 / 4.7],
            );
            assert_eq!(model.prior(posterior.prior()).fit(&X, &y).unwrap().slopes(), [0.0]);
        }
    }
}

#[test]
fn an_exact_fit_stops_beta_at_the_rounding_level() {
    for prior in [Prior::default(), Prior::ard(), Prior::isotropic(1.0)] {
        for noise in [Noise::default(), Noise::residual()] {
            for model in everywhere(Bayesian::new().prior(prior.clone()).noise(noise)) {
                for (intercept, slope) in [(7.0, 0.0), (0.0, 0.0), (0.1, 0.3)] {
                    let (y, truth) = (X.map(|x| intercept + slope * x), intercept + slope * 9.0);
                    let copies = model.fit(&X.map(|x| [x, x]), &y).unwrap();
                    let alone = model.fit(&X, &y).unwrap();
                    for (predictive, posterior) in [
                        (alone.predictive(&[9.0]), alone),
                        (copies.predictive(&[[9.0, 9.0]]), copies),
                    ] {
                        let predictive = predictive.unwrap()[0];
                        assert_close(&[predictive.mean()], &[truth]);
                        assert!(
                            predictive.variance() > 0.0 && predictive.variance() < 1e-25,
                            "{predictive:?}"
                        );
                        assert!(
                            posterior.beta_is_stopped()
                                && posterior.to_string().contains("stopped at the rounding level"),
                            "{posterior}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn a_chosen_prior_gives_the_same_posterior_again() {
    let data = diabetes();
    for prior in [Prior::default(), Prior::ard()] {
        for model in on_each_backend(Bayesian::new().prior(prior.clone())) {
            let posterior = model.fit(&data.view(), &data.y).unwrap();
            let again = model
                .prior(posterior.prior())
                .noise(Noise::precision(posterior.beta()))
                .fit(&data.view(), &data.y)
                .unwrap();
            assert!(posterior.prior().is_standardized());
            assert_digits(
                &[again.mean(), &[again.log_evidence()]].concat(),
                &[posterior.mean(), &[posterior.log_evidence()]].concat(),
                10.0,
            );
        }
    }
    // γ = α‖m‖² at the maximum, for the standardised slope; the intercept counts 1.
    let posterior = Bayesian::new().fit(&X, &Y).unwrap();
    assert_digits(
        &[posterior.effective_dof()],
        &[1.0 + posterior.alpha() * 2.0 * posterior.slopes()[0].powi(2)],
        10.0,
    );
}

#[test]
fn ard_finds_a_few_relevant_columns_among_many() {
    for (nrows, ncols) in [(500, 30), (40, 300)] {
        let mut data = Synthetic::easy(nrows, ncols).generate();
        data.y = data
            .rows()
            .zip(&data.y)
            .map(|(row, y)| 3.0 * row[0] - 2.0 * row[7] + 0.1 * (1e3 * y).sin())
            .collect();
        for model in on_each_backend(Bayesian::new().prior(Prior::ard())) {
            let posterior = model.fit(&data.view(), &data.y).unwrap();
            assert_digits(&[posterior.slopes()[0], posterior.slopes()[7]], &[3.0, -2.0], 1.5);
            assert!(
                posterior.slopes().iter().filter(|&&slope| slope == 0.0).count() > ncols / 3,
                "{posterior}"
            );
        }
    }
}
