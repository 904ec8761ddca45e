//! A Ballista scheduler that knows linreg's functions.

use std::net::IpAddr;
use std::sync::Arc;

use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use clap::Parser;
use linreg_datafusion::cluster::{host_in_url, session_state};

/// A Ballista scheduler that knows linreg's functions. It has no authentication: whoever can reach
/// it can read and write whatever files its executors can.
#[derive(Parser)]
struct Options {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    bind: IpAddr,

    /// The name by which other hosts reach this one [default: the address]
    #[arg(long)]
    host: Option<String>,

    #[arg(long, default_value_t = 50050)]
    port: u16,

    /// The seconds of silence after which an executor's work goes to others
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u64).range(5..))]
    executor_timeout: u64,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    env_logger::init();
    let Options { bind, host, port, executor_timeout } = Options::parse();
    anyhow::ensure!(
        host.is_some() || !bind.is_unspecified(),
        "--bind {bind} needs --host, the name that executors should call"
    );
    let config = SchedulerConfig {
        bind_host: bind.to_string(),
        bind_port: port,
        external_host: host_in_url(host.unwrap_or_else(|| bind.to_string())),
        executor_timeout_seconds: executor_timeout,
        expire_dead_executor_interval_seconds: executor_timeout / 4,
        override_session_builder: Some(Arc::new(session_state)),
        ..SchedulerConfig::default()
    };
    let cluster = BallistaCluster::new_from_config(&config).await?;
    Ok(start_server(cluster, (bind, port).into(), Arc::new(config)).await?)
}
