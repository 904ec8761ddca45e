//! What every fitted model offers.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use linreg_core::{DesignMatrix, Error, MatrixView, Observed, Result, Target, WeightKind};
use linreg_engine::data::{Basis, Dataset};
use linreg_engine::dense::{Backend, Engine};
use linreg_engine::num::{Dd, Unit, times_power_of_two};
use linreg_engine::pass::{LinearForm, Summation};
use linreg_engine::simd::Affine;
use linreg_engine::solve::{Estimate, Factorization, Intercept, Method};
use linreg_engine::source::Scaling;
use linreg_engine::summary::ScaledSums;

use super::accuracy::Accuracy;
use super::options::Options;
use crate::{basis, text};

/// A fitted model, such as [`crate::OlsFit`], [`crate::RidgeFit`] or [`crate::Posterior`].
/// Printing it gives a table.
///
/// Methods that need rows take `x` and `y` again. Coefficients and
/// predictions are always finite, except the NaN of a dropped row.
#[derive(Clone, Debug)]
pub struct Fit<E> {
    pub(crate) estimator: E,
    pub(crate) estimate: Estimate,
    coefficients: Vec<f64>,
    /// Made by the first prediction.
    combination: OnceLock<Box<LinearForm>>,
    pub(super) common: Arc<Shared>,
}

/// What the fits of one pass share. Anything that few callers want is made on first use.
#[derive(Debug)]
pub(crate) struct Shared {
    pub options: Options,
    pub design: Factorization,
    names: OnceLock<Vec<String>>,
    condition_number: OnceLock<f64>,
    pub(super) dependences: OnceLock<Option<LinearForm>>,
}

impl Shared {
    pub fn new(options: Options, design: Factorization) -> Self {
        Self {
            options,
            design,
            names: OnceLock::new(),
            condition_number: OnceLock::new(),
            dependences: OnceLock::new(),
        }
    }

    fn combination(&self, estimate: &Estimate) -> LinearForm {
        let Factorization { exponents, means, objective, .. } = &self.design;
        let centre = |mean: &Dd| {
            Dd::from(if objective.intercept == Intercept::Absent { 0.0 } else { mean.hi })
        };
        let map = |(&exponent, mean)| Affine {
            scale: times_power_of_two(1.0, exponent),
            offset: -centre(mean),
        };
        LinearForm {
            maps: exponents.iter().zip(means).map(map).collect(),
            weights: estimate.slopes.clone(),
            level: estimate.at(means.iter().map(centre)),
            unit: times_power_of_two(1.0, -estimate.exponent),
            extended: estimate.cancels,
        }
    }

    /// Sums the residuals as a column of their own, which gives their weights, missing values
    /// and range the same care as in a fit.
    fn score(&self, residuals: &[f64], observed: Observed<'_>) -> Result<f64> {
        let Options { missing, engine, .. } = &self.options;
        let residuals = residuals.lend("x")?;
        let dataset = Dataset::new(residuals.view(), None, *missing, engine.isa)?
            .with_targets(observed, &[0])?;
        let stats = ScaledSums::of(&dataset, Scaling::guess(&dataset)?, Summation::Plain, engine)?;
        let squares = |j: usize, about_zero: bool| {
            stats.centred_squares(j).hi.max(0.0)
                + if about_zero { stats.weight().hi * stats.mean(j).hi.powi(2) } else { 0.0 }
        };
        let total = squares(1, self.design.objective.intercept == Intercept::Absent);
        let exponent = 2 * (stats.scaling.exponent(1) - stats.scaling.exponent(0));
        Ok(if total > 0.0 {
            1.0 - times_power_of_two(squares(0, true) / total, exponent)
        } else {
            f64::NAN
        })
    }
}

impl Fit<()> {
    pub(crate) fn new(common: Arc<Shared>, estimate: Estimate) -> Result<Self> {
        let coefficients = estimate.coefficients(&common.design)?;
        Ok(Self { estimator: (), estimate, coefficients, combination: OnceLock::new(), common })
    }

    pub(crate) fn of<E>(self, estimator: E) -> Fit<E> {
        Fit {
            estimator,
            estimate: self.estimate,
            coefficients: self.coefficients,
            combination: OnceLock::new(),
            common: self.common,
        }
    }
}

impl<E> Fit<E> {
    /// The intercept, if there is one, and then the slopes.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The intercept, or zero if there is none.
    pub fn intercept(&self) -> f64 {
        if self.has_intercept() { self.coefficients[0] } else { 0.0 }
    }

    /// The coefficients of the columns, or of the basis functions.
    pub fn slopes(&self) -> &[f64] {
        &self.coefficients[usize::from(self.has_intercept())..]
    }

