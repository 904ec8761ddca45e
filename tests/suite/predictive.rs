//! Predictive distributions and their intervals.

use linreg::{Bayesian, Missing, Noise, Prior, Weighted};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Gamma, StandardNormal};

use crate::support::{W, X, Y, assert_close, assert_says, ols, on_each_backend};

const T_975_3: f64 = 3.182_446_305_283_709_5;

#[test]
fn least_squares_gives_the_classical_t_intervals() {
    for model in ols() {
        let predictive = model.fit(&X, &Y).unwrap().predictive(&[5.0]).unwrap()[0];
        // σ² = 6/5, and the leverage of x = 5 is 1/5 + 9/10.
        let (of_mean, of_new) = (T_975_3 * 1.32_f64.sqrt(), T_975_3 * 2.52_f64.sqrt());
        let (mean, new) =
            (predictive.mean_interval(0.95).unwrap(), predictive.interval(0.95).unwrap());
        assert_close(
            &[mean.0, mean.1, new.0, new.1],
            &[5.4 - of_mean, 5.4 + of_mean, 5.4 - of_new, 5.4 + of_new],
        );
        assert_close(
            &[predictive.variance(), predictive.quantile(0.975).unwrap(), predictive.cdf(new.0)],
            &[3.0 * 2.52, new.1, 0.025],
        );
        // The density of t with 3 degrees of freedom is 6√3/(π(3 + t²)²).
        assert_close(
            &[predictive.pdf(5.4 + 2.52_f64.sqrt())],
            &[6.0 * 3_f64.sqrt() / (std::f64::consts::PI * 16.0 * 2.52_f64.sqrt())],
        );
        assert_says(predictive.interval(1.0), "level is 1.0");
    }
}

#[test]
fn a_weighted_interval_needs_the_new_rows_weight() {
    for model in ols() {
        let predictive =
            model.fit(&X, &Weighted::precision(&Y, &W)).unwrap().predictive(&[5.0]).unwrap()[0];
        let weighted = predictive.with_weight(4.0);
        assert_close(
            &[weighted.mean(), weighted.scale().powi(2), weighted.degrees_of_freedom()],
            &[171.0 / 34.0, 13631.0 / 10404.0, 3.0],
        );
        assert!(predictive.mean_interval(0.9).is_ok() && weighted.interval(0.9).is_ok());
        assert_says(predictive.interval(0.9), "the weight of the new row is needed");
        assert_says(predictive.with_weight(-1.0).interval(0.9), "weight is -1.0");
        let known =
            model.fit(&X, &Weighted::sigmas(&Y, &[2.0; 5])).unwrap().predictive(&[5.0]).unwrap()[0];
        assert_close(&[known.with_weight(0.25).variance()], &[4.0 * 2.1]);
    }
}

#[test]
fn rows_that_the_data_say_nothing_about_are_nan() {
    for model in ols() {
        let fit = model.missing(Missing::Drop).fit(&X.map(|x| [x, 2.0 * x]), &Y).unwrap();
        let predictives = fit.predictive(&[[5.0, 10.0], [5.0, 3.0], [f64::NAN, 1.0]]).unwrap();
        assert_close(&[predictives[0].scale().powi(2)], &[2.52]);
        assert!(
            predictives[1].scale().is_nan()
                && predictives[1].mean().is_finite()
                && predictives[2].mean().is_nan()
        );
    }
}

#[test]
fn intervals_cover_at_their_stated_rate() {
    const TRIALS: usize = 3_000;
    for (noise, is_uncertain) in [(Noise::precision(4.0), false), (Noise::gamma(1.5, 2.0), true)] {
        for model in on_each_backend(
            Bayesian::new().prior(Prior::isotropic(2.0)).noise(noise).penalize_intercept(true),
        ) {
            let (mut rng, mut covered) = (Xoshiro256PlusPlus::seed_from_u64(8), [0; 2]);
            for _ in 0..TRIALS {
                let beta: f64 =
                    if is_uncertain { rng.sample(Gamma::new(1.5, 0.5).unwrap()) } else { 4.0 };
                let mut normal =
                    |precision: f64| rng.sample::<f64, _>(StandardNormal) / precision.sqrt();
                let [intercept, slope] =
                    [0; 2].map(|_| normal(if is_uncertain { 2.0 * beta } else { 2.0 }));
                let posterior =
                    model.fit(&X, &X.map(|x| intercept + slope * x + normal(beta))).unwrap();
                let intervals = [
                    posterior.credible_intervals(0.8).unwrap()[1],
                    posterior.predictive(&[6.0]).unwrap()[0].interval(0.8).unwrap(),
                ];
                for ((count, (low, high)), truth) in covered
                    .iter_mut()
                    .zip(intervals)
                    .zip([slope, intercept + slope * 6.0 + normal(beta)])
                {
                    *count += usize::from(low < truth && truth < high);
                }
            }
            // Three standard errors.
            assert!(
                covered.iter().all(|&count| (count as f64 / TRIALS as f64 - 0.8).abs() < 0.022),
                "{covered:?}"
            );
        }
    }
}
