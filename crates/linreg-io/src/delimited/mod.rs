//! Reads delimited text: CSV, TSV and their like.
//!
//! The [`Layout`] comes from the first rows, and so does a guess of each column's kind. One scan
//! then parses the columns as those kinds. Only a column with a cell that does not fit is counted
//! in a census of the whole file, which gives its true kind or words the doubt about it.

mod assembly;
mod blocks;
mod census;
mod foot;
mod kind;
mod layout;
mod piece;
mod plan;
mod sample;
mod scan;
mod stream;
mod text;
mod tokenizer;
mod totals;

use std::sync::Arc;

use linreg_core::{Error, Result};

use self::assembly::{Assembly, Review};
use self::layout::Layout;
use self::plan::Plan;
use self::scan::Scan;
use self::stream::TextStream;
use self::text::Text;
use crate::cell::MissingValues;
use crate::fault;
use crate::options::Options;
use crate::reader::{Format, Stream};
use crate::source::Cursor;
use crate::table::Table;

pub struct Delimited {
    text: Text,
    layout: Layout,
    options: Options,
    missing: MissingValues,
    /// Whether the text was written from a sheet, whose rows are then its lines.
    is_workbook: bool,
}

impl Delimited {
    pub fn open(file: Cursor, options: Options) -> Result<Self> {
        Self::new(file, options, false)
    }

    pub fn new(file: Cursor, options: Options, is_workbook: bool) -> Result<Self> {
        let text = Text::new(file, &options)?;
        let layout = Layout::of(&text, &options, is_workbook)?;
        let missing = MissingValues::new(&options.missing_values);
        Ok(Self { text, layout, options, missing, is_workbook })
    }
}

fn changed_meanwhile() -> Error {
    fault::in_file("the file changed while it was being read", None)
}

impl Format for Delimited {
    fn names(&self) -> Vec<String> {
        self.layout.names.list.clone()
    }

    fn read(self: Box<Self>) -> Result<Table> {
        let file = Arc::from(self);
        let mut plans = plan::guess(&file)?;
        // The second round has a final plan for every column that did not fit in the first.
        for _ in 0..2 {
            let (mut assembly, mut review) = (Assembly::new(plans.len()), Review::new(plans.len()));
            let mut scan = Scan::new(&file, plans.iter().map(Plan::field).collect())?;
            while let pieces @ [_, ..] = &scan.next_wave()?[..] {
                assembly.append(pieces);
                review.note(pieces);
            }
            let columns = plans.iter_mut().zip(&assembly.columns);
            let misfits = columns.filter_map(|(plan, column)| column.has_misfit.then_some(plan));
            let misfits = Vec::from_iter(misfits);
            if misfits.is_empty() {
                review.conclude(&file, &mut plans)?;
                return Ok(assembly.finish(&plans));
            }
            drop(assembly);
            plan::survey(&file, misfits, false)?;
        }
        Err(changed_meanwhile())
    }

    fn stream(self: Box<Self>) -> Result<Box<dyn Stream>> {
        Ok(Box::new(TextStream::new(Arc::from(self))?))
    }
}
