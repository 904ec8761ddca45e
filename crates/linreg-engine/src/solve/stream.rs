//! Adds batches to a summary, on the route that all the rows so far need.
//!
//! Choosing a route costs more than summing a small batch. But the total only grows, so a choice
//! holds for later rows too, until they have added a set share to some column's sum of squares.
//! Until then, batches are summed in one scaling and simply added up.

use std::borrow::Cow;

use linreg_core::{Result, Route};

use super::routes::{Leniency, Pass, Verdict, judge};
use super::summary::{FEW_ROWS, Summary};
use super::{Intercept, Problem};
use crate::data::{Dataset, Shape};
use crate::dense::Engine;
use crate::num::{Dd, Tally};
use crate::pass::{CrossProducts, Rounding, Summation, Whitening};
use crate::source::Scaling;
use crate::summary::ScaledSums;

/// The share that batches may add to a sum of squares before the route is chosen again.
const GROWTH: f64 = 0.25;

/// The error margins of a stream. They are wide for errors that survive merging, because later rows
/// can raise κ or cancel the slopes, and earlier rows cannot be read again.
const LENIENCY: Leniency =
    Leniency { judged: 1.0 / (1.0 + GROWTH), statistics: 0.05, whitened: 0.1 };

#[derive(Clone, Debug)]
pub struct Stream {
    /// The summary of all rows except those still pending in `batches`.
    pub settled: Summary,
    pub batches: Option<PendingBatches>,
}

/// A chosen scaling and route, and the batches that have been summed under them.
#[derive(Clone, Debug)]
pub struct PendingBatches {
    pub scaling: Scaling,
    pub summation: BatchSummation,
    /// How much batches may still add to each diagonal entry of the Gram matrix, as it is summed.
    pub budgets: Vec<f64>,
    pub pending: Option<(CrossProducts, Tally, Shape)>,
}

#[derive(Clone, Debug)]
pub enum BatchSummation {
    /// Plain sums, with the relative error that they leave in any sum of squares of the total.
    Plain(f64),
    Whitened(Whitening),
    Extended,
}

fn squares(products: &CrossProducts) -> impl Iterator<Item = f64> {
    (0..products.width()).map(|j| products.column(j)[j].hi)
}

impl PendingBatches {
    fn on(total: &Summary, engine: &Engine) -> Self {
        let mut sums = total.sums.clone();
        sums.products.rounding = Rounding::of_plain_sums(sums.products.width());
        let problem = Problem::least_squares(Intercept::Free, engine);
        let mut sizes: Vec<f64> = squares(&sums.products).collect();
        let verdict =
            (sums.tally.rows > FEW_ROWS).then(|| judge(problem, &total.shape, &sums, LENIENCY));
        let (scaling, summation) = match verdict.unwrap_or(Verdict::Unresolved) {
            Verdict::Enough(attempt) => (
                sums.centred_scaling(),
                BatchSummation::Plain((1.0 + GROWTH) * attempt.errors.statistics),
            ),
            Verdict::Needs(Pass::Whitened(scaling, whitening)) => {
                sizes.clone_from(&whitening.squares);
                (scaling, BatchSummation::Whitened(whitening))
            }
            _ => (sums.centred_scaling(), BatchSummation::Extended),
        };
        Self {
            scaling,
            summation,
            budgets: sizes.iter().map(|squares| GROWTH * squares).collect(),
            pending: None,
        }
    }

    /// Adds a batch, or returns `None` if it exceeds a budget, as one with a bad cell always does.
    fn take(&mut self, dataset: &Dataset<'_>, engine: &Engine) -> Option<()> {
        let summation = match &self.summation {
            BatchSummation::Plain(_) => Summation::Plain,
            BatchSummation::Whitened(whitening) => Summation::Whitened(whitening),
            BatchSummation::Extended => Summation::Extended,
        };
        let (products, tally) = self.scaling.sum(dataset, summation, engine).ok()?;
        // A column that has been constant has no budget, and its new squares may have underflowed.
        let is_within = self
            .budgets
            .iter()
            .zip(squares(&products))
            .all(|(&budget, squares)| squares <= budget && budget > 0.0);
        (is_within && tally.rows > 0).then_some(())?;
        self.budgets
            .iter_mut()
            .zip(squares(&products))
            .for_each(|(budget, squares)| *budget -= squares);
        match &mut self.pending {
            None => self.pending = Some((products, tally, dataset.shape())),
            Some((sums, count, shape)) => {
                sums.add(&products, engine.isa);
                (*count, *shape) = (*count + tally, shape.merged(&dataset.shape()));
            }
        }
        Some(())
    }

