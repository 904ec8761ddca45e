//! The records of what each kind of fit has beyond any other.

use linreg_core::Matrix;
use serde::{Deserialize, Serialize};

use super::fit::SavedDetails;
use super::record::{Code, DdRecord, Record, is_square, records, serde_by_record};
use crate::fit::{Estimator, Fit};
use crate::inference::sandwich::Sandwich;
use crate::models::lms::scales::RunningMoments;
use crate::models::lms::{Order, RateRule, Schedule};
use crate::models::{
    L1, L2, LmsDetails, LmsFit, LmsOptions, MinkowskiDetails, Mixed, NnlsOptions, OlsDetails,
    OlsFit, PcrDetails, PenalisedDetails, Penalty,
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

impl SavedDetails for OlsDetails {
    const KIND: &'static str = "OlsFit";
    type Record = OlsRecord;

    fn is_consistent(fit: &OlsFit) -> bool {
        let design = fit.design();
        if !design.has_feature_factor() {
            return design.rank < design.means.len() && !design.aliased.contains(&false);
        }
        let size = design.kept().count() + usize::from(fit.has_intercept());
        design.whitened_means.len() == design.means.len()
            && fit.sandwich().is_none_or(|Sandwich { meat, axes, .. }| {
                axes.iter().chain([meat]).all(|matrix| is_square(matrix, size))
            })
    }
}

#[derive(Serialize, Deserialize)]
pub struct PenalisedRecord<R> {
    norm: R,
    penalty: PenaltyRecord,
    choice: Option<(CurveRecord, String)>,
}

impl<N, R: Record<N>> Record<PenalisedDetails<N>> for PenalisedRecord<R> {
    fn of(details: &PenalisedDetails<N>) -> Self {
        let PenalisedDetails { norm, penalty, choice } = details;
        Self { norm: R::of(norm), penalty: Record::of(penalty), choice: Record::of(choice) }
    }

    fn restore(self) -> Option<PenalisedDetails<N>> {
        let Self { norm, penalty, choice } = self;
        Some(PenalisedDetails {
            norm: norm.restore()?,
            penalty: penalty.restore()?,
            choice: choice.restore()?,
        })
    }
}

macro_rules! penalised {
    ($($norm:ident as $record:ty: $kind:literal),*) => {$(
        impl SavedDetails for PenalisedDetails<$norm> {
            const KIND: &'static str = $kind;
            type Record = PenalisedRecord<$record>;

            fn is_consistent(fit: &Fit<Self>) -> bool {
                let factors = fit.estimator.penalty.factors.as_ref();
                factors.is_none_or(|factors| factors.len() == fit.slopes().len())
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

impl SavedDetails for NnlsOptions {
    const KIND: &'static str = "NnlsFit";
    type Record = Nothing;
}

impl SavedDetails for PcrDetails {
    const KIND: &'static str = "PcrFit";
    type Record = PcrRecord;
}

impl SavedDetails for MinkowskiDetails {
    const KIND: &'static str = "MinkowskiFit";
    type Record = MinkowskiRecord;
}

impl SavedDetails for LmsDetails {
    const KIND: &'static str = "LmsFit";
    type Record = LmsRecord;

    fn is_consistent(fit: &LmsFit) -> bool {
        let Self { scales, iterate, average, .. } = &fit.estimator;
        [scales.means.len(), scales.spreads.len(), iterate.len(), average.len()]
            == [fit.slopes().len() + 1; 4]
    }
}
