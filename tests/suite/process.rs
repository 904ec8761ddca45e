//! Gaussian processes.

use linreg::kernel::{Constant, Kernel, Linear, Matern32, Matern52, Periodic, SquaredExponential};
use linreg::{Error, GaussianProcess, MAX_PROCESS_ROWS, Missing, Noise, Weighted};
use linreg_tests::Synthetic;

use crate::bayes::{given, part};
use crate::support::{X, Y, assert_digits, assert_says};

/// scikit-learn 1.9's log evidence of `wave(40)`, for the kernels of the test below.
const SKLEARN_FIXED: [f64; 5] = [
    -0.05338452933577287,
    -15.39618738287231,
    -8.401897190661437,
    -224.36948642032547,
    -22.768068334209747,
];
/// Its log evidence, amplitude², length and noise variance after tuning a squared exponential.
const SKLEARN_TUNED: [f64; 4] =
    [34.83597180185531, 2.00067603509308, 2.1864726959922907, 0.004052072804180884];

fn wave(count: u32) -> (Vec<f64>, Vec<f64>) {
    (0..count)
        .map(|i| f64::from(i) / 6.0)
        .map(|x| (x, x.sin() + 0.1 * (97.0 * (x * x)).sin()))
        .unzip()
}

fn processes<K: Kernel>(kernel: K) -> impl Iterator<Item = GaussianProcess<K>> {
    linreg_tests::backends()
        .into_iter()
        .map(move |backend| GaussianProcess::new(kernel.clone()).backend(backend))
}

fn check_kernel(kernel: impl Kernel, evidence: f64) {
    let (x, y) = wave(40);
    for process in processes(kernel.clone()) {
        let fit =
            process.intercept(false).tune(false).noise(Noise::precision(25.0)).fit(&x, &y).unwrap();
        assert_digits(&[fit.log_evidence()], &[evidence], 10.0);
    }
    let (a, b, mut gradient) = ([0.3, -1.0], [0.7, -0.4], vec![0.0; kernel.count()]);
    assert_eq!(kernel.differentiate(&a, &b, &mut gradient), kernel.value(&a, &b));
    for (k, derivative) in gradient.into_iter().enumerate() {
        let at = |step: f64| {
            let mut parameters = kernel.parameters();
            parameters[k] *= step.exp();
            kernel.with_parameters(&parameters).value(&a, &b)
        };
        assert_digits(&[derivative], &[(at(1e-5) - at(-1e-5)) / 2e-5], 7.0);
    }
}

#[test]
fn each_kernel_matches_scikit_learn_and_its_own_differences() {
    check_kernel(SquaredExponential::new(1.5, 0.7), SKLEARN_FIXED[0]);
    check_kernel(Matern32::new(1.5, 0.7), SKLEARN_FIXED[1]);
    check_kernel(Matern52::new(1.5, 0.7), SKLEARN_FIXED[2]);
    check_kernel(Periodic::new(1.5, 0.7, 3.0), SKLEARN_FIXED[3]);
    check_kernel(
        SquaredExponential::new(1.5, 0.7) * Periodic::new(1.0, 0.7, 3.0) + Linear::new(0.5),
        SKLEARN_FIXED[4],
    );
}

#[test]
fn a_linear_kernel_is_the_weight_space_model() {
    // Enough rows for several tiles.
    let all = Synthetic { offset: 1.0, ..Synthetic::easy(454, 3) }.generate();
    let (data, new) = (part(&all, 0..450), part(&all, 450..454));
    let weights: Vec<f64> = (0..450).map(|i| f64::from(i % 4)).collect();
    for y in [Weighted::precision(&data.y, &weights), Weighted::counts(&data.y, &weights)] {
        for is_free in [true, false] {
            let posterior =
                given(4.0, 0.3).penalize_intercept(!is_free).fit(&data.view(), &y).unwrap();
            let summary = |each: Vec<linreg::Predictive>| {
                each.iter()
                    .flat_map(|one| {
                        [one.mean(), one.model_variance(), one.with_weight(1.0).variance()]
                    })
                    .collect::<Vec<_>>()
            };
            for process in processes(Linear::new(0.5) + Constant::new(0.5)) {
                let fit = process
                    .intercept(is_free)
                    .tune(false)
                    .noise(Noise::precision(0.3))
                    .fit(&data.view(), &y)
                    .unwrap();
                assert_digits(&[fit.log_evidence()], &[posterior.log_evidence()], 10.0);
                assert_digits(
                    &summary(fit.predictive(&new.view()).unwrap()),
                    &summary(posterior.predictive(&new.view()).unwrap()),
                    9.0,
                );
                assert_digits(
                    fit.mean_covariance(&new.view()).unwrap().as_slice(),
                    posterior.mean_covariance(&new.view()).unwrap().as_slice(),
                    8.0,
                );
            }
            let tuned = linreg::Bayesian::new()
                .standardize(false)
                .intercept(is_free)
                .fit(&data.view(), &y)
                .unwrap();
            for process in processes(Linear::new(3.0)) {
                let fit = process.intercept(is_free).shared_length().fit(&data.view(), &y).unwrap();
                assert!((fit.log_evidence() - tuned.log_evidence()).abs() < 1e-4, "{fit}\n{tuned}");
                assert_digits(&[fit.beta()], &[tuned.beta()], 3.0);
            }
        }
    }
}

