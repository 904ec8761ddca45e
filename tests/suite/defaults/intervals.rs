//! Intervals cover at about their stated rate, also where the library chose α or β.

use linreg::{Bayesian, Noise, Ols, Posterior, Predictive, Prior, Weighted};
use linreg_tests::{Data, Draws, npk};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::awkward::Rate;
use crate::support::*;

fn count_new_rows(rate: &mut Rate, posterior: &Posterior, new: &Data) {
    for (predictive, &y) in posterior.predictive(&new.view()).unwrap().iter().zip(&new.y) {
        rate.count(predictive.interval(0.95).unwrap(), y);
    }
}

#[test]
fn a_weak_slope_is_covered_on_few_rows() {
    let slopes = [0.5, 0.0, 0.0];
    for (prior, nrows) in [Prior::default(), Prior::ard()]
        .iter()
        .flat_map(|prior| [10, 30, 100].map(|nrows| (prior, nrows)))
    {
        let (mut of_slope, mut of_rows) = (Rate::default(), Rate::default());
        for seed in 0..300 {
            let mut draws = Draws::new(seed);
            let data = draws.linear(nrows, &slopes);
            let posterior =
                Bayesian::new().prior(prior.clone()).fit(&data.view(), &data.y).unwrap();
            let intervals = posterior.credible_intervals(0.95).unwrap();
            assert!(intervals.iter().all(|(low, high)| low < high), "{posterior}");
            of_slope.count(intervals[1], slopes[0]);
            count_new_rows(&mut of_rows, &posterior, &draws.linear(20, &slopes));
        }
        assert!(of_slope.share() > 0.9, "{prior:?} on {nrows} rows: {of_slope:?}");
        assert!((0.93..0.98).contains(&of_rows.share()), "{prior:?} on {nrows} rows: {of_rows:?}");
    }
}

#[test]
fn an_effect_that_the_evidence_removes_keeps_an_interval() {
    let peas = npk();
    let (phosphate, least_squares) =
        (peas.column(1), Ols::new().fit(&peas.column(1), &peas.y).unwrap());
    let (low, high) = least_squares.confidence_intervals(0.95).unwrap()[1];
    for model in on_each_backend(Bayesian::new()) {
        let posterior = model.clone().fit(&phosphate, &peas.y).unwrap();
        let interval = posterior.credible_intervals(0.95).unwrap()[1];
        assert_eq!((posterior.slopes(), posterior.alpha()), (&[0.0][..], f64::INFINITY));
        assert!(
            interval.0 < 0.5 * low && interval.1 > 0.5 * high && interval.1 < 1.5 * high,
            "{posterior}"
        );

        let relevance = model.prior(Prior::ard()).fit(&phosphate, &peas.y).unwrap();
        let interval = relevance.credible_intervals(0.95).unwrap()[1];
        assert_eq!(relevance.slopes(), [0.0]);
        assert_near(&[interval.0, interval.1], &[low, high], 0.05);
    }
}

#[test]
fn a_weak_prior_with_unknown_noise_gives_students_intervals() {
    let data = Draws::new(1).linear(8, &[1.0, -2.0]);
    let exact = Ols::new().fit(&data.view(), &data.y).unwrap().confidence_intervals(0.95).unwrap();
    for noise in [Noise::default(), Noise::residual()] {
        let posterior = Bayesian::new()
            .prior(Prior::isotropic(1e-9))
            .noise(noise)
            .fit(&data.view(), &data.y)
            .unwrap();
        let flat = |intervals: &[(f64, f64)]| {
            intervals.iter().flat_map(|&(low, high)| [low, high]).collect::<Vec<_>>()
        };
        assert_near(&flat(&posterior.credible_intervals(0.95).unwrap()), &flat(&exact), 1e-5);
    }
}

