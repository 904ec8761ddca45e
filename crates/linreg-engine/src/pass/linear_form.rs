//! Evaluates a linear combination of the features, row by row.

use std::cell::Cell;
use std::ops::Range;

use linreg_core::{Error, Result, WeightKind};

use crate::data::{Dataset, Sparse};
use crate::num::Dd;
use crate::parallel::Plan;
use crate::simd::{self, Affine, Block, dispatch};

/// How many rows and columns to read at a time, so that a block stays in cache at any width.
fn tile(dataset: &Dataset<'_>) -> (usize, usize) {
    match dataset.features() {
        // The functions of a basis share work, so many are read at once.
        _ if dataset.has_basis() => (128, 256),
        0..=12 => (256, 12),
        13..=64 => (128, 32),
        _ => (32, 128),
    }
}

/// The linear predictor `(level + Σⱼ weights[j]·maps[j](φⱼ))·unit`.
///
/// The maps centre the features: a raw intercept would cancel against their offsets.
#[derive(Clone, Debug)]
pub struct LinearForm {
    /// The shift and scale of each feature.
    pub maps: Vec<Affine>,
    /// The slope of each shifted, scaled feature.
    pub weights: Vec<Dd>,
    /// The sum where every mapped feature is zero.
    pub level: Dd,
    /// A power of two that restores the target's units.
    pub unit: f64,
    /// Whether the terms cancel so much that they must be summed in double-double.
    pub extended: bool,
}

impl LinearForm {
    /// The prediction at each row, or NaN at a row that the dataset drops.
    ///
    /// # Errors
    ///
    /// Names the first cell that the dataset's rules refuse, or the first value that overflows.
    pub fn evaluate(&self, dataset: &Dataset<'_>) -> Result<Vec<f64>> {
        self.run(dataset, self.level, |rows, sums, _, values| {
            let (unit, sums) = (self.unit, &sums[..values.len()]);
            let is_finite = simd::write_finite(dataset.isa, values, move |i| sums[i] * unit)
                && dataset.features() > 0;
            if is_finite {
                Ok(())
            } else {
                check_row(dataset, rows, values, "the prediction for row")
            }
        })
    }

    /// Like [`evaluate`](Self::evaluate), and with each row's offset added.
    ///
    /// # Errors
    ///
    /// As for [`evaluate`](Self::evaluate).
    pub fn predict(&self, dataset: &Dataset<'_>) -> Result<Vec<f64>> {
        let mut predictions = self.evaluate(dataset)?;
        dataset.add_offsets(&mut predictions).map(|()| predictions)
    }

    /// The first target less the prediction at each row, or NaN at a row that the dataset drops.
    ///
    /// # Errors
    ///
    /// Names the first cell or weight that the dataset's rules refuse, or a result that overflows.
    pub fn residuals(&self, dataset: &Dataset<'_>) -> Result<Vec<f64>> {
        // Subtract the level first, because a whole prediction would be rounded at its magnitude.
        let (level, kind) =
            (self.level.hi * self.unit, dataset.weight_kind().unwrap_or(WeightKind::Counts));
        self.run(dataset, Dd::from(self.level.lo), |rows, sums, block, values| {
            dataset.read(rows.clone(), dataset.features()..dataset.features() + 1, None, block);
            dataset.read_weights(rows.clone(), block);
            let [sums, weights, targets] = [sums, block.high.column(0), block.high.column(1)]
                .map(|column| &column[..values.len()]);
            let unit = self.unit;
            let residual = move |i: usize| {
                if kind.allows(weights[i]) {
                    (targets[i] - level) - sums[i] * unit
                } else {
                    f64::NAN
                }
            };
            let is_plain =
                simd::write_finite(dataset.isa, values, residual) && dataset.features() > 0;
            if is_plain { Ok(()) } else { check_row(dataset, rows, values, "the residual of row") }
        })
    }

    /// The prediction at one row of raw features, by the same arithmetic as for many rows.
    #[inline]
    pub fn of_features(&self, row: &[f64]) -> f64 {
        let terms = row.iter().zip(&self.maps).zip(&self.weights);
        self.unit
            * match self.extended {
                true => {
                    terms
                        .fold(self.level, |sum, ((&x, map), &weight)| {
                            sum + weight * (Dd::from(x).scaled(map.scale) + map.offset)
                        })
                        .hi
                }
                false => terms.fold(self.level.hi, |sum, ((x, map), weight)| {
                    sum + weight.hi * (x * map.scale + map.offset.hi)
                }),
            }
    }

    /// The prediction at each row of a block of raw features.
    pub(super) fn of_block(&self, block: &Block) -> Vec<f64> {
        let terms = (1..).zip(self.maps.iter().zip(&self.weights));
        if !self.extended {
            let mut sums = vec![self.level.hi * self.unit; block.high.nrows()];
            dispatch!(block.isa, |_| for (j, (map, weight)) in terms {
                for (sum, value) in sums.iter_mut().zip(block.high.column(j)) {
                    *sum += weight.hi * self.unit * (value * map.scale + map.offset.hi);
                }
            });
            return sums;
        }
        let mut sums = vec![self.level; block.high.nrows()];
        dispatch!(block.isa, |_| for (j, (map, &weight)) in terms {
            for (i, (sum, &hi)) in sums.iter_mut().zip(block.high.column(j)).enumerate() {
                let lo = if block.is_exact() { block.low.column(j)[i] } else { 0.0 };
                *sum += weight * (Dd { hi, lo }.scaled(map.scale) + map.offset);
            }
        });
        sums.iter().map(|sum| sum.hi * self.unit).collect()
    }

