//! Models to loop over, and assertions on numbers.

use linreg::{Direct, InstructionSet, Model, Ols, OlsFit};
use linreg_tests::{Data, Exact, METHODS, correct_digits};
use proptest::test_runner::{Config, RngSeed};

/// A small design whose fit is (7/5, 4/5), with RSS 18/5 and variances (18/25, 3/25).
pub const X: [f64; 5] = [0.0, 1.0, 2.0, 3.0, 4.0];
pub const Y: [f64; 5] = [1.0, 3.0, 2.0, 5.0, 4.0];
pub const W: [f64; 5] = [1.0, 2.0, 1.0, 2.0, 4.0];

/// The model on each backend and each instruction set of this machine.
pub fn everywhere<E: Clone>(model: Model<E>) -> Vec<Model<E>> {
    let on = |backend| {
        InstructionSet::available()
            .map(|isa| model.clone().backend(&backend).instruction_set(isa))
            .collect::<Vec<_>>()
    };
    linreg_tests::backends().into_iter().flat_map(on).collect()
}

/// The model on each backend.
pub fn on_each_backend<E: Clone>(model: Model<E>) -> Vec<Model<E>> {
    linreg_tests::backends().into_iter().map(|backend| model.clone().backend(backend)).collect()
}

/// [`everywhere`], by each method.
pub fn every_way<E: Direct>(model: Model<E>) -> Vec<Model<E>> {
    METHODS.into_iter().flat_map(|method| everywhere(model.clone().method(method))).collect()
}

pub fn ols() -> Vec<Ols> {
    every_way(Ols::new())
}

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` explore further.
pub fn seeded(cases: u32) -> Config {
    let defaults = Config::default();
    let is_set = |name| std::env::var_os(name).is_some();
    Config {
        cases: if is_set("PROPTEST_CASES") { defaults.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { defaults.rng_seed } else { RngSeed::Fixed(3) },
        failure_persistence: None,
        max_shrink_iters: 0,
        ..defaults
    }
}

#[track_caller]
pub fn assert_digits(found: &[f64], truth: &[f64], digits: f64) {
    assert!(
        correct_digits(found, truth) >= digits,
        "found {found:?}\nexpected {truth:?} to {digits} digits"
    );
}

#[track_caller]
pub fn assert_close(found: &[f64], truth: &[f64]) {
    assert_digits(found, truth, 12.0);
}

/// What the default method promises of any fit.
#[track_caller]
pub fn assert_promises<E>(fit: &linreg::Fit<E>, exact: &Exact) {
    let (delivered, accuracy) = (exact.slope_digits(fit.slopes()), fit.accuracy());
    assert!(delivered >= 12.0 && delivered >= accuracy.digits, "{delivered} digits, {accuracy:?}");
    let intercept = exact.intercept_digits(fit.intercept());
    assert!(intercept >= 10.0, "{intercept} digits of the intercept, {accuracy:?}");
}

/// What it promises of least squares, while the residuals are well above rounding.
#[track_caller]
pub fn assert_statistics(fit: &OlsFit, exact: &Exact) {
    assert_digits(&[fit.rss()], &[exact.rss], 10.0);
    assert_digits(&fit.std_errors(), &exact.std_errors, 10.0);
    let error = (fit.log_determinant() - exact.log_determinant).abs();
    assert!(
        error <= 1e-10 * exact.log_determinant.abs().max(1.0),
        "log-determinant off by {error}"
    );
}

#[track_caller]
pub fn assert_says<T: std::fmt::Debug>(result: linreg::Result<T>, start: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.starts_with(start), "{message}");
}

/// Each value as many times as [`W`] says.
pub fn repeat(values: [f64; 5]) -> Vec<f64> {
    values.iter().zip(W).flat_map(|(&value, count)| vec![value; count as usize]).collect()
}

/// Agreement relative to the largest of `truth`.
#[track_caller]
pub fn assert_near(found: &[f64], truth: &[f64], tolerance: f64) {
    assert_eq!(found.len(), truth.len());
    let size = truth.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
    for (index, (a, b)) in found.iter().zip(truth).enumerate() {
        let agree = (a - b).abs() <= tolerance * size || (a.is_nan() && b.is_nan());
        assert!(agree, "entry {index} is {a:e}; expected {b:e}, beside {size:e}");
    }
}

/// 1, 2, 3, 4, 1, 2, …
pub fn cycling_weights(nrows: usize) -> Vec<f64> {
    (0..nrows).map(|row| (1 + row % 4) as f64).collect()
}

pub fn pick(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}

pub fn weighted_mean(values: impl IntoIterator<Item = f64>, weights: &[f64]) -> f64 {
    values.into_iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>()
        / weights.iter().sum::<f64>()
}

/// Each column's standard deviation, or its root mean square if it is not `centred`.
pub fn scales(data: &Data, weights: &[f64], centred: bool) -> Vec<f64> {
    let scale = |column: Vec<f64>| {
        let mean = if centred { weighted_mean(column.iter().copied(), weights) } else { 0.0 };
        weighted_mean(column.iter().map(|value| (value - mean).powi(2)), weights).sqrt()
    };
    (0..data.ncols()).map(|j| scale(data.column(j))).collect()
}

/// The same data, with each column in units far from the others' and the target times `unit`.
pub fn in_other_units(data: &Data, unit: f64) -> Data {
    let units = [1e-7, 3.0, 1e9, 0.01, 7e4];
    let x = data
        .rows()
        .flat_map(|row| row.iter().zip(units.iter().cycle()).map(|(value, unit)| value * unit));
    Data::new(x.collect(), data.y.iter().map(|y| y * unit).collect())
}
