//! What `cargo xtask cluster` runs: a scheduler and two executors, checked against a local fit.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use linreg::{Ols, OlsFit};
use linreg_tests::{Data, Synthetic, correct_digits};
use parquet::arrow::ArrowWriter;
use tokio::time::{sleep, timeout};

const FILES: usize = 12;
const ROWS_PER_FILE: usize = 30_000;
const PATIENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(5);

/// A server that stops when this is dropped.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

impl Server {
    /// Returns once it listens on `port`.
    async fn start(program: &str, port: u16, arguments: &[String]) -> Result<Self> {
        let examples = std::env::current_exe()?.with_file_name("..");
        let mut command = Command::new(examples.join(program));
        let child = command.arg(format!("--port={port}")).args(arguments).spawn();
        let mut server = Self(child.with_context(|| format!("starting {program}"))?);
        while tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_err() {
            ensure!(server.0.try_wait()?.is_none(), "{program} stopped");
            sleep(POLL).await;
        }
        println!("{program} is process {} on port {port}", server.0.id());
        Ok(server)
    }
}

fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let listeners =
        (0..N).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<Result<Vec<_>, _>>()?;
    let ports = listeners
        .iter()
        .map(|listener| Ok(listener.local_addr()?.port()))
        .collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|k| ports[k]))
}

fn write_files(data: &Data, folder: &Path) -> Result<()> {
    let floats = |values: Vec<f64>| Arc::new(Float64Array::from(values)) as ArrayRef;
    let groups = Int64Array::from_iter_values((0..data.y.len() as i64).map(|row| row % 2));
    let x = data.names.iter().enumerate().map(|(j, name)| (name.as_str(), floats(data.column(j))));
    let whole = RecordBatch::try_from_iter(
        x.chain([("y", floats(data.y.clone())), ("g", Arc::new(groups))]),
    )?;
    std::fs::create_dir(folder)?;
    for index in 0..FILES {
        let file = std::fs::File::create(folder.join(format!("{index}.parquet")))?;
        let mut writer = ArrowWriter::try_new(file, whole.schema(), None)?;
        writer.write(&whole.slice(index * ROWS_PER_FILE, ROWS_PER_FILE))?;
        writer.close()?;
    }
    Ok(())
}

fn files_under(folder: &Path) -> usize {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| if entry.path().is_dir() { files_under(&entry.path()) } else { 1 }).sum()
}

/// Requires the first column to hold these fits.
fn compare(what: &str, batches: &[RecordBatch], truths: &[OlsFit]) -> Result<()> {
    let fits = batches
        .iter()
        .flat_map(|batch| (0..batch.num_rows()).map(|row| batch.column(0).slice(row, 1)));
    let fits: Vec<ArrayRef> = fits.collect();
    ensure!(fits.len() == truths.len(), "{what}: {} rows; expected {}", fits.len(), truths.len());
    for (fit, truth) in fits.iter().zip(truths) {
        let list = |name: &str| {
            fit.as_struct()[name]
                .as_list::<i32>()
                .value(0)
                .as_primitive::<Float64Type>()
                .values()
                .to_vec()
        };
        let nobs = fit.as_struct()["nobs"].as_primitive::<Float64Type>().value(0);
        let digits = correct_digits(&list("coefficients"), truth.coefficients())
            .min(correct_digits(&list("std_errors"), &truth.std_errors()));
        ensure!(
            nobs == truth.nobs() && digits >= 10.0,
            "{what}: {digits:.1} digits, from {nobs} of {} rows",
            truth.nobs()
        );
        println!("{what}: {nobs} rows agree with the local fit to {digits:.1} digits");
    }
    Ok(())
}

async fn run(context: &SessionContext, sql: &str) -> Result<Vec<RecordBatch>> {
    Ok(context.sql(sql).await?.collect().await?)
}

async fn check(scratch: &Path, has_faults: bool) -> Result<()> {
    let data = Synthetic::typical(FILES * ROWS_PER_FILE, 3).generate();
    write_files(&data, &scratch.join("data"))?;
    let local = |rows: Vec<usize>| {
        let own = data.subset(&rows);
        Ols::new().fit(&own.view(), &own.y)
    };
    let whole = [local((0..data.y.len()).collect())?];
    let groups = [
        local((0..data.y.len()).step_by(2).collect())?,
        local((1..data.y.len()).step_by(2).collect())?,
    ];

    let [port, ports @ ..] = free_ports::<5>()?;
    let _scheduler =
        Server::start("linreg-scheduler", port, &["--executor-timeout=8".into()]).await?;
    let mut executors: Vec<(Server, PathBuf)> = Vec::new();
    for ports in ports.chunks(2) {
        let folder = scratch.join(ports[0].to_string());
        std::fs::create_dir(&folder)?;
        let arguments = [
            format!("--scheduler-port={port}"),
            format!("--task-port={}", ports[1]),
            format!("--work-dir={}", folder.display()),
            "--cores=1".into(),
        ];
        executors.push((Server::start("linreg-executor", ports[0], &arguments).await?, folder));
    }

    let context = linreg_datafusion::cluster::connect(&format!("df://127.0.0.1:{port}")).await?;
    run(&context, &format!("SET datafusion.execution.target_partitions = {FILES}")).await?;
    context
        .register_parquet(
            "t",
            scratch.join("data/").to_string_lossy(),
            ParquetReadOptions::default(),
        )
        .await?;
    let (alone, grouped) = (
        "SELECT linreg(y, x1, x2, x3) FROM t",
        "SELECT linreg(y, x1, x2, x3), g FROM t GROUP BY g ORDER BY g",
    );
    let stored = "SELECT linreg_fit(linreg_merge(s)) FROM (SELECT linreg_stats(y, x1, x2, x3) s FROM t GROUP BY g)";
    compare("all rows", &run(&context, alone).await?, &whole)?;
    ensure!(
        executors.iter().all(|(_, folder)| files_under(folder) > 0),
        "an executor did none of the work"
    );
    compare("by group", &run(&context, grouped).await?, &groups)?;
    compare("merged summaries", &run(&context, stored).await?, &whole)?;
    if !has_faults {
        return Ok(());
    }

    // The victim dies holding results that the query still needs.
    let (victim, folder) = executors.swap_remove(0);
    let (before, mut query) = (files_under(&folder), std::pin::pin!(run(&context, grouped)));
    while files_under(&folder) == before {
        ensure!(
            timeout(POLL, &mut query).await.is_err(),
            "the query ended before an executor could be killed"
        );
    }
    drop(victim);
    println!("killed an executor in the middle of the query");
    match query.await {
        Ok(batches) => compare("after the kill", &batches, &groups),
        Err(error) => {
            println!("after the kill: the query failed, which is allowed: {error}");
            Ok(())
        }
    }
}

#[cfg(unix)]
async fn stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! { interrupted = tokio::signal::ctrl_c() => interrupted, _ = terminate.recv() => Ok(()) }
}

#[cfg(not(unix))]
use tokio::signal::ctrl_c as stop_signal;

#[tokio::main]
async fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let has_faults = std::env::args().any(|argument| argument == "--faults");
    // Whichever way this ends, the check is dropped, and its servers with it.
    tokio::select! {
        biased;
        _ = stop_signal() => bail!("interrupted"),
        checked = timeout(PATIENCE, check(scratch.path(), has_faults)) => checked.context("the cluster gave no answer")??,
    }
    println!("every check passed");
    Ok(())
}
