//! The options and the entry points that all models share.

use std::fmt::{self, Debug};

use linreg_core::{DesignMatrix, MatrixView, Missing, Observed, Result, Target};
use linreg_engine::data::{Dataset, Factor, IntoBasis, Purpose};
use linreg_engine::dense::Backend;
use linreg_engine::simd::InstructionSet;
use linreg_engine::solve::{Aliasing, Method};

use super::fitted::Fit;
use super::job::Job;
use super::many::Fits;
use super::names::InputNames;
use super::options::Options;
use crate::basis::formula::Formula;
use crate::basis::terms::unseen::Unseen;
use crate::family::with_proportions;
use crate::limits;
use crate::optimize::Loss;
use crate::sealed::Sealed;
use crate::text::printable;

/// The kind of a [`Model`], such as least squares or ridge. Only this library implements it.
pub trait Estimator: Sealed + Clone + Debug + Send + Sync {
    /// The results in a [`Fit`] that are specific to this kind of model.
    type Details: Clone + Debug + Send + Sync;

    /// Checks the options that do not depend on the data.
    #[doc(hidden)]
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The cluster ids of the rows, if an option gave any.
    #[doc(hidden)]
    fn clusters(&self) -> &[Factor] {
        &[]
    }

    /// Refuses a call with so many `targets` that their fits would be too large to keep.
    #[doc(hidden)]
    fn check_size(&self, _dataset: &Dataset<'_>, _targets: usize) -> Result<()> {
        Ok(())
    }

    /// A fit for each target.
    #[doc(hidden)]
    fn fit(&self, job: &Job<'_>) -> Result<Vec<Fit<Self::Details>>>;

    /// The fit of a job with one target.
    #[doc(hidden)]
    fn fit_one(&self, job: &Job<'_>) -> Result<Fit<Self::Details>> {
        Ok(self.fit(job)?.swap_remove(0))
    }

    /// The model and its own options, in words.
    #[doc(hidden)]
    fn describe(&self) -> String;

    /// The loss that scores held-out rows, or `None` for the squared error.
    #[doc(hidden)]
    fn loss(&self) -> Option<&dyn Loss> {
        None
    }

    /// Whether fitting needs the rows themselves, and not only their summary.
    #[doc(hidden)]
    fn needs_rows(&self) -> bool {
        false
    }

    /// Whether fitting tunes itself, so that a row that occurred twice would mislead it.
    #[doc(hidden)]
    fn holds_rows_out(&self) -> bool {
        false
    }

    /// Whether predictions are linear in the targets, up to a constant.
    #[doc(hidden)]
    fn is_linear(&self) -> bool {
        false
    }
}

/// An [`Estimator`] that solves one linear system, and so has a choice of [`Method`].
pub trait Direct: Estimator {}

/// A model before it is fitted. The [crate's front page](crate) lists them.
///
/// Setting an option never fails; fitting reports a bad one. A model is a plain value that can be
/// cloned, printed and saved, and [`AnyModel`](crate::AnyModel) holds one of any kind.
#[derive(Clone, Debug)]
#[must_use]
pub struct Model<E> {
    pub(crate) estimator: E,
    pub(crate) options: Options,
}

impl<E> Model<E> {
    pub(crate) fn with(estimator: E) -> Self {
        Self { estimator, options: Options::default() }
    }

    /// Whether to fit an intercept, as is the default. Without one, the coefficients are the
    /// slopes alone and R² is uncentred.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.options.intercept = intercept;
        self
    }

    /// Fits the basis functions of the columns of `x`, instead of the columns themselves. The fit
    /// keeps the basis, so prediction takes raw `x`.
    pub fn basis(mut self, basis: impl IntoBasis) -> Self {
        self.options.basis = Some(basis.into_basis());
        self
    }

    /// Takes the terms and the intercept from a formula, and drops the later of dependent columns,
    /// as R does. Give the formula's [`target`](Formula::target) as `y`.
    pub fn formula(mut self, formula: &Formula) -> Self {
        self.options.set_formula(formula);
        self
    }

