//! How well a model predicts rows that it has not seen.

use linreg_core::{DesignMatrix, Error, Result, Target};
use linreg_engine::solve::Method;

use crate::fit::{Estimator, Job, Model};
use crate::resample::{Folds, HeldOut, Refit, Score, map_folds};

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
                let error = |held_out: &HeldOut<'_>| held_out.error(0, |j| fit.sample().unit(j), fit.estimate());
                Ok(match fit.predictor.determined_rows(rows)? {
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

    pub(super) fn refit(&self, job: &Job<'_>) -> Refit {
        if job.options.unlearnt.is_some() {
            Refit::WithBasis
        } else if self.estimator.needs_rows() || self.options.method != Method::Auto {
            Refit::FromRows
        } else {
            Refit::FromSummary
        }
    }
}
