//! Copies a block of any input into a panel, shifting and scaling it on the way.

use std::ops::Range;

use linreg_core::{
    Cells, Chunked, Layout, MatrixView, Number, RowMap, Source, Strided, with_cells,
};

use super::isa::{InstructionSet, dispatch};
use super::lanes::{Lanes, Loadable, MOST_LANES, opaque, vectors, vectors_mut};
use super::prefetch::{self, touch};
use crate::num::{Dd, Unit};

/// x ↦ x·scale + offset, where the scale is a power of two or zero, so that only the sum rounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine {
    /// The factor that x is multiplied by.
    pub scale: f64,
    /// The term that is added after scaling.
    pub offset: Dd,
}

impl Affine {
    /// The map x ↦ x / `unit` − `centre`, from raw values to centred, scaled ones.
    pub fn new(unit: Unit, centre: Dd) -> Self {
        Self { scale: 1.0 / unit, offset: -centre }
    }
}

/// Which cells to read, and where they go.
pub struct ReadRequest<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// One map for each of `columns`. Only the high part of an offset is used.
    pub maps: Option<&'a [Affine]>,
    /// The output columns, `stride` apart. Up to a vector of rows past the last may be overwritten.
    pub out: &'a mut [f64],
    pub stride: usize,
    /// Whether to prefetch the next rows while reading, if no later kernel will do so.
    pub prefetches: bool,
}

impl ReadRequest<'_> {
    #[inline(always)]
    fn map(&self, index: usize) -> (f64, f64) {
        self.maps.map_or((1.0, 0.0), |maps| (maps[index].scale, maps[index].offset.hi))
    }
}

pub fn read(isa: InstructionSet, view: &MatrixView<'_>, mut request: ReadRequest<'_>) {
    let Source::Numbers { cells, left } = view.source else {
        return read_each_column(isa, view, request);
    };
    request.columns = left + request.columns.start..left + request.columns.end;
    match cells {
        Cells::F64(layout) => read_vectors(isa, layout, view.rows, request),
        Cells::F32(layout) => read_vectors(isa, layout, view.rows, request),
        Cells::I64(layout) => read_vectors(isa, layout, view.rows, request),
        Cells::I32(layout) => read_vectors(isa, layout, view.rows, request),
        cells => with_cells!(cells, |layout| read_scattered(isa, layout, view.rows, request)),
    }
}

/// Reads a view whose columns may each have a different type.
fn read_each_column(isa: InstructionSet, view: &MatrixView<'_>, mut request: ReadRequest<'_>) {
    // Most columns are slices of `f64`, so read all of those under one dispatch.
    let mut are_all_plain = view.rows.run(&request.rows).is_some();
    if let Some(run) = view.rows.run(&request.rows) {
        dispatch!(isa, |simd| read_columns(
            simd,
            &mut request,
            #[inline(always)]
            |j| {
                view.doubles(j, run.clone()).unwrap_or_else(|| {
                    are_all_plain = false;
                    &[]
                })
            }
        ));
    }
    for (index, j) in request.columns.clone().enumerate().filter(|_| !are_all_plain) {
        let (column, stride) = (view.column(j), request.stride);
        let (maps, out) =
            (request.maps.map(|maps| &maps[index..]), &mut request.out[index * stride..]);
        let own = ReadRequest {
            rows: request.rows.clone(),
            columns: 0..1,
            maps,
            out,
            stride,
            prefetches: request.prefetches,
        };
        match (column.source, column.rows.run(&own.rows)) {
            (_, Some(run)) if view.doubles(j, run.clone()).is_some() => {}
            (Source::Numbers { .. }, _) => read(isa, &column, own),
            (Source::Chunked(chunks), Some(rows)) => {
                read_chunks(isa, chunks, ReadRequest { rows, ..own })
            }
            (source, _) => {
                let (scale, offset) = own.map(0);
                // An absent column reads as zeros.
                let number = |i| {
                    if let Source::Chunked(chunks) = source {
                        chunks.number(column.rows.at(i))
                    } else {
                        0.0
                    }
                };
                own.out
                    .iter_mut()
                    .zip(own.rows)
                    .for_each(|(out, i)| *out = number(i) * scale + offset);
            }
        }
    }
}

