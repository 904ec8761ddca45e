//! Every family on awkward data: no refusal but for separation, no overstated digit, and no
//! dependence on units.

use linreg::{Error, Family, Glm, GlmFit, Link, Multinomial, Ols, Weighted};
use linreg_tests::{Awkward, Data, Draws};
use proptest::prelude::*;

use crate::support::*;

/// The awkward columns, with targets that `target` makes of the awkward ones.
fn data_with(seed: u64, target: impl Fn(f64, &mut Draws) -> f64) -> Data {
    let (Awkward { mut data, gaussian_y, .. }, mut draws) = (Awkward::new(seed), Draws::new(seed));
    let centre = gaussian_y[0];
    data.y = gaussian_y.iter().map(|y| target(y - centre + 0.1, &mut draws)).collect();
    data
}

fn data_of(family: Family, seed: u64) -> Data {
    data_with(seed, |y, draws| match family {
        _ if family.is_binomial() => f64::from(y + draws.normal() > 0.0),
        _ if family == Family::gamma() => y.clamp(-15.0, 20.0).exp(),
        _ => y.min(20.0).exp().round(),
    })
}

/// The linear predictor of a row, with no rounding but the last.
fn linear(fit: &GlmFit, row: &[f64]) -> f64 {
    let (mut sum, mut lost) = (fit.intercept(), 0.0);
    for (x, slope) in row.iter().zip(fit.slopes()) {
        let (product, before) = (x * slope, sum);
        sum += product;
        lost += x.mul_add(*slope, -product)
            + ((before - (sum - (sum - before))) + (product - (sum - before)));
    }
    sum + lost
}

/// The digits of the standardised slopes of a canonical fit, from one more Newton step.
fn delivered_digits(fit: &GlmFit, data: &Data) -> f64 {
    let working = |(row, &y): (&[f64], &f64)| match linear(fit, row) {
        own if fit.family().unwrap().is_binomial() => {
            let [up, down] = [own, -own].map(|own| 1.0 / (1.0 + (-own).exp()));
            (if y == 1.0 { 1.0 / up } else { -1.0 / down }, up * down)
        }
        own => (if y == 0.0 { -1.0 } else { y / own.exp() - 1.0 }, own.exp()),
    };
    let (steps, weights): (Vec<f64>, Vec<f64>) = data.rows().zip(&data.y).map(working).unzip();
    let step = Ols::new().fit(&data.view(), &Weighted::precision(&steps, &weights)).unwrap();
    let spreads = scales(data, &vec![1.0; steps.len()], true);
    let largest = |slopes: &[f64]| {
        slopes.iter().zip(&spreads).map(|(own, spread)| (own * spread).abs()).fold(0.0, f64::max)
    };
    -(largest(step.slopes()) / largest(fit.slopes()).max(1.0)).log10()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn each_family_converges_to_the_digits_that_it_states(seed in any::<u64>(), kind in 0..7_usize) {
        let families = [
            Family::binomial(), Family::poisson(), Family::binomial().link(Link::Probit), Family::binomial().link(Link::Cloglog),
            Family::gamma(), Family::tweedie(1.5), Family::negative_binomial(),
        ];
        let (family, backends) = (families[kind], linreg_tests::backends());
        let (data, model) = (data_of(family, seed), Glm::new(family).backend(&backends[seed as usize % backends.len()]));
        let other = in_other_units(&data, 1.0);
        match (model.fit(&data.view(), &data.y), model.fit(&other.view(), &other.y)) {
            (Err(Error::Separated { .. }), Err(Error::Separated { .. })) => {}
            (Ok(fit), Ok(rescaled)) => {
                prop_assert_eq!(fit.separated_rows(), rescaled.separated_rows());
                assert_near(&rescaled.predict(&other.view()).unwrap(), &fit.predict(&data.view()).unwrap(), 1e-5);
                if kind < 2 && fit.separated_rows().is_empty() && fit.aliased().is_empty() {
                    let delivered = delivered_digits(&fit, &data);
                    prop_assert!(delivered >= fit.digits(), "{delivered} {fit}");
                }
            }
            (first, second) => panic!("{family}, seed {seed}: {:?} {:?}", first.err(), second.err()),
        }
    }

    #[test]
    fn a_correction_or_a_prior_keeps_every_row(seed in any::<u64>(), kind in 0..4) {
        let family = if kind % 2 == 0 { Family::binomial() } else { Family::poisson() };
        let (data, model) = (data_of(family, seed), Glm::new(family));
        prop_assume!(data.y.iter().any(|&y| y != data.y[0]));
        let fit = if kind < 2 { model.firth() } else { model.bayesian() }.fit(&data.view(), &data.y);
        let fit = fit.unwrap_or_else(|error| panic!("{family}, seed {seed}, kind {kind}: {error}"));
        prop_assert_eq!(fit.nobs(), data.y.len() as f64);
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_multinomial_fit_gives_each_class_its_count(seed in any::<u64>()) {
        let data = data_with(seed, |y, draws| (y + draws.normal()).round().clamp(-1.0, 1.0));
        prop_assume!(data.y.iter().any(|&y| y != data.y[0]));
        for model in [Multinomial::new(), Multinomial::new().prior_precision(1.0)] {
            let fit = match model.fit(&data.view(), &data.y) {
                Err(Error::Separated { .. }) if !model.to_string().contains("prior") => continue,
                fit => fit.unwrap_or_else(|error| panic!("seed {seed}: {error}")),
            };
            for (class, probabilities) in fit.classes().iter().zip(fit.probabilities(&data.view()).unwrap().columns()) {
                let count = data.y.iter().filter(|&&y| y == class.parse::<f64>().unwrap()).count();
                assert_digits(&[probabilities.iter().sum()], &[count as f64], 6.0);
            }
        }
    }
}
