//! Files as people save them, as programs stream them, and as nobody should write them.

mod batches;
#[cfg(all(feature = "parquet", feature = "xlsx"))]
mod binary;
mod cells;
mod hostile;
mod layouts;

use std::io::Write;

use linreg_core::{Error, Result};
use linreg_io::{Reader, Table};

/// The cells of `row` as one text, with `_` for a missing one and quotes around text.
fn row(table: &Table, row: usize) -> String {
    let cells = table.columns().iter().map(|column| match column.numbers() {
        _ if column.is_missing(row) => "_".to_owned(),
        Some(numbers) => numbers[row].to_string(),
        None => format!("'{}'", column.text(row).unwrap_or_default()),
    });
    Vec::from_iter(cells).join(" ")
}

/// The names and then each row, with bars between them.
fn shown(reader: &Reader) -> String {
    let table = reader.read().unwrap_or_else(|error| panic!("{error}"));
    let rows = (0..table.nrows()).map(|index| row(&table, index));
    Vec::from_iter([table.names().join(" ")].into_iter().chain(rows)).join("|")
}

/// Each row with its line, from the whole table or from the batches.
fn rows(tables: impl Iterator<Item = Result<Table>>) -> Result<Vec<(Option<usize>, String)>> {
    let mut rows = Vec::new();
    for table in tables {
        let table = table?;
        rows.extend((0..table.nrows()).map(|index| (table.line(index), row(&table, index))));
    }
    Ok(rows)
}

#[track_caller]
fn assert_fault(reader: &Reader, line: Option<usize>, words: &str, option: Option<&str>) {
    match reader.read() {
        Err(Error::BadFile { line: found, reason, option: remedy }) => {
            assert!(reason.contains(words), "{reason}");
            assert_eq!((found, remedy), (line, option), "{reason}");
        }
        other => panic!("expected {words:?}, found {other:?}"),
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