#[test]
fn the_second_moment_is_that_of_integrating_over_alpha_by_brute_force() {
    let (data, beta) = (Draws::new(2).linear(12, &[0.6, 0.0, -0.3]), 1.3);
    let model = Bayesian::new().noise(Noise::precision(beta));
    let posterior = model.fit(&data.view(), &data.y).unwrap();
    let (mut total, mut moments) = (0.0, [0.0; 4]);
    for tau in (-150..150).map(|step| (f64::from(step) / 10.0).exp()) {
        let given = model
            .clone()
            .prior(Prior::isotropic(beta / (tau * tau)))
            .standardize(true)
            .fit(&data.view(), &data.y)
            .unwrap();
        let weight = given.log_evidence().exp() * tau.powi(3) / (1.0 + tau * tau).powi(2);
        total += weight;
        for (j, deviation) in given.std_devs().into_iter().enumerate() {
            moments[j] +=
                weight * (deviation.powi(2) + (given.mean()[j] - posterior.mean()[j]).powi(2));
        }
    }
    assert_near(&posterior.std_devs(), &moments.map(|moment| (moment / total).sqrt()), 1e-4);
}

#[test]
fn draws_and_covariances_follow_the_intervals() {
    for (nrows, ncols, prior) in
        [(15, 3, Prior::default()), (15, 40, Prior::default()), (15, 140, Prior::ard())]
    {
        let mut draws = Draws::new(3);
        let slopes: Vec<f64> = (0..ncols).map(|j| if j == 0 { 3.0 } else { 0.0 }).collect();
        let (data, new) = (draws.linear(nrows, &slopes), draws.linear(2, &slopes));
        let posterior = Bayesian::new().prior(prior).fit(&data.view(), &data.y).unwrap();
        let variances: Vec<f64> = posterior
            .predictive(&new.view())
            .unwrap()
            .iter()
            .map(Predictive::model_variance)
            .collect();
        let covariance = posterior.mean_covariance(&new.view()).unwrap();
        assert_close(&[covariance[(0, 0)], covariance[(1, 1)]], &variances);
        let curves = posterior
            .sample_curves(&mut Xoshiro256PlusPlus::seed_from_u64(1), 8000, &new.view())
            .unwrap();
        let scatter = |(curves, mean): (&[f64], f64)| {
            curves.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 8000.0
        };
        let found: Vec<f64> =
            curves.columns().zip(posterior.predict(&new.view()).unwrap()).map(scatter).collect();
        assert_near(&found, &variances, 0.08);
        let diagonal: Vec<f64> =
            (0..=ncols).map(|j| posterior.covariance()[(j, j)].sqrt()).collect();
        assert_digits(&diagonal, &posterior.std_devs(), 9.0);
    }
}

#[test]
fn wide_data_do_not_pass_their_noise_off_as_signal() {
    let cases = [
        (100, Prior::ard(), Noise::default(), 0.55),
        (36, Prior::ard(), Noise::default(), 0.6),
        (100, Prior::ard(), Noise::precision(1.0), 0.4),
        (100, Prior::default(), Noise::default(), 0.05),
    ];
    for (ncols, prior, noise, least_r_squared) in cases {
        let slopes: Vec<f64> = (0..ncols).map(|j| f64::from(j < 5)).collect();
        let (mut of_rows, mut of_slopes, mut r_squared) = (Rate::default(), Rate::default(), 0.0);
        for seed in 0..40 {
            let mut draws = Draws::new(seed);
            let (data, new) = (draws.linear(40, &slopes), draws.linear(200, &slopes));
            let posterior = Bayesian::new()
                .prior(prior.clone())
                .noise(noise)
                .fit(&data.view(), &data.y)
                .unwrap();
            r_squared += posterior.score(&new.view(), &new.y).unwrap() / 40.0;
            count_new_rows(&mut of_rows, &posterior, &new);
            let intervals = posterior.credible_intervals(0.95).unwrap();
            intervals[1..]
                .iter()
                .zip(&slopes)
                .for_each(|(&interval, &slope)| of_slopes.count(interval, slope));
        }
        let case = format!(
            "{ncols} columns, {prior:?}, {noise:?}: R² {r_squared}, {of_rows:?}, {of_slopes:?}"
        );
        assert!(
            r_squared > least_r_squared
                && (0.9..0.99).contains(&of_rows.share())
                && of_slopes.share() > 0.9,
            "{case}"
        );
    }
}

