//! Evaluates a linear combination of the features, row by row.

use std::ops::Range;

use crate::kernel;
use crate::schedule::Plan;
use crate::{Affine, Block, Dd, Error, Result, Sparse, Table};

/// Columns read at a time, so that a block stays in cache however wide the table is. A basis
/// gets more, because its functions share work.
fn band(table: &Table<'_>) -> usize {
    if table.has_basis() { 256 } else { 32 }
}

/// `(level + Σⱼ weights[j]·maps[j](φⱼ))·unit`.
///
/// The maps centre the features: a raw intercept would cancel against their offsets.
#[derive(Clone, Debug)]
pub struct Combination {
    /// One for each feature.
    pub maps: Vec<Affine>,
    /// One for each mapped feature.
    pub weights: Vec<Dd>,
    /// The sum where every mapped feature is zero.
    pub level: Dd,
    /// A power of two that restores the target's units.
    pub unit: f64,
    /// Whether the terms cancel so much that they must be summed in double-double.
    pub extended: bool,
}

impl Combination {
    /// The value at each row, or NaN at a row that the table drops.
    ///
    /// # Errors
    ///
    /// Names the first cell that the table's rules refuse, or the first value that overflows.
    pub fn evaluate(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        let sparse = table.sparse().map(|sparse| {
            let level =
                self.weights.iter().zip(&self.maps).map(|(&weight, map)| weight * map.offset);
            (sparse, table.with_basis(Some(&*sparse.compact)), self.level + level.sum())
        });
        let width = 1 + sparse
            .map_or(table.features().min(band(table)), |(_, compact, _)| compact.features());
        let plan = Plan::new(table.nrows(), 128, 0, table.features() + 2);
        let mut values = Vec::new();
        values
            .try_reserve_exact(table.nrows())
            .map_err(|_| Error::OutOfMemory { nrows: table.nrows() })?;
        plan.run(
            || {
                let exact = self.extended || table.has_basis();
                (
                    Block::new(table.isa, plan.block_rows, width, exact),
                    Block::new(table.isa, plan.block_rows, 1, true),
                )
            },
            |(block, sums), segment| {
                let mut part = Vec::with_capacity(segment.len());
                for rows in plan.blocks(segment) {
                    match &sparse {
                        Some((sparse, compact, level)) => {
                            compact.read(rows.clone(), 0..compact.features(), None, block);
                            sums.start_sums(rows.len(), *level);
                            self.add_sparse(sparse, block, sums);
                            compact.mark(block, compact.features(), sums.high.column_mut(0));
                        }
                        None => self.sum(table, rows.clone(), block, sums),
                    }
                    part.extend(sums.high.column(0).iter().map(|sum| sum * self.unit));
                    let first = part.len() - rows.len();
                    check(table, rows, &mut part[first..])?;
                }
                Ok(part)
            },
            |part| values.extend(part),
        )?;
        Ok(values)
    }

    /// In double-double, because the offsets have gone into the level.
    fn add_sparse(&self, sparse: &Sparse, block: &Block, sums: &mut Block) {
        let weight = |function: usize| self.weights[function].scaled(self.maps[function].scale);
        for &(function, column) in &sparse.fixed {
            kernel::add_multiple_extended((sums, 0), weight(function), (block, column + 1));
        }
        kernel::dispatch!(block.isa, |_| for i in 0..block.high.nrows() {
            let mut sum = sums.get(i, 0);
            for (function, value) in sparse.moving.iter().filter_map(|slot| slot.at(block, i)) {
                sum += weight(function) * value;
            }
            sums.high.column_mut(0)[i] = sum.hi;
        });
    }

    fn sum(&self, table: &Table<'_>, rows: Range<usize>, block: &mut Block, sums: &mut Block) {
        sums.start_sums(rows.len(), self.level);
        let band = band(table);
        for (index, (maps, weights)) in
            self.maps.chunks(band).zip(self.weights.chunks(band)).enumerate()
        {
            let columns = index * band..index * band + maps.len();
            table.read(rows.clone(), columns, (!block.is_exact()).then_some(maps), block);
            if block.is_exact() {
                kernel::standardise(block, maps, false);
            }
            for (j, &weight) in (1..).zip(weights) {
                if self.extended {
                    kernel::add_multiple_extended((sums, 0), weight, (block, j));
                } else {
                    kernel::add_multiple(
                        table.isa,
                        sums.high.column_mut(0),
                        weight.hi,
                        block.high.column(j),
                    );
                }
            }
        }
    }
}

/// A bad cell always leaves a sum that is not finite, so only those rows need a look.
fn check(table: &Table<'_>, rows: Range<usize>, values: &mut [f64]) -> Result<()> {
    for (row, value) in rows.zip(values) {
        if !value.is_finite() || table.features() == 0 {
            *value = table.vet(row, *value, "the prediction for row")?;
        }
    }
    Ok(())
}