    /// Chooses among the solutions where columns are linearly dependent. A penalty or a prior
    /// leaves only one, and so does not use this.
    pub fn aliasing(mut self, aliasing: Aliasing) -> Self {
        self.options.aliasing = aliasing;
        self
    }

    /// Sets what the fit predicts at a level that it has not seen. By default that is an error.
    pub fn unseen(mut self, unseen: Unseen) -> Self {
        self.options.unseen = unseen;
        self
    }

    /// Names the columns of `x`. Otherwise they keep their own names, if they have any, or are
    /// `x1`, `x2` and so on.
    pub fn names(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.options.names = InputNames::new(names);
        self
    }

    /// Chooses one of the [backends](crate::backend) in this build, or any other
    /// [`Solver`](crate::Solver).
    pub fn backend(mut self, backend: impl Into<Backend>) -> Self {
        self.options.engine.backend = backend.into();
        self
    }

    /// Makes this library's own SIMD kernels use `isa` instead of the fastest instruction set.
    pub fn instruction_set(mut self, isa: InstructionSet) -> Self {
        self.options.engine.isa = isa;
        self
    }

    /// Sets how a NaN in `x`, `y` or the weights is handled. By default it is an error.
    pub fn missing(mut self, missing: Missing) -> Self {
        self.options.missing = missing;
        self
    }
}

impl<E: Direct> Model<E> {
    /// Chooses the algorithm. The default, [`Method::Auto`], is the most accurate.
    pub fn method(mut self, method: Method) -> Self {
        self.options.method = method;
        self
    }
}

impl<E: Estimator> Model<E> {
    /// Fits `y`, which may be [`Weighted`](crate::Weighted), to the columns of `x`.
    ///
    /// For N rows and M slopes, least squares takes O(NM²) time and O(M²) memory per thread. With
    /// more slopes than rows it takes O(N²M) time and O(N² + M) memory. Linearly dependent columns
    /// get the minimum-norm slopes. Other models document their extra costs.
    ///
    /// # Errors
    ///
    /// - Empty, ragged or mismatched input, or a bad option.
    /// - The first infinity, negative weight or, unless it is dropped, NaN.
    /// - A size past [`MAX_COEFFICIENTS`](crate::MAX_COEFFICIENTS) or
    ///   [`MAX_SHORT_SIDE`](crate::MAX_SHORT_SIDE).
    /// - A coefficient beyond the range of `f64`, or a [`Method`] that would leave no digit.
    /// - An iterative fit that did not converge.
    pub fn fit<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Fit<E::Details>> {
        self.with_job(x.lend("x")?.view(), y.lend_target()?.view(), |job| {
            self.estimator.fit_one(job)
        })
    }

    /// Fits a [`Formula`] to named columns, in place of any basis.
    ///
    /// ```
    /// let data = linreg::NamedColumns::new()
    ///     .numbers("price", &[110.0, 150.0, 160.0, 220.0, 170.0])
    ///     .numbers("area", &[50.0, 70.0, 60.0, 90.0, 80.0])
    ///     .text("town", &["Ely", "Ely", "York", "York", "Ely"]);
    /// let fit = linreg::Ols::new().fit_formula("log(price) ~ log(area) + town", &data)?;
    /// assert_eq!(fit.names(), ["intercept", "log(area)", "town[York]"]);
    /// # Ok::<(), linreg::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit); [`Error::BadFormula`](crate::Error::BadFormula), which points at
    /// the place; or [`Error::BadTerm`](crate::Error::BadTerm) for a value such as log 0.
    pub fn fit_formula<A>(
        &self,
        formula: &str,
        data: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<Fit<E::Details>> {
        let data = data.lend("x")?;
        let (formula, target) = self.options.formula_and_target(formula, &data)?;
        let mut model = self.clone().formula(&formula);
        model.options.intercept &= self.options.intercept;
        model.fit(&data.view(), &target)
    }

    /// Fits each column of `targets`, sharing the pass and the factorization.
    ///
    /// One pass serves up to 64 targets, or as many as there are slopes. Under
    /// [`Missing::Drop`], each target keeps every row that it has a value for, and targets
    /// with the same missing rows share a pass.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit).
    pub fn fit_many<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        targets: &(impl Target<B> + ?Sized),
    ) -> Result<Fits<E::Details>> {
        self.fit_views(x.lend("x")?.view(), targets.lend_target()?.view()).map(Fits)
    }