#[test]
fn tuning_reaches_scikit_learns_maximum_from_far_apart_starts() {
    let (x, y) = wave(40);
    for (amplitude, length) in [(1.0, 1.0), (30.0, 0.3), (0.1, 2.0)] {
        for process in processes(SquaredExponential::new(amplitude, length)) {
            let fit = process.intercept(false).fit(&x, &y).unwrap();
            assert!((fit.log_evidence() - SKLEARN_TUNED[0]).abs() < 1e-5, "{fit}");
            assert_digits(
                &[fit.kernel().amplitude.powi(2), fit.kernel().length, 1.0 / fit.beta()],
                &SKLEARN_TUNED[1..],
                2.5,
            );
        }
    }
}

#[test]
fn data_with_no_noise_or_no_signal_still_tune() {
    let (x, noisy) = wave(60);
    let (smooth, noise): (Vec<f64>, Vec<f64>) =
        x.iter().zip(noisy).map(|(x, y)| (x.sin(), y - x.sin())).unzip();
    for process in processes(SquaredExponential::new(1.0, 1.0)) {
        assert_digits(
            &process.fit(&x, &smooth).unwrap().predict(&[2.05]).unwrap(),
            &[2.05_f64.sin()],
            4.0,
        );
        assert!(process.fit(&x, &noise).unwrap().predict(&[2.05]).unwrap()[0].abs() < 0.1);
        assert_digits(
            &process.fit(&x, &[7.0; 60]).unwrap().predict(&[2.05]).unwrap(),
            &[7.0],
            12.0,
        );
    }
}

#[test]
fn faults_are_named() {
    for process in processes(Matern32::new(1.0, 1.0)) {
        let (x, y) = wave(40);
        assert!(matches!(
            process.clone().max_steps(2).fit(&x, &y),
            Err(Error::NotConverged { steps: 2, .. })
        ));
        let many = vec![0.0; MAX_PROCESS_ROWS + 1];
        assert!(process.fit(&many, &many).unwrap_err().to_string().contains("basis::Gaussian"));
        assert_says(process.fit(&[0.0, f64::NAN], &[1.0, 2.0]), "x[1, 0] is NaN");
        assert_says(
            process.clone().noise(Noise::residual()).fit(&X, &Y),
            "noise of a Gaussian process",
        );
        assert_says(
            process
                .clone()
                .tune(false)
                .noise(Noise::precision(1e300))
                .fit(&[1.0, 1.0], &[1.0, 2.0]),
            "the kernel gives a covariance",
        );
        let fit = process.clone().tune(false).fit(&X, &Y).unwrap();
        assert_says(fit.predict(&[[1.0, 2.0]]), "x has 2 columns; expected 1");
        assert_says(fit.predictive(&[0.0, f64::INFINITY]), "x[1, 0] is inf");
        let dropping = process
            .tune(false)
            .missing(Missing::Drop)
            .fit(&[0.0, 1.0, 2.0, 3.0, 4.0, f64::NAN], &[1.0, 3.0, 2.0, 5.0, 4.0, 9.0])
            .unwrap();
        assert!(
            dropping.log_evidence() == fit.log_evidence()
                && dropping.predictive(&[f64::NAN]).unwrap()[0].mean().is_nan()
        );
    }
    assert_says(
        GaussianProcess::new(Matern52::new(1.0, -2.0)).fit(&X, &Y),
        "kernel parameters[1, 0] is -2.0",
    );
}

#[test]
fn a_start_of_the_wrong_size_is_not_taken_for_a_maximum() {
    let (x, y) = wave(40);
    for process in processes(SquaredExponential::new(1.0, 1.0)) {
        let expected = process.fit(&x, &y).unwrap().predict(&[2.05]).unwrap();
        for (x_unit, y_unit) in [(1.0, 1e6), (1e3, 1.0), (1e4, 1e5)] {
            let times = |values: &[f64], unit: f64| {
                values.iter().map(|value| value * unit).collect::<Vec<_>>()
            };
            let fit = process.fit(&times(&x, x_unit), &times(&y, y_unit)).unwrap();
            assert_digits(&fit.predict(&[2.05 * x_unit]).unwrap(), &times(&expected, y_unit), 3.0);
        }
    }
}
