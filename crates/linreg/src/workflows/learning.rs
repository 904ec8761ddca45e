//! Training and test error as the rows grow in number.

use linreg_core::{DesignMatrix, Error, Result, Target};
use linreg_engine::solve::{Summary, is_wide};

use crate::fit::{Estimator, Model};
use crate::resample::{HeldOut, Refit};
use crate::{check, limits};

/// Mean squared errors, weighted if the targets are, of fits to more and more rows. For an
/// [`MEstimator`](crate::MEstimator), they are its mean losses.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LearningCurve {
    /// The number of rows of each fit, counting any that were dropped.
    pub sizes: Vec<usize>,
    /// The mean squared error of each fit on its own training rows.
    pub training_errors: Vec<f64>,
    /// The mean squared error of each fit on the test data.
    pub test_errors: Vec<f64>,
}

impl<E: Estimator> Model<E> {
    /// Fits the first n rows for each n of the increasing `sizes`, and scores each fit on its own
    /// rows and on the test data. Shuffle the rows first if their order means something.
    ///
    /// Each fit learns its own knots, but has the levels of all of `x`. If the model needs only
    /// sufficient statistics and learns no knots, each row is summed once.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), or unless `sizes` are positive, increasing and within the rows.
    pub fn learning_curve<A, B, C, D>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        x_test: &(impl DesignMatrix<C> + ?Sized),
        y_test: &(impl Target<D> + ?Sized),
        sizes: &[usize],
    ) -> Result<LearningCurve> {
        let (x_test, y_test) = (x_test.lend("x_test")?, y_test.lend_target()?);
        let (x_test, y_test) = (x_test.view(), y_test.view().single()?);
        self.with_job(x.lend("x")?.view(), y.lend_target()?.view(), |job| {
            let (dataset, engine) = (job.rows("a learning curve")?, job.engine());
            for (&before, &size) in [0].iter().chain(sizes).zip(sizes) {
                check::count(
                    "a size",
                    size,
                    before + 1..=job.source_rows,
                    "above the one before and within the rows of x",
                )?;
            }
            let test = job.options.new_dataset(x_test)?.with_targets(y_test, &[0])?;
            test.check_columns()?;
            let summed_test = || {
                limits::check_fit(test.nrows(), test.features(), true, 1)?;
                HeldOut::of(&test, engine)
            };
            let held_out = (!self.is_scored_by_rows()).then(summed_test).transpose()?;

            let (mut curve, mut so_far, mut summed) =
                (LearningCurve::default(), None::<Summary>, 0);
            for &size in sizes {
                // A size counts the rows that were dropped for lacking an id too.
                let kept = size - job.dropped.partition_point(|&row| row < size);
                if kept == 0 {
                    return Err(Error::NoUsableRows { nrows: size, target: 0 });
                }
                let first = dataset.slice(0..kept);
                let relearnt = job.options.relearnt(&first)?;
                let options = relearnt.as_ref().unwrap_or(job.options);
                let fit =
                    if self.refit(job) != Refit::FromSummary || is_wide(kept, dataset.features()) {
                        self.estimator.fit_one(&job.on_rows_with(options, first))?
                    } else {
                        let more = match kept > summed {
                            true => Summary::of_batch(&dataset.slice(summed..kept), engine),
                            false => Err(dataset.no_usable_rows()),
                        };
                        let summary = match (more, so_far.take()) {
                            (Ok(more), Some(earlier)) => earlier.merged(&more, engine),
                            (Err(Error::NoUsableRows { .. }), Some(earlier)) => earlier,
                            (more, _) => more?,
                        };
                        summed = kept;
                        self.estimator.fit_one(&job.on_summary(so_far.insert(summary)))?
                    };

                let held_out = held_out.as_ref().filter(|_| relearnt.is_none());
                let (estimate, sample) = (fit.estimate(), fit.sample());
                let training_error = match self.estimator.loss() {
                    Some(_) => self.misfit(&fit, None, &first)?.rms.powi(2),
                    None => estimate.rss / sample.weight.hi * estimate.unit().squared(),
                };
                curve.sizes.push(size);
                curve.training_errors.push(training_error);
                curve.test_errors.push(self.misfit(&fit, held_out, &test)?.rms.powi(2));
            }
            Ok(curve)
        })
    }
}
