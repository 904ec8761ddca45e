//! A matrix rounded to a byte a cell, which bounds its products for an eighth of the reading.

use linreg_core::Matrix;

use crate::parallel::for_each_chunk;
use crate::simd::InstructionSet;

/// Columns are padded with zeros to a multiple of this, so that no loop has a remainder.
const PADDING: usize = 64;

/// So many products of a byte and a 16-bit integer cannot overflow 32 bits.
const RUN: usize = 512;

/// The number of columns in one thread's task.
const BAND: usize = 512;

/// Each column of a matrix, as whole multiples of a step of its own.
pub struct CoarseColumns {
    cells: Vec<i8>,
    stride: usize,
    steps: Vec<f64>,
    isa: InstructionSet,
}

impl CoarseColumns {
    /// Rounds a finite matrix that has at least one row.
    pub fn of(matrix: &Matrix, isa: InstructionSet) -> Self {
        let stride = matrix.nrows().next_multiple_of(PADDING);
        let (mut cells, mut steps) = (vec![0; stride * matrix.ncols()], vec![0.0; matrix.ncols()]);
        let mut columns = Vec::from_iter(cells.chunks_mut(stride).zip(&mut steps));
        for_each_chunk(&mut columns, BAND, matrix.as_slice().len(), |(band, columns)| {
            for (j, (cells, step)) in (band * BAND..).zip(columns) {
                **step = round(isa, matrix.column(j), i8::MAX.into(), cells, |whole| whole as i8);
            }
        });
        Self { cells, stride, steps, isa }
    }

    /// An upper bound on the size of each column's inner product with a finite `vector`.
    pub fn bounds(&self, vector: &[f64]) -> Vec<f64> {
        let (isa, mut rounded) = (self.isa, vec![0; self.stride]);
        let step = round(isa, vector, i16::MAX.into(), &mut rounded, |whole| whole as i16);
        // Each cell of a column, and each entry of the vector, is off by at most half a step.
        let slack = vector.iter().map(|entry| 0.5 * entry.abs() + 64.0 * step).sum::<f64>();
        let mut bounds = self.steps.clone();
        for_each_chunk(&mut bounds, BAND, self.cells.len() / 16, |(band, bounds)| {
            let columns = self.cells[band * BAND * self.stride..].chunks_exact(self.stride);
            isa.run(
                #[inline(always)]
                || {
                    for (bound, column) in bounds.iter_mut().zip(columns) {
                        *bound *= whole_dot(column, &rounded).abs() * step + slack;
                    }
                },
            );
        });
        bounds
    }
}

/// Writes `values` as multiples of the step that makes the largest `most`, and returns that step.
#[inline(always)]
fn round<T>(
    isa: InstructionSet,
    values: &[f64],
    most: f64,
    out: &mut [T],
    narrow: impl Fn(u64) -> T,
) -> f64 {
    /// Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    isa.run(
        #[inline(always)]
        || {
            // Sizes are ordered as their bits are, and a maximum of integers is vectorised.
            let mut largest = 0;
            for value in values {
                largest = largest.max(value.abs().to_bits());
            }
            let step = (f64::from_bits(largest) / most).max(f64::MIN_POSITIVE);
            let scale = step.recip();
            for (out, value) in out.iter_mut().zip(values) {
                *out = narrow((value * scale + ROUNDER).to_bits());
            }
            step
        },
    )
}

#[inline(always)]
fn whole_dot(column: &[i8], vector: &[i16]) -> f64 {
    let mut total = 0.0;
    for (column, vector) in column.chunks(RUN).zip(vector.chunks(RUN)) {
        let mut sum = 0_i32;
        for (&cell, &entry) in column.iter().zip(vector) {
            sum = sum.wrapping_add(i32::from(cell).wrapping_mul(i32::from(entry)));
        }
        total += f64::from(sum);
    }
    total
}

#[cfg(test)]
mod tests {
    use linreg_core::{dot, golden_sequence};

    use super::*;

    #[test]
    fn bounds_hold_and_are_tight() {
        let values = golden_sequence(3300);
        let cell = |i: usize, j: usize| [1.0, values[1100 + i] - 0.5, 0.0, -1e9 * values[i]][j];
        let matrix = Matrix::from_fn(1100, 4, cell);
        for isa in InstructionSet::available() {
            for vector in [&values[2200..], &[-1.0; 1100]] {
                let bounds = CoarseColumns::of(&matrix, isa).bounds(vector);
                for (column, bound) in matrix.columns().zip(bounds) {
                    let largest = column.iter().fold(1e-300, |most: f64, own| most.max(own.abs()));
                    let excess = bound - dot(column, vector).abs();
                    assert!((0.0..11.0 * largest).contains(&excess), "{excess}");
                }
            }
        }
    }
}
