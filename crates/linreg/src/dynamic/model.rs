//! The options and the entry points of a model of any kind.

use std::fmt::{self, Display, Formatter};

use linreg_core::{DesignMatrix, Missing, Result, Target};
use linreg_engine::data::{IntoBasis, Keys};
use linreg_engine::dense::Backend;

use super::{AnyFit, AnyModel};
use crate::basis::formula::Formula;
use crate::fit::{InputNames, Options, needs_rows};
use crate::resample::{Folds, Score};
use crate::workflows::SufficientStats;

/// Each method does what the one of the same name on [`Model`](crate::Model) does.
impl AnyModel {
    fn with_options(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(for_its_kind!(&mut self, |model| &mut model.options));
        self
    }

    /// Whether to fit an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        self.with_options(|options| options.intercept = intercept)
    }

    /// Fits basis functions of the columns instead of the columns. A Gaussian process takes only terms.
    pub fn basis(self, basis: impl IntoBasis) -> Self {
        self.with_options(|options| options.basis = Some(basis.into_basis()))
    }

    /// Takes the terms and the intercept from a formula.
    pub fn formula(self, formula: &Formula) -> Self {
        self.with_options(|options| options.set_formula(formula))
    }

    /// Names the columns of `x`.
    pub fn names(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with_options(|options| options.names = InputNames::new(names))
    }

    /// Chooses the linear algebra backend.
    pub fn backend(self, backend: impl Into<Backend>) -> Self {
        self.with_options(|options| options.engine.backend = backend.into())
    }

    /// Sets how a NaN in the data is handled. By default it is an error.
    pub fn missing(self, missing: Missing) -> Self {
        self.with_options(|options| options.missing = missing)
    }

    /// Fits `y` to the columns of `x`.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit`](crate::Model::fit).
    pub fn fit<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<AnyFit> {
        for_its_kind!(self, |model| model.fit(x, y).map(AnyFit::from))
    }

    /// Fits a formula to named columns.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit_formula`](crate::Model::fit_formula).
    pub fn fit_formula<A>(
        &self,
        formula: &str,
        data: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<AnyFit> {
        for_its_kind!(self, |model| model.fit_formula(formula, data).map(AnyFit::from))
    }

    /// Fits the model from sufficient statistics instead of rows.
    ///
    /// # Errors
    ///
    /// As for `fit_stats` of any [`Model`](crate::Model).
    pub fn fit_stats(&self, stats: &SufficientStats) -> Result<AnyFit> {
        let refusal = needs_rows("a Gaussian process");
        for_its_kind!(self, |model| model.fit_stats(stats).map(AnyFit::from), |_| Err(refusal))
    }

    /// Fits a separate model to the rows of each key.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit_groups`](crate::Model::fit_groups).
    pub fn fit_groups<A, B, C, K: Keys<C> + ?Sized>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        keys: &K,
    ) -> Result<Vec<(K::Key, Result<AnyFit>)>> {
        for_its_kind!(self, |model| {
            let fits = model.fit_groups(x, y, keys)?.into_iter();
            Ok(fits.map(|(key, fit)| (key, fit.map(AnyFit::from))).collect())
        })
    }

    /// The cross-validated error: each fold is scored by this model fitted to the other folds.
    ///
    /// # Errors
    ///
    /// As for [`Model::cross_validate`](crate::Model::cross_validate).
    pub fn cross_validate<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        folds: &Folds,
    ) -> Result<Score> {
        for_its_kind!(self, |model| model.cross_validate(x, y, folds))
    }
}

impl Display for AnyModel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for_its_kind!(self, |model| Display::fmt(model, f))
    }
}
