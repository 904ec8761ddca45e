//! Designs in which nearly all functions are zero in each row, as those of a category with many
//! levels are. Their cost is set by the functions that are not.

use std::ops::Range;
use std::sync::Arc;

use super::{CrossProducts, Rounding};
use crate::arithmetic::{Dd, ROUNDING_UNIT};
use crate::basis::Basis;
use crate::block::Block;
use crate::error::Result;
use crate::kernel::{
    self, Affine, EXTENDED_BLOCK_VECTORS, Prefetcher, ROW_MULTIPLE, dispatch, packed,
};
use crate::schedule::Plan;
use crate::summary::Scaling;
use crate::table::{Dataset, Tally};

/// A basis in terms of a much narrower one.
#[derive(Debug)]
pub struct Sparse {
    /// Gives the values, and the cells that they go to.
    pub compact: Arc<dyn Basis>,
    /// The functions that every row has, each with its column of `compact`.
    pub fixed: Vec<(usize, usize)>,
    /// The rest, in the order of their functions.
    pub moving: Vec<Slot>,
}

/// A value that belongs to another function in each cell.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The compact column of the value.
    pub value: usize,
    /// The compact column of the row's cell, which is negative if it has none.
    pub cell: usize,
    /// The function in cell 0.
    pub first: usize,
    /// The distance to that in the next cell.
    pub stride: usize,
}

impl Slot {
    /// The function that row `i` of a compact block has here, and its value.
    #[inline(always)]
    pub(crate) fn at(&self, block: &Block, i: usize) -> Option<(usize, Dd)> {
        let cell = block.high.column(self.cell + 1)[i];
        (cell >= 0.0)
            .then(|| (self.first + self.stride * cell as usize, block.get(i, self.value + 1)))
    }
}

impl Sparse {
    /// The fixed functions and the targets: each one's column of the table, and its compact one.
    pub(super) fn fixed_columns(&self, table: &Dataset<'_>) -> Vec<(usize, usize)> {
        let width = self.compact.width(table.x().ncols());
        let targets = (0..table.targets()).map(|k| (table.features() + k, width + k));
        self.fixed.iter().copied().chain(targets).collect()
    }

    /// For each column of the table, whether every row has it.
    pub(crate) fn is_fixed(&self, table: &Dataset<'_>) -> Vec<bool> {
        let mut is_fixed: Vec<bool> = (0..table.ncols()).map(|j| j >= table.features()).collect();
        self.fixed.iter().for_each(|&(function, _)| is_fixed[function] = true);
        is_fixed
    }
}

/// The cross-products in double-double. The frame must not shift a moving column.
pub(crate) fn sum(
    table: &Dataset<'_>,
    sparse: &Sparse,
    frame: &Scaling,
) -> Result<(CrossProducts, Tally)> {
    let (compact, width) = (table.with_basis(Some(&*sparse.compact)), table.ncols() + 1);
    let fixed = sparse.fixed_columns(table);
    let maps = fixed.iter().map(|&(j, _)| frame.maps[j]).collect();
    let pass = SparsePass { compact, sparse, frame, fixed, maps, width };

    // A segment must pay for merging a whole triangle.
    let row_cycles = 40 + 4 * compact.ncols() * (sparse.moving.len() + 1);
    let least_rows = (8 * width * width / row_cycles).max(4096);
    let plan = Plan::new(table.nrows(), least_rows, least_rows, row_cycles);
    let (mut sums, mut tally) = (vec![Dd::ZERO; packed(0, width)], Tally::default());
    plan.run(
        || (),
        |(), segment| pass.sum(segment),
        |(part, rows)| {
            table.isa.add_multiple(&mut sums, Dd::ONE, &part);
            tally += rows;
        },
    )?;
    let chain = table.nrows().div_ceil(plan.segments()) as f64;
    let units = Rounding::EXTENDED_UNITS + 8.0 * chain.sqrt();
    let products = units * ROUNDING_UNIT * ROUNDING_UNIT;
    Ok((CrossProducts::new(width, sums, Rounding { products, ..Rounding::default() }), tally))
}

