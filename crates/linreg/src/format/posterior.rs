//! The records of priors and posteriors.

use std::sync::{Arc, OnceLock};

use linreg_core::Matrix;
use linreg_engine::data::RowCopy;
use serde::{Deserialize, Serialize};

use super::fit::SavedDetails;
use super::record::{DdRecord, Record, is_square, records, serde_by_record};
use super::summary::{ShapeRecord, SummaryRecord, TallyRecord};
use crate::fit::Predictor;
use crate::fit::options::Options;
use crate::models::bayesian::conditional::ScaledPrior;
use crate::models::bayesian::evidence::{Evidence, NoiseRule};
use crate::models::bayesian::observations::{Observations, Retained};
use crate::models::bayesian::posterior::PosteriorState;
use crate::models::bayesian::prior::{GeneralPrior, NoiseKind, PriorKind};
use crate::models::bayesian::problem::Settled;
use crate::models::{BayesianDetails, BayesianOptions, EvidenceParts, Noise, Prior};
use crate::quadratic::covariance_root::{CovarianceRoot, LowRank};
use crate::quadratic::loadings::Loadings;

records! {
    struct GeneralPriorRecord for GeneralPrior {
        mean: Vec<f64>,
        root: Matrix,
        precision: Matrix<DdRecord>,
    } if |prior| is_square(&prior.root, prior.mean.len()) && is_square(&prior.precision, prior.mean.len());

    enum PriorKindRecord for PriorKind {
        ByEvidence,
        Isotropic(alpha: f64),
        Ard,
        Independent(alphas: Vec<f64>),
        Gaussian(prior: GeneralPriorRecord),
    };

    struct PriorRecord for Prior { shape: PriorKindRecord, chosen_standardized: Option<bool>, #[serde(default)] smooths_splines: bool, };

    enum NoiseRecord for NoiseKind { ByEvidence, Known(beta: f64), Residual, Gamma { shape: f64, rate: f64 }, };

    struct BayesianRecord for BayesianOptions {
        prior: PriorRecord,
        noise: NoiseRecord,
        covers_intercept: bool,
        standardize: Option<bool>,
    };

    struct RowCopyRecord for RowCopy {
        x: Vec<f64>,
        y: Vec<f64>,
        weights: Vec<f64>,
        has_sigmas: bool,
        is_expanded: bool,
    } if |rows| rows.weights.len() == rows.y.len();

    enum RetainedRecord for Retained { Nothing, Rows(rows: RowCopyRecord), Summary(summary: SummaryRecord), };

    struct ObservationsRecord for Observations {
        held: RetainedRecord,
        shape: ShapeRecord,
        tally: TallyRecord,
        fingerprint: u64,
    };

    enum LoadingsRecord for Loadings { Diagonal(scales: Vec<f64>), Full(matrix: Matrix), };

    struct LowRankRecord for LowRank {
        loadings: LoadingsRecord,
        directions: Matrix,
        scales: Vec<f64>,
        rest: f64,
        level: f64,
    };

    struct ScaledPriorRecord for ScaledPrior {
        loadings: LoadingsRecord,
        mean: Vec<f64>,
        general: Option<GeneralPriorRecord>,
    };

    enum NoiseRuleRecord for NoiseRule { Fixed(beta: f64), Free { limit: f64 }, Gamma { shape: f64, rate: f64 }, };

    struct EvidenceRecord for Evidence { count: f64, rule: NoiseRuleRecord, };

    struct SettledRecord for Settled {
        stated: PriorRecord,
        prior: ScaledPriorRecord,
        lambda: f64,
        evidence: EvidenceRecord,
        beta: f64,
        is_stopped: bool,
    };

    struct EvidencePartsRecord for EvidenceParts { total: f64, best_fit: f64, log_occam_factor: f64, };
}
serde_by_record!(Prior: PriorRecord, Noise: NoiseRecord, EvidenceParts: EvidencePartsRecord);

impl Record<Noise> for NoiseRecord {
    fn of(noise: &Noise) -> Self {
        Record::of(&noise.0)
    }

    fn restore(self) -> Option<Noise> {
        Record::restore(self).map(Noise)
    }
}

#[derive(Serialize, Deserialize)]
pub enum CovarianceRootRecord {
    Dense(Matrix),
    LowRank(LowRankRecord),
}

impl Record<CovarianceRoot> for CovarianceRootRecord {
    fn of(root: &CovarianceRoot) -> Self {
        match root {
            CovarianceRoot::Dense(root) => Self::Dense(root.clone()),
            CovarianceRoot::LowRank(root) => Self::LowRank(Record::of(root)),
            CovarianceRoot::Widened(..) => {
                unreachable!("only intervals are widened, and they are not saved")
            }
        }
    }

    fn restore(self) -> Option<CovarianceRoot> {
        match self {
            Self::Dense(root) => Some(CovarianceRoot::Dense(root)),
            Self::LowRank(root) => root.restore().map(CovarianceRoot::LowRank),
        }
    }
}

/// A posterior's assumptions and observations, and what the evidence chose from them. The choice is
/// kept so that a later change to the search cannot move a saved posterior.
#[derive(Serialize, Deserialize)]
pub struct PosteriorRecord {
    assumptions: BayesianRecord,
    seen: ObservationsRecord,
    settled: SettledRecord,
    #[serde(rename = "spread")]
    covariance_root: CovarianceRootRecord,
    evidence: EvidencePartsRecord,
}

fn are_observations(seen: &Observations, options: &Options) -> bool {
    let features = options.features();
    let is_held = match &seen.held {
        Retained::Nothing => seen.tally.rows == 0,
        Retained::Rows(rows) => {
            let width = if rows.is_expanded { features } else { options.inputs };
            rows.y.len().checked_mul(width) == Some(rows.x.len()) && rows.y.len() <= features
        }
        Retained::Summary(summary) => {
            (summary.shape.features, summary.shape.targets) == (features, 1)
        }
    };
    is_held && seen.shape.features == features
}

impl SavedDetails for BayesianDetails {
    const KIND: &'static str = "Posterior";
    type Record = PosteriorRecord;

    fn record(&self) -> PosteriorRecord {
        let PosteriorState { assumptions, seen, settled, covariance_root, evidence, .. } = &*self.0;
        PosteriorRecord {
            assumptions: Record::of(assumptions),
            seen: Record::of(seen),
            settled: Record::of(settled),
            covariance_root: Record::of(covariance_root),
            evidence: Record::of(evidence),
        }
    }

    fn restore(record: PosteriorRecord, predictor: &Predictor) -> Option<Self> {
        let (options, sample) = (predictor.options(), predictor.sample());
        let assumptions: BayesianOptions = record.assumptions.restore()?;
        let seen = record.seen.restore().filter(|seen| are_observations(seen, options))?;
        // Another CPU may scale the copied rows differently, so convert to the saved units.
        let units =
            (0..sample.means.len()).map(|j| sample.unit(j)).chain([predictor.estimate.unit()]);
        let state = PosteriorState {
            root: Arc::new(seen.root(sample.intercept, options).ok()?.in_units(units)),
            assumptions,
            seen,
            settled: record.settled.restore()?,
            covariance_root: record.covariance_root.restore()?,
            evidence: record.evidence.restore()?,
            intervals: OnceLock::new(),
        };
        is_posterior(&state, predictor).then(|| Self(Arc::new(state)))
    }
}

/// Whether the parts of a posterior have the sizes that its predictor implies.
fn is_posterior(state: &PosteriorState, predictor: &Predictor) -> bool {
    let PosteriorState { assumptions, settled, covariance_root, .. } = state;
    let (size, count) = (predictor.estimate.slopes.len() + 1, predictor.coefficients.len());
    let is_prior = |prior: &Prior| match &prior.shape {
        PriorKind::Gaussian(general) => general.mean.len() == count,
        PriorKind::Independent(alphas) => alphas.len() == count,
        _ => true,
    };
    let are_loadings = |loadings: &Loadings| match loadings {
        Loadings::Diagonal(scales) => scales.len() == size,
        Loadings::Full(matrix) => is_square(matrix, size),
    };
    let is_root_consistent = match covariance_root {
        CovarianceRoot::Dense(root) => root.nrows() == size,
        CovarianceRoot::LowRank(low) => {
            are_loadings(&low.loadings) && low.directions.shape() == (size, low.scales.len())
        }
        CovarianceRoot::Widened(..) => false,
    };
    assumptions.intercept(predictor.options().intercept) == predictor.sample().intercept
        && [&assumptions.prior, &settled.stated].into_iter().all(is_prior)
        && settled.prior.general.as_ref().is_none_or(|general| general.mean.len() == count)
        && settled.prior.mean.len() == size
        && are_loadings(&settled.prior.loadings)
        && is_root_consistent
}
