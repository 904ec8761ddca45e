//! Cross-validation: how well a model predicts rows that it has not seen.

use linreg_core::{DesignMatrix, Error, Result, Target};
use linreg_engine::data::Dataset;
use linreg_engine::solve::Method;

use crate::fit::{Estimator, Fit, Job, Model};
use crate::models::{GaussianProcess, Kernel};
use crate::resample::{Folds, HeldOut, Misfit, Refit, Score, map_folds, map_row_folds};

impl<E: Estimator> Model<E> {
    /// Cross-validates the model: each fold's mean squared error under a fit to the training folds.
    /// An [`MEstimator`](crate::MEstimator) is scored by the mean of its own loss, and a model
    /// with a [`Family`](crate::Family) by its mean deviance.
    ///
    /// Each fold's error is that of a real refit: knots, the scales of a penalty and a λ that the
    /// model chooses all come from the training rows. Only the levels of categories come from all
    /// rows. A held-out row is not scored if training lacks its level or combination of levels.
    /// If the model needs only sufficient statistics and learns no knots, the rows are summed once.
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
        self.with_job(x.lend("x")?.view(), y.lend_target()?.view(), |job| {
            let error = |training: &Job<'_>, held_out: Option<&HeldOut<'_>>, rows: &Dataset<'_>| {
                self.error_on(&self.estimator.fit_one(training)?, held_out, rows)
            };
            let errors = match self.is_scored_by_rows() {
                true => map_row_folds(job, folds, |training, rows| error(training, None, rows))?,
                false => map_folds(job, folds, self.refit(job), |training, sums, rows| {
                    error(training, Some(sums), rows)
                })?,
            };
            let errors: Vec<_> = errors.into_iter().flatten().collect();
            if errors.is_empty() {
                let problem = "hold out only rows whose level or cell no training row has; choose \
                               other folds, or penalise the levels";
                return Err(Error::Unsuitable { argument: "the folds", problem });
            }
            Ok(Score::of_folds(&errors))
        })
    }

    /// The error of `fit` on those held-out `rows` that it can predict, if there are any.
    fn error_on(
        &self,
        fit: &Fit<E::Details>,
        held_out: Option<&HeldOut<'_>>,
        rows: &Dataset<'_>,
    ) -> Result<Option<Misfit>> {
        let rows = &rows.with_basis(fit.options().basis.as_deref());
        let determined = fit.predictor.determined_rows(rows)?;
        let rows = match &determined {
            Some(some) if some.is_empty() => return Ok(None),
            Some(some) => &rows.pick(some),
            None => rows,
        };
        self.misfit(fit, held_out.filter(|_| determined.is_none()), rows).map(Some)
    }

    /// The model's own loss on `rows`, or else the squared error, from any sums of them in `held_out`.
    pub(super) fn misfit(
        &self,
        fit: &Fit<E::Details>,
        held_out: Option<&HeldOut<'_>>,
        rows: &Dataset<'_>,
    ) -> Result<Misfit> {
        let rows = &rows.with_basis(fit.options().basis.as_deref());
        if let Some(family) = fit.options().family {
            let linear = fit.predictor.form().predict(rows)?;
            return Misfit::of(rows, &linear, |target, linear| {
                family.held_out_deviance(target, linear)
            });
        }
        let Some(loss) = self.estimator.loss() else {
            let error =
                |sums: &HeldOut<'_>| sums.error(0, |j| fit.sample().unit(j), fit.estimate());
            return held_out.map_or_else(
                || Ok(error(&HeldOut::of(rows, fit.engine())?)),
                |sums| Ok(error(sums)),
            );
        };
        let predictions = fit.predictor.form().predict(rows)?;
        Misfit::of(rows, &predictions, |target, prediction| loss.at(target, prediction).value)
    }

    /// Whether the error of a fit needs the held-out rows, and not only their sums.
    pub(super) fn is_scored_by_rows(&self) -> bool {
        self.estimator.loss().is_some() || self.options.family.is_some()
    }

    pub(super) fn refit(&self, job: &Job<'_>) -> Refit {
        if job.options.unlearnt.is_some() {
            Refit::WithBasis
        } else if self.estimator.needs_rows()
            || self.options.family.is_some()
            || self.options.method != Method::Auto
        {
            Refit::FromRows
        } else {
            Refit::FromSummary
        }
    }
}

impl<K: Kernel> GaussianProcess<K> {
    /// Cross-validates the process: each fold's mean squared error, after refitting and retuning.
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
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        let dataset = self.options.dataset(x.view())?.with_targets(y.view().single()?, &[0])?;
        // Every fold has the levels of all rows, so that a rare one can be predicted.
        let mut process = self.clone();
        if self.options.basis.is_some() {
            process.options = self.options.learnt(&dataset, 1)?;
        }
        let dataset = dataset.with_basis(process.options.basis.as_deref());
        dataset.check_columns()?;
        dataset.ranges()?;
        let parts = folds.parts(dataset.usable_rows()?, dataset.nrows(), dataset.missing())?;
        let error = |k: usize| {
            let fit = process.fit_dataset(&dataset.pick(&folds.training_rows(&parts, k)))?;
            let tested = dataset.pick(&parts[k]);
            Misfit::of(&tested, &fit.predict(&tested.x())?, |target, prediction| {
                (target - prediction).powi(2)
            })
        };
        Ok(Score::of_folds(&folds.tested(parts.len()).map(error).collect::<Result<Vec<_>>>()?))
    }
}
