//! A fit as JSON. A number that is undefined is `null`, and a key that does not apply is absent.

use std::io::Write;

use anyhow::Result;
use linreg::details::Inferential;
use linreg::{AdditiveFit, AnyFit, Fit, RandomSummary, Test};
use serde::Serialize;

use crate::printing::{Outcome, Shown};
use crate::roles::Dropped;

#[derive(Clone, Copy, Serialize)]
pub struct Seconds {
    pub read: f64,
    pub fit: f64,
}

/// Declares a struct whose fields are each left out of the JSON if they are `None`.
macro_rules! optional_keys {
    (struct $name:ident { $($key:ident: $type:ty,)* }) => {
        #[derive(Default, Serialize)]
        pub struct $name<'a> {$(
            #[serde(skip_serializing_if = "Option::is_none")]
            $key: Option<$type>,
        )*}
    };
}

optional_keys!(
    struct Keys {
        by: &'a str,
        groups: Vec<Keys<'a>>,
        group: &'a str,
        error: &'a str,
        formula: &'a str,
        names: Vec<String>,
        coefficients: Vec<f64>,
        std_errors: Vec<f64>,
        p_values: Vec<f64>,
        lows: Vec<f64>,
        highs: Vec<f64>,
        errors: &'a str,
        nobs: Count,
        df_residual: Count,
        r_squared: f64,
        adj_r_squared: f64,
        noise_sd: f64,
        log_likelihood: f64,
        deviance: f64,
        null_deviance: f64,
        deviance_explained: f64,
        aic: f64,
        family: String,
        dispersion: f64,
        theta: f64,
        classes: &'a [String],
        infinite: Vec<&'a str>,
        log_evidence: f64,
        f_test: OverallTest,
        smooths: Vec<Smooth<'a>>,
        random: Vec<Random<'a>>,
        correlations: Vec<Correlation<'a>>,
        effective_dof: f64,
        lambda: f64,
        quantile: f64,
        loss: f64,
        digits: f64,
        dropped_rows: Vec<usize>,
        notes: Vec<String>,
        seconds: Seconds,
    }
);

/// A number of observations, which is written as an integer if it is whole.
#[derive(Serialize)]
#[serde(untagged)]
enum Count {
    Whole(u64),
    Other(f64),
}

impl From<f64> for Count {
    fn from(count: f64) -> Self {
        if count as u64 as f64 == count { Self::Whole(count as u64) } else { Self::Other(count) }
    }
}

#[derive(Serialize)]
struct OverallTest {
    statistic: f64,
    df: (f64, f64),
    p_value: f64,
}

impl From<Test> for OverallTest {
    fn from(test: Test) -> Self {
        Self { statistic: test.statistic(), df: test.degrees_of_freedom(), p_value: test.p_value() }
    }
}

#[derive(Serialize)]
struct Smooth<'a> {
    term: &'a str,
    effective_dof: f64,
    p_value: f64,
}

#[derive(Serialize)]
struct Random<'a> {
    group: &'a str,
    term: &'a str,
    sd: f64,
}

#[derive(Serialize)]
struct Correlation<'a> {
    group: &'a str,
    terms: [&'a str; 2],
    correlation: f64,
}

pub fn of_all<'a>(by: Option<&'a str>, shown: &'a [Shown], seconds: Option<Seconds>) -> Keys<'a> {
    let of_one = |Shown { group, outcome }: &'a Shown| {
        let keys = match outcome {
            Ok(outcome) => of_outcome(outcome),
            Err(problem) => Keys { error: Some(problem), ..Keys::default() },
        };
        Keys { group: by.and(Some(group)), ..keys }
    };
    let keys = match (by, shown) {
        (None, [only]) => of_one(only),
        _ => Keys { by, groups: Some(shown.iter().map(of_one).collect()), ..Keys::default() },
    };
    Keys { seconds, ..keys }
}

fn of_outcome(outcome: &Outcome) -> Keys<'_> {
    let (fit, table) = (&outcome.fit, outcome.fit.table());
    let column = |titles: &[&str]| {
        let (_, values) = table.as_ref()?.columns().find(|(title, _)| titles.contains(title))?;
        Some(values.to_vec())
    };
    let has_deviance = fit.family().is_some() || matches!(fit, AnyFit::Multinomial(_));
    let left_out = |dropped: &Dropped| {
        let mut rows = [&dropped.rows[..], fit.separated_rows()].concat();
        rows.sort_unstable();
        rows
    };
    Keys {
        formula: fit.formula().map(|formula| formula.text()),
        names: table.as_ref().map(|table| table.names().to_vec()),
        coefficients: column(&["estimate", "mean"]),
        std_errors: column(&["std error", "sd"]),
        p_values: column(&["p"]),
        lows: column(&["2.5%"]),
        highs: column(&["97.5%"]),
        nobs: Some(fit.nobs().into()),
        r_squared: fit.r_squared().filter(|_| !has_deviance),
        deviance_explained: fit.r_squared().filter(|_| has_deviance),
        family: fit.family().map(|family| family.to_string()),
        theta: fit.family().and_then(|family| family.theta()),
        classes: match fit {
            AnyFit::Multinomial(fit) => Some(fit.classes()),
            _ => fit.formula().and_then(|formula| formula.classes()),
        },
        digits: fit.digits(),
        dropped_rows: outcome.dropped.as_ref().map(left_out),
        notes: Some(fit.notes().into_iter().chain(outcome.own_note()).collect()),
        ..of_kind(fit)
    }
}

