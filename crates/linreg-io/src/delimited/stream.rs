//! Reads a text in batches.

use std::collections::VecDeque;
use std::sync::Arc;

use linreg_core::Result;

use super::assembly::{Assembly, Review};
use super::kind::Kind;
use super::piece::{Part, Piece};
use super::plan::{self, Plan};
use super::scan::Scan;
use super::{Delimited, changed_meanwhile};
use crate::fault;
use crate::options::Role;
use crate::reader::Stream;
use crate::table::Table;

/// A batch ends once it has this many rows, or comes from this much text.
const BATCH_ROWS: usize = 1 << 15;
const BATCH_BYTES: usize = 1 << 24;

pub struct TextStream {
    file: Arc<Delimited>,
    plans: Vec<Plan>,
    scan: Scan,
    parsed: VecDeque<Piece>,
    /// The count of pieces that have gone into batches.
    taken: usize,
    review: Review,
    is_done: bool,
}

impl TextStream {
    pub fn new(file: Arc<Delimited>) -> Result<Self> {
        let mut plans = plan::guess(&file)?;
        // A stray cell in a required column is an error, which can wait for its batch. In any
        // other column it changes the kind, which must be known before the first batch.
        let may_change =
            |plan: &&mut Plan| plan.column.role != Role::Required || plan.kind == Kind::Booleans;
        plan::verify(&file, plans.iter_mut().filter(may_change).collect())?;
        let scan = Scan::new(&file, plans.iter().map(Plan::field).collect())?;
        let review = Review::new(plans.len());
        Ok(Self { file, plans, scan, parsed: VecDeque::new(), taken: 0, review, is_done: false })
    }

    fn next_parsed(&mut self) -> Result<Piece> {
        if self.parsed.is_empty() {
            self.parsed = self.scan.next_wave()?.into();
        }
        self.parsed.pop_front().ok_or_else(changed_meanwhile)
    }

    fn next_piece(&mut self) -> Result<Piece> {
        let fits = |piece: &Piece| !piece.parts.iter().any(|part| matches!(part, Part::Misfit));
        let mut piece = self.next_parsed()?;
        if !fits(&piece) {
            self.replan(piece.line(0))?;
            piece = Some(self.next_parsed()?).filter(fits).ok_or_else(changed_meanwhile)?;
        }
        self.taken += 1;
        Ok(piece)
    }

    /// Makes every plan final, and returns to the piece on `line`, which did not fit its guess.
    fn replan(&mut self, line: usize) -> Result<()> {
        let guessed = Vec::from_iter(self.plans.iter().map(|plan| plan.kind));
        plan::verify(&self.file, self.plans.iter_mut().collect())?;
        for (guess, plan) in guessed.into_iter().zip(&self.plans) {
            if self.taken > 0 && !guess.agrees_with(plan.kind) {
                let (remedy, option) = match plan.kind {
                    Kind::Text => ("read it as text", "text"),
                    _ => ("say which the decimal mark is", "decimal"),
                };
                let reason = format!(
                    "cells from here on show that the earlier rows of column {} are not what they \
                     seemed; {remedy}",
                    fault::shown(&plan.column.name)
                );
                return Err(fault::at_line(line, reason, Some(option)));
            }
        }
        self.scan = Scan::new(&self.file, self.plans.iter().map(Plan::field).collect())?;
        self.parsed.clear();
        (0..self.taken).try_for_each(|_| self.next_parsed().map(drop))
    }
}

impl Stream for TextStream {
    fn next_batch(&mut self) -> Result<Option<Table>> {
        let (mut pieces, mut nrows, mut bytes) = (Vec::new(), 0, 0);
        while !self.is_done && nrows < BATCH_ROWS && bytes < BATCH_BYTES {
            let piece = self.next_piece()?;
            self.review.note(std::slice::from_ref(&piece));
            self.is_done = piece.is_last;
            if self.is_done {
                self.review.conclude(&self.file, &mut self.plans)?;
            }
            if piece.nrows > 0 {
                nrows += piece.nrows;
                bytes += piece.consumed;
                pieces.push(piece);
            }
        }
        let mut assembly = Assembly::new(self.plans.len());
        assembly.append(&pieces);
        Ok((nrows > 0).then(|| assembly.finish(&self.plans)))
    }

    fn share_read(&self) -> f64 {
        self.scan.progress.bytes() as f64 / self.file.text.file.size as f64
    }
}
