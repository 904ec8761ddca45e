//! Least squares on a window, a row at a time.

use std::sync::{Mutex, MutexGuard, PoisonError};

use linreg_core::{Error, MatrixView, Missing, Result, Target, WeightKind};
use linreg_engine::data::{Dataset, Shape};
use linreg_engine::num::Unit;
use linreg_engine::window::{OnlineWindow, WindowSetup};

use super::window::{self, Window};
use crate::fit::Options;
use crate::models::{Ols, OlsFit};
use crate::{check, limits};

/// A least-squares fit that follows a stream. At every step it is as accurate as a fresh fit of the
/// rows in its [`Window`].
///
/// ```
/// use linreg::{Ols, Window};
///
/// let mut online = Ols::new().online(1, Window::half_life(50.0))?;
/// online.push(&[0.0], 1.0)?;
/// assert_eq!(online.predict_row(&[2.0]), None);
/// online.push(&[1.0], 3.0)?;
/// assert_eq!(online.predict_row(&[2.0]), Some(5.0));
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Debug)]
pub struct Online {
    pub(crate) options: Options,
    pub(crate) window: Window,
    pub(crate) setup: WindowSetup,
    pub(crate) is_weighted: bool,
    /// The window's state, behind a lock because predicting solves on demand in its scratch space.
    pub(crate) running: Mutex<OnlineWindow>,
}

impl Clone for Online {
    fn clone(&self) -> Self {
        let running = Mutex::new(self.running().clone());
        Self { options: self.options.clone(), setup: self.setup.clone(), running, ..*self }
    }
}

impl Ols {
    /// Starts an online least-squares fit, to which rows of `ncols` numbers are pushed one by one.
    ///
    /// # Errors
    ///
    /// For a bad option or window, a basis that must learn from data, a robust covariance or a
    /// named method.
    pub fn online(&self, ncols: usize, window: Window) -> Result<Online> {
        self.check_windowed()?;
        let options = self.options.without_rows(ncols)?;
        let setup = Online::setup(&options, window)?;
        let running = Mutex::new(OnlineWindow::new(setup.clone()));
        Ok(Online { options, window, setup, is_weighted: false, running })
    }
}

fn dataset<'a>(options: &'a Options, row: &'a [f64]) -> Result<Dataset<'a>> {
    options.new_dataset(MatrixView::row_major(row, 1, row.len())?)
}

impl Online {
    pub(crate) fn setup(options: &Options, window: Window) -> Result<WindowSetup> {
        let setup = window.setup(options, Shape::of_doubles(1, options.features()), Unit::ONE)?;
        limits::check_result(OnlineWindow::size(&setup), 1).map(|()| setup)
    }

    pub(crate) fn running(&self) -> MutexGuard<'_, OnlineWindow> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a row, in O(M²) time on average whatever the window's length. It does not allocate,
    /// unless the basis does, as `Terms` and closures of a whole row do.
    ///
    /// # Errors
    ///
    /// For a row of another length, an infinity, a NaN that is not dropped, or a value beyond
    /// 10³⁰⁰. The fit is then unchanged.
    pub fn push(&mut self, row: &[f64], target: f64) -> Result<()> {
        self.push_weighted(row, target, 1.0)
    }

    /// Adds a row with this precision weight, as `push` does with a weight of 1.
    ///
    /// # Errors
    ///
    /// As for [`push`](Self::push), or unless the weight is zero or from 10⁻¹⁰⁰ to 10¹⁰⁰.
    pub fn push_weighted(&mut self, row: &[f64], target: f64, weight: f64) -> Result<()> {
        let weight = if weight.is_nan() && self.options.missing == Missing::Drop {
            0.0
        } else {
            weight + 0.0
        };
        check::that(
            weight == 0.0 || (1e-100..=1e100).contains(&weight),
            "weight",
            weight,
            "zero, or a number from 1e-100 to 1e100",
        )?;
        let target = [target];
        let target = target.lend_target()?;
        let dataset = dataset(&self.options, row)?.with_targets(target.view(), &[0])?;
        self.running.get_mut().unwrap_or_else(PoisonError::into_inner).push(&dataset, weight)?;
        self.is_weighted |= weight != 1.0 && weight != 0.0;
        Ok(())
    }

    /// The prediction at a row, or `None` if there is no fit yet or
    /// [`try_predict_row`](Self::try_predict_row) would fail.
    pub fn predict_row(&self, row: &[f64]) -> Option<f64> {
        self.try_predict_row(row).ok().flatten()
    }

    /// The prediction at a row, or `None` if there is no fit yet or the row is dropped. The first
    /// call after a push takes O(M³) time.
    ///
    /// # Errors
    ///
    /// As for [`Fit::predict`](crate::Fit::predict).
    pub fn try_predict_row(&self, row: &[f64]) -> Result<Option<f64>> {
        let solve = |sums| window::lines(&self.options, self.setup.shape.clone(), sums);
        let dataset = dataset(&self.options, row)?;
        let Some(prediction) = self.running().predict(&dataset, &solve)? else { return Ok(None) };
        let mut prediction = [prediction];
        dataset.add_offsets(&mut prediction)?;
        Ok(Some(prediction[0]).filter(|prediction| !prediction.is_nan()))
    }

    /// The whole fit of the window, with its coefficients, tests and intervals.
    ///
    /// # Errors
    ///
    /// If the window has too few rows yet, or a coefficient is beyond the range of `f64`.
    pub fn fit(&self) -> Result<OlsFit> {
        let sums = self.running().sums().ok_or(Error::Unsuitable {
            argument: "the window",
            problem: "has too few rows for a fit",
        })?;
        let shape = Shape {
            nrows: sums.tally.rows,
            weight_kind: self.is_weighted.then_some(WeightKind::Precision),
            ..self.setup.shape.clone()
        };
        Ok(window::fits(&self.options, shape, sums)?.swap_remove(0))
    }

    /// The number of rows pushed so far.
    pub fn rows_pushed(&self) -> u64 {
        self.running().pushed()
    }

    /// The window that the fit was started with.
    pub fn window(&self) -> Window {
        self.window
    }
}
