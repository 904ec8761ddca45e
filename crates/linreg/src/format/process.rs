//! The record of a fitted Gaussian process: its points and its parameters. The Cholesky factor has
//! N² entries, so it is recomputed on loading.

use std::sync::OnceLock;

use linreg_core::WeightKind;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::envelope::{Opened, Refusal, inconsistent, load, save};
use super::kernels::KernelRecord;
use super::migration;
use super::options::OptionsRecord;
use super::record::{Record, records};
use super::summary::TallyRecord;
use crate::backend;
use crate::fit::options::Options;
use crate::models::process::marginal::Marginal;
use crate::models::process::points::Points;
use crate::models::process::setting::{ColumnMap, Setting};
use crate::models::{Kernel, MAX_PROCESS_ROWS, ProcessFit};

records! {
    struct PointsRecord for Points {
        x: Vec<f64>,
        roots: Vec<f64>,
        targets: Vec<f64>,
        centre: f64,
        tally: TallyRecord,
        has_constant: bool,
        ..{ backend: backend::preferred() }
    } if |points| (1..=MAX_PROCESS_ROWS).contains(&points.len())
        && points.targets.len() == points.len()
        && [&points.x, &points.roots, &points.targets].into_iter().flatten().all(|own| own.is_finite());

    #[derive(Default)]
    struct ColumnMapRecord for ColumnMap { origin: Vec<f64>, scales: Vec<f64>, };
}

pub(super) const PROCESS_FIT: &str = "ProcessFit";

#[derive(Serialize, Deserialize)]
pub(super) struct ProcessRecord<K> {
    options: OptionsRecord,
    points: PointsRecord,
    weight_kind: Option<WeightKind>,
    kernel: K,
    noise_variance: f64,
    /// The noise variance and the jitter with which the Cholesky factor was computed.
    factored: (f64, f64),
    #[serde(default)]
    columns: ColumnMapRecord,
    #[serde(default)]
    free: Vec<usize>,
}

impl<K: Kernel + Serialize> Serialize for ProcessFit<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Setting { kernel, columns, noise_variance, jitter } = &self.marginal.setting;

        let record = ProcessRecord {
            options: Record::of(&self.options),
            points: Record::of(&self.points),
            weight_kind: self.weight_kind,
            kernel: KernelRecord::of(kernel),
            noise_variance: self.noise_variance,
            factored: (*noise_variance, *jitter),
            columns: Record::of(columns),
            free: self.free.clone(),
        };
        save(PROCESS_FIT, &record, [], serializer)
    }
}

impl<R> ProcessRecord<R> {
    fn into_fit<K: Kernel>(self, kernel: impl FnOnce(R) -> Option<K>) -> Option<ProcessFit<K>> {
        let kernel = kernel(self.kernel)?;
        let Self { weight_kind, free, factored: (noise_variance, jitter), .. } = self;
        let options: Options = self.options.restore()?;
        let points = Points { backend: options.engine.backend.clone(), ..self.points.restore()? };
        let setting = Setting { kernel, columns: self.columns.restore()?, noise_variance, jitter };
        let is_sound = options.inputs > 0
            && points.len() * options.features() == points.x.len()
            && options.features() > 0
            && [0, options.features()].contains(&setting.columns.scales.len())
            && free.is_sorted_by(|a, b| a < b)
            && free.last() <= Some(&setting.noise_index());
        let marginal = is_sound.then(|| Marginal::new(&points, setting))??;
        let (noise_variance, hyperparameter_draws) = (self.noise_variance, OnceLock::new());
        Some(ProcessFit {
            points,
            marginal,
            noise_variance,
            weight_kind,
            options,
            free,
            hyperparameter_draws,
        })
    }
}

impl<'de, K: Kernel + DeserializeOwned> Deserialize<'de> for ProcessFit<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer, load_process)
    }
}

pub(super) fn load_process<K: Kernel + DeserializeOwned>(
    opened: &Opened,
) -> Result<ProcessFit<K>, Refusal> {
    let fit = if opened.version < 3 {
        let kernel = migration::old_kernel::<K>(opened)?;
        opened.record::<ProcessRecord<IgnoredAny>>(PROCESS_FIT)?.into_fit(|_| kernel.into_kernel())
    } else {
        opened
            .record::<ProcessRecord<KernelRecord<K>>>(PROCESS_FIT)?
            .into_fit(KernelRecord::into_kernel)
    };
    fit.ok_or_else(inconsistent)
}
