//! Operations on a dataset that need its individual rows rather than their sums.

use bytemuck::Zeroable;
use linreg_core::{Matrix, MatrixView, Missing, Result, WeightKind, Weighted};

use super::basis::{Basis, Selection};
use super::dataset::{Check, Dataset};
use super::sketch::MIXER;
use crate::parallel::Plan;
use crate::simd::{self, Affine, Block};

/// A copy of some usable rows, with one target.
#[derive(Clone, Debug, Default)]
pub struct RowCopy {
    /// The rows of `x`, one after another.
    pub x: Vec<f64>,
    /// The target.
    pub y: Vec<f64>,
    /// Each row's sigma if `has_sigmas`, and otherwise its precision.
    #[doc(hidden)]
    pub weights: Vec<f64>,
    #[doc(hidden)]
    pub has_sigmas: bool,
    /// Whether `x` holds the basis's functions, because its inputs were not all numbers to copy.
    #[doc(hidden)]
    pub is_expanded: bool,
}

impl RowCopy {
    /// Appends the rows of `other`. If either copy has sigmas, both must.
    pub fn extend(&mut self, other: &Self) {
        self.x.extend(&other.x);
        self.y.extend(&other.y);
        self.weights.extend(&other.weights);
        (self.has_sigmas, self.is_expanded) = (other.has_sigmas, other.is_expanded);
    }

    /// A view of `x` as a matrix.
    ///
    /// # Errors
    ///
    /// If the lengths of `x` and `y` have been changed to disagree.
    pub fn view(&self) -> Result<MatrixView<'_>> {
        MatrixView::row_major(&self.x, self.y.len(), self.x.len() / self.y.len().max(1))
    }

    /// The basis to read the copy with: the dataset's `original`, unless `x` is already expanded.
    pub fn basis<'a>(&self, original: Option<&'a dyn Basis>) -> Option<&'a dyn Basis> {
        original.filter(|_| !self.is_expanded)
    }

    /// The target with its weights.
    pub fn target(&self) -> Weighted<'_> {
        if self.has_sigmas {
            Weighted::sigmas(&self.y, &self.weights)
        } else {
            Weighted::precision(&self.y, &self.weights)
        }
    }
}

