//! Gives each fold its training data and its held-out data.

use linreg_core::{Error, Result};
use linreg_engine::data::Dataset;
use linreg_engine::dense::Engine;
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::solve::Summary;

use super::folds::Folds;
use super::held_out::HeldOut;
use crate::fit::Job;
use crate::limits;

/// What a fit to some of the rows needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refit {
    FromSummary,
    FromRows,
    /// The fit needs the rows, and learns its basis again from them.
    WithBasis,
}

/// Calls `work` with the training rows of each fold and its held-out rows, under a basis that is
/// learnt again from the training rows.
pub(crate) fn map_row_folds<T: Send>(
    job: &Job<'_>,
    folds: &Folds,
    work: impl Fn(&Job<'_>, &Dataset<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let dataset = job.rows("cross-validation")?;
    let parts = folds.parts(dataset.usable_rows()?, job.source_rows, dataset.missing())?;
    map_tested(dataset, folds, parts.len(), |k| {
        let rows = folds.training_rows(&parts, k);
        let relearnt = job.options.relearnt(&dataset.pick(&rows))?;
        let options = relearnt.as_ref().unwrap_or(job.options);
        let held_out = dataset.pick(&parts[k]).with_basis(options.basis.as_deref());
        work(&job.on_rows_with(options, dataset.pick(&rows)), &held_out)
    })
}

/// Roughly the cost of summing a dataset in so many `parts`.
fn cycles(dataset: &Dataset<'_>, parts: usize) -> usize {
    (dataset.ncols() + 1).saturating_mul(dataset.nrows() + 1000 * parts)
}

fn map_tested<T: Send>(
    dataset: &Dataset<'_>,
    folds: &Folds,
    parts: usize,
    fold: impl Fn(usize) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    let results = map_if_worthwhile(folds.tested(parts).collect(), cycles(dataset, parts), fold);
    results.into_iter().collect::<Result<_>>().map_err(|error| first_fault(dataset, error))
}

/// Calls `work` with the training data of each fold, and its held-out data as sums and as rows.
pub(crate) fn map_folds<T: Send>(
    job: &Job<'_>,
    folds: &Folds,
    refit: Refit,
    work: impl Fn(&Job<'_>, &HeldOut<'_>, &Dataset<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (dataset, engine) = (job.rows("cross-validation")?, job.engine());
    if refit == Refit::WithBasis {
        return map_row_folds(job, folds, |training, rows| {
            work(training, &HeldOut::of(rows, engine)?, rows)
        });
    }
    let parts = folds.parts(dataset.usable_rows()?, job.source_rows, dataset.missing())?;
    let (width, is_wide) = (dataset.ncols() + 1, job.wide_rows().is_some());
    let mut summaries = Vec::new();
    if !is_wide {
        limits::check_summaries(parts.len(), width)?;
        let summarise = |rows: &Vec<usize>| Summary::of_batch(&dataset.pick(rows), engine);
        let each =
            map_if_worthwhile(parts.iter().collect(), cycles(dataset, parts.len()), summarise);
        summaries =
            each.into_iter().collect::<Result<_>>().map_err(|error| first_fault(dataset, error))?;
    }
    let (before, after) =
        (running(summaries.iter(), engine), running(summaries.iter().rev(), engine));

    let fold = |k: usize| {
        let tested = &dataset.pick(&parts[k]);
        let held_out = match summaries.get(k) {
            Some(summary) => HeldOut::summarised(summary, engine),
            None => HeldOut::of(tested, engine)?,
        };
        if is_wide || refit == Refit::FromRows {
            let rows = folds.training_rows(&parts, k);
            return work(&job.on_rows(dataset.pick(&rows)), &held_out, tested);
        }
        let later = (parts.len() - 1 - k)
            .checked_sub(1)
            .filter(|_| !folds.is_forward())
            .map(|count| &after[count]);
        let training = match (k.checked_sub(1).map(|last| &before[last]), later) {
            (Some(earlier), Some(later)) => &earlier.merged(later, engine),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => unreachable!("there are at least two parts"),
        };
        work(&job.on_summary(training), &held_out, tested)
    };
    map_tested(dataset, folds, parts.len(), fold)
}

/// The cumulative merges: the first summary, the first two merged, and so on.
fn running<'a>(summaries: impl Iterator<Item = &'a Summary>, engine: &Engine) -> Vec<Summary> {
    let mut merged: Vec<Summary> = Vec::new();
    for summary in summaries {
        merged.push(
            merged.last().map_or_else(|| summary.clone(), |last| last.merged(summary, engine)),
        );
    }
    merged
}

/// The error for the dataset's first bad cell, or else `found`. Folds meet bad cells out of order.
pub(crate) fn first_fault(dataset: &Dataset<'_>, found: Error) -> Error {
    dataset.ranges().err().unwrap_or(found)
}
