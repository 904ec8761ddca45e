//! Products of the rows with a residual, for a step of iterative refinement.

use linreg_core::{Matrix, Result};

use crate::num::Dd;
use crate::parallel::Plan;
use crate::simd::{self, Block, InstructionSet};
use crate::source::BlockReader;

/// `Aᵀ(A·combinations)`, in double-double.
pub(crate) fn times_rows(
    source: &dyn BlockReader,
    combinations: &Matrix<Dd>,
    isa: InstructionSet,
) -> Result<Matrix<Dd>> {
    let ((nrows, width), count) = (source.shape(), combinations.ncols());
    let plan = Plan::new(nrows, 256, 0, 4 * width * count);
    let mut total = Matrix::zeros(width, count);
    plan.run(
        || {
            (
                Block::new(isa, plan.block_rows, width, true),
                Block::new(isa, plan.block_rows, 1, true),
            )
        },
        |(block, residual), segment| {
            let mut part = Matrix::zeros(width, count);
            for rows in plan.blocks(segment) {
                source.fill(rows.clone(), block)?;
                for (k, combination) in combinations.columns().enumerate() {
                    residual.start_sums(rows.len(), Dd::ZERO);
                    for (j, &factor) in combination.iter().enumerate() {
                        simd::add_multiple_extended((residual, 0), factor, (block, j));
                    }
                    (0..width).for_each(|j| {
                        part[(j, k)] += simd::dot_extended((block, j), (residual, 0))
                    });
                }
            }
            Ok(part)
        },
        |part| isa.add_multiple(total.as_mut_slice(), Dd::ONE, part.as_slice()),
    )?;
    Ok(total)
}
