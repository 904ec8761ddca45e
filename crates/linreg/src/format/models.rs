//! The records of models before they are fitted.

use linreg_engine::data::Factor;
use linreg_engine::solve::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::additive::AdditiveOptionsRecord;
use super::details::{LmsOptionsRecord, Nothing, PenaltyRecord};
use super::envelope::{Opened, Refusal, inconsistent, load, save};
use super::glm::{GlmOptionsRecord, MultinomialOptionsRecord};
use super::kernels::KernelRecord;
use super::options::OptionsRecord;
use super::posterior::{BayesianRecord, NoiseRecord};
use super::record::{Code, Record, records};
use super::robust::{HuberOptionsRecord, MmOptionsRecord, QuantileOptionsRecord};
use crate::fit::Model;
use crate::fit::options::Options;
use crate::inference::{Clusters, Covariance};
use crate::models::penalised::{Criterion, Strength};
use crate::models::process::ColumnScales;
use crate::models::{
    AdditiveOptions, BayesianOptions, GaussianProcess, GlmOptions, Kernel, L1, L2, LmsOptions,
    MEstimatorOptions, MinkowskiOptions, Mixed, MultinomialOptions, NnlsOptions, OlsOptions,
    Parameter, PcrOptions, PenalisedOptions,
};
use crate::models::{HuberOptions, MmOptions, QuantileOptions};
use crate::resample::Folds;
use crate::resample::folds::FoldKind;

records! {
    enum MethodRecord for Method { Auto, Cholesky, Qr, Svd, };

    struct ClustersRecord for Clusters {
        ways = 0: Vec<FactorRecord>,
    } if |Clusters(ways)| match &ways[..] {
        [first, second, both] => first.crossed(second) == *both,
        ways => ways.len() == 1,
    };

    enum CovarianceRecord for Covariance { Classical, Hc0, Hc1, Hc2, Hc3, Cluster(clusters: ClustersRecord), NeweyWest(lags: usize), };

    struct OlsOptionsRecord for OlsOptions { covariance: Option<CovarianceRecord>, };

    enum FoldKindRecord for FoldKind { Shuffled { seed: u64, may_be_fewer: bool }, Grouped(ids: FactorRecord), Forward, };

    struct FoldsRecord for Folds { count: usize, kind: FoldKindRecord, };

    enum CriterionRecord for Criterion { LeaveOneOut, Generalized, Folds(folds: FoldsRecord), };

    enum StrengthRecord for Strength { Given, Auto, Among(lambdas: Vec<f64>), };

    struct PcrOptionsRecord for PcrOptions { count: usize, is_standardized: bool, };

    struct MinkowskiOptionsRecord for MinkowskiOptions { q = 0: f64, };

    enum ParameterRecord for Parameter { Name(name: String), Index(index: usize), };

    enum ColumnScalesRecord for ColumnScales { Tuned, Shared, Given(scales: Vec<f64>), };
}

macro_rules! penalised {
    ($($record:ident for $norm:ty as $own:ty),*) => {$(
        records!(struct $record for PenalisedOptions<$norm> {
            norm: $own,
            penalty: PenaltyRecord,
            strength: StrengthRecord,
            criterion: Option<CriterionRecord>,
            prefers_simplest: bool,
        };);
    )*};
}
penalised!(RidgeRecord for L2 as Nothing, LassoRecord for L1 as Nothing, NetRecord for Mixed as f64);

/// A saved factor: the code of each row's group, or `None` for a row without one.
#[derive(Serialize, Deserialize)]
pub struct FactorRecord(Vec<Option<usize>>);

impl Record<Factor> for FactorRecord {
    fn of(factor: &Factor) -> Self {
        Self(factor.of_row.iter().map(|&code| (code != Factor::NONE).then_some(code)).collect())
    }

    fn restore(self) -> Option<Factor> {
        Some(Factor::from_codes(
            &self.0.iter().map(|code| code.unwrap_or(Factor::NONE)).collect::<Vec<_>>(),
        ))
    }
}

impl Record<MEstimatorOptions> for Code {
    fn of(options: &MEstimatorOptions) -> Self {
        Self::new(format_args!("the loss {:?}", options.loss), "save the fit instead")
    }

    fn restore(self) -> Option<MEstimatorOptions> {
        None
    }
}

