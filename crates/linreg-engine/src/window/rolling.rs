//! Fits every window of a dataset.
//!
//! The rows are cut into chunks, and each SIMD lane takes the windows that end in one chunk. Those
//! windows share a middle of whole chunks, which a scan over the chunks' sums supplies. So the cost
//! of a window does not depend on its length.

use std::ops::Range;

use linreg_core::{Error, Result, WeightKind};
use pulp::{Scalar, Simd};

use super::fitter::Fitter;
use super::sums::{Counts, WindowSums};
use super::{GeneralSolver, Span, WindowSetup};
use crate::data::{Check, Dataset};
use crate::num::{Dd, Double, Single, times_power_of_two};
use crate::parallel::map_if_worthwhile;
use crate::simd::{Block, dispatch};

/// For each row and target: the coefficients of the window that ends there, their standard errors,
/// R², the number of observations, and the forecast of the next row. All are NaN if there is no fit.
#[derive(Clone, Debug)]
pub struct RollingResults {
    /// The records, row by row, and within a row target by target.
    pub numbers: Vec<f64>,
    /// The number of coefficients.
    pub size: usize,
    /// The number of targets.
    pub targets: usize,
}

impl RollingResults {
    /// The length of the record of one row and target, for `size` coefficients.
    pub fn length(size: usize) -> usize {
        2 * size + 3
    }
}

/// How the windows that end in a chunk are put together.
#[derive(Clone, Copy)]
struct LaneChunks {
    length: usize,
    count: usize,
    /// For a window of fixed length: how many whole chunks it always holds, and the leftover rows.
    held: Option<(usize, usize)>,
}

impl LaneChunks {
    fn has_middles(&self) -> bool {
        self.held.is_none_or(|(whole, _)| whole > 0)
    }

    fn new(nrows: usize, WindowSetup { span, shape, .. }: &WindowSetup) -> Self {
        // A lane keeps a state for each row of a chunk.
        let longest = if shape.features > 24 { 24 } else { 64 };
        let (length, held) = match *span {
            Span::Last(rows) if rows < nrows => {
                let waste = |length: &usize| 1000 * (rows % length + 16) / length;
                let length = (longest / 2..=longest)
                    .min_by_key(waste)
                    .filter(|_| rows > longest)
                    .unwrap_or(rows);
                (length, Some((rows / length - 1, rows % length)))
            }
            _ => (longest, None),
        };
        Self { length, count: nrows.div_ceil(length), held }
    }
}

/// Roughly how many numbers for each row [`roll`] holds besides its result.
pub fn working_numbers(nrows: usize, setup: &WindowSetup) -> usize {
    let chunks = LaneChunks::new(nrows, setup);
    if chunks.has_middles() {
        2 * WindowSums::<Scalar>::numbers(setup.width()) / chunks.length
    } else {
        0
    }
}

/// Fits every window. The dataset's cells must have been checked.
///
/// # Errors
///
/// Fails if a coefficient overflows, or if `solve` fails.
pub fn roll(
    dataset: &Dataset<'_>,
    setup: &WindowSetup,
    solve: GeneralSolver<'_>,
) -> Result<RollingResults> {
    let (nrows, chunks, stride) = (
        dataset.nrows(),
        LaneChunks::new(dataset.nrows(), setup),
        WindowSums::<Scalar>::numbers(setup.width()),
    );
    let chunks_per_task = (8192 / chunks.length)
        .next_multiple_of(setup.isa.lanes())
        .min(chunks.count.div_ceil(8).next_multiple_of(setup.isa.lanes()));
    let (cycles, job) = (nrows.saturating_mul(stride), RollingPass { dataset, setup, chunks });

    let mut sums = Vec::new();
    if chunks.has_middles() {
        sums = vec![0.0; chunks.count * stride];
        let tasks = sums.chunks_mut(chunks_per_task * stride).enumerate().collect();
        let sum = |(task, out): (usize, &mut [f64])| {
            dispatch!(setup.isa, |simd| job.sum_chunks(simd, task * chunks_per_task, out))
        };
        map_if_worthwhile(tasks, cycles, sum).into_iter().collect::<Result<()>>()?;
        sums = dispatch!(setup.isa, |_| job.middles(&sums));
    }

    let (size, targets) =
        (setup.shape.features + usize::from(setup.has_intercept), setup.shape.targets);
    let mut numbers = vec![0.0; nrows * targets * RollingResults::length(size)];
    let tasks = numbers
        .chunks_mut(chunks_per_task * chunks.length * targets * RollingResults::length(size))
        .enumerate()
        .collect();
    let fit = |(task, out): (usize, &mut [f64])| {
        dispatch!(setup.isa, |simd| job.fit_chunks(simd, task * chunks_per_task, &sums, solve, out))
    };
    map_if_worthwhile(tasks, cycles, fit).into_iter().collect::<Result<()>>()?;
    Ok(RollingResults { numbers, size, targets })
}