    /// The prediction in `f64` at each row of a block whose features were read through `maps`.
    pub(super) fn of_mapped_block(&self, block: &Block, maps: &[Affine]) -> Vec<f64> {
        let (mut level, mut weights) = (self.level.hi, Vec::with_capacity(maps.len()));
        for ((own, theirs), weight) in self.maps.iter().zip(maps).zip(&self.weights) {
            let change = own.scale / theirs.scale;
            level += weight.hi * (own.offset.hi - change * theirs.offset.hi);
            weights.push(weight.hi * change * self.unit);
        }
        let mut sums = vec![level * self.unit; block.high.nrows()];
        simd::combine(block.isa, &block.high, weights.iter().copied(), &mut sums);
        sums
    }

    /// The prediction at a dataset's only row. It reuses thread-local buffers.
    ///
    /// # Errors
    ///
    /// As for [`evaluate`](Self::evaluate).
    pub fn of_row(&self, dataset: &Dataset<'_>) -> Result<f64> {
        thread_local!(static BUFFERS: Cell<Option<[Block; 2]>> = const { Cell::new(None) });
        let width = 2 + dataset.features().min(tile(dataset).1);
        let mut buffers = BUFFERS
            .take()
            .filter(|[block, _]| block.high.ncols() >= width)
            .unwrap_or_else(|| [width, 1].map(|width| Block::new(dataset.isa, 1, width, true)));
        buffers.iter_mut().for_each(|block| block.isa = dataset.isa);
        let [block, sums] = &mut buffers;
        sums.start_sums(1, self.level);
        self.add(dataset, 0..1, block, sums);
        let mut value = [sums.high.column(0)[0] * self.unit];
        BUFFERS.set(Some(buffers));
        check_row(dataset, 0..1, &mut value, "the prediction for row")?;
        dataset.add_offsets(&mut value).map(|()| value[0])
    }

    /// Sums the terms of each block of rows, and has `finish` turn the sums into output values.
    fn run(
        &self,
        dataset: &Dataset<'_>,
        level: Dd,
        finish: impl Fn(Range<usize>, &[f64], &mut Block, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<Vec<f64>> {
        let sparse = dataset.sparse().map(|sparse| {
            let offsets =
                self.weights.iter().zip(&self.maps).map(|(&weight, map)| weight * map.offset);
            (sparse, dataset.with_basis(Some(&*sparse.compact)), level + offsets.sum())
        });
        let (block_rows, band) = tile(dataset);
        let width =
            sparse.map_or(dataset.features().min(band), |(_, compact, _)| compact.features());
        let plan = Plan::new(dataset.nrows(), block_rows, 0, dataset.features() + 2);
        let mut values = bytemuck::try_zeroed_vec(dataset.nrows())
            .map_err(|()| Error::OutOfMemory { nrows: dataset.nrows() })?;
        let start = || {
            let mut block = Block::new(
                dataset.isa,
                plan.block_rows,
                width.max(1) + 1,
                self.extended || dataset.has_basis(),
            );
            block.prefetches = true;
            (block, Block::new(dataset.isa, plan.block_rows, 1, true))
        };
        plan.fill(&mut values, 1, start, |(block, sums), rows, values| {
            sums.start_sums(rows.len(), sparse.map_or(level, |(.., level)| level));
            match &sparse {
                Some((sparse, compact, _)) => {
                    compact.read(rows.clone(), 0..compact.features(), None, block);
                    self.add_sparse(sparse, block, sums);
                    compact.mark(block, compact.features(), sums.high.column_mut(0));
                }
                None => self.add(dataset, rows.clone(), block, sums),
            }
            finish(rows, sums.high.column(0), block, values)
        })?;
        Ok(values)
    }

    /// Adds sparse terms, in double-double because they cancel against the offsets in the level.
    fn add_sparse(&self, sparse: &Sparse, block: &Block, sums: &mut Block) {
        let weight = |function: usize| self.weights[function].scaled(self.maps[function].scale);
        for &(function, column) in &sparse.fixed {
            simd::add_multiple_extended((sums, 0), weight(function), (block, column + 1));
        }
        simd::dispatch!(block.isa, |_| for i in 0..block.high.nrows() {
            let mut sum = sums.get(i, 0);
            for (function, value) in sparse.moving.iter().filter_map(|slot| slot.at(block, i)) {
                sum += weight(function) * value;
            }
            sums.high.column_mut(0)[i] = sum.hi;
        });
    }

    fn add(&self, dataset: &Dataset<'_>, rows: Range<usize>, block: &mut Block, sums: &mut Block) {
        let band = tile(dataset).1;
        for (index, (maps, weights)) in
            self.maps.chunks(band).zip(self.weights.chunks(band)).enumerate()
        {
            let columns = index * band..index * band + maps.len();
            dataset.read(rows.clone(), columns, (!block.is_exact()).then_some(maps), block);
            if block.is_exact() {
                simd::standardise(block, maps, false);
            }
            if self.extended {
                (1..).zip(weights).for_each(|(j, &weight)| {
                    simd::add_multiple_extended((sums, 0), weight, (block, j))
                });
            } else {
                simd::combine(
                    dataset.isa,
                    &block.high,
                    weights.iter().map(|weight| weight.hi),
                    sums.high.column_mut(0),
                );
            }
        }
    }
}

/// Checks the cells of each row whose value is not finite, as a bad cell always makes it.
fn check_row(
    dataset: &Dataset<'_>,
    rows: Range<usize>,
    values: &mut [f64],
    what: &'static str,
) -> Result<()> {
    for (row, value) in rows.zip(values) {
        if !value.is_finite() || dataset.features() == 0 {
            *value = dataset.check_row(row, *value, what)?;
        }
    }
    Ok(())
}
