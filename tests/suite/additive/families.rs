//! Smooths and random effects with a family, against lme4 and mgcv.

mod hard;
mod workflows;

use linreg::{Additive, AdditiveFit, Family, Formula, Glm, Link, NamedColumns, Weighted};
use rand_distr::{Distribution, Poisson};
use serde::Deserialize;

use super::{Draws, cases_in, numbers, read};
use crate::support::*;

/// One fit by R. Each of the last four fields is from only one of the two packages.
#[derive(Deserialize)]
struct Case {
    file: String,
    formula: String,
    family: String,
    weights: Option<String>,
    theta: Option<f64>,
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    std_devs: Vec<f64>,
    fitted: Vec<f64>,
    correlations: Option<Vec<f64>>,
    log_likelihood: Option<f64>,
    effective_dofs: Option<Vec<f64>>,
    dispersion: Option<f64>,
}

impl Case {
    fn family(&self) -> Family {
        match &self.family[..] {
            "binomial" => Family::binomial(),
            "probit" => Family::binomial().link(Link::Probit),
            "cloglog" => Family::binomial().link(Link::Cloglog),
            "quasi-binomial" => Family::binomial().quasi(),
            "poisson" => Family::poisson(),
            "quasi-poisson" => Family::poisson().quasi(),
            "negative binomial" => Family::negative_binomial(),
            "theta 5" => Family::negative_binomial_with(5.0),
            "gamma" => Family::gamma(),
            "inverse gamma" => Family::gamma().link(Link::Inverse),
            "tweedie" => Family::tweedie(1.5),
            other => panic!("{other}"),
        }
    }

    /// Fits the case, and checks what both packages report, to 4 digits.
    fn checked_fit(&self, model: Additive) -> AdditiveFit {
        let data = read(&self.file);
        let fit =
            super::fit(model.family(self.family()), &self.formula, &data, self.weights.as_deref());
        println!("{}, {}\n{fit}\n", self.file, self.family);
        assert_near(&fit.predict(&data).unwrap()[..self.fitted.len()], &self.fitted, 1e-4);
        // Under weights, mgcv centres a smooth without them, which moves the intercept.
        let first = usize::from(self.weights.is_some() && !fit.smooths().is_empty());
        assert_near(&fit.ordinary_coefficients()[first..], &self.coefficients[first..], 1e-4);
        assert_near(&fit.std_errors()[first..], &self.std_errors[first..], 1e-4);
        let mut std_devs =
            Vec::from_iter(fit.random_terms().iter().flat_map(|own| own.std_devs.clone()));
        std_devs.sort_by(f64::total_cmp);
        assert_near(&std_devs, &self.std_devs, 1e-4);
        if let Some(theta) = self.theta {
            assert_digits(&[fit.family().unwrap().theta().unwrap()], &[theta], 4.0);
        }
        fit
    }
}

impl Draws {
    /// A 0 or a 1 for each of these log-odds.
    fn outcomes(&mut self, log_odds: &[f64]) -> Vec<f64> {
        let pairs = self.uniform(log_odds.len()).into_iter().zip(log_odds);
        pairs.map(|(uniform, &own)| f64::from(uniform < Link::Logit.mean(own))).collect()
    }

    /// A Poisson count for each of these logarithms of a mean.
    fn counts(&mut self, logs: &[f64]) -> Vec<f64> {
        logs.iter().map(|log| Poisson::new(log.exp()).unwrap().sample(&mut self.0)).collect()
    }
}

fn model(family: Family, formula: &str) -> Additive {
    Additive::new().family(family).formula(&Formula::new(formula).unwrap())
}

#[test]
fn random_effects_agree_with_glmer() {
    for case in cases_in::<Case>("families.json", "mixed") {
        for model in on_each_backend(Additive::new()) {
            let fit = case.checked_fit(model);
            assert!(!fit.is_restricted());
            assert_digits(&[fit.log_likelihood()], &[case.log_likelihood.unwrap()], 7.0);
            for &correlation in case.correlations.iter().flatten() {
                assert_digits(&[fit.random_terms()[0].correlations[(0, 1)]], &[correlation], 4.0);
            }
        }
    }
}