/// The keys that only some kinds of fit have.
fn of_kind(fit: &AnyFit) -> Keys<'_> {
    let of_posterior = |beta: f64, log_evidence: f64| Keys {
        noise_sd: Some(beta.sqrt().recip()),
        log_evidence: Some(log_evidence),
        ..Keys::default()
    };
    let of_penalty = |own: linreg::Penalty, misfit: f64| Keys {
        lambda: Some(own.lambda),
        deviance: fit.family().and(Some(misfit)),
        ..Keys::default()
    };
    match fit {
        AnyFit::Ols(fit) => Keys {
            adj_r_squared: Some(fit.adj_r_squared()),
            noise_sd: Some(fit.residual_std_error()),
            log_likelihood: Some(fit.log_likelihood()),
            deviance: Some(fit.rss()),
            f_test: (!fit.slopes().is_empty()).then(|| fit.overall_f_test().into()),
            ..of_tests(fit)
        },
        AnyFit::Glm(fit) => Keys {
            log_likelihood: Some(fit.log_likelihood()),
            deviance: Some(fit.deviance()),
            null_deviance: Some(fit.null_deviance()),
            aic: Some(fit.aic()),
            dispersion: Some(fit.dispersion()),
            log_evidence: fit.log_evidence(),
            effective_dof: fit.prior_precision().map(|_| fit.effective_dof()),
            infinite: Some(fit.infinite_coefficients()),
            ..of_tests(fit)
        },
        AnyFit::Multinomial(fit) => Keys {
            errors: Some(fit.kind_of_errors()),
            log_likelihood: Some(fit.log_likelihood()),
            deviance: Some(fit.deviance()),
            null_deviance: Some(fit.null_deviance()),
            aic: Some(fit.aic()),
            effective_dof: fit.prior_precision().map(|_| fit.effective_dof()),
            infinite: Some(fit.infinite_coefficients()),
            ..Keys::default()
        },
        AnyFit::Additive(fit) => of_additive(fit),
        AnyFit::Bayesian(fit) => of_posterior(fit.beta(), fit.log_evidence()),
        AnyFit::GaussianProcess(fit) => of_posterior(fit.beta(), fit.log_evidence()),
        AnyFit::Quantile(fit) => {
            Keys { quantile: Some(fit.quantile()), loss: Some(fit.total_loss()), ..of_tests(fit) }
        }
        AnyFit::Huber(fit) => Keys { noise_sd: Some(fit.scale()), ..of_tests(fit) },
        AnyFit::Mm(fit) => Keys { noise_sd: Some(fit.scale()), ..of_tests(fit) },
        AnyFit::Ridge(fit) => of_penalty(fit.penalty(), fit.rss()),
        AnyFit::Lasso(fit) => of_penalty(fit.penalty(), fit.rss()),
        AnyFit::ElasticNet(fit) => of_penalty(fit.penalty(), fit.rss()),
        _ => Keys::default(),
    }
}

/// The keys that say how a fit's coefficients are tested.
fn of_tests<E: Inferential>(fit: &Fit<E>) -> Keys<'_> {
    Keys {
        errors: Some(fit.kind_of_errors()),
        df_residual: Some(fit.df_residual().into()),
        ..Keys::default()
    }
}

fn of_additive(fit: &AdditiveFit) -> Keys<'_> {
    let smooths = fit.smooths().iter().map(|own| Smooth {
        term: &own.term,
        effective_dof: own.effective_dof,
        p_value: own.p_value,
    });
    let (mut random, mut correlations) = (Vec::new(), Vec::new());
    for RandomSummary { group, effects, std_devs, correlations: among, .. } in fit.random_terms() {
        for (j, (term, &sd)) in effects.iter().zip(std_devs).enumerate() {
            random.push(Random { group, term, sd });
            correlations.extend((0..j).map(|i| Correlation {
                group,
                terms: [&effects[i], term],
                correlation: among[(i, j)],
            }));
        }
    }
    Keys {
        smooths: Some(Vec::from_iter(smooths)).filter(|own| !own.is_empty()),
        random: Some(random).filter(|own| !own.is_empty()),
        correlations: Some(correlations).filter(|own| !own.is_empty()),
        effective_dof: Some(fit.effective_dof()),
        df_residual: Some(fit.df_residual().into()),
        noise_sd: fit.family().is_none().then(|| fit.noise_sd()),
        dispersion: fit.family().map(|_| fit.dispersion()),
        log_likelihood: Some(fit.log_likelihood()),
        deviance: Some(fit.family().map_or(-2.0 * fit.log_likelihood(), |_| fit.rss())),
        log_evidence: Some(fit.log_evidence()),
        ..Keys::default()
    }
}

pub fn write(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, value).map_err(std::io::Error::from)?;
    Ok(writeln!(out)?)
}
