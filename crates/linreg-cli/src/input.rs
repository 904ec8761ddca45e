//! Opens the file of data.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use linreg::io::{DateOrder, Reader, Totals};

use crate::arguments::{self, ReadingArguments};

/// A reader of the file, or of standard input, which is first copied so that it can be read twice.
/// The words in `also_missing` mean a missing value, beside those of the options.
pub fn open(file: &Path, options: &ReadingArguments, also_missing: &[String]) -> Result<Reader> {
    let is_a_pipe = file.metadata().is_ok_and(|own| !own.is_file() && !own.is_dir());
    let mut reader = if file == "-" {
        spooled(io::stdin().lock())?
    } else if is_a_pipe {
        spooled(std::fs::File::open(file)?)?
    } else {
        Reader::new(file)
    };
    reader = reader
        .missing_values(options.missing_values.iter().chain(also_missing))
        .pad_short_rows(options.pad_short_rows);
    let dates = options.dates.map(|order| match order {
        arguments::DateOrder::DayFirst => DateOrder::DayFirst,
        arguments::DateOrder::MonthFirst => DateOrder::MonthFirst,
    });
    let totals = options.totals.map(|rule| match rule {
        arguments::Totals::Drop => Totals::Drop,
        arguments::Totals::Keep => Totals::Keep,
    });
    reader = options.separator.into_iter().fold(reader, Reader::separator);
    reader = options.encoding.as_deref().into_iter().fold(reader, Reader::encoding);
    reader = options.header_line.into_iter().fold(reader, Reader::header_line);
    reader = options.decimal.into_iter().fold(reader, Reader::decimal);
    reader = options.sheet.iter().fold(reader, Reader::sheet);
    reader = options.expansion_limit.into_iter().fold(reader, Reader::expansion_limit);
    reader = options.row_names.into_iter().fold(reader, Reader::row_names);
    reader = dates.into_iter().fold(reader, Reader::dates);
    reader = totals.into_iter().fold(reader, Reader::totals);
    Ok(reader.text(&options.text))
}

/// A reader of a copy in a temporary file that has no name, and so is never left behind.
fn spooled(mut stream: impl io::Read) -> Result<Reader> {
    let mut copy = tempfile::tempfile().context("cannot make a temporary file for the input")?;
    io::copy(&mut stream, &mut copy).context("cannot copy the input to a temporary file")?;
    Ok(Reader::of_file(copy))
}
