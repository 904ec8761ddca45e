//! Cross-products in `f64` of a panel with few columns, where general matrix products are slow.

use linreg_core::{Aligned, Panel};

use super::isa::{InstructionSet, dispatch};
use super::lanes::{Lanes, opaque, vectors, vectors_mut};
use super::packed;
use super::prefetch::Prefetcher;
use super::tiling::Tiling;
use crate::num::Dd;

/// A Gram matrix accumulator for few columns. Each entry of its packed upper triangle is a whole
/// vector, so that lanes are added up only by `take`, and not once a block.
pub struct NarrowGram {
    isa: InstructionSet,
    sums: Aligned<f64>,
}

impl NarrowGram {
    pub fn new(isa: InstructionSet, width: usize) -> Self {
        Self { isa, sums: Aligned::zeros(packed(0, width) * isa.lanes()) }
    }

    pub fn add(&mut self, panel: &Panel, prefetcher: &mut Prefetcher) {
        let sums = &mut self.sums[..];
        dispatch!(self.isa, |simd| add_panel(simd, panel, sums, prefetcher));
    }

    /// Returns the packed sums so far, and resets them to zero.
    pub fn take(&mut self) -> Vec<Dd> {
        let sums = &mut self.sums[..];
        dispatch!(self.isa, |simd| take_sums(simd, sums))
    }
}

#[inline(always)]
fn take_sums<S: Lanes>(simd: S, sums: &mut [f64]) -> Vec<Dd> {
    let sums = vectors_mut(simd, sums);
    let mut totals = vec![Dd::ZERO; sums.len()];
    for (total, sum) in totals.iter_mut().zip(sums) {
        total.hi = simd.reduce_sum_f64s(std::mem::replace(sum, simd.splat_f64s(0.0)));
    }
    totals
}

#[inline(always)]
fn add_panel<S: Lanes>(simd: S, panel: &Panel, sums: &mut [f64], prefetcher: &mut Prefetcher) {
    let mut tiles = Tiles { simd, panel, sums: vectors_mut(simd, sums), prefetcher };
    // A tile is the largest square of sums that leaves registers for its operands.
    match (S::HAS_32_REGISTERS, panel.ncols() % if S::HAS_32_REGISTERS { 5 } else { 3 }) {
        (true, 0) => tiles.cover::<5, 5>(),
        (true, 1) => tiles.cover::<1, 5>(),
        (true, 2) => tiles.cover::<2, 5>(),
        (true, 3) => tiles.cover::<3, 5>(),
        (true, _) => tiles.cover::<4, 5>(),
        (false, 0) => tiles.cover::<3, 3>(),
        (false, 1) => tiles.cover::<1, 3>(),
        (false, _) => tiles.cover::<2, 3>(),
    }
}

struct Tiles<'a, S: Lanes> {
    simd: S,
    panel: &'a Panel,
    sums: &'a mut [S::f64s],
    prefetcher: &'a mut Prefetcher,
}

impl<S: Lanes> Tiling for Tiles<'_, S> {
    fn width(&self) -> usize {
        self.panel.ncols()
    }

    /// Keeps one tile of sums in registers while it walks the rows.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "indices let the loops unroll into registers")]
    fn tile<const DOWN: usize, const ACROSS: usize, const DIAGONAL: bool>(
        &mut self,
        top: usize,
        left: usize,
    ) {
        let simd = self.simd;
        let zero = simd.splat_f64s(0.0);
        let steps = self.panel.nrows().div_ceil(S::F64_LANES);
        let stride = self.panel.stride() / S::F64_LANES;
        let cells = vectors(simd, self.panel.as_slice());
        assert!(steps <= stride && (top + DOWN).max(left + ACROSS) * stride <= cells.len());
        let mut streams = self.prefetcher.take::<2>(S::F64_LANES);

        let mut tile = [[zero; DOWN]; ACROSS];
        let (mut tops, mut lefts) =
            (cells[top * stride..].as_ptr(), cells[left * stride..].as_ptr());
        for _ in 0..steps {
            streams[0].advance();
            streams[1].advance();
            // SAFETY: the assertion above covers every step of every column of the tile.
            let load = |row: *const S::f64s, column: usize| unsafe { *row.add(column * stride) };
            let mut down = [zero; DOWN];
            for i in 0..DOWN {
                down[i] = load(tops, i);
            }
            for j in 0..ACROSS {
                let across = if DIAGONAL { down[j] } else { load(lefts, j) };
                for i in 0..if DIAGONAL { j + 1 } else { DOWN } {
                    tile[j][i] = simd.mul_add_e_f64s(down[i], across, tile[j][i]);
                }
            }
            (tops, lefts) = (opaque(tops.wrapping_add(1)), opaque(lefts.wrapping_add(1)));
        }
        for j in 0..ACROSS {
            let count = if DIAGONAL { j + 1 } else { DOWN };
            let sums = &mut self.sums[packed(top, left + j)..][..count];
            for i in 0..count {
                sums[i] = simd.add_f64s(sums[i], tile[j][i]);
            }
        }
    }
}
