//! A Gaussian process is saved as its points and its parameters. Its Cholesky factor is as large as
//! their number squared, and is found again on loading.

use std::sync::OnceLock;

use linreg_core::WeightKind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::envelope::{inconsistent, load, save};
use super::options::OptionsRecord;
use super::record::{Record, records, serde_by_record};
use super::summary::TallyRecord;
use crate::backend;
use crate::fit::options::Options;
use crate::models::process::marginal::Marginal;
use crate::models::process::points::Points;
use crate::models::process::setting::{ColumnMap, Setting};
use crate::models::{
    Constant, Kernel, Linear, MAX_PROCESS_ROWS, Matern32, Matern52, Periodic, ProcessFit, Product,
    SquaredExponential, Sum,
};

records! {
    struct PointsRecord for Points {
        x: Vec<f64>,
        roots: Vec<f64>,
        targets: Vec<f64>,
        centre: f64,
        tally: TallyRecord,
        has_constant: bool,
        ..{ backend: backend::preferred() }
    } if |points| (1..=MAX_PROCESS_ROWS).contains(&points.len()) && points.targets.len() == points.len();

    #[derive(Default)]
    struct ColumnMapRecord for ColumnMap { origin: Vec<f64>, scales: Vec<f64>, };
}

macro_rules! kernels {
    ($($kernel:ident($($parameter:ident),*)),*) => {$(
        const _: () = {
            records!(struct KernelRecord for $kernel { $($parameter: f64,)* };);
            serde_by_record!($kernel: KernelRecord);
        };
    )*};
}
kernels!(
    SquaredExponential(amplitude, length),
    Matern32(amplitude, length),
    Matern52(amplitude, length),
    Periodic(amplitude, length, period),
    Linear(amplitude),
    Constant(amplitude)
);

macro_rules! pairs {
    ($($pair:ident),*) => {$(
        impl<A: Serialize, B: Serialize> Serialize for $pair<A, B> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                (&self.0, &self.1).serialize(serializer)
            }
        }

        impl<'de, A: Deserialize<'de>, B: Deserialize<'de>> Deserialize<'de> for $pair<A, B> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Deserialize::deserialize(deserializer).map(|(first, second)| Self(first, second))
            }
        }
    )*};
}
pairs!(Sum, Product);

const KIND: &str = "ProcessFit";

#[derive(Serialize, Deserialize)]
struct ProcessRecord<K> {
    options: OptionsRecord,
    points: PointsRecord,
    weight_kind: Option<WeightKind>,
    kernel: K,
    /// Kernels with the same parameters would otherwise load as one another.
    kernel_name: String,
    noise_variance: f64,
    /// The noise variance and the jitter that the factor has.
    factored: (f64, f64),
    #[serde(default)]
    columns: ColumnMapRecord,
    #[serde(default)]
    free: Vec<usize>,
}

fn name(kernel: &impl Kernel) -> String {
    let printed = format!("{kernel:?}");
    let words = printed.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| word.starts_with(char::is_uppercase)).collect()
}

impl<K: Kernel + Serialize> Serialize for ProcessFit<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Setting { kernel, columns, noise_variance, jitter } = &self.marginal.setting;

        let record = ProcessRecord {
            options: Record::of(&self.options),
            points: Record::of(&self.points),
            weight_kind: self.weight_kind,
            kernel,
            kernel_name: name(kernel),
            noise_variance: self.noise_variance,
            factored: (*noise_variance, *jitter),
            columns: Record::of(columns),
            free: self.free.clone(),
        };
        save(KIND, &record, [], serializer)
    }
}

impl<K: Kernel> ProcessRecord<K> {
    fn into_fit(self) -> Option<ProcessFit<K>> {
        let Self { weight_kind, kernel, free, factored: (noise_variance, jitter), .. } = self;
        let options: Options = self.options.restore()?;
        let points = Points { backend: options.engine.backend.clone(), ..self.points.restore()? };
        let setting = Setting { kernel, columns: self.columns.restore()?, noise_variance, jitter };
        let is_sound = options.inputs > 0
            && points.len() * options.inputs == points.x.len()
            && options.basis.is_none()
            && self.kernel_name == name(&setting.kernel)
            && [0, options.inputs].contains(&setting.columns.scales.len())
            && free.is_sorted_by(|a, b| a < b)
            && free.last() <= Some(&setting.noise_index());
        let marginal = is_sound.then(|| Marginal::new(&points, setting))??;
        let (noise_variance, rivals) = (self.noise_variance, OnceLock::new());
        Some(ProcessFit { points, marginal, noise_variance, weight_kind, options, free, rivals })
    }
}

impl<'de, K: Kernel + DeserializeOwned> Deserialize<'de> for ProcessFit<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer, |opened| {
            opened.record::<ProcessRecord<K>>(KIND)?.into_fit().ok_or_else(inconsistent)
        })
    }
}
