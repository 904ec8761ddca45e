//! Gaussian-process regression, after Bishop's section 6.4.

pub mod kernel;
mod marginal;
#[cfg(feature = "serde")]
mod saved;
mod tuning;

use std::fmt;

use linreg_core::Operand::{Plain, Transposed as Turned};
use linreg_core::{
    Backend, DesignMatrix, Error, Matrix, MatrixView, Missing, Result, Solve, Target, Transposed,
    WeightKind, dot, map_each, times_power_of_two,
};

use self::marginal::{Marginal, Points};
use crate::bayes::NoiseKind;
use crate::kernel::Kernel;
use crate::model::Reading;
use crate::{Noise, Predictive, check, limits};

/// The most rows that a [`GaussianProcess`] takes. They need about 1 GB while it tunes.
pub const MAX_PROCESS_ROWS: usize = 10_000;

/// A Gaussian process with Gaussian noise. It takes O(N³) time and O(N²) memory.
///
/// By default it has a free constant mean, and the kernel's parameters and the noise maximise
/// the evidence, climbing from the parameters given.
///
/// ```
/// use linreg::{GaussianProcess, kernel::Matern52};
///
/// let x: Vec<f64> = (0..40).map(|i| f64::from(i) / 6.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.05 * (97.0 * x).sin()).collect();
/// let fit = GaussianProcess::new(Matern52::new(1.0, 1.0)).fit(&x, &y)?;
/// let (low, high) = fit.predictive(&[1.5])?[0].interval(0.95)?;
/// assert!(low < 1.5_f64.sin() && 1.5_f64.sin() < high);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GaussianProcess<K> {
    kernel: K,
    noise: Noise,
    tunes_kernel: bool,
    intercept: bool,
    most_steps: usize,
    reading: Reading,
}

impl<K: Kernel> GaussianProcess<K> {
    /// A process with this kernel, whose parameters should be of the data's order of magnitude.
    pub fn new(kernel: K) -> Self {
        Self {
            kernel,
            noise: Noise::default(),
            tunes_kernel: true,
            intercept: true,
            most_steps: 500,
            reading: Reading::default(),
        }
    }

    /// Fixes the noise, with [`Noise::precision`].
    pub fn noise(self, noise: Noise) -> Self {
        Self { noise, ..self }
    }

    /// Whether to tune the kernel's parameters, as is the default, or to keep them.
    pub fn tune(self, tunes_kernel: bool) -> Self {
        Self { tunes_kernel, ..self }
    }

    /// Whether to add a constant with a flat prior, as is the default. Otherwise the mean is zero.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// The most evaluations of the evidence that tuning may take; 500 by default.
    pub fn max_steps(self, most_steps: usize) -> Self {
        Self { most_steps, ..self }
    }

    /// See [`Model::missing`](crate::Model::missing).
    pub fn missing(mut self, missing: Missing) -> Self {
        self.reading.missing = missing;
        self
    }

    /// See [`Model::backend`](crate::Model::backend).
    pub fn backend(mut self, backend: impl Into<Backend>) -> Self {
        self.reading.engine.backend = backend.into();
        self
    }

    /// Conditions on `y`, which may be [`Weighted`](crate::Weighted), at the rows of `x`.
    ///
    /// # Errors
    ///
    /// For bad input, as [`Ols`](crate::Ols) does; past [`MAX_PROCESS_ROWS`]; for a parameter
    /// that is not positive; if the covariance is numerically singular; or if tuning does not
    /// converge.
    pub fn fit<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<ProcessFit<K>> {
        let x = x.lend("x")?;
        let x = x.view();
        let y = y.lend_target()?;
        let table = self.reading.table(x)?.with_targets(y.view().single()?, &[0])?;
        if x.nrows() > MAX_PROCESS_ROWS {
            let what = "rows to a Gaussian process (for more, give Bayesian a basis such as basis::Gaussian)";
            return Err(Error::TooLarge {
                argument: "x",
                what,
                found: x.nrows(),
                limit: MAX_PROCESS_ROWS,
            });
        }
        limits::check_result(x.nrows(), x.ncols())?;
        table.check_columns()?;
        crate::pieces::refuse_sampling(table.weight_kind())?;
        self.noise.check()?;
        for (row, value) in self.kernel.parameters().into_iter().enumerate() {
            check::positive("", value).map_err(|_| Error::BadEntry {
                argument: "kernel parameters",
                row,
                column: 0,
                value,
                expected: "a positive, finite number",
            })?;
        }
        let noise_variance = match self
            .noise
            .given(table.weight_kind() == Some(WeightKind::Sigmas))?
        {
            NoiseKind::Known(beta) => Some(1.0 / beta),
            NoiseKind::ByEvidence => None,
            _ => {
                return Err(Error::Unsuitable {
                    argument: "noise",
                    problem: "of a Gaussian process must be Noise::precision, or left to the evidence",
                });
            }
        };

        let checked = Transposed::new(&table)?;
        let roots = checked
            .roots
            .iter()
            .map(|root| times_power_of_two(root.hi, -checked.root_exponent))
            .collect();
        let points = Points::new(
            table.copy_rows(&checked, 0),
            roots,
            checked.tally,
            self.intercept,
            self.reading.engine.backend.clone(),
        );
        let marginal = tuning::maximise(
            &points,
            &self.kernel,
            self.tunes_kernel,
            noise_variance,
            self.most_steps,
        )?;
        let weight_kind = table.weight_kind();
        Ok(ProcessFit { points, marginal, weight_kind, reading: self.reading.for_columns(&x) })
    }
}

