//! Real data, against R's `glm`, `glm.nb` and `sandwich`.

use linreg::{
    Covariance, Family, Formula, Glm, GlmFit, Link, MeanPredictive, Multinomial, Residual, Target,
    Weighted,
};
use linreg_io::Table;
use serde::Deserialize;

use super::{cases, read};
use crate::support::*;

#[derive(Deserialize)]
struct Case {
    file: String,
    formula: String,
    family: String,
    link: String,
    weights: Option<String>,
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    p_values: Vec<f64>,
    deviance: f64,
    null_deviance: f64,
    dispersion: f64,
    aic: Option<f64>,
    theta: Vec<f64>,
    hc0: Vec<f64>,
    hc3: Vec<f64>,
    cluster: Option<String>,
    clustered: Option<Vec<f64>>,
    fitted: Vec<f64>,
    link_errors: Vec<f64>,
    leverages: Vec<f64>,
    residuals: [Vec<f64>; 3],
    influence: Option<[Vec<f64>; 3]>,
    profile: Option<Vec<[f64; 2]>>,
}

impl Case {
    fn family(&self) -> Family {
        let links =
            [Link::Logit, Link::Probit, Link::Cloglog, Link::Log, Link::Identity, Link::Inverse];
        match &self.family[..] {
            "binomial" => Family::binomial(),
            "quasibinomial" => Family::binomial().quasi(),
            "poisson" => Family::poisson(),
            "quasipoisson" => Family::poisson().quasi(),
            "negative-binomial" => Family::negative_binomial(),
            "gamma" => Family::gamma(),
            "tweedie" => Family::tweedie(1.5),
            _ => Family::tweedie(3.0),
        }
        .link(links.into_iter().find(|link| link.to_string() == self.link).unwrap())
    }

    /// Calls `check` with the model on each backend, the data, and the target with its weights.
    fn on_each_backend(&self, check: impl Fn(Glm, &Table, &dyn Target)) {
        println!("{}: {}, {}", self.file, self.formula, self.family());
        let data = read(&self.file);
        let formula = Formula::new(&self.formula).unwrap().learn_target(&data).unwrap();
        let y = formula.target(&data).unwrap();
        for model in on_each_backend(Glm::new(self.family()).formula(&formula)) {
            match &self.weights {
                Some(name) => {
                    check(model, &data, &Weighted::precision(&y, data.column(name).unwrap()))
                }
                None => check(model, &data, &y),
            }
        }
    }
}

#[test]
fn coefficients_errors_and_criteria_have_eight_digits() {
    for case in cases::<Case>("fits") {
        case.on_each_backend(|model, x, y| {
            let fit = model.fit(x, y).unwrap();
            assert_digits(fit.coefficients(), &case.coefficients, 8.0);
            assert_digits(&fit.std_errors(), &case.std_errors, 8.0);
            assert_digits(&fit.p_values(), &case.p_values, 5.0);
            let found = [fit.deviance(), fit.null_deviance(), fit.dispersion()];
            assert_digits(&found, &[case.deviance, case.null_deviance, case.dispersion], 8.0);
            case.aic.map_or_else(
                || assert!(fit.aic().is_nan()),
                |aic| assert_digits(&[fit.aic()], &[aic], 9.0),
            );
            if let Some(theta) = fit.family().unwrap().theta() {
                assert_digits(&[theta], &case.theta[..1], 8.0);
                assert_digits(&[fit.theta_std_error()], &case.theta[1..], 5.0);
            }
            assert!(fit.digits() >= 8.0 && fit.separated_rows().is_empty(), "{fit}");
            if fit.has_intercept() {
                assert_digits(
                    &[fit.score(x, y).unwrap()],
                    &[1.0 - case.deviance / case.null_deviance],
                    8.0,
                );
            }
        });
    }
}

#[test]
fn robust_and_clustered_errors_are_those_of_sandwich() {
    for case in cases::<Case>("fits") {
        case.on_each_backend(|model, x, y| {
            let errors = |kind| model.clone().covariance(kind).fit(x, y).unwrap().std_errors();
            assert_digits(&errors(Covariance::Hc0), &case.hc0, 7.0);
            assert_digits(&errors(Covariance::Hc3), &case.hc3, 7.0);
            if let Some((name, truth)) = case.cluster.as_ref().zip(case.clustered.as_ref()) {
                assert_digits(&errors(Covariance::cluster(x.column(name).unwrap())), truth, 7.0);
            }
        });
    }
}

