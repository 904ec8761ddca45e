//! A summary that grows batch by batch.

mod agreement;
mod fitting;

use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, MatrixView, Missing, Observed, Result, Target};
use linreg_engine::data::{IntoBasis, Sketch};
use linreg_engine::dense::Backend;
use linreg_engine::simd::InstructionSet;
use linreg_engine::solve::{Stream, Summary};

use self::agreement::{adopted, check_alike, check_order, check_same};
use crate::basis::are_same;
use crate::basis::formula::Formula;
use crate::fit::{InputNames, Options};
use crate::{check, limits};

/// A summary of rows by their means and cross-products: all that most models need, in memory that
/// does not grow with the rows. Summaries merge in any order, and keep the accuracy of one fit.
///
/// ```
/// use linreg::{Ols, SufficientStats};
///
/// let (mut stats, mut from_elsewhere) = (SufficientStats::new(), SufficientStats::new());
/// stats.add(&[0.0, 1.0, 2.0], &[1.0, 3.0, 2.0])?;
/// from_elsewhere.add(&[3.0, 4.0], &[5.0, 4.0])?;
/// stats.merge(&from_elsewhere)?;
/// assert!((Ols::new().fit_stats(&stats)?.slopes()[0] - 0.8).abs() < 1e-12);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SufficientStats {
    /// The options, whose basis has been learnt once `stream` is `Some`.
    pub(crate) options: Options,
    pub(crate) stream: Option<Stream>,
    /// The fingerprints of the columns, for nested tests.
    pub(crate) sketch: Sketch,
    /// The number of unusable rows that arrived before there was a `stream` to count them.
    pub(crate) skipped: usize,
    /// The names of the targets, if there are several and they had any.
    pub(crate) targets: Option<Arc<[String]>>,
    /// Whether a basis or names were set after rows had been added.
    pub(crate) was_set_late: bool,
}

impl SufficientStats {
    /// An empty summary.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a basis, whose features are summed in place of the columns. Set it before adding rows.
    /// A basis learns from the first batch, and summaries merge only if their bases are the same,
    /// so give it its knots or [levels](crate::basis::Terms::with_levels) if batches differ. A
    /// batch is refused if it has a new level, or leaves many rows well outside a learnt range.
    pub fn basis(self, basis: impl IntoBasis) -> Self {
        self.before_rows(|options| options.basis = Some(basis.into_basis()))
    }

    /// Sums the terms of a formula, whose [`target`](Formula::target) is then each batch's `y`. A
    /// model that is fitted to the summary follows the formula too. If batches differ, let a
    /// [`Survey`](crate::Survey) learn its levels and knots first.
    pub fn formula(self, formula: &Formula) -> Self {
        self.before_rows(|options| options.set_formula(formula))
    }

    /// Names the columns, as [`Model::names`](crate::Model::names) does. Set it before adding rows.
    pub fn names(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.before_rows(|options| options.names = InputNames::new(names))
    }

    /// Chooses the linear algebra backend for summing. A model fitted to the summary uses its own.
    pub fn backend(mut self, backend: impl Into<Backend>) -> Self {
        self.options.engine.backend = backend.into();
        self
    }

    /// Chooses the SIMD [instruction set](crate::Model::instruction_set) for summing.
    pub fn instruction_set(mut self, isa: InstructionSet) -> Self {
        self.options.engine.isa = isa;
        self
    }

    /// Sets how NaN is treated. With several targets, a row that lacks any is dropped for all.
    pub fn missing(mut self, missing: Missing) -> Self {
        self.options.missing = missing;
        self
    }

    fn before_rows(mut self, set: impl FnOnce(&mut Options)) -> Self {
        match self.stream {
            None => {
                set(&mut self.options);
                self.options.takes_strengths = true;
            }
            Some(_) => self.was_set_late = true,
        }
        self
    }

    /// The number of observations: the usable rows, or the sum of their counts. After
    /// [`forget`](Self::forget) it is (Σw)²/Σw², where w is the weight that forgetting left a row.
    pub fn nobs(&self) -> f64 {
        self.stream.as_ref().map_or(0.0, |stream| stream.tally().effective())
    }

    /// The approximate memory that the summary holds, in bytes.
    pub fn size_in_bytes(&self) -> usize {
        let names = [&self.options.names.0, &self.options.columns, &self.targets];
        let names = names.into_iter().flatten().flat_map(|names| names.iter());
        let of_names: usize = names.map(|name| size_of::<String>() + name.len()).sum();
        size_of::<Self>() + of_names + self.stream.as_ref().map_or(0, Stream::size)
    }

