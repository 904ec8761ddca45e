//! Reads a sheet of an xlsx workbook, by writing it as delimited text. Its titles, totals and
//! cells are then judged exactly as a CSV file's are.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use linreg_core::Result;

use crate::delimited::Delimited;
use crate::limits::Expansion;
use crate::options::Options;
use crate::source::{Cursor, Source};
use crate::{fault, names};

const FORMAT: &str = "an xlsx workbook";

/// The size of Excel's grid.
const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;

type Workbook = Xlsx<BufReader<Cursor>>;

pub fn open(file: Cursor, options: Options) -> Result<Delimited> {
    let limit = Expansion::new(options.expansion_limit, file.size);
    check_parts(file.at(0), limit)?;
    let mut workbook: Workbook = fault::decoding(FORMAT, || Xlsx::new(BufReader::new(file)))?;
    let mut sheet = Sheet::default();
    for name in candidates(&workbook, &options)? {
        sheet = Sheet::read(&mut workbook, &name, &options, limit)?;
        if !sheet.cells.is_empty() {
            break;
        }
    }
    let text = Source::Bytes(Arc::new(sheet.into_text(limit)?)).cursor()?;
    Delimited::new(text, Options { separator: Some(b','), encoding: None, ..options }, true)
}

/// Expands every part of the archive into nothing, since the sizes that it states may be false.
fn check_parts(file: Cursor, limit: Expansion) -> Result<()> {
    let mut archive = fault::decoding(FORMAT, || zip::ZipArchive::new(BufReader::new(file)))?;
    let mut total = 0_u64;
    for index in 0..archive.len() {
        let mut part = fault::decoding(FORMAT, || archive.by_index(index))?;
        limit.check(total.saturating_add(part.size()))?;
        let mut step = || io::copy(&mut part.by_ref().take(1 << 20), &mut io::sink());
        while let count @ 1.. = fault::decoding(FORMAT, &mut step)? {
            total += count;
            limit.check(total)?;
        }
    }
    Ok(())
}

/// The name of the chosen sheet, or else those of all visible sheets of cells.
fn candidates(workbook: &Workbook, options: &Options) -> Result<Vec<String>> {
    let Some(chosen) = &options.sheet else {
        let sheets = workbook.sheets_metadata().iter().filter(|sheet| {
            sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet
        });
        return Ok(sheets.map(|sheet| sheet.name.clone()).collect());
    };
    let known = workbook.sheet_names();
    let found = known.iter().find(|name| names::composed(*name) == names::composed(chosen));
    let found = found.or_else(|| known.get(chosen.parse::<usize>().ok()?.checked_sub(1)?));
    Ok(vec![found.ok_or_else(|| names::unknown("sheet", chosen, &known))?.clone()])
}

/// The cells that are not empty. A dense grid would be huge for a sheet with one far cell.
#[derive(Default)]
struct Sheet {
    text: String,
    /// The row and column of each cell, and where it ends in `text`.
    cells: Vec<(u32, u32, usize)>,
}

impl Sheet {
    fn read(
        workbook: &mut Workbook,
        name: &str,
        options: &Options,
        limit: Expansion,
    ) -> Result<Self> {
        let mut reader = fault::decoding(FORMAT, || workbook.worksheet_cells_reader(name))?;
        let mut sheet = Self::default();
        while let Some(cell) = fault::decoding(FORMAT, || reader.next_cell())? {
            let (row, column) = cell.get_position();
            let is_in_order =
                sheet.cells.last().is_none_or(|last| (last.0, last.1) < (row, column));
            if row >= ROWS || column >= COLUMNS || !is_in_order {
                let reason = "the sheet has a cell out of order or out of range; save it again";
                return Err(fault::at_line(row as usize + 1, reason, None));
            }
            let text = spelling(cell.get_value(), options.decimal);
            if text.is_empty() {
                continue;
            }
            if text.contains([',', '"', '\n', '\r']) {
                // The space keeps a backslash from escaping the closing quote, and is trimmed.
                sheet.text.extend(["\"", &text.replace('"', "\"\""), " \""]);
            } else {
                sheet.text += &text;
            }
            sheet.cells.push((row, column, sheet.text.len()));
            limit.check(sheet.text.len() as u64)?;
        }
        Ok(sheet)
    }

    /// A line for each row, from the sheet's first column with a cell to its last.
    fn into_text(self, limit: Expansion) -> Result<Vec<u8>> {
        let columns = self.cells.iter().map(|cell| cell.1);
        let (first, last) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
        let rows = self.cells.chunk_by(|one, other| one.0 == other.0);
        // Every cell of the grid becomes a number of eight bytes, even if it is empty.
        limit.check(8 * rows.clone().count() as u64 * u64::from(last - first + 1))?;
        let (mut text, mut line, mut start) = (Vec::new(), 0, 0);
        for cells in rows {
            text.resize(text.len() + (cells[0].0 - line) as usize, b'\n');
            line = cells[0].0;
            let mut written = first;
            for &(_, column, end) in cells {
                text.resize(text.len() + (column - written) as usize, b',');
                text.extend_from_slice(&self.text.as_bytes()[start..end]);
                (written, start) = (column, end);
            }
            text.resize(text.len() + (last - written) as usize, b',');
        }
        Ok(text)
    }
}

/// A cell as text that reads back as the same value.
fn spelling(value: &DataRef, decimal: Option<char>) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => number(*value, decimal),
        DataRef::Bool(value) => if *value { "TRUE" } else { "FALSE" }.to_owned(),
        DataRef::SharedString(text) => text.trim().to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.trim().to_owned()
        }
        DataRef::Error(error) => error.to_string(),
        // Durations and times of day stay as Excel stores them, in days.
        DataRef::DateTime(time)
            if time.is_duration() || !(1.0..2_958_466.0).contains(&time.as_f64()) =>
        {
            number(time.as_f64(), decimal)
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            match (hour, minute, second, milli) {
                (0, 0, 0, 0) => date,
                _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}"),
            }
        }
    }
}

fn number(value: f64, decimal: Option<char>) -> String {
    let is_moderate = value == 0.0 || (1e-9..1e15).contains(&value.abs());
    let text = if is_moderate { value.to_string() } else { format!("{value:e}") };
    if decimal == Some(',') { text.replace('.', ",") } else { text }
}
