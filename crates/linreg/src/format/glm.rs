//! The records of generalised linear models.

use super::details::{SandwichRecord, has_errors};
use super::fit::{EstimateRecord, FactorizationRecord, SavedDetails};
use super::models::CovarianceRecord;
use super::record::{Record, records};
use super::summary::TallyRecord;
use crate::fit::Predictor;
use crate::models::glm::{Criterion, Statistics};
use crate::models::{GlmDetails, GlmOptions};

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
}

impl SavedDetails for GlmDetails {
    const KIND: &'static str = "GlmFit";
    type Record = GlmRecord;

    fn record(&self) -> GlmRecord {
        Record::of(self)
    }

    fn restore(record: GlmRecord, predictor: &Predictor) -> Option<Self> {
        record.restore().filter(|details: &Self| {
            let (factorization, estimate) = &*details.information;
            let widths =
                [&factorization.sample.means, &estimate.slopes, &details.least_squares.0.slopes]
                    .map(Vec::len);
            widths == [predictor.estimate.slopes.len(); 3]
                && predictor.options().family.is_some()
                && factorization.sample.intercept == predictor.sample().intercept
                && factorization.has_feature_factor()
                && has_errors(factorization, details.sandwich.as_deref())
                && predictor.factorization().is_none_or(|own| has_errors(own, None))
                && details.infinite.iter().all(|&index| index < predictor.coefficients.len())
        })
    }
}
