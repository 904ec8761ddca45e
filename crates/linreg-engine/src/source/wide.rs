//! A dataset with more columns than rows, read in bands of columns for the N × N dual.

use std::ops::Range;

use linreg_core::{Matrix, MatrixView, Result, Strided};

use super::scaled::BlockReader;
use super::scaling::{map_for, root_scale_for};
use crate::data::Dataset;
use crate::num::{Dd, Tally, Unit, exponent_of};
use crate::parallel::{Plan, map_if_worthwhile};
use crate::simd::{self, Affine, Block, ReadRequest};

const BAND: usize = 64;

/// The weighted moments of one column, after it is multiplied by `scale`.
#[derive(Clone, Copy, Debug)]
pub struct ColumnMoments {
    /// A power of two that brings the column's largest deviation from its mean near 1.
    pub scale: f64,
    /// The weighted mean.
    pub mean: Dd,
    /// The weighted sum of squares about the mean.
    pub squares: f64,
}

/// The usable rows of a dataset, each times the square root of its weight.
///
/// Methods take `maps`, one for each column of the dataset, that shift and scale it first.
#[derive(Debug)]
pub struct WideRows<'a> {
    pub(crate) dataset: &'a Dataset<'a>,
    /// The indices of the dataset's usable rows.
    pub usable: Vec<usize>,
    /// The scaled square root of each usable row's weight.
    pub roots: Vec<Dd>,
    /// The square roots of the weights were multiplied by 2 to this power.
    pub root_exponent: i32,
    /// The counts of rows and observations.
    pub tally: Tally,
}

impl<'a> WideRows<'a> {
    /// Checks every cell, and finds the usable rows.
    ///
    /// # Errors
    ///
    /// Names the first cell or weight that the dataset's rules refuse.
    pub fn new(dataset: &'a Dataset<'a>) -> Result<Self> {
        let (nrows, kind) = (dataset.nrows(), dataset.weight_kind());
        let mut marks = vec![0.0; nrows];
        let plan = Plan::new(dataset.ncols(), BAND, 0, nrows);
        plan.run(
            || Block::new(dataset.isa, nrows, BAND + 1, dataset.has_basis()),
            |block, segment| {
                let mut marks = vec![0.0; nrows];
                for columns in plan.blocks(segment) {
                    dataset.read(0..nrows, columns.clone(), None, block);
                    dataset.mark(block, columns.len(), &mut marks);
                }
                Ok(marks)
            },
            |part| simd::mark_non_finite(dataset.isa, &mut marks, &part),
        )?;

        let mut block = Block::new(dataset.isa, nrows, 1, true);
        dataset.read_weights(0..nrows, &mut block);
        dataset.screen(0, &mut marks, &mut block, false)?;
        block.clear_padding();
        let tally = simd::tally(&block, kind);
        if tally.rows == 0 {
            return Err(dataset.no_usable_rows());
        }
        let usable: Vec<usize> = (0..nrows).filter(|&i| block.high.column(0)[i] > 0.0).collect();
        let root_scale = root_scale_for(simd::extent(&block, 0, tally.rows), kind);
        if let Some(kind) = kind {
            simd::take_roots(&mut block, kind, root_scale);
        }
        let roots = usable.iter().map(|&i| block.get(i, 0)).collect();
        Ok(Self { dataset, usable, roots, root_exponent: exponent_of(root_scale), tally })
    }

    pub fn root_unit(&self) -> Unit {
        Unit::of_scaled(self.root_exponent)
    }

    /// The sum of the scaled weights.
    pub fn weight(&self) -> Dd {
        self.roots.iter().map(|&root| root * root).sum()
    }

    /// The moments of every column.
    pub fn moments(&self) -> Result<Vec<ColumnMoments>> {
        let weight = self.weight();
        self.for_each_band(self.dataset.ncols(), |columns, block, moments| {
            moments.extend(
                self.describe(columns, weight, block).into_iter().map(|(moments, _)| moments),
            );
        })
    }

    /// Fills `out` with the columns from `first` on, each at its own scale, and centred if
    /// `is_centred`. Returns the columns' moments.
    pub fn copy(&self, first: usize, is_centred: bool, out: &mut [f64]) -> Vec<ColumnMoments> {
        const BANDS_PER_TASK: usize = 8;
        let (nrows, weight, cycles) = (self.usable.len(), self.weight(), 8 * out.len());
        let tasks = out.chunks_mut(BANDS_PER_TASK * BAND * nrows).enumerate().collect();
        let parts = map_if_worthwhile(tasks, cycles, |(task, out): (usize, &mut [f64])| {
            let width = BAND.min(out.len() / nrows);
            let (mut block, mut all) =
                (Block::new(self.dataset.isa, self.dataset.nrows(), width + 1, true), Vec::new());
            for (band, out) in (task * BANDS_PER_TASK..).zip(out.chunks_mut(BAND * nrows)) {
                let columns = first + band * BAND..first + band * BAND + out.len() / nrows;
                let described = self.describe(columns, weight, &mut block);
                for (j, ((moments, shift), out)) in
                    (1..).zip(described.into_iter().zip(out.chunks_mut(nrows)))
                {
                    let level = if is_centred { shift - moments.mean } else { shift };
                    out.copy_from_slice(block.high.column(j));
                    simd::add_multiple(block.isa, out, level.hi, block.high.column(0));
                    all.push(moments);
                }
            }
            all
        });
        parts.concat()
    }

