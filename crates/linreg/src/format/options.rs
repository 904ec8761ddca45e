//! The record of the options that all models share. The saved backend is used only if it is
//! available on loading, and the instruction set is not saved.

use linreg_core::Missing;
use linreg_engine::solve::Aliasing;
use serde::{Deserialize, Serialize};

use super::basis::{BasisRecord, prepared};
use super::migration;
use super::record::{Record, records};
use crate::backend;
use crate::basis::terms::unseen::Unseen;
use crate::family::{Distribution, Family, Link};
use crate::fit::coverage::{Coverage, Watched};
use crate::fit::names::InputNames;
use crate::fit::options::Options;
use crate::limits::{self, MAX_COEFFICIENTS};

records! {
    enum AliasingRecord for Aliasing { Smallest, DropLater, };

    enum LinkRecord for Link { Logit, Probit, Cloglog, Log, Identity, Inverse, };

    enum DistributionRecord for Distribution {
        Binomial,
        Poisson,
        NegativeBinomial { theta: f64, is_estimated: bool },
        Gamma,
        Tweedie { power: f64 },
    };

    struct FamilyRecord for Family { distribution: DistributionRecord, link: LinkRecord, is_quasi: bool, };

    enum UnseenRecord for Unseen { Error, Nan, Average, };

    struct WatchedRecord for Watched {
        input: usize,
        low: f64,
        high: f64,
        values: Vec<f64>,
        strays: f64,
        weighted_strays: f64,
    };

    struct CoverageRecord for Coverage { rows: f64, by_chance: f64, ranges: Vec<WatchedRecord>, };
}

#[derive(Serialize, Deserialize)]
pub struct OptionsRecord {
    basis: Option<BasisRecord>,
    inputs: usize,
    names: Option<Vec<String>>,
    columns: Option<Vec<String>>,
    intercept: bool,
    missing: Missing,
    backend: String,
    coverage: Option<CoverageRecord>,
    aliasing: Option<AliasingRecord>,
    unseen: Option<UnseenRecord>,
    #[serde(default)]
    takes_strengths: bool,
    #[serde(default)]
    family: Option<FamilyRecord>,
    #[serde(default)]
    takes_classes: bool,
}

impl Record<Options> for OptionsRecord {
    fn of(options: &Options) -> Self {
        Self {
            basis: Record::of(&options.basis),
            inputs: options.inputs,
            names: Record::of(&options.names.0),
            columns: Record::of(&options.columns),
            intercept: options.intercept,
            missing: options.missing,
            backend: options.engine.backend.name().to_owned(),
            coverage: Some(Record::of(&options.coverage)),
            aliasing: Some(Record::of(&options.aliasing)),
            unseen: Some(Record::of(&options.unseen)),
            takes_strengths: options.takes_strengths,
            family: Record::of(&options.family),
            takes_classes: options.takes_classes,
        }
    }

    fn restore(self) -> Option<Options> {
        let Self { inputs, intercept, takes_strengths, .. } = self;
        let mut options = Options { inputs, intercept, takes_strengths, ..Options::default() };
        options.names = InputNames(self.names.restore()?);
        options.basis = self.basis.restore()?;
        options.columns = self.columns.restore()?;
        options.missing = self.missing;
        options.family = self.family.restore()?;
        options.takes_classes = self.takes_classes;
        options.aliasing = self.aliasing.and_then(Record::restore).unwrap_or_default();
        options.unseen = self.unseen.and_then(Record::restore).unwrap_or_default();
        if let Some(backend) =
            backend::available().into_iter().find(|own| own.name() == self.backend)
        {
            options.engine.backend = backend;
        }
        if inputs == 0 {
            return Some(options);
        }
        (inputs <= MAX_COEFFICIENTS).then_some(())?;
        options.names.check_length(inputs).ok()?;
        migration::code_terms(&mut options)?;
        if let Some(basis) = &mut options.basis {
            *basis = prepared(basis, inputs)?;
        }
        options.coverage = match self.coverage {
            Some(coverage) => coverage.restore()?,
            None => migration::coverage_from_now_on(&options),
        };
        let is_sound = options.coverage.ranges.iter().all(|range| range.input < inputs)
            && options.columns.as_ref().is_none_or(|columns| columns.len() == inputs)
            && options.family.is_none_or(|family| family.check().is_ok())
            && limits::check_fit(0, options.features(), intercept, 1).is_ok();
        is_sound.then_some(options)
    }
}