impl Dataset<'_> {
    /// Copies the `usable` rows, whose cells have been checked.
    pub fn copy_rows(&self, usable: &[usize], target: usize) -> RowCopy {
        let usable = usable.iter().copied();
        let is_expanded = self.basis.is_some_and(|basis| basis.inputs().is_some());
        let x = if is_expanded {
            let features = &self.design_matrix();
            usable.clone().flat_map(|i| (0..self.features).map(move |j| features[(i, j)])).collect()
        } else {
            let mut cells = Vec::with_capacity(usable.len() * self.x.ncols());
            usable.clone().for_each(|i| cells.extend((0..self.x.ncols()).map(|j| self.x.at(i, j))));
            cells
        };
        let offsets = self.offsets(0..self.nrows()).unwrap_or_default();
        let offset = |i: usize| offsets.get(i).unwrap_or(&0.0);
        RowCopy {
            x,
            is_expanded,
            y: usable.clone().map(|i| self.y.at(i, self.targets[target]) - offset(i)).collect(),
            weights: usable
                .map(|i| self.weights.map_or(1.0, |(_, weights)| weights.at(i, 0)))
                .collect(),
            has_sigmas: self.weight_kind() == Some(WeightKind::Sigmas),
        }
    }

    /// The features of every row, unchecked.
    pub fn design_matrix(&self) -> Matrix {
        let mut block = Block::new(self.isa, self.nrows(), self.features + 1, true);
        self.read(0..self.nrows(), 0..self.features, None, &mut block);
        Matrix::from_fn(self.nrows(), self.features, |i, j| block.high.column(j + 1)[i])
    }

    /// Feature `j` of every row, unchecked.
    pub fn feature(&self, j: usize) -> Vec<f64> {
        const RUN: usize = 1024;
        let mut block = Block::new(self.isa, self.nrows().min(RUN), 2, true);
        let mut values = Vec::with_capacity(self.nrows());
        for first in (0..self.nrows()).step_by(RUN) {
            self.read(first..self.nrows().min(first + RUN), j..j + 1, None, &mut block);
            values.extend(block.high.column(1));
        }
        values
    }

    /// The square root of the precision of a usable row.
    pub fn root_weight(&self, row: usize) -> f64 {
        match self.weights {
            Some((WeightKind::Sigmas, sigmas)) => sigmas.at(row, 0).recip(),
            weights => weights.map_or(1.0, |(_, weights)| weights.at(row, 0).sqrt()),
        }
    }

    /// The rows of the caller's data that a fit would use.
    ///
    /// # Errors
    ///
    /// If no row is usable. A bad cell or weight may be reported here, or left to the fit.
    pub fn usable_rows(&self) -> Result<Vec<usize>> {
        if self.missing == Missing::Error && self.weights.is_none() {
            return Ok((0..self.nrows()).map(|i| self.x.source_row(i)).collect());
        }
        self.rows_complete_in(self.basis.and_then(Selection::of).as_ref())
    }

    /// The usable source rows, checking every cell of the `selection`, or of all inputs if `None`.
    pub(crate) fn rows_complete_in(&self, selection: Option<&Selection>) -> Result<Vec<usize>> {
        let dataset = self.with_basis(selection.map(|selection| selection as &dyn Basis));
        dataset.check_columns()?;
        let plan = Plan::new(self.nrows(), 128, 0, dataset.ncols() + 2);
        let mut usable = Vec::new();
        plan.run(
            || Block::new(self.isa, plan.block_rows, dataset.ncols() + 1, dataset.has_basis()),
            |block, segment| {
                let mut part = Vec::with_capacity(segment.len());
                for rows in plan.blocks(segment) {
                    dataset.load(rows.clone(), None, Check::EveryCell, block)?;
                    let used = rows.zip(block.high.column(0)).filter(|(_, weight)| **weight > 0.0);
                    part.extend(used.map(|(i, _)| self.x.source_row(i)));
                }
                Ok(part)
            },
            |part| usable.extend(part),
        )?;
        if usable.is_empty() { Err(self.no_usable_rows()) } else { Ok(usable) }
    }

    /// A hash of a target's values and their positions, for a dataset that starts at row `first`.
    /// The hashes of consecutive datasets add up, with wrapping, to the hash of all their rows.
    pub fn fingerprint(&self, target: usize, first: usize) -> u64 {
        let (plan, column) = (Plan::new(self.nrows(), 1024, 0, 2), self.features + target);
        let hash = |block: &mut Block, segment| {
            let mut sum = 0_u64;
            for rows in plan.blocks(segment) {
                self.read(rows.clone(), column..column + 1, None, block);
                simd::dispatch!(self.isa, |_| for (row, value) in
                    (first + rows.start..).zip(block.high.column(1))
                {
                    let mixed = (value + 0.0).to_bits() ^ (row as u64).wrapping_mul(MIXER);
                    sum = sum.wrapping_add((mixed ^ mixed >> 32).wrapping_mul(MIXER));
                });
            }
            Ok(sum)
        };
        let (start, mut total) = (|| Block::new(self.isa, plan.block_rows, 2, false), 0_u64);
        // Reading without checks cannot fail.
        _ = plan.run(start, hash, |sum| total = total.wrapping_add(sum));
        total
    }

    /// Computes `len` results for each row, which `work` writes a block at a time. `work` is given
    /// a matrix of a column of ones and then the features under `maps`, and costs about
    /// `row_cycles` a row. Cells are not checked.
    pub fn map_blocks<T: Send + Zeroable>(
        &self,
        maps: &[Affine],
        len: usize,
        row_cycles: usize,
        work: impl Fn(&Matrix, &mut [T]) + Sync,
    ) -> Vec<T> {
        let (width, exact) = (self.features + 1, self.has_basis());
        let plan =
            Plan::new(self.nrows(), ((1 << 20) / width).clamp(1, 192), 0, row_cycles + 2 * width);
        // Zeroed pages cost nothing until a thread writes its own.
        let mut all = bytemuck::zeroed_vec(self.nrows() * len);
        let start = || {
            let mut block = Block::new(self.isa, plan.block_rows, width, exact);
            block.prefetches = true;
            (block, Matrix::default())
        };
        plan.fill(&mut all, len, start, |(block, features), rows, results| {
            self.read(rows.clone(), 0..self.features, (!exact).then_some(maps), block);
            if exact {
                simd::standardise(block, maps, false);
            }
            if features.nrows() != rows.len() {
                *features = Matrix::from_fn(rows.len(), width, |_, _| 1.0);
            }
            simd::dispatch!(self.isa, |_| for (j, map) in (1..).zip(maps) {
                let low = if exact { 0.0 } else { map.offset.lo };
                for (out, value) in features.column_mut(j).iter_mut().zip(block.high.column(j)) {
                    *out = value + low;
                }
            });
            work(features, results);
            Ok(())
        })
        .expect("the work cannot fail");
        all
    }
}
