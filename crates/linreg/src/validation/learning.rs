//! Training and test error as the rows grow in number.

use linreg_core::{DesignMatrix, Error, Result, Target, times_power_of_two};

use super::HeldOut;
use crate::solve::{Summary, is_wide};
use crate::{Estimator, Model, check, limits};

/// Mean squared errors, weighted if the targets are, of fits to more and more rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LearningCurve {
    /// The number of rows of each fit, counting any that were dropped.
    pub sizes: Vec<usize>,
    /// On those rows.
    pub training_errors: Vec<f64>,
    /// On the test data.
    pub test_errors: Vec<f64>,
}

impl<E: Estimator> Model<E> {
    /// Fits the first n rows for each n of the increasing `sizes`, and scores each fit on its own
    /// rows and on the test data. Shuffle the rows first if their order means something.
    ///
    /// If the model needs only a summary, each row is summed once. The basis is learnt from all
    /// of `x`.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), or if a size is not above the one before and within the rows.
    pub fn learning_curve<A, B, C, D>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        x_test: &(impl DesignMatrix<C> + ?Sized),
        y_test: &(impl Target<D> + ?Sized),
        sizes: &[usize],
    ) -> Result<LearningCurve> {
        let (x_test, y_test) = (x_test.lend("x")?, y_test.lend_target()?);
        let (x_test, y_test) = (x_test.view(), y_test.view().single()?);
        self.with_job((x.lend("x")?.view(), y.lend_target()?.view()), |job| {
            let (table, engine) = (job.rows("a learning curve")?, job.engine());
            for (&before, &size) in [0].iter().chain(sizes).zip(sizes) {
                check::count(
                    "a size",
                    size,
                    before + 1..=table.nrows(),
                    "above the one before and within the rows of x",
                )?;
            }
            let test = job
                .options
                .reading
                .table_of_width(x_test, job.options.inputs)?
                .with_targets(y_test, &[0])?;
            limits::check(test.nrows(), test.features(), true, 1)?;
            test.check_columns()?;
            let held_out = HeldOut::of(&test, engine)?;

            let (mut curve, mut so_far, mut summed) =
                (LearningCurve::default(), None::<Summary>, 0);
            for &size in sizes {
                let mut fits = if self.needs_rows() || is_wide(size, table.features()) {
                    self.estimator.fit(&job.on_rows(table.slice(0..size)))?
                } else {
                    let summary = match (
                        Summary::of_batch(&table.slice(summed..size), engine),
                        so_far.take(),
                    ) {
                        (Ok(more), Some(earlier)) => earlier.merged(&more, engine),
                        (Err(Error::NoUsableRows { .. }), Some(earlier)) => earlier,
                        (more, _) => more?,
                    };
                    summed = size;
                    self.estimator.fit(&job.on_summary(so_far.insert(summary)))?
                };
                let fit = fits.swap_remove(0);
                curve.sizes.push(size);
                curve.training_errors.push(times_power_of_two(
                    fit.estimate.rss / fit.design().weight.hi,
                    -2 * fit.estimate.exponent,
                ));
                curve
                    .test_errors
                    .push(held_out.error(0, &fit.design().exponents, &fit.estimate).rms.powi(2));
            }
            Ok(curve)
        })
    }
}
