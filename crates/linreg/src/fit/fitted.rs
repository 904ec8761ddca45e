//! What every fitted model offers.

use linreg_core::{DesignMatrix, Matrix, Missing, Result, Target, WeightKind};
use linreg_engine::data::Basis;
use linreg_engine::dense::{Backend, Engine};
use linreg_engine::num::Unit;
use linreg_engine::solve::{Estimate, Intercept, Sample};

use super::accuracy::Accuracy;
use super::inputs::InputColumn;
use super::options::Options;
use super::predictor::{Predictor, Shared};
use crate::basis;
use crate::basis::formula::Formula;
use crate::basis::terms::unseen::Unseen;
use crate::family::with_proportions;

/// A fitted model, such as [`crate::OlsFit`], [`crate::RidgeFit`] or [`crate::Posterior`].
/// Printing it gives a table.
///
/// Methods that need rows take `x` and `y` again. Coefficients and predictions are always finite,
/// except the NaN of a dropped row.
#[derive(Clone, Debug)]
pub struct Fit<E> {
    pub(crate) predictor: Predictor,
    pub(crate) details: E,
}

impl<E> Fit<E> {
    /// The intercept, if there is one, and then the slopes.
    pub fn coefficients(&self) -> &[f64] {
        &self.predictor.coefficients
    }

    /// The intercept, or zero if there is none.
    pub fn intercept(&self) -> f64 {
        if self.has_intercept() { self.predictor.coefficients[0] } else { 0.0 }
    }

    /// The coefficients of the columns, or of the basis functions.
    pub fn slopes(&self) -> &[f64] {
        &self.predictor.coefficients[usize::from(self.has_intercept())..]
    }

    /// The indices of the slopes that are not zero.
    pub fn support(&self) -> Vec<usize> {
        (0..self.slopes().len()).filter(|&j| self.slopes()[j] != 0.0).collect()
    }

    /// Whether the first coefficient is an intercept.
    pub fn has_intercept(&self) -> bool {
        self.sample().has_intercept()
    }

    /// The name of each coefficient: by default `intercept`, `x1`, `x2` and so on.
    pub fn names(&self) -> &[String] {
        self.predictor.names()
    }

    /// The coefficient of this name, if there is one.
    pub fn coefficient(&self, name: &str) -> Option<f64> {
        self.predictor.position(name).map(|index| self.predictor.coefficients[index])
    }

    /// The fitted basis, with any knots, centres or levels that it learnt, if it is of type `B`.
    pub fn basis<B: Basis>(&self) -> Option<&B> {
        basis::downcast(self.options().basis.as_deref()?)
    }

