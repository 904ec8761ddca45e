//! Splits the expected squared loss into bias², variance and noise (Bishop, section 3.2).

use std::fmt::{self, Display, Formatter};

use linreg_core::{DesignMatrix, Error, Loan, Matrix, MatrixView, Result, Route, Target};
use linreg_engine::solve::{Intercept, Problem};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::fit::{Estimator, Job, Model};
use crate::text::number;
use crate::{check, limits};

/// The most targets that are fitted in one call.
const BATCH: usize = 64;

/// A bias–variance experiment: a true function and Gaussian noise, at fixed training and test rows.
///
/// ```
/// use linreg::{KnownTruth, Ols};
///
/// let x: Vec<f64> = (0..20).map(|i| f64::from(i) / 19.0).collect();
/// let truth = KnownTruth::new(&x, &x, |row| row[0] * row[0], 0.5)?;
/// let exact = truth.closed_form(&Ols::new())?;
/// assert!((exact.variance - 0.25 * 2.0 / 20.0).abs() < 1e-15); // σ²M/N
/// assert!((truth.simulate(&Ols::new(), 4000, 1)?.variance / exact.variance - 1.0).abs() < 0.1);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct KnownTruth<'a> {
    training: (Loan<'a>, Vec<f64>),
    test: (Loan<'a>, Vec<f64>),
    noise: f64,
}

/// The parts of the expected squared loss, each averaged over the test rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BiasVariance {
    /// The squared gap between the true function and the mean prediction.
    pub bias_squared: f64,
    /// The variance of the prediction over training sets.
    pub variance: f64,
    /// The variance of the noise.
    pub noise: f64,
    /// The mean prediction at each test row.
    pub mean_predictions: Vec<f64>,
}

impl BiasVariance {
    /// The expected squared loss: bias² + variance + noise.
    pub fn expected_loss(&self) -> f64 {
        self.bias_squared + self.variance + self.noise
    }
}

impl Display for BiasVariance {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [loss, bias, variance, noise] =
            [self.expected_loss(), self.bias_squared, self.variance, self.noise]
                .map(|part| number(part, 4));
        write!(f, "expected loss {loss} = bias² {bias} + variance {variance} + noise {noise}")
    }
}

/// A running mean and sum of squared deviations, after Welford.
#[derive(Clone, Copy, Default)]
pub(super) struct Welford {
    pub count: f64,
    pub mean: f64,
    squares: f64,
}

impl Welford {
    pub fn add(&mut self, value: f64) {
        let step = value - self.mean;
        self.count += 1.0;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
    }

    pub fn variance(&self) -> f64 {
        self.squares / (self.count - 1.0)
    }
}

