//! Every model on data that are awkward but ordinary. `PROPTEST_CASES` sets how many.

mod choices;
mod coverage;
mod optima;

use linreg_tests::Awkward;

pub use self::coverage::Rate;
pub use self::optima::{assert_least_loss, assert_nonnegative_optimum};
use crate::support::seeded;

/// Runs `check` on so many seeds, and names all those on which it panics.
pub fn for_each_case(cases: u32, check: impl Fn(&Awkward, u64) + std::panic::RefUnwindSafe) {
    let first = std::env::var("PROPTEST_RNG_SEED").map_or(0, |seed| seed.parse().unwrap());
    let seeds = first..first + u64::from(seeded(cases).cases);
    let fails = |&seed: &u64| {
        let has_failed = std::panic::catch_unwind(|| check(&Awkward::new(seed), seed)).is_err();
        if has_failed {
            eprintln!("That was seed {seed}.");
        }
        has_failed
    };
    let failed: Vec<u64> = seeds.filter(fails).collect();
    assert!(failed.is_empty(), "{} seeds failed: {failed:?}", failed.len());
}

/// The standard deviation, with divisor N.
fn deviation(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}

/// Asserts that two lists agree to within `allowed`.
#[track_caller]
fn assert_within(found: &[f64], truth: &[f64], allowed: f64, what: impl std::fmt::Display) {
    let worst = found.iter().zip(truth).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap();
    assert!(worst <= allowed, "{what}: off by {worst:e}, and {allowed:e} is allowed");
}
