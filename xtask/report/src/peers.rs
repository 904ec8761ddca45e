//! The Python libraries, run by `peers.py` in a virtual environment of their own.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use linreg_tests::Data;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xshell::{Shell, cmd};
use xtask::{PYTHON, root};

/// By default there are none.
#[derive(Default)]
pub struct Peers {
    pub versions: BTreeMap<String, String>,
    python: Option<Python>,
}

#[derive(Deserialize)]
pub struct PeerFit {
    pub name: String,
    /// The intercept comes first, if there is one. `None` if the peer broke down.
    pub coefficients: Option<Vec<f64>>,
    pub seconds: Option<f64>,
}

struct Python {
    process: Child,
    answers: BufReader<ChildStdout>,
    cells: PathBuf,
}

impl Python {
    fn answer<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        serde_json::from_str(&line).context("peers.py stopped")
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it. The cells may be the user's own data.
        let _ = (self.process.wait(), std::fs::remove_file(&self.cells));
    }
}

impl Peers {
    pub fn start(scratch: &Path) -> Result<Self> {
        let (sh, environment, sources) =
            (Shell::new()?, root().join("target/peers"), root().join("xtask/report"));
        let (python, requirements) = (
            environment.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" }),
            sources.join("requirements.txt"),
        );
        eprintln!("Setting up the Python peers in {}", environment.display());
        cmd!(sh, "{PYTHON} -m venv {environment}")
            .quiet()
            .run()
            .context("--peers needs Python 3.11 or later, with venv")?;
        cmd!(sh, "{python} -m pip install --quiet --requirement {requirements}")
            .quiet()
            .run()
            .context("installing the peers")?;

        let mut process = Command::new(python)
            .arg(sources.join("peers.py"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().context("peers.py has no output")?);
        let mut python = Python { process, answers, cells: scratch.join("cells.f64") };
        Ok(Self { versions: python.answer()?, python: Some(python) })
    }

    /// Each peer's fit, repeated for up to `budget` to time it.
    pub fn fit(&mut self, data: &Data, intercept: bool, budget: Duration) -> Result<Vec<PeerFit>> {
        self.ask(None, data, intercept, budget)
    }

    /// Each peer's time for a task. Its one coefficient is its objective.
    pub fn time(&mut self, task: &str, data: &Data, budget: Duration) -> Result<Vec<PeerFit>> {
        self.ask(Some(task), data, false, budget)
    }

    fn ask(
        &mut self,
        task: Option<&str>,
        data: &Data,
        intercept: bool,
        budget: Duration,
    ) -> Result<Vec<PeerFit>> {
        let Some(python) = &mut self.python else { return Ok(Vec::new()) };
        let mut file = std::fs::File::create(&python.cells)?;
        [&data.x, &data.y]
            .into_iter()
            .try_for_each(|cells| file.write_all(bytemuck::cast_slice(cells)))?;
        let request = serde_json::json!({
            "task": task, "path": python.cells, "nrows": data.y.len(), "ncols": data.ncols(), "intercept": intercept, "seconds": budget.as_secs_f64(),
        });
        writeln!(python.process.stdin.as_mut().context("peers.py has no input")?, "{request}")?;
        python.answer()
    }
}
