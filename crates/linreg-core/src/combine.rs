//! Evaluates a linear combination of the features, row by row.

use std::ops::Range;

use crate::kernel;
use crate::schedule::Plan;
use crate::{Affine, Block, Dd, Error, Result, Table};

/// Columns read at a time, so that a block stays in cache however wide the table is.
const BAND: usize = 32;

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
        let width = table.features().min(BAND) + 1;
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
                    self.sum(table, rows.clone(), block, sums);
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

    fn sum(&self, table: &Table<'_>, rows: Range<usize>, block: &mut Block, sums: &mut Block) {
        sums.start_sums(rows.len(), self.level);
        for (band, (maps, weights)) in
            self.maps.chunks(BAND).zip(self.weights.chunks(BAND)).enumerate()
        {
            let columns = band * BAND..band * BAND + maps.len();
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
