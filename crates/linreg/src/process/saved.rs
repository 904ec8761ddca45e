//! A process is saved as its points and its parameters. Its factor, which is the size of their
//! number squared, is found again on loading.

use std::borrow::Cow;
use std::sync::OnceLock;

use linreg_core::WeightKind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::marginal::Marginal;
use super::points::Points;
use super::setting::{ColumnMap, Setting};
use super::{MAX_PROCESS_ROWS, ProcessFit};
use crate::kernel::Kernel;
use crate::model::Options;
use crate::saving::{load, save};

const KIND: &str = "ProcessFit";

#[derive(Serialize, Deserialize)]
struct Saved<'a, K> {
    options: Options,
    points: Cow<'a, Points>,
    weight_kind: Option<WeightKind>,
    kernel: K,
    /// Kernels of one shape would otherwise load as one another.
    kernel_name: String,
    noise_variance: f64,
    /// The noise variance and the jitter that the factor has.
    factored: (f64, f64),
    #[serde(default)]
    columns: ColumnMap,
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
        let saved = Saved {
            options: Options {
                reading: self.reading.clone(),
                inputs: self.points.ncols(),
                ..Options::default()
            },
            points: Cow::Borrowed(&self.points),
            weight_kind: self.weight_kind,
            kernel,
            kernel_name: name(kernel),
            noise_variance: self.noise_variance,
            factored: (*noise_variance, *jitter),
            columns: columns.clone(),
            free: self.free.clone(),
        };
        save(KIND, &saved, serializer)
    }
}

impl<'de, K: Kernel + DeserializeOwned> Deserialize<'de> for ProcessFit<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(KIND, deserializer, |saved: Saved<K>| {
            let (reading, mut points) = (saved.options.reading, saved.points.into_owned());
            points.backend = reading.engine.backend.clone();
            let is_consistent = (1..=MAX_PROCESS_ROWS).contains(&points.len())
                && points.has_width(saved.options.inputs)
                && reading.basis.is_none()
                && saved.kernel_name == name(&saved.kernel);
            let (noise_variance, jitter) = saved.factored;
            let setting =
                Setting { kernel: saved.kernel, columns: saved.columns, noise_variance, jitter };
            let is_consistent = is_consistent
                && [0, saved.options.inputs].contains(&setting.columns.scales.len())
                && saved.free.is_sorted_by(|a, b| a < b)
                && saved.free.last() <= Some(&setting.noise_index());
            let marginal = is_consistent.then(|| Marginal::new(&points, setting))??;
            Some(Self {
                points,
                marginal,
                noise_variance: saved.noise_variance,
                weight_kind: saved.weight_kind,
                reading,
                free: saved.free,
                rivals: OnceLock::new(),
            })
        })
    }
}
