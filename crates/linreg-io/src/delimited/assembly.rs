//! Joins pieces into a table, and keeps what must be judged at the end of the file.

use std::sync::Arc;

use linreg_core::Result;

use super::Delimited;
use super::census::Census;
use super::kind::Kind;
use super::piece::{Part, Piece};
use super::plan::{self, Plan};
use super::totals::{self, Sum};
use crate::table::{Column, Dictionary, Lines, MISSING, Table, Values};
use crate::{fault, parallel};

/// A column that grows by a part at a time.
#[derive(Default)]
pub struct Growing {
    numbers: Vec<f64>,
    codes: Vec<u32>,
    dictionary: Dictionary,
    pub has_misfit: bool,
}

impl Growing {
    fn append(&mut self, part: &Part) {
        match part {
            Part::Misfit => *self = Self { has_misfit: true, ..Self::default() },
            _ if self.has_misfit => {}
            Part::Numbers(values, _) => self.numbers.extend_from_slice(values),
            Part::Text { codes, labels, .. } => {
                let known = Vec::from_iter(labels.iter().map(|label| self.dictionary.code(label)));
                let recoded = |&code: &u32| known.get(code as usize).copied().unwrap_or(MISSING);
                self.codes.extend(codes.iter().map(recoded));
            }
        }
    }

    fn finish(self, plan: &Plan) -> Column {
        let values = match plan.kind {
            Kind::Text => Values::Text(self.codes, Arc::new(self.dictionary.labels)),
            _ => Values::Numbers(self.numbers),
        };
        Column::new(&plan.column.name, values, plan.meaning())
    }
}

/// A table that grows by some pieces at a time.
pub struct Assembly {
    pub columns: Vec<Growing>,
    nrows: usize,
    lines: Lines,
}

impl Assembly {
    pub fn new(ncols: usize) -> Self {
        let columns = (0..ncols).map(|_| Growing::default()).collect();
        Self { columns, nrows: 0, lines: Lines::default() }
    }

    pub fn append(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            self.lines.append(&piece.lines, self.nrows, piece.lines_above);
            self.nrows += piece.nrows;
        }
        let columns = self.columns.iter_mut().enumerate().collect();
        parallel::map(columns, pieces.len() > 1, |(index, column): (usize, &mut Growing)| {
            pieces.iter().for_each(|piece| column.append(&piece.parts[index]));
        });
    }

    pub fn finish(self, plans: &[Plan]) -> Table {
        let columns = self.columns.into_iter().zip(plans).map(|(column, plan)| column.finish(plan));
        Table::new(columns.collect(), self.nrows, self.lines)
    }
}

/// What the pieces so far show about the whole file.
pub struct Review {
    censuses: Vec<Census>,
    sums: Vec<Sum>,
    /// The line of the last row, and whether that row has a blank cell.
    last_row: Option<(usize, bool)>,
}

impl Review {
    pub fn new(ncols: usize) -> Self {
        let censuses = vec![Census::default(); ncols];
        Self { censuses, sums: vec![Sum::default(); ncols], last_row: None }
    }

    pub fn note(&mut self, pieces: &[Piece]) {
        plan::count(&mut self.censuses, pieces);
        for piece in pieces.iter().filter(|piece| piece.nrows > 0) {
            self.last_row = Some((piece.line(piece.nrows - 1), piece.last_row_has_gap));
            for (total, part) in self.sums.iter_mut().zip(&piece.parts) {
                if let Part::Numbers(_, sum) = part {
                    total.add(*sum);
                }
            }
        }
    }

    /// Judges the columns of text and the last row, once every piece has been noted.
    pub fn conclude(&self, file: &Delimited, plans: &mut [Plan]) -> Result<()> {
        let (line, has_gap) = self.last_row.ok_or_else(fault::no_rows)?;
        if file.options.totals.is_none() {
            totals::check_sums(self.sums.iter().copied(), has_gap, line)?;
        }
        for (plan, census) in plans.iter_mut().zip(&self.censuses) {
            if plan.kind == Kind::Text && !plan.is_final {
                plan.conclude(file, census)?;
            }
        }
        Ok(())
    }
}
