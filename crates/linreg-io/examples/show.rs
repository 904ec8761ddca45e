//! Prints a file as the reader sees it: `cargo run -p linreg-io --example show FILE [COLUMN]...`.

use std::process::ExitCode;

use linreg_core::Result;
use linreg_io::{Column, Reader};

fn cell(column: &Column, row: usize) -> String {
    match (column.numbers(), column.text(row)) {
        (Some(numbers), _) => numbers[row].to_string(),
        (_, Some(text)) => format!("{text:?}"),
        _ => "NA".to_owned(),
    }
}

fn show(path: &str, names: &[String]) -> Result<()> {
    let reader = Reader::new(path);
    let names = if names.is_empty() { reader.names()? } else { names.to_vec() };
    let table = reader.columns(names.iter().filter(|name| !name.is_empty())).read()?;
    println!("{}", table.names().join("\t"));
    for row in 0..table.nrows() {
        let cells = table.columns().iter().map(|column| cell(column, row));
        println!("{}", Vec::from_iter(cells).join("\t"));
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match arguments.split_first().map(|(path, names)| show(path, names)) {
        Some(Ok(())) => return ExitCode::SUCCESS,
        Some(Err(error)) => eprintln!("{error}"),
        None => eprintln!("usage: show FILE [COLUMN]..."),
    }
    ExitCode::FAILURE
}