    /// Adds a batch, which may be empty. `y` may be [`Weighted`](crate::Weighted), and have a column
    /// for each of several targets.
    ///
    /// # Errors
    ///
    /// For bad input, as in [`Model::fit`](crate::Model::fit); for a change of shape;
    /// for sigmas in only some batches; or for sampling weights. The summary is then unchanged.
    pub fn add<A, B>(
        &mut self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<()> {
        self.add_views(x.lend("x")?.view(), y.lend_target()?.view())
    }

    fn add_views(&mut self, x: MatrixView<'_>, observed: Observed<'_>) -> Result<()> {
        self.check()?;
        let observed = if observed.y().nrows() == x.nrows() {
            observed
        } else {
            observed.single().unwrap_or(observed)
        };
        if observed.is_empty_batch(&x) {
            return Ok(());
        }
        limits::check_summary(observed.y().ncols())?;
        let names = observed.y().names().filter(|names| names.len() > 1).map(Arc::from);
        check_order(&self.targets, &names, "y")?;
        let targets: Vec<usize> = (0..observed.y().ncols()).collect();
        let Self { options, stream, sketch, .. } = self;
        let added = match stream {
            Some(stream) => {
                let dataset = options.new_dataset(x)?.with_targets(observed, &targets)?;
                dataset.check_columns()?;
                check_alike(stream.shape(), &dataset.shape(), "y")?;
                let coverage = options.coverage.with(&dataset, &options.names)?;
                let earlier = stream.nrows();
                let added = stream.add(&dataset, &options.engine);
                if added.is_ok() {
                    sketch.add(&dataset.sketch(earlier));
                    options.coverage = coverage;
                }
                added
            }
            None => start(options, x, observed, &targets).map(|first| {
                (*options, *stream, *sketch) = (first.options, first.stream, first.sketch);
            }),
        };
        match added {
            Err(Error::NoUsableRows { nrows, .. }) => self.skipped += nrows,
            Ok(()) if options.columns.is_none() => options.columns = x.names().map(Arc::from),
            other => other?,
        }
        self.targets = self.targets.take().or(names);
        self.count_skipped();
        Ok(())
    }

    fn count_skipped(&mut self) {
        self.stream.iter_mut().for_each(|stream| stream.skip(std::mem::take(&mut self.skipped)));
    }

    /// Adds the rows of another summary.
    ///
    /// # Errors
    ///
    /// If the two differ in their columns or their targets, if only one has sigmas, or unless their
    /// bases are [known to be the same](crate::basis::Basis::is_same_as). `self` is then unchanged.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.check().and(other.check())?;
        let (argument, theirs) = ("the other summary", &other.options);
        check_order(&self.targets, &other.targets, argument)?;
        match (&mut self.stream, &other.stream) {
            (_, None) => {}
            (Some(stream), Some(more)) => {
                let (found, expected) = (theirs.inputs, self.options.inputs);
                if found != expected {
                    return Err(Error::Mismatch {
                        argument,
                        unit: "columns",
                        found,
                        expected,
                        reason: "like this one",
                    });
                }
                check_same(&self.options, theirs, argument, are_same)?;
                check_alike(stream.shape(), more.shape(), argument)?;
                stream.merge(more, &self.options.engine);
                self.sketch.add(&other.sketch);
                self.options.coverage.merge(&theirs.coverage);
                let columns = &mut self.options.columns;
                *columns = columns.take().or_else(|| theirs.columns.clone());
            }
            (None, Some(more)) => {
                check_order(&self.options.names.0, &theirs.names.0, argument)?;
                self.options = adopted(&self.options, theirs, argument, are_same)?;
                self.stream = Some(more.clone());
                self.sketch = other.sketch.clone();
            }
        }
        self.skipped += other.skipped;
        self.targets = self.targets.take().or_else(|| other.targets.clone());
        self.count_skipped();
        Ok(())
    }

    /// Multiplies the weight of every row so far by `factor`. Degrees of freedom then come from
    /// the effective [number of observations](Self::nobs), and a posterior takes each row's
    /// likelihood to the power `factor`.
    ///
    /// # Errors
    ///
    /// Unless the factor is above 0 and at most 1.
    pub fn forget(&mut self, factor: f64) -> Result<()> {
        check::that(
            factor > 0.0 && factor <= 1.0,
            "factor",
            factor,
            "a number above 0 and at most 1",
        )?;
        if let Some(stream) = self.stream.as_mut().filter(|_| factor < 1.0) {
            stream.forget(factor, &self.options.engine);
            self.options.coverage.forget(factor);
        }
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.was_set_late {
            return Err(Error::Unsuitable {
                argument: "the basis and the names of a summary",
                problem: "must be set before rows are added",
            });
        }
        Ok(())
    }
}

/// The summary of a first batch.
fn start(
    options: &Options,
    x: MatrixView<'_>,
    observed: Observed<'_>,
    targets: &[usize],
) -> Result<SufficientStats> {
    let dataset = options.dataset(x)?.with_targets(observed, targets)?;
    check::not_sampling(dataset.weight_kind())?;
    limits::check_summary(dataset.ncols())?;
    let learnt = options.learnt(&dataset, targets.len())?;
    let dataset = dataset.with_basis(learnt.basis.as_deref());
    limits::check_summary(dataset.ncols())?;
    let stream = Some(Stream::new(Summary::of_batch(&dataset, &learnt.engine)?));
    let sketch = dataset.sketch(0);
    Ok(SufficientStats { options: learnt, stream, sketch, ..SufficientStats::default() })
}