fn read_chunks(isa: InstructionSet, column: &Chunked<'_>, request: ReadRequest<'_>) {
    let (mut done, (scale, offset), maps) = (0, request.map(0), request.maps);
    for (chunk, rows) in column.pieces(request.rows) {
        let (out, stride) = (&mut request.out[done..], request.stride - done);
        if let Some(view) = chunk.in_place() {
            read(
                isa,
                view,
                ReadRequest {
                    rows: rows.clone(),
                    columns: 0..1,
                    maps,
                    out,
                    stride,
                    prefetches: request.prefetches,
                },
            );
        } else {
            chunk.fill(rows.start, &mut out[..rows.len()]);
            out[..rows.len()].iter_mut().for_each(|value| *value = *value * scale + offset);
        }
        chunk.mark_nulls(rows.start, &mut out[..rows.len()]);
        done += rows.len();
    }
}

fn read_vectors<T: Loadable>(
    isa: InstructionSet,
    layout: Layout<'_, T>,
    map: RowMap<'_>,
    mut request: ReadRequest<'_>,
) {
    let (rows, columns) = (request.rows.clone(), request.columns.clone());
    let has_squares = columns.len() > 1 && rows.len() >= MOST_LANES;
    match (layout, map.run(&rows)) {
        (Layout::Strided(cells), Some(run)) if cells.strides().0 == 1 => {
            let wide = cells.transpose();
            dispatch!(isa, |simd| read_columns(simd, &mut request, |j| wide.row(j, run.clone())));
        }
        (Layout::Columns(all), Some(run)) => {
            dispatch!(isa, |simd| read_columns(simd, &mut request, |j| &all[j][run.clone()]));
        }
        (Layout::Strided(cells), _) if cells.strides().1 == 1 && has_squares => {
            if map.picked.is_some() {
                let row = |i: usize| cells.row(map.at(i), columns.clone()).as_ptr();
                // Prefetch the picked rows, or each would stall on its own cache miss.
                rows.for_each(|i| prefetch::fetch(cells.row(map.at(i), columns.clone())));
                // SAFETY: each pointer is that of a slice of the requested columns.
                return dispatch!(isa, |simd| unsafe { read_rows(simd, request, row) });
            }
            let (nrows, ncols) = cells.shape();
            assert!(map.at(rows.end - 1) < nrows && columns.end <= ncols);
            let (first, down) =
                (cells.address(map.first, columns.start), cells.strides().0 * map.step as isize);
            // SAFETY: the assertion puts the request within the shape, and a row's cells are
            // neighbours.
            dispatch!(isa, |simd| unsafe {
                read_rows(simd, request, move |i| first.offset(i as isize * down))
            });
        }
        (Layout::RowVecs(all), _) if has_squares => read_nested(isa, all, map, request),
        (Layout::RowSlices(all), _) if has_squares => read_nested(isa, all, map, request),
        _ => read_scattered(isa, layout, map, request),
    }
}

#[inline(always)]
fn read_columns<'a, S: Lanes, T: Loadable>(
    simd: S,
    request: &mut ReadRequest<'_>,
    mut column: impl FnMut(usize) -> &'a [T],
) {
    for (index, j) in request.columns.clone().enumerate() {
        let (scale, offset) = request.map(index);
        let (scale, offset) = (simd.splat_f64s(scale), simd.splat_f64s(offset));
        let out = vectors_mut(simd, &mut request.out[index * request.stride..][..request.stride]);
        let groups = column(j).chunks_exact(S::F64_LANES);
        if !groups.remainder().is_empty() {
            out[groups.len()] =
                simd.mul_add_e_f64s(T::load_up_to(simd, groups.remainder()), scale, offset);
        }
        for (out, group) in out.iter_mut().zip(groups) {
            if request.prefetches {
                touch(group.as_ptr().wrapping_add(request.rows.len()));
            }
            *out = simd.mul_add_e_f64s(T::load_whole(simd, group), scale, offset);
        }
    }
}

fn read_nested<T: Loadable>(
    isa: InstructionSet,
    all: &[impl AsRef<[T]>],
    map: RowMap<'_>,
    request: ReadRequest<'_>,
) {
    let columns = request.columns.clone();
    let row = |i: usize| all[map.at(i)].as_ref()[columns.clone()].as_ptr();
    // SAFETY: each pointer is that of a slice of the requested columns.
    dispatch!(isa, |simd| unsafe { read_rows(simd, request, row) });
}

