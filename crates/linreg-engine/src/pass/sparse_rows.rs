//! Reads the rows of a sparse design matrix one at a time, as their values that are not zero.

use std::ops::Range;

use linreg_core::{ROW_MULTIPLE, Result};

use crate::data::{Check, Dataset, Slot};
use crate::num::{Dd, Tally};
use crate::parallel::Plan;
use crate::simd::{self, Affine, BAND, Band, Block, EXTENDED_BLOCK_VECTORS};
use crate::source::Scaling;

/// The rows √w·[1 | Φ | T] in a scaling that shifts no sparse column. Columns are counted as in
/// the Gram matrix, where the ones come first.
pub(super) struct SparseRows<'a> {
    pub compact: Dataset<'a>,
    /// The columns that every row has, the ones first.
    pub fixed: Vec<usize>,
    /// The column of a compact block that holds each of the `fixed` after the ones, and its map.
    sources: Vec<usize>,
    maps: Vec<Affine>,
    /// The slots of the moving columns, in runs that are either one band or one slot.
    pub runs: Vec<&'a [Slot]>,
    scaling: &'a Scaling,
}

/// A compact block, and its fixed columns once they are scaled and weighted.
pub(super) struct SparseBlock {
    pub compact: Block,
    pub fixed: Block,
}

impl<'a> SparseRows<'a> {
    /// A dataset that is not sparse has only fixed columns.
    pub fn new(dataset: &Dataset<'a>, scaling: &'a Scaling) -> Self {
        let (compact, fixed, mut moving) = dataset.compact_form();
        let mut runs = Vec::new();
        while let Some(first) = moving.first() {
            let follows = |(k, slot): (usize, &Slot)| {
                (slot.cell, slot.first) == (first.cell, first.first + k)
            };
            let is_band = moving.get(..BAND).is_some_and(|run| run.iter().enumerate().all(follows));
            runs.extend(moving.split_off(..if is_band { BAND } else { 1 }));
        }
        Self {
            compact,
            sources: fixed.iter().map(|&(_, column)| column + 1).collect(),
            maps: fixed.iter().map(|&(j, _)| scaling.maps[j]).collect(),
            fixed: [0].into_iter().chain(fixed.iter().map(|&(j, _)| j + 1)).collect(),
            runs,
            scaling,
        }
    }

    pub fn block_rows(&self) -> usize {
        (EXTENDED_BLOCK_VECTORS * self.compact.isa.lanes()).next_multiple_of(ROW_MULTIPLE)
    }

    pub fn block(&self) -> SparseBlock {
        let [compact, fixed] = [self.compact.ncols() + 1, self.fixed.len()]
            .map(|width| Block::new(self.compact.isa, self.block_rows(), width, true));
        SparseBlock { compact, fixed }
    }

    pub fn load(&self, rows: Range<usize>, block: &mut SparseBlock) -> Result<Tally> {
        let SparseBlock { compact, fixed } = block;
        fixed.set_rows(rows.len());
        let tally = load(&self.compact, rows, self.scaling, compact)?;
        for (k, &column) in [0].iter().chain(&self.sources).enumerate() {
            fixed.copy_column(k, (compact, column));
        }
        simd::standardise(fixed, &self.maps, true);
        fixed.clear_padding();
        Ok(tally)
    }

    /// Writes the fixed columns of row `i` to `bands`, padded with zeros.
    #[inline(always)]
    pub fn read_fixed(&self, block: &SparseBlock, i: usize, bands: &mut [Band]) {
        let (high, low) = (block.fixed.high.as_slice(), block.fixed.low.as_slice());
        let (stride, count) = (block.fixed.high.stride(), self.fixed.len());
        for (first, band) in (0..).step_by(BAND).zip(bands) {
            let value = |k: usize| {
                if k < count {
                    Dd { hi: high[k * stride + i], lo: low[k * stride + i] }
                } else {
                    Dd::ZERO
                }
            };
            *band = Band::of([value(first), value(first + 1), value(first + 2), value(first + 3)]);
        }
    }

    /// The column and the value of a slot in row `i`, before the row is weighted.
    #[inline(always)]
    pub fn entry(&self, block: &SparseBlock, i: usize, slot: &Slot) -> Option<(usize, Dd)> {
        let (function, value) = slot.at(&block.compact, i)?;
        Some((function + 1, value.scaled(self.scaling.maps[function].scale)))
    }

    /// The values of a whole band of `slots` in row `i`, where the first is in this `column`.
    #[inline(always)]
    pub fn band(&self, block: &SparseBlock, i: usize, slots: &[Slot; BAND], column: usize) -> Band {
        let maps = &self.scaling.maps[column - 1..][..BAND];
        let mut values = [Dd::ZERO; BAND];
        for k in 0..BAND {
            values[k] = block.compact.get(i, slots[k].value + 1).scaled(maps[k].scale);
        }
        Band::of(values)
    }
}

/// Reads rows of the compact form unscaled, with the square roots of their weights in column 0.
pub(super) fn load(
    compact: &Dataset<'_>,
    rows: Range<usize>,
    scaling: &Scaling,
    block: &mut Block,
) -> Result<Tally> {
    // A cell that is NaN would add to no sum, so each block is checked.
    compact.load(rows, None, Check::EveryCell, block)?;
    let tally = simd::tally(block, compact.weight_kind());
    if let Some(kind) = compact.weight_kind() {
        simd::take_roots(block, kind, scaling.root_scale);
    }
    Ok(tally)
}

impl Dataset<'_> {
    /// Maps each row by `work`, which is given its index and those of its features that may not be
    /// zero, each with its raw value. `work` costs about `row_cycles`. Cells are not checked.
    pub fn map_entries<T: Send>(
        &self,
        row_cycles: usize,
        work: impl Fn(usize, &[(usize, f64)]) -> T + Sync,
    ) -> Vec<T> {
        let (compact, mut fixed, moving) = self.compact_form();
        fixed.retain(|&(function, _)| function < self.features());
        let plan = Plan::new(self.nrows(), 128, 0, row_cycles + 4 * compact.features());
        let start = || Block::new(self.isa, plan.block_rows, compact.features() + 1, true);
        let of_segment = |block: &mut Block, segment: Range<usize>| {
            let (mut results, mut entries) = (Vec::with_capacity(segment.len()), Vec::new());
            for rows in plan.blocks(segment) {
                compact.read(rows.clone(), 0..compact.features(), None, block);
                for (i, row) in rows.enumerate() {
                    entries.clear();
                    entries
                        .extend(fixed.iter().map(|&(j, column)| (j, block.get(i, column + 1).hi)));
                    let present = moving.iter().filter_map(|slot| slot.at(block, i));
                    entries.extend(present.map(|(j, value)| (j, value.hi)));
                    results.push(work(row, &entries));
                }
            }
            Ok(results)
        };
        let mut all = Vec::with_capacity(self.nrows());
        plan.run(start, of_segment, |part| all.extend(part)).expect("the work cannot fail");
        all
    }
}
