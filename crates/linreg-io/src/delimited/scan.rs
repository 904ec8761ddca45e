//! One pass over a text, which parses several blocks at once.
//!
//! Each block is parsed as if it started a row. Where the block before it turns out to end inside
//! quotes, it is parsed again with that row's start. Blocks are fixed by the text alone, so the
//! result is the same on any number of threads.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use linreg_core::{Error, Result};

use super::Delimited;
use super::blocks::Blocks;
use super::piece::{Field, Piece};
use crate::limits::{self, ROW_BYTES};
use crate::source::Progress;
use crate::{fault, parallel};

/// A block and the bounds of its cells fit in a core's cache.
const BLOCK_BYTES: usize = 1 << 18;

/// The text that is parsed between two merges.
const WAVE_BYTES: usize = 1 << 23;

pub struct Scan {
    file: Arc<Delimited>,
    fields: Vec<Field>,
    blocks: Mutex<Blocks>,
    /// The first wave is one block, so that a small file or a short look ahead starts no thread.
    wave_blocks: usize,
    block_bytes: usize,
    lines_above: usize,
    /// The start of a row that the last block left inside quotes.
    unfinished: Vec<u8>,
    pub progress: Progress,
}

impl Scan {
    pub fn new(file: &Arc<Delimited>, fields: Vec<Field>) -> Result<Self> {
        let (layout, (mut bytes, progress)) = (&file.layout, file.text.stream());
        let mut header = bytes.by_ref().take(layout.body_offset as u64);
        io::copy(&mut header, &mut io::sink()).map_err(fault::of_io)?;
        let block_bytes = (512 * layout.names.list.len()).clamp(BLOCK_BYTES, WAVE_BYTES / 2);
        Ok(Self {
            file: file.clone(),
            fields,
            blocks: Mutex::new(Blocks::new(bytes, block_bytes, layout.separator)),
            wave_blocks: 1,
            block_bytes,
            lines_above: layout.lines_above,
            unfinished: Vec::new(),
            progress,
        })
    }

    /// The next pieces in order, or none at the end of the text.
    pub fn next_wave(&mut self) -> Result<Vec<Piece>> {
        let (file, fields) = (&*self.file, &self.fields[..]);
        let parsed = parallel::map(vec![(); self.wave_blocks], true, |()| {
            let block = self.blocks.lock().unwrap_or_else(PoisonError::into_inner).next()?;
            Ok(block.map(|block| (Piece::parse(file, &block.text, block.is_last, fields), block)))
        });
        self.wave_blocks = WAVE_BYTES / self.block_bytes;
        let parsed: io::Result<Vec<_>> = parsed.into_iter().filter_map(Result::transpose).collect();
        let mut parsed = parsed.map_err(fault::of_io)?;
        parsed.sort_by_key(|(_, block)| block.index);

        let blocks = self.blocks.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut pieces = Vec::new();
        for (mut piece, mut block) in parsed {
            if self.unfinished.len() > ROW_BYTES {
                return Err(limits::endless_row(self.lines_above + 1));
            }
            let mut text = &block.text;
            if !self.unfinished.is_empty() {
                self.unfinished.append(&mut block.text);
                text = &self.unfinished;
                piece = Piece::parse(file, text, block.is_last, fields);
            }
            let mut piece = piece.map_err(|error| below(self.lines_above, error))?;
            self.unfinished = text[piece.consumed..].to_vec();
            piece.lines_above = self.lines_above;
            self.lines_above += piece.line_count;
            pieces.push(piece);
            blocks.spare.push(block.text);
        }
        if blocks.met_endless_row {
            return Err(limits::endless_row(self.lines_above + 1));
        }
        Ok(pieces)
    }
}

/// Makes the line of a block's error count from the start of the file.
fn below(lines_above: usize, mut error: Error) -> Error {
    if let Error::BadFile { line: Some(line), .. } = &mut error {
        *line += lines_above;
    }
    error
}