/// Transposes row-major cells in registers, a square at a time. Needs a vector of rows or more.
///
/// # Safety
///
/// For each requested row, `row` must give a pointer to its requested cells, side by side.
#[inline(always)]
unsafe fn read_rows<S: Lanes, T: Loadable>(
    simd: S,
    request: ReadRequest<'_>,
    row: impl Fn(usize) -> *const T,
) {
    let (lanes, nrows, width) = (S::F64_LANES, request.rows.len(), request.columns.len());
    assert!(
        lanes <= nrows && nrows <= request.stride && width * request.stride <= request.out.len()
    );
    // Bands of rows are short, so that lines shared by neighbouring squares stay in cache.
    let bytes_ahead =
        (row(request.rows.end - 1).addr().wrapping_sub(row(request.rows.start).addr())) as isize;
    let band = if width <= 32 { nrows } else { 32 };
    for first in (0..nrows).step_by(band) {
        for left in (0..width).step_by(lanes) {
            let count = lanes.min(width - left);
            let (mut scales, mut offsets) = ([0.0; MOST_LANES], [0.0; MOST_LANES]);
            (0..count).for_each(|k| (scales[k], offsets[k]) = request.map(left + k));
            let (scales, offsets) = (vectors(simd, &scales)[0], vectors(simd, &offsets)[0]);

            for top in (first..nrows.min(first + band)).step_by(lanes) {
                // The last square overlaps the one before, so that it is whole.
                let top = top.min(nrows - lanes);
                let mut square = [scales; MOST_LANES];
                for (k, vector) in square[..lanes].iter_mut().enumerate() {
                    // SAFETY: these are `count` of the requested cells of a requested row.
                    let cells = unsafe {
                        std::slice::from_raw_parts(
                            row(request.rows.start + top + k).add(left),
                            count,
                        )
                    };
                    if request.prefetches {
                        touch(cells.as_ptr().wrapping_byte_offset(bytes_ahead));
                    }
                    *vector = simd.mul_add_e_f64s(T::load_up_to(simd, cells), scales, offsets);
                }
                simd.transpose(&mut square);
                let mut out =
                    request.out.as_mut_ptr().wrapping_add(left * request.stride + top).cast_const();
                for (k, &column) in square[..lanes].iter().enumerate() {
                    if k < count {
                        // SAFETY: the assertion covers these rows of these columns.
                        unsafe { out.cast_mut().cast::<S::f64s>().write_unaligned(column) };
                        out = opaque(out.wrapping_add(request.stride));
                    }
                }
            }
        }
    }
}

/// Reads the rarer integer types, and the layouts that allow no whole-vector loads.
fn read_scattered<T: Number>(
    isa: InstructionSet,
    layout: Layout<'_, T>,
    map: RowMap<'_>,
    request: ReadRequest<'_>,
) {
    let rows = request.rows.clone();
    for (index, j) in request.columns.clone().enumerate() {
        let (scale, offset) = request.map(index);
        let out = &mut request.out[index * request.stride..][..rows.len()];
        let line = match layout {
            _ if map.picked.is_some() || rows.len() < MOST_LANES => None,
            Layout::Strided(cells) => Some((cells, j)),
            Layout::Columns(all) => Some((Strided::of_slice(all[j]), 0)),
            _ => None,
        };
        let is_done = line.is_some_and(|(cells, j)| {
            let (first, last) = (map.at(rows.start), map.at(rows.end - 1));
            assert!(last < cells.shape().0 && j < cells.shape().1);
            let (first, down) = (cells.address(first, j), cells.strides().0 * map.step as isize);
            // SAFETY: the assertion puts these rows of this column within the shape.
            dispatch!(isa, |_| unsafe {
                // A constant stride lets the loop use whole vectors.
                match down {
                    1 => read_line(first, 1, (scale, offset), out),
                    -1 => read_line(first, -1, (scale, offset), out),
                    2 => read_line(first, 2, (scale, offset), out),
                    _ => read_line(first, down, (scale, offset), out),
                }
            })
        });
        if !is_done {
            for (out, i) in out.iter_mut().zip(rows.clone()) {
                *out = layout.get(map.at(i), j).to_exact() * scale + offset;
            }
        }
    }
}

/// Reads one strided column. Returns false if an integer was large enough to be rounded.
///
/// # Safety
///
/// There must be a cell at every `down`th place from `first`, for each entry of `out`.
#[inline(always)]
unsafe fn read_line<T: Number>(
    first: *const T,
    down: isize,
    (scale, offset): (f64, f64),
    out: &mut [f64],
) -> bool {
    let mut is_exact = true;
    for (i, out) in out.iter_mut().enumerate() {
        // SAFETY: the caller vouches for this cell.
        let value = unsafe { *first.offset(i as isize * down) };
        is_exact &= !value.may_round();
        *out = value.to_f64() * scale + offset;
    }
    is_exact
}