#[test]
fn predictions_residuals_and_influence_agree() {
    for case in cases::<Case>("fits") {
        case.on_each_backend(|model, x, y| {
            let (fit, agree) = (model.fit(x, y).unwrap(), |found: &[f64], truth: &[f64]| {
                assert_near(&found[..12], truth, 1e-7)
            });
            agree(&fit.predict(x).unwrap(), &case.fitted);
            let predictive = fit.predictive(x).unwrap();
            agree(&Vec::from_iter(predictive.iter().map(MeanPredictive::mean)), &case.fitted);
            agree(
                &Vec::from_iter(predictive.iter().map(MeanPredictive::linear_std_error)),
                &case.link_errors,
            );
            for (kind, truth) in [Residual::Deviance, Residual::Pearson, Residual::Working]
                .into_iter()
                .zip(&case.residuals)
            {
                agree(&fit.residuals_of(kind, x, y).unwrap(), truth);
            }
            let influence = fit.influence(x, y).unwrap();
            agree(influence.leverage(), &case.leverages);
            let found = [
                influence.standardized_residuals(),
                influence.studentized_residuals(),
                influence.cooks_distance(),
            ];
            found
                .into_iter()
                .zip(case.influence.iter().flatten())
                .for_each(|(found, truth)| agree(found, truth));
        });
    }
}

#[test]
fn profile_intervals_are_where_the_refitted_deviance_crosses() {
    for case in cases::<Case>("fits") {
        let Some(truth) = &case.profile else { continue };
        case.on_each_backend(|model, x, y| {
            let found = model.fit(x, y).unwrap().profile_intervals(x, y, 0.95).unwrap();
            assert_digits(
                &Vec::from_iter(found.into_iter().flat_map(<[f64; 2]>::from)),
                truth.as_flattened(),
                6.0,
            );
        });
    }
}

/// The figures are those of R's `anova`.
#[test]
fn likelihood_ratio_tests_need_nested_models() {
    let data = read("warpbreaks.csv");
    let fit = |family: Family, right: &str| {
        Glm::new(family).fit_formula(&format!("breaks ~ {right}"), &data).unwrap()
    };
    let test = |family| {
        fit(family, "wool * tension").likelihood_ratio_test(&fit(family, "wool + tension")).unwrap()
    };
    assert_digits(
        &[test(Family::poisson()).statistic(), test(Family::poisson()).p_value()],
        &[28.087, 7.962e-7],
        4.0,
    );
    let quasi = test(Family::poisson().quasi());
    assert_digits(
        &[quasi.statistic(), quasi.p_value(), quasi.degrees_of_freedom().1],
        &[3.7311, 0.03118, 48.0],
        3.5,
    );
    let of_theta = [
        fit(Family::negative_binomial(), "wool * tension"),
        fit(Family::negative_binomial(), "wool + tension"),
    ];
    let gain = 2.0 * (of_theta[0].log_likelihood() - of_theta[1].log_likelihood());
    assert_close(&[test(Family::negative_binomial()).statistic()], &[gain]);

    let larger: GlmFit = fit(Family::poisson(), "tension");
    assert_says(
        larger.likelihood_ratio_test(&fit(Family::poisson(), "wool")),
        "the smaller model is not nested",
    );
    assert_says(
        larger.likelihood_ratio_test(&fit(Family::gamma(), "1")),
        "the smaller model is not nested",
    );
    let gain = larger.likelihood_ratio_test(&fit(Family::poisson(), "1")).unwrap().statistic();
    assert_close(&[gain], &[larger.null_deviance() - larger.deviance()]);
}

#[derive(Deserialize)]
struct Classes {
    file: String,
    formula: String,
    counts: Option<String>,
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    hc0: Vec<f64>,
    deviance: f64,
    first_row: Vec<f64>,
}

#[test]
fn multinomial_fits_are_the_equivalent_poisson_ones() {
    for case in cases::<Classes>("multinomial") {
        let data = read(&case.file);
        let formula = Formula::new(&case.formula).unwrap().learn_target(&data).unwrap();
        let (y, ones) = (formula.target(&data).unwrap(), vec![1.0; data.nrows()]);
        let y = Weighted::counts(
            &y,
            case.counts
                .as_ref()
                .map_or(&ones[..], |name| data.column(name).unwrap().numbers().unwrap()),
        );
        for model in on_each_backend(Multinomial::new().formula(&formula)) {
            let fit = model.fit(&data, &y).unwrap();
            assert_digits(fit.coefficients(), &case.coefficients, 8.0);
            assert_digits(&fit.std_errors(), &case.std_errors, 8.0);
            assert_digits(
                &[fit.deviance(), fit.scores(&data, &y).unwrap().deviance * fit.nobs()],
                &[case.deviance; 2],
                9.0,
            );
            assert_digits(
                fit.probabilities(&data).unwrap().transpose().column(0),
                &case.first_row,
                8.0,
            );
            assert_digits(
                &model.covariance(Covariance::Hc0).fit(&data, &y).unwrap().std_errors(),
                &case.hc0,
                7.0,
            );
        }
    }
}

#[derive(Deserialize)]
struct Corrected {
    file: String,
    formula: String,
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
}

#[test]
fn firths_correction_maximises_its_definition() {
    for case in cases::<Corrected>("firth") {
        let data = read(&case.file);
        for model in on_each_backend(Glm::logistic().firth()) {
            let fit = model.fit_formula(&case.formula, &data).unwrap();
            assert_digits(fit.coefficients(), &case.coefficients, 8.0);
            assert_digits(&fit.std_errors(), &case.std_errors, 8.0);
            assert_eq!(fit.nobs(), data.nrows() as f64);
        }
    }
}
