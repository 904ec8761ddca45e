//! `cargo xtask`: set-up, tests and reports.

mod mkl;

use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};
use xtask::{ReportOptions, root};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Set-up, tests and reports for linreg")]
enum Task {
    /// Install MKL inside the checkout, unless MKLROOT names one
    Setup,
    /// Run all tests, with the suite on every backend
    Test {
        /// Passed on to `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Compare the backends for accuracy and speed, and write target/report/
    Report(ReportOptions),
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<ExitCode> {
    let sh = Shell::new()?;
    // Build scripts that watch these would otherwise rerun after each plain `cargo` command.
    let inherited = std::env::vars_os().map(|(name, _)| name);
    let of_this_crate = |name: &std::ffi::OsString| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
    };
    let inherited: Vec<_> = inherited.filter(of_this_crate).collect();

    let features = mkl::set_up(&sh)?.then_some("--features=linreg-report/mkl");
    let manifest = root().join("Cargo.toml");
    let cargo = match task {
        Task::Setup => return Ok(ExitCode::SUCCESS),
        Task::Test { arguments } => cmd!(
            sh,
            "cargo test --manifest-path {manifest} --workspace {features...} {arguments...}"
        ),
        Task::Report(_) => {
            let options = std::env::args_os().skip(2);
            cmd!(
                sh,
                "cargo run --manifest-path {manifest} --release --package linreg-report {features...} -- {options...}"
            )
        }
    };
    let status = Command::from(inherited.iter().fold(cargo, |cargo, name| cargo.env_remove(name)))
        .status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
