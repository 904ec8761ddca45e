//! How well a model predicts rows that it has not seen.

mod bias_variance;
mod bootstrap;
mod folds;
mod held_out;
mod learning;
mod score;

use linreg_core::{
    Dataset, DesignMatrix, Engine, Error, Result, Scaling, Target, map_if_worthwhile,
};

pub use self::bias_variance::{BiasVariance, KnownTruth};
pub use self::bootstrap::Bootstrap;
pub use self::folds::Folds;
use self::held_out::HeldOut;
pub use self::learning::LearningCurve;
pub use self::score::{Curve, Score};
use crate::limits;
use crate::model::{Estimator, Job, Model};
use crate::solve::{Method, Summary};

impl<E: Estimator> Model<E> {
    /// The mean squared error on each fold of this model fitted to the others.
    ///
    /// Each fold's error is that of a real refit: knots, the scales of a penalty and a λ that the
    /// model chooses all come from the training rows. Only the levels of categories come from all
    /// rows, and a row that its fit cannot predict, for want of its level or cell, is not scored.
    /// If the model needs only a summary and learns no knots, the rows are summed once.
    ///
    /// ```
    /// use linreg::{Folds, Ols, basis::Polynomial};
    ///
    /// let x: Vec<f64> = (0..30).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| x * x + (7.0 * x).sin()).collect();
    /// let score = |degree| Ols::new().basis(Polynomial::new(degree)).cross_validate(&x, &y, &Folds::shuffled(5, 1));
    /// assert!(score(2)?.error < score(1)?.error);
    /// # Ok::<(), linreg::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), or if there are more folds than usable rows or groups.
    pub fn cross_validate<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        folds: &Folds,
    ) -> Result<Score> {
        self.with_job((x.lend("x")?.view(), y.lend_target()?.view()), |job| {
            let errors = map_folds(job, folds, self.refit(job), |training, held_out, rows| {
                let fit = self.estimator.fit(training)?.swap_remove(0);
                let error = |held_out: &HeldOut<'_>| held_out.error(0, &fit.design().exponents, &fit.estimate);
                Ok(match fit.determined_rows(rows)? {
                    None => Some(error(held_out)),
                    Some(some) if some.is_empty() => None,
                    Some(some) => Some(error(&HeldOut::of(&rows.pick(&some), job.engine())?)),
                })
            })?;
            let errors: Vec<_> = errors.into_iter().flatten().collect();
            if errors.is_empty() {
                let problem = "hold out only rows whose level or cell no training row has; choose other folds, or penalise the levels";
                return Err(Error::Unsuitable { argument: "the folds", problem });
            }
            Ok(Score::of_folds(&errors))
        })
    }

    fn refit(&self, job: &Job<'_>) -> Refit {
        if job.options.unlearnt.is_some() {
            Refit::WithBasis
        } else if self.estimator.needs_rows() || self.options.method != Method::Auto {
            Refit::FromRows
        } else {
            Refit::FromSummary
        }
    }
}

/// What a fit to some of the rows needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refit {
    FromSummary,
    FromRows,
    /// The rows, from which the basis is learnt again.
    WithBasis,
}

/// Calls `work` with the training data of each fold, and its held-out data as sums and as rows.
pub(crate) fn map_folds<T: Send>(
    job: &Job<'_>,
    folds: &Folds,
    refit: Refit,
    work: impl Fn(&Job<'_>, &HeldOut<'_>, &Dataset<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (table, engine) = (job.rows("cross-validation")?, job.engine());
    let parts = folds.parts(table.usable_rows()?, job.source_rows, table.missing())?;
    let (width, is_wide) = (table.ncols() + 1, job.wide_rows().is_some());
    let cycles = width.saturating_mul(table.nrows() + 1000 * parts.len());
    let mut summaries = Vec::new();
    if !is_wide && refit != Refit::WithBasis {
        limits::check_summaries(parts.len(), width)?;
        let summarise = |rows: &Vec<usize>| Summary::of_batch(&table.pick(rows), engine);
        let each = map_if_worthwhile(parts.iter().collect(), cycles, summarise);
        summaries =
            each.into_iter().collect::<Result<_>>().map_err(|error| first_fault(table, error))?;
    }
    let (before, after) =
        (running(summaries.iter(), engine), running(summaries.iter().rev(), engine));

    let fold = |k: usize| {
        if refit == Refit::WithBasis {
            let rows = folds.training_rows(&parts, k);
            let relearnt = job.options.relearnt(&table.pick(&rows))?;
            let options = relearnt.as_ref().unwrap_or(job.options);
            let held_out = table.pick(&parts[k]).with_basis(options.reading.basis.as_deref());
            return work(
                &job.on_rows_with(options, table.pick(&rows)),
                &HeldOut::of(&held_out, engine)?,
                &held_out,
            );
        }
        let tested = &table.pick(&parts[k]);
        let held_out = match summaries.get(k) {
            Some(summary) => HeldOut::summarised(summary, engine),
            None => HeldOut::of(tested, engine)?,
        };
        if is_wide || refit == Refit::FromRows {
            let rows = folds.training_rows(&parts, k);
            return work(&job.on_rows(table.pick(&rows)), &held_out, tested);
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
    let results = map_if_worthwhile(folds.tested(parts.len()).collect(), cycles, fold);
    results.into_iter().collect::<Result<_>>().map_err(|error| first_fault(table, error))
}

/// The first summary, the first two merged, and so on.
fn running<'a>(summaries: impl Iterator<Item = &'a Summary>, engine: &Engine) -> Vec<Summary> {
    let mut merged: Vec<Summary> = Vec::new();
    for summary in summaries {
        merged.push(
            merged.last().map_or_else(|| summary.clone(), |last| last.merged(summary, engine)),
        );
    }
    merged
}

/// A fold meets bad cells out of order.
fn first_fault(table: &Dataset<'_>, found: Error) -> Error {
    Scaling::ranges(table).err().unwrap_or(found)
}
