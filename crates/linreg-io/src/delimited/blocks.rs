//! Cuts a stream of text into blocks of whole lines.

use std::io::{self, ErrorKind, Read};

use super::foot::FOOT_LINES;
use super::text::Bytes;
use crate::limits::ROW_BYTES;

/// Whole lines of text. The cut may still fall inside a quoted cell, which only parsing shows.
pub struct Block {
    pub index: usize,
    pub text: Vec<u8>,
    /// The last block holds the last few lines that are not blank, where totals and notes would be.
    pub is_last: bool,
}

pub struct Blocks {
    bytes: Bytes,
    size: usize,
    separator: u8,
    /// What was read beyond the last cut.
    rest: Vec<u8>,
    /// Buffers to use again, which saves clearing new ones.
    pub spare: Vec<Vec<u8>>,
    count: usize,
    is_done: bool,
    /// Whether the blocks stopped at a line that is longer than the limit.
    pub met_endless_row: bool,
}

impl Blocks {
    pub fn new(bytes: Bytes, size: usize, separator: u8) -> Self {
        let (rest, spare) = (Vec::new(), Vec::new());
        Self {
            bytes,
            size,
            separator,
            rest,
            spare,
            count: 0,
            is_done: false,
            met_endless_row: false,
        }
    }

    pub fn next(&mut self) -> io::Result<Option<Block>> {
        if self.is_done {
            return Ok(None);
        }
        let mut text = self.spare.pop().unwrap_or_default();
        let mut filled = self.rest.len();
        text.resize(filled + self.size, 0);
        text[..filled].copy_from_slice(&self.rest);
        let cut = loop {
            match self.bytes.read(&mut text[filled..]) {
                Ok(0) => break None,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    self.is_done = true;
                    return Err(error);
                }
            }
            if filled == text.len() {
                if let Some(cut) = self.start_of_last_lines(&text) {
                    break Some(cut);
                }
                if filled > ROW_BYTES {
                    (self.is_done, self.met_endless_row) = (true, true);
                    return Ok(None);
                }
                text.resize((2 * filled).min(ROW_BYTES + 1), 0);
            }
        };
        self.is_done = cut.is_none();
        let cut = cut.unwrap_or(filled);
        text[cut..filled].clone_into(&mut self.rest);
        text.truncate(cut);
        self.count += 1;
        Ok(Some(Block { index: self.count, text, is_last: self.is_done }))
    }

    /// The offset of the last few lines that are not blank, unless there is only one.
    fn start_of_last_lines(&self, text: &[u8]) -> Option<usize> {
        let is_content =
            |&byte: &u8| !byte.is_ascii_whitespace() && byte != self.separator && byte != b'"';
        let line_before = |&end: &usize| {
            let content = text[..end].iter().rposition(is_content)?;
            Some(text[..content].iter().rposition(|&byte| byte == b'\n' || byte == b'\r')? + 1)
        };
        let starts = std::iter::successors(line_before(&text.len()), line_before);
        // Very long lines are not held back, or a block could make no progress.
        let is_near = |&(index, start): &(usize, usize)| index == 0 || start >= text.len() / 2;
        starts.take(FOOT_LINES).enumerate().take_while(is_near).last().map(|(_, start)| start)
    }
}