struct RollingPass<'a> {
    dataset: &'a Dataset<'a>,
    setup: &'a WindowSetup,
    chunks: LaneChunks,
}

impl RollingPass<'_> {
    fn empty<S: Simd>(&self, simd: S) -> WindowSums<S> {
        WindowSums::new(simd, self.setup.width(), self.setup.has_intercept)
    }

    /// The factor by which forgetting shrinks older weights over `rows` rows, or `None` if it is 1.
    fn fading(&self, rows: usize) -> Option<Dd> {
        match self.setup.span {
            Span::Fading(factor) if factor < 1.0 => {
                Some((0..rows).fold(Dd::ONE, |power, _| power * Dd::from(factor)))
            }
            _ => None,
        }
    }

    /// Adds row `step` of each lane as the newest.
    #[inline(always)]
    fn advance<S: Simd>(
        state: &mut WindowSums<S>,
        rows: &LaneRows<S>,
        step: usize,
        fading: Option<Double<S>>,
    ) {
        if let Some(factor) = fading {
            state.forget(factor);
        }
        state.push(&rows.counts[step], rows.values(step));
    }

    /// Writes the sums of each chunk from `first` on to `out`.
    #[inline(always)]
    fn sum_chunks<S: Simd>(&self, simd: S, first: usize, out: &mut [f64]) -> Result<()> {
        let (length, stride) = (self.chunks.length, WindowSums::<S>::numbers(self.setup.width()));
        let (empty, mut state, mut rows) =
            (self.empty(simd), self.empty(simd), LaneRows::new(simd, self, length));
        let fading = self.fading(1).map(|factor| Double::splat(simd, factor));
        for (batch, out) in out.chunks_mut(S::F64_LANES * stride).enumerate() {
            rows.read(self, ((first + batch * S::F64_LANES) * length) as isize)?;
            state.copy_from(&empty);
            for step in 0..length {
                Self::advance(&mut state, &rows, step, fading);
            }
            out.chunks_mut(stride).enumerate().for_each(|(lane, out)| state.store(lane, out));
        }
        Ok(())
    }

    /// For each chunk, its middle: the merged sums of the earlier chunks that all its windows hold.
    #[inline(always)]
    fn middles(&self, sums: &[f64]) -> Vec<f64> {
        let (stride, LaneChunks { count, held, length }) =
            (WindowSums::<Scalar>::numbers(self.setup.width()), self.chunks);
        let [empty, mut run, mut chunk, mut middle] = [(); 4].map(|()| self.empty(Scalar));
        let (whole, fading) = (held.map_or(count, |(whole, _)| whole), self.fading(length));
        let mut middles = vec![0.0; sums.len()];
        let place = |index: usize| index * stride..(index + 1) * stride;

        // Chunks go in laps of `whole`. A middle is a suffix of one lap and a prefix of the next.
        for lap in (0..count).step_by(whole) {
            run.copy_from(&empty);
            for index in (lap.saturating_sub(whole)..lap).rev() {
                chunk.load(0, &sums[place(index)]);
                run.merge(&chunk);
                if index + whole < count {
                    run.store(0, &mut middles[place(index + whole)]);
                }
            }
            run.copy_from(&empty);
            for index in lap..count.min(lap + whole) {
                if lap == 0 {
                    run.store(0, &mut middles[place(index)]);
                } else if index > lap {
                    middle.load(0, &middles[place(index)]);
                    middle.merge(&run);
                    middle.store(0, &mut middles[place(index)]);
                }
                if let Some(factor) = fading {
                    run.forget(Double::splat(Scalar, factor));
                }
                chunk.load(0, &sums[place(index)]);
                run.merge(&chunk);
            }
        }
        middles
    }

    /// Fits the windows that end in each chunk from `first` on, and writes their records to `out`.
    #[inline(always)]
    fn fit_chunks<S: Simd>(
        &self,
        simd: S,
        first: usize,
        middles: &[f64],
        solve: GeneralSolver<'_>,
        out: &mut [f64],
    ) -> Result<()> {
        let (setup, LaneChunks { length, held, .. }) = (self.setup, self.chunks);
        let row_length = setup.shape.targets
            * RollingResults::length(setup.shape.features + usize::from(setup.has_intercept));
        let ([empty, mut newest], mut fitter) =
            ([(); 2].map(|()| self.empty(simd)), Fitter::new(simd, setup));
        // With a fixed length, `oldest[step]` sums that step's window up to the chunk's start.
        let mut oldest = vec![empty.clone(); if held.is_some() { length } else { 0 }];
        let leaving = held.map_or(0, |(_, extra)| length - 1 + extra);
        let (mut entering, mut earlier) =
            (LaneRows::new(simd, self, length + 1), LaneRows::new(simd, self, leaving));
        let fading = self.fading(1).map(|factor| Double::splat(simd, factor));

        for (batch, out) in out.chunks_mut(S::F64_LANES * length * row_length).enumerate() {
            let chunk = first + batch * S::F64_LANES;
            newest.copy_from(&empty);
            let own = middles
                .chunks(WindowSums::<S>::numbers(setup.width()))
                .skip(chunk)
                .take(S::F64_LANES);
            own.enumerate().for_each(|(lane, middle)| newest.load(lane, middle));
            if let Some((whole, _)) = held {
                earlier.read(
                    self,
                    (chunk as isize - whole as isize) * length as isize - leaving as isize,
                )?;
                for step in (0..=leaving).rev() {
                    if step < leaving {
                        newest.push(&earlier.counts[step], earlier.values(step));
                    }
                    if step < length {
                        oldest[step].copy_from(&newest);
                    }
                }
                newest.copy_from(&empty);
            }

            entering.read(self, (chunk * length) as isize)?;
            for step in 0..length {
                Self::advance(&mut newest, &entering, step, fading);
                if held.is_some() {
                    oldest[step].merge(&newest);
                }
                let window = oldest.get(step).unwrap_or(&newest);
                fitter.fit(window, setup);
                let records = out.chunks_mut(row_length).skip(step).step_by(length);
                self.write(
                    &mut fitter,
                    window,
                    entering.values(step + 1),
                    chunk * length + step,
                    solve,
                    records,
                )?;
            }
        }
        Ok(())
    }

    /// Writes each lane's record. Lane 0's window ends at `row`; `next` is each lane's next row.
    #[inline(always)]
    fn write<'a, S: Simd>(
        &self,
        fitter: &mut Fitter<S>,
        window: &WindowSums<S>,
        next: &[Double<S>],
        row: usize,
        solve: GeneralSolver<'_>,
        records: impl Iterator<Item = &'a mut [f64]>,
    ) -> Result<()> {
        let (setup, counts, features) = (self.setup, &window.counts, self.setup.shape.features);
        let (size, row_of) = (features + usize::from(setup.has_intercept), |lane: usize| {
            row + lane * self.chunks.length
        });
        let is_ready = |lane: usize| {
            row_of(lane) < self.dataset.nrows()
                && counts.is_ready(lane, row_of(lane) as u64 + 1, setup)
        };
        for lane in 0..S::F64_LANES {
            if fitter.is_doubtful(lane) && is_ready(lane) {
                fitter.replace(lane, window, setup, solve)?;
            }
        }
        let (effective, mut forecasts) = (counts.effective(), [counts.rows; MOST_TARGETS]);
        for (target, forecast) in forecasts[..setup.shape.targets].iter_mut().enumerate() {
            *forecast = fitter.predict(target, &next[..features]);
        }

        for (lane, records) in records.enumerate() {
            if !is_ready(lane) {
                records.fill(f64::NAN);
                continue;
            }
            for (target, record) in
                records.chunks_exact_mut(RollingResults::length(size)).enumerate()
            {
                let ((coefficients, rest), own) =
                    (record.split_at_mut(size), (target + 1) * (features + 1) - size);
                let (std_errors, rest) = rest.split_at_mut(size);
                let (mut is_finite, fitted) =
                    (true, fitter.coefficients[own..].iter().zip(&fitter.std_errors[own..]));
                for ((coefficient, std_error), (value, error)) in
                    coefficients.iter_mut().zip(std_errors).zip(fitted)
                {
                    (*coefficient, *std_error) =
                        (value.hi.lanes()[lane] + 0.0, error.lanes()[lane]);
                    is_finite &= coefficient.is_finite();
                }
                if !is_finite {
                    return Err(Error::Overflow {
                        what: "a coefficient of the window that ends at row",
                        index: row_of(lane),
                    });
                }
                rest.copy_from_slice(&[
                    fitter.r_squared[target].lanes()[lane],
                    effective.lanes()[lane],
                    forecasts[target].lanes()[lane],
                ]);
            }
        }
        Ok(())
    }
}

