//! The records of each model's details: what its fit holds beyond the predictor.

use linreg_core::Matrix;
use linreg_engine::solve::Factorization;
use serde::{Deserialize, Serialize};

use super::fit::{EstimateRecord, FactorizationRecord, SavedDetails};
use super::record::{Code, DdRecord, Record, is_square, records, serde_by_record};
use crate::fit::{Estimator, Predictor};
use crate::inference::sandwich::Sandwich;
use crate::models::lms::scales::RunningMoments;
use crate::models::lms::{Order, RateRule, Schedule};
use crate::models::{
    L1, L2, LmsDetails, LmsOptions, MEstimatorDetails, MinkowskiDetails, Mixed, NnlsOptions,
    OlsDetails, PcrDetails, PenalisedDetails, Penalty,
};
use crate::resample::{Curve, Score};

records! {
    struct SandwichRecord for Sandwich {
        kind: String,
        meat: Matrix,
        axes: Option<Matrix>,
        floor: f64,
        df: f64,
        lone_rows: Vec<(usize, Vec<f64>)>,
    };

    struct OlsRecord for OlsDetails {
        sandwich: Option<SandwichRecord>,
        #[serde(default)]
        sketch: Vec<f64>,
        #[serde(default)]
        unclustered: Vec<usize>,
    };

    struct PenaltyRecord for Penalty {
        lambda: f64,
        is_standardized: bool,
        scales_target: bool,
        covers_intercept: bool,
        #[serde(default)]
        line_share: Option<f64>,
        factors: Option<Vec<f64>>,
    };

    struct ScoreRecord for Score { error: f64, std_error: f64, fold_errors: Vec<f64>, roots: (f64, f64), };

    struct CurveRecord for Curve {
        lambdas: Vec<f64>,
        scores: Vec<ScoreRecord>,
    } if |curve| !curve.lambdas.is_empty() && curve.lambdas.len() == curve.scores.len();

    struct PcrRecord for PcrDetails {
        values: Vec<f64>,
        exponent = unit: i32,
        loadings: Matrix,
        is_standardized: bool,
    };

    struct MinkowskiRecord for MinkowskiDetails { q: f64, loss: f64, has_ties: bool, };

    struct MEstimatorRecord for MEstimatorDetails {
        name: String,
        loss: f64,
        hessian: (FactorizationRecord, EstimateRecord),
        sandwich: Option<SandwichRecord>,
    };

    enum OrderRecord for Order { Given, Shuffled(seed: u64), };

    enum RateRecord for RateRule { Adaptive, Power { rate: f64, power: f64 }, Schedule(schedule: Code), };

    struct LmsOptionsRecord for LmsOptions {
        rule: RateRecord,
        epochs: Option<usize>,
        batch_size: usize,
        order: Option<OrderRecord>,
        decay: f64,
    };

    struct RunningMomentsRecord for RunningMoments {
        rows: f64,
        root_weight: f64,
        means: Vec<f64>,
        spreads: Vec<f64>,
    };

    struct LmsRecord for LmsDetails {
        descent: LmsOptionsRecord,
        steps: u64,
        scales: RunningMomentsRecord,
        iterate: Vec<DdRecord>,
        average: Vec<DdRecord>,
    } if |details| details.descent.check().is_ok() && details.steps < 1 << 62;
}
serde_by_record!(Penalty: PenaltyRecord, Score: ScoreRecord, Curve: CurveRecord);

/// Implements `SavedDetails` from a kind's name, its record, and a check against the predictor.
macro_rules! kinds {
    ($($kind:literal: $details:ty as $record:ty, if $check:expr;)*) => {$(
        impl SavedDetails for $details {
            const KIND: &'static str = $kind;
            type Record = $record;

            fn record(&self) -> $record {
                Record::of(self)
            }

            fn restore(record: $record, predictor: &Predictor) -> Option<Self> {
                let check: fn(&Self, &Predictor) -> bool = $check;
                record.restore().filter(|details| check(details, predictor))
            }
        }
    )*};
}

