//! The options and the entry points that all models share.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use linreg_core::{
    Backend, Basis, DesignMatrix, Frame, InstructionSet, MatrixView, Missing, Observed, Result,
    Table, Target,
};

use crate::fit::{Common, Fit, Fits};
use crate::names::InputNames;
use crate::reading::Reading;
use crate::solve::{Objective, Problem};
use crate::{Method, limits};

/// A [`Model`] that minimises a sum of squares: [`crate::LeastSquares`] or [`crate::Penalty`].
pub trait Estimator: Clone + Debug {
    #[doc(hidden)]
    fn objective(&self, intercept: bool) -> Result<Objective>;
}

/// A model before it is fitted. Start from [`crate::Ols`], [`crate::Ridge`] or
/// [`crate::Bayesian`].
///
/// Setting an option never fails; fitting reports a bad one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Model<E> {
    pub(crate) estimator: E,
    pub(crate) options: Options,
}

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub reading: Reading,
    pub names: InputNames,
    pub intercept: bool,
    method: Method,
}

impl<E> Model<E> {
    pub(crate) fn with(estimator: E) -> Self {
        let options = Options {
            reading: Reading::default(),
            names: InputNames::default(),
            intercept: true,
            method: Method::Auto,
        };
        Self { estimator, options }
    }

    /// Whether to fit an intercept, as is the default. Without one, the coefficients are the
    /// slopes alone and R² is uncentred.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.options.intercept = intercept;
        self
    }

    /// Fits functions of the columns of `x` in their place. The fit keeps the basis, so
    /// prediction takes raw `x`.
    pub fn basis(mut self, basis: impl Basis) -> Self {
        self.options.reading.basis = Some(Arc::new(basis));
        self
    }

    /// Names the columns of `x`, which are otherwise `x1`, `x2` and so on.
    pub fn names(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.options.names =
            InputNames(Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect()));
        self
    }

    /// Chooses one of the [backends](crate::backend) in this build, or any other
    /// [`Solver`](crate::Solver).
    pub fn backend(mut self, backend: impl Into<Backend>) -> Self {
        self.options.reading.engine.backend = backend.into();
        self
    }

    /// Holds this library's own kernels to one instruction set instead of the fastest.
    pub fn instruction_set(mut self, isa: InstructionSet) -> Self {
        self.options.reading.engine.isa = isa;
        self
    }

    /// Says what a NaN in `x`, `y` or the weights means. By default it is an error.
    pub fn missing(mut self, missing: Missing) -> Self {
        self.options.reading.missing = missing;
        self
    }
}

impl<E: Estimator> Model<E> {
    /// Chooses the algorithm. The default, [`Method::Auto`], is the most accurate.
    pub fn method(mut self, method: Method) -> Self {
        self.options.method = method;
        self
    }

    /// Fits `y`, which may be [`Weighted`](crate::Weighted), to the columns of `x`.
    ///
    /// For N rows and M slopes this takes O(NM²) time and O(M²) memory a thread. With more
    /// slopes than rows it takes O(N²M) time and O(N² + M) memory. A design with dependent
    /// columns gets the smallest slopes that fit it.
    ///
    /// # Errors
    ///
    /// - Empty, ragged or mismatched input, or a bad option.
    /// - The first infinity, negative weight or, unless it is dropped, NaN.
    /// - A size past [`MAX_COEFFICIENTS`](crate::MAX_COEFFICIENTS) or
    ///   [`MAX_SHORT_SIDE`](crate::MAX_SHORT_SIDE).
    /// - A coefficient beyond the range of `f64`, or a [`Method`] that would leave no digit.
    pub fn fit<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Fit<E>> {
        let mut fits = self.fit_views(x.as_view("x")?, y.observed()?.single()?)?;
        Ok(fits.swap_remove(0))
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
    ) -> Result<Fits<E>> {
        self.fit_views(x.as_view("x")?, targets.observed()?).map(Fits)
    }

    fn fit_views(&self, x: MatrixView<'_>, observed: Observed<'_>) -> Result<Vec<Fit<E>>> {
        let objective = self.estimator.objective(self.options.intercept)?;
        self.options.for_each_pass(x, observed, |reading, table| {
            let solution =
                Problem { table, objective, engine: &reading.engine }.solve(self.options.method)?;
            let common = Arc::new(Common::new(
                reading.clone(),
                self.options.names.clone(),
                x.ncols(),
                solution.design,
            ));
            let fit =
                |estimate| Ok(Fit::new(Arc::clone(&common), estimate)?.of(self.estimator.clone()));
            solution.estimates.into_iter().map(fit).collect()
        })
    }
}

impl Options {
    pub fn with_reading(&self, reading: Reading) -> Self {
        Self { reading, names: self.names.clone(), ..*self }
    }

    /// Checks the input, and calls `fit` on each table of targets that can share a pass, with
    /// the basis learnt from its rows. Returns what that gives for each target, in order.
    pub fn for_each_pass<T>(
        &self,
        x: MatrixView<'_>,
        observed: Observed<'_>,
        fit: impl Fn(&Reading, &Table<'_>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        /// Products of targets with each other are waste, so a pass takes only so many.
        const TARGETS_PER_PASS: usize = 64;
        let (table, y) = (self.reading.table(x)?.with_targets(observed, &[0])?, observed.y());
        limits::check(x.nrows(), table.features(), self.intercept, y.ncols())?;
        self.names.check(x.ncols(), self.intercept)?;
        table.check_representable()?;
        let pass = |table: Table<'_>| {
            let reading = self.reading.learnt(&|| Frame::ranges(&table.with_basis(None)))?;
            fit(&reading, &table.with_basis(reading.basis.as_deref()))
        };
        if y.ncols() == 1 {
            return pass(table);
        }

        let mut fits = Vec::with_capacity(y.ncols());
        for group in self.sharing_rows(y) {
            for targets in group.chunks(table.features().max(TARGETS_PER_PASS)) {
                fits.extend(
                    targets.iter().copied().zip(pass(table.with_targets(observed, targets)?)?),
                );
            }
        }
        fits.sort_by_key(|&(target, _)| target);
        Ok(fits.into_iter().map(|(_, fit)| fit).collect())
    }

    /// The columns of `y`, grouped by the rows that they lack.
    fn sharing_rows(&self, y: MatrixView<'_>) -> Vec<Vec<usize>> {
        let scanned = if self.reading.missing == Missing::Drop { y.nrows() } else { 0 };
        let mut groups = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for target in 0..y.ncols() {
            let lacking = (0..scanned).filter(|&row| y.get(row, target).is_some_and(f64::is_nan));
            groups.entry(lacking.collect()).or_default().push(target);
        }
        groups.into_values().collect()
    }
}
