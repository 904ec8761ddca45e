//! Weighted sums over the rows of a dataset and their predictions.

use linreg_core::{Error, Result};
use linreg_engine::data::Dataset;
use linreg_engine::num::Unit;
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::simd::InstructionSet;

use super::loss::{Loss, LossRows, RowLosses};

/// The rows of a dataset with one target, and a prediction for each. A row with a NaN is not used.
#[derive(Clone, Copy)]
pub(crate) struct Predicted<'a> {
    pub dataset: &'a Dataset<'a>,
    pub predictions: &'a [f64],
    /// The unit of the square roots of the weights.
    pub root_unit: Unit,
}

/// Some consecutive [`Predicted`] rows.
pub(crate) struct Run<'a> {
    /// The index of the first row in the dataset.
    pub first: usize,
    /// The precisions in their unit, or zero for a row that is not used.
    pub weights: Vec<f64>,
    pub targets: Vec<f64>,
    pub predictions: &'a [f64],
    isa: InstructionSet,
}

impl Run<'_> {
    pub fn losses(&self, loss: &dyn Loss) -> RowLosses {
        self.losses_at(loss, self.predictions)
    }

    /// The losses of the run's targets at other predictions.
    pub fn losses_at(&self, loss: &dyn Loss, predictions: &[f64]) -> RowLosses {
        loss.at_each(LossRows {
            targets: &self.targets,
            predictions,
            wants_values: true,
            isa: self.isa,
        })
    }

    /// The weighted sum of `term` of each used row's index in the run.
    #[inline(always)]
    pub fn sum(&self, term: impl Fn(usize) -> f64) -> f64 {
        let mut terms = vec![0.0; self.weights.len()];
        self.isa.run(
            #[inline(always)]
            || {
                for (i, (out, &weight)) in terms.iter_mut().zip(&self.weights).enumerate() {
                    *out = if weight > 0.0 { term(i) } else { 0.0 };
                }
            },
        );
        self.isa.dot(&terms, &self.weights)
    }
}

impl<'a> Predicted<'a> {
    /// The rows, with their weights in a unit near the largest.
    pub fn new(dataset: &'a Dataset<'a>, predictions: &'a [f64]) -> Self {
        let heaviest = (0..dataset.nrows()).map(|row| dataset.root_weight(row)).fold(0.0, f64::max);
        Self { dataset, predictions, root_unit: Unit::near(heaviest) }
    }

    /// The results of `work` on each run of rows, in order.
    pub fn map<T: Send>(&self, work: impl Fn(Run<'_>) -> T + Sync) -> Vec<T> {
        const RUN: usize = 4096;
        let (nrows, isa) = (self.predictions.len(), self.dataset.isa);
        let of_run = |first: usize| {
            let rows = first..nrows.min(first + RUN);
            let predictions = &self.predictions[rows.clone()];
            let [targets, mut weights] = self.dataset.targets_and_precisions(rows, self.root_unit);
            for ((weight, target), prediction) in weights.iter_mut().zip(&targets).zip(predictions)
            {
                *weight =
                    if (*weight > 0.0) & !(target + prediction).is_nan() { *weight } else { 0.0 };
            }
            work(Run { first, weights, targets, predictions, isa })
        };
        map_if_worthwhile((0..nrows).step_by(RUN).collect(), 20 * nrows, of_run)
    }

    /// Adds up the `sums` of each run.
    pub fn sums<const N: usize>(&self, sums: impl Fn(&Run<'_>) -> [f64; N] + Sync) -> [f64; N] {
        let add = |total: [f64; N], own: [f64; N]| std::array::from_fn(|k| total[k] + own[k]);
        self.map(|run| sums(&run)).into_iter().fold([0.0; N], add)
    }

    /// The weighted sums of the losses, of the sizes of their slopes, and of their curvatures.
    pub fn loss_totals(&self, loss: &dyn Loss) -> [f64; 3] {
        self.sums(|run| {
            let RowLosses { values, slopes, curvatures } = &run.losses(loss);
            [run.sum(|i| values[i]), run.sum(|i| slopes[i].abs()), run.sum(|i| curvatures[i])]
        })
    }

    /// Fails at the first used row whose target the loss does not take.
    pub fn check_targets(
        &self,
        check: impl Fn(f64) -> Result<(), &'static str> + Sync,
    ) -> Result<()> {
        let column = self.dataset.first_target_column();
        let of_run = |run: Run<'_>| {
            let mut used =
                (run.first..).zip(run.targets).zip(run.weights).filter(|own| own.1 > 0.0);
            used.try_for_each(|((row, value), _)| {
                check(value).map_err(|expected| {
                    let row = self.dataset.x().source_row(row);
                    Error::BadEntry { argument: "y", row, column, value, expected }
                })
            })
        };
        self.map(of_run).into_iter().collect()
    }
}

/// A prediction of zero for each usable row, and NaN for the others. The cells must be valid.
pub(crate) fn zero_predictions(dataset: &Dataset<'_>, usable_count: usize) -> Result<Vec<f64>> {
    if usable_count == dataset.nrows() {
        return Ok(vec![0.0; usable_count]);
    }
    let usable = dataset.usable_rows()?;
    let mut usable = usable.iter().peekable();
    let prediction = |row: usize| match usable.next_if_eq(&&dataset.x().source_row(row)) {
        Some(_) => 0.0,
        None => f64::NAN,
    };
    Ok((0..dataset.nrows()).map(prediction).collect())
}