    fn summary(&self, engine: &Engine) -> Option<Summary> {
        let (mut products, tally, shape) = self.pending.clone()?;
        let (route, stable_rounding) = match &self.summation {
            BatchSummation::Plain(energy) => {
                (Route::Plain, Rounding { energy: *energy, ..Rounding::default() })
            }
            BatchSummation::Extended => (Route::Extended, products.rounding),
            BatchSummation::Whitened(whitening) => {
                // The columns are orthogonal in the total, and these rows are a small part of that.
                whitening.undo(&mut products, 1.0 + GROWTH, engine);
                (Route::Whitened, products.rounding)
            }
        };
        Some(Summary::new(
            ScaledSums::new(self.scaling.clone(), tally, products),
            shape,
            route,
            stable_rounding,
        ))
    }
}

impl Stream {
    pub fn new(first: Summary) -> Self {
        Self { settled: first, batches: None }
    }

    /// The shape of the rows so far. Its row count omits pending batches, which `nrows` includes.
    pub fn shape(&self) -> &Shape {
        &self.settled.shape
    }

    /// The number of rows so far, usable or not.
    pub fn nrows(&self) -> usize {
        let pending = self.batches.as_ref().and_then(|batches| batches.pending.as_ref());
        self.settled.shape.nrows + pending.map_or(0, |(_, _, shape)| shape.nrows)
    }

    /// Roughly how many bytes the stream holds.
    pub fn size(&self) -> usize {
        let width = self.settled.sums.products.width();
        let triangle = size_of::<Dd>() * width * (width + 1) / 2 + 64 * width;
        let triangles = self.batches.as_ref().map_or(0, |batches| {
            usize::from(batches.pending.is_some())
                + 2 * usize::from(matches!(batches.summation, BatchSummation::Whitened(_)))
        });
        triangle * (1 + triangles)
    }

    pub fn tally(&self) -> Tally {
        let pending = self.batches.as_ref().and_then(|batches| batches.pending.as_ref());
        pending.map_or(self.settled.sums.tally, |(_, tally, _)| self.settled.sums.tally + *tally)
    }

    pub fn summary(&self, engine: &Engine) -> Cow<'_, Summary> {
        let pending = self.batches.as_ref().and_then(|batches| batches.summary(engine));
        pending.map_or(Cow::Borrowed(&self.settled), |pending| {
            Cow::Owned(self.settled.merged(&pending, engine))
        })
    }

    /// Adds a batch of rows. On an error, the stream is unchanged.
    pub fn add(&mut self, dataset: &Dataset<'_>, engine: &Engine) -> Result<()> {
        if self.batches.as_mut().and_then(|batches| batches.take(dataset, engine)).is_none() {
            self.settled =
                self.summary(engine).merged(&Summary::of_batch(dataset, engine)?, engine);
            let is_worth_judging = dataset.sparse().is_none()
                && self.settled.shape.nrows >= 5 * dataset.nrows().max(dataset.ncols())
                && squares(&self.settled.sums.products).all(|squares| squares > 0.0);
            self.batches = is_worth_judging.then(|| PendingBatches::on(&self.settled, engine));
        }
        Ok(())
    }

    pub fn merge(&mut self, other: &Self, engine: &Engine) {
        self.settled = self.settled.merged(&other.summary(engine), engine);
    }

    /// Adds `nrows` unusable rows to the row count.
    pub fn skip(&mut self, nrows: usize) {
        self.settled.shape.nrows += nrows;
    }

    pub fn forget(&mut self, factor: f64, engine: &Engine) {
        if let Cow::Owned(all) = self.summary(engine) {
            self.settled = all;
        }
        self.settled.sums.forget(factor, engine.isa);
        if let Some(batches) = &mut self.batches {
            batches.pending = None;
            batches.budgets.iter_mut().for_each(|budget| *budget *= factor);
        }
    }
}
