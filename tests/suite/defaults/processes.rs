//! Gaussian processes find a good maximum from an ordinary start.

use linreg::kernel::{Kernel, Linear, Matern32, Matern52, Periodic, SquaredExponential};
use linreg::{GaussianProcess, Noise, Ols, Weighted};
use linreg_tests::{Data, Draws, co2};

use crate::support::*;

fn rms(a: &[f64], b: &[f64]) -> f64 {
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64).sqrt()
}

#[test]
fn tuning_improves_on_a_good_start_for_co2() {
    let all = co2();
    let split = all.x.partition_point(|&year| year < 1991.0);
    let (x, y) = (&all.x[..split], &all.y[..split]);
    let seasons = SquaredExponential::new(2.0, 100.0) * Periodic::new(1.0, 1.0, 1.0);
    let process = GaussianProcess::new(
        SquaredExponential::new(50.0, 50.0) + seasons + Matern32::new(0.5, 1.0),
    );
    let fixed = process.clone().tune(false).fit(x, y).unwrap();
    let tuned = process.clone().fit(x, y).unwrap();
    let held = process.hold("period").starting_noise(Noise::precision(25.0)).fit(x, y).unwrap();
    assert_eq!(held.kernel().parameters()[6], 1.0);
    for fit in [tuned, held] {
        assert!(fit.log_evidence() > fixed.log_evidence() + 8.0, "{fit}\n{fixed}");
        assert!(rms(&fit.predict(&all.x[split..]).unwrap(), &all.y[split..]) < 3.0, "{fit}");
    }
}

#[test]
fn replicates_far_apart_are_joined_by_a_curve() {
    let x = [0, 0, 25, 25, 50, 50, 75, 75, 100, 100, 125, 125];
    let y = [11, 13, 30, 28, 44, 47, 55, 53, 58, 60, 61, 59];
    for backend in linreg_tests::backends() {
        let fit = GaussianProcess::new(SquaredExponential::new(1.0, 1.0))
            .backend(backend)
            .fit(&x, &y)
            .unwrap();
        assert_near(&fit.predict(&[12, 37, 112]).unwrap(), &[20.87, 37.25, 60.19], 2e-4);
        assert_near(&[fit.log_evidence()], &[-27.88], 2e-4);
    }
}

fn assert_follows_a_line(kernel: impl Kernel, origin: f64) {
    for (seed, noise) in (0..9).zip([1.0, 0.1, 1e-3].into_iter().cycle()) {
        let mut draws = Draws::new(seed);
        let x: Vec<f64> = (0..60).map(|_| draws.between(-5.0, 5.0)).collect();
        let y: Vec<f64> = x.iter().map(|x| 2.0 * x + noise * draws.normal()).collect();
        let x: Vec<f64> = x.iter().map(|x| x + origin).collect();
        let fit = GaussianProcess::new(kernel.clone()).fit(&x, &y).unwrap();
        let found = fit.predict(&[origin - 3.0, origin + 0.5, origin + 4.0]).unwrap();
        assert!(rms(&found, &[-6.0, 1.0, 8.0]) < noise, "{seed}: {found:?} {fit}");
        assert!((fit.beta().sqrt() * noise - 1.0).abs() < 0.35, "{seed}: {fit}");
    }
}

#[test]
fn every_kernel_follows_a_line() {
    assert_follows_a_line(SquaredExponential::new(1.0, 1.0), 0.0);
    assert_follows_a_line(Matern32::new(1.0, 1.0), 0.0);
    assert_follows_a_line(Matern52::new(1.0, 1.0), 1.7e9);
    assert_follows_a_line(Periodic::new(1.0, 1.0, 1.0), 0.0);
    assert_follows_a_line(Linear::new(1.0), 1.7e9);
    assert_follows_a_line(Linear::new(1.0) + SquaredExponential::new(1.0, 1.0), 2000.0);
}

#[test]
fn exact_data_are_interpolated_under_a_tiny_given_noise() {
    let (x, y): (Vec<f64>, Vec<f64>) =
        (0..=20).map(|i| f64::from(i) / 4.0).map(|x| (x, x * x.sin())).unzip();
    for precision in [1e8, 1e10, 1e14] {
        let process = GaussianProcess::new(SquaredExponential::new(1.0, 1.0))
            .noise(Noise::precision(precision));
        assert_near(
            &process.fit(&x, &y).unwrap().predict(&[2.3]).unwrap(),
            &[2.3 * 2.3_f64.sin()],
            1e-5,
        );
    }
}

/// A kernel from outside the library, which has only the required methods.
#[derive(Clone, Debug)]
struct Wrapped(SquaredExponential);

impl Kernel for Wrapped {
    fn count(&self) -> usize {
        2
    }
    fn parameters(&self) -> Vec<f64> {
        self.0.parameters()
    }
    fn with_parameters(&self, parameters: &[f64]) -> Self {
        Self(self.0.with_parameters(parameters))
    }
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        self.0.value(a, b)
    }
    fn differentiate(&self, a: &[f64], b: &[f64], gradient: &mut [f64]) -> f64 {
        self.0.differentiate(a, b, gradient)
    }
}

