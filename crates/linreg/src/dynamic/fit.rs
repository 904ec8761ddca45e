//! What a fit of any kind offers.

use std::fmt::{self, Display, Formatter};

use linreg_core::{DesignMatrix, Missing, Result};

use super::AnyFit;
use crate::basis::formula::Formula;
use crate::basis::terms::unseen::Unseen;
use crate::distribution::Predictive;
use crate::family::{Family, MeanPredictive};
use crate::fit::{InputColumn, Options};
use crate::report::CoefficientTable;

impl AnyFit {
    /// The prediction for each row of `x`.
    ///
    /// # Errors
    ///
    /// As for [`Fit::predict`](crate::Fit::predict).
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        for_its_kind!(self, |fit| fit.predict(x))
    }

    /// The intercept, if there is one, and then the slopes. A Gaussian process has none.
    pub fn coefficients(&self) -> &[f64] {
        for_its_kind!(self, |fit| fit.coefficients(), |_| &[])
    }

    /// The name of each of the [`coefficients`](Self::coefficients).
    pub fn names(&self) -> &[String] {
        for_its_kind!(self, |fit| fit.names(), |_| &[])
    }

    /// The table of the coefficients, unless this is a Gaussian process.
    pub fn table(&self) -> Option<CoefficientTable> {
        for_its_kind!(self, |fit| Some(fit.table()), |_| None)
    }

    /// The distribution of a new observation at each row of `x`, for least squares, a posterior, an
    /// additive fit, a Gaussian process, and Huber and MM regression. That of a quantile has only
    /// an interval for its mean. Other models have none.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<Option<Vec<Predictive>>> {
        match self {
            Self::Ols(fit) => fit.predictive(x).map(Some),
            Self::Quantile(fit) => fit.predictive(x).map(Some),
            Self::Huber(fit) => fit.predictive(x).map(Some),
            Self::Mm(fit) => fit.predictive(x).map(Some),
            Self::Bayesian(fit) => fit.predictive(x).map(Some),
            Self::Additive(fit) if fit.family().is_none() => fit.predictive(x).map(Some),
            Self::GaussianProcess(fit) => fit.predictive(x).map(Some),
            _ => Ok(None),
        }
    }

    /// The mean at each row of `x` with its uncertainty, for a fit with a family that has errors.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn mean_predictive<A>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<Option<Vec<MeanPredictive>>> {
        match self {
            Self::Glm(fit) => fit.predictive(x).map(Some),
            Self::Additive(fit) if fit.family().is_some() => fit.mean_predictive(x).map(Some),
            _ => Ok(None),
        }
    }

    /// The family of the targets, if the fit has one.
    pub fn family(&self) -> Option<Family> {
        self.options().family
    }

    /// The rows that were left out because they are predicted perfectly.
    pub fn separated_rows(&self) -> &[usize] {
        match self {
            Self::Glm(fit) => fit.separated_rows(),
            Self::Multinomial(fit) => fit.separated_rows(),
            _ => &[],
        }
    }

    /// The number of observations.
    pub fn nobs(&self) -> f64 {
        for_its_kind!(self, |fit| fit.nobs(), |fit| fit.points.tally.observations)
    }

    /// R² on the fitted rows, unless this is a Gaussian process.
    pub fn r_squared(&self) -> Option<f64> {
        for_its_kind!(self, |fit| Some(fit.r_squared()), |_| None)
    }

    /// The guaranteed digits of the slopes, unless this is a Gaussian process.
    pub fn digits(&self) -> Option<f64> {
        for_its_kind!(self, |fit| Some(fit.digits()), |_| None)
    }

    /// The notes at the end of the printed fit.
    pub fn notes(&self) -> Vec<String> {
        let printed = self.to_string();
        let notes = printed.lines().rev().map_while(|line| line.strip_prefix("Note: "));
        Vec::from_iter(notes).into_iter().rev().map(str::to_owned).collect()
    }

    /// The formula that was fitted, if any.
    pub fn formula(&self) -> Option<&Formula> {
        self.options().formula()
    }

    /// The columns that new rows must have.
    pub fn inputs(&self) -> Vec<InputColumn> {
        self.options().input_columns()
    }

    /// Sets what the fit predicts from now on at a level that it has not seen.
    #[must_use]
    pub fn with_unseen(self, unseen: Unseen) -> Self {
        self.with_options(|options| options.unseen = unseen)
    }

    /// Sets how the fit treats a missing value in new rows from now on.
    #[must_use]
    pub fn with_missing(self, missing: Missing) -> Self {
        self.with_options(|options| options.missing = missing)
    }

    fn options(&self) -> &Options {
        for_its_kind!(self, |fit| fit.options(), |fit| &fit.options)
    }

    fn with_options(self, change: impl FnOnce(&mut Options)) -> Self {
        for_its_kind!(self, |fit| fit.with_options(change).into(), |mut fit| {
            change(&mut fit.options);
            Self::GaussianProcess(fit)
        })
    }
}

impl Display for AnyFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for_its_kind!(self, |fit| Display::fmt(fit, f))
    }
}
