//! Parses one block of text into a piece of each column.

use foldhash::HashMap;
use linreg_core::{Error, Result};

use super::Delimited;
use super::census::Census;
use super::foot::above_footnotes;
use super::kind::Kind;
use super::tokenizer::{Step, Tokenizer, cells, is_blank};
use super::totals::{self, Sum};
use crate::cell::{Cell, MissingValues, Number};
use crate::fault;
use crate::names::composed;
use crate::options::Totals;
use crate::table::{Labels, Lines, MISSING};

/// A column to parse, and how.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub position: usize,
    pub kind: Kind,
    /// Whether a column of text is counted in a census.
    pub is_judged: bool,
    /// Whether the column labels rows, and might yet turn out to spell one number in two ways.
    pub is_a_doubtful_label: bool,
}

/// The cells of one column in one block.
pub enum Part {
    Numbers(Vec<f64>, Sum),
    /// The codes index the labels, among which a text may occur more than once.
    Text {
        codes: Vec<u32>,
        labels: Labels,
        census: Box<Census>,
    },
    /// A cell does not fit the kind that the column was guessed to have.
    Misfit,
}

/// The rows of one block. Lines count from the block's start, until `lines_above` is added.
#[derive(Default)]
pub struct Piece {
    pub parts: Vec<Part>,
    pub nrows: usize,
    pub lines: Lines,
    pub lines_above: usize,
    pub line_count: usize,
    /// The bytes that were parsed. Any others start a row that goes on in the next block.
    pub consumed: usize,
    pub is_last: bool,
    pub last_row_has_gap: bool,
}

pub fn quote_fault(line: usize) -> Error {
    let reason = "a cell opens with a quote that is not closed at the cell's end; close the quote, \
                  or remove it";
    fault::at_line(line, reason, None)
}

impl Piece {
    pub fn parse(file: &Delimited, text: &[u8], is_last: bool, fields: &[Field]) -> Result<Self> {
        let mut piece = Self { is_last, ..Self::default() };
        let stride = file.layout.names.list.len() + 1;
        let text =
            if is_last { above_footnotes(text, file.layout.separator, stride - 1) } else { text };
        let mut bounds = piece.find_rows(file, text)?;
        if is_last && piece.nrows > 0 {
            let row = |row: usize| {
                bounds[row * stride..][..stride].windows(2).map(|pair| cell_between(text, pair))
            };
            piece.last_row_has_gap = row(piece.nrows - 1).any(is_blank);
            let totals = totals::first_of_last_rows(piece.nrows, |index| totals::label(row(index)));
            match (file.options.totals, totals) {
                (None, Some((row, label))) => {
                    return Err(totals::labelled(piece.line(row), &label));
                }
                (Some(Totals::Drop), totals) => {
                    piece.nrows = totals.map_or(piece.nrows - 1, |(row, _)| row)
                }
                _ => {}
            }
        }
        bounds.truncate(piece.nrows * stride);
        let part = |field: &Field| {
            let rows = bounds.chunks_exact(stride);
            let cells = rows.map(|row| cell_between(text, &row[field.position..]));
            if field.kind == Kind::Text {
                return piece.text_part(cells, field.is_judged, &file.missing);
            }
            if field.is_a_doubtful_label && cells.clone().any(is_padded) {
                return Part::Misfit;
            }
            field.kind.values(cells, &file.missing).map_or(Part::Misfit, |values| {
                let is_summed = matches!(field.kind, Kind::Numbers { .. });
                let sum = if is_summed { Sum::of(&values) } else { Sum::default() };
                Part::Numbers(values, sum)
            })
        };
        let parts = fields.iter().map(part).collect();
        Ok(Self { parts, ..piece })
    }

    /// The line of `row` in the file.
    pub fn line(&self, row: usize) -> usize {
        self.lines_above + self.lines.of(row).unwrap_or_default()
    }

