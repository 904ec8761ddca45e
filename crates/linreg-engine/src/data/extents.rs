//! The range and the mean of each column.

use std::ops::Range;

use linreg_core::Result;

use super::dataset::{Check, Dataset};
use crate::parallel::Plan;
use crate::simd::{self, Block, Extent};

/// The extent of each column of some rows, weights first. Empty if no row is usable.
#[derive(Default)]
pub(crate) struct Extents {
    pub(crate) rows: usize,
    pub(crate) columns: Vec<Extent>,
}

impl Extents {
    /// The extents over all rows of a dataset, whose blocks `load` reads.
    pub fn survey(
        dataset: &Dataset<'_>,
        load: impl Fn(Range<usize>, &mut Block) -> Result<()> + Sync,
    ) -> Result<Self> {
        let width = dataset.ncols() + 1;
        let plan = Plan::new(dataset.nrows(), 128, 0, 2 * width);
        let mut total = Self::default();
        plan.run(
            || Block::new(dataset.isa, plan.block_rows, width, dataset.has_basis()),
            |block, segment| {
                let mut part = Self::default();
                for rows in plan.blocks(segment) {
                    load(rows, block)?;
                    part.include(Self::of(block));
                }
                Ok(part)
            },
            |part| total.include(part),
        )?;
        Ok(total)
    }

    pub(crate) fn of(block: &Block) -> Self {
        let rows = simd::tally(block, None).rows;
        let width = if rows == 0 { 0 } else { block.high.ncols() };
        Self { rows, columns: (0..width).map(|j| simd::extent(block, j, rows)).collect() }
    }

    fn include(&mut self, other: Self) {
        if self.rows == 0 {
            return *self = other;
        }
        self.rows += other.rows;
        let share = other.rows as f64 / self.rows as f64;
        for (mine, theirs) in self.columns.iter_mut().zip(other.columns) {
            *mine = mine.union(theirs, share);
        }
    }
}

impl Dataset<'_> {
    /// The minimum and maximum of each feature, over the usable rows.
    ///
    /// # Errors
    ///
    /// Names the first invalid cell or weight, or says that no row is usable.
    pub fn ranges(&self) -> Result<Vec<(f64, f64)>> {
        let extents =
            Extents::survey(self, |rows, block| self.load(rows, None, Check::EveryCell, block))?;
        let features =
            extents.columns.get(1..=self.features()).ok_or_else(|| self.no_usable_rows())?;
        Ok(features.iter().map(|extent| (extent.least, extent.most)).collect())
    }
}
