//! `Dataset`, which reads features, targets and weights a block of rows at a time.

use std::ops::Range;

use linreg_core::{MatrixView, Missing, Observed, Result, WeightKind};

use super::basis::Basis;
use super::compact::Sparse;
use super::keys::Factor;
use crate::num::Unit;
use crate::simd::{self, Affine, Block, InstructionSet, Prefetcher};

/// How closely the cells of a block are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// The first bad cell is an error.
    EveryCell,
    /// A bad cell may get through, and shows as sums that are not finite.
    InTheSums,
}

/// The caller's columns, each in its role: input, target, weight or cluster. All share one
/// selection of rows, and are read in blocks `[w | Φ | T]` of weights, features and targets.
#[derive(Clone, Copy, Debug)]
pub struct Dataset<'a> {
    pub(super) x: MatrixView<'a>,
    pub(super) basis: Option<&'a dyn Basis>,
    /// The columns of `x` that the features are, if the basis only selects them.
    selection: Option<&'a [usize]>,
    pub(super) features: usize,
    pub(super) y: MatrixView<'a>,
    /// The columns of `y` in use.
    pub(super) targets: &'a [usize],
    /// Whether the targets are read less the offset of the basis, if it has one.
    is_target_offset: bool,
    pub(super) weights: Option<(WeightKind, MatrixView<'a>)>,
    /// The cluster of each source row, for each clustering. With two, their crossing comes last.
    clusters: &'a [Factor],
    pub(super) missing: Missing,
    pub isa: InstructionSet,
}

impl<'a> Dataset<'a> {
    /// A dataset of features alone, with no targets, weights or clusters.
    ///
    /// # Errors
    ///
    /// `Error::Empty` if `x` has no rows or no columns.
    pub fn new(
        x: MatrixView<'a>,
        basis: Option<&'a dyn Basis>,
        missing: Missing,
        isa: InstructionSet,
    ) -> Result<Self> {
        x.require_cells("x")?;
        Ok(Self {
            x,
            basis: None,
            selection: None,
            features: 0,
            y: x,
            targets: &[],
            is_target_offset: true,
            weights: None,
            clusters: &[],
            missing,
            isa,
        }
        .with_basis(basis))
    }

    /// Adds the weights, and the columns of `y` that `targets` lists.
    ///
    /// # Errors
    ///
    /// `Error::Empty` or `Error::Mismatch` unless `y` and the weights have a row for each of `x`.
    pub fn with_targets(self, observed: Observed<'a>, targets: &'a [usize]) -> Result<Self> {
        let Observed { y, weights } = observed;
        y.require_cells("y")?;
        y.require_rows("y", &self.x)?;
        if let Some((kind, weights)) = weights {
            weights.require_rows(kind.argument(), &self.x)?;
        }
        Ok(Self { y, targets, weights, ..self })
    }

    /// Replaces the targets and weights by one target and its weights, both indexed by source row.
    /// No offset applies to that target.
    pub fn with_other_target(self, Observed { y, weights }: Observed<'a>) -> Self {
        let weights = weights.map(|(kind, weights)| (kind, weights.with_rows_of(&self.x)));
        Self { y: y.with_rows_of(&self.x), targets: &[0], is_target_offset: false, weights, ..self }
    }

    /// Like [`with_other_target`](Self::with_other_target), but any offset still applies.
    pub fn with_adjusted_target(self, observed: Observed<'a>) -> Self {
        Self { is_target_offset: self.is_target_offset, ..self.with_other_target(observed) }
    }

    /// This dataset under another rule for missing values.
    pub fn with_rule(self, missing: Missing) -> Self {
        Self { missing, ..self }
    }

    /// Adds the ids of rows that belong together, for clustered errors or for folds.
    ///
    /// # Errors
    ///
    /// If a clustering is unreadable, has the wrong length, or lacks an id that is not dropped.
    pub fn with_clusters(self, clusters: &'a [Factor]) -> Result<Self> {
        clusters.iter().try_for_each(|way| way.check("ids", self.nrows(), self.missing))?;
        Ok(Self { clusters, ..self })
    }

