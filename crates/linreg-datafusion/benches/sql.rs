//! Our aggregates beside DataFusion's own, in turns.
//!
//! `cargo bench -p linreg-datafusion` takes rows in memory. With `-- --parquet` it writes 9 GB of
//! files to the temporary folder, and reads those.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use datafusion::datasource::MemTable;
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use linreg_tests::Synthetic;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

/// y, x1, x2, … and g, which has 10,000 groups in no order.
fn table(nrows: usize, ncols: usize) -> Result<RecordBatch> {
    let data = Synthetic::easy(nrows, ncols).generate();
    let floats = |values: Vec<f64>| Arc::new(Float64Array::from(values)) as ArrayRef;
    let groups =
        Int64Array::from_iter_values((0..nrows as i64).map(|row| row * row % 1_000_003 % 10_000));
    let x = data.names.iter().enumerate().map(|(j, name)| (name.as_str(), floats(data.column(j))));
    Ok(RecordBatch::try_from_iter(
        x.chain([("y", floats(data.y.clone())), ("g", Arc::new(groups))]),
    )?)
}

async fn race(
    context: &SessionContext,
    title: &str,
    queries: [String; 2],
    rounds: usize,
) -> Result<()> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for (sql, times) in queries.iter().zip(&mut times) {
            let start = Instant::now();
            context.sql(sql).await?.collect().await?;
            times.push(1e3 * start.elapsed().as_secs_f64());
        }
    }
    let [ours, theirs] =
        times.map(|mut times| *times.select_nth_unstable_by(rounds / 2, f64::total_cmp).1);
    println!("{title}: ours {ours:.1} ms, DataFusion's {theirs:.1} ms, ratio {:.2}", theirs / ours);
    Ok(())
}

async fn in_memory(context: &SessionContext, nrows: usize) -> Result<()> {
    let (whole, partitions) = (table(nrows, 1)?, context.copied_config().target_partitions());
    let batches: Vec<_> =
        (0..nrows).step_by(8192).map(|first| whole.slice(first, 8192.min(nrows - first))).collect();
    let parts = batches.chunks(batches.len().div_ceil(partitions)).map(<[_]>::to_vec).collect();
    context
        .register_table(format!("t{nrows}"), Arc::new(MemTable::try_new(whole.schema(), parts)?))?;
    for grouping in ["", " GROUP BY g"] {
        let queries = ["linreg", "regr_slope"]
            .map(|function| format!("SELECT {function}(y, x1) FROM t{nrows}{grouping}"));
        race(context, &format!("{nrows} rows{grouping}"), queries, 7).await?;
    }
    Ok(())
}

async fn from_parquet(context: &SessionContext, folder: &Path) -> Result<()> {
    let (rows, first) = (table(1_000_000, 10)?, folder.join("0.parquet"));
    let plain = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_max_row_group_row_count(Some(125_000));
    let mut writer =
        ArrowWriter::try_new(std::fs::File::create(&first)?, rows.schema(), Some(plain.build()))?;
    writer.write(&rows)?;
    drop((writer.close()?, rows));
    (1..100).try_for_each(|copy| {
        std::fs::copy(&first, folder.join(format!("{copy}.parquet"))).map(drop)
    })?;

    context
        .register_parquet("t", format!("{}/", folder.display()), ParquetReadOptions::default())
        .await?;
    let columns: Vec<String> =
        ["y".into()].into_iter().chain((1..=10).map(|j| format!("x{j}"))).collect();
    let queries =
        [format!("linreg({})", columns.join(", ")), format!("sum({})", columns.join("), sum("))];
    race(context, "1e8 × 10 from Parquet", queries.map(|calls| format!("SELECT {calls} FROM t")), 5)
        .await
}

#[tokio::main]
async fn main() -> Result<()> {
    let context = SessionContext::new();
    linreg_datafusion::register(&context);
    if std::env::args().any(|argument| argument == "--parquet") {
        return from_parquet(&context, tempfile::tempdir()?.path()).await;
    }
    for nrows in [100_000, 1_000_000, 5_000_000, 30_000_000] {
        in_memory(&context, nrows).await?;
    }
    Ok(())
}
