//! Separation, against a linear programme.

use linreg::{Covariance, Error, Glm, Multinomial, NamedColumns, Result};
use linreg_tests::Draws;
use serde::Deserialize;

use super::{binomials, coin_flips, path, read};
use crate::support::*;

#[derive(Debug, Deserialize)]
struct Case {
    family: String,
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
    separated: Vec<usize>,
    infinite: Vec<usize>,
}

impl Case {
    /// Checks a fit's separated rows and standard errors.
    fn check(&self, found: Result<(Vec<usize>, Vec<f64>)>) {
        if self.separated.len() == self.y.len() {
            return assert!(matches!(found, Err(Error::Separated { .. })), "{found:?} {self:?}");
        }
        let (rows, errors) = found.unwrap_or_else(|error| panic!("{error}: {self:?}"));
        let infinite = Vec::from_iter((0..errors.len()).filter(|&j| errors[j].is_nan()));
        assert_eq!((&rows, &infinite), (&self.separated, &self.infinite), "{self:?}");
    }
}

#[test]
fn the_rows_and_the_infinite_coefficients_are_those_of_a_linear_programme() {
    let cases: Vec<Case> =
        serde_json::from_slice(&std::fs::read(path("separation.json")).unwrap()).unwrap();
    assert!(
        cases.iter().filter(|case| (1..case.y.len()).contains(&case.separated.len())).count() > 30
    );
    let backends = linreg_tests::backends();
    for (index, case) in cases.iter().enumerate() {
        let (backend, units) = (&backends[index % backends.len()], [1.0, 0.1, 3e7, 1e-5, 7.0]);
        let x = Vec::from_iter(
            case.x
                .iter()
                .map(|row| Vec::from_iter(row.iter().zip(units).map(|(x, unit)| x * unit))),
        );
        let models = match &case.family[..] {
            "binomial" => binomials().map(Glm::new).to_vec(),
            "poisson" => vec![Glm::poisson()],
            _ => {
                let fit = Multinomial::new().backend(backend).fit(&x, &case.y);
                case.check(fit.map(|fit| (fit.separated_rows().to_vec(), fit.std_errors())));
                continue;
            }
        };
        for model in models {
            let fit = model.backend(backend).fit(&x, &case.y);
            if let Ok(fit) = &fit {
                let residuals = fit.residuals(&x, &case.y).unwrap();
                assert!(
                    case.separated.iter().all(|&row| residuals[row].abs() < 1e-16),
                    "{residuals:?}"
                );
                assert_near(
                    &[fit.scores(&x, &case.y).unwrap().deviance * x.len() as f64, 1.0],
                    &[fit.deviance(), 1.0],
                    1e-9,
                );
            }
            case.check(fit.map(|fit| (fit.separated_rows().to_vec(), fit.std_errors())));
        }
    }
}

#[test]
fn a_separated_reference_level_leaves_the_other_terms_and_the_clusters_right() {
    let flips = coin_flips(&mut Draws::new(1), 90, &[1.0]);
    let (x, g) = (flips.column(0), Vec::from_iter((0..90).map(|row| ["a", "b", "c"][row % 3])));
    let y = Vec::from_iter((0..90).map(|row| if row % 3 == 0 { 0.0 } else { flips.y[row] }));
    let (ids, kept) = (
        Vec::from_iter((0..90).map(|row| row / 7)),
        Vec::from_iter((0..90).filter(|row| row % 3 != 0)),
    );
    let data = NamedColumns::new().numbers("x", &x).text("g", &g).numbers("y", &y);
    let rest = Vec::from_iter(kept.iter().map(|&row| [x[row], f64::from(row % 3 == 2)]));
    let kept_ids = Vec::from_iter(kept.iter().map(|&row| ids[row]));
    let truth = Glm::logistic()
        .covariance(Covariance::cluster(&kept_ids))
        .fit(&rest, &pick(&y, &kept))
        .unwrap();
    for model in on_each_backend(Glm::logistic().covariance(Covariance::cluster(&ids))) {
        let fit = model.fit_formula("y ~ x + g", &data).unwrap();
        assert_eq!(fit.infinite_coefficients(), ["intercept", "g[b]", "g[c]"]);
        let found = [
            fit.slopes()[0],
            fit.std_errors()[1],
            fit.nobs(),
            fit.aic(),
            fit.wald_linear(&[[0, 0, -1, 1]], &[0]).unwrap().p_value(),
        ];
        assert_digits(
            &found,
            &[
                truth.slopes()[0],
                truth.std_errors()[1],
                60.0,
                truth.aic() + 2.0,
                truth.p_values()[2],
            ],
            8.0,
        );
        assert_says(fit.wald(&["g[b]"]), "restriction 0 cannot be tested");
        assert!(fit.to_string().contains("30 rows are predicted perfectly"), "{fit}");
        assert!(fit.influence(&data, &y).unwrap().leverage()[0].is_nan());
    }
}

#[test]
fn one_row_among_many_is_found_and_a_narrow_overlap_is_not_separation() {
    let flips = coin_flips(&mut Draws::new(2), 30_000, &[3.0]);
    let x = Vec::from_iter(
        flips.column(0).into_iter().enumerate().map(|(row, x)| [x, x + f64::from(row == 20_001)]),
    );
    let fit = Glm::logistic().fit(&x, &flips.y).unwrap();
    assert_eq!(
        (fit.separated_rows(), fit.infinite_coefficients()),
        (&[20_001][..], vec!["x1", "x2"])
    );

    let (x, mut y) = (flips.column(0), Vec::from_iter(flips.column(0).iter().map(|&x| x > 0.3)));
    assert_says(Glm::logistic().fit(&x, &y), "the targets are separated: every row");
    let nearest =
        (0..x.len()).filter(|&row| x[row] > 0.301).min_by(|&a, &b| x[a].total_cmp(&x[b])).unwrap();
    y[nearest] = false;
    let fit = Glm::logistic().fit(&x, &y).unwrap();
    assert!(
        fit.separated_rows().is_empty() && fit.slopes()[0] > 1e3 && fit.std_errors()[1].is_finite(),
        "{fit}"
    );
}

#[test]
fn setosa_is_separated_and_the_other_irises_are_told_apart_as_by_themselves() {
    let iris = read("iris.csv");
    let fit = Multinomial::new().fit_formula("Species ~ .", &iris).unwrap();
    assert_eq!(
        (fit.separated_rows(), fit.infinite_coefficients().len()),
        (&Vec::from_iter(0..50)[..], 10)
    );
    let others = iris.pick_rows(&Vec::from_iter(50..150)).unwrap();
    let truth = Glm::logistic().fit_formula("Species ~ .", &others).unwrap();
    assert_near(
        fit.probabilities(&others).unwrap().column(2),
        &truth.predict(&others).unwrap(),
        1e-9,
    );
    assert_digits(&[fit.deviance()], &[truth.deviance()], 9.0);
    assert_eq!(fit.predict_classes(&iris).unwrap()[..50], [Some("setosa"); 50]);
    let with_prior = Multinomial::new().bayesian().fit_formula("Species ~ .", &iris).unwrap();
    assert!(
        with_prior.nobs() == 150.0 && with_prior.std_errors().iter().all(|own| own.is_finite())
    );
}