#[test]
fn columns_in_different_units_each_get_a_scale() {
    for nrows in [80, 260] {
        let mut draws = Draws::new(1);
        let x: Vec<[f64; 2]> =
            (0..nrows + 100).map(|_| [draws.between(2e4, 1e5), draws.between(0.0, 1.0)]).collect();
        let truth: Vec<f64> = x.iter().map(|[income, share]| income / 1e4 + 6.0 * share).collect();
        let data = Data::new(
            x[..nrows].concat(),
            truth[..nrows].iter().map(|mean| mean + 0.3 * draws.normal()).collect(),
        );
        let (new, truth) =
            (Data::new(x[nrows..].concat(), truth[nrows..].to_vec()), &truth[nrows..]);
        let linear = rms(
            &Ols::new().fit(&data.view(), &data.y).unwrap().predict(&new.view()).unwrap(),
            truth,
        );

        let kernel = SquaredExponential::new(1.0, 1.0);
        let fit = GaussianProcess::new(kernel).fit(&data.view(), &data.y).unwrap();
        let found = fit.predict(&new.view()).unwrap();
        assert!(rms(&found, truth) < 2.0 * linear, "{fit}");
        let own = GaussianProcess::new(Wrapped(kernel)).fit(&data.view(), &data.y).unwrap();
        assert_near(&own.predict(&new.view()).unwrap(), &found, 1e-3);
        let [other, other_new] = [&data, &new].map(|data| in_other_units(data, 1.0));
        let rescaled = GaussianProcess::new(kernel).fit(&other.view(), &other.y).unwrap();
        assert_near(&rescaled.predict(&other_new.view()).unwrap(), &found, 1e-3);

        let again =
            GaussianProcess::new(*fit.kernel()).column_scales(fit.column_scales()).tune(false);
        assert_near(
            &again.fit(&data.view(), &data.y).unwrap().predict(&new.view()).unwrap(),
            &found,
            1e-3,
        );
        let shared =
            GaussianProcess::new(kernel).shared_length().fit(&data.view(), &data.y).unwrap();
        assert!(shared.column_scales() == [1.0; 2] && shared.log_evidence() < fit.log_evidence());
    }
}

#[test]
fn the_derivative_by_each_scale_is_that_of_the_kernel() {
    fn check(kernel: impl Kernel) {
        let (a, b, mut found) = ([0.3, -1.0], [0.7, -0.4], [0.0; 2]);
        kernel.add_scale_derivatives(&a, &b, 1.0, &mut found);
        let at = |j: usize, step: f64| {
            let [a, b] = [a, b].map(|mut row| {
                row[j] /= step.exp();
                row
            });
            kernel.value(&a, &b)
        };
        assert_digits(&found, &[0, 1].map(|j| (at(j, 1e-5) - at(j, -1e-5)) / 2e-5), 7.0);
    }
    check(SquaredExponential::new(1.5, 0.7) * Periodic::new(1.2, 0.7, 3.0) + Linear::new(0.5));
    check(Matern32::new(1.5, 0.7) + Matern52::new(0.5, 1.7));
}

#[test]
fn options_that_cannot_apply_are_named() {
    let process = || GaussianProcess::new(Matern32::new(1.0, 1.0));
    assert_says(
        process().hold("period").fit(&X, &Y),
        "there is no kernel parameter \"period\"; expected one of 0 (\"amplitude\")",
    );
    assert_says(process().hold(2).fit(&X, &Y), "there is no kernel parameter 2");
    assert_says(process().column_scales([0.0]).fit(&X, &Y), "column_scales[0, 0] is 0.0");
    let known = Noise::precision(1.0);
    assert_says(
        process().noise(known).starting_noise(known).fit(&X, &Y),
        "starting_noise cannot apply",
    );
}

#[test]
fn a_period_is_not_traded_for_its_alias_on_a_grid() {
    let season = |year: f64| (std::f64::consts::TAU * year).sin();
    for seed in 0..12 {
        let mut draws = Draws::new(seed);
        let years: Vec<f64> = (0..36).map(|month| f64::from(month) / 12.0).collect();
        let y: Vec<f64> = years.iter().map(|&year| season(year) + 0.3 * draws.normal()).collect();
        let kernel = SquaredExponential::new(1.0, 1.0) + Periodic::new(1.0, 1.0, 1.0);
        let fit = GaussianProcess::new(kernel).fit(&years, &y).unwrap();
        let between: Vec<f64> = years.iter().map(|year| year + 0.03).collect();
        let truth: Vec<f64> = between.iter().map(|&year| season(year)).collect();
        assert!(rms(&fit.predict(&between).unwrap(), &truth) < 0.3, "{seed}: {fit}");
    }
}

#[test]
fn copies_of_rows_do_not_pass_for_an_absence_of_noise() {
    let process = GaussianProcess::new(SquaredExponential::new(1.0, 1.0));
    for seed in 0..8 {
        let mut draws = Draws::new(seed);
        let x: Vec<f64> = (0..20).map(|_| draws.between(0.0, 6.0)).collect();
        let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.3 * draws.normal()).collect();
        let counts: Vec<u8> = (0..20).map(|row| 1 + u8::from(row < 2)).collect();
        let plain = process.fit(&x, &y).unwrap().predict(&x).unwrap();
        let written_out = process.fit(&[&x, &x[..2]].concat(), &[&y, &y[..2]].concat()).unwrap();
        let counted = process.fit(&x, &Weighted::counts(&y, &counts)).unwrap();
        assert!(rms(&written_out.predict(&x).unwrap(), &plain) < 0.15, "{seed}: {written_out}");
        assert_near(&counted.predict(&x).unwrap(), &written_out.predict(&x).unwrap(), 1e-2);
        assert!(counted.predictive(&[3.0]).unwrap()[0].noise_variance() > 0.01, "{seed}");
    }
}
