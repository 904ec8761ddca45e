//! Cross-products in double-double, at six operations a product.
//!
//! Each sum starts from a bias of at least twice all that will be added to it. It then never
//! halves or doubles in one step, so the difference of two successive values is exact, and one
//! more fused multiply-add gives what the step rounded away.

use super::block::Block;
use super::isa::dispatch;
use super::lanes::{Lanes, vectors};
use super::packed;
use super::prefetch::Prefetcher;
use super::tiling::Tiling;
use crate::num::Dd;

/// The most vectors of rows in a double-double block, as error grows with its length squared.
pub const EXTENDED_BLOCK_VECTORS: usize = 32;

/// The number of steps between moves of the low parts into the high ones. Where rows repeat, their
/// rounding errors all have one sign and would pile up.
const CARRY_EVERY: usize = 8;

/// Adds the block's cross-products to the packed upper triangle `sums`.
pub fn add_extended_gram(block: &Block, sums: &mut [Dd], prefetcher: &mut Prefetcher) {
    dispatch!(block.isa, |simd| add_block(simd, block, sums, prefetcher));
}

#[inline(always)]
fn add_block<S: Lanes>(simd: S, block: &Block, sums: &mut [Dd], prefetcher: &mut Prefetcher) {
    let mut columns = Vec::with_capacity(block.high.ncols());
    for j in 0..block.high.ncols() {
        columns.push(SplitColumn::new(simd, block, j));
    }
    let mut tiles = ExtendedTiles { simd, columns: &columns, sums, prefetcher };
    match (S::HAS_32_REGISTERS, columns.len() % if S::HAS_32_REGISTERS { 3 } else { 2 }) {
        (true, 0) => tiles.cover::<3, 3>(),
        (true, 1) => tiles.cover::<1, 3>(),
        (true, _) => tiles.cover::<2, 3>(),
        (false, 0) => tiles.cover::<2, 2>(),
        (false, _) => tiles.cover::<1, 2>(),
    }
}

#[derive(Clone, Copy)]
struct SplitColumn<'a, S: Lanes> {
    high: &'a [S::f64s],
    low: &'a [S::f64s],
    /// A little over √2 times each lane's norm: the product of two is a sufficient bias.
    reach: S::f64s,
}

impl<'a, S: Lanes> SplitColumn<'a, S> {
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

struct ExtendedTiles<'a, S: Lanes> {
    simd: S,
    columns: &'a [SplitColumn<'a, S>],
    sums: &'a mut [Dd],
    prefetcher: &'a mut Prefetcher,
}

impl<S: Lanes> Tiling for ExtendedTiles<'_, S> {
    fn width(&self) -> usize {
        self.columns.len()
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "indices let the loops unroll into registers")]
    fn tile<const DOWN: usize, const ACROSS: usize, const DIAGONAL: bool>(
        &mut self,
        top: usize,
        left: usize,
    ) {
        let simd = self.simd;
        let (down, across) = (&self.columns[top..][..DOWN], &self.columns[left..][..ACROSS]);
        let height = |j: usize| if DIAGONAL { j + 1 } else { DOWN };
        let [mut stream] = self.prefetcher.take(S::F64_LANES);
        let mut sums = [[Biased::<S>::new(simd, simd.splat_f64s(0.0)); DOWN]; ACROSS];
        for j in 0..ACROSS {
            for i in 0..height(j) {
                sums[j][i] = Biased::new(simd, simd.mul_f64s(down[i].reach, across[j].reach));
            }
        }
        for step in 0..down[0].high.len() {
            stream.advance();
            // SAFETY: `SplitColumn::new` cut all parts of all of a block's columns to one length.
            let load = |column: &SplitColumn<'_, S>| unsafe {
                (*column.high.get_unchecked(step), *column.low.get_unchecked(step))
            };
            for j in 0..ACROSS {
                for i in 0..height(j) {
                    sums[j][i].add_product(simd, load(&down[i]), load(&across[j]));
                }
            }
            if step % CARRY_EVERY == CARRY_EVERY - 1 {
                for j in 0..ACROSS {
                    for i in 0..height(j) {
                        sums[j][i].carry(simd);
                    }
                }
            }
        }
        let mut totals = [[Dd::ZERO; DOWN]; ACROSS];
        for j in 0..ACROSS {
            for i in 0..height(j) {
                totals[j][i] =
                    sums[j][i].total(simd, simd.mul_f64s(down[i].reach, across[j].reach));
            }
        }
        for j in 0..ACROSS {
            for (sum, total) in
                self.sums[packed(top, left + j)..][..height(j)].iter_mut().zip(totals[j])
            {
                *sum += Dd::sum_of(total.hi, total.lo);
            }
        }
    }
}

/// A running sum that starts from a bias: in each lane, `high + low` is the bias plus the sum.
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