    /// The prediction for each row of `x`, or NaN for a row that is dropped. With a
    /// [`Family`](crate::Family) it is the mean, such as a probability.
    ///
    /// # Errors
    ///
    /// If `x` is empty or has another width than when it was fitted, if it holds an infinity or
    /// a NaN that is not dropped, or if a prediction overflows. With
    /// [`Terms`](crate::basis::Terms), also if a prediction is not estimable, as in an empty cell
    /// of an interaction; under [`Missing::Drop`](crate::Missing) that row is NaN.
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        self.predictor.predict(x.lend("x")?.view())
    }

    /// The prediction for one row of numbers, or NaN if the row is dropped. After the first call,
    /// this does not allocate unless the basis does.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    #[inline]
    pub fn predict_row(&self, row: &[f64]) -> Result<f64> {
        let options = self.options();
        if options.basis.is_none() && row.len() == options.inputs {
            let linear = self.predictor.form().of_features(row);
            let value = options
                .family
                .filter(|_| linear.is_finite())
                .map_or(linear, |own| own.link.mean(linear));
            if value.is_finite() && !options.family.is_some_and(|own| own.is_beyond_range(value)) {
                return Ok(value);
            }
        }
        self.predictor.predict_row(row)
    }

    /// The design matrix Φ of `x`, with a column for each slope and a row of NaN for each dropped
    /// row. Fitting never builds this matrix.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or if it would have more than 2²⁸ entries.
    pub fn design_matrix<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Matrix> {
        self.predictor.design_matrix(x.lend("x")?.view())
    }

    /// The unweighted residual of each row, `y` minus the prediction, or NaN for a dropped row.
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
        with_proportions(self.family(), y.view(), |observed| {
            let dataset = self.options().new_dataset_with(x.view(), observed)?;
            self.predictor.residuals(&dataset, self.options().unseen)
        })
    }

    /// R² on any data, weighted if `y` is. On the fitted data it is
    /// [`r_squared`](Self::r_squared); on other data it can be negative. A row with a level that
    /// the fit has not seen is left out, unless the rule is [`Unseen::Average`]. With a
    /// [`Family`](crate::Family), it is the share of the deviance that is explained.
    ///
    /// # Errors
    ///
    /// As for [`residuals`](Self::residuals), or if no row is usable.
    pub fn score<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<f64> {
        match self.family() {
            Some(_) => Ok(self.scores(x, y)?.deviance_explained),
            None => self.predictor.score(x.lend("x")?.view(), y.lend_target()?.view().single()?),
        }
    }

    /// The number of observations N: the sum of the count weights, or else the number of rows used
    /// with positive weight. After forgetting, it is the effective number.
    pub fn nobs(&self) -> f64 {
        self.sample().tally.effective()
    }

    /// The weighted residual sum of squares. It is zero if it is within rounding of zero. With a
    /// [`Family`](crate::Family), the deviance takes its place, here and in R².
    pub fn rss(&self) -> f64 {
        self.estimate().rss * self.residual_unit().squared()
    }

    /// 1 − RSS / Σ wₙ(yₙ − ȳ)², with ȳ taken as zero if there is no intercept. NaN if the
    /// denominator is zero.
    pub fn r_squared(&self) -> f64 {
        1.0 - self.estimate().unexplained()
    }

    /// The root-mean-square error, √(RSS/N).
    pub fn rms_error(&self) -> f64 {
        self.root_mean_square(self.sample().tally.observations)
    }

    /// The maximum-likelihood noise precision β = N/RSS. It is infinite for a perfect fit, and 1
    /// under [`Weighted::sigmas`](crate::Weighted::sigmas), and NaN with a family.
    pub fn noise_precision(&self) -> f64 {
        match self.noise_is_known() {
            _ if self.has_deviance() => f64::NAN,
            true => 1.0,
            false => self.sample().tally.observations / self.rss(),
        }
    }

    /// How the fit was computed, its condition number, and the guaranteed digits of its slopes.
    pub fn accuracy(&self) -> Accuracy {
        Accuracy {
            route: self.sample().route,
            condition_number: self.predictor.condition_number(),
            digits: self.digits(),
        }
    }

    /// The digits of [`accuracy`](Self::accuracy), without the cost of the condition number.
    pub fn digits(&self) -> f64 {
        self.estimate().digits()
    }

    /// Sets the backend for whatever this fit computes from now on.
    #[must_use]
    pub fn with_backend(self, backend: impl Into<Backend>) -> Self {
        self.with_options(|options| options.engine.backend = backend.into())
    }

    /// Sets what this fit predicts from now on at a level that it has not seen.
    #[must_use]
    pub fn with_unseen(self, unseen: Unseen) -> Self {
        self.with_options(|options| options.unseen = unseen)
    }

    /// Sets how this fit treats a missing value in new rows from now on.
    #[must_use]
    pub fn with_missing(self, missing: Missing) -> Self {
        self.with_options(|options| options.missing = missing)
    }

    /// The formula that was fitted, if any, with all that it learnt.
    pub fn formula(&self) -> Option<&Formula> {
        self.options().formula()
    }

    /// The columns that new rows must have.
    pub fn inputs(&self) -> Vec<InputColumn> {
        self.options().input_columns()
    }

    pub(crate) fn with_options(mut self, change: impl FnOnce(&mut Options)) -> Self {
        let mut options = self.options().clone();
        change(&mut options);
        self.predictor.shared = Shared::new(options, self.predictor.shared.provenance.clone());
        self
    }

    /// The name of the backend that made this fit, or that a loaded one was given.
    pub fn backend(&self) -> &'static str {
        self.options().engine.backend.name()
    }
}

impl<E> Fit<E> {
    pub(crate) fn estimate(&self) -> &Estimate {
        &self.predictor.estimate
    }

    pub(crate) fn sample(&self) -> &Sample {
        self.predictor.sample()
    }

    pub(crate) fn options(&self) -> &Options {
        self.predictor.options()
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.options().engine
    }

    pub(crate) fn solver(&self) -> &Backend {
        &self.engine().backend
    }

    pub(crate) fn has_free_intercept(&self) -> bool {
        self.sample().intercept == Intercept::Free
    }

    /// Whether a deviance stands in for the residual sum of squares.
    pub(crate) fn has_deviance(&self) -> bool {
        self.options().family.is_some() || self.options().takes_classes
    }

    pub(crate) fn noise_is_known(&self) -> bool {
        self.sample().weight_kind == Some(WeightKind::Sigmas)
    }

    /// The unit of the weighted residuals.
    pub(crate) fn residual_unit(&self) -> Unit {
        self.estimate().unit() * self.sample().root_unit()
    }

    /// √(RSS/`count`), in raw units.
    pub(crate) fn root_mean_square(&self, count: f64) -> f64 {
        if count > 0.0 {
            self.estimate().rss.sqrt() / count.sqrt() * self.residual_unit()
        } else {
            f64::NAN
        }
    }
}