/// How one model's options are saved.
pub trait SavedOptions: Sized {
    const KIND: &'static str;
    type Record: Record<Self> + Serialize + DeserializeOwned;
}

macro_rules! kinds {
    ($($kind:literal: $options:ty as $record:ty),*) => {$(
        impl SavedOptions for $options {
            const KIND: &'static str = $kind;
            type Record = $record;
        }
    )*};
}

kinds!(
    "Ols": OlsOptions as OlsOptionsRecord,
    "Glm": GlmOptions as GlmOptionsRecord,
    "Multinomial": MultinomialOptions as MultinomialOptionsRecord,
    "Ridge": PenalisedOptions<L2> as RidgeRecord,
    "Lasso": PenalisedOptions<L1> as LassoRecord,
    "ElasticNet": PenalisedOptions<Mixed> as NetRecord,
    "Nnls": NnlsOptions as Nothing,
    "Pcr": PcrOptions as PcrOptionsRecord,
    "Quantile": QuantileOptions as QuantileOptionsRecord,
    "Huber": HuberOptions as HuberOptionsRecord,
    "Mm": MmOptions as MmOptionsRecord,
    "Minkowski": MinkowskiOptions as MinkowskiOptionsRecord,
    "MEstimator": MEstimatorOptions as Code,
    "Lms": LmsOptions as LmsOptionsRecord,
    "Bayesian": BayesianOptions as BayesianRecord,
    "Additive": AdditiveOptions as AdditiveOptionsRecord
);

#[derive(Serialize, Deserialize)]
struct ModelRecord<R> {
    options: OptionsRecord,
    method: MethodRecord,
    own: R,
}

impl<E: SavedOptions> Serialize for Model<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (options, method) = (Record::of(&self.options), Record::of(&self.options.method));
        let own = <E::Record as Record<E>>::of(&self.estimator);
        save(E::KIND, &ModelRecord { options, method, own }, [], serializer)
    }
}

impl<'de, E: SavedOptions> Deserialize<'de> for Model<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer, load_model)
    }
}

pub(super) fn load_model<E: SavedOptions>(opened: &Opened) -> Result<Model<E>, Refusal> {
    let ModelRecord::<E::Record> { options, method, own } = opened.record(E::KIND)?;
    let restore = || {
        let options = Options { method: method.restore()?, ..unfitted(options)? };
        Some(Model { estimator: Record::<E>::restore(own)?, options })
    };
    restore().ok_or_else(inconsistent)
}

fn unfitted(record: OptionsRecord) -> Option<Options> {
    record.restore().filter(|options: &Options| options.inputs == 0)
}

pub(super) const PROCESS: &str = "GaussianProcess";

#[derive(Serialize, Deserialize)]
struct ProcessModelRecord<K> {
    options: OptionsRecord,
    kernel: KernelRecord<K>,
    noise: NoiseRecord,
    starting_noise: Option<NoiseRecord>,
    tunes_kernel: bool,
    held: Vec<ParameterRecord>,
    scales: ColumnScalesRecord,
    most_steps: usize,
}

impl<K: Kernel + Serialize> Serialize for GaussianProcess<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = ProcessModelRecord {
            options: Record::of(&self.options),
            kernel: KernelRecord::of(&self.kernel),
            noise: Record::of(&self.noise),
            starting_noise: Record::of(&self.starting_noise),
            tunes_kernel: self.tunes_kernel,
            held: Record::of(&self.held),
            scales: Record::of(&self.scales),
            most_steps: self.most_steps,
        };
        save(PROCESS, &record, [], serializer)
    }
}

impl<'de, K: Kernel + DeserializeOwned> Deserialize<'de> for GaussianProcess<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer, load_process_model)
    }
}

pub(super) fn load_process_model<K: Kernel + DeserializeOwned>(
    opened: &Opened,
) -> Result<GaussianProcess<K>, Refusal> {
    let record: ProcessModelRecord<K> = opened.record(PROCESS)?;
    let restore = || {
        Some(GaussianProcess {
            options: unfitted(record.options)?,
            kernel: record.kernel.into_kernel()?,
            noise: record.noise.restore()?,
            starting_noise: record.starting_noise.restore()?,
            tunes_kernel: record.tunes_kernel,
            held: record.held.restore()?,
            scales: record.scales.restore()?,
            most_steps: record.most_steps,
        })
    };
    restore().ok_or_else(inconsistent)
}