/// Reads compact rows as they are, with the roots of their weights.
pub(super) fn load(
    compact: &Dataset<'_>,
    rows: Range<usize>,
    frame: &Scaling,
    block: &mut Block,
) -> Result<Tally> {
    // A cell that is NaN would add to no sum, so each block is checked.
    compact.load(rows, None, true, block)?;
    let tally = kernel::tally(block, compact.weight_kind());
    if let Some(kind) = compact.weight_kind() {
        kernel::take_roots(block, kind, frame.root_scale);
    }
    Ok(tally)
}

struct SparsePass<'a> {
    compact: Dataset<'a>,
    sparse: &'a Sparse,
    frame: &'a Scaling,
    fixed: Vec<(usize, usize)>,
    maps: Vec<Affine>,
    width: usize,
}

impl SparsePass<'_> {
    fn sum(&self, segment: Range<usize>) -> Result<(Vec<Dd>, Tally)> {
        let (isa, narrow) = (self.compact.isa, self.fixed.len() + 1);
        let block_rows = (EXTENDED_BLOCK_VECTORS * isa.lanes()).next_multiple_of(ROW_MULTIPLE);
        let [mut block, mut dense] = [self.compact.ncols() + 1, narrow]
            .map(|width| Block::new(isa, block_rows, width, true));
        let [mut among_moving, mut among_fixed, mut between] =
            [packed(0, self.width), packed(0, narrow), self.width * narrow]
                .map(|len| vec![Dd::ZERO; len]);
        let mut tally = Tally::default();
        for first in segment.clone().step_by(block_rows) {
            let rows = first..segment.end.min(first + block_rows);
            tally += load(&self.compact, rows.clone(), self.frame, &mut block)?;
            dense.set_rows(rows.len());
            dense.copy_column(0, (&block, 0));
            for (k, &(_, column)) in (1..).zip(&self.fixed) {
                dense.copy_column(k, (&block, column + 1));
            }
            kernel::standardise(&mut dense, &self.maps, true);
            dense.clear_padding();
            kernel::add_extended_gram(&dense, &mut among_fixed, &mut Prefetcher::default());
            self.scatter(&block, &dense, &mut among_moving, &mut between);
        }

        let mut sums = among_moving;
        let places: Vec<usize> =
            [0].into_iter().chain(self.fixed.iter().map(|(j, _)| j + 1)).collect();
        for (k, &j) in places.iter().enumerate() {
            let moving = (0..self.width).map(|i| (i, between[i * narrow + k]));
            let fixed = (0..=k).map(|l| (places[l], among_fixed[packed(l, k)]));
            moving.chain(fixed).for_each(|(i, sum)| sums[packed(i.min(j), i.max(j))] += sum);
        }
        Ok((sums, tally))
    }

    fn scatter(&self, block: &Block, dense: &Block, among_moving: &mut [Dd], between: &mut [Dd]) {
        let narrow = self.fixed.len() + 1;
        let (mut row, mut entries) = (vec![Dd::ZERO; narrow], Vec::new());
        dispatch!(block.isa, |_| for i in 0..block.high.nrows() {
            if block.high.column(0)[i] == 0.0 {
                continue;
            }
            for (k, cell) in row.iter_mut().enumerate() {
                *cell = dense.get(i, k);
            }
            entries.clear();
            for slot in &self.sparse.moving {
                let Some((function, value)) = slot.at(block, i) else { continue };
                let (j, value) =
                    (function + 1, value.scaled(self.frame.maps[function].scale) * row[0]);
                entries.push((j, value));
                for &(earlier, other) in &entries {
                    among_moving[packed(earlier, j)] += other * value;
                }
                for (sum, &other) in between[j * narrow..].iter_mut().zip(&row) {
                    *sum += other * value;
                }
            }
        });
    }
}