    /// Checks the options that do not depend on the data.
    pub(crate) fn check(&self) -> Result<()> {
        self.options.family.map_or(Ok(()), |family| family.check())?;
        self.estimator.check()
    }

    pub(crate) fn fit_views(
        &self,
        x: MatrixView<'_>,
        observed: Observed<'_>,
    ) -> Result<Vec<Fit<E::Details>>> {
        self.for_each_pass(x, observed, |job| self.estimator.fit(job))
    }

    /// Calls `work` on the job for `x` and a single target.
    pub(crate) fn with_job<T>(
        &self,
        x: MatrixView<'_>,
        observed: Observed<'_>,
        work: impl Fn(&Job<'_>) -> Result<T>,
    ) -> Result<T> {
        with_proportions(self.options.family, observed, |observed| {
            Ok(self.for_each_pass(x, observed, |job| Ok(vec![work(job)?]))?.swap_remove(0))
        })
    }

    /// Learns the basis from `dataset`, and calls `work` on its job. `nrows` and `targets`
    /// count those of the whole call, of which `dataset` may be a part.
    pub(crate) fn with_learnt<T>(
        &self,
        options: &Options,
        dataset: Dataset<'_>,
        nrows: usize,
        targets: usize,
        work: impl FnOnce(&Job<'_>) -> Result<T>,
    ) -> Result<T> {
        let purpose = Purpose { all_rows: Some(dataset.x()), ..Purpose::default() };
        let kept = dataset.clustered_rows();
        let source_rows: Option<Vec<usize>> =
            kept.as_ref().map(|kept| kept.iter().map(|&row| dataset.x().source_row(row)).collect());
        let dropped = kept.map_or_else(Vec::new, |kept| {
            (0..dataset.nrows()).filter(|row| kept.binary_search(row).is_err()).collect()
        });
        let dataset = match &source_rows {
            Some(rows) if rows.is_empty() => return Err(dataset.no_usable_rows()),
            Some(rows) => dataset.pick(rows),
            None => dataset,
        };
        let learnt = options.learnt_for(&dataset, targets, purpose)?;
        let dataset = dataset.with_basis(learnt.basis.as_deref());
        self.estimator.check_size(&dataset, targets)?;
        work(&Job::of_rows(&learnt, dataset).picked_from(nrows).after_dropping(&dropped))
    }

    /// Checks the input, and calls `fit` on a job for each group of targets that can share a pass,
    /// with the basis learnt from that group's rows. Returns the results in the targets' order.
    pub(crate) fn for_each_pass<T>(
        &self,
        x: MatrixView<'_>,
        observed: Observed<'_>,
        fit: impl Fn(&Job<'_>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        /// Cross-products between targets are wasted work, so a pass takes a limited number.
        const TARGETS_PER_PASS: usize = 64;
        self.check()?;
        let (options, y) = (&self.options, observed.y());
        let dataset = options.dataset(x)?.with_targets(observed, &[0])?;
        let dataset = dataset.with_clusters(self.estimator.clusters())?;
        let pass =
            |dataset: Dataset<'_>| self.with_learnt(options, dataset, x.nrows(), y.ncols(), &fit);
        if y.ncols() == 1 {
            return pass(dataset);
        }
        limits::check_fit(x.nrows(), dataset.features(), options.intercept, y.ncols())?;
        let mut fits = Vec::with_capacity(y.ncols());
        for group in options.sharing_rows(y) {
            for targets in group.chunks(dataset.features().max(TARGETS_PER_PASS)) {
                fits.extend(
                    targets.iter().copied().zip(pass(dataset.with_targets(observed, targets)?)?),
                );
            }
        }
        fits.sort_by_key(|&(target, _)| target);
        Ok(fits.into_iter().map(|(_, fit)| fit).collect())
    }
}

impl<E: Estimator> fmt::Display for Model<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&(self.estimator.describe() + &self.options.describe())))
    }
}