    /// Reads `columns`, scaled and shifted. Returns the moments and the shift of each.
    fn describe(
        &self,
        columns: Range<usize>,
        weight: Dd,
        block: &mut Block,
    ) -> Vec<(ColumnMoments, Dd)> {
        self.read(columns.clone(), block);
        let maps: Vec<Affine> = (1..=columns.len())
            .map(|j| map_for(simd::extent(block, j, self.usable.len())))
            .collect();
        self.standardise(&maps, block);
        let describe = |(j, Affine { scale, offset })| {
            let sum = simd::dot_extended((block, 0), (block, j));
            let squares = simd::dot_extended((block, j), (block, j)) - sum * sum / weight;
            (
                ColumnMoments { scale, mean: sum / weight - offset, squares: squares.hi.max(0.0) },
                -offset,
            )
        };
        (1..).zip(maps).map(describe).collect()
    }

    /// The given `columns` in double-double, shifted and scaled by `maps`, and weighted.
    pub fn columns(&self, columns: Range<usize>, maps: &[Affine]) -> Matrix<Dd> {
        let mut block = Block::new(self.dataset.isa, self.dataset.nrows(), columns.len() + 1, true);
        self.read(columns.clone(), &mut block);
        self.standardise(&maps[columns.clone()], &mut block);
        Matrix::from_fn(self.usable.len(), columns.len(), |i, k| block.get(i, k + 1))
    }

    /// `Φᵀ·duals`, in double-double.
    pub fn times(&self, maps: &[Affine], duals: &Matrix<Dd>) -> Result<Matrix<Dd>> {
        let mut vectors = Block::new(self.dataset.isa, duals.nrows(), duals.ncols(), true);
        duals.columns().enumerate().for_each(|(k, column)| vectors.set_column(k, column));
        let entries = self.for_each_band(self.dataset.features(), |columns, block, entries| {
            self.read(columns.clone(), block);
            self.standardise(&maps[columns.clone()], block);
            for j in 1..=columns.len() {
                entries.extend(
                    (0..duals.ncols()).map(|k| simd::dot_extended((block, j), (&vectors, k))),
                );
            }
        })?;
        Ok(Matrix::from_fn(self.dataset.features(), duals.ncols(), |j, k| {
            entries[j * duals.ncols() + k]
        }))
    }

    /// Collects what `work` appends for each band of the first `ncols` columns.
    fn for_each_band<T: Send>(
        &self,
        ncols: usize,
        work: impl Fn(Range<usize>, &mut Block, &mut Vec<T>) + Sync,
    ) -> Result<Vec<T>> {
        let plan = Plan::new(ncols, BAND, 0, 4 * self.dataset.nrows());
        let mut all = Vec::new();
        plan.run(
            || Block::new(self.dataset.isa, self.dataset.nrows(), BAND + 1, true),
            |block, segment| {
                let mut part = Vec::new();
                plan.blocks(segment).for_each(|columns| work(columns, block, &mut part));
                Ok(part)
            },
            |part| all.extend(part),
        )?;
        Ok(all)
    }

    /// Reads the usable rows of `columns`, with the square roots of the weights in column 0.
    fn read(&self, columns: Range<usize>, block: &mut Block) {
        let nrows = self.dataset.nrows();
        self.dataset.read(0..nrows, columns.clone(), None, block);
        if self.usable.len() < nrows {
            for j in 1..=columns.len() {
                for part in [block.high.column_mut(j), block.low.column_mut(j)] {
                    self.usable.iter().enumerate().for_each(|(to, &from)| part[to] = part[from]);
                }
            }
        }
        block.set_rows(self.usable.len());
        block.set_column(0, &self.roots);
        block.clear_padding();
    }

    fn standardise(&self, maps: &[Affine], block: &mut Block) {
        simd::standardise(block, maps, self.dataset.weight_kind().is_some());
        block.clear_padding();
    }
}

/// The rows of Φᵀ: one for each feature, and a last one for the constant.
pub(crate) struct FeatureRows<'a> {
    pub(crate) wide: &'a WideRows<'a>,
    pub(crate) maps: &'a [Affine],
    pub(crate) constant: f64,
}

impl BlockReader for FeatureRows<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.wide.dataset.features() + 1, self.wide.usable.len())
    }

    fn needs_low_parts(&self) -> bool {
        false
    }

    fn fill(&self, rows: Range<usize>, block: &mut Block) -> Result<Tally> {
        let WideRows { dataset, roots, .. } = self.wide;
        let features = rows.start..rows.end.min(dataset.features());
        let spare = block.spare.take().filter(|band| band.high.ncols() > rows.len());
        let mut band = spare.unwrap_or_else(|| {
            Box::new(Block::new(dataset.isa, dataset.nrows(), rows.len() + 1, true))
        });
        self.wide.read(features.clone(), &mut band);
        self.wide.standardise(&self.maps[features.clone()], &mut band);
        if features != rows {
            let constant: Vec<Dd> =
                roots.iter().map(|&root| root * Dd::from(self.constant)).collect();
            band.set_column(rows.len(), &constant);
        }

        block.set_rows(rows.len());
        for (from, to) in [(&band.high, &mut block.high), (&band.low, &mut block.low)] {
            if to.ncols() > 0 {
                let turned = Strided::column_major(from.as_slice(), from.stride(), from.ncols())?
                    .transpose();
                let (stride, out) = (to.stride(), to.as_mut_slice());
                let request = ReadRequest {
                    rows: 1..rows.len() + 1,
                    columns: 0..roots.len(),
                    maps: None,
                    out,
                    stride,
                    prefetches: false,
                };
                simd::read(dataset.isa, &MatrixView::strided(turned), request);
            }
        }
        block.clear_padding();
        block.spare = Some(band);
        Ok(Tally::default())
    }
}