impl<'a> KnownTruth<'a> {
    /// An experiment whose true value at a row is `function`, with standard deviation `noise`.
    ///
    /// # Errors
    ///
    /// If either matrix is ragged, or `noise` is negative or not finite.
    pub fn new<A, B>(
        x: &'a (impl DesignMatrix<A> + ?Sized),
        x_test: &'a (impl DesignMatrix<B> + ?Sized),
        function: impl Fn(&[f64]) -> f64,
        noise: f64,
    ) -> Result<Self> {
        let (x_loan, x_test_loan) = (x.lend("x")?, x_test.lend("x_test")?);
        let (training, test) = (x_loan.view(), x_test_loan.view());
        let test = training.names().map_or(test, |names| test.in_order(names));
        check::length("a row of x_test", test.ncols(), training.ncols(), "like a row of x")?;
        let values = |x: MatrixView<'_>| -> Result<Vec<f64>> {
            limits::check_result(x.nrows(), 1)?;
            if (0..x.ncols()).any(|j| x.is_text(j)) {
                let problem = "holds text, which a function of numbers cannot see; use \
                               KnownTruth::with_values";
                return Err(Error::Unsuitable { argument: "x", problem });
            }
            let row = |i: usize| (0..x.ncols()).filter_map(|j| x.get(i, j)).collect::<Vec<_>>();
            Ok((0..x.nrows()).map(|i| function(&row(i))).collect())
        };
        Self::with_values((x, values(training)?), (x_test, values(test)?), noise)
    }

    /// An experiment from the training rows and the test rows, each paired with their true values.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), or if there is not one value for each row.
    pub fn with_values<A, B>(
        training: (&'a (impl DesignMatrix<A> + ?Sized), Vec<f64>),
        test: (&'a (impl DesignMatrix<B> + ?Sized), Vec<f64>),
        noise: f64,
    ) -> Result<Self> {
        check::not_negative("noise", noise)?;
        let (training, test) =
            ((training.0.lend("x")?, training.1), (test.0.lend("x_test")?, test.1));
        for (x, values) in [&training, &test] {
            check::length("the true values", values.len(), x.view().nrows(), "one for each row")?;
        }
        Ok(Self { training, test, noise })
    }

    /// Estimates bias and variance from `datasets` noisy fits. Bias² is corrected for their number.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit`] and [`Fit::predict`](crate::Fit::predict), or for fewer than two
    /// data sets.
    pub fn simulate<E: Estimator>(
        &self,
        model: &Model<E>,
        datasets: usize,
        seed: u64,
    ) -> Result<BiasVariance> {
        self.simulate_batches(datasets, seed, |targets| self.predictions(model, targets))
    }

    /// Estimates bias and variance by simulation, for any learner: `predict` is given noisy
    /// training targets, and returns its prediction at each test row.
    ///
    /// # Errors
    ///
    /// Any error from `predict`, or if it does not give one prediction for each test row.
    pub fn simulate_with(
        &self,
        datasets: usize,
        seed: u64,
        mut predict: impl FnMut(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<BiasVariance> {
        self.simulate_batches(datasets, seed, |targets| {
            targets.columns().map(&mut predict).collect()
        })
    }

    fn simulate_batches(
        &self,
        datasets: usize,
        seed: u64,
        mut predict: impl FnMut(&Matrix) -> Result<Vec<Vec<f64>>>,
    ) -> Result<BiasVariance> {
        check::count("datasets", datasets, 2..=limits::MAX_REPEATS, "to measure a spread")?;
        let (truth, mut rng) = (&self.training.1, Xoshiro256PlusPlus::seed_from_u64(seed));
        let (mut rows, batch) = (vec![Welford::default(); self.test.1.len()], self.batch());
        for first in (0..datasets).step_by(batch) {
            let noisy = |i: usize, _| truth[i] + self.noise * rng.sample::<f64, _>(StandardNormal);
            for predictions in
                predict(&Matrix::from_fn(truth.len(), batch.min(datasets - first), noisy))?
            {
                check::length(
                    "the predictions",
                    predictions.len(),
                    rows.len(),
                    "one for each test row",
                )?;
                for (index, (row, prediction)) in rows.iter_mut().zip(predictions).enumerate() {
                    // A row that is dropped is NaN every time.
                    if prediction.is_infinite()
                        || (row.count > 0.0 && prediction.is_nan() != row.mean.is_nan())
                    {
                        let value = if prediction.is_finite() { f64::NAN } else { prediction };
                        return Err(Error::NotFinite {
                            argument: "the predictions",
                            row: index,
                            column: 0,
                            value,
                        });
                    }
                    row.add(prediction);
                }
            }
        }
        let (means, variances) = rows.iter().map(|row| (row.mean, row.variance())).unzip();
        let parts = self.average(means, variances)?;
        Ok(BiasVariance {
            bias_squared: (parts.bias_squared - parts.variance / datasets as f64).max(0.0),
            ..parts
        })
    }

    /// The exact bias and variance of a linear smoother: least squares, ridge at a given λ,
    /// principal components, or a posterior whose α and β are given.
    ///
    /// The mean prediction is the fit to the true values. The variance is σ²‖k(x)‖², where k is
    /// the equivalent kernel. It is computed as the sum of the squared responses to an orthonormal
    /// basis of the design matrix's columns.
    ///
    /// # Errors
    ///
    /// As for [`simulate`](Self::simulate), or if the model is not linear in its targets.
    pub fn closed_form<E: Estimator>(&self, model: &Model<E>) -> Result<BiasVariance> {
        if !model.estimator.is_linear() || model.options.family.is_some() {
            let problem = "is not linear in its targets, so its bias and variance have no closed \
                           form; use simulate";
            return Err(Error::Unsuitable { argument: "the model", problem });
        }
        let (x, truth) = (self.training.0.view(), &self.training.1);
        let basis = model.with_job(x, truth.lend_target()?.view(), orthonormal_columns)?;
        // A prior mean adds a constant to every response.
        let mut known =
            self.predictions(model, &Matrix::from_fn(truth.len(), 2, |i, k| truth[i] * k as f64))?;
        let (means, constants) = (known.swap_remove(1), &known[0]);
        let mut variances = vec![0.0; means.len()];
        for first in (0..basis.ncols()).step_by(self.batch()) {
            let count = self.batch().min(basis.ncols() - first);
            let targets = Matrix::from_fn(truth.len(), count, |i, k| {
                0.0 * truth[i] + self.noise * basis[(i, first + k)]
            });
            for responses in self.predictions(model, &targets)? {
                let changes =
                    responses.iter().zip(constants).map(|(response, constant)| response - constant);
                variances
                    .iter_mut()
                    .zip(changes)
                    .for_each(|(variance, change)| *variance += change * change);
            }
        }
        self.average(means, variances)
    }

    fn batch(&self) -> usize {
        ((1 << 24) / self.training.1.len().max(self.test.1.len()).max(1)).clamp(1, BATCH)
    }

    fn predictions<E: Estimator>(
        &self,
        model: &Model<E>,
        targets: &Matrix,
    ) -> Result<Vec<Vec<f64>>> {
        model
            .fit_many(&self.training.0.view(), targets)?
            .iter()
            .map(|fit| fit.predict(&self.test.0.view()))
            .collect()
    }

    /// Averages bias² and variance over the test rows that were not dropped.
    fn average(&self, mean_predictions: Vec<f64>, variances: Vec<f64>) -> Result<BiasVariance> {
        let (mut bias, mut variance) = (Welford::default(), Welford::default());
        for (row, (mean, &value)) in mean_predictions
            .iter()
            .zip(&self.test.1)
            .enumerate()
            .filter(|(_, (mean, _))| !mean.is_nan())
        {
            if !value.is_finite() {
                return Err(Error::NotFinite {
                    argument: "the true test values",
                    row,
                    column: 0,
                    value,
                });
            }
            bias.add((mean - value).powi(2));
            variance.add(variances[row]);
        }
        if bias.count == 0.0 {
            return Err(Error::NoUsableRows { nrows: variances.len(), target: 0 });
        }
        Ok(BiasVariance {
            bias_squared: bias.mean,
            variance: variance.mean,
            noise: self.noise * self.noise,
            mean_predictions,
        })
    }
}

/// Orthonormal columns that span the ones and the features, with a row for each source row.
fn orthonormal_columns(job: &Job<'_>) -> Result<Matrix> {
    let dataset = job.rows("the closed form")?;
    let among_all_rows = |columns: Matrix| {
        let mut all = Matrix::zeros(job.source_rows, columns.ncols());
        for (k, column) in columns.columns().enumerate() {
            column
                .iter()
                .enumerate()
                .for_each(|(i, &value)| all[(dataset.x().source_row(i), k)] = value);
        }
        all
    };
    if job.wide_rows().is_some() {
        return Ok(among_all_rows(Matrix::identity(dataset.nrows())));
    }
    limits::check_copy(dataset.nrows(), dataset.ncols())?;
    let problem = Problem::least_squares(Intercept::Free, job.engine());
    let solution = job.summary()?.solve(problem, Some(dataset))?;
    let directions = solution.factorization.directions();
    let mut projection = solution.factorization.projection(&directions, &solution.estimates[0]);
    projection.extended = solution.factorization.sample.route == Route::Extended;
    Ok(among_all_rows(projection.collect(dataset, job.engine(), directions.ncols())?.0))
}
