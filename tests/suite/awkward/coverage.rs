//! Every interval covers at about its stated rate.

use std::collections::BTreeMap;
use std::sync::Mutex;

use linreg::kernel::Matern52;
use linreg::{Bayesian, Covariance, GaussianProcess, Ols, Predictive, Prior};
use linreg_tests::{Awkward, Draws};

use super::for_each_case;

/// How often intervals held the truth.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rate {
    hits: f64,
    trials: f64,
}

impl Rate {
    /// An interval of NaN claims nothing, and is not counted.
    pub fn count(&mut self, (low, high): (f64, f64), truth: f64) {
        self.hits += f64::from(low <= truth && truth <= high);
        self.trials += f64::from(!low.is_nan());
    }

    pub fn share(&self) -> f64 {
        self.hits / self.trials
    }
}

/// The share of each kind of interval that covered, in each case and by the size of the data.
#[derive(Default)]
struct Tallies(Mutex<BTreeMap<String, Rate>>);

impl Tallies {
    fn add(&self, name: &str, case: &Awkward, pairs: impl IntoIterator<Item = ((f64, f64), f64)>) {
        let mut own = Rate::default();
        pairs.into_iter().for_each(|(interval, truth)| own.count(interval, truth));
        let size = if case.means.len() <= 12 { "up to 12 rows" } else { "more rows" };
        if own.trials > 0.0 {
            let mut all = self.0.lock().unwrap();
            let total = all.entry(format!("{name}, {size}")).or_default();
            total.hits += own.share();
            total.trials += 1.0;
        }
    }

    fn add_slopes(&self, name: &str, case: &Awkward, intervals: &[(f64, f64)]) {
        self.add(
            &format!("{name}, slopes"),
            case,
            intervals[1..].iter().copied().zip(case.slopes.clone()),
        );
    }

    fn add_rows(&self, name: &str, case: &Awkward, predictives: &[Predictive], seed: u64) {
        let (pairs, mut draws) = (predictives.iter().zip(&case.means), Draws::new(!seed));
        self.add(
            &format!("{name}, means"),
            case,
            pairs.clone().map(|(one, &mean)| (one.mean_interval(0.95).unwrap(), mean)),
        );
        let new_rows = pairs
            .map(|(one, mean)| (one.interval(0.95).unwrap(), mean + case.noise * draws.normal()));
        self.add(&format!("{name}, new rows"), case, new_rows);
    }

    fn assert_about_95_percent(self) {
        let all = self.0.into_inner().unwrap();
        all.iter()
            .for_each(|(name, rate)| println!("{name}: {:.3} of {}", rate.share(), rate.trials));
        for (name, rate) in all {
            assert!(rate.share() > 0.9 - 0.3 / rate.trials.sqrt(), "{name}: {}", rate.share());
        }
    }
}

#[test]
fn linear_models_cover() {
    let tallies = Tallies::default();
    for_each_case(500, |case, seed| {
        let (x, y) = (case.data.view(), &case.gaussian_y);
        for (name, covariance) in
            [("least squares", Covariance::Classical), ("HC3", Covariance::Hc3)]
        {
            let fit = Ols::new().covariance(covariance).fit(&x, y).unwrap();
            tallies.add_slopes(name, case, &fit.confidence_intervals(0.95).unwrap());
            tallies.add_rows(name, case, &fit.predictive(&x).unwrap(), seed);
        }
        for (name, prior) in [("posterior", Prior::default()), ("ARD", Prior::ard())] {
            let posterior = Bayesian::new().prior(prior).fit(&x, y).unwrap();
            tallies.add_slopes(name, case, &posterior.credible_intervals(0.95).unwrap());
            tallies.add_rows(name, case, &posterior.predictive(&x).unwrap(), seed);
        }
    });
    tallies.assert_about_95_percent();
}

#[test]
fn processes_cover() {
    let tallies = Tallies::default();
    for_each_case(120, |case, seed| {
        if case.means.len() <= 100 {
            let fit = GaussianProcess::new(Matern52::new(1.0, 1.0))
                .fit(&case.data.view(), &case.gaussian_y)
                .unwrap();
            tallies.add_rows("process", case, &fit.predictive(&case.data.view()).unwrap(), seed);
        }
    });
    tallies.assert_about_95_percent();
}
