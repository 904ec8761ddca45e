//! A fitted Gaussian process, and its predictions.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use linreg_core::{DesignMatrix, Error, Matrix, MatrixView, Result, WeightKind};
use linreg_engine::parallel::map_each;

use super::forecast::Forecast;
use super::hyperparameter_draws::{self, Chain};
use super::kernel::Kernel;
use super::marginal::Marginal;
use super::points::Points;
use super::tuning::Search;
use crate::basis::formula::Formula;
use crate::distribution::Predictive;
use crate::fit::Options;
use crate::limits;
use crate::text::{self, number, printable};

/// A fitted [`GaussianProcess`](crate::GaussianProcess). It keeps a copy of the training rows.
#[derive(Clone, Debug)]
pub struct ProcessFit<K> {
    pub(crate) points: Points,
    pub(crate) marginal: Marginal<K>,
    /// The noise variance, including the jitter, which acts as noise.
    pub(crate) noise_variance: f64,
    pub(crate) weight_kind: Option<WeightKind>,
    pub(crate) options: Options,
    /// The indices, among the setting's parameters, of those that were tuned.
    pub(crate) free: Vec<usize>,
    /// Posterior draws of the hyperparameters, made when an interval first needs them.
    pub(crate) hyperparameter_draws: OnceLock<Vec<Marginal<K>>>,
}

impl<K: Kernel> ProcessFit<K> {
    /// The kernel, with its tuned parameters.
    pub fn kernel(&self) -> &K {
        &self.marginal.setting.kernel
    }

    /// The scale that divides each column of `x` before the kernel is applied. A kernel's length
    /// times a column's scale is the length in that column's own units.
    pub fn column_scales(&self) -> Vec<f64> {
        let scales = &self.marginal.setting.columns.scales;
        (0..self.points.ncols()).map(|j| scales.get(j).copied().unwrap_or(1.0)).collect()
    }

    /// The name of each column of `x`, or of a formula's terms: by default `x1`, `x2` and so on.
    pub fn names(&self) -> Vec<String> {
        self.options.names.expand(self.options.basis.as_deref(), self.points.ncols(), false)
    }

    /// The formula that was fitted, if any, with all that it learnt.
    pub fn formula(&self) -> Option<&Formula> {
        self.options.formula()
    }

    /// The noise precision β, which is one over the noise variance.
    pub fn beta(&self) -> f64 {
        1.0 / self.noise_variance
    }

    /// The log marginal likelihood ln p(y | x), integrating out the function and any intercept.
    pub fn log_evidence(&self) -> f64 {
        self.marginal.log_evidence
    }

