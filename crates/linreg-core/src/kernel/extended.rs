//! Cross-products in double-double, at six operations a product.
//!
//! Each sum starts from a bias of at least twice all that will be added to it. It then never
//! halves or doubles in one step, so the difference of two successive values is exact, and one
//! more fused multiply-add gives what the step rounded away.

use super::lanes::{Lanes, vectors};
use super::{Ahead, dispatch, packed};
use crate::{Block, Dd};

/// The error grows with the square of a block's length, which this limits.
pub const EXTENDED_BLOCK_VECTORS: usize = 32;

/// How often the low parts are moved into the high ones. Where rows repeat, their roundings
/// all have one sign and would pile up.
const CARRY_EVERY: usize = 8;

/// The columns that stay in cache while all later ones stream past.
const BAND: usize = 96;

/// Adds the block's cross-products to the packed upper triangle `sums`.
pub fn add_extended_gram(block: &Block, sums: &mut [Dd], ahead: &mut Ahead) {
    dispatch!(block.isa, |simd| add_block(simd, block, sums, ahead));
}

#[inline(always)]
fn add_block<S: Lanes>(simd: S, block: &Block, sums: &mut [Dd], ahead: &mut Ahead) {
    let mut columns = Vec::with_capacity(block.high.ncols());
    for j in 0..block.high.ncols() {
        columns.push(Column::new(simd, block, j));
    }
    if S::ROOMY {
        cover::<S, 3>(simd, &columns, sums, ahead);
    } else {
        cover::<S, 2>(simd, &columns, sums, ahead);
    }
}

#[derive(Clone, Copy)]
struct Column<'a, S: Lanes> {
    high: &'a [S::f64s],
    low: &'a [S::f64s],
    /// A little over √2 times each lane's norm: the product of two is a sufficient bias.
    reach: S::f64s,
}

impl<'a, S: Lanes> Column<'a, S> {
    #[inline(always)]
    fn new(simd: S, block: &'a Block, j: usize) -> Self {
        let steps = block.high.nrows().div_ceil(S::F64_LANES);
        let high = &vectors(simd, block.high.padded(j))[..steps];
        let mut squares = simd.splat_f64s(0.0);
        for &value in high {
            squares = simd.mul_add_e_f64s(value, value, squares);
        }
        let reach = simd.sqrt_f64s(simd.mul_f64s(squares, simd.splat_f64s(2.001)));
        Self { high, low: &vectors(simd, block.low.padded(j))[..steps], reach }
    }
}

#[inline(always)]
fn cover<S: Lanes, const SIDE: usize>(
    simd: S,
    columns: &[Column<'_, S>],
    sums: &mut [Dd],
    ahead: &mut Ahead,
) {
    let width = columns.len();
    // A tile past the edge repeats the last column, and its extra sums are dropped.
    let group =
        |first: usize| std::array::from_fn::<_, SIDE, _>(|k| &columns[(first + k).min(width - 1)]);
    for band in (0..width).step_by(BAND) {
        for left in (band..width).step_by(SIDE) {
            for top in (band..(band + BAND).min(left + 1)).step_by(SIDE) {
                let tile = tile(simd, group(top), group(left), ahead);
                for (j, column) in (left..width).zip(tile) {
                    for (sum, term) in sums[packed(top, j)..=packed(j, j)].iter_mut().zip(column) {
                        *sum += Dd::sum_of(term.hi, term.lo);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn tile<S: Lanes, const SIDE: usize>(
    simd: S,
    down: [&Column<'_, S>; SIDE],
    across: [&Column<'_, S>; SIDE],
    ahead: &mut Ahead,
) -> [[Dd; SIDE]; SIDE] {
    let [mut stream] = ahead.take(S::F64_LANES);
    let mut sums = [[Biased::<S>::new(simd, simd.splat_f64s(0.0)); SIDE]; SIDE];
    for j in 0..SIDE {
        for i in 0..SIDE {
            sums[j][i] = Biased::new(simd, simd.mul_f64s(down[i].reach, across[j].reach));
        }
    }
    for step in 0..down[0].high.len() {
        stream.advance();
        // SAFETY: `Column::new` cut all parts of all of a block's columns to one length.
        let load = |column: &Column<'_, S>| unsafe {
            (*column.high.get_unchecked(step), *column.low.get_unchecked(step))
        };
        for j in 0..SIDE {
            for i in 0..SIDE {
                sums[j][i].add_product(simd, load(down[i]), load(across[j]));
            }
        }
        if step % CARRY_EVERY == CARRY_EVERY - 1 {
            for sum in sums.as_flattened_mut() {
                sum.carry(simd);
            }
        }
    }
    let mut totals = [[Dd::ZERO; SIDE]; SIDE];
    for j in 0..SIDE {
        for i in 0..SIDE {
            totals[j][i] = sums[j][i].total(simd, simd.mul_f64s(down[i].reach, across[j].reach));
        }
    }
    totals
}

/// In each lane, `high + low` is the bias plus the sum.
#[derive(Clone, Copy)]
struct Biased<S: Lanes> {
    high: S::f64s,
    low: S::f64s,
}

impl<S: Lanes> Biased<S> {
    #[inline(always)]
    fn new(simd: S, bias: S::f64s) -> Self {
        Self { high: bias, low: simd.splat_f64s(0.0) }
    }

    #[inline(always)]
    fn add_product(
        &mut self,
        simd: S,
        (a, a_low): (S::f64s, S::f64s),
        (b, b_low): (S::f64s, S::f64s),
    ) {
        let high = simd.mul_add_f64s(a, b, self.high);
        let lost = simd.mul_add_f64s(a, b, simd.sub_f64s(self.high, high));
        let lost = simd.mul_add_e_f64s(a, b_low, simd.mul_add_e_f64s(a_low, b, lost));
        *self = Self { high, low: simd.add_f64s(self.low, lost) };
    }

    #[inline(always)]
    fn carry(&mut self, simd: S) {
        let high = simd.add_f64s(self.high, self.low);
        *self = Self { high, low: simd.add_f64s(self.low, simd.sub_f64s(self.high, high)) };
    }

    /// The sum over the lanes, not yet normalised. Rounding the high parts to one coarse grid
    /// first makes their sum exact.
    #[inline(always)]
    fn total(self, simd: S, bias: S::f64s) -> Dd {
        let sum = simd.sub_f64s(self.high, bias);
        let grid = simd.splat_f64s(2.0 * simd.reduce_sum_f64s(bias));
        let coarse = simd.sub_f64s(simd.add_f64s(sum, grid), grid);
        let fine = simd.add_f64s(simd.sub_f64s(sum, coarse), self.low);
        Dd { hi: simd.reduce_sum_f64s(coarse), lo: simd.reduce_sum_f64s(fine) }
    }
}
