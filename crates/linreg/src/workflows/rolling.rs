//! Least squares on every window of a dataset.

use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, MatrixView, Observed, Result, Target};
use linreg_engine::num::Unit;
use linreg_engine::source::Scaling;
use linreg_engine::window::{LARGEST, MOST_TARGETS, RollingResults, roll, working_numbers};

use super::window::{self, Window};
use crate::models::Ols;
use crate::{check, limits};

/// The fit of the window that ends at each row. Each is as accurate as a fresh fit of its rows.
///
/// Every method gives `None` for a row that has no fit yet, or is past the end.
#[derive(Clone, Debug)]
pub struct Rolling {
    records: Arc<RollingResults>,
    target: usize,
    names: Arc<[String]>,
    /// The offset of each row, if there is one.
    offsets: Option<Arc<[f64]>>,
}

impl Ols {
    /// Fits the window that ends at each row, in time that does not depend on the window's length.
    ///
    /// ```
    /// use linreg::{Ols, Window};
    ///
    /// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 2.0, 5.0, 4.0]);
    /// let rolling = Ols::new().fit_rolling(&x, &y, Window::last(3))?;
    /// assert_eq!(rolling.coefficients(1), None);
    /// assert_eq!(rolling.coefficients(2), Some(&[1.5, 0.5][..]));
    /// assert_eq!(rolling.forecast(3), Some(3.0));
    /// # Ok::<(), linreg::Error>(())
    /// ```
    ///
    /// A basis learns its knots or levels from all of `x`.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit); for a bad window; for values beyond about 10³⁰⁰; or for a robust
    /// covariance, a named method or sampling weights.
    pub fn fit_rolling<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        window: Window,
    ) -> Result<Rolling> {
        Ok(self
            .roll_views(x.lend("x")?.view(), y.lend_target()?.view().single()?, window)?
            .swap_remove(0))
    }

    /// Fits the rolling windows of each column of `targets`, sharing the work on `x`.
    ///
    /// # Errors
    ///
    /// As for [`fit_rolling`](Self::fit_rolling).
    pub fn fit_rolling_many<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        targets: &(impl Target<B> + ?Sized),
        window: Window,
    ) -> Result<Vec<Rolling>> {
        self.roll_views(x.lend("x")?.view(), targets.lend_target()?.view(), window)
    }

    fn roll_views(
        &self,
        x: MatrixView<'_>,
        observed: Observed<'_>,
        window: Window,
    ) -> Result<Vec<Rolling>> {
        self.check_windowed()?;
        self.for_each_pass(x, observed, |job| {
            let (dataset, options) = (job.rows("a window")?, job.options);
            check::not_sampling(dataset.weight_kind())?;
            let first = dataset.with_some_targets(0..dataset.targets().min(MOST_TARGETS));
            let working =
                working_numbers(dataset.nrows(), &window.setup(options, first.shape(), Unit::ONE)?);
            limits::check_copy(
                dataset.nrows(),
                working + observed.y().ncols() * RollingResults::length(dataset.features() + 1),
            )?;
            let scaling = Scaling::survey(dataset)?;
            let size = |j: usize| (scaling.shift(j).abs() + 1.0) * scaling.unit(j);
            if let Some(index) = (0..dataset.ncols()).find(|&j| size(j) > LARGEST) {
                return Err(Error::Overflow { what: "a window's sum over column", index });
            }

            let names: Arc<[String]> = options.coefficient_names(dataset.features()).into();

            let offsets = dataset.offsets(0..dataset.nrows()).map(Arc::from);
            let mut all = Vec::new();
            for first in (0..dataset.targets()).step_by(MOST_TARGETS) {
                let dataset =
                    dataset.with_some_targets(first..dataset.targets().min(first + MOST_TARGETS));
                let setup = window.setup(options, dataset.shape(), scaling.root_unit())?;
                let records = Arc::new(roll(&dataset, &setup, &|sums| {
                    window::lines(options, setup.shape.clone(), sums)
                })?);
                all.extend((0..dataset.targets()).map(|target| Rolling {
                    records: Arc::clone(&records),
                    target,
                    names: Arc::clone(&names),
                    offsets: offsets.clone(),
                }));
            }
            Ok(all)
        })
    }
}

impl Rolling {
    /// The number of rows of `x`.
    pub fn nrows(&self) -> usize {
        self.records.numbers.len()
            / (self.records.targets * RollingResults::length(self.records.size))
    }

    /// The name of each coefficient.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The intercept, if there is one, and the slopes of the window that ends at this row.
    pub fn coefficients(&self, row: usize) -> Option<&[f64]> {
        Some(&self.record(row)?[..self.records.size])
    }

    /// The classical standard errors of the coefficients of the window that ends at this row.
    pub fn std_errors(&self, row: usize) -> Option<&[f64]> {
        Some(&self.record(row)?[self.records.size..][..self.records.size])
    }

    /// The R² of the window that ends at this row.
    pub fn r_squared(&self, row: usize) -> Option<f64> {
        Some(self.record(row)?[2 * self.records.size])
    }

    /// The number of observations in the window that ends at this row; effective, if weights decay.
    pub fn nobs(&self, row: usize) -> Option<f64> {
        Some(self.record(row)?[2 * self.records.size + 1])
    }

    /// The one-step-ahead prediction of this row, from the window that ends at the row before. It
    /// is `None` if that window has no fit, or if this row's `x` is incomplete.
    pub fn forecast(&self, row: usize) -> Option<f64> {
        let offset = self.offsets.as_ref().map_or(Some(&0.0), |offsets| offsets.get(row))?;
        let forecast = self.record(row.checked_sub(1)?)?[2 * self.records.size + 2] + offset;
        (row < self.nrows() && forecast.is_finite()).then_some(forecast)
    }

    fn record(&self, row: usize) -> Option<&[f64]> {
        let RollingResults { numbers, size, targets } = &*self.records;
        let record = numbers
            .chunks_exact(RollingResults::length(*size))
            .nth(row.checked_mul(*targets)?.checked_add(self.target)?)?;
        (!record[0].is_nan()).then_some(record)
    }
}
