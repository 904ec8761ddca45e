//! Correct digits: on NIST's problems, against κ, and on the diabetes data.

use std::time::Duration;

use anyhow::Result;
use linreg::basis::Polynomial;
use linreg::{Accuracy, Bayesian, Fit, Noise, Ols, Prior};
use linreg_benches::{Role, Workload, baselines, bayesian_label, label};
use linreg_tests::{
    Data, Exact, METHODS, Nist, Reference, Synthetic, correct_digits, diabetes, nist,
};
use serde::Serialize;

use crate::peers::Peers;
use crate::plot::{Axis, Plot, Series};
use crate::section::{Section, digits, row};

/// One contender on one problem. Its digits are `None` if it gave no answer.
#[derive(Serialize)]
pub struct Score {
    name: String,
    /// Of the worst coefficient, relative to itself.
    coefficient_digits: Option<f64>,
    /// Of the standardised slopes: what `reported_digits` is a bound on.
    slope_digits: Option<f64>,
    reported_digits: Option<f64>,
    route: Option<String>,
    coefficients: Option<Vec<f64>>,
}

#[derive(Serialize)]
pub struct Problem {
    name: String,
    condition_number: f64,
    scores: Vec<Score>,
}

#[derive(Serialize)]
pub struct Results {
    nist: Vec<Problem>,
    by_condition_number: Vec<Problem>,
    diabetes: Problem,
}

pub fn measure(peers: &mut Peers) -> Result<Results> {
    eprintln!("Checking accuracy");
    let mut results = Results {
        nist: vec![],
        by_condition_number: vec![],
        diabetes: score("diabetes", Reference::new(&diabetes()), None, peers)?,
    };
    for problem in nist() {
        let data = Data::new(problem.x.concat(), problem.y.clone());
        let reference = Reference {
            degree: problem.degree,
            intercept: problem.intercept,
            ..Reference::new(&data)
        };
        results.nist.push(score(&problem.name, reference, Some(&problem), peers)?);
    }
    for exponent in 0..=12 {
        let data =
            Synthetic { kappa: 10_f64.powi(exponent), noise: 0.01, ..Synthetic::easy(2_000, 10) }
                .generate();
        results.by_condition_number.push(score(
            &format!("1e{exponent}"),
            Reference::new(&data),
            None,
            peers,
        )?);
    }
    Ok(results)
}

fn score(
    name: &str,
    reference: Reference<'_>,
    certified: Option<&Nist>,
    peers: &mut Peers,
) -> Result<Problem> {
    let (Reference { data, degree, intercept, .. }, exact) = (reference, reference.solve());
    let judge = |name: String, coefficients: Option<Vec<f64>>| {
        judge(name, coefficients, &exact, certified, intercept)
    };
    let model = Ols::new().intercept(intercept).basis(Polynomial::new(degree));
    let nearly_flat = Bayesian::new()
        .prior(Prior::isotropic(1e-100))
        .noise(Noise::precision(1.0))
        .intercept(intercept)
        .basis(Polynomial::new(degree));
    let mut scores = Vec::new();
    for backend in linreg::backend::available() {
        let mut add = |name: String, fit: Option<(Vec<f64>, Accuracy)>| {
            let (coefficients, accuracy) = fit.unzip();
            scores.push(Score {
                reported_digits: accuracy.map(|accuracy| accuracy.digits),
                route: accuracy.map(|accuracy| accuracy.route.to_string()),
                ..judge(name, coefficients)
            });
        };
        for method in METHODS {
            add(
                label(&backend, method),
                outcome(model.clone().backend(&backend).method(method).fit(&data.view(), &data.y)),
            );
        }
        add(
            bayesian_label(&backend),
            outcome(nearly_flat.clone().backend(&backend).fit(&data.view(), &data.y)),
        );
    }

    // The others are given the powers in f64, and the bare ones a column of ones.
    let expanded = |ones: bool| {
        let powers = |&x: &f64| (1..=degree as i32).map(move |power| x.powi(power));
        let cells = data
            .rows()
            .flat_map(|row| ones.then_some(1.0).into_iter().chain(row.iter().flat_map(powers)));
        Data::new(cells.collect(), data.y.clone())
    };
    let work = Workload::from(expanded(intercept));
    for role in [Role::NormalEquations, Role::Qr] {
        let first = baselines(&work).into_iter().find(|baseline| baseline.role == role);
        scores.extend(first.map(|baseline| judge(baseline.name.clone(), (baseline.run)())));
    }
    scores.extend(
        peers
            .fit(&expanded(false), intercept, Duration::ZERO)?
            .into_iter()
            .map(|fit| judge(fit.name, fit.coefficients)),
    );
    let condition_number = model.fit(&data.view(), &data.y)?.accuracy().condition_number;
    Ok(Problem { name: name.to_owned(), condition_number, scores })
}

