//! Reads the user's CSV file. `csv-nose` works out its encoding, dialect and preamble.

mod kind;
mod number;

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use linreg::NamedColumns;
use linreg::basis::Terms;

use self::kind::{Census, is_missing};
use self::number::{Evidence, Mark, Number};

#[derive(Debug, PartialEq)]
pub struct Table {
    /// All but the target, with their names.
    pub columns: Vec<(String, Values)>,
    pub y: Vec<f64>,
    /// As the file spells it.
    pub target: String,
    pub rows_dropped: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

impl Table {
    /// The columns, and terms that take the text ones as categories, if there are any.
    pub fn design(&self) -> (NamedColumns<'_>, Option<Terms>) {
        let (mut x, mut terms, mut has_text) = (NamedColumns::new(), Terms::new(), false);
        for (name, values) in &self.columns {
            has_text |= matches!(values, Values::Text(_));
            (x, terms) = match values {
                Values::Numbers(numbers) => (x.numbers(name, numbers), terms.linear(name)),
                Values::Text(text) => (x.text(name, text), terms.categorical(name)),
            };
        }
        (x, has_text.then_some(terms))
    }
}

pub fn read(bytes: &[u8], target: &str, drop_missing: bool) -> Result<Table> {
    let guess = csv_nose::Sniffer::new().sniff_bytes(bytes)?;
    let encoding = encoding_rs::Encoding::for_label(guess.encoding.name.as_bytes())
        .unwrap_or(encoding_rs::UTF_8);
    let text = encoding.decode(bytes).0;
    // An apostrophe starts names such as 's-Hertogenbosch, so it is never a quote. The sniffer
    // heeds that only when it is given the separator too.
    let metadata = csv_nose::Sniffer::new()
        .delimiter(separator(&text, target, guess.dialect.delimiter))
        .quote(csv_nose::Quote::Some(b'"'))
        .sniff_bytes(bytes)?;
    let dialect = metadata.dialect;
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(dialect.delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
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
    let (records, target) =
        (records.collect::<Result<Vec<_>, _>>()?, target_column(&header, target)?);
    let mut cells = Cells::new(&text, &header, drop_missing);
    for column in (0..header.len()).filter(|&column| column != target) {
        let mut census = Census::default();
        records.iter().for_each(|record| census.note(record.get(column).unwrap_or("")));
        if census.is_text() {
            cells.columns[column] = Values::Text(Vec::new());
        }
    }
    records.iter().try_for_each(|record| cells.push(record))?;
    cells.check_marks(dialect.delimiter)?;
    cells.into_table(target)
}

/// The one that sets the target's name apart. Decimal commas can mislead the sniffer's `guess`.
fn separator(text: &str, target: &str, guess: u8) -> u8 {
    let sets_apart = |&separator: &u8| {
        let is_target = |cell: &str| same_letters(cell.trim().trim_matches('"'), target);
        let lines = text.split(['\r', '\n']).take(1000);
        let separator = char::from(separator);
        lines
            .filter(|line| line.contains(separator))
            .any(|line| line.split(separator).any(is_target))
    };
    [guess, b';', b'\t', b','].into_iter().find(sets_apart).unwrap_or(guess)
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
    /// Those with no name stay empty.
    columns: Vec<Values>,
    /// For each column, how each category was first spelt.
    spellings: HashMap<(usize, String), String>,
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
            columns: vec![Values::Numbers(Vec::new()); header.len()],
            spellings: HashMap::new(),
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
        let (mut row, mut complete) = (Vec::new(), true);
        for column in 0..record.len().max(self.header.len()) {
            let (cell, name) =
                (record.get(column).unwrap_or(""), self.header.get(column).unwrap_or(""));
            let is_text = matches!(self.columns.get(column), Some(Values::Text(_)));
            match Number::parse(cell) {
                _ if name.is_empty() && cell.is_empty() => {}
                _ if name.is_empty() => {
                    return Err(self.fault(record, column, "has no name above it in the header"));
                }
                _ if is_missing(cell) && self.drop_missing => complete = false,
                _ if is_missing(cell) => {
                    let wanted = if is_text { "a category" } else { "a number" };
                    return Err(self.fault(
                        record,
                        column,
                        &format!("is not {wanted}; --drop-missing leaves out such rows"),
                    ));
                }
                _ if is_text => {
                    row.push((column, self.check_spelling(record, column).map(|()| f64::NAN)?))
                }
                Some(number) => {
                    self.note_mark(number, record, column);
                    row.push((column, number.value));
                }
                None => return Err(self.fault(record, column, "is not a number")),
            }
        }
        self.rows_dropped += usize::from(!complete);
        for (column, value) in row.into_iter().filter(|_| complete) {
            match &mut self.columns[column] {
                Values::Numbers(numbers) => numbers.push(value),
                Values::Text(text) => text.push(record[column].to_owned()),
            }
        }
        Ok(())
    }

    /// "Male" and "male" are one category, but "Aa" and "AA" are two.
    fn check_spelling(&mut self, record: &StringRecord, column: usize) -> Result<()> {
        let letters =
            record[column].to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let first =
            self.spellings.entry((column, letters)).or_insert_with(|| record[column].to_owned());
        if *first == record[column] {
            return Ok(());
        }
        let problem = format!(
            "differs from {first:?} only in letter case or spacing; spell them alike, or rename one"
        );
        Err(self.fault(record, column, &problem))
    }

    fn note_mark(&mut self, number: Number, record: &StringRecord, column: usize) {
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

    fn into_table(mut self, target: usize) -> Result<Table> {
        let y = match std::mem::replace(&mut self.columns[target], Values::Text(Vec::new())) {
            Values::Numbers(y) if !y.is_empty() => y,
            _ => bail!("there is no complete row below the header"),
        };
        let named = self
            .header
            .iter()
            .zip(self.columns)
            .enumerate()
            .filter(|(j, (name, _))| *j != target && !name.is_empty());
        let columns: Vec<(String, Values)> =
            named.map(|(_, (name, values))| (name.to_owned(), values)).collect();
        for (name, values) in &columns {
            let is_an_id = matches!(values, Values::Text(text) if text.iter().collect::<HashSet<_>>().len() == y.len());
            ensure!(
                !is_an_id,
                "column {name:?} has other text in every row, so as categories it would fit anything; remove it"
            );
        }
        Ok(Table {
            columns,
            y,
            target: self.header[target].to_owned(),
            rows_dropped: self.rows_dropped,
        })
    }
}

#[cfg(test)]
mod tests;
