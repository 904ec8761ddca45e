//! The records that fits of every kind share.

use std::collections::HashMap;
use std::sync::Arc;

use linreg_core::{Matrix, Route, WeightKind};
use linreg_engine::solve::{
    CholeskyFactor, Dependence, Estimate, Factorization, Intercept, Relation, Sample,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::envelope::{Opened, Readable, Refusal, inconsistent, load, save};
use super::migration;
use super::options::OptionsRecord;
use super::record::{DdRecord, Record, are_exponents, is_square, records};
use super::summary::TallyRecord;
use crate::fit::options::Options;
use crate::fit::predictor::{Provenance, Shared};
use crate::fit::{Fit, Fits, Predictor};
use crate::models::{Path, PenalisedDetails};

/// The details of a [`Fit`] that can be saved, as those of every model in this library can.
pub trait Savable: SavedDetails {}

impl<E: SavedDetails> Savable for E {}

/// How one model's details are saved.
pub trait SavedDetails: Sized {
    const KIND: &'static str;
    type Record: Serialize + DeserializeOwned;

    fn record(&self) -> Self::Record;

    /// Restores the details, or gives `None` unless their sizes agree with `predictor`.
    fn restore(record: Self::Record, predictor: &Predictor) -> Option<Self>;

    /// Completes a record from before version 3, when each estimate held its degrees of freedom.
    fn add_dof(_record: &mut Self::Record, _dof: f64) {}
}

records! {
    enum InterceptRecord for Intercept { Free, Penalised, Absent, };

    struct CholeskyRecord for CholeskyFactor {
        root: Matrix,
        inverse_root: Matrix,
        inverse_low: Matrix,
        variances: Vec<f64>,
    } if |CholeskyFactor { root, inverse_root, inverse_low, variances }| {
        is_square(root, variances.len())
            && is_square(inverse_root, variances.len())
            && (is_square(inverse_low, variances.len()) || is_square(inverse_low, 0))
    };

    struct RelationRecord for Relation { column: usize, terms: Vec<(usize, DdRecord)>, slack: f64, };

    struct DependenceRecord for Dependence { relations: Vec<RelationRecord>, };

    struct SampleRecord for Sample {
        intercept: InterceptRecord,
        route: Route,
        nrows: usize,
        tally: TallyRecord,
        weight_kind: Option<WeightKind>,
        weight: DdRecord,
        root_exponent: i32,
        exponents: Vec<i32>,
        means: Vec<DdRecord>,
    } if |Sample { exponents, root_exponent, means, .. }| {
        exponents.len() == means.len() && are_exponents(exponents.iter().chain([root_exponent]))
    };

    struct FactorizationRecord for Factorization {
        sample: SampleRecord,
        lambda: f64,
        rank: usize,
        aliased: Vec<bool>,
        is_reduced: bool,
        factor: CholeskyRecord,
        dependence: DependenceRecord,
        whitened_means: Vec<f64>,
    } if |own| {
        let features = own.sample.means.len();
        own.aliased.len() >= features + usize::from(own.sample.has_intercept())
            && own.rank <= features + 1
            && own.dependence.columns().chain(own.dependence.supports()).all(|j| j < features)
    };

    enum ProvenanceRecord for Provenance {
        Factored(factorization: FactorizationRecord),
        Conditioned(sample: SampleRecord, factor: CholeskyRecord),
        Unfactored(sample: SampleRecord),
        Reduced(sample: SampleRecord, dependence: DependenceRecord),
    };

    struct EstimateRecord for Estimate {
        exponent: i32,
        slopes: Vec<DdRecord>,
        intercept: DdRecord,
        rss: f64,
        total: f64,
        error: f64,
        underflow: f64,
        cancels: bool,
        condition_number: Option<f64>,
    } if |estimate| are_exponents([&estimate.exponent]);
}

/// A list of fits, with the options and provenance that several share stored once.
#[derive(Serialize, Deserialize)]
pub(super) struct FitsRecord<R> {
    pub shared: Vec<(OptionsRecord, ProvenanceRecord)>,
    pub fits: Vec<FitRecord<R>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FitRecord<R> {
    /// An index into the shared parts.
    pub shared: usize,
    pub estimate: EstimateRecord,
    pub details: R,
}

fn save_fits<E: Savable, S: Serializer>(
    kind: &str,
    fits: &[Fit<E>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let (mut shared, mut places) = (Vec::new(), HashMap::new());
    let mut record = |Fit { predictor, details }: &Fit<E>| FitRecord {
        shared: *places.entry(Arc::as_ptr(&predictor.shared)).or_insert_with(|| {
            shared
                .push((Record::of(predictor.options()), Record::of(&predictor.shared.provenance)));
            shared.len() - 1
        }),
        estimate: Record::of(&predictor.estimate),
        details: details.record(),
    };
    let record = FitsRecord { fits: fits.iter().map(&mut record).collect(), shared };
    let readable =
        fits.iter().map(|fit| Readable { names: fit.names(), coefficients: fit.coefficients() });
    save(kind, &record, readable, serializer)
}

/// Loads the saved fits of this `kind`. An empty list is refused.
fn load_fits<E: Savable>(opened: &Opened, kind: &str) -> Result<Vec<Fit<E>>, Refusal> {
    let FitsRecord { shared, fits } = match opened.version {
        1 | 2 => migration::fits::<E>(opened.record(kind)?),
        _ => opened.record(kind)?,
    };
    let shared: Vec<(Options, Provenance)> = shared.restore().ok_or_else(inconsistent)?;
    let shared: Vec<_> =
        shared.into_iter().map(|(options, source)| Shared::new(options, source)).collect();
    let restore = |record: FitRecord<E::Record>| {
        let (shared, estimate): (_, Estimate) =
            (shared.get(record.shared)?, record.estimate.restore()?);
        let (options, sample) = (&shared.options, shared.sample());
        let is_sound = options.inputs > 0
            && options.intercept == sample.has_intercept()
            && [sample.means.len(), estimate.slopes.len()] == [options.features(); 2];
        let predictor = is_sound.then(|| Predictor::new(Arc::clone(shared), estimate))?.ok()?;
        if let Provenance::Reduced(_, own) = &shared.provenance {
            own.columns().chain(own.supports()).all(|j| j < options.features()).then_some(())?;
        }
        E::restore(record.details, &predictor).map(|details| predictor.with(details))
    };
    let fits: Option<Vec<_>> = fits.into_iter().map(restore).collect();
    fits.filter(|fits| !fits.is_empty()).ok_or_else(inconsistent)
}

impl<E: Savable> Serialize for Fit<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        save_fits(E::KIND, std::slice::from_ref(self), serializer)
    }
}

impl<'de, E: Savable> Deserialize<'de> for Fit<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer, load_fit)
    }
}

pub(super) fn load_fit<E: Savable>(opened: &Opened) -> Result<Fit<E>, Refusal> {
    load_fits(opened, E::KIND)?.pop().ok_or_else(inconsistent)
}

fn list_of<E: Savable>() -> String {
    format!("a list of {}", E::KIND)
}

macro_rules! lists {
    ($($list:ident<$parameter:ident> of $details:ty),*) => {$(
        impl<$parameter> Serialize for $list<$parameter> where $details: Savable {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                save_fits(&list_of::<$details>(), &self.0, serializer)
            }
        }

        impl<'de, $parameter> Deserialize<'de> for $list<$parameter> where $details: Savable {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                load(deserializer, |opened| load_fits(opened, &list_of::<$details>())).map(Self)
            }
        }
    )*};
}

lists!(Fits<E> of E, Path<N> of PenalisedDetails<N>);
