//! Shares rows among threads so that no result depends on how many there are.

#[cfg(feature = "parallel")]
mod ordered;
#[cfg(feature = "parallel")]
mod probe;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use linreg_core::{ROW_MULTIPLE, Result};

/// Below about this many cycles, waking a thread costs more than it saves.
const WORTH_THREADS: usize = 150_000;

/// A division of rows into segments and blocks. It never depends on the number of threads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    nrows: usize,
    pub block_rows: usize,
    segment_rows: usize,
    row_cycles: usize,
}

impl Plan {
    /// Plans a pass over `nrows` rows that cost about `row_cycles` each. A segment needs
    /// `least_rows` rows to pay for its merge.
    pub fn new(nrows: usize, block_rows: usize, least_rows: usize, row_cycles: usize) -> Self {
        const MOST_BLOCKS: usize = 128;
        const ENOUGH_SEGMENTS: usize = 32;
        let least_rows = least_rows.max(WORTH_THREADS / 4 / row_cycles).max(block_rows);
        // A power of two divides evenly among most machines' cores.
        let affordable = 1 << (nrows / least_rows).clamp(1, ENOUGH_SEGMENTS).ilog2();
        let segment_rows = nrows.div_ceil(affordable).min(MOST_BLOCKS * block_rows).max(1);

        let segment_rows = segment_rows.next_multiple_of(block_rows.min(ROW_MULTIPLE));
        Self { nrows, block_rows: block_rows.min(nrows), segment_rows, row_cycles }
    }

    /// Shortens segments, so that results that grow with them are still in cache when consumed.
    pub fn in_short_segments(self) -> Self {
        Self {
            segment_rows: self
                .segment_rows
                .min(16 * self.block_rows.next_multiple_of(ROW_MULTIPLE)),
            ..self
        }
    }

    /// Lengthens segments, for results that cost as much to consume as `least_rows` rows of work.
    pub fn in_segments_of_at_least(self, least_rows: usize) -> Self {
        let affordable = 1 << (self.nrows / least_rows.max(1)).max(1).ilog2();
        let long = self.nrows.div_ceil(affordable).next_multiple_of(ROW_MULTIPLE);
        Self { segment_rows: self.segment_rows.max(long), ..self }
    }

    /// Splits output `columns`, which have an entry for each row, among the segments. The returned
    /// closure hands out the entries of a range of rows, which must be the next of their segment.
    pub fn share_out<'a, T: Send>(
        &self,
        columns: Vec<&'a mut [T]>,
    ) -> impl Fn(Range<usize>) -> Vec<&'a mut [T]> + Sync + use<'a, T> {
        let (step, mut shares) = (self.segment_rows, Vec::new());
        shares.resize_with(self.segments(), Vec::new);
        for column in columns {
            shares.iter_mut().zip(column.chunks_mut(step)).for_each(|(share, run)| share.push(run));
        }
        let shares: Vec<_> = shares.into_iter().map(Mutex::new).collect();
        move |rows| {
            let mut rest = shares[rows.start / step].lock().unwrap_or_else(PoisonError::into_inner);
            rest.iter_mut().filter_map(|run| run.split_off_mut(..rows.len())).collect()
        }
    }

    pub fn segments(&self) -> usize {
        self.nrows.div_ceil(self.segment_rows)
    }

    pub fn blocks_per_segment(&self) -> usize {
        self.segment_rows.div_ceil(self.block_rows)
    }

    pub fn blocks(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let (end, step) = (rows.end, self.block_rows);
        rows.step_by(step).map(move |start| start..end.min(start + step))
    }

    /// Runs `work` on each segment, with scratch space from `start` for each thread, and hands
    /// the results to `consume` in the order of the rows. The earliest error wins.
    pub fn run<Scratch, Part: Send>(
        &self,
        start: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, Range<usize>) -> Result<Part> + Sync,
        mut consume: impl FnMut(Part) + Send,
    ) -> Result<()> {
        let work = |scratch: &mut Scratch, index: usize| {
            let first = index * self.segment_rows;
            work(scratch, first..first + self.segment_rows.min(self.nrows - first))
        };
        if self.nrows.saturating_mul(self.row_cycles) >= WORTH_THREADS && self.segments() > 1 {
            #[cfg(feature = "parallel")]
            {
                let probe = probe::Probe::send(self.segment_rows.saturating_mul(self.row_cycles));
                return ordered::run(self.segments(), &probe, &start, &work, &mut consume);
            }
        }
        let mut scratch = start();
        (0..self.segments()).try_for_each(|index| work(&mut scratch, index).map(&mut consume))
    }

    /// Runs `work` on each block, with the block's part of `results`: `len` entries for each row.
    pub fn fill<Scratch, T: Send>(
        &self,
        results: &mut [T],
        len: usize,
        start: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, Range<usize>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let parts: Vec<Mutex<&mut [T]>> =
            results.chunks_mut((self.segment_rows * len).max(1)).map(Mutex::new).collect();
        let fill = |scratch: &mut Scratch, segment: Range<usize>| {
            let Some(part) = parts.get(segment.start / self.segment_rows) else { return Ok(()) };
            let mut part = part.lock().unwrap_or_else(PoisonError::into_inner);
            let mut blocks = self.blocks(segment).zip(part.chunks_mut(self.block_rows * len));
            blocks.try_for_each(|(rows, results)| work(scratch, rows, results))
        };
        self.run(start, fill, drop)
    }
}

/// Wakes a helper thread if a pass over this many `cells` will want one, so that the thread is
/// ready by the time the caller has finished preparing.
pub fn wake_threads(cells: usize) {
    if cells >= WORTH_THREADS {
        #[cfg(feature = "parallel")]
        rayon::spawn(|| ());
    }
}

/// Maps `work` over `items` in parallel, keeping their order. Each item must be worth a task.
pub fn map_each<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    if items.len() > 1 {
        #[cfg(feature = "parallel")]
        {
            use rayon::prelude::*;
            let probe = probe::Probe::send(usize::MAX);
            let (mut items, mut results) = (items.into_iter(), Vec::new());
            while !probe.has_started()
                && let Some(item) = items.next()
            {
                results.push(work(item));
            }
            results.par_extend(Vec::from_iter(items).into_par_iter().with_max_len(1).map(work));
            return results;
        }
    }
    items.into_iter().map(work).collect()
}

/// [`map_each`], but on the calling thread if the total cost in `cycles` is small.
pub fn map_if_worthwhile<T: Send, U: Send>(
    items: Vec<T>,
    cycles: usize,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    if cycles >= 2 * WORTH_THREADS {
        map_each(items, work)
    } else {
        items.into_iter().map(work).collect()
    }
}

/// Calls `work` on each chunk of `len` items, with the chunk's index. It uses threads if the total
/// cost in `cycles` is large enough.
pub fn for_each_chunk<T: Send>(
    items: &mut [T],
    len: usize,
    cycles: usize,
    work: impl Fn((usize, &mut [T])) + Send + Sync,
) {
    if cycles >= 2 * WORTH_THREADS {
        #[cfg(feature = "parallel")]
        if probe::Probe::send(usize::MAX).has_started() {
            use rayon::prelude::*;
            return items.par_chunks_mut(len).enumerate().for_each(work);
        }
    }
    items.chunks_mut(len).enumerate().for_each(work);
}
