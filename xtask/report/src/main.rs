//! The comparison behind `cargo xtask report`.

mod accuracy;
mod advice;
mod machine;
mod own_data;
mod own_file;
mod page;
mod peers;
mod plot;
mod section;
mod speed;
mod tasks;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use serde::Serialize;
use xtask::ReportOptions;

use crate::machine::Machine;
use crate::peers::Peers;
use crate::section::Section;

/// The content of `report.json`.
#[derive(Serialize)]
struct Report {
    machine: Machine,
    #[serde(flatten)]
    results: Results,
    advice: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Results {
    BuiltIn { accuracy: accuracy::Results, speed: speed::Results, tasks: tasks::Timings },
    Tasks { tasks: tasks::Timings },
    OwnData { data: own_data::Results },
}

impl Results {
    fn sections(&self) -> Vec<Section> {
        match self {
            Self::BuiltIn { accuracy, speed, tasks } => {
                [accuracy.sections(), speed.sections(), vec![tasks.section()]].concat()
            }
            Self::Tasks { tasks } => vec![tasks.section()],
            Self::OwnData { data } => data.sections(),
        }
    }

    fn advice(&self) -> Vec<String> {
        match self {
            Self::BuiltIn { speed, .. } => {
                advice::advise(speed.by_rows.iter().chain(&speed.by_columns))
            }
            Self::Tasks { .. } => Vec::new(),
            Self::OwnData { data } => advice::advise([&data.race]),
        }
    }
}

fn main() -> ExitCode {
    match run(&ReportOptions::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &ReportOptions) -> Result<()> {
    let read = |(path, target): (&std::path::PathBuf, &String)| {
        let data =
            own_file::OwnFile::read(linreg_io::Reader::new(path), target, options.drop_missing);
        data.with_context(|| format!("cannot read {}", path.display()))
    };
    let own_data = options.data.as_ref().zip(options.target.as_ref()).map(read).transpose()?;
    let folder = xtask::root().join("target/report");
    std::fs::create_dir_all(&folder)?;

    let mut peers = if options.peers { Peers::start(&folder)? } else { Peers::default() };
    let seed = options.seed.unwrap_or_else(|| rand::random_range(0..1_000_000));
    let results = match (own_data, &options.tasks) {
        (None, Some(text)) => {
            Results::Tasks { tasks: tasks::measure(text, seed, options.quick, &mut peers)? }
        }
        (Some(table), _) => Results::OwnData { data: own_data::compare(table, &mut peers)? },
        (None, None) => Results::BuiltIn {
            accuracy: accuracy::measure(&mut peers)?,
            speed: speed::measure(options.quick, &mut peers)?,
            tasks: tasks::measure("", seed, options.quick, &mut peers)?,
        },
    };
    let report = Report { machine: Machine::describe(&peers), advice: results.advice(), results };

    let closing = (!report.advice.is_empty())
        .then(|| Section::new("Which backend to choose").paragraphs(report.advice.clone()));
    let sections =
        [vec![report.machine.section()], report.results.sections(), Vec::from_iter(closing)]
            .concat();
    std::fs::write(folder.join("report.json"), serde_json::to_string_pretty(&report)?)?;
    std::fs::write(folder.join("index.html"), page::render(&sections)?)?;
    eprintln!("Wrote {} and report.json beside it", folder.join("index.html").display());
    section::print(&sections)
}
