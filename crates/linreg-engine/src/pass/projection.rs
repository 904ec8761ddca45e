//! Linear combinations of each row's cells, for per-row results such as residuals and leverages.

use std::ops::Range;

use linreg_core::Operand::Plain;
use linreg_core::{Error, Matrix, Result};

use super::sparse_rows;
use crate::data::{Check, Dataset, Sparse};
use crate::dense::Engine;
use crate::num::Dd;
use crate::parallel::Plan;
use crate::simd::{self, Block};
use crate::source::{BlockReader, RowSource, ScaledRows, Scaling};

/// A linear map from each shifted, scaled row √w·[1 | Φ | T] to a few values, its scores.
#[derive(Clone, Debug)]
pub struct Projection {
    /// The shifts and scales.
    pub scaling: Scaling,
    /// A column for each score, with a row for the ones and for each column of the dataset.
    pub weights: Matrix<Dd>,
    /// Whether the terms cancel so much that they must be summed in double-double.
    pub extended: bool,
}

/// The scores of a block of rows. An unusable row's scores are zero.
#[derive(Debug)]
pub struct Scores<'a> {
    /// The block's range of rows in the dataset.
    pub rows: Range<usize>,
    /// The scaled square root of each row's weight.
    pub roots: &'a [f64],
    /// The scores: a row for each row of the block, and a column for each score.
    pub values: &'a Matrix,
    /// The low parts of `values` in double-double, if the projection is extended.
    pub low: &'a Matrix,
}

impl Projection {
    /// Computes the scores a block at a time. `work` folds each block into its segment's part, and
    /// `consume` takes the parts in order. `row_cycles` is the rough cost of `work` for a row, and
    /// `least_rows` is the shortest segment that pays for a call of `consume`.
    ///
    /// # Errors
    ///
    /// Names the first cell or weight that the dataset's rules refuse.
    pub fn run<Part: Default + Send>(
        &self,
        source: &dyn RowSource,
        engine: &Engine,
        row_cycles: usize,
        least_rows: usize,
        work: impl Fn(&mut Part, &Scores<'_>) + Sync,
        consume: impl FnMut(Part) + Send,
    ) -> Result<()> {
        let (dataset, plan) = (source.dataset(), self.plan(source, row_cycles, least_rows));
        if let Some(sparse) = source.sparse() {
            return self.run_sparse(dataset, sparse, plan, work, consume);
        }
        let (width, count) = (self.weights.nrows(), self.weights.ncols());
        let (scaled, rounded) =
            (ScaledRows { source, scaling: &self.scaling }, self.weights.map(|w| w.hi));
        let exact = self.extended || dataset.has_basis();
        let start = || {
            let sums = Block::new(engine.isa, plan.block_rows, 1, true);
            let mut block = Block::new(engine.isa, plan.block_rows, width, exact);
            block.prefetches = true;
            (block, sums, <[Matrix; 3]>::default())
        };
        plan.run(
            start,
            |(block, sums, [cells, values, low]), segment| {
                let mut part = Part::default();
                for rows in plan.blocks(segment) {
                    scaled.fill(rows.clone(), block)?;
                    if cells.nrows() != rows.len() {
                        let lows = if self.extended { count } else { 0 };
                        [*cells, *values, *low] =
                            [width, count, lows].map(|ncols| Matrix::zeros(rows.len(), ncols));
                    }
                    if self.extended {
                        self.extend(block, sums, values, low);
                    } else if count > 0 {
                        (0..width).for_each(|j| {
                            cells.column_mut(j).copy_from_slice(block.high.column(j))
                        });
                        values.as_mut_slice().fill(0.0);
                        engine.backend.add_product(values, 1.0, Plain(cells), Plain(&rounded));
                    }
                    // A bad cell spoils every score of its row.
                    if count > 0
                        && !values.column(count - 1).iter().fold(true, |all, v| all & v.is_finite())
                    {
                        source.load(rows.clone(), None, Check::EveryCell, block)?;
                        let first = values
                            .column(count - 1)
                            .iter()
                            .take_while(|value| value.is_finite())
                            .count();
                        let index = dataset.x().source_row(rows.start + first);
                        return Err(Error::Overflow { what: "the residual of row", index });
                    }
                    work(&mut part, &Scores { rows, roots: block.high.column(0), values, low });
                }
                Ok(part)
            },
            consume,
        )
    }

    /// Fills `columns`, which have an entry for each row, by calling `work` on each block's scores.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn fill(
        &self,
        source: &dyn RowSource,
        engine: &Engine,
        row_cycles: usize,
        columns: Vec<&mut [f64]>,
        work: impl Fn(&Scores<'_>, &mut [&mut [f64]]) + Sync,
    ) -> Result<()> {
        let entries_of = self.plan(source, row_cycles, 0).share_out(columns);
        let write =
            |(): &mut (), scores: &Scores<'_>| work(scores, &mut entries_of(scores.rows.clone()));
        self.run(source, engine, row_cycles, 0, write, drop)
    }

    /// The first `count` scores of every row, and the scaled square root of each row's weight.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn collect(
        &self,
        source: &dyn RowSource,
        engine: &Engine,
        count: usize,
    ) -> Result<(Matrix, Vec<f64>)> {
        let nrows = source.dataset().nrows();
        let (mut all, mut roots) = (Matrix::zeros(nrows, count), vec![0.0; nrows]);
        let columns =
            [&mut roots[..]].into_iter().chain(all.as_mut_slice().chunks_mut(nrows.max(1)));
        self.fill(source, engine, count, columns.collect(), |scores, entries| {
            let values = [scores.roots].into_iter().chain(scores.values.columns());
            entries.iter_mut().zip(values).for_each(|(out, values)| out.copy_from_slice(values));
        })?;
        Ok((all, roots))
    }