#[test]
fn the_noise_of_a_new_row_is_unknown_until_its_weight_is_given() {
    for y in [Weighted::precision(&Y, &W), Weighted::sigmas(&Y, &W)] {
        let least_squares = Ols::new().fit(&X, &y).unwrap().predictive(&[1.0]).unwrap()[0];
        for one in
            [least_squares, Bayesian::new().fit(&X, &y).unwrap().predictive(&[1.0]).unwrap()[0]]
        {
            let of_noise = |one: Predictive| {
                [one.variance(), one.noise_variance(), one.scale(), one.pdf(2.0), one.cdf(2.0)]
            };
            assert!(of_noise(one).iter().all(|value| value.is_nan()), "{one:?}");
            assert!(of_noise(one.with_weight(2.0)).iter().all(|value| value.is_finite()));
            assert!(one.model_variance() > 0.0 && one.mean_interval(0.95).is_ok());
        }
    }
}

#[test]
fn quantiles_invert_the_distribution_far_into_its_tail() {
    for df in [1, 2, 5, 30, 1000] {
        let data = Draws::new(1).linear(df + 2, &[1.0]);
        let fits = [
            Ols::new().fit(&data.x, &data.y),
            Ols::new().fit(&data.x, &Weighted::sigmas(&data.y, &vec![1.0; df + 2])),
        ];
        for one in fits.map(|fit| fit.unwrap().predictive(&[0.0]).unwrap()[0].with_weight(1.0)) {
            for probability in [1e-300, 1e-200, 1e-100, 1e-40, 1e-20, 1e-9] {
                assert_digits(&[one.cdf(one.quantile(probability).unwrap())], &[probability], 8.0);
            }
        }
    }
}

#[test]
fn one_large_slope_among_many_of_zero_is_covered() {
    for (nrows, ncols, slope) in [(30, 10, 0.5), (30, 10, 1.0), (100, 50, 1.0), (40, 100, 1.0)] {
        let slopes: Vec<f64> = (0..ncols).map(|j| if j == 0 { slope } else { 0.0 }).collect();
        let mut rate = Rate::default();
        for seed in 0..100 {
            let data = Draws::new(seed).linear(nrows, &slopes);
            let posterior = Bayesian::new().fit(&data.view(), &data.y).unwrap();
            rate.count(posterior.credible_intervals(0.95).unwrap()[1], slope);
        }
        assert!(rate.share() > 0.8, "{nrows} × {ncols}: {rate:?}");
    }
}

#[test]
fn relevance_copes_with_many_relevant_columns_and_with_counts() {
    for (nrows, ncols, relevant, slope, count, least) in
        [(20, 20, 12, 20.0, 1, 0.7), (40, 40, 18, 20.0, 1, 0.8), (40, 100, 5, 1.0, 3, 0.4)]
    {
        let slopes: Vec<f64> = (0..ncols).map(|j| if j < relevant { slope } else { 0.0 }).collect();
        let score = |seed| {
            let mut draws = Draws::new(seed);
            let (data, new, counts) =
                (draws.linear(nrows, &slopes), draws.linear(200, &slopes), vec![count; nrows]);
            let posterior = Bayesian::new()
                .prior(Prior::ard())
                .fit(&data.view(), &Weighted::counts(&data.y, &counts));
            posterior.unwrap().score(&new.view(), &new.y).unwrap()
        };
        let mean = (0..10).map(score).sum::<f64>() / 10.0;
        assert!(mean > least, "{nrows} × {ncols}: {mean}");
    }
}
