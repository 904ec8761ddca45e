//! Whitens a narrow panel: multiplies it by U⁻¹ for a unit upper triangular U, by substitution.

use linreg_core::{Matrix, Panel};

use super::isa::{InstructionSet, dispatch};
use super::lanes::{Lanes, vectors_mut};

/// The number of columns that the kernel solves for together.
const STRIP: usize = 6;

/// A unit upper triangular matrix U, packed in the order that the whitening kernel reads it: in
/// strips of `STRIP` columns, each row by row. Any narrower strip comes first.
#[derive(Clone, Debug)]
pub struct Strips(Vec<[f64; STRIP]>);

impl Strips {
    pub fn new(unit: &Matrix) -> Self {
        let mut rows = Vec::new();
        for end in (unit.ncols() % STRIP..=unit.ncols()).step_by(STRIP) {
            let columns = end.saturating_sub(STRIP)..end;
            let entry = |k: usize, j: usize| {
                if j < columns.len() { unit[(k, columns.start + j)] } else { 0.0 }
            };
            rows.extend((0..end).map(|k| std::array::from_fn(|j| entry(k, j))));
        }
        Self(rows)
    }

    /// Replaces each column zⱼ by zⱼ − Σₖ zₖ·U[k, j], for k < j, in order.
    pub fn whiten(&self, isa: InstructionSet, panel: &mut Panel) {
        dispatch!(isa, |simd| whiten_panel(simd, panel, &self.0));
    }
}

#[inline(always)]
fn whiten_panel<S: Lanes>(simd: S, panel: &mut Panel, factors: &[[f64; STRIP]]) {
    if S::HAS_32_REGISTERS {
        cover::<S, 4>(simd, panel, factors)
    } else {
        cover::<S, 2>(simd, panel, factors)
    }
}

/// Works through `TALL` vectors of rows at a time, which stay in the first-level cache.
#[inline(always)]
fn cover<S: Lanes, const TALL: usize>(simd: S, panel: &mut Panel, factors: &[[f64; STRIP]]) {
    let (width, first) = (panel.ncols(), panel.ncols() % STRIP);
    let (steps, stride) = (panel.padded_rows() / S::F64_LANES, panel.stride() / S::F64_LANES);
    for top in (0..steps).step_by(TALL) {
        let cells = &mut vectors_mut(simd, panel.as_mut_slice())[top..];
        let (narrow, mut rest) = factors.split_at(first);
        match first {
            2 => strip::<S, TALL, 2>(simd, cells, stride, narrow),
            3 => strip::<S, TALL, 3>(simd, cells, stride, narrow),
            4 => strip::<S, TALL, 4>(simd, cells, stride, narrow),
            5 => strip::<S, TALL, 5>(simd, cells, stride, narrow),
            _ => {}
        }
        for end in (first + STRIP..=width).step_by(STRIP) {
            strip::<S, TALL, STRIP>(simd, cells, stride, &rest[..end]);
            rest = &rest[end..];
        }
    }
}

/// Solves for the last `WIDE` of the columns that `factors` has rows for.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "indices let the loops unroll into registers")]
fn strip<S: Lanes, const TALL: usize, const WIDE: usize>(
    simd: S,
    cells: &mut [S::f64s],
    stride: usize,
    factors: &[[f64; STRIP]],
) {
    let Some((above, triangle)) = factors.split_last_chunk::<WIDE>() else { return };
    assert!((factors.len() - 1) * stride + TALL <= cells.len());
    let base = cells.as_mut_ptr();
    let column = |j: usize| base.wrapping_add(j * stride).cast::<[S::f64s; TALL]>();

    let mut tile = [[simd.splat_f64s(0.0); TALL]; WIDE];
    // SAFETY: the assertion covers `TALL` vectors of each column that has a row of factors.
    unsafe {
        for j in 0..WIDE {
            tile[j] = *column(above.len() + j);
        }
        for (k, factors) in above.iter().enumerate() {
            let earlier = *column(k);
            for j in 0..WIDE {
                tile[j] = subtract(simd, tile[j], factors[j], earlier);
            }
        }
        for k in 0..WIDE {
            *column(above.len() + k) = tile[k];
            for j in k + 1..WIDE {
                tile[j] = subtract(simd, tile[j], triangle[k][j], tile[k]);
            }
        }
    }
}

#[inline(always)]
fn subtract<S: Lanes, const TALL: usize>(
    simd: S,
    mut from: [S::f64s; TALL],
    factor: f64,
    column: [S::f64s; TALL],
) -> [S::f64s; TALL] {
    let factor = simd.splat_f64s(factor);
    for i in 0..TALL {
        from[i] = simd.negate_mul_add_e_f64s(factor, column[i], from[i]);
    }
    from
}
