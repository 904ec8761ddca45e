//! The model that the options ask for.

use anyhow::{Context, Result, bail, ensure};
use linreg::io::Table;
use linreg::kernel::Matern52;
use linreg::{
    Additive, AnyModel, Bayesian, Covariance, ElasticNet, GaussianProcess, Glm, Huber, Lasso,
    Missing, Mm, Multinomial, Nnls, Ols, Pcr, Quantile, Ridge,
};

use crate::arguments::{
    ErrorArguments, ErrorsKind, FitArguments, Format, ModelArguments, ModelKind,
};
use crate::family;
use crate::printing::NO_TABLE;

/// The model that fits a formula with smooths or random effects, where `asked` is the option.
pub fn for_strengths(asked: ModelKind) -> Result<ModelKind> {
    let suits = matches!(asked, ModelKind::Ols | ModelKind::Bayes | ModelKind::Additive);
    ensure!(suits, "smooths and random effects have a model of their own; leave --model out");
    Ok(ModelKind::Additive)
}

/// Refuses an option that does not apply to the model.
pub fn check(arguments: &FitArguments) -> Result<()> {
    use ModelKind::{Additive, Bayes, ElasticNet, Lasso, Ols, Pcr, Ridge};
    let (model, errors) = (&arguments.model, &arguments.errors);
    let rules: [(&str, bool, &[ModelKind]); 10] = [
        ("--ml", model.ml, &[Additive]),
        ("--lambda", model.lambda.is_some(), &[Ridge, Lasso, ElasticNet]),
        ("--l1-ratio", model.l1_ratio.is_some(), &[ElasticNet]),
        ("--components", model.components.is_some(), &[Pcr]),
        ("--quantile", model.quantile.is_some(), &[ModelKind::Quantile]),
        ("--resamples", model.resamples.is_some(), &[ModelKind::Quantile]),
        ("--seed", model.seed.is_some(), &[ModelKind::Quantile, ModelKind::Mm]),
        ("--standardize", model.standardize.is_some(), &[Ridge, Lasso, ElasticNet, Bayes, Pcr]),
        ("--errors", errors.errors.is_some(), &[Ols]),
        ("--cluster", !errors.cluster.is_empty(), &[Ols]),
    ];
    for (option, is_given, kinds) in rules {
        let names = kinds.iter().filter_map(clap::ValueEnum::to_possible_value);
        let names: Vec<String> = names.map(|value| value.get_name().to_owned()).collect();
        let applies = !is_given || kinds.contains(&model.kind);
        ensure!(
            applies || model.kind != Additive,
            "{option} does not apply to smooths and random effects"
        );
        ensure!(applies, "{option} applies only to --model {}", names.join(", "));
    }
    family::check(arguments)?;
    ensure!(model.kind != Pcr || model.components.is_some(), "--model pcr needs --components");
    let uses_seed = model.kind != ModelKind::Quantile || model.resamples.is_some();
    ensure!(
        model.seed.is_none() || uses_seed,
        "--seed applies to a quantile only with --resamples"
    );
    let has_no_table = matches!(arguments.printing.format, Format::Text | Format::Json);
    ensure!(model.kind != ModelKind::Gp || has_no_table, NO_TABLE);
    ensure!(errors.cluster.len() <= 2, "--cluster takes one column or two");
    let has_lags = errors.errors == Some(ErrorsKind::NeweyWest);
    ensure!(errors.lags.is_none() || has_lags, "--lags applies only to --errors newey-west");
    Ok(())
}

/// The option that makes the fit need all its rows at once, and not only their sums, if any does.
pub fn needs_rows(arguments: &FitArguments) -> Option<&'static str> {
    use ModelKind::{ElasticNet, Gp, Lasso, Ridge};
    let FitArguments { model, errors, weights, .. } = arguments;
    let is_penalised = matches!(model.kind, Ridge | Lasso | ElasticNet);
    let reasons = [
        (model.kind == Gp, "--model gp"),
        (!arguments.family.is_gaussian(), "--family"),
        (model.kind == ModelKind::Quantile, "--model quantile"),
        (model.kind == ModelKind::Huber, "--model huber"),
        (model.kind == ModelKind::Mm, "--model mm"),
        (is_penalised && model.lambda.is_none(), "a penalty with no --lambda"),
        (errors.errors.is_some_and(|kind| kind != ErrorsKind::Classical), "--errors"),
        (!errors.cluster.is_empty(), "--cluster"),
        (weights.sampling_weights.is_some(), "--sampling-weights"),
        (arguments.by.is_some(), "--by"),
        (arguments.report.is_some(), "--report"),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}

