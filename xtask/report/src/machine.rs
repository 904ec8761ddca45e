//! Where the figures were measured.

use std::collections::BTreeMap;

use serde::Serialize;
use sysinfo::{CpuRefreshKind, RefreshKind, System};
use xshell::{Shell, cmd};

use crate::peers::Peers;
use crate::section::Section;

const LIBRARIES: [&str; 7] =
    ["linreg", "faer", "nalgebra", "ndarray", "ndarray-linalg", "pulp", "linfa-linear"];

#[derive(Serialize)]
pub struct Machine {
    processor: String,
    instruction_set: &'static str,
    threads: usize,
    backends: Vec<&'static str>,
    revision: String,
    versions: BTreeMap<String, String>,
}

impl Machine {
    pub fn describe(peers: &Peers) -> Self {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let mut versions = peers.versions.clone();
        let features = if cfg!(feature = "mkl") { "mkl" } else { "" };
        let tree = output(&[
            "cargo",
            "tree",
            "--package=linreg-benches",
            "--edges=normal",
            "--prefix=none",
            "--features",
            features,
        ]);
        let packages = tree
            .iter()
            .flat_map(|tree| tree.lines())
            .filter_map(|line| line.split(" (").next()?.split_once(" v"));
        for (name, version) in packages.filter(|(name, _)| LIBRARIES.contains(name)) {
            // linfa brings an older ndarray of its own.
            let newest = versions.entry(name.to_owned()).or_default();
            *newest = version.max(newest).to_owned();
        }
        versions.extend(
            output(&["rustc", "--version"])
                .and_then(|text| Some(("rustc".to_owned(), text.split(' ').nth(1)?.to_owned()))),
        );
        let mkl = xtask::find_mkl(&xtask::mkl_root())
            .filter(|_| cfg!(feature = "mkl"))
            .and_then(|mkl| mkl.version().ok());
        versions
            .extend(mkl.map(|(year, _, update)| ("MKL".to_owned(), format!("{year}.{update}"))));
        Self {
            processor: system.cpus().first().map_or("unknown", |cpu| cpu.brand()).to_owned(),
            instruction_set: linreg::InstructionSet::default().name(),
            threads: rayon::current_num_threads(),
            backends: linreg::backend::available().iter().map(|backend| backend.name()).collect(),
            revision: output(&["git", "describe", "--always", "--dirty"])
                .unwrap_or_else(|| "unknown".to_owned()),
            versions,
        }
    }

    pub fn section(&self) -> Section {
        let Self { processor, instruction_set, threads, revision, .. } = self;
        let versions: Vec<String> =
            self.versions.iter().map(|(name, version)| format!("{name} {version}")).collect();
        let absent = if cfg!(feature = "mkl") { "" } else { " MKL is not in this build." };
        Section::new("Machine").paragraphs([
            format!(
                "{processor}, {instruction_set}, {threads} threads. Backends: {}.{absent}",
                self.backends.join(", ")
            ),
            format!("Revision {revision}. {}.", versions.join(", ")),
        ])
    }
}

/// What a command prints in the checkout, if it succeeds.
fn output(command: &[&str]) -> Option<String> {
    let (sh, (program, arguments)) = (Shell::new().ok()?, command.split_first()?);
    sh.change_dir(xtask::root());
    cmd!(sh, "{program} {arguments...}").quiet().ignore_stderr().read().ok()
}
