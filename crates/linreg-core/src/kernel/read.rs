//! Copies a block of any input into a panel, shifting and scaling it on the way.

use std::ops::Range;

use super::dispatch;
use super::lanes::{Float, Lanes, MOST_LANES, vectors_mut};
use crate::input::{Cells, Layout, with_cells};
use crate::{Dd, InstructionSet, MatrixView, Number};

/// x ↦ x·scale + offset, where the scale is a power of two or zero, so that only the sum rounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine {
    /// Multiplies first.
    pub scale: f64,
    /// Is added to the product.
    pub offset: Dd,
}

/// Which cells to read, and where they go.
pub struct Request<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// One for each of `columns`. Only the high part of an offset is used.
    pub maps: Option<&'a [Affine]>,
    /// Columns `stride` apart. Rows up to the next whole vector may be overwritten.
    pub out: &'a mut [f64],
    pub stride: usize,
}

impl Request<'_> {
    #[inline(always)]
    fn map(&self, index: usize) -> (f64, f64) {
        self.maps.map_or((1.0, 0.0), |maps| (maps[index].scale, maps[index].offset.hi))
    }
}

pub fn read(isa: InstructionSet, source: &MatrixView<'_>, request: Request<'_>) {
    match source.cells {
        Cells::F64(layout) => read_floats(isa, layout, source.step, request),
        Cells::F32(layout) => read_floats(isa, layout, source.step, request),
        cells => with_cells!(cells, |layout| read_scattered(layout, source.step, request)),
    }
}

fn read_floats<T: Float>(
    isa: InstructionSet,
    layout: Layout<'_, T>,
    step: usize,
    request: Request<'_>,
) {
    let (rows, columns) = (request.rows.clone(), request.columns.clone());
    let several = columns.len() > 1;
    match layout {
        Layout::Strided(cells) if cells.strides().0 == 1 && step == 1 => {
            let transposed = cells.transpose();
            dispatch!(isa, |simd| read_columns(simd, request, |j| transposed.row(j, rows.clone())));
        }
        Layout::Columns(all) if step == 1 => {
            dispatch!(isa, |simd| read_columns(simd, request, |j| &all[j][rows.clone()]));
        }
        Layout::Strided(cells) if cells.strides().1 == 1 && several => {
            dispatch!(isa, |simd| read_rows(simd, request, |i| cells
                .row(i * step, columns.clone())));
        }
        Layout::RowVecs(all) if several => {
            dispatch!(isa, |simd| read_rows(simd, request, |i| &all[i * step][columns.clone()]));
        }
        Layout::RowSlices(all) if several => {
            dispatch!(isa, |simd| read_rows(simd, request, |i| &all[i * step][columns.clone()]));
        }
        _ => read_scattered(layout, step, request),
    }
}

#[inline(always)]
fn read_columns<'a, S: Lanes, T: Float>(
    simd: S,
    request: Request<'_>,
    column: impl Fn(usize) -> &'a [T],
) {
    for (index, j) in request.columns.clone().enumerate() {
        let (scale, offset) = request.map(index);
        let (scale, offset) = (simd.splat_f64s(scale), simd.splat_f64s(offset));
        let out = vectors_mut(simd, &mut request.out[index * request.stride..][..request.stride]);
        let groups = column(j).chunks_exact(S::F64_LANES);
        if !groups.remainder().is_empty() {
            out[groups.len()] =
                simd.mul_add_e_f64s(T::load_few(simd, groups.remainder()), scale, offset);
        }
        for (out, group) in out.iter_mut().zip(groups) {
            *out = simd.mul_add_e_f64s(simd.widen(group), scale, offset);
        }
    }
}

/// Turns squares of lanes × lanes cells in registers.
#[inline(always)]
fn read_rows<'a, S: Lanes, T: Float>(
    simd: S,
    mut request: Request<'_>,
    row: impl Fn(usize) -> &'a [T],
) {
    let (lanes, width) = (S::F64_LANES, request.columns.len());
    let whole = width - width % lanes;
    let Range { start, end } = request.rows;
    assert!(request.rows.len().next_multiple_of(lanes) <= request.stride);
    assert!(width * request.stride <= request.out.len());
    for top in (start..end).step_by(lanes) {
        let mut rows: [&[T]; MOST_LANES] = [&[]; MOST_LANES];
        for (k, cells) in rows[..lanes].iter_mut().enumerate() {
            *cells = &row((top + k).min(end - 1))[..width];
        }
        let mut square = [simd.splat_f64s(0.0); MOST_LANES];
        for left in (0..whole).step_by(lanes) {
            for k in 0..lanes {
                // SAFETY: each row has `width` cells, and `left + lanes <= whole <= width`.
                square[k] = simd.widen(unsafe { rows[k].get_unchecked(left..left + lanes) });
            }
            // SAFETY: the two assertions above cover these rows and columns.
            unsafe { store_square(simd, square, &mut request, top - start, left, lanes) };
        }
        if whole < width {
            for k in 0..lanes {
                square[k] = T::load_few(simd, &rows[k][whole..]);
            }
            // SAFETY: as above.
            unsafe { store_square(simd, square, &mut request, top - start, whole, width - whole) };
        }
    }
}

/// # Safety
///
/// `request.out` must hold a vector from row `top` of each column in `left..left + count`.
#[inline(always)]
unsafe fn store_square<S: Lanes>(
    simd: S,
    mut square: [S::f64s; MOST_LANES],
    request: &mut Request<'_>,
    top: usize,
    left: usize,
    count: usize,
) {
    simd.transpose(&mut square);
    for (k, &column) in square[..S::F64_LANES].iter().enumerate() {
        if k < count {
            let (scale, offset) = request.map(left + k);
            let mapped =
                simd.mul_add_e_f64s(column, simd.splat_f64s(scale), simd.splat_f64s(offset));
            let at = (left + k) * request.stride + top;
            // SAFETY: the caller's promise.
            unsafe { request.out.as_mut_ptr().add(at).cast::<S::f64s>().write_unaligned(mapped) };
        }
    }
}

/// Integers, and strides that leave no two cells side by side.
fn read_scattered<T: Number>(layout: Layout<'_, T>, step: usize, request: Request<'_>) {
    for (index, j) in request.columns.clone().enumerate() {
        let (scale, offset) = request.map(index);
        for (out, i) in request.out[index * request.stride..].iter_mut().zip(request.rows.clone()) {
            *out = layout.get(i * step, j) * scale + offset;
        }
    }
}