    /// The indices of the slopes that are not zero.
    pub fn support(&self) -> Vec<usize> {
        (0..self.slopes().len()).filter(|&j| self.slopes()[j] != 0.0).collect()
    }

    /// Whether the first coefficient is an intercept.
    pub fn has_intercept(&self) -> bool {
        self.design().has_intercept()
    }

    /// The name of each coefficient: by default `intercept`, `x1`, `x2` and so on.
    pub fn names(&self) -> &[String] {
        self.common.names.get_or_init(|| self.common.options.coefficient_names(self.slopes().len()))
    }

    /// The coefficient of this name, if there is one.
    pub fn coefficient(&self, name: &str) -> Option<f64> {
        self.position(name).map(|index| self.coefficients[index])
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.names().iter().position(|known| known == name)
    }

    /// The error for a name that no coefficient has. It lists those most like it first.
    pub(crate) fn unknown(&self, name: &str) -> Error {
        let mut names = self.names().to_vec();
        names.sort_by_key(|known| {
            Reverse(known.chars().zip(name.chars()).take_while(|(a, b)| a == b).count())
        });
        let what = if name.ends_with(']') {
            "coefficient (a reference level has none)"
        } else {
            "coefficient"
        };
        Error::Unknown { what, name: format!("{name:?}"), known: text::list(&names) }
    }

    /// The basis with all that it has learnt, if it is of type `B`.
    pub fn basis<B: Basis>(&self) -> Option<&B> {
        basis::downcast(self.common.options.basis.as_deref()?)
    }

