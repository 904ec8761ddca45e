//! Feeds a summary from a stream of Arrow's record batches.

use linreg_arrow::arrow_array::{RecordBatch, RecordBatchReader};
use linreg_arrow::require_schema;
use linreg_core::{Error, Result, WeightKind, Weighted};

use super::summary::SufficientStats;
use crate::text;

impl SufficientStats {
    /// Adds every batch of a reader, such as that of a Parquet or a CSV file, holding one at a time.
    /// `x` and `y` name its columns.
    ///
    /// # Errors
    ///
    /// If a column is missing, repeated or of the wrong type; if a batch cannot be read, or its
    /// schema is not that of the first; or as for [`add`](Self::add), with rows counted from the
    /// reader's first. The summary is then unchanged.
    pub fn add_reader(
        &mut self,
        reader: impl RecordBatchReader,
        x: &[impl AsRef<str>],
        y: &str,
    ) -> Result<()> {
        self.add_batches(reader, x, y, None)
    }

    /// Adds every batch of a reader, as `add_reader` does, with the weights in the named column.
    ///
    /// # Errors
    ///
    /// As for [`add_reader`](Self::add_reader).
    pub fn add_reader_weighted(
        &mut self,
        reader: impl RecordBatchReader,
        x: &[impl AsRef<str>],
        y: &str,
        (kind, weights): (WeightKind, &str),
    ) -> Result<()> {
        self.add_batches(reader, x, y, Some((kind, weights)))
    }

    fn add_batches(
        &mut self,
        reader: impl RecordBatchReader,
        x: &[impl AsRef<str>],
        y: &str,
        weights: Option<(WeightKind, &str)>,
    ) -> Result<()> {
        let (mut total, mut earlier, mut first) = (self.clone(), 0, None);
        for (index, batch) in reader.enumerate() {
            let unreadable = |error| Error::BadBatch { index, reason: format!("{error}") };
            let batch = batch.map_err(unreadable)?;
            // A reader's own schema is not always that of its batches: the CSV one ignores its projection.
            require_schema(index, &batch, first.get_or_insert_with(|| batch.schema()))?;
            let only = |names: &[&str]| {
                let columns = names.iter().map(|name| position(&batch, name));
                batch.project(&columns.collect::<Result<Vec<_>>>()?).map_err(unreadable)
            };
            let (x, y) = (only(&x.iter().map(AsRef::as_ref).collect::<Vec<_>>())?, only(&[y])?);
            let added = match weights {
                Some((kind, name)) => total.add(&x, &Weighted::new(&y, kind, &only(&[name])?)),
                None => total.add(&x, &y),
            };
            added.map_err(|error| error.after_rows(earlier))?;
            earlier += batch.num_rows();
        }
        *self = total;
        Ok(())
    }
}

fn position(batch: &RecordBatch, name: &str) -> Result<usize> {
    let names = || batch.schema_ref().fields().iter().map(|field| field.name());
    let mut matching = names().enumerate().filter(|(_, known)| *known == name);
    match (matching.next(), matching.next()) {
        (Some((j, _)), None) => Ok(j),
        (Some(_), Some(_)) => Err(Error::BadColumn { name: name.into(), problem: "occurs twice" }),
        _ => {
            let known = text::list(&names().cloned().collect::<Vec<_>>());
            Err(Error::Unknown { what: "column", name: format!("{name:?}"), known })
        }
    }
}