/// The most targets for one call of `roll`, which wastes work on the products between targets.
pub const MOST_TARGETS: usize = 8;

/// A buffer of consecutive rows for each SIMD lane. The lanes start one chunk apart.
struct LaneRows<S: Simd> {
    block: Block,
    counts: Vec<Counts<S>>,
    values: Vec<Double<S>>,
    width: usize,
}

impl<S: Simd> LaneRows<S> {
    fn new(simd: S, job: &RollingPass<'_>, steps: usize) -> Self {
        let (width, zero) = (job.setup.width(), Single::splat(simd, 0.0));
        let block = Block::new(
            job.dataset.isa,
            S::F64_LANES * job.chunks.length + steps,
            width + 1,
            job.dataset.has_basis(),
        );
        Self {
            block,
            counts: vec![Counts::of_row(zero.exact(), zero, zero); steps],
            values: vec![zero.exact(); steps * width],
            width,
        }
    }

    #[inline(always)]
    fn values(&self, step: usize) -> &[Double<S>] {
        &self.values[step * self.width..][..self.width]
    }

    /// Loads the lanes, with lane 0 starting at row `first`. Rows outside the dataset get weight 0.
    #[inline(always)]
    fn read(&mut self, job: &RollingPass<'_>, first: isize) -> Result<()> {
        let (steps, length, width) = (self.counts.len(), job.chunks.length, self.width);
        let within = |start: isize, count: usize| -> Range<usize> {
            let [start, end] = [start, start + count as isize]
                .map(|row| row.clamp(0, job.dataset.nrows() as isize) as usize);
            start..end
        };
        let all = within(first, (S::F64_LANES - 1) * length + steps);
        for counts in &mut self.counts {
            counts.observations = counts.rows.like(0.0);
        }
        if !all.is_empty() {
            job.dataset.load(all.clone(), None, Check::InTheSums, &mut self.block)?;
        }
        for lane in 0..S::F64_LANES {
            let start = first + (lane * length) as isize;
            let rows = within(start, steps);
            if rows.is_empty() {
                continue;
            }
            let (step, rows) = (
                (rows.start as isize - start) as usize,
                rows.start - all.start..rows.end - all.start,
            );
            for (counts, &weight) in
                self.counts[step..].iter_mut().zip(&self.block.high.column(0)[rows.clone()])
            {
                counts.observations.lanes_mut()[lane] = weight;
            }
            for j in 0..width {
                let cells = self.values[step * width..]
                    .chunks_exact_mut(width)
                    .zip(&self.block.high.column(j + 1)[rows.clone()]);
                cells.for_each(|(row, &value)| row[j].hi.lanes_mut()[lane] = value);
                if self.block.is_exact() {
                    let cells = self.values[step * width..]
                        .chunks_exact_mut(width)
                        .zip(&self.block.low.column(j + 1)[rows.clone()]);
                    cells.for_each(|(row, &value)| row[j].lo.lanes_mut()[lane] = value);
                }
            }
        }

        let (kind, root_scale) =
            (job.setup.shape.weight_kind, times_power_of_two(1.0, job.setup.root_unit.exponent()));
        for counts in &mut self.counts {
            let (given, scale) = (counts.observations, counts.rows.like(root_scale));
            let weight = if kind == Some(WeightKind::Sigmas) {
                let root = scale.exact() / given.exact();
                (root * root).gated(given)
            } else {
                (given * scale * scale).exact()
            };
            *counts = Counts::of_row(
                weight,
                if kind == Some(WeightKind::Counts) { given } else { given.like(1.0) },
                given.like(0.0),
            );
        }
        Ok(())
    }
}
