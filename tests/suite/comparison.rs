//! Comparing and averaging models.

use linreg::basis::Polynomial;
use linreg::{Bayesian, Comparison, Weighted};
use linreg_tests::Marginal;

use crate::bayes::given;
use crate::support::{W, X, Y, assert_close, assert_digits, assert_says, on_each_backend};

fn line_and_quadratic(model: &Bayesian) -> Comparison {
    let other = model.clone().basis(Polynomial::new(2)).noise(linreg::Noise::precision(0.5));
    Comparison::new([model.fit(&X, &Y).unwrap(), other.fit(&X, &Y).unwrap()]).unwrap()
}

#[test]
fn probabilities_follow_the_evidence_and_the_priors() {
    for model in on_each_backend(given(2.0, 1.0)) {
        let models = line_and_quadratic(&model);
        let factor = (models.models()[1].log_evidence() - models.models()[0].log_evidence()).exp();
        assert_close(
            &[models.probabilities()[1], models.log_bayes_factor(1, 0)],
            &[factor / (1.0 + factor), factor.ln()],
        );
        assert!(
            models.best() == 0
                && models.log_bayes_factor(2, 0).is_nan()
                && models.to_string().lines().count() == 3
        );
        assert_says(models.clone().with_priors(&[1.0, -1.0]), "priors[1, 0] is -1.0");
        let models = models.with_priors(&[1.0, 1e3]).unwrap();
        assert_close(&[models.probabilities()[0]], &[1.0 / (1.0 + 1e3 * factor)]);
        assert_eq!(models.best(), 1);
    }
}

#[test]
fn the_average_is_a_true_mixture() {
    for model in on_each_backend(given(2.0, 1.0)) {
        let models = line_and_quadratic(&model).with_priors(&[1.0, 10.0]).unwrap();
        let mixture = &models.predictive(&[9.0]).unwrap()[0];
        let (low, high) = mixture.interval(0.9).unwrap();
        let moment = |from: f64, to: f64, power: i32| {
            let step = (to - from) / 2e4;
            (0..20_000)
                .map(|k| from + step * (f64::from(k) + 0.5))
                .map(|t| (t - mixture.mean()).powi(power) * mixture.pdf(t) * step)
                .sum::<f64>()
        };
        assert_digits(
            &[moment(-200.0, low, 0), moment(high, 200.0, 0), moment(-200.0, 200.0, 2)],
            &[0.05, 0.05, mixture.variance()],
            5.0,
        );
        assert_close(&models.predict(&[9.0]).unwrap(), &[mixture.mean()]);
        let (inner_low, inner_high) = mixture.mean_interval(0.9).unwrap();
        assert!(low < inner_low && inner_high < high);
    }
}

/// The log-density is quadratic, so its mean is exact from points ±√n along each of the n sources
/// of variation.
#[test]
fn the_expected_log_bayes_factor_is_the_mean_of_the_log_bayes_factor() {
    for (x, is_free) in [
        (&[0.5, 2.0, 3.0][..], true),
        (&[-1.0, 0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 4.0, 6.0], true),
        (&X, false),
    ] {
        let rows: Vec<Vec<f64>> = x.iter().map(|&x| vec![1.0, x, x * x]).collect();
        let level = if is_free { 0.0 } else { 0.5 };
        let line =
            Marginal::independent(rows.clone(), &[level, 0.5, 0.0], vec![1.0; x.len()], is_free);
        let quadratic =
            Marginal::independent(rows.clone(), &[level, 0.5, 0.5], vec![2.0; x.len()], is_free);
        let of_prior = [level, 0.5, 0.5]
            .into_iter()
            .enumerate()
            .map(|(j, variance)| rows.iter().map(|row| row[j] * f64::sqrt(variance)).collect());
        let sources: Vec<Vec<f64>> = of_prior
            .chain(
                (0..x.len())
                    .map(|k| (0..x.len()).map(|i| f64::from(i == k) * 2_f64.sqrt()).collect()),
            )
            .collect();
        let factor = |source: &Vec<f64>| {
            let y: Vec<f64> =
                source.iter().map(|value| value * (sources.len() as f64).sqrt()).collect();
            quadratic.condition(&y, &[]).log_evidence - line.condition(&y, &[]).log_evidence
        };
        let expected = sources.iter().map(factor).sum::<f64>() / sources.len() as f64;
        for model in on_each_backend(given(2.0, 1.0).penalize_intercept(!is_free)) {
            let models = line_and_quadratic(&model);
            assert_digits(
                &[
                    models.expected_log_bayes_factor(1, 0, x).unwrap(),
                    models.expected_log_bayes_factor(1, 1, x).unwrap(),
                ],
                &[expected, 0.0],
                11.0,
            );
        }
    }
}

#[test]
fn evidences_that_cannot_be_compared_are_refused() {
    for model in on_each_backend(Bayesian::new()) {
        let (first, mut reversed) = (model.fit(&X, &Y).unwrap(), Y);
        reversed.reverse();
        let others = [
            (model.fit(&X, &Y.map(|y| y + 1.0)), "it was not fitted to the same targets"),
            (model.fit(&X, &reversed), "it was not fitted to the same targets"),
            (model.fit(&X, &Weighted::precision(&Y, &W)), "it was not fitted to the same targets"),
            (
                model.clone().intercept(false).fit(&X, &Y),
                "only one of it and models[0] has a free intercept",
            ),
            (model.fit(&Y, &Y), "it fits exactly"),
        ];
        for (other, reason) in others {
            assert_says(
                Comparison::new([first.clone(), other.unwrap()]),
                &format!("models[1] cannot be compared: {reason}"),
            );
        }
    }
    assert_says(Comparison::new([]), "models is empty");
}
