//! What each kind of fit predicts of a new row: a mean, intervals, or each class's probability.

use linreg::{AnyFit, DesignMatrix, Error, Result};

const INTERVALS: [&str; 5] = ["mean", "mean_low", "mean_high", "low", "high"];

/// What is known of the noise of each new row.
pub enum NewNoise {
    Fitted,
    Weights(Vec<f64>),
    Sigmas(Vec<f64>),
}

/// The names of the values that these fits give a row.
pub fn columns<'a>(fits: impl Iterator<Item = &'a AnyFit>) -> Vec<String> {
    let (mut classes, mut count) = (Vec::new(), INTERVALS.len());
    for fit in fits {
        match fit {
            AnyFit::Multinomial(fit) => {
                let new = Vec::from_iter(
                    fit.classes()
                        .iter()
                        .map(|class| of_class(class))
                        .filter(|own| !classes.contains(own)),
                );
                classes.extend(new);
            }
            AnyFit::Ols(_)
            | AnyFit::Glm(_)
            | AnyFit::Bayesian(_)
            | AnyFit::Additive(_)
            | AnyFit::GaussianProcess(_)
            | AnyFit::Huber(_)
            | AnyFit::Mm(_) => {}
            // A quantile has an interval of its own, but none for a new observation.
            AnyFit::Quantile(_) => count = count.min(3),
            _ => count = 1,
        }
    }
    if classes.is_empty() {
        INTERVALS[..count].iter().map(|&name| name.to_owned()).collect()
    } else {
        classes
    }
}

fn of_class(class: &str) -> String {
    format!("mean[{class}]")
}

/// The values of the `columns` at each row of `x` in turn, with NaN for any that is undefined.
pub fn values<A>(
    fit: &AnyFit,
    x: &impl DesignMatrix<A>,
    columns: &[String],
    level: f64,
    noise: &NewNoise,
) -> Result<Vec<f64>> {
    if let AnyFit::Multinomial(fit) = fit {
        let places = Vec::from_iter(
            columns.iter().map(|name| fit.classes().iter().position(|own| of_class(own) == *name)),
        );
        let probabilities = fit.probabilities(x)?.transpose();
        // A class that a group never had has no probability there.
        let of_row = |row: &[f64]| {
            Vec::from_iter(places.iter().map(|place| place.map_or(0.0 * row[0], |k| row[k])))
        };
        return Ok(probabilities.columns().flat_map(of_row).collect());
    }
    Ok(with_intervals(fit, x, level, noise)?
        .iter()
        .flat_map(|row| &row[..columns.len().min(row.len())])
        .copied()
        .collect())
}

/// The mean of each row, the ends of its interval, and those of a new observation's.
pub fn with_intervals<A>(
    fit: &AnyFit,
    x: &impl DesignMatrix<A>,
    level: f64,
    noise: &NewNoise,
) -> Result<Vec<[f64; 5]>> {
    let mut all = Vec::from_iter(
        fit.predict(x)?.into_iter().map(|mean| [mean, f64::NAN, f64::NAN, f64::NAN, f64::NAN]),
    );
    let mut set = |row: usize, intervals: [Result<(f64, f64)>; 2]| {
        let [of_mean, of_new] = intervals
            .map(|own| own.ok().filter(|_| !all[row][0].is_nan()).unwrap_or((f64::NAN, f64::NAN)));
        all[row][1..].copy_from_slice(&[of_mean.0, of_mean.1, of_new.0, of_new.1]);
    };
    if fit.family().is_some() {
        for (row, own) in fit.mean_predictive(x)?.into_iter().flatten().enumerate() {
            let own = match noise {
                NewNoise::Fitted => own,
                NewNoise::Weights(weights) => own.with_weight(weights[row]),
                NewNoise::Sigmas(_) => {
                    return Err(Error::Unsuitable {
                        argument: "--sigmas",
                        problem: "does not suit a family; pass --weights",
                    });
                }
            };
            set(row, [own.mean_interval(level), own.interval(level)]);
        }
        return Ok(all);
    }
    for (row, own) in fit.predictive(x)?.into_iter().flatten().enumerate() {
        let own = match noise {
            NewNoise::Fitted => own,
            NewNoise::Weights(weights) => own.with_weight(weights[row]),
            NewNoise::Sigmas(sigmas) => own.with_sigma(sigmas[row]),
        };
        set(row, [own.mean_interval(level), own.interval(level)]);
    }
    Ok(all)
}