    /// The prediction for each row of `x`, or NaN for a row that is dropped.
    ///
    /// # Errors
    ///
    /// If `x` is empty or has another width than when it was fitted, if it holds an infinity or
    /// a NaN that is not dropped, or if a prediction overflows. With
    /// [`Terms`](crate::basis::Terms), also at a row where the fitted rows determine nothing, such as
    /// an empty cell of an interaction; under [`Missing::Drop`](crate::Missing) that row is NaN.
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        let x = x.lend("x")?;
        let dataset = self.dataset_of(x.view())?;
        let mut predictions = self.combination().evaluate(&dataset)?;
        self.screen_undetermined(&dataset, &mut predictions).map(|()| predictions)
    }

    /// The value of the fitted function at each row, whether or not the data determine it.
    pub(crate) fn means_at(&self, x: MatrixView<'_>) -> Result<Vec<f64>> {
        self.combination().evaluate(&self.dataset_of(x)?)
    }

    /// The prediction for one row of numbers, or NaN if it is dropped. After its first call it does
    /// not allocate, unless the basis does.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    #[inline]
    pub fn predict_row(&self, row: &[f64]) -> Result<f64> {
        let options = &self.common.options;
        if options.basis.is_none() && row.len() == options.inputs {
            let value = self.combination().of_features(row);
            if value.is_finite() {
                return Ok(value);
            }
        }
        self.predict_row_with_care(row)
    }

    #[inline(never)]
    fn predict_row_with_care(&self, row: &[f64]) -> Result<f64> {
        let dataset = self.dataset_of(MatrixView::row_major(row, 1, row.len())?)?;
        let mut prediction = [self.combination().of_row(&dataset)?];
        self.screen_undetermined(&dataset, &mut prediction).map(|()| prediction[0])
    }

    fn combination(&self) -> &LinearForm {
        self.combination.get_or_init(|| Box::new(self.common.combination(&self.estimate)))
    }

    /// `y` less the prediction, unweighted, for each row; NaN for a row that is dropped.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), and for the same faults in `y`.
    pub fn residuals<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Vec<f64>> {
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        let dataset = self.dataset_with(x.view(), y.view())?;
        let mut residuals = self.residuals_of(&dataset)?;
        self.screen_undetermined(&dataset, &mut residuals).map(|()| residuals)
    }

    /// R² on any data, weighted if `y` is. On the fitted data it is
    /// [`r_squared`](Self::r_squared); on other data it can be negative.
    ///
    /// # Errors
    ///
    /// As for [`residuals`](Self::residuals), or if no row is usable.
    pub fn score<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<f64> {
        self.common.score(&self.residuals(x, y)?, y.lend_target()?.view().single()?)
    }

    /// N: the sum of the counts, or else the number of rows of positive weight that were used.
    /// After forgetting, it is their effective number.
    pub fn nobs(&self) -> f64 {
        self.design().tally.effective()
    }

    /// The weighted residual sum of squares. It is zero if it is within rounding of zero.
    pub fn rss(&self) -> f64 {
        times_power_of_two(self.estimate.rss, -2 * self.residual_exponent())
    }

    /// 1 − RSS / Σ wₙ(yₙ − ȳ)², with ȳ taken as zero if there is no intercept. NaN if the
    /// denominator is zero.
    pub fn r_squared(&self) -> f64 {
        1.0 - self.estimate.unexplained()
    }

    /// The root-mean-square error, √(RSS/N).
    pub fn rms_error(&self) -> f64 {
        self.root_mean_square(self.design().tally.observations)
    }

    /// The maximum-likelihood noise precision β = N/RSS. It is infinite for a perfect fit, and 1
    /// under [`Weighted::sigmas`](crate::Weighted::sigmas).
    pub fn noise_precision(&self) -> f64 {
        if self.noise_is_known() { 1.0 } else { self.design().tally.observations / self.rss() }
    }

    /// The route taken, the condition number, and the digits that the slopes are sure to have.
    pub fn accuracy(&self) -> Accuracy {
        let design = self.design();
        let condition_number = self.estimate.condition_number.unwrap_or_else(|| {
            *self.common.condition_number.get_or_init(|| design.condition_number())
        });
        Accuracy { route: design.route, condition_number, digits: self.digits() }
    }

    /// The digits of [`accuracy`](Self::accuracy), without the cost of the condition number.
    pub fn digits(&self) -> f64 {
        self.estimate.digits()
    }

    /// The same fit, with another backend for whatever it computes from now on.
    #[must_use]
    pub fn with_backend(self, backend: impl Into<Backend>) -> Self {
        let mut options = self.common.options.clone();
        options.engine.backend = backend.into();
        Self { common: Arc::new(Shared::new(options, self.design().clone())), ..self }
    }

    /// The name of the backend that made this fit, or that a loaded one was given.
    pub fn backend(&self) -> &'static str {
        self.common.options.engine.backend.name()
    }

    pub(crate) fn design(&self) -> &Factorization {
        &self.common.design
    }

    pub(crate) fn dataset_of<'a>(&'a self, x: MatrixView<'a>) -> Result<Dataset<'a>> {
        self.common.options.new_dataset(x)
    }

    /// The options that would fit other rows in the same way, with the basis held fixed.
    pub(crate) fn options(&self) -> Options {
        Options { method: Method::Auto, ..self.common.options.clone() }
    }

    /// The table of rows with one target.
    pub(crate) fn dataset_with<'a>(
        &'a self,
        x: MatrixView<'a>,
        observed: Observed<'a>,
    ) -> Result<Dataset<'a>> {
        let dataset = self.dataset_of(x)?.with_targets(observed.single()?, &[0])?;
        dataset.check_columns().map(|()| dataset)
    }

    pub(crate) fn residuals_of(&self, dataset: &Dataset<'_>) -> Result<Vec<f64>> {
        self.combination().residuals(dataset)
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.common.options.engine
    }

    pub(crate) fn solver(&self) -> &Backend {
        &self.common.options.engine.backend
    }

    pub(crate) fn has_free_intercept(&self) -> bool {
        self.design().objective.intercept == Intercept::Free
    }

    pub(crate) fn aliased_names(&self) -> Vec<&str> {
        let aliased =
            self.names().iter().zip(&self.design().aliased).filter(|(_, aliased)| **aliased);
        aliased.map(|(name, _)| name.as_str()).collect()
    }

    pub(crate) fn noise_is_known(&self) -> bool {
        self.design().weight_kind == Some(WeightKind::Sigmas)
    }

    /// The unit of the column that a coefficient multiplies.
    pub(crate) fn column_unit(&self, coefficient: usize) -> Unit {
        coefficient
            .checked_sub(usize::from(self.has_intercept()))
            .map_or(Unit::ONE, |j| self.design().unit(j))
    }

    pub(crate) fn coefficient_unit(&self, coefficient: usize) -> Unit {
        self.estimate.unit() / self.column_unit(coefficient)
    }

    /// The unit of the weighted residuals.
    pub(crate) fn residual_unit(&self) -> Unit {
        self.estimate.unit() * self.design().root_unit()
    }

    /// Weighted residuals were multiplied by 2 to this power.
    pub(crate) fn residual_exponent(&self) -> i32 {
        self.estimate.exponent + self.design().root_exponent
    }

    pub(crate) fn root_mean_square(&self, count: f64) -> f64 {
        if count > 0.0 {
            times_power_of_two(self.estimate.rss.sqrt() / count.sqrt(), -self.residual_exponent())
        } else {
            f64::NAN
        }
    }
}
