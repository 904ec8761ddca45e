//! Reads blocks of shifted, scaled and weighted rows for the kernels.

use std::ops::Range;

use linreg_core::Result;

use super::row_source::RowSource;
use super::scaling::Scaling;
use crate::data::Check;
use crate::num::Tally;
use crate::simd::{self, Block, Prefetcher};

/// A matrix that a pass reads one block of rows at a time.
pub(crate) trait BlockReader: Sync {
    /// The numbers of rows and columns.
    fn shape(&self) -> (usize, usize);

    /// Whether `fill` needs a double-double block on every route.
    fn needs_low_parts(&self) -> bool;

    /// Writes `rows` to the block, with zeros in its padding.
    fn fill(&self, rows: Range<usize>, block: &mut Block) -> Result<Tally>;

    /// Lists the memory that filling `rows` will read.
    fn prefetch(&self, _rows: &Range<usize>, _ahead: &mut Prefetcher) {}
}

/// The rows √w·[1 | Φ − shift | T − shift], scaled.
pub(crate) struct ScaledRows<'a> {
    pub source: &'a dyn RowSource,
    pub scaling: &'a Scaling,
}

impl BlockReader for ScaledRows<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.source.dataset().nrows(), self.source.dataset().ncols() + 1)
    }

    fn needs_low_parts(&self) -> bool {
        self.source.dataset().has_basis()
    }

    fn fill(&self, rows: Range<usize>, block: &mut Block) -> Result<Tally> {
        let (maps, kind) = (&self.scaling.maps[..], self.source.weight_kind());
        let nrows = rows.len();
        self.source.load(rows, (!block.is_exact()).then_some(maps), Check::InTheSums, block)?;
        let tally = simd::tally(block, kind);
        if let Some(kind) = kind {
            simd::take_roots(block, kind, self.scaling.root_scale);
        }
        let weighted = kind.is_some() || tally.rows < nrows;
        if block.is_exact() {
            simd::standardise(block, maps, weighted);
            block.clear_padding();
        } else if kind.is_some() {
            simd::weigh(block);
        } else if weighted {
            simd::wipe_rows(&mut block.high);
        }
        Ok(tally)
    }

    fn prefetch(&self, rows: &Range<usize>, prefetcher: &mut Prefetcher) {
        self.source.dataset().prefetch(rows, prefetcher);
    }
}
