//! Fetches the next block from memory while the arithmetic of this one runs.

use std::ops::Range;

use linreg_core::{Layout, MatrixView, Source, with_cells};

/// A run of memory to prefetch at an even pace: one step for each vector of rows in a tile.
#[derive(Clone, Copy)]
pub struct MemoryRun {
    next: *const u8,
    step: isize,
}

impl MemoryRun {
    #[inline(always)]
    pub fn advance(&mut self) {
        touch(self.next);
        self.next = self.next.wrapping_offset(self.step);
    }
}

/// Prefetches the cache line at an address. Does nothing except on x86-64.
#[inline(always)]
pub fn touch<T>(_address: *const T) {
    // SAFETY: a prefetch is a hint that never faults, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_address.cast());
    }
}

/// Prefetches every cache line of `cells`.
pub fn fetch<T>(cells: &[T]) {
    const LINE: usize = 64;
    let mut stream = MemoryRun { next: cells.as_ptr().cast(), step: LINE as isize };
    (0..size_of_val(cells).div_ceil(LINE) + 1).for_each(|_| stream.advance());
}

/// The memory that the next block will read, cut into streams the size of one of its columns.
#[derive(Default)]
pub struct Prefetcher {
    /// Each stream's start, and its bytes for each row.
    streams: Vec<(*const u8, isize)>,
    taken: usize,
    /// The number of tiles in the previous block, and in this block so far.
    tiles: (usize, usize),
}

impl Prefetcher {
    /// Starts a new block.
    pub fn clear(&mut self) {
        self.streams.clear();
        self.taken = 0;
        self.tiles = (self.tiles.1, 0);
    }

    pub fn add(&mut self, view: &MatrixView<'_>, rows: &Range<usize>, columns: Range<usize>) {
        match (view.source, view.rows.run(rows)) {
            _ if rows.is_empty() => {}
            (Source::Numbers { cells, left }, Some(rows)) => {
                let columns = left + columns.start..left + columns.end;
                with_cells!(cells, |layout| self.add_layout(layout, &rows, columns));
            }
            (Source::Chunked(column), Some(rows)) => {
                if let Some((chunk, own)) = column.pieces(rows).next() {
                    chunk.in_place().into_iter().for_each(|view| self.add(view, &own, 0..1));
                }
            }
            (Source::Named { .. }, Some(run)) => {
                for j in columns {
                    match view.doubles(j, run.clone()) {
                        Some(cells) => {
                            self.streams.push((cells.as_ptr().cast(), size_of::<f64>() as isize))
                        }
                        None => self.add(&view.column(j), rows, 0..1),
                    }
                }
            }
            _ => {}
        }
    }

    fn add_layout<T: Copy>(
        &mut self,
        layout: Layout<'_, T>,
        rows: &Range<usize>,
        columns: Range<usize>,
    ) {
        let size = size_of::<T>() as isize;
        match layout {
            Layout::Strided(cells) => match cells.strides() {
                (down @ -2..=2, _) => {
                    let starts = columns.map(|j| cells.address(rows.start, j).cast());
                    self.streams.extend(starts.map(|start| (start, down * size)));
                }
                (down, _) if down.unsigned_abs() <= 2 * columns.len() => {
                    let (first, direction) =
                        (cells.address(rows.start, columns.start), down.signum());
                    let starts = (0..down.abs())
                        .map(|k| first.wrapping_offset(direction * k * rows.len() as isize));
                    self.streams.extend(starts.map(|start| (start.cast(), direction * size)));
                }
                _ => {}
            },
            Layout::Columns(all) => {
                self.streams.extend(
                    all[columns].iter().map(|column| (column[rows.start..].as_ptr().cast(), size)),
                );
            }
            Layout::RowVecs(all) => self.add_nested(&all[rows.clone()]),
            Layout::RowSlices(all) => self.add_nested(&all[rows.clone()]),
        }
    }

    /// Prefetches nested rows as one span, since rows allocated in turn mostly lie together.
    fn add_nested<T>(&mut self, rows: &[impl AsRef<[T]>]) {
        let [first, last] =
            [&rows[0], &rows[rows.len() - 1]].map(|row| row.as_ref().as_ptr_range());
        let span = last.end.addr().wrapping_sub(first.start.addr());
        let cells = (span <= rows.len() * (2 * size_of_val(rows[0].as_ref()) + 32))
            .then_some((first.start.cast::<u8>(), span));
        // The list of row pointers is fetched a block earlier, as it is needed to find the cells.
        for (start, bytes) in
            cells.into_iter().chain([(rows.as_ptr_range().end.cast(), size_of_val(rows))])
        {
            let starts = (0..bytes).step_by(8 * rows.len());
            self.streams.extend(starts.map(|offset| (start.wrapping_add(offset), 8)));
        }
    }

    /// The streams for the next tile, so that all are spread evenly over the block's tiles.
    /// When no stream is due, the tile gets a dummy run with a step of zero.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self, lanes: usize) -> [MemoryRun; N] {
        self.tiles.1 += 1;
        let mut due = [MemoryRun { next: std::ptr::from_ref(self).cast(), step: 0 }; N];
        for stream in &mut due {
            let behind = self.taken * self.tiles.0 < self.streams.len() * self.tiles.1;
            if let (true, Some(&(next, bytes))) = (behind, self.streams.get(self.taken)) {
                *stream = MemoryRun { next, step: bytes * lanes as isize };
                self.taken += 1;
            }
        }
        due
    }
}
