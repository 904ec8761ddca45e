//! How rows are read. The backend is only a preference, and the instruction set is not kept.

use std::sync::Arc;

use linreg_core::{Basis, Missing};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::backend;
use crate::model::{Coverage, InputNames, Options};

#[derive(Serialize, Deserialize)]
struct SavedBasis(#[serde(with = "super::basis")] Arc<dyn Basis>);

#[derive(Serialize, Deserialize)]
struct Saved {
    basis: Option<SavedBasis>,
    inputs: usize,
    names: Option<Arc<[String]>>,
    columns: Option<Arc<[String]>>,
    intercept: bool,
    missing: Missing,
    backend: String,
    /// Format 1 has none.
    #[serde(default)]
    coverage: Option<Coverage>,
}

impl Serialize for Options {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { reading, names, intercept, inputs, coverage, .. } = self.clone();
        let (basis, backend) =
            (reading.basis.map(SavedBasis), reading.engine.backend.name().to_owned());
        Saved {
            basis,
            inputs,
            names: names.0,
            columns: reading.columns,
            intercept,
            missing: reading.missing,
            backend,
            coverage: Some(coverage),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Saved { basis, inputs, names, columns, intercept, missing, backend, coverage } =
            Saved::deserialize(deserializer)?;
        let mut options = Self { names: InputNames(names), intercept, ..Self::default() };
        (options.reading.basis, options.reading.missing) = (basis.map(|basis| basis.0), missing);
        if let Some(backend) =
            backend::available().into_iter().find(|known| known.name() == backend)
        {
            options.reading.engine.backend = backend;
        }
        if inputs > 0 {
            options = options.without_rows_like(inputs, &[], None).map_err(D::Error::custom)?;
            let from_now_on =
                || Some(Coverage::of(options.reading.basis.as_deref()?, inputs, None, |_| true));
            let coverage = coverage.or_else(from_now_on);
            options.coverage =
                coverage.filter(|coverage| coverage.is_within(inputs)).unwrap_or_default();
            options.reading.columns = columns.filter(|columns| columns.len() == inputs);
        }
        Ok(options)
    }
}
