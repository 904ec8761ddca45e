//! The records that fits of every kind share.

use std::collections::HashMap;
use std::sync::Arc;

use linreg_core::{Matrix, Route, WeightKind};
use linreg_engine::solve::{
    CholeskyFactor, Dependence, Estimate, Factorization, Intercept, Objective, Relation,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::envelope::{Opened, Readable, Refusal, inconsistent, load, save};
use super::options::OptionsRecord;
use super::record::{DdRecord, Record, are_exponents, is_square, records};
use super::summary::TallyRecord;
use crate::fit::fitted::Shared;
use crate::fit::options::Options;
use crate::fit::{Fit, Fits};
use crate::models::{Path, PenalisedDetails};

/// The details of a [`Fit`] that can be saved, as those of every model in this library can.
pub trait Savable: SavedDetails {}

impl<E: SavedDetails> Savable for E {}

/// How one model's details are saved.
pub trait SavedDetails: Clone + Sized {
    const KIND: &'static str;
    type Record: Record<Self> + Serialize + DeserializeOwned;

    /// Whether the details have the sizes that the rest of the fit implies.
    fn is_consistent(_fit: &Fit<Self>) -> bool {
        true
    }
}

records! {
    enum InterceptRecord for Intercept { Free, Penalised, Absent, };

    struct ObjectiveRecord for Objective { lambda: f64, intercept: InterceptRecord, };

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

    struct FactorizationRecord for Factorization {
        objective: ObjectiveRecord,
        route: Route,
        nrows: usize,
        tally: TallyRecord,
        weight_kind: Option<WeightKind>,
        weight: DdRecord,
        root_exponent: i32,
        exponents: Vec<i32>,
        means: Vec<DdRecord>,
        rank: usize,
        aliased: Vec<bool>,
        factor: CholeskyRecord,
        dependence: DependenceRecord,
        lever = whitened_means: Vec<f64>,
    } if |own| {
        let features = own.means.len();
        own.exponents.len() == features
            && are_exponents(own.exponents.iter().chain([&own.root_exponent]))
            && own.aliased.len() >= features + usize::from(own.has_intercept())
            && own.rank <= features + 1
            && own.dependence.columns().chain(own.dependence.supports()).all(|j| j < features)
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
        dof: f64,
        condition_number: Option<f64>,
    } if |estimate| are_exponents([&estimate.exponent]);
}

/// Some fits, and each part that several of them share.
#[derive(Serialize, Deserialize)]
struct FitsRecord<R> {
    designs: Vec<(OptionsRecord, FactorizationRecord)>,
    fits: Vec<FitRecord<R>>,
}

#[derive(Serialize, Deserialize)]
struct FitRecord<R> {
    design: usize,
    estimate: EstimateRecord,
    details: R,
}

fn save_fits<E: Savable, S: Serializer>(
    kind: &str,
    fits: &[Fit<E>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let (mut designs, mut places) = (Vec::new(), HashMap::new());
    let mut record = |fit: &Fit<E>| FitRecord {
        design: *places.entry(std::ptr::from_ref(fit.design())).or_insert_with(|| {
            designs.push((Record::of(&fit.options()), Record::of(fit.design())));
            designs.len() - 1
        }),
        estimate: Record::of(&fit.estimate),
        details: <E::Record as Record<E>>::of(&fit.estimator),
    };
    let record = FitsRecord { fits: fits.iter().map(&mut record).collect(), designs };
    let readable =
        fits.iter().map(|fit| Readable { names: fit.names(), coefficients: fit.coefficients() });
    save(kind, &record, readable, serializer)
}

/// Loads at least one fit.
fn load_fits<E: Savable>(opened: &Opened, kind: &str) -> Result<Vec<Fit<E>>, Refusal> {
    let FitsRecord::<E::Record> { designs, fits } = opened.record(kind)?;
    let designs: Vec<(Options, Factorization)> = designs.restore().ok_or_else(inconsistent)?;
    let shared: Vec<_> = designs
        .into_iter()
        .map(|(options, design)| Arc::new(Shared::new(options, design)))
        .collect();
    let restore = |FitRecord::<E::Record> { design, estimate, details }| {
        let (shared, estimate): (_, Estimate) = (shared.get(design)?, estimate.restore()?);
        let Shared { options, design, .. } = &**shared;
        let is_sound = options.inputs > 0
            && options.intercept == design.has_intercept()
            && [design.means.len(), estimate.slopes.len()] == [options.features(); 2];
        let fit = is_sound.then(|| Fit::new(Arc::clone(shared), estimate))?.ok()?;
        Some(fit.of(Record::<E>::restore(details)?)).filter(E::is_consistent)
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