fn outcome<E>(fit: linreg::Result<Fit<E>>) -> Option<(Vec<f64>, Accuracy)> {
    fit.ok().map(|fit| (fit.coefficients().to_vec(), fit.accuracy()))
}

fn judge(
    name: String,
    coefficients: Option<Vec<f64>>,
    exact: &Exact,
    certified: Option<&Nist>,
    intercept: bool,
) -> Score {
    let found = coefficients.as_deref();
    Score {
        name,
        coefficient_digits: found.map(|found| {
            certified.map_or_else(
                || correct_digits(found, &exact.coefficients),
                |nist| nist.digits(found),
            )
        }),
        slope_digits: found.map(|found| exact.slope_digits(&found[usize::from(intercept)..])),
        reported_digits: None,
        route: None,
        coefficients,
    }
}

/// A row for each contender, and a column for each problem.
fn across(section: Section, problems: &[Problem], cell: impl Fn(&Score) -> String) -> Section {
    let contenders = problems[0].scores.iter().enumerate();
    let rows = contenders.map(|(k, first)| {
        row(&first.name, problems.iter().map(|problem| cell(&problem.scores[k])))
    });
    section.table(row("", problems.iter().map(|problem| problem.name.clone())), rows)
}

impl Results {
    pub fn sections(&self) -> Vec<Section> {
        let nist = Section::new("Correct digits on NIST's problems")
            .paragraphs(["The worst coefficient against its certified value, which has 15 digits. Auto is the default method. Bayesian is the posterior mean under a nearly flat prior."]);
        let conditioning = Section::new("Digits against the condition number κ")
            .paragraphs(["True / reported digits of the standardised slopes, against 1,024-bit arithmetic; 2,000 × 10, R² ≈ 0.99."])
            .plots(linreg::backend::available().iter().map(|backend| self.plot(backend.name())).collect());
        let true_and_reported = |score: &Score| match score.reported_digits {
            Some(_) => format!("{}/{}", digits(score.slope_digits), digits(score.reported_digits)),
            None => digits(score.slope_digits),
        };
        let agreement = self.diabetes.scores.iter().map(|score| {
            let own = |text: String| if score.route.is_some() { text } else { String::new() };
            row(
                &score.name,
                [
                    digits(score.coefficient_digits),
                    digits(score.slope_digits),
                    own(digits(score.reported_digits)),
                    score.route.clone().unwrap_or_default(),
                ],
            )
        });
        let diabetes = Section::new("Agreement on the diabetes data")
            .paragraphs(["Digits in common with 1,024-bit arithmetic; 442 patients in raw units (Efron, Hastie, Johnstone and Tibshirani, 2004)."])
            .table(["", "worst coefficient", "standardised slopes", "reported", "route"], agreement);
        vec![
            across(nist, &self.nist, |score| digits(score.coefficient_digits)),
            across(conditioning, &self.by_condition_number, true_and_reported),
            diabetes,
        ]
    }

    fn plot(&self, backend: &str) -> Plot {
        let mut series = Vec::new();
        for (k, first) in self.by_condition_number[0].scores.iter().enumerate() {
            let points = |of: fn(&Score) -> Option<f64>| {
                self.by_condition_number
                    .iter()
                    .filter_map(|problem| Some((problem.condition_number, of(&problem.scores[k])?)))
                    .collect()
            };
            match (first.route.is_some(), first.name.strip_prefix(backend)) {
                (true, Some(method)) => {
                    series.push(Series::ours(method, points(|score| score.slope_digits)));
                    series.push(
                        Series::ours(method, points(|score| score.reported_digits))
                            .dashed("reported"),
                    );
                }
                (true, None) => {}
                (false, _) => {
                    series.push(Series::other(&first.name, points(|score| score.slope_digits)))
                }
            }
        }
        Plot {
            title: backend.to_owned(),
            x: Axis::logarithmic("κ"),
            y: Axis::linear("digits"),
            series,
        }
    }
}