/// The model, with no formula yet.
pub fn build(arguments: &FitArguments, covariance: Option<Covariance>) -> Result<AnyModel> {
    let ModelArguments { kind, lambda, l1_ratio, components, standardize, ml, .. } =
        arguments.model;
    macro_rules! standardized {
        ($model:expr) => {
            standardize.into_iter().fold($model, |model, own| model.standardize(own)).into()
        };
    }
    let (family, is_multinomial) = (arguments.family.family(), arguments.family.is_multinomial());
    macro_rules! penalised {
        ($model:expr) => {
            standardized!(family.into_iter().fold($model, |model, own| model.family(own)))
        };
    }
    let ratio = l1_ratio.unwrap_or(0.5);
    let model: AnyModel = match kind {
        ModelKind::Bayes if is_multinomial => Multinomial::new().bayesian().into(),
        _ if is_multinomial => {
            covariance.into_iter().fold(Multinomial::new(), Multinomial::covariance).into()
        }
        ModelKind::Bayes if let Some(family) = family => Glm::new(family).bayesian().into(),
        ModelKind::Ols if let Some(family) = family => {
            let model = covariance.into_iter().fold(Glm::new(family), Glm::covariance);
            if arguments.family.firth { model.firth() } else { model }.into()
        }
        ModelKind::Ols => covariance.into_iter().fold(Ols::new(), Ols::covariance).into(),
        ModelKind::Ridge => penalised!(lambda.map_or_else(Ridge::auto, Ridge::new)),
        ModelKind::Lasso => penalised!(lambda.map_or_else(Lasso::auto, Lasso::new)),
        ModelKind::ElasticNet => penalised!(match lambda {
            Some(lambda) => ElasticNet::new(lambda, ratio),
            None => ElasticNet::auto(ratio),
        }),
        ModelKind::Bayes => standardized!(Bayesian::new()),
        ModelKind::Additive => {
            let model = family.into_iter().fold(Additive::new(), Additive::family);
            if ml { model.maximum_likelihood() } else { model }.into()
        }
        ModelKind::Pcr => standardized!(Pcr::new(components.unwrap_or(0))),
        ModelKind::Gp => GaussianProcess::new(Matern52::new(1.0, 1.0)).into(),
        ModelKind::Nnls => Nnls::new().into(),
        ModelKind::Quantile => quantile(&arguments.model).into(),
        ModelKind::Huber => Huber::new().into(),
        ModelKind::Mm => arguments.model.seed.into_iter().fold(Mm::new(), Mm::seed).into(),
    };
    Ok(model.missing(missing(arguments.drop_missing)).backend(backend(&arguments.model)?))
}

fn quantile(&ModelArguments { quantile, resamples, seed, .. }: &ModelArguments) -> Quantile {
    let model = Quantile::new(quantile.unwrap_or(0.5));
    match resamples {
        Some(resamples) => model.bootstrap_errors(resamples, seed.unwrap_or(0)),
        None => model,
    }
}

pub fn missing(drops: bool) -> Missing {
    if drops { Missing::Drop } else { Missing::Error }
}

pub fn backend(arguments: &ModelArguments) -> Result<linreg::backend::Backend> {
    let all = linreg::backend::available();
    let names: Vec<&str> = all.iter().map(|backend| backend.name()).collect();
    let wanted = arguments.backend.as_deref().unwrap_or(names[0]);
    let is_wanted =
        |name: &&str| name.split('+').chain([*name]).any(|own| own.eq_ignore_ascii_case(wanted));
    let place = names.iter().position(is_wanted);
    let place = place.with_context(|| {
        format!("there is no backend {wanted:?} in this build; expected {}", names.join(" or "))
    })?;
    Ok(all[place].clone())
}

/// The lags of Newey–West errors in a fit to so many `observations`, or 0 for other errors.
pub fn lags(arguments: &ErrorArguments, observations: usize) -> usize {
    let default = (4.0 * (observations as f64 / 100.0).powf(2.0 / 9.0)) as usize;
    if arguments.errors == Some(ErrorsKind::NeweyWest) {
        arguments.lags.unwrap_or(default)
    } else {
        0
    }
}

/// The covariance that the options ask for, in a fit to `table`.
pub fn covariance(
    arguments: &ErrorArguments,
    table: &Table,
    lags: usize,
) -> Result<Option<Covariance>> {
    Ok(Some(match (&arguments.cluster[..], arguments.errors) {
        ([], None) => return Ok(None),
        ([], Some(ErrorsKind::Classical)) => Covariance::Classical,
        ([], Some(ErrorsKind::Hc0)) => Covariance::Hc0,
        ([], Some(ErrorsKind::Hc1)) => Covariance::Hc1,
        ([], Some(ErrorsKind::Hc2)) => Covariance::Hc2,
        ([], Some(ErrorsKind::Hc3)) => Covariance::Hc3,
        ([], Some(ErrorsKind::NeweyWest)) => Covariance::newey_west(lags),
        ([only], _) => Covariance::cluster(table.column(only)?),
        ([first, second], _) => {
            Covariance::two_way_cluster(table.column(first)?, table.column(second)?)
        }
        _ => bail!("--cluster takes one column or two"),
    }))
}
