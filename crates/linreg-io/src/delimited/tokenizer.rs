//! Finds the rows and cells of delimited text, 64 bytes at a time.
//!
//! The `csv` crate does not serve here. It does not tell whether a cell was quoted, takes a quote
//! after a space as text, and copies every cell, used or not.

use wide::u8x16;

/// What [`Tokenizer::next_row`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Row,
    End,
    /// The text ends inside quotes.
    OpenQuote,
    /// A quoted cell spans lines and is followed by more text, so its first quote was a stray one.
    StrayQuote,
}

pub struct Tokenizer<'a> {
    text: &'a [u8],
    separator: u8,
    /// The offset of the next row.
    pub offset: usize,
    /// The line ends before the next row.
    pub lines: usize,
    /// Whether a line end within quotes counts as one. In a workbook it does not.
    counts_quoted_lines: bool,
    stops: Stops,
}

/// The separators, quotes and line ends not yet visited among the 64 bytes from `base`.
#[derive(Clone, Copy)]
struct Stops {
    base: usize,
    bits: u64,
}

impl Stops {
    #[inline(always)]
    fn at(text: &[u8], base: usize, separator: u8) -> Self {
        let rest = &text[base..];
        let window = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0xff; 64];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let mut bits = 0;
        for (index, &bytes) in window.as_chunks::<16>().0.iter().enumerate() {
            let is = |byte| u8x16::new(bytes).cmp_eq(u8x16::splat(byte));
            let found = (is(separator) | is(b'"') | is(b'\n') | is(b'\r')).move_mask();
            bits |= u64::from(found as u16) << (16 * index);
        }
        Self { base, bits }
    }

    #[inline(always)]
    fn next(&mut self, text: &[u8], separator: u8) -> Option<usize> {
        while self.bits == 0 {
            if self.base + 64 >= text.len() {
                return None;
            }
            *self = Self::at(text, self.base + 64, separator);
        }
        let offset = self.base + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(offset)
    }
}

impl<'a> Tokenizer<'a> {
    pub fn new(text: &'a [u8], separator: u8, counts_quoted_lines: bool) -> Self {
        let stops = Stops::at(text, 0, separator);
        Self { text, separator, offset: 0, lines: 0, counts_quoted_lines, stops }
    }

    /// Appends the offset of the next row, and then for each cell the offset one past its end.
    /// Cells keep their quotes. Only [`Step::Row`] advances `offset` and `lines`.
    #[inline(always)]
    pub fn next_row(&mut self, bounds: &mut Vec<u32>) -> Step {
        let (text, separator) = (self.text, self.separator);
        if self.offset >= text.len() {
            return Step::End;
        }
        let (mut stops, mut start, mut quoted_lines) = (self.stops, self.offset, 0);
        bounds.push(start as u32);
        let end = loop {
            let Some(stop) = stops.next(text, separator) else { break text.len() };
            let byte = text[stop];
            if byte == separator {
                if separator != b' ' || stop > start && text[stop - 1] != b' ' {
                    start = stop + 1;
                    bounds.push(start as u32);
                }
            } else if byte != b'"' {
                break stop;
            } else if text[start..stop].iter().rev().all(|&byte| byte == b' ' || byte == b'\t') {
                // Only a quote that starts its cell opens it. Any other is an inch mark.
                match self.skip_quoted(&mut stops) {
                    Ok(lines) => quoted_lines += lines,
                    Err(step) => return step,
                }
            }
        };
        bounds.push(end as u32 + 1);
        self.offset = text.len().min(end + 1);
        if text[end..].starts_with(b"\r\n") {
            stops.next(text, separator);
            self.offset += 1;
        }
        self.stops = stops;
        self.lines += 1 + if self.counts_quoted_lines { quoted_lines } else { 0 };
        Step::Row
    }

    /// Moves past the closing quote, and counts the line ends on the way.
    #[inline(always)]
    fn skip_quoted(&self, stops: &mut Stops) -> Result<usize, Step> {
        let (text, separator) = (self.text, self.separator);
        let ends_cell = |rest: &[u8]| {
            let next = rest.iter().find(|&&byte| byte == separator || byte != b' ');
            next.is_none_or(|&byte| byte == separator || byte == b'\n' || byte == b'\r')
        };
        let mut lines = 0;
        loop {
            let stop = stops.next(text, separator).ok_or(Step::OpenQuote)?;
            let rest = &text[stop + 1..];
            match (text[stop], rest.first()) {
                (b'"', next)
                    if text[stop - 1] == b'\\'
                        && (separator == b' ' || next != Some(&b'"') && !ends_cell(rest)) => {}
                (b'"', Some(b'"')) => _ = stops.next(text, separator),
                (b'"', _) if lines > 0 && !ends_cell(rest) => return Err(Step::StrayQuote),
                (b'"', _) => return Ok(lines),
                (b'\r', Some(b'\n')) => {}
                (b'\r' | b'\n', _) => lines += 1,
                _ => {}
            }
        }
    }
}

/// The cells of a row, from the bounds that [`Tokenizer::next_row`] gave.
pub fn cells<'a>(text: &'a [u8], bounds: &[u32]) -> impl Iterator<Item = &'a [u8]> {
    bounds.windows(2).map(|pair| &text[pair[0] as usize..pair[1] as usize - 1])
}

/// Whether a cell holds nothing, with or without quotes.
#[inline]
pub fn is_blank(cell: &[u8]) -> bool {
    matches!(cell.trim_ascii(), b"" | b"\"\"")
}
