//! Tall-skinny QR (TSQR): each block is stacked under the triangle so far, and factored.

use linreg_core::{Matrix, Panel, ROUNDING_UNIT, Result};

use super::{CrossProducts, Rounding, pack};
use crate::dense::Engine;
use crate::num::Tally;
use crate::parallel::Plan;
use crate::simd::Block;
use crate::source::BlockReader;

pub(super) fn sum(source: &dyn BlockReader, engine: &Engine) -> Result<(CrossProducts, Tally)> {
    let (nrows, width) = source.shape();
    // A block is several times as tall as the triangle, so refactoring the triangle costs little.
    let block_rows = (4 * width).max(1024);
    let plan = Plan::new(nrows, block_rows, 2 * block_rows, 4 * width + width * width / 2);
    let absorb = |triangle: &Matrix, height: usize, rows: &[f64], stride: usize| {
        let mut stack = Matrix::zeros(width + height, width);
        for j in 0..width {
            let (upper, lower) = stack.column_mut(j).split_at_mut(width);
            upper.copy_from_slice(triangle.column(j));
            lower.copy_from_slice(&rows[j * stride..][..height]);
        }
        engine.backend.qr_triangle(&stack)
    };

    let (mut total, mut tally) = (None, Tally::default());
    plan.run(
        || Block::new(engine.isa, plan.block_rows, width, source.needs_low_parts()),
        |block, segment| {
            let (mut triangle, mut tally) = (Matrix::zeros(width, width), Tally::default());
            for rows in plan.blocks(segment) {
                tally += source.fill(rows, block)?;
                triangle = absorb(
                    &triangle,
                    block.high.nrows(),
                    block.high.as_slice(),
                    block.high.stride(),
                );
            }
            Ok((triangle, tally))
        },
        |(triangle, part)| {
            tally += part;
            total = Some(match &total {
                Some(total) => absorb(total, width, triangle.as_slice(), width),
                None => triangle,
            });
        },
    )?;

    let triangle = total.unwrap_or_else(|| Matrix::zeros(width, width));
    // Each of a reflection's two inner products may span a block, and each stacking rounds R.
    let units = 16 + 2 * plan.block_rows + plan.blocks_per_segment() + plan.segments();
    let rounding = Rounding { values: units as f64 * ROUNDING_UNIT, ..Rounding::default() };
    let sums = pack(&gram_of(&triangle, engine));
    Ok((CrossProducts { width, sums, rounding, triangle: Some(triangle) }, tally))
}

fn gram_of(triangle: &Matrix, engine: &Engine) -> Matrix {
    let width = triangle.ncols();
    let (mut panel, mut gram) = (Panel::zeros(width, width), Matrix::zeros(width, width));
    (0..width).for_each(|j| panel.column_mut(j).copy_from_slice(triangle.column(j)));
    engine.backend.add_gram(&panel, &mut gram);
    gram
}
