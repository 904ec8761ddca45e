//! Random effects, against lme4 and lmerTest.

use linreg::{Additive, NamedColumns};
use serde::Deserialize;

use super::{Draws, cases, fit, read};
use crate::support::*;

#[derive(Deserialize)]
struct Case {
    file: String,
    formula: String,
    step: usize,
    is_restricted: bool,
    weights: Option<String>,
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    dfs: Option<Vec<f64>>,
    std_devs: Vec<f64>,
    correlations: Vec<f64>,
    noise_sd: f64,
    deviance: f64,
    fitted: Vec<f64>,
}

impl Case {
    fn check(&self, model: Additive) {
        let data = read(&self.file).filter(|row| self.step == 0 || row * row % self.step != 1);
        let model = if self.is_restricted { model } else { model.maximum_likelihood() };
        let fit = fit(model, &self.formula, &data, self.weights.as_deref());
        println!("{}, step {}\n{fit}\n", self.file, self.step);
        assert_digits(&[-2.0 * fit.log_likelihood()], &[self.deviance], 8.5);
        assert_near(fit.ordinary_coefficients(), &self.coefficients, 1e-6);
        assert_digits(&fit.std_errors(), &self.std_errors, 4.5);
        assert_near(&fit.predict(&data).unwrap()[..self.fitted.len()], &self.fitted, 1e-5);
        self.dfs.iter().for_each(|dfs| assert_digits(fit.test_dfs(), dfs, 3.0));

        let mut std_devs =
            Vec::from_iter(fit.random_terms().iter().flat_map(|own| own.std_devs.clone()));
        std_devs.sort_by(f64::total_cmp);
        assert_near(
            &[&std_devs[..], &[fit.noise_sd()]].concat(),
            &[&self.std_devs[..], &[self.noise_sd]].concat(),
            2e-5,
        );
        let found = &fit.random_terms()[0].correlations;
        let found = (0..found.ncols()).flat_map(|j| (0..j).map(move |i| found[(i, j)]));
        assert!(found.zip(&self.correlations).all(|(a, b)| (a - b).abs() < 1e-4));
    }
}

#[test]
fn small_sets_and_their_unbalanced_subsets_match_lme4() {
    for case in cases::<Case>("mixed").iter().filter(|case| !case.file.starts_with("InstEval")) {
        on_each_backend(Additive::new()).into_iter().for_each(|model| case.check(model));
    }
}

#[test]
fn thousands_of_crossed_levels_match_lme4() {
    for case in cases::<Case>("mixed").iter().filter(|case| case.file.starts_with("InstEval")) {
        case.check(Additive::new());
    }
}

#[test]
fn the_published_deviances_are_reached() {
    let published = [
        ("Dyestuff.csv", "Yield ~ (1 | Batch)", 327.32706),
        ("Dyestuff2.csv", "Yield ~ (1 | Batch)", 162.87304),
        ("Penicillin.csv", "diameter ~ (1 | plate) + (1 | sample)", 332.18835),
        ("Pastes.csv", "strength ~ (1 | batch) + (1 | batch:cask)", 247.99447),
        ("sleepstudy.csv", "Reaction ~ Days + (1 + Days | Subject)", 1751.93934),
    ];
    for (file, formula, deviance) in published {
        for model in everywhere(Additive::new().maximum_likelihood()) {
            let found = -2.0 * fit(model, formula, &read(file), None).log_likelihood();
            assert!((found - deviance).abs() < 1e-5, "{file}: {found}");
        }
    }
}

#[test]
fn a_variance_of_zero_is_an_answer() {
    let fit = fit(Additive::new(), "Yield ~ (1 | Batch)", &read("Dyestuff2.csv"), None);
    assert_eq!(fit.random_terms()[0].std_devs, [0.0]);
    assert!(fit.slopes().iter().all(|&effect| effect == 0.0) && !fit.to_string().contains("Note"));
}

/// In a balanced one-way design, REML gives the estimates of the analysis of variance.
#[test]
fn balanced_groups_have_their_closed_form_at_any_size_and_ratio() {
    const EACH: usize = 3;
    for (levels, ratio) in [(5, 2.0), (40, 1e6), (100_000, 0.7)] {
        let mut draws = Draws::new(1);
        let (effects, rows) = (draws.normal(levels), EACH * levels);
        let groups = Vec::from_iter((0..rows).map(|row| (row % levels) as i64));
        let y = draws.noisy(rows, 1.0, |row| 50.0 + ratio * effects[row % levels]);
        let data = NamedColumns::new().numbers("y", &y).numbers("g", &groups);
        let fit = Additive::new().fit_formula("y ~ (1 | g)", &data).unwrap();

        let (count, each) = (levels as f64, EACH as f64);
        let means = Vec::from_iter(
            (0..levels).map(|level| y[level..].iter().step_by(levels).sum::<f64>() / each),
        );
        let mean = means.iter().sum::<f64>() / count;
        let noise = (0..rows).map(|row| (y[row] - means[row % levels]).powi(2)).sum::<f64>()
            / (count * (each - 1.0));
        let of_means = means.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let variance = of_means - noise / each;
        let found = [
            fit.noise_sd(),
            fit.random_terms()[0].std_devs[0],
            fit.std_errors()[0],
            fit.test_dfs()[0],
        ];
        assert_digits(
            &found,
            &[noise.sqrt(), variance.sqrt(), (of_means / count).sqrt(), count - 1.0],
            5.0,
        );

        let (shrinkage, last) =
            (variance / of_means, fit.level_effects("g").unwrap().pop().unwrap());
        let error = (shrinkage * noise / each + shrinkage * variance / count).sqrt();
        assert_eq!(last.level, (levels - 1).to_string());
        assert_digits(
            &[last.estimate, last.std_error],
            &[shrinkage * (means[levels - 1] - mean), error],
            5.0,
        );

        let new = NamedColumns::new().numbers("g", &[-1, 0]);
        let [new, known] = fit.predictive(&new).unwrap()[..] else { panic!() };
        assert_digits(
            &[new.mean(), new.scale()],
            &[mean, (noise + variance + of_means / count).sqrt()],
            5.0,
        );
        assert!(new.scale() > known.scale() && new.degrees_of_freedom() == count - 1.0);
    }
}
