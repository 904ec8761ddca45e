//! One window, fed a row at a time.
//!
//! A window of fixed length keeps its rows in a ring buffer, and a lap is one trip round it. The
//! window merges this lap's running sums with a suffix of the last lap, summed when that lap ended.

use linreg_core::{Error, Result};
use pulp::Scalar;

use super::fitter::Fitter;
use super::sums::{Counts, WindowSums};
use super::{GeneralSolver, LARGEST, Span, WindowSetup};
use crate::data::Dataset;
use crate::num::{Dd, Double, Single};
use crate::simd::{Block, dispatch};
use crate::summary::ScaledSums;

/// Suffix sums are stored once in this many rows, and those between are computed on demand.
const STRIDE: usize = 32;

/// A moving window fed a row at a time. It allocates only when made, or if columns may be aliased.
#[derive(Clone, Debug)]
pub struct OnlineWindow {
    setup: WindowSetup,
    pushed: u64,
    /// The ring buffer, which holds each row's weight and then its values.
    ring: Vec<Double<Scalar>>,
    newest: WindowSums<Scalar>,
    /// The last lap's suffix sums from each multiple of `STRIDE`. The final entry is empty.
    checkpoints: Vec<WindowSums<Scalar>>,
    /// The last lap's suffix sums from each row of one stride, and `pushed` at that stride's start.
    filled: (Vec<WindowSums<Scalar>>, Option<u64>),
    window: WindowSums<Scalar>,
    fitter: Fitter<Scalar>,
    is_fitted: bool,
    block: Block,
    row: Vec<Double<Scalar>>,
}

impl OnlineWindow {
    /// An empty window, for one target.
    pub fn new(setup: WindowSetup) -> Self {
        let (empty, zero) = (
            WindowSums::new(Scalar, setup.width(), setup.has_intercept),
            Double::splat(Scalar, Dd::ZERO),
        );
        let length = if let Span::Last(length) = setup.span { length } else { 0 };
        Self {
            pushed: 0,
            ring: vec![zero; length * (setup.width() + 1)],
            newest: empty.clone(),
            checkpoints: vec![empty.clone(); length.div_ceil(STRIDE) + 1],
            filled: (vec![empty.clone(); length.min(STRIDE)], None),
            window: empty,
            fitter: Fitter::new(Scalar, &setup),
            is_fitted: false,
            block: Block::new(setup.isa, 1, setup.width() + 1, true),
            row: vec![zero; setup.width() + 1],
            setup,
        }
    }

    /// Roughly how many `f64` a window with this `setup` would hold.
    pub fn size(setup: &WindowSetup) -> usize {
        let length = if let Span::Last(length) = setup.span { length } else { 0 };
        let states = (length / STRIDE + length.min(STRIDE) + 4)
            .saturating_mul(WindowSums::<Scalar>::numbers(setup.width()));
        length.saturating_mul(2 * setup.width() + 2).saturating_add(states)
    }

    /// The number of rows so far.
    pub fn pushed(&self) -> u64 {
        self.pushed
    }

    /// Reads a dataset's only row. Returns `false` if the row is dropped for a missing value.
    fn read(&mut self, dataset: &Dataset<'_>) -> Result<bool> {
        dataset.read(0..1, 0..dataset.ncols(), None, &mut self.block);
        let mut is_plain = dataset.features() > 0;
        for (j, value) in self.row.iter_mut().enumerate().take(dataset.ncols() + 1).skip(1) {
            *value = Double::splat(Scalar, self.block.get(0, j));
            is_plain &= value.lane(0).hi.abs() <= LARGEST;
        }
        let largest = || {
            self.row[1..=dataset.ncols()].iter().map(|value| value.lane(0).hi.abs()).sum::<f64>()
        };
        Ok(is_plain
            || !dataset
                .check_row(
                    0,
                    if largest() <= LARGEST { 0.0 } else { f64::INFINITY },
                    "a value of row",
                )?
                .is_nan())
    }

    /// Adds a dataset's only row. `weight` is a precision: zero, or within a factor 10¹⁰⁰ of 1.
    ///
    /// # Errors
    ///
    /// Names a cell that the dataset's rules refuse. The window is then unchanged.
    pub fn push(&mut self, dataset: &Dataset<'_>, weight: f64) -> Result<()> {
        match self.read(dataset)? {
            true => self.row[0] = Double::splat(Scalar, Dd::from(weight)),
            false => self.row.fill(Double::splat(Scalar, Dd::ZERO)),
        }
        self.is_fitted = false;
        dispatch!(self.setup.isa, |_| {
            match self.setup.span {
                Span::Fading(1.0) => {}
                Span::Fading(factor) => self.newest.forget(Double::splat(Scalar, Dd::from(factor))),
                Span::Last(_) => {
                    let start = self.position() * self.row.len();
                    self.ring[start..][..self.row.len()].copy_from_slice(&self.row);
                }
            }
            add(&mut self.newest, &self.row);
        });
        self.pushed += 1;
        if !self.ring.is_empty() && self.position() == 0 {
            self.sum_last_lap();
        }
        Ok(())
    }