    /// The bounds of the cells of all rows that are not blank, with one more a row than columns.
    fn find_rows(&mut self, file: &Delimited, text: &[u8]) -> Result<Vec<u32>> {
        let width = file.layout.names.list.len();
        let mut tokenizer = Tokenizer::new(text, file.layout.separator, !file.is_workbook);
        let mut bounds = Vec::with_capacity(text.len() / 4);
        loop {
            let (first, line) = (bounds.len(), tokenizer.lines + 1);
            match tokenizer.next_row(&mut bounds) {
                Step::Row => {}
                Step::OpenQuote if self.is_last => return Err(quote_fault(line)),
                Step::StrayQuote => return Err(quote_fault(line)),
                Step::End | Step::OpenQuote => {
                    bounds.truncate(first);
                    (self.consumed, self.line_count) = (tokenizer.offset, tokenizer.lines);
                    return Ok(bounds);
                }
            }
            let row = &bounds[first..];
            let is_comment = row.len() <= width && text[row[0] as usize] == b'#';
            // A row of one missing cell differs from a blank line only by its quotes.
            let is_whole = row.len() == width + 1 && (width > 1 || row[1] > row[0] + 1);
            let is_empty =
                cells(text, row).all(is_blank) && !(file.options.keep_empty_rows && is_whole);
            if is_empty || is_comment && row.len() == 2 {
                bounds.truncate(first);
                continue;
            }
            if row.len() != width + 1 {
                check_length(file, text, row, line)?;
                // Padding must not let a few bytes stand for millions of cells.
                if first + width > 64 * text.len() + (1 << 20) {
                    return Err(fault::at_line(line, "the rows lack nearly all their cells", None));
                }
                let end = row[row.len() - 1];
                bounds.resize(first + width + 1, end);
            }
            self.lines.note(self.nrows, line);
            self.nrows += 1;
        }
    }

    /// Codes cells by their bytes, so that each spelling is decoded and judged once a block.
    fn text_part<'a>(
        &self,
        cells: impl Iterator<Item = &'a [u8]>,
        is_judged: bool,
        missing: &MissingValues,
    ) -> Part {
        let mut known = HashMap::with_capacity_and_hasher(self.nrows.min(4096), Default::default());
        let mut labels = Labels::default();
        let (mut first_rows, mut counts) = (Vec::new(), Vec::new());
        let code = |(row, raw): (usize, &'a [u8])| {
            let code = *known.entry(raw).or_insert_with(|| {
                let cell = Cell::new(raw);
                let is_missing = cell.is_missing_text();
                let text = composed(cell.text);
                if is_missing || is_listed(&text, missing) {
                    return MISSING;
                }
                first_rows.push(row);
                counts.push(0);
                labels.push(&text)
            });
            if let Some(count) = counts.get_mut(code as usize) {
                *count += 1;
            }
            code
        };
        let codes = cells.enumerate().map(code).collect();
        let mut census = Box::<Census>::default();
        if is_judged {
            for ((label, count), row) in labels.iter().zip(counts).zip(first_rows) {
                census.note(label, count, || self.line(row));
            }
        }
        Part::Text { codes, labels, census }
    }
}

/// Whether a cell has zeros that a number does not need, as do the labels `007` and `1.10`.
fn is_padded(cell: &[u8]) -> bool {
    let bare = match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        bare => bare,
    };
    matches!(bare, [b'0', b'0'..=b'9', ..])
        || matches!(bare, [.., b'0'..=b'9', b'0']) && bare.contains(&b'.')
}

/// Whether the caller listed `text` as missing, as a word or as a number in another spelling.
fn is_listed(text: &str, missing: &MissingValues) -> bool {
    let is_number = || match Number::parse(text) {
        Some(Number::Unmarked(value) | Number::Marked { value, .. }) => missing.has_number(value),
        _ => false,
    };
    !missing.is_empty() && (missing.has_word(text) || is_number())
}

/// The cell between the first two of `bounds`. Equal bounds pad a short row, and give no text.
#[inline(always)]
fn cell_between<'a>(text: &'a [u8], bounds: &[u32]) -> &'a [u8] {
    text.get(bounds[0] as usize..bounds[1] as usize - 1).unwrap_or_default()
}

/// Refuses a row with too few cells, or with a value beyond the header.
fn check_length(file: &Delimited, text: &[u8], row: &[u32], line: usize) -> Result<()> {
    let (names, found) = (&file.layout.names.list, row.len() - 1);
    if found < names.len() && !file.options.pad_short_rows {
        let reason = format!(
            "the row has {found} of the header's {} cells, and ends before column {}; complete or \
             remove it, or take the cells that it lacks as missing",
            names.len(),
            fault::shown(&names[found])
        );
        return Err(fault::at_line(line, reason, Some("pad_short_rows")));
    }
    let mut beyond = cells(text, row).enumerate().skip(file.layout.most_cells);
    let Some((index, cell)) = beyond.find(|(_, cell)| !is_blank(cell)) else { return Ok(()) };
    let reason = format!(
        "{} in column {} has no name above it in the header; put quotes around any cell that \
         holds the separator",
        fault::shown(&Cell::new(cell).text),
        index + 1
    );
    Err(fault::at_line(line, reason, None))
}