/// A fitted [`GaussianProcess`]. It keeps the rows.
#[derive(Clone, Debug)]
pub struct ProcessFit<K> {
    points: Points,
    marginal: Marginal<K>,
    weight_kind: Option<WeightKind>,
    reading: Reading,
}

impl<K: Kernel> ProcessFit<K> {
    /// The kernel, with its tuned parameters.
    pub fn kernel(&self) -> &K {
        &self.marginal.kernel
    }

    /// The noise precision.
    pub fn beta(&self) -> f64 {
        1.0 / self.marginal.noise_variance
    }

    /// ln p(y | x), with the function and a free constant integrated out.
    pub fn log_evidence(&self) -> f64 {
        self.marginal.log_evidence
    }

    /// The posterior mean at each row of `x`, or NaN for a row that is dropped.
    ///
    /// # Errors
    ///
    /// As for [`Fit::predict`](crate::Fit::predict).
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        self.map_rows(
            x.lend("x")?.view(),
            |_, covariances| covariances.columns().map(|column| self.mean(column)).collect(),
            |&mean| mean,
            f64::NAN,
        )
    }

    /// The distribution of a new observation at each row of `x`.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        let noise = Predictive::of_noise(
            self.marginal.noise_variance.sqrt(),
            f64::INFINITY,
            self.weight_kind,
        );
        let each = |rows: &Matrix, covariances: &Matrix| {
            let whitened = self.marginal.factor.solve(Solve::Transposed, covariances);
            let predictive = |(k, row): (usize, &[f64])| {
                let explained = whitened.column(k);
                let variance = self.kernel().value(row, row) - dot(explained, explained)
                    + self.marginal.level_doubt(explained).powi(2);
                Predictive {
                    mean: self.mean(covariances.column(k)),
                    model_scale: variance.max(0.0).sqrt(),
                    ..noise
                }
            };
            rows.columns().enumerate().map(predictive).collect()
        };
        self.map_rows(
            x.lend("x")?.view(),
            each,
            Predictive::mean,
            Predictive { mean: f64::NAN, model_scale: f64::NAN, ..noise },
        )
    }

    /// The joint covariance of the function at the rows of `x`, without the noise.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or if the result has more than 2²⁸ entries.
    pub fn mean_covariance<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Matrix> {
        let x_loan = x.lend("x")?;
        let view = x_loan.view();
        limits::check_result(view.nrows(), view.nrows().max(self.points.len()))?;
        let (means, rows) = (
            self.predict(x)?,
            rows_of(
                self.reading.table_of_width(view, self.points.row(0).len())?.x(),
                0..view.nrows(),
            ),
        );
        let whitened = self.marginal.factor.solve(Solve::Transposed, &self.covariances(&rows));
        let explained = self.reading.engine.backend.product(Turned(&whitened), Plain(&whitened));
        let doubts: Vec<f64> =
            whitened.columns().map(|column| self.marginal.level_doubt(column)).collect();
        Ok(Matrix::from_fn(means.len(), means.len(), |i, j| match (means[i] + means[j]).is_nan() {
            true => f64::NAN,
            false => {
                self.kernel().value(rows.column(i), rows.column(j)) - explained[(i, j)]
                    + doubts[i] * doubts[j]
            }
        }))
    }

    fn mean(&self, covariances: &[f64]) -> f64 {
        self.marginal.level + dot(covariances, &self.marginal.duals)
    }

    /// Of the weighted fitted rows with each of `rows`, which are stored as columns.
    fn covariances(&self, rows: &Matrix) -> Matrix {
        Matrix::from_fn(self.points.len(), rows.ncols(), |i, k| {
            self.points.roots[i] * self.kernel().value(self.points.row(i), rows.column(k))
        })
    }

    /// Checks `x`, and collects what `work(rows, covariances)` returns for each block of it.
    fn map_rows<T: Send + Copy>(
        &self,
        x: MatrixView<'_>,
        work: impl Fn(&Matrix, &Matrix) -> Vec<T> + Sync,
        mean: fn(&T) -> f64,
        dropped: T,
    ) -> Result<Vec<T>> {
        const BLOCK: usize = 128;
        let table = self.reading.table_of_width(x, self.points.row(0).len())?;
        limits::check_result(x.nrows(), 1)?;
        let blocks = map_each((0..x.nrows()).step_by(BLOCK).collect(), |first| {
            let rows = rows_of(table.x(), first..x.nrows().min(first + BLOCK));
            work(&rows, &self.covariances(&rows))
        });
        let vet = |(row, result): (usize, T)| {
            Ok(if table.vet(row, mean(&result), "the prediction for row")?.is_nan() {
                dropped
            } else {
                result
            })
        };
        blocks.into_iter().flatten().enumerate().map(vet).collect()
    }
}

/// Some rows of `x`, a column each.
fn rows_of(x: MatrixView<'_>, rows: std::ops::Range<usize>) -> Matrix {
    Matrix::from_fn(x.ncols(), rows.len(), |j, i| x.get(rows.start + i, j).unwrap_or(f64::NAN))
}

impl<K: Kernel> fmt::Display for ProcessFit<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Gaussian process on {} rows: {:?}", self.points.len(), self.kernel())?;
        write!(f, "β {:.5e}, log evidence {:.3}", self.beta(), self.log_evidence())
    }
}
