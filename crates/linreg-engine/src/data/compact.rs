//! The compact form of a basis whose functions are nearly all zero in each row.

use std::sync::Arc;

use super::basis::Basis;
use super::dataset::Dataset;
use crate::num::Dd;
use crate::simd::Block;

/// A sparse basis, described by a much narrower one that gives each row's non-zero values.
#[derive(Debug)]
pub struct Sparse {
    /// The narrow basis. Its columns hold the values, and the category cells that they go to.
    pub compact: Arc<dyn Basis>,
    /// The functions that every row has, each with its column of `compact`.
    pub fixed: Vec<(usize, usize)>,
    /// The functions that depend on the row's cell, as slots in the order of their functions.
    pub moving: Vec<Slot>,
}

/// A compact value that belongs to function `first + cell`, for the row's category cell.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The compact column of the value.
    pub value: usize,
    /// The compact column of the row's cell, which is negative if it has none.
    pub cell: usize,
    /// The index of the function for cell 0.
    pub first: usize,
}

impl Slot {
    /// The index and value of this slot's function in row `i` of a compact block, if it has a cell.
    #[inline(always)]
    pub(crate) fn at(&self, block: &Block, i: usize) -> Option<(usize, Dd)> {
        let cell = block.high.column(self.cell + 1)[i];
        (cell >= 0.0).then(|| (self.first + cell as usize, block.get(i, self.value + 1)))
    }
}

impl Sparse {
    /// The dataset column and the compact column of each fixed function and each target.
    pub(crate) fn fixed_columns(&self, dataset: &Dataset<'_>) -> Vec<(usize, usize)> {
        let width = self.compact.width(dataset.x().ncols());
        let targets = (0..dataset.targets()).map(|k| (dataset.features() + k, width + k));
        self.fixed.iter().copied().chain(targets).collect()
    }

    /// For each column of the dataset, whether it is a fixed function or a target.
    pub(crate) fn is_fixed(&self, dataset: &Dataset<'_>) -> Vec<bool> {
        let mut is_fixed: Vec<bool> =
            (0..dataset.ncols()).map(|j| j >= dataset.features()).collect();
        self.fixed.iter().for_each(|&(function, _)| is_fixed[function] = true);
        is_fixed
    }
}

impl<'a> Dataset<'a> {
    /// The dataset in its compact basis, its [fixed columns](Sparse::fixed_columns), and the slots of
    /// the others. A dataset that is not sparse is its own compact form.
    pub(crate) fn compact_form(&self) -> (Self, Vec<(usize, usize)>, &'a [Slot]) {
        match self.sparse() {
            Some(sparse) => (
                self.with_basis(Some(&*sparse.compact)),
                sparse.fixed_columns(self),
                &sparse.moving,
            ),
            None => (*self, (0..self.ncols()).map(|j| (j, j)).collect(), &[]),
        }
    }
}
