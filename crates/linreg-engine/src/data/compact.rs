//! The compact form of a basis whose functions are nearly all zero in each row.

use std::sync::Arc;

use super::basis::Basis;
use super::dataset::Dataset;
use crate::num::Dd;
use crate::simd::Block;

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
    pub(crate) fn fixed_columns(&self, dataset: &Dataset<'_>) -> Vec<(usize, usize)> {
        let width = self.compact.width(dataset.x().ncols());
        let targets = (0..dataset.targets()).map(|k| (dataset.features() + k, width + k));
        self.fixed.iter().copied().chain(targets).collect()
    }

    /// For each column of the table, whether every row has it.
    pub(crate) fn is_fixed(&self, dataset: &Dataset<'_>) -> Vec<bool> {
        let mut is_fixed: Vec<bool> =
            (0..dataset.ncols()).map(|j| j >= dataset.features()).collect();
        self.fixed.iter().for_each(|&(function, _)| is_fixed[function] = true);
        is_fixed
    }
}
