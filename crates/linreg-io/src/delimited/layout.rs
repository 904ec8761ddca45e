//! Works out a text's separator, header and usual decimal mark from its first rows.

use linreg_core::Result;

use super::piece::quote_fault;
use super::sample::{Row, Sample};
use super::text::Text;
use super::tokenizer::Step;
use crate::cell::{Cell, Content, Mark, Number};
use crate::fault;
use crate::limits::{self, COLUMNS, ROW_BYTES};
use crate::names::{Names, composed};
use crate::options::Options;
use crate::source::first_bytes;

/// The separator of a text with one column. It is ASCII's unit separator, which no cell holds.
const NO_SEPARATOR: u8 = 0x1f;

/// The rows that are sampled to find the header, and to guess each column's kind.
const SAMPLED_ROWS: usize = 64;

pub struct Layout {
    pub separator: u8,
    pub names: Names,
    /// The count of cells in a row that may be filled. A header can end in cells with no name.
    pub most_cells: usize,
    /// The offset of the text below the header, and the lines above that.
    pub body_offset: usize,
    pub lines_above: usize,
    /// The first rows below the header. They never include the file's last, which may be totals.
    pub first_rows: Vec<u8>,
    /// The decimal mark of a column whose own cells do not show one.
    pub usual_mark: Option<Mark>,
}

impl Layout {
    pub fn of(text: &Text, options: &Options, is_workbook: bool) -> Result<Self> {
        check(options)?;
        let mut size = 1 << 16;
        loop {
            let start = first_bytes(text.stream().0, size)?;
            let is_whole = start.len() < size;
            let is_line_end = |byte: &u8| b"\n\r".contains(byte);
            let end = start.iter().rposition(is_line_end).filter(|_| !is_whole);
            let lines = &start[..end.unwrap_or(if is_whole { start.len() } else { 0 })];
            let lines_after_bom = lines.strip_prefix("\u{feff}".as_bytes()).unwrap_or(lines);
            if start.iter().take(1024).filter(|&&byte| byte == 0).count() > 2 {
                let reason =
                    "the file is not text, Parquet or xlsx; if it is text, name its encoding";
                return Err(fault::in_file(reason, Some("encoding")));
            }
            let sample = best_sample(lines_after_bom, options, is_workbook);
            let rows = sample.rows.iter().filter(|row| !row.is_comment()).count();
            let is_final = is_whole || size >= ROW_BYTES || sample.stop.0 == Step::StrayQuote;
            if rows >= 16 || rows > 0 && is_final || !sample.rows.is_empty() && is_whole {
                let mut layout = Self::of_sample(lines_after_bom, &sample, options)?;
                layout.body_offset += lines.len() - lines_after_bom.len();
                return Ok(layout);
            }
            if is_final {
                return Err(match (sample.stop, options.header_line) {
                    ((Step::OpenQuote | Step::StrayQuote, line), _) => quote_fault(line),
                    ((_, line), _) if !is_whole => limits::endless_row(line),
                    (_, Some(line)) => no_header(line),
                    _ => fault::in_file("the file is empty", None),
                });
            }
            size *= 8;
        }
    }

    fn of_sample(text: &[u8], sample: &Sample, options: &Options) -> Result<Self> {
        let index = header_of(sample, options);
        let (header, body) = (&sample.rows[index], &sample.rows[index + 1..]);
        match options.header_line {
            Some(line) if line != header.line => return Err(no_header(line)),
            Some(_) => {}
            None => require_names(header)?,
        }
        if header.cells.len() > COLUMNS {
            let reason = format!("the header has more than the limit of {COLUMNS} columns");
            return Err(fault::at_line(header.line, reason, None));
        }
        let name = |cell: &&[u8]| composed(Cell::new(cell).text).into_owned();
        let mut names = Vec::from_iter(header.cells.iter().map(name));
        if sample.has_lone_hash(header) && names.len() > 1 {
            names.remove(0);
        } else if header.is_comment() && names[0] != "#" {
            names[0] = name(&&header.cells[0][1..]);
        }
        let has_row_names = options.row_names.or(sample.has_row_names(index)).ok_or_else(|| {
            let reason = "the rows have one cell more than the header, and it is mostly empty; \
                          say whether they start with row names, or else name the last column";
            fault::at_line(header.line, reason, Some("row_names"))
        })?;
        if has_row_names {
            names.insert(0, String::new());
        }
        let most_cells = names.len();
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        names.truncate(body.iter().map(|row| row.extent).fold(named, usize::max));
        let below = body.iter().rev().position(|row| row.extent > 1).unwrap_or(0);
        let end = body.iter().rev().nth(below + 1).unwrap_or(header).end;
        Ok(Self {
            separator: sample.separator,
            names: Names::new(names),
            most_cells,
            body_offset: header.end,
            lines_above: header.next_line - 1,
            first_rows: text[header.end..end].to_vec(),
            usual_mark: usual_mark(body, sample.separator),
        })
    }
}

