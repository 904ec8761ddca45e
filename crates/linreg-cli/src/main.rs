//! The `linreg` command.

mod arguments;
mod explain;
mod family;
mod fit;
mod groups;
mod input;
mod intervals;
mod json;
mod model;
mod output;
mod page;
mod predict;
mod printing;
mod progress;
mod roles;
mod saved;
mod stream;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::arguments::Command;

fn main() -> ExitCode {
    quieten_decoders();
    let mut out = io::BufWriter::new(io::stdout().lock());
    match run(Command::parse(), &mut out).and_then(|()| Ok(out.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            _ = out.flush();
            _ = writeln!(io::stderr(), "error: {}", explain::in_words(&error));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, out: &mut impl Write) -> Result<()> {
    match command {
        Command::Fit(mut arguments) => fit::run(&mut arguments, out),
        Command::Predict(arguments) => predict::run(&arguments, out),
        Command::Show(arguments) => printing::show(&arguments, out),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "linreg", &mut script);
            Ok(out.write_all(&script)?)
        }
    }
}

/// The decoders of Parquet and xlsx panic on some damaged files. The reader turns that into an
/// error, which is all that should be printed.
fn quieten_decoders() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !linreg::io::is_decoding() {
            report(panic);
        }
    }));
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|own| own.kind() == io::ErrorKind::BrokenPipe)
}