kinds! {
    "NnlsFit": NnlsOptions as Nothing, if |_, _| true;
    "PcrFit": PcrDetails as PcrRecord, if |_, _| true;
    "MinkowskiFit": MinkowskiDetails as MinkowskiRecord, if |_, _| true;
    "OlsFit": OlsDetails as OlsRecord, if |details, predictor| {
        predictor.factorization().is_some_and(|factorization| has_errors(factorization, details.sandwich.as_deref()))
    };
    "MEstimatorFit": MEstimatorDetails as MEstimatorRecord, if |details, predictor| {
        let (factorization, estimate) = &*details.hessian;
        [factorization.sample.means.len(), estimate.slopes.len()] == [predictor.estimate.slopes.len(); 2]
            && factorization.sample.intercept == predictor.sample().intercept
            && has_errors(factorization, details.sandwich.as_deref())
    };
    "LmsFit": LmsDetails as LmsRecord, if |LmsDetails { scales, iterate, average, .. }, predictor| {
        [scales.means.len(), scales.spreads.len(), iterate.len(), average.len()]
            == [predictor.estimate.slopes.len() + 1; 4]
    };
}

/// Whether a factorization and a sandwich have the sizes that standard errors need.
pub(super) fn has_errors(factorization: &Factorization, sandwich: Option<&Sandwich>) -> bool {
    let features = factorization.sample.means.len();
    if !factorization.has_feature_factor() {
        return factorization.rank < features && !factorization.aliased.contains(&false);
    }
    let size = factorization.kept().count() + usize::from(factorization.sample.has_intercept());
    factorization.whitened_means.len() == features
        && sandwich.is_none_or(|Sandwich { meat, axes, .. }| {
            axes.iter().chain([meat]).all(|matrix| is_square(matrix, size))
        })
}

#[derive(Serialize, Deserialize)]
pub struct PenalisedRecord<R> {
    norm: R,
    penalty: PenaltyRecord,
    #[serde(default)]
    dof: f64,
    choice: Option<(CurveRecord, String)>,
}

macro_rules! penalised {
    ($($norm:ident as $record:ty: $kind:literal),*) => {$(
        impl SavedDetails for PenalisedDetails<$norm> {
            const KIND: &'static str = $kind;
            type Record = PenalisedRecord<$record>;

            fn record(&self) -> Self::Record {
                let (penalty, choice) = (Record::of(&self.penalty), Record::of(&self.choice));
                PenalisedRecord { norm: Record::of(&self.norm), penalty, dof: self.dof, choice }
            }

            fn restore(record: Self::Record, predictor: &Predictor) -> Option<Self> {
                let PenalisedRecord { norm, penalty, dof, choice } = record;
                let slopes = predictor.estimate.slopes.len();
                penalty.factors.as_ref().is_none_or(|factors| factors.len() == slopes).then_some(())?;
                let (norm, penalty) = (norm.restore()?, penalty.restore()?);
                Some(Self { norm, penalty, dof, choice: choice.restore()? })
            }

            fn add_dof(record: &mut Self::Record, dof: f64) {
                record.dof = dof;
            }
        }
    )*};
}
penalised!(L2 as Nothing: "RidgeFit", L1 as Nothing: "LassoFit", Mixed as f64: "ElasticNetFit");

/// The record of a type with no fields.
#[derive(Serialize, Deserialize)]
pub struct Nothing;

macro_rules! fieldless {
    ($($type:ident),*) => {$(
        impl Record<$type> for Nothing {
            fn of(_: &$type) -> Self {
                Self
            }

            fn restore(self) -> Option<$type> {
                Some($type)
            }
        }
    )*};
}
fieldless!(L1, L2, NnlsOptions);

impl Record<Mixed> for f64 {
    fn of(norm: &Mixed) -> Self {
        norm.0
    }

    fn restore(self) -> Option<Mixed> {
        Some(Mixed(self))
    }
}

impl Record<Schedule> for Code {
    fn of(_: &Schedule) -> Self {
        Self::new("a schedule", "use rate or decaying_rate")
    }

    fn restore(self) -> Option<Schedule> {
        None
    }
}