fn check(options: &Options) -> Result<()> {
    if options.separator.is_some_and(|byte| !byte.is_ascii() || b"\"\r\n".contains(&byte)) {
        let reason = "the separator must be an ASCII character, and not a quote or a line end";
        return Err(fault::in_file(reason, Some("separator")));
    }
    if options.decimal.is_some_and(|mark| mark != '.' && mark != ',') {
        return Err(fault::in_file("the decimal mark must be a point or a comma", Some("decimal")));
    }
    Ok(())
}

fn no_header(line: usize) -> linreg_core::Error {
    let reason = format!("no row of names starts on line {line}; lines count from 1");
    fault::in_file(reason, Some("header_line"))
}

fn header_of(sample: &Sample, options: &Options) -> usize {
    if options.header_line.is_some() { 0 } else { sample.header() }
}

/// The first rows under the separator that makes the best table of them.
fn best_sample<'a>(text: &'a [u8], options: &Options, is_workbook: bool) -> Sample<'a> {
    let first_line = options.header_line.unwrap_or(1);
    let sample = |separator| Sample::new(text, separator, is_workbook, first_line, SAMPLED_ROWS);
    if let Some(separator) = options.separator {
        return sample(separator);
    }
    // The earlier of two equal candidates wins, since commas are the likelier to be in cells.
    let candidates = b"\t;,| ".iter().copied().filter(|separator| text.contains(separator));
    let mut best = (f64::NEG_INFINITY, sample(NO_SEPARATOR));
    best.0 = best.1.score(header_of(&best.1, options));
    for sample in candidates.map(sample) {
        let score = sample.score(header_of(&sample, options));
        if score > best.0 {
            best = (score, sample);
        }
    }
    best.1
}

/// Refuses a header of numbers only, unless they are the 0, 1, 2, … that pandas writes.
fn require_names(header: &Row) -> Result<()> {
    let is_count = |(index, content)| content == Content::Number(Number::Unmarked(index as f64));
    if !header.contents().all(Content::is_quantity) || header.contents().enumerate().all(is_count) {
        return Ok(());
    }
    let reason = "the first row holds only numbers or dates, and no names; add a header, or give \
                  the line that is one";
    Err(fault::at_line(header.line, reason, Some("header_line")))
}

/// The one decimal mark that the rows show. With no evidence it is the point, unless the file has
/// semicolons or numbers with commas, since then points may separate thousands.
fn usual_mark(rows: &[Row], separator: u8) -> Option<Mark> {
    let (mut shown, mut has_commas) = ([false; 2], false);
    let cells = rows.iter().flat_map(|row| &row.cells);
    if separator == b',' && !cells.clone().any(|cell| cell.contains(&b',')) {
        return Some(Mark::Point);
    }
    for cell in cells {
        match Number::parse(&Cell::new(cell).text) {
            Some(Number::Marked { mark, .. }) => shown[mark as usize] = true,
            Some(Number::Ambiguous { mark, .. }) => has_commas |= mark == Mark::Comma,
            _ => {}
        }
    }
    match shown {
        [true, false] => Some(Mark::Point),
        [false, true] => Some(Mark::Comma),
        [true, true] => (separator == b',').then_some(Mark::Point),
        [false, false] => (separator != b';' && !has_commas).then_some(Mark::Point),
    }
}
