//! Passes over rows in a given scaling.

use linreg_core::{Panel, Result};

use super::{CrossProducts, Summation, sum_products};
use crate::dense::Engine;
use crate::num::Tally;
use crate::parallel::Plan;
use crate::simd::Block;
use crate::source::{BlockReader, RowSource, ScaledRows, Scaling};

impl Scaling {
    /// Sums the Gram matrix in one pass, in exactly this scaling. Whitened sums stay whitened, and
    /// a bad cell may show only as sums that are not finite.
    ///
    /// # Errors
    ///
    /// As for [`map_blocks`](Self::map_blocks).
    pub fn sum(
        &self,
        source: &dyn RowSource,
        summation: Summation<'_>,
        engine: &Engine,
    ) -> Result<(CrossProducts, Tally)> {
        sum_products(&ScaledRows { source, scaling: self }, summation, engine)
    }

    /// Folds each segment's blocks of scaled rows √w·[1 | Φ | T] into a part with `work`, and hands
    /// the parts to `consume` in order. Unusable rows are zero; other cells are unchecked.
    ///
    /// # Errors
    ///
    /// Names a weight, or a cell beside a missing value, that the dataset's rules refuse.
    pub fn map_blocks<Part: Default + Send>(
        &self,
        source: &dyn RowSource,
        work: impl Fn(&mut Part, &mut Panel) + Sync,
        mut consume: impl FnMut(Part) + Send,
    ) -> Result<Tally> {
        let dataset = source.dataset();
        let (width, mut total) = (dataset.ncols() + 1, Tally::default());
        let plan = Plan::new(dataset.nrows(), if width > 256 { 32 } else { 64 }, 0, 4 * width)
            .in_short_segments();
        plan.run(
            || Block::new(dataset.isa, plan.block_rows, width, dataset.has_basis()),
            |block, segment| {
                let (mut part, mut tally) = (Part::default(), Tally::default());
                for rows in plan.blocks(segment) {
                    tally += ScaledRows { source, scaling: self }.fill(rows, block)?;
                    work(&mut part, &mut block.high);
                }
                Ok((part, tally))
            },
            |(part, tally)| {
                total += tally;
                consume(part);
            },
        )?;
        Ok(total)
    }
}