    /// Where in the ring the next row goes.
    fn position(&self) -> usize {
        (self.pushed % (self.ring.len() / self.row.len()).max(1) as u64) as usize
    }

    /// Stores the suffix sums of the last lap's remaining rows in `checkpoints`, and empties `newest`.
    fn sum_last_lap(&mut self) {
        let (position, nothing) = (self.position(), self.checkpoints.len() - 1);
        self.newest.copy_from(&self.checkpoints[nothing]);
        dispatch!(self.setup.isa, |_| for (index, row) in
            self.ring.chunks(self.row.len()).enumerate().skip(position).rev()
        {
            add(&mut self.newest, row);
            if index % STRIDE == 0 {
                self.checkpoints[index / STRIDE].copy_from(&self.newest);
            }
        });
        self.newest.copy_from(&self.checkpoints[nothing]);
    }

    /// Merges the sums of the current window. Returns whether it has enough rows for a fit.
    fn assemble(&mut self) -> bool {
        let (position, length) = (self.position(), self.ring.len() / self.row.len());
        dispatch!(self.setup.isa, |_| if length == 0 || self.pushed < length as u64 {
            self.window.copy_from(&self.newest);
        } else {
            let (first, (states, start)) = (position - position % STRIDE, &mut self.filled);
            if start.replace(self.pushed - (position - first) as u64) != *start {
                self.window.copy_from(&self.checkpoints[first / STRIDE + 1]);
                for index in (position..length.min(first + STRIDE)).rev() {
                    add(&mut self.window, &self.ring[index * self.row.len()..][..self.row.len()]);
                    states[index - first].copy_from(&self.window);
                }
            }
            self.window.copy_from(&states[position - first]);
            self.window.merge(&self.newest);
        });
        self.window.counts.is_ready(0, self.pushed, &self.setup)
    }

    /// The window's sums, if it has enough rows.
    pub fn sums(&mut self) -> Option<ScaledSums> {
        self.assemble().then(|| self.window.sums(0, 0))
    }

    /// The prediction at the one row of a dataset of features, or NaN if that row is dropped.
    /// `None` if the window has too few rows.
    ///
    /// # Errors
    ///
    /// Names a cell that the dataset's rules refuse, or says that the prediction overflows.
    pub fn predict(
        &mut self,
        dataset: &Dataset<'_>,
        solve: GeneralSolver<'_>,
    ) -> Result<Option<f64>> {
        if !self.is_fitted {
            if !self.assemble() {
                return Ok(None);
            }
            dispatch!(self.setup.isa, |_| self.fitter.fit(&self.window, &self.setup));
            if self.fitter.is_doubtful(0) {
                self.fitter.replace(0, &self.window, &self.setup, solve)?;
            }
            self.is_fitted = true;
        }
        if !self.read(dataset)? {
            return Ok(Some(f64::NAN));
        }
        match dispatch!(self.setup.isa, |_| self
            .fitter
            .predict(0, &self.row[1..=dataset.features()])
            .lanes()[0])
        {
            prediction if prediction.is_finite() => Ok(Some(prediction)),
            _ => Err(Error::Overflow { what: "the prediction for row", index: 0 }),
        }
    }

    /// The state to save beside `pushed`: the ring buffer, or the sums if there is no ring.
    pub fn numbers(&mut self) -> Vec<f64> {
        if self.ring.is_empty() {
            let mut numbers = vec![0.0; WindowSums::<Scalar>::numbers(self.setup.width())];
            self.newest.store(0, &mut numbers);
            return numbers;
        }
        self.ring.iter().flat_map(|value| [value.lane(0).hi, value.lane(0).lo]).collect()
    }

    /// Rebuilds a window from its [`numbers`](Self::numbers). `None` if the state is invalid.
    pub fn restored(setup: WindowSetup, pushed: u64, numbers: &[f64]) -> Option<Self> {
        let expected = match setup.span {
            Span::Last(length) => length.checked_mul(2 * setup.width() + 2)?,
            Span::Fading(_) => WindowSums::<Scalar>::numbers(setup.width()),
        };
        let mut running = (numbers.len() == expected
            && numbers.iter().all(|number| number.is_finite())
            && pushed < 1 << 63)
            .then(|| Self { pushed, ..Self::new(setup) })?;
        if running.ring.is_empty() {
            running.newest.load(0, numbers);
            return Some(running);
        }
        let values =
            numbers.as_chunks().0.iter().map(|&[hi, lo]| Double::splat(Scalar, Dd { hi, lo }));
        running.ring = values.collect();
        running.sum_last_lap();
        for row in running.ring.chunks(running.row.len()).take(running.position()) {
            add(&mut running.newest, row);
        }
        Some(running)
    }
}

/// Adds a row of the ring.
#[inline(always)]
fn add(state: &mut WindowSums<Scalar>, row: &[Double<Scalar>]) {
    let weight = row[0].lane(0).hi;
    let log = if weight == 0.0 || weight == 1.0 { 0.0 } else { weight.ln() };
    state.push(
        &Counts::of_row(row[0], Single::splat(Scalar, 1.0), Single::splat(Scalar, log)),
        &row[1..],
    );
}
