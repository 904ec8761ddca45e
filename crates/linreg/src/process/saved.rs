//! A process is saved as its points and its parameters. Its factor, which is the size of their
//! number squared, is found again on loading.

use std::borrow::Cow;

use linreg_core::WeightKind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::marginal::{Marginal, Points};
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
    factored: (f64, f64),
}

fn name(kernel: &impl Kernel) -> String {
    let printed = format!("{kernel:?}");
    let words = printed.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| word.starts_with(char::is_uppercase)).collect()
}

impl<K: Kernel + Serialize> Serialize for ProcessFit<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Marginal { kernel, noise_variance, factored, .. } = &self.marginal;
        let saved = Saved {
            options: Options {
                reading: self.reading.clone(),
                inputs: self.points.row(0).len(),
                ..Options::default()
            },
            points: Cow::Borrowed(&self.points),
            weight_kind: self.weight_kind,
            kernel,
            kernel_name: name(kernel),
            noise_variance: *noise_variance,
            factored: *factored,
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
            let mut marginal = is_consistent.then(|| {
                Marginal::new(&points, saved.kernel, saved.factored.0, saved.factored.1)
            })??;
            marginal.noise_variance = saved.noise_variance;
            Some(Self { points, marginal, weight_kind: saved.weight_kind, reading })
        })
    }
}
