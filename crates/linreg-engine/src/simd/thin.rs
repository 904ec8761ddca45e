//! Products of a panel with a few vectors, where general matrix products are slow.

use linreg_core::{Matrix, Panel};

use super::isa::{InstructionSet, dispatch};
use super::lanes::{Lanes, vectors, vectors_mut};

/// The side of the tile of sums that stays in registers. A panel's width must be a multiple of it.
pub const TILE: usize = 4;

/// Calls a kernel on each run of so many vectors, in runs of `TILE` and then of what is left.
macro_rules! in_runs {
    ($count:expr, |$first:ident| $kernel:ident($($argument:expr),*)) => {
        for $first in (0..$count).step_by(TILE) {
            match $count - $first {
                1 => $kernel::<_, 1>($($argument),*),
                2 => $kernel::<_, 2>($($argument),*),
                3 => $kernel::<_, 3>($($argument),*),
                _ => $kernel::<_, TILE>($($argument),*),
            }
        }
    };
}

/// Sets `out` to `panel·factors`. The panel may have more columns than `factors` has rows.
pub fn times(isa: InstructionSet, panel: &Panel, factors: &Matrix, out: &mut Panel) {
    dispatch!(isa, |simd| in_runs!(factors.ncols(), |first| times_run(
        simd, panel, factors, first, out
    )));
}

#[inline(always)]
fn times_run<S: Lanes, const RUN: usize>(
    simd: S,
    panel: &Panel,
    factors: &Matrix,
    first: usize,
    out: &mut Panel,
) {
    let width = factors.nrows();
    let factors: [&[f64]; RUN] = std::array::from_fn(|k| &factors.column(first + k)[..width]);
    let (cells, stride) = (vectors(simd, panel.as_slice()), panel.stride() / S::F64_LANES);
    for top in (0..panel.padded_rows() / S::F64_LANES).step_by(TILE) {
        let mut tile = [[simd.splat_f64s(0.0); TILE]; RUN];
        for (j, column) in (0..width).zip(cells.chunks_exact(stride)) {
            let values = &column[top..top + TILE];
            for k in 0..RUN {
                let factor = simd.splat_f64s(factors[k][j]);
                for i in 0..TILE {
                    tile[k][i] = simd.mul_add_e_f64s(factor, values[i], tile[k][i]);
                }
            }
        }
        for (k, sums) in (first..).zip(tile) {
            vectors_mut(simd, out.padded_mut(k))[top..top + TILE].copy_from_slice(&sums);
        }
    }
}

/// Adds `panelᵀ·other` to `sums`. The padding of both panels must be zero.
pub fn add_transposed_times(isa: InstructionSet, panel: &Panel, other: &Panel, sums: &mut Matrix) {
    dispatch!(isa, |simd| in_runs!(other.ncols(), |first| add_transposed_run(
        simd, panel, other, first, sums
    )));
}

#[inline(always)]
fn add_transposed_run<S: Lanes, const RUN: usize>(
    simd: S,
    panel: &Panel,
    other: &Panel,
    first: usize,
    sums: &mut Matrix,
) {
    let steps = panel.padded_rows() / S::F64_LANES;
    let across: [&[S::f64s]; RUN] = some_columns(simd, other, first, steps);
    for left in (0..panel.ncols()).step_by(TILE) {
        let down: [&[S::f64s]; TILE] = some_columns(simd, panel, left, steps);
        let mut tile = [[simd.splat_f64s(0.0); TILE]; RUN];
        for step in 0..steps {
            for k in 0..RUN {
                for j in 0..TILE {
                    tile[k][j] = simd.mul_add_e_f64s(across[k][step], down[j][step], tile[k][j]);
                }
            }
        }
        for (k, own) in (first..).zip(tile) {
            for (sum, lanes) in sums.column_mut(k)[left..left + TILE].iter_mut().zip(own) {
                *sum += simd.reduce_sum_f64s(lanes);
            }
        }
    }
}

/// The first `steps` vectors of each of some columns, from the `first` on.
#[inline(always)]
fn some_columns<S: Lanes, const COUNT: usize>(
    simd: S,
    panel: &Panel,
    first: usize,
    steps: usize,
) -> [&[S::f64s]; COUNT] {
    let mut columns = [&[][..]; COUNT];
    for (j, column) in (first..).zip(&mut columns) {
        *column = &vectors(simd, panel.padded(j))[..steps];
    }
    columns
}

/// The inner products of `a` with each of the `others`.
#[inline(always)]
pub fn dots<S: Lanes>(simd: S, a: &[f64], others: [&[f64]; TILE]) -> [f64; TILE] {
    let (whole, rest) = S::as_simd_f64s(a);
    let mut across = [whole; TILE];
    for (own, other) in across.iter_mut().zip(others) {
        *own = &vectors(simd, other)[..whole.len()];
    }
    let mut sums = [simd.splat_f64s(0.0); TILE];
    for (step, &value) in whole.iter().enumerate() {
        for k in 0..TILE {
            sums[k] = simd.mul_add_e_f64s(value, across[k][step], sums[k]);
        }
    }
    let mut totals = [0.0; TILE];
    for k in 0..TILE {
        totals[k] = simd.reduce_sum_f64s(sums[k]);
        for (value, other) in rest.iter().zip(&others[k][a.len() - rest.len()..]) {
            totals[k] += value * other;
        }
    }
    totals
}
