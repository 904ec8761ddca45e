//! From a job's rows to their classes, and from the maximum to a fit.

use std::sync::Arc;

use linreg_core::{Error, Result, WeightKind};
use linreg_engine::data::Dataset;
use linreg_engine::num::Unit;
use linreg_engine::solve::{Estimate, Factorization, Moments, Sample, Solution};

use super::maximum::{Contest, Maximum};
use super::objective::Observations;
use super::{ClassPrior, MultinomialDetails, MultinomialOptions};
use crate::family::Family;
use crate::fit::{Fit, InputNames, Job, Options, Predictor, Provenance, Shared};
use crate::inference::Covariance;
use crate::{check, limits};

const MAX_CLASSES: usize = 100;

impl MultinomialOptions {
    pub(super) fn fit_job(&self, job: &Job<'_>) -> Result<Fit<MultinomialDetails>> {
        let (given, options) = (job.rows("a multinomial model")?, job.options);
        Family::check_weights(given.weight_kind())?;
        check::not_sampling(given.weight_kind().filter(|_| self.prior != ClassPrior::Flat))?;
        if given.offsets(0..1).is_some() {
            return Err(Error::Unsuitable {
                argument: "an offset",
                problem: "has no meaning for several classes",
            });
        }
        let (summary, usable) = (job.summary()?, given.usable_rows()?);
        let features = summary.solve(job.least_squares(), Some(given))?.factorization;
        let dataset = given.pick(&usable);
        let (values, observed) = classes_of(&dataset)?;
        limits::check_summary((values.len() - 1) * (dataset.features() + 1))?;
        let [_, weights] = dataset.targets_and_precisions(0..dataset.nrows(), Unit::ONE);
        let source_rows = usable.iter().max().map_or(0, |last| last + 1);
        limits::check_copy(source_rows, values.len() * (values.len() + 4))?;
        let (sample, classes) = (&features.sample, values.len());
        let rows = Observations {
            dataset,
            options,
            sample,
            classes,
            observed: &observed,
            weights: &weights,
            source_rows,
        };

        let lead = |rival: usize| {
            rows.basis(|row, class| f64::from(class == observed[row]) - f64::from(class == rival))
        };
        let (leads, none) =
            (Vec::from_iter((0..classes).map(lead)), vec![false; observed.len() * classes]);
        let mut contest = Contest::new(rows, &leads, &none)?;
        let default =
            (dataset.weight_kind() == Some(WeightKind::Sampling)).then_some(&Covariance::Hc1);
        let robust = self
            .covariance
            .as_ref()
            .or(default)
            .filter(|&kind| *kind != Covariance::Classical && !job.is_trial);
        let (maximum, prior) = match self.prior {
            ClassPrior::Flat => (contest.maximum(robust)?, None),
            prior => {
                let moments = Moments::of(&summary.sums, summary.shape.clone(), sample.intercept);
                contest.posterior_mode(prior, &moments).map(|(mode, prior)| (mode, Some(prior)))?
            }
        };

        let names = options.formula().and_then(|formula| formula.classes());
        let name = |&value: &f64| {
            names
                .and_then(|own| own.get(value as usize))
                .cloned()
                .unwrap_or_else(|| value.to_string())
        };
        let classes = Vec::from_iter(values.iter().map(name));
        let (kept, separated): (Vec<usize>, Vec<usize>) =
            (0..usable.len()).partition(|&row| rows.has_rival(&maximum.is_ruled_out, row));
        let Maximum {
            estimate,
            information: Solution { factorization: mut information, mut estimates, .. },
            sandwich,
            ..
        } = maximum;
        information.sample.tally = rows.tally(&kept);
        maximum.separated.mark(&mut information);
        let joint = Sample {
            nrows: given.nrows() + job.dropped.len() - separated.len(),
            tally: information.sample.tally,
            weight_kind: dataset.weight_kind(),
            route: information.sample.route,
            ..contest.factorization.sample.clone()
        };
        let null_deviance = rows.null_deviance() / joint.root_unit().squared();
        let details = MultinomialDetails {
            effective_dof: prior.map_or(contest.factorization.parameters() as f64, |(_, dof)| dof),
            information: Arc::new((information, estimates.swap_remove(0))),
            sandwich: sandwich.map(Arc::new),
            prior_precision: prior.map(|(alpha, _)| alpha),
            separated: separated.into_iter().map(|row| usable[row]).collect(),
            infinite: maximum.separated.infinite,
            features: Shared::new(
                options.clone(),
                match prior {
                    Some(_) => Provenance::Unfactored(features.sample.clone()),
                    None => Provenance::Factored(features.clone()),
                },
            ),
            classes,
            values,
        };
        let provenance = match prior {
            Some(_) => Provenance::Unfactored(joint),
            None => Provenance::Factored(Factorization { sample: joint, ..contest.factorization }),
        };
        let shared = Shared::new(joint_options(options, &details.classes), provenance);
        Ok(Predictor::new(shared, Estimate { total: null_deviance, ..estimate })?.with(details))
    }
}

/// The distinct targets in order, and the place of each row's among them.
fn classes_of(dataset: &Dataset<'_>) -> Result<(Vec<f64>, Vec<usize>)> {
    let targets = Vec::from_iter(dataset.first_targets().map(|target| target + 0.0));
    if let Some(row) = targets.iter().position(|target| target.fract() != 0.0) {
        let (value, row) = (targets[row], dataset.x().source_row(row));
        return Err(Error::BadEntry {
            argument: "y",
            row,
            column: 0,
            value,
            expected: "a label or a whole number, as a class",
        });
    }
    let mut values = targets.clone();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    check::count(
        "the number of classes",
        values.len(),
        2..=MAX_CLASSES,
        "among the rows that are used",
    )?;
    let observed =
        targets.iter().map(|&target| values.partition_point(|&own| own < target)).collect();
    Ok((values, observed))
}

/// The options of a linear model whose columns are the joint basis's functions.
fn joint_options(options: &Options, classes: &[String]) -> Options {
    let names = &options.coefficient_names(options.features());
    let joint = classes[1..]
        .iter()
        .flat_map(|class| names.iter().map(move |name| format!("{class}:{name}")));
    Options {
        names: InputNames::new(joint),
        inputs: names.len() * (classes.len() - 1),
        intercept: false,
        missing: options.missing,
        engine: options.engine.clone(),
        takes_classes: true,
        ..Options::default()
    }
}