    fn plan(&self, source: &dyn RowSource, row_cycles: usize, least_rows: usize) -> Plan {
        let dataset = source.dataset();
        let (nrows, (width, count)) = (dataset.nrows(), self.weights.shape());
        let plan = if let Some(sparse) = source.sparse() {
            let terms = sparse.compact.width(dataset.x().ncols()) + dataset.targets();
            Plan::new(nrows, 64, 0, terms * count)
        } else {
            let cycles = row_cycles + width + width * count / if self.extended { 1 } else { 8 };
            Plan::new(nrows, if width > 64 { 256 } else { 128 }, 0, cycles).in_short_segments()
        };
        plan.in_segments_of_at_least(least_rows)
    }

    /// Does `run` on a sparse dataset, at one vector update for each nonzero feature of a row.
    fn run_sparse<Part: Default + Send>(
        &self,
        dataset: &Dataset<'_>,
        sparse: &Sparse,
        plan: Plan,
        work: impl Fn(&mut Part, &Scores<'_>) + Sync,
        consume: impl FnMut(Part) + Send,
    ) -> Result<()> {
        let (isa, weights, maps) = (dataset.isa, self.weights.transpose(), &self.scaling.maps);
        let (compact, fixed) =
            (dataset.with_basis(Some(&*sparse.compact)), sparse.fixed_columns(dataset));
        let mut level = weights.column(0).to_vec();
        (1..)
            .zip(maps)
            .for_each(|(j, map)| isa.add_multiple(&mut level, map.offset, weights.column(j)));

        let start = || {
            (
                Block::new(isa, plan.block_rows, compact.ncols() + 1, true),
                level.clone(),
                <[Matrix; 2]>::default(),
            )
        };
        plan.run(
            start,
            |(block, sums, [values, low]), segment| {
                let mut part = Part::default();
                for rows in plan.blocks(segment) {
                    sparse_rows::load(&compact, rows.clone(), &self.scaling, block)?;
                    if values.nrows() != rows.len() {
                        [*values, *low] = [(); 2].map(|()| Matrix::zeros(rows.len(), level.len()));
                    }
                    for i in 0..rows.len() {
                        let root = block.get(i, 0);
                        sums.fill(Dd::ZERO);
                        if root != Dd::ZERO {
                            isa.add_multiple(sums, root, &level);
                            let fixed =
                                fixed.iter().map(|&(j, column)| (j, block.get(i, column + 1)));
                            for (j, value) in fixed
                                .chain(sparse.moving.iter().filter_map(|slot| slot.at(block, i)))
                            {
                                isa.add_multiple(
                                    sums,
                                    root * value.scaled(maps[j].scale),
                                    weights.column(j + 1),
                                );
                            }
                        }
                        sums.iter()
                            .enumerate()
                            .for_each(|(k, sum)| (values[(i, k)], low[(i, k)]) = (sum.hi, sum.lo));
                    }
                    work(&mut part, &Scores { rows, roots: block.high.column(0), values, low });
                }
                Ok(part)
            },
            consume,
        )
    }

    fn extend(&self, block: &Block, sums: &mut Block, high: &mut Matrix, low: &mut Matrix) {
        for (k, weights) in self.weights.columns().enumerate() {
            sums.start_sums(high.nrows(), Dd::ZERO);
            let is_last = k + 1 == self.weights.ncols();
            for (j, &weight) in weights.iter().enumerate() {
                if weight != Dd::ZERO || is_last {
                    simd::add_multiple_extended((sums, 0), weight, (block, j));
                }
            }
            high.column_mut(k).copy_from_slice(sums.high.column(0));
            low.column_mut(k).copy_from_slice(sums.low.column(0));
        }
    }
}
