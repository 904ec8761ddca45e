//! Fits a Parquet or CSV file of any size, a batch at a time.
//!
//! `cargo run --release -p linreg-datafusion --example fit_file -- data.parquet y x1 x2`
//!
//! This needs only `linreg` with its `arrow` feature, and a reader.

use std::fs::File;
use std::io::Seek;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{RecordBatchIterator, RecordBatchReader};
use arrow_schema::{DataType, Field, Schema};
use clap::Parser;
use indicatif::ProgressBar;
use linreg::{Missing, Ols, SufficientStats};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

const BATCH_ROWS: usize = 8192;

/// Fits y to some columns of a file, leaving out rows that lack a value.
#[derive(Parser)]
struct Options {
    /// Parquet, or else CSV with commas and a header
    file: PathBuf,
    y: String,
    #[arg(required = true)]
    x: Vec<String>,
}

impl Options {
    /// Only these columns are decoded.
    fn wanted(&self, schema: &Schema) -> Result<Vec<usize>> {
        self.x.iter().chain([&self.y]).map(|name| Ok(schema.index_of(name)?)).collect()
    }

    fn parquet(&self, file: File, bar: ProgressBar) -> Result<Box<dyn RecordBatchReader>> {
        let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
        bar.set_length(builder.metadata().file_metadata().num_rows().try_into()?);
        let mask = ProjectionMask::roots(builder.parquet_schema(), self.wanted(builder.schema())?);
        let reader = builder.with_projection(mask).with_batch_size(BATCH_ROWS).build()?;
        let schema = reader.schema();
        let counted = reader.inspect(move |batch| {
            bar.inc(batch.as_ref().map_or(0, |batch| batch.num_rows() as u64))
        });
        Ok(Box::new(RecordBatchIterator::new(counted, schema)))
    }

    fn csv(&self, mut file: File, bar: ProgressBar) -> Result<Box<dyn RecordBatchReader>> {
        let format = arrow_csv::reader::Format::default().with_header(true);
        let (header, _) = format.infer_schema(&mut file, Some(0))?;
        let as_numbers =
            header.fields().iter().map(|field| Field::new(field.name(), DataType::Float64, true));
        file.rewind()?;
        bar.set_length(file.metadata()?.len());
        let builder =
            arrow_csv::ReaderBuilder::new(Arc::new(Schema::new(as_numbers.collect::<Vec<_>>())));
        let builder = builder
            .with_format(format)
            .with_projection(self.wanted(&header)?)
            .with_batch_size(BATCH_ROWS);
        Ok(Box::new(builder.build(bar.wrap_read(file))?))
    }
}

fn main() -> Result<()> {
    let (options, bar) = (Options::parse(), ProgressBar::no_length());
    let file = File::open(&options.file).with_context(|| options.file.display().to_string())?;
    let is_parquet =
        options.file.extension().is_some_and(|end| end.eq_ignore_ascii_case("parquet"));
    let reader = if is_parquet {
        options.parquet(file, bar.clone())?
    } else {
        options.csv(file, bar.clone())?
    };

    let mut stats = SufficientStats::new().missing(Missing::Drop);
    stats.add_reader(reader, &options.x, &options.y)?;
    bar.finish_and_clear();
    println!("{}", Ols::new().fit_stats(&stats)?);
    Ok(())
}
