//! The records of generalised linear models and multinomial ones.

use std::sync::Arc;

use linreg_engine::solve::{Estimate, Factorization};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::details::{SandwichRecord, has_errors};
use super::fit::{EstimateRecord, FactorizationRecord, ProvenanceRecord, SavedDetails};
use super::models::CovarianceRecord;
use super::options::OptionsRecord;
use super::record::{Record, records};
use super::summary::TallyRecord;
use crate::fit::{Predictor, Provenance, Shared};
use crate::inference::Sandwich;
use crate::models::glm::{Criterion, Statistics};
use crate::models::multinomial::ClassPrior;
use crate::models::{
    GlmDetails, GlmOptions, MultinomialDetails, MultinomialFit, MultinomialOptions,
};

records! {
    enum CriterionRecord for Criterion { Likelihood, Firth, Posterior(alpha: Option<f64>), };

    struct GlmOptionsRecord for GlmOptions { covariance: Option<CovarianceRecord>, criterion: CriterionRecord, };

    struct StatisticsRecord for Statistics {
        log_likelihood: f64,
        theta_std_error: f64,
        log_evidence: f64,
        effective_dof: f64,
    };

    struct GlmRecord for GlmDetails {
        criterion: CriterionRecord,
        information: (FactorizationRecord, EstimateRecord),
        sandwich: Option<SandwichRecord>,
        statistics: StatisticsRecord,
        least_squares: (EstimateRecord, TallyRecord, Vec<f64>),
        separated: Vec<usize>,
        infinite: Vec<usize>,
        unclustered: Vec<usize>,
    };

    enum PriorRecord for ClassPrior { Flat, Chosen, Given(alpha: f64), };

    struct MultinomialOptionsRecord for MultinomialOptions { covariance: Option<CovarianceRecord>, prior: PriorRecord, };

    struct MultinomialRecord for MultinomialDetails {
        classes: Vec<String>,
        values: Vec<f64>,
        features: SharedRecord,
        information: (FactorizationRecord, EstimateRecord),
        sandwich: Option<SandwichRecord>,
        prior_precision: Option<f64>,
        effective_dof: f64,
        separated: Vec<usize>,
        infinite: Vec<usize>,
    };
}

#[derive(Serialize, Deserialize)]
pub struct SharedRecord(OptionsRecord, ProvenanceRecord);

impl Record<Arc<Shared>> for SharedRecord {
    fn of(shared: &Arc<Shared>) -> Self {
        Self(Record::of(&shared.options), Record::of(&shared.provenance))
    }

    fn restore(self) -> Option<Arc<Shared>> {
        let shared = Shared::new(self.0.restore()?, self.1.restore()?);
        let (options, sample) = (&shared.options, shared.sample());
        let is_sound = options.inputs > 0
            && options.intercept == sample.has_intercept()
            && sample.means.len() == options.features();
        (is_sound && !matches!(shared.provenance, Provenance::Reduced(..))).then_some(shared)
    }
}

/// Whether an information matrix and its companions have the sizes of the predictor's coefficients.
fn suits(
    information: &(Factorization, Estimate),
    sandwich: Option<&Sandwich>,
    infinite: &[usize],
    predictor: &Predictor,
) -> bool {
    let (factorization, estimate) = information;
    [factorization.sample.means.len(), estimate.slopes.len()]
        == [predictor.estimate.slopes.len(); 2]
        && factorization.sample.intercept == predictor.sample().intercept
        && factorization.has_feature_factor()
        && has_errors(factorization, sandwich)
        && predictor.factorization().is_none_or(|own| has_errors(own, None))
        && infinite.iter().all(|&index| index < predictor.coefficients.len())
}

impl SavedDetails for MultinomialDetails {
    const KIND: &'static str = "MultinomialFit";
    type Record = MultinomialRecord;

    fn record(&self) -> MultinomialRecord {
        Record::of(self)
    }

    fn restore(record: MultinomialRecord, predictor: &Predictor) -> Option<Self> {
        record.restore().filter(|details: &Self| {
            let (classes, options) = (details.classes.len(), &details.features.options);
            let width = options.features() + usize::from(options.intercept);
            classes > 1
                && details.values.len() == classes
                && !predictor.sample().has_intercept()
                && predictor.coefficients.len() == (classes - 1) * width
                && suits(
                    &details.information,
                    details.sandwich.as_deref(),
                    &details.infinite,
                    predictor,
                )
        })
    }
}

impl Serialize for MultinomialFit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for MultinomialFit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(deserializer).map(Self)
    }
}

impl SavedDetails for GlmDetails {
    const KIND: &'static str = "GlmFit";
    type Record = GlmRecord;

    fn record(&self) -> GlmRecord {
        Record::of(self)
    }

    fn restore(record: GlmRecord, predictor: &Predictor) -> Option<Self> {
        record.restore().filter(|details: &Self| {
            details.least_squares.0.slopes.len() == predictor.estimate.slopes.len()
                && predictor.options().family.is_some()
                && suits(
                    &details.information,
                    details.sandwich.as_deref(),
                    &details.infinite,
                    predictor,
                )
        })
    }
}