    pub fn clusters(&self) -> &'a [Factor] {
        self.clusters
    }

    /// The rows that have an id in every clustering, or `None` if all rows do.
    pub fn clustered_rows(&self) -> Option<Vec<usize>> {
        self.clusters.last()?.rows_with_keys(&self.x)
    }

    /// The number of observations that a row stands for.
    #[inline]
    pub fn count(&self, row: usize) -> f64 {
        match &self.weights {
            Some((WeightKind::Counts, counts)) => counts.at(row, 0),
            _ => 1.0,
        }
    }

    /// The number of rows, usable or not.
    pub fn nrows(&self) -> usize {
        self.x.nrows()
    }

    /// The number of columns of Φ.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The number of targets.
    pub fn targets(&self) -> usize {
        self.targets.len()
    }

    /// The number of features plus the number of targets.
    pub fn ncols(&self) -> usize {
        self.features.saturating_add(self.targets.len())
    }

    /// What the weights mean, if there are any.
    pub fn weight_kind(&self) -> Option<WeightKind> {
        self.weights.map(|(kind, _)| kind)
    }

    /// What to do with a row that holds a NaN.
    pub fn missing(&self) -> Missing {
        self.missing
    }

    /// The input columns.
    pub fn x(&self) -> MatrixView<'a> {
        self.x
    }

    /// The index in `y` of the first target.
    pub fn first_target_column(&self) -> usize {
        self.targets.first().copied().unwrap_or(0)
    }

    /// The first target of each row, as it was given.
    pub fn first_targets(&self) -> impl Iterator<Item = f64> {
        let (y, column) = (self.y, self.targets.first().copied());
        (0..self.nrows()).filter_map(move |row| y.get(row, column?))
    }

    /// Whether the basis takes some column as a category.
    pub fn has_categories(&self) -> bool {
        self.basis.is_some_and(|basis| self.inputs().any(|input| basis.is_category(input.column)))
    }

    pub(crate) fn sparse(&self) -> Option<&'a Sparse> {
        self.basis?.sparse()
    }

    pub(crate) fn is_unitless(&self, function: usize) -> bool {
        self.basis.is_some_and(|basis| basis.is_unitless(function))
    }

    /// This dataset with only one of its targets.
    pub fn with_target(self, target: usize) -> Self {
        self.with_some_targets(target..target + 1)
    }

    /// This dataset with only a range of its targets.
    pub fn with_some_targets(self, targets: Range<usize>) -> Self {
        Self { targets: &self.targets[targets], ..self }
    }

    /// This dataset with its weights replaced by `precisions`, which are indexed by source row.
    ///
    /// # Errors
    ///
    /// Never, since any slice is a valid column.
    pub fn with_precisions(self, precisions: &'a [f64]) -> Result<Self> {
        let all = MatrixView::column_major(precisions, precisions.len(), 1)?;
        Ok(Self { weights: Some((WeightKind::Precision, all.with_rows_of(&self.x))), ..self })
    }

    /// A range of this dataset's rows, which must not be empty.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.map_views(|view| view.slice(rows.clone()))
    }

    /// The listed rows of the caller's data. There must be at least one, and they may repeat.
    pub fn pick(&self, source_rows: &'a [usize]) -> Self {
        self.map_views(|view| view.pick(source_rows))
    }

    fn map_views(&self, change: impl Fn(MatrixView<'a>) -> MatrixView<'a>) -> Self {
        let weights = self.weights.map(|(kind, weights)| (kind, change(weights)));
        Self { x: change(self.x), y: change(self.y), weights, ..*self }
    }

    /// This dataset with another basis, or none.
    pub fn with_basis(self, basis: Option<&'a dyn Basis>) -> Self {
        let basis = basis.filter(|basis| !basis.is_identity());
        let features = basis.map_or(self.x.ncols(), |basis| basis.width(self.x.ncols()));
        Self { basis, selection: basis.and_then(Basis::selection), features, ..self }
    }

    /// At least `nrows` rows, or all, evenly spaced so that sorted data do not bias the sample.
    pub fn sample(&self, nrows: usize) -> Self {
        // An odd step is less likely to coincide with a period of the data.
        let step = ((self.nrows() / nrows).max(1) - 1) | 1;
        self.map_views(|view| view.every(step))
    }

    /// Whether a basis computes the features, so that blocks need low parts on every route.
    pub(crate) fn has_basis(&self) -> bool {
        self.basis.is_some() && self.selection.is_none()
    }

    pub(crate) fn prefetch(&self, rows: &Range<usize>, prefetcher: &mut Prefetcher) {
        match self.basis.and_then(Basis::inputs) {
            Some(inputs) => {
                let all = inputs.chunk_by(|a, b| a.column + 1 == b.column);
                all.for_each(|run| {
                    prefetcher.add(&self.x, rows, run[0].column..run[0].column + run.len())
                });
            }
            None => prefetcher.add(&self.x, rows, 0..self.x.ncols()),
        }
        if let (Some(&first), Some(&last)) = (self.targets.first(), self.targets.last()) {
            prefetcher.add(&self.y, rows, first..last + 1);
        }
        if let Some((_, weights)) = &self.weights {
            prefetcher.add(weights, rows, 0..1);
        }
    }

    /// Copies `columns` to the block's value columns, unchecked. `maps` has one entry for each
    /// column read, and may be given only for a block that is not exact.
    pub(crate) fn read(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        maps: Option<&[Affine]>,
        block: &mut Block,
    ) {
        block.set_rows(rows.len());
        if block.is_exact() {
            (1..=columns.len()).for_each(|j| block.low.column_mut(j).fill(0.0));
        }
        let features = columns.start.min(self.features)..columns.end.min(self.features);
        let read_listed = |block: &mut Block, view, listed: &[usize], mut index: usize| {
            for run in listed.chunk_by(|a, b| a + 1 == *b) {
                let inputs = run[0]..run[0] + run.len();
                block.read(view, rows.clone(), inputs, maps.map(|maps| &maps[index..]), index + 1);
                index += run.len();
            }
        };
        match (self.selection, self.basis) {
            _ if features.is_empty() => {}
            (Some(listed), _) => read_listed(block, &self.x, &listed[features.clone()], 0),
            (_, Some(basis)) => basis.expand(&self.x, rows.clone(), features.clone(), block),
            _ => block.read(&self.x, rows.clone(), features.clone(), maps, 1),
        }
        let targets = &self.targets[columns.start - features.start..columns.end - features.end];
        read_listed(block, &self.y, targets, features.len());
        if let Some(offsets) = self.offsets(if targets.is_empty() { 0..0 } else { rows }) {
            for k in 0..targets.len() {
                let scale = maps.map_or(1.0, |maps| maps[features.len() + k].scale);
                self.isa.axpy(block.high.column_mut(1 + features.len() + k), -scale, &offsets);
            }
        }
    }

    /// The offset of each of `rows`, if there are any rows and the basis has an offset.
    pub fn offsets(&self, rows: Range<usize>) -> Option<Vec<f64>> {
        const RUN: usize = 1024;
        let offset = self.basis?.offset().filter(|_| self.is_target_offset && !rows.is_empty())?;
        let mut offsets = Vec::with_capacity(rows.len());
        for first in rows.clone().step_by(RUN) {
            let run = first..rows.end.min(first + RUN);
            let mut block = Block::new(self.isa, run.len(), 2, true);
            offset.expand(&self.x, run, 0..1, &mut block);
            offsets.extend(block.values(0).0);
        }
        Some(offsets)
    }

    /// Adds each row's offset, if there is one, to its prediction.
    ///
    /// # Errors
    ///
    /// Names a cell that makes an offset not finite, unless its row is dropped.
    pub fn add_offsets(&self, predictions: &mut [f64]) -> Result<()> {
        let offsets = self.offsets(0..self.nrows()).unwrap_or_default();
        for (row, (prediction, offset)) in predictions.iter_mut().zip(offsets).enumerate() {
            *prediction += offset;
            if !prediction.is_finite() {
                *prediction = self.check_row(row, *prediction, "the prediction for row")?;
            }
        }
        Ok(())
    }

    /// Copies the first target, with no offset taken from it, to a `column` of the block.
    pub(crate) fn read_given_target(&self, rows: Range<usize>, column: usize, block: &mut Block) {
        let target = self.first_target_column();
        block.read(&self.y, rows, target..target + 1, None, column);
    }

    /// The first target of some rows as it was given, and their precisions, whose square roots are
    /// in `root_unit`. Neither is checked.
    pub fn targets_and_precisions(&self, rows: Range<usize>, root_unit: Unit) -> [Vec<f64>; 2] {
        let mut block = Block::new(self.isa, rows.len(), 2, false);
        self.read_weights(rows.clone(), &mut block);
        self.read_given_target(rows, 1, &mut block);
        let (weights, scale) = (block.high.column(0).iter(), 1.0 / root_unit);
        let precisions = match self.weight_kind() {
            Some(WeightKind::Sigmas) => weights.map(|sigma| (scale / sigma).powi(2)).collect(),
            _ => weights.map(|weight| weight * scale * scale).collect(),
        };
        [block.high.column(1).to_vec(), precisions]
    }

    /// Copies the weights, or ones, to column 0. Returns whether all are valid and positive.
    pub(crate) fn read_weights(&self, rows: Range<usize>, block: &mut Block) -> bool {
        let Some((_, weights)) = &self.weights else {
            block.high.column_mut(0).fill(1.0);
            return true;
        };
        block.read(weights, rows, 0..1, None, 0);
        simd::all_allowed(self.isa, block.high.column(0))
    }

    /// Reads all columns, with weights in column 0 and zero there for a row that is left out.
    pub(crate) fn load(
        &self,
        rows: Range<usize>,
        maps: Option<&[Affine]>,
        check: Check,
        block: &mut Block,
    ) -> Result<()> {
        self.read(rows.clone(), 0..self.ncols(), maps, block);
        let all_weights_are_positive = self.read_weights(rows.clone(), block);
        if check == Check::EveryCell
            || !all_weights_are_positive
            || self.missing == Missing::Drop
            || self.features == 0
        {
            let mut marks = std::mem::take(&mut block.marks);
            marks.clear();
            marks.resize(rows.len(), 0.0);
            self.mark(block, self.ncols(), &mut marks);
            self.screen(rows.start, &mut marks, block, true)?;
            block.marks = marks;
        }
        block.clear_padding();
        Ok(())
    }
}
