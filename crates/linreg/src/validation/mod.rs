//! How well a model predicts rows that it has not seen.

mod bias_variance;
mod bootstrap;
mod folds;
mod held_out;
mod learning;
mod score;

use linreg_core::{DesignMatrix, Engine, Frame, Result, Table, Target, map_if_worthwhile};

pub use self::bias_variance::{BiasVariance, KnownTruth};
pub use self::bootstrap::Bootstrap;
pub use self::folds::Folds;
pub(crate) use self::held_out::HeldOut;
pub use self::learning::LearningCurve;
pub use self::score::{Curve, Score};
use crate::model::Job;
use crate::solve::Summary;
use crate::{Estimator, Model, limits};

impl<E: Estimator> Model<E> {
    /// The mean squared error on each fold of this model fitted to the others.
    ///
    /// The basis is learnt once, from all rows. Everything else is learnt from the training
    /// folds alone: the scales of a penalty, and a λ that the model chooses. If the model needs
    /// only a summary, the rows are summed once, a fold at a time.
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
            let errors = map_folds(job, folds, self.needs_rows(), |training, held_out| {
                let fit = self.estimator.fit(training)?.swap_remove(0);
                Ok(held_out.error(0, &fit.design().exponents, &fit.estimate))
            })?;
            Ok(Score::of_folds(&errors))
        })
    }

    fn needs_rows(&self) -> bool {
        self.estimator.needs_rows() || self.options.method != crate::Method::Auto
    }
}

/// Calls `work` with the training data and the held-out data of each fold.
pub(crate) fn map_folds<T: Send>(
    job: &Job<'_>,
    folds: &Folds,
    needs_rows: bool,
    work: impl Fn(&Job<'_>, &HeldOut<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (table, engine) = (job.rows("cross-validation")?, job.engine());
    let parts = folds.parts(table.usable_rows()?, job.source_rows)?;
    let (width, is_wide) = (table.ncols() + 1, job.wide_rows().is_some());
    let cycles = width.saturating_mul(table.nrows() + 1000 * parts.len());
    let mut summaries = Vec::new();
    if !is_wide {
        limits::check_summaries(parts.len(), width)?;
        let summarise = |rows: &Vec<usize>| Summary::of_batch(&table.pick(rows), engine);
        let each = map_if_worthwhile(parts.iter().collect(), cycles, summarise);
        summaries =
            each.into_iter().collect::<Result<_>>().map_err(|error| first_fault(table, error))?;
    }
    let (before, after) =
        (running(summaries.iter(), engine), running(summaries.iter().rev(), engine));

    let fold = |k: usize| {
        let held_out = match summaries.get(k) {
            Some(summary) => HeldOut::summarised(summary, engine),
            None => HeldOut::of(&table.pick(&parts[k]), engine)?,
        };
        if is_wide || needs_rows {
            let rows = folds.training_rows(&parts, k);
            return work(&job.on_rows(table.pick(&rows)), &held_out);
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
        work(&job.on_summary(training), &held_out)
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
fn first_fault(table: &Table<'_>, found: crate::Error) -> crate::Error {
    Frame::ranges(table).err().unwrap_or(found)
}
