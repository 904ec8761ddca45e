//! What a pass reads: the rows of a dataset, as they are stored or changed block by block.

use std::ops::Range;

use linreg_core::{Result, WeightKind};

use crate::data::{Check, Dataset, Shape, Sparse};
use crate::simd::{Affine, Block};

/// Rows `[w | Φ | T]` that are made from those of a [`Dataset`] as each block is read.
///
/// Every route takes a source, so a fit to reweighted or demeaned rows costs one reading of the
/// data and no copy. A dataset is the source that changes nothing.
pub trait RowSource: Sync {
    /// The dataset that the source's rows are made from.
    fn dataset(&self) -> &Dataset<'_>;

    /// Loads `rows` as `Dataset::load` does, and applies the source's change. `dataset` holds
    /// some or all rows of [`dataset`](Self::dataset), so that a sample is changed in the same way.
    ///
    /// # Errors
    ///
    /// Names a cell or weight that is refused.
    fn load_from(
        &self,
        dataset: &Dataset<'_>,
        rows: Range<usize>,
        maps: Option<&[Affine]>,
        check: Check,
        block: &mut Block,
    ) -> Result<()>;

    /// What the loaded weights mean, if there are any.
    fn weight_kind(&self) -> Option<WeightKind>;

    /// The compact form of the features, if a pass may read that straight from the dataset.
    fn sparse(&self) -> Option<&Sparse> {
        None
    }
}

impl RowSource for Dataset<'_> {
    fn dataset(&self) -> &Dataset<'_> {
        self
    }

    fn load_from(
        &self,
        dataset: &Dataset<'_>,
        rows: Range<usize>,
        maps: Option<&[Affine]>,
        check: Check,
        block: &mut Block,
    ) -> Result<()> {
        dataset.load(rows, maps, check, block)
    }

    fn weight_kind(&self) -> Option<WeightKind> {
        self.weight_kind()
    }

    fn sparse(&self) -> Option<&Sparse> {
        self.sparse()
    }
}

impl<'a> dyn RowSource + 'a {
    pub(crate) fn load(
        &self,
        rows: Range<usize>,
        maps: Option<&[Affine]>,
        check: Check,
        block: &mut Block,
    ) -> Result<()> {
        self.load_from(self.dataset(), rows, maps, check, block)
    }

    pub fn shape(&self) -> Shape {
        Shape { weight_kind: self.weight_kind(), ..self.dataset().shape() }
    }

    /// Restricts the source to `dataset`, which must hold rows of the source's own dataset.
    pub fn on<'b>(&'b self, dataset: Dataset<'b>) -> Subset<'b> {
        Subset { source: self, dataset }
    }
}

/// A source restricted to some of its rows.
pub struct Subset<'a> {
    source: &'a dyn RowSource,
    dataset: Dataset<'a>,
}

impl RowSource for Subset<'_> {
    fn dataset(&self) -> &Dataset<'_> {
        &self.dataset
    }

    fn load_from(
        &self,
        dataset: &Dataset<'_>,
        rows: Range<usize>,
        maps: Option<&[Affine]>,
        check: Check,
        block: &mut Block,
    ) -> Result<()> {
        self.source.load_from(dataset, rows, maps, check, block)
    }

    fn weight_kind(&self) -> Option<WeightKind> {
        self.source.weight_kind()
    }

    fn sparse(&self) -> Option<&Sparse> {
        self.source.sparse()
    }
}
