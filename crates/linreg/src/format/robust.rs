//! The records of quantile, Huber and MM regression.

use std::marker::PhantomData;

use linreg_core::Matrix;

use super::details::{SandwichRecord, has_errors};
use super::fit::{EstimateRecord, SavedDetails};
use super::record::{Record, records};
use crate::fit::Predictor;
use crate::models::quantile::{CheckLoss, QuantileErrors, Resampling};
use crate::models::robust::RobustLoss;
use crate::models::whitened::Errors;
use crate::models::{HuberOptions, MmOptions, QuantileDetails, QuantileOptions, RobustDetails};

records! {
    struct ErrorsRecord for Errors { estimate: EstimateRecord, sandwich: SandwichRecord, };

    struct CheckLossRecord for CheckLoss { quantile = 0: f64, };

    struct ResamplingRecord for Resampling { resamples: usize, seed: u64, };

    enum QuantileErrorsRecord for QuantileErrors { Nid, Bootstrap(resampling: ResamplingRecord), Omitted, };

    struct QuantileOptionsRecord for QuantileOptions { loss: CheckLossRecord, errors: QuantileErrorsRecord, };

    struct QuantileRecord for QuantileDetails {
        quantile: f64,
        loss: f64,
        has_ties: bool,
        errors: ErrorsRecord,
        draws: Option<Matrix>,
    };

    struct HuberOptionsRecord for HuberOptions { threshold = 0: f64, };

    struct MmOptionsRecord for MmOptions { subsamples: usize, seed: u64, };

    enum RobustLossRecord for RobustLoss { Huber(threshold: f64), Bisquare, };
}

/// Whether `errors` have the sizes that the predictor's factorization calls for.
fn suit(errors: &Errors, predictor: &Predictor) -> bool {
    errors.estimate.slopes.len() == predictor.estimate.slopes.len()
        && predictor.factorization().is_some_and(|own| has_errors(own, Some(&errors.sandwich)))
}

impl SavedDetails for QuantileDetails {
    const KIND: &'static str = "QuantileFit";
    type Record = QuantileRecord;

    fn record(&self) -> QuantileRecord {
        Record::of(self)
    }

    fn restore(record: QuantileRecord, predictor: &Predictor) -> Option<Self> {
        let is_whole =
            |draws: &Matrix| draws.nrows() > 0 && draws.ncols() == predictor.coefficients.len();
        let is_sound =
            |own: &Self| suit(&own.errors, predictor) && own.draws.as_deref().is_none_or(is_whole);
        record.restore().filter(is_sound)
    }
}

macro_rules! robust {
    ($($kind:literal: $options:ty as $record:ident),*) => {$(
        records!(struct $record for RobustDetails<$options> {
            loss: RobustLossRecord,
            scale: f64,
            tolerance: f64,
            has_ties: bool,
            errors: ErrorsRecord,
            ..{ estimator: PhantomData }
        };);

        impl SavedDetails for RobustDetails<$options> {
            const KIND: &'static str = $kind;
            type Record = $record;

            fn record(&self) -> $record {
                Record::of(self)
            }

            fn restore(record: $record, predictor: &Predictor) -> Option<Self> {
                record.restore().filter(|own: &Self| suit(&own.errors, predictor))
            }
        }
    )*};
}
robust!("HuberFit": HuberOptions as HuberRecord, "MmFit": MmOptions as MmRecord);
