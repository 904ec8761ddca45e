//! Reads the user's CSV file. `csv-nose` works out its encoding, dialect and preamble.

mod number;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use linreg_tests::Data;

use self::number::{Evidence, Mark, Number};

#[derive(Debug)]
pub struct Table {
    pub data: Data,
    /// As the file spells it.
    pub target: String,
    pub rows_dropped: usize,
}

pub fn read(bytes: &[u8], target: &str, drop_missing: bool) -> Result<Table> {
    let metadata = csv_nose::Sniffer::new().sniff_bytes(bytes)?;
    let encoding = encoding_rs::Encoding::for_label(metadata.encoding.name.as_bytes())
        .unwrap_or(encoding_rs::UTF_8);
    let (text, dialect) = (encoding.decode(bytes).0, metadata.dialect);
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(dialect.delimiter)
        .quote(dialect.quote.char().unwrap_or(b'"'))
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All);
    let mut records = builder
        .from_reader(text.as_bytes())
        .into_records()
        .filter(|record| record.as_ref().map_or(true, |record| filled(record) > 0));

    // A spreadsheet pads a title to the table's width, which hides it from the sniffer.
    let is_header = |record: &StringRecord| {
        filled(record) > 1
            && record.iter().any(|cell| same_letters(cell, target))
            && line_of(&text, record) > dialect.header.num_preamble_rows
    };
    let header = records.find(|record| record.as_ref().map_or(true, is_header));
    let header = header.with_context(|| {
        format!(
            "no header names {target:?} beside another column; the columns seem to be {:?}",
            metadata.fields
        )
    })??;
    let mut cells = Cells::new(&text, &header, drop_missing);
    records.try_for_each(|record| cells.push(&record?))?;
    cells.check_marks(dialect.delimiter)?;
    cells.into_table(target_column(&header, target)?)
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.is_empty()).count()
}

fn same_letters(name: &str, target: &str) -> bool {
    name.to_lowercase() == target.trim().to_lowercase()
}

fn target_column(header: &StringRecord, target: &str) -> Result<usize> {
    let matching = |matches: &dyn Fn(&str) -> bool| {
        (0..header.len()).filter(|&j| matches(&header[j])).collect::<Vec<_>>()
    };
    match (&matching(&|name| name == target)[..], &matching(&|name| same_letters(name, target))[..])
    {
        (&[column], _) | (_, &[column]) => Ok(column),
        (_, columns) => bail!(
            "{target:?} could be any of columns {:?}",
            columns.iter().map(|j| j + 1).collect::<Vec<_>>()
        ),
    }
}

/// Counts from 1. A record's own position is that of the blank lines before it.
fn line_of(text: &str, record: &StringRecord) -> usize {
    let start = record.position().map_or(0, |position| position.byte() as usize);
    let before = &text[..text.len() - text[start..].trim_start_matches(['\r', '\n']).len()];
    1 + before.matches('\n').count().max(before.matches('\r').count())
}

struct Cells<'a> {
    text: &'a str,
    header: &'a StringRecord,
    drop_missing: bool,
    /// The named columns, row after row.
    values: Vec<f64>,
    rows_dropped: usize,
    by_column: Vec<Evidence>,
    in_file: Evidence,
    /// For each column and mark, the first row in which that mark could separate thousands.
    doubts: Vec<[Option<StringRecord>; 2]>,
}

impl<'a> Cells<'a> {
    fn new(text: &'a str, header: &'a StringRecord, drop_missing: bool) -> Self {
        let (by_column, doubts) =
            (vec![Evidence::default(); header.len()], vec![[None, None]; header.len()]);
        Self {
            text,
            header,
            drop_missing,
            values: Vec::new(),
            rows_dropped: 0,
            by_column,
            in_file: Evidence::default(),
            doubts,
        }
    }

    fn fault(&self, record: &StringRecord, column: usize, problem: &str) -> anyhow::Error {
        let name = self
            .header
            .get(column)
            .filter(|name| !name.is_empty())
            .map(|name| format!(" ({name:?})"))
            .unwrap_or_default();
        anyhow!(
            "line {}, column {}{name}: {:?} {problem}",
            line_of(self.text, record),
            column + 1,
            record.get(column).unwrap_or("")
        )
    }

    fn push(&mut self, record: &StringRecord) -> Result<()> {
        let (start, mut complete) = (self.values.len(), true);
        for column in 0..record.len().max(self.header.len()) {
            let (cell, name) =
                (record.get(column).unwrap_or(""), self.header.get(column).unwrap_or(""));
            let is_missing =
                ["", "NA", "N/A", "NaN", "null"].iter().any(|word| cell.eq_ignore_ascii_case(word));
            match Number::parse(cell) {
                _ if name.is_empty() && cell.is_empty() => {}
                _ if name.is_empty() => {
                    return Err(self.fault(record, column, "has no name above it in the header"));
                }
                Some(number) => self.take(number, record, column),
                None if is_missing && self.drop_missing => complete = false,
                None if is_missing => {
                    return Err(self.fault(
                        record,
                        column,
                        "is not a number; --drop-missing leaves out such rows",
                    ));
                }
                None => return Err(self.fault(record, column, "is not a number")),
            }
        }
        if !complete {
            self.values.truncate(start);
            self.rows_dropped += 1;
        }
        Ok(())
    }

    fn take(&mut self, number: Number, record: &StringRecord, column: usize) {
        self.values.push(number.value);
        match number.mark {
            Some(mark) if number.could_be_thousands => {
                _ = self.doubts[column][mark as usize].get_or_insert_with(|| record.clone())
            }
            Some(mark) => [&mut self.by_column[column], &mut self.in_file]
                .into_iter()
                .for_each(|evidence| evidence.note(mark)),
            None => {}
        }
    }

    /// `1,234` is read as a decimal only if its column, or else the file, shows that it is one.
    fn check_marks(&self, delimiter: u8) -> Result<()> {
        let commas_in_numbers =
            self.doubts.iter().any(|doubts| doubts[Mark::Comma as usize].is_some());
        for (column, doubts) in self.doubts.iter().enumerate() {
            for (mark, record) in [Mark::Point, Mark::Comma].into_iter().zip(doubts) {
                let Some(record) = record else { continue };
                // Semicolons are the separator where points group thousands.
                let usual = mark == Mark::Point && delimiter != b';' && !commas_in_numbers;
                if !self.by_column[column]
                    .confirms(mark)
                    .or(self.in_file.confirms(mark))
                    .unwrap_or(usual)
                {
                    let (decimal, whole) =
                        (record[column].replace(',', "."), record[column].replace(['.', ','], ""));
                    let advice = "save the file with commas between cells, decimal points and no thousands separators";
                    return Err(self.fault(
                        record,
                        column,
                        &format!("could be {decimal} or {whole}; {advice}"),
                    ));
                }
            }
        }
        Ok(())
    }

    fn into_table(self, target: usize) -> Result<Table> {
        ensure!(!self.values.is_empty(), "there is no complete row below the header");
        let named = |cell: &&str| !cell.is_empty();
        let mut names: Vec<String> = self.header.iter().filter(named).map(String::from).collect();
        let target = self.header.iter().take(target).filter(named).count();
        let rows = || self.values.chunks(names.len());
        let x = rows()
            .flat_map(|row| row[..target].iter().chain(&row[target + 1..]))
            .copied()
            .collect();
        let y = rows().map(|row| row[target]).collect();
        Ok(Table {
            target: names.remove(target),
            data: Data { x, y, names },
            rows_dropped: self.rows_dropped,
        })
    }
}

#[cfg(test)]
mod tests;
