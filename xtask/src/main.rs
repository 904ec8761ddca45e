//! `cargo xtask`: set-up, tests and reports.

mod install;
mod mkl;

use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clap::Parser;
use xshell::Shell;
use xtask::{ReportOptions, root};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Set-up, tests and reports for linreg")]
enum Task {
    /// Install MKL inside the checkout, unless MKLROOT names one
    Setup,
    /// Run all tests: the suite on every backend, then data frames, SQL and the cluster
    Test {
        /// Passed on to `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Compare the backends for accuracy and speed, and write target/report/
    Report(ReportOptions),
    /// Redraw the pictures in docs/gallery/
    Gallery,
    /// Build a fresh project against a git URL and against the packaged crates, on each backend
    InstallCheck,
    /// Start a scheduler and two executors, check a fit through them, and stop them
    Cluster {
        /// Also kill an executor in the middle of a query
        #[arg(long)]
        faults: bool,
    },
}

/// What needs Arrow, Polars or DataFusion. It is always built together, since any other choice of
/// packages would unify features differently, and so build them all again.
const ENGINES: [&str; 4] = [
    "--profile=engines",
    "--package=linreg-datafusion",
    "--package=linreg-tests",
    "--features=linreg-datafusion/ballista,linreg-tests/frames",
];

fn main() -> ExitCode {
    run(Task::parse()).map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(task: Task) -> Result<()> {
    let with_mkl =
        || anyhow::Ok(mkl::set_up(&Shell::new()?)?.then_some("--features=linreg-report/mkl"));
    match task {
        Task::Setup => with_mkl().map(drop),
        Task::Test { arguments } => {
            succeed(cargo("test").args(with_mkl()?).args(&arguments))?;
            succeed(
                cargo("test").args(ENGINES).args(["--test=frames", "--test=sql"]).args(&arguments),
            )?;
            succeed(cargo("test").args(ENGINES).arg("--doc").args(&arguments))?;
            succeed(cluster_check()?.arg("--faults"))
        }
        Task::Report(options) => {
            let crates = (options.peers && options.data.is_none()).then_some("--features=peers");
            let package = ["--release", "--package=linreg-report"];
            succeed(
                cargo("run")
                    .args(package)
                    .args(crates)
                    .args(with_mkl()?)
                    .arg("--")
                    .args(std::env::args_os().skip(2)),
            )
        }
        Task::Gallery => gallery(),
        Task::InstallCheck => install::check(&Shell::new()?),
        Task::Cluster { faults } => hand_over(cluster_check()?.args(faults.then_some("--faults"))),
    }
}

fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.arg(subcommand).arg("--manifest-path").arg(root().join("Cargo.toml"));
    // Build scripts that watch these would otherwise rerun after each plain `cargo` command.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            cargo.env_remove(name);
        }
    }
    cargo
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status()?;
    ensure!(status.success(), "{} ended with {status}", command.get_program().display());
    Ok(())
}

/// Runs each example that draws a picture.
fn gallery() -> Result<()> {
    let sh = Shell::new()?;
    succeed(cargo("build").args(["--package=linreg", "--examples"]))?;
    for source in sh.read_dir(root().join("crates/linreg/examples"))? {
        if let Some(name) = source
            .file_stem()
            .filter(|_| sh.read_file(&source).is_ok_and(|text| text.contains("plot::save")))
        {
            let picture = root().join("docs/gallery").join(name).with_extension("svg");
            succeed(
                Command::new(std::env::current_exe()?.with_file_name("examples").join(name))
                    .arg(picture),
            )?;
        }
    }
    Ok(())
}

/// Builds the servers and their check.
fn cluster_check() -> Result<Command> {
    succeed(cargo("build").args(ENGINES).args(["--bins", "--examples"]))?;
    Ok(Command::new(std::env::current_exe()?.with_file_name("../engines/examples/cluster_check")))
}

/// Hands this process over to a command, so that a signal reaches what can stop the servers.
fn hand_over(command: &mut Command) -> Result<()> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(command).into());
    #[cfg(not(unix))]
    succeed(command)
}