    /// The posterior mean at each row of `x`, or NaN for a row that is dropped.
    ///
    /// # Errors
    ///
    /// As for [`Fit::predict`](crate::Fit::predict).
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        let means =
            |x: MatrixView<'_>, rows| Forecast::new(&self.points, &self.marginal, x, rows).means();
        self.map_rows(x.lend("x")?.view(), means, |mean| mean, f64::NAN)
    }

    /// The distribution of a new observation at each row of `x`. After tuning on few rows, its
    /// variance allows for the uncertainty of the hyperparameters.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        let hyperparameter_draws = self.hyperparameter_draws();
        let noise_variance = match hyperparameter_draws.len() {
            0 => self.noise_variance,
            count => {
                hyperparameter_draws
                    .iter()
                    .map(|rival| rival.setting.whole_noise(&self.points))
                    .sum::<f64>()
                    / count as f64
            }
        };
        let noise = Predictive::of_noise(noise_variance.sqrt(), f64::INFINITY, self.weight_kind);
        let each = |x: MatrixView<'_>, rows: Range<usize>| {
            let tuned = Forecast::new(&self.points, &self.marginal, x, rows.clone());
            let means = tuned.means();
            let variances =
                self.averaged(&tuned, x, rows, |forecast| forecast.mean_squares(&means));
            let predictive = |(mean, variance): (f64, f64)| Predictive {
                mean,
                model_scale: variance.sqrt(),
                ..noise
            };
            means.into_iter().zip(variances).map(predictive).collect()
        };
        self.map_rows(
            x.lend("x")?.view(),
            each,
            |predictive| &mut predictive.mean,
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
        let means = self.predict(x)?;
        let (dataset, size) = (self.options.new_dataset(view)?, means.len());
        let features = dataset.design_matrix();
        let x = MatrixView::column_major(features.as_slice(), size, features.ncols())?;
        let tuned = Forecast::new(&self.points, &self.marginal, x, 0..size);
        let products = self.averaged(&tuned, x, 0..size, |forecast| {
            forecast.mean_products(&means).as_slice().to_vec()
        });
        Ok(Matrix::from_fn(size, size, |i, j| products[i + j * size]))
    }

    /// Posterior draws of the hyperparameters; none if nothing was tuned or the rows are many.
    fn hyperparameter_draws(&self) -> &[Marginal<K>] {
        if self.free.is_empty()
            || self.points.len() > hyperparameter_draws::most_rows(self.free.len())
            || self.points.mean_square() == 0.0
        {
            return &[];
        }
        self.hyperparameter_draws.get().unwrap_or_else(|| {
            let distinct = self
                .free
                .contains(&self.marginal.setting.noise_index())
                .then(|| self.points.without_copies())
                .flatten();
            let (points, free, given) =
                (distinct.as_ref().unwrap_or(&self.points), &self.free[..], &self.marginal.setting);
            let typical = Search { points, given, free, has_noise: true, most_steps: 0 }.typical();
            let settings = Chain { points, free, typical }.draws(given);
            let draws = settings
                .into_iter()
                .filter_map(|setting| Marginal::new(&self.points, setting))
                .collect();
            self.hyperparameter_draws.get_or_init(|| draws)
        })
    }

    /// Averages `moments` over the hyperparameter draws. With no draws, it uses `tuned` alone.
    fn averaged(
        &self,
        tuned: &Forecast<'_, K>,
        x: MatrixView<'_>,
        rows: Range<usize>,
        moments: impl Fn(&Forecast<'_, K>) -> Vec<f64>,
    ) -> Vec<f64> {
        let hyperparameter_draws = self.hyperparameter_draws();
        let each = hyperparameter_draws
            .iter()
            .map(|rival| moments(&Forecast::new(&self.points, rival, x, rows.clone())));
        match each
            .reduce(|sums, terms| sums.iter().zip(terms).map(|(sum, term)| sum + term).collect())
        {
            Some(sums) => sums.iter().map(|sum| sum / hyperparameter_draws.len() as f64).collect(),
            None => moments(tuned),
        }
    }

    /// Checks `x`, and collects what `work` returns for each block of its rows.
    fn map_rows<T: Send + Sync + Copy>(
        &self,
        x: MatrixView<'_>,
        work: impl Fn(MatrixView<'_>, Range<usize>) -> Vec<T> + Sync,
        mean: fn(&mut T) -> &mut f64,
        dropped: T,
    ) -> Result<Vec<T>> {
        const BLOCK: usize = 128;
        let dataset = self.options.new_dataset(x)?;
        limits::check_result(x.nrows(), 1)?;
        self.options.for_rows(&dataset, self.options.unseen, dropped, |dataset, averaging| {
            if averaging.is_some() {
                let problem = "cannot average over levels; use Unseen::Nan";
                return Err(Error::Unsuitable { argument: "a Gaussian process", problem });
            }
            let of_block = |first: usize| {
                let rows = first..dataset.nrows().min(first + BLOCK);
                let features = dataset.slice(rows.clone()).design_matrix();
                let x =
                    MatrixView::column_major(features.as_slice(), rows.len(), features.ncols())?;
                let offsets = dataset.offsets(rows.clone()).unwrap_or_default();
                let mut results = work(x, 0..rows.len());
                results.iter_mut().zip(offsets).for_each(|(own, offset)| *mean(own) += offset);
                for (row, result) in rows.zip(&mut results) {
                    if dataset.check_row(row, *mean(result), "the prediction for row")?.is_nan() {
                        *result = dropped;
                    }
                }
                Ok(results)
            };
            let blocks = map_each((0..dataset.nrows()).step_by(BLOCK).collect(), of_block);
            Ok(blocks.into_iter().collect::<Result<Vec<_>>>()?.concat())
        })
    }
}

impl<K: Kernel> fmt::Display for ProcessFit<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Gaussian process on {} rows: {:?}", self.points.len(), self.kernel())?;
        self.formula().map_or(Ok(()), |formula| writeln!(f, "{formula}"))?;
        if !self.marginal.setting.columns.scales.is_empty() {
            let names = self.options.names.0.is_some().then(|| self.names());
            let scale = |(j, scale): (usize, f64)| match &names {
                Some(names) => format!("{} ({})", number(scale, 4), printable(&names[j])),
                None => number(scale, 4),
            };
            let scales = self.column_scales().into_iter().enumerate().map(scale);
            writeln!(f, "columns divided by {}", text::shortened(scales, 20))?;
        }
        let noise = number(self.noise_variance.sqrt(), 4);
        write!(f, "β {:.5e} (noise {noise}), log evidence {:.3}", self.beta(), self.log_evidence())
    }
}
