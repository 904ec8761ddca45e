//! Divides a narrow panel by a unit upper triangle, by substitution.

use super::lanes::{Lanes, vectors_mut};
use super::{Ahead, dispatch};
use crate::{InstructionSet, Matrix, Panel};

/// Replaces each column zⱼ by zⱼ − Σₖ zₖ·R[k, j], for k < j, in order.
pub fn whiten(isa: InstructionSet, panel: &mut Panel, unit: &Matrix, ahead: &mut Ahead) {
    dispatch!(isa, |simd| whiten_panel(simd, panel, unit, ahead));
}

#[inline(always)]
fn whiten_panel<S: Lanes>(simd: S, panel: &mut Panel, unit: &Matrix, ahead: &mut Ahead) {
    if S::ROOMY {
        cover::<S, 4>(simd, panel, unit, ahead);
    } else {
        cover::<S, 2>(simd, panel, unit, ahead);
    }
}

#[inline(always)]
fn cover<S: Lanes, const TALL: usize>(
    simd: S,
    panel: &mut Panel,
    unit: &Matrix,
    ahead: &mut Ahead,
) {
    const WIDE: usize = 6;
    let first = panel.ncols() % WIDE;
    match first {
        2 => strip::<S, TALL, 2>(simd, panel, unit, 0, ahead),
        3 => strip::<S, TALL, 3>(simd, panel, unit, 0, ahead),
        4 => strip::<S, TALL, 4>(simd, panel, unit, 0, ahead),
        5 => strip::<S, TALL, 5>(simd, panel, unit, 0, ahead),
        _ => {}
    }
    for left in (first..panel.ncols()).step_by(WIDE) {
        strip::<S, TALL, WIDE>(simd, panel, unit, left, ahead);
    }
}

/// Finishes `WIDE` columns from `left` on, `TALL` vectors of rows at a time.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "indices let the loops unroll into registers")]
fn strip<S: Lanes, const TALL: usize, const WIDE: usize>(
    simd: S,
    panel: &mut Panel,
    unit: &Matrix,
    left: usize,
    ahead: &mut Ahead,
) {
    let (steps, stride) = (panel.padded_rows() / S::F64_LANES, panel.stride() / S::F64_LANES);
    let cells = vectors_mut(simd, panel.as_mut_slice());
    let factors: [&[f64]; WIDE] = std::array::from_fn(|j| &unit.column(left + j)[..left + WIDE]);
    assert!(steps % TALL == 0 && steps <= stride && (left + WIDE) * stride <= cells.len());
    let mut streams = ahead.take::<2>(S::F64_LANES);

    for top in (0..steps).step_by(TALL) {
        for _ in 0..TALL {
            streams[0].advance();
            streams[1].advance();
        }
        // SAFETY: the assertion above covers these rows of every column up to the strip's last.
        let load = |column: usize| unsafe {
            *cells.as_ptr().add(column * stride + top).cast::<[S::f64s; TALL]>()
        };
        let mut tile = [[simd.splat_f64s(0.0); TALL]; WIDE];
        for j in 0..WIDE {
            tile[j] = load(left + j);
        }
        for k in 0..left {
            let earlier = load(k);
            for j in 0..WIDE {
                subtract(simd, &mut tile[j], factors[j][k], earlier);
            }
        }
        for j in 0..WIDE {
            for k in 0..j {
                let earlier = tile[k];
                subtract(simd, &mut tile[j], factors[j][left + k], earlier);
            }
            cells[(left + j) * stride + top..][..TALL].copy_from_slice(&tile[j]);
        }
    }
}

#[inline(always)]
fn subtract<S: Lanes, const TALL: usize>(
    simd: S,
    from: &mut [S::f64s; TALL],
    factor: f64,
    column: [S::f64s; TALL],
) {
    let factor = simd.splat_f64s(factor);
    for i in 0..TALL {
        from[i] = simd.negate_mul_add_e_f64s(factor, column[i], from[i]);
    }
}
