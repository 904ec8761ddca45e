//! A Ballista executor that knows linreg's functions.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use ballista_core::utils::default_config_producer;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::terminate::sig_term;
use clap::Parser;
use linreg_datafusion::cluster::{MOST_MESSAGE_BYTES, host_in_url, session_state};

/// A Ballista executor that knows linreg's functions. It has no authentication: whoever can reach
/// it can read and write whatever files it can.
#[derive(Parser)]
struct Options {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    bind: Ipv4Addr,

    /// The name by which other hosts reach this one [default: the address]
    #[arg(long)]
    host: Option<String>,

    /// The port that serves results
    #[arg(long, default_value_t = 50051)]
    port: u16,

    /// The port that takes tasks
    #[arg(long, default_value_t = 50052)]
    task_port: u16,

    #[arg(long, default_value = "127.0.0.1")]
    scheduler_host: String,

    #[arg(long, default_value_t = 50050)]
    scheduler_port: u16,

    /// The tasks to run at once [default: one for each core]
    #[arg(long)]
    cores: Option<usize>,

    /// Where to make a folder for intermediate results [default: the temporary folder]
    #[arg(long)]
    work_dir: Option<PathBuf>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    env_logger::init();
    let Options { bind, host, port, task_port, scheduler_host, scheduler_port, cores, work_dir } =
        Options::parse();
    anyhow::ensure!(
        host.is_some() || !bind.is_unspecified(),
        "--bind {bind} needs --host, the name that other hosts should call"
    );
    // Ballista empties its work folder, so it gets one of its own.
    let work_dir = tempfile::tempdir_in(work_dir.unwrap_or_else(std::env::temp_dir))?;
    let state = session_state(default_config_producer())?;
    let config = ExecutorProcessConfig {
        bind_host: bind.to_string(),
        external_host: Some(host.unwrap_or_else(|| bind.to_string())),
        port,
        grpc_port: task_port,
        scheduler_host: host_in_url(scheduler_host),
        scheduler_port,
        grpc_max_decoding_message_size: MOST_MESSAGE_BYTES,
        grpc_max_encoding_message_size: MOST_MESSAGE_BYTES,
        vcores: cores.unwrap_or(0),
        work_dir: Some(work_dir.path().to_str().context("--work-dir is not UTF-8")?.to_owned()),
        executor_heartbeat_interval_seconds: 1,
        override_function_registry: Some(Arc::new((&state).into())),
        ..ExecutorProcessConfig::default()
    };
    // Ballista also returns success when one of its services has died.
    let mut process = std::pin::pin!(start_executor_process(Arc::new(config)));
    tokio::select! {
        biased;
        asked = tokio::signal::ctrl_c() => asked?,
        asked = sig_term() => asked?,
        ended = &mut process => {
            ended?;
            anyhow::bail!("the executor stopped, though no signal asked it to; RUST_LOG=info shows why");
        }
    }
    Ok(process.await?)
}