#[test]
fn smooths_agree_with_gam() {
    for case in cases_in::<Case>("families.json", "smooths") {
        for model in on_each_backend(Additive::new()) {
            let fit = case.checked_fit(model);
            let dofs = Vec::from_iter(fit.smooths().iter().map(|own| own.effective_dof));
            assert_near(&dofs, case.effective_dofs.as_ref().unwrap(), 1e-4);
            assert_digits(&[fit.dispersion()], &[case.dispersion.unwrap()], 4.0);
        }
    }
}

#[test]
fn ordinary_terms_alone_are_a_generalised_linear_model() {
    let data = read("quakes.csv");
    let (formula, y) =
        (Formula::new("~ mag + depth + I(2 * mag)").unwrap(), numbers(&data, "stations"));
    let families = [
        Family::poisson(),
        Family::poisson().quasi(),
        Family::poisson().link(Link::Inverse),
        Family::negative_binomial(),
        Family::gamma(),
        Family::tweedie(2.5),
    ];
    let weights = cycling_weights(y.len());
    for (family, model) in
        families.into_iter().zip(on_each_backend(Additive::new()).into_iter().cycle())
    {
        let y = Weighted::counts(y, &weights);
        let truth = Glm::new(family).formula(&formula).fit(&data, &y).unwrap();
        let fit = model.family(family).formula(&formula).fit(&data, &y).unwrap();
        assert_near(fit.coefficients(), truth.coefficients(), 10_f64.powf(-fit.digits().max(6.0)));
        assert_near(&fit.std_errors(), &truth.std_errors(), 1e-5);
        assert_digits(
            &[fit.rss(), fit.r_squared(), fit.dispersion(), fit.nobs()],
            &[truth.deviance(), truth.r_squared(), truth.dispersion(), truth.nobs()],
            5.0,
        );
        let [ours, theirs] = [fit.mean_predictive(&data), truth.predictive(&data)].map(|all| {
            Vec::from_iter(
                all.unwrap().iter().take(50).map(|own| own.mean_interval(0.9).unwrap().1),
            )
        });
        assert_near(&ours, &theirs, 1e-5);
    }
}

#[test]
fn bands_cover_the_true_curve() {
    const ROWS: usize = 400;
    const ROUNDS: usize = 40;
    let (mut draws, curve) = (Draws::new(21), |x: f64| 1.2 * (5.0 * x).sin());
    for family in [Family::binomial(), Family::poisson()] {
        let (mut pointwise, mut of_means) = (0.0, 0.0);
        for model in on_each_backend(model(family, "~ s(x, k = 10)")).iter().cycle().take(ROUNDS) {
            let x = draws.uniform(ROWS);
            let truth = Vec::from_iter(x.iter().map(|&x| curve(x)));
            let y =
                if family.is_binomial() { draws.outcomes(&truth) } else { draws.counts(&truth) };
            let data = NamedColumns::new().numbers("x", &x);
            let fit = model.fit(&data, &y).unwrap();

            let centre = truth.iter().sum::<f64>() / ROWS as f64;
            let band = fit.term_curve("s(x)", &x).unwrap().pointwise_band(0.95).unwrap();
            for ((own, (low, high)), mean) in
                truth.iter().zip(band).zip(fit.mean_predictive(&data).unwrap())
            {
                pointwise += f64::from((low..high).contains(&(own - centre)));
                let (low, high) = mean.mean_interval(0.95).unwrap();
                of_means += f64::from((low..high).contains(&family.link_function().mean(*own)));
            }
        }
        let shares = [pointwise, of_means].map(|count| count / (ROWS * ROUNDS) as f64);
        println!("{family}: {shares:?}");
        assert!(shares.iter().all(|share| (0.92..0.99).contains(share)), "{family}: {shares:?}");
    }
}
