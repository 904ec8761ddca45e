//! One fit's data and options, as an estimator sees them.

use std::sync::{Arc, OnceLock};

use linreg_core::{Error, Result};
use linreg_engine::data::{Dataset, Shape, Sketch};
use linreg_engine::dense::Engine;
use linreg_engine::solve::{Estimate, Intercept, Method, Problem, Solution, Summary, is_wide};

use super::options::Options;
use super::predictor::{Predictor, Provenance, Shared};
use crate::quadratic::Root;

/// Rows or their summary, with options whose basis has been learnt.
pub struct Job<'a> {
    pub(crate) options: &'a Options,
    /// Whether only the fit's predictions will be used, as in cross-validation.
    pub(crate) is_trial: bool,
    /// The number of rows of the caller's `x`. The job may hold only some of them.
    pub(crate) source_rows: usize,
    /// The positions, among the rows given, of those that were dropped for lacking a cluster id.
    pub(crate) dropped: &'a [usize],
    data: JobData<'a>,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each fit")]
enum JobData<'a> {
    Rows(Dataset<'a>, OnceLock<Summary>),
    Summary(&'a Summary, Option<&'a Sketch>),
}

/// The error of giving a summary to `what`, which needs single rows.
pub(crate) fn needs_rows(what: &'static str) -> Error {
    let problem = "needs the rows, and a summary has only their sums";
    Error::Unsuitable { argument: what, problem }
}

impl<'a> Job<'a> {
    pub(crate) fn of_rows(options: &'a Options, dataset: Dataset<'a>) -> Self {
        Self {
            options,
            is_trial: false,
            source_rows: dataset.nrows(),
            dropped: &[],
            data: JobData::Rows(dataset, OnceLock::new()),
        }
    }

    pub(crate) fn of_summary(
        options: &'a Options,
        summary: &'a Summary,
        sketch: Option<&'a Sketch>,
    ) -> Self {
        Self {
            options,
            is_trial: false,
            source_rows: summary.shape.nrows,
            dropped: &[],
            data: JobData::Summary(summary, sketch),
        }
    }

    /// A trial job on `dataset`, which holds some of this job's rows.
    pub(crate) fn on_rows<'b>(&'b self, dataset: Dataset<'b>) -> Job<'b> {
        Job { is_trial: true, ..Job::of_rows(self.options, dataset).picked_from(self.source_rows) }
    }

    /// Records that the job's rows were picked from an input of `source_rows` rows.
    pub(crate) fn picked_from(self, source_rows: usize) -> Self {
        Self { source_rows, ..self }
    }

    pub(crate) fn after_dropping(self, dropped: &'a [usize]) -> Self {
        Self { dropped, ..self }
    }

    /// A trial job on some rows, with the `options` that [`Options::relearnt`] gave for them.
    pub(crate) fn on_rows_with<'b>(
        &'b self,
        options: &'b Options,
        dataset: Dataset<'b>,
    ) -> Job<'b> {
        Job { options, ..self.on_rows(dataset.with_basis(options.basis.as_deref())) }
    }

    /// The fingerprints of the columns, for tests of nested models. Empty for a trial or wide rows.
    pub(crate) fn sketch(&self) -> Sketch {
        match &self.data {
            JobData::Rows(dataset, _) if !self.is_trial && self.wide_rows().is_none() => {
                dataset.sketch(0)
            }
            JobData::Summary(_, Some(sketch)) => Sketch::clone(sketch),
            _ => Sketch::default(),
        }
    }

    pub(crate) fn on_summary<'b>(&'b self, summary: &'b Summary) -> Job<'b> {
        Job { is_trial: true, ..Job::of_summary(self.options, summary, None) }
    }

    pub(crate) fn engine(&self) -> &'a Engine {
        &self.options.engine
    }

    pub(crate) fn shape(&self) -> Shape {
        match &self.data {
            JobData::Rows(dataset, _) => dataset.shape(),
            JobData::Summary(summary, _) => summary.shape.clone(),
        }
    }

    pub(crate) fn dataset(&self) -> Option<&Dataset<'a>> {
        match &self.data {
            JobData::Rows(dataset, _) => Some(dataset),
            JobData::Summary(..) => None,
        }
    }

    /// The rows or, if the job has only a summary, an error saying that `what` needs them.
    pub(crate) fn rows(&self, what: &'static str) -> Result<&Dataset<'a>> {
        self.dataset().ok_or(needs_rows(what))
    }

    /// The rows, if they are fewer than the slopes.
    pub(crate) fn wide_rows(&self) -> Option<&Dataset<'a>> {
        self.dataset().filter(|dataset| is_wide(dataset.nrows(), dataset.features()))
    }

    pub(crate) fn summary(&self) -> Result<&Summary> {
        match &self.data {
            JobData::Summary(summary, _) => Ok(summary),
            JobData::Rows(dataset, made) => match made.get() {
                Some(summary) => Ok(summary),
                None => {
                    Summary::of(dataset, self.engine()).map(|summary| made.get_or_init(|| summary))
                }
            },
        }
    }

    /// A few dense rows with the same Gram matrix as the data.
    pub(crate) fn root(&self, intercept: Intercept) -> Result<Root> {
        let root = match self.wide_rows() {
            Some(dataset) => Root::of_rows(dataset, intercept)?,
            None => Root::of_summary(self.summary()?, intercept, self.engine()),
        };
        Ok(root.without_flat_columns())
    }

    pub(crate) fn intercept(&self, is_penalised: bool) -> Intercept {
        match (self.options.intercept, is_penalised) {
            (false, _) => Intercept::Absent,
            (true, false) => Intercept::Free,
            (true, true) => Intercept::Penalised,
        }
    }

    pub(crate) fn least_squares(&self) -> Problem<'a> {
        let problem = Problem::least_squares(self.intercept(false), self.engine());
        Problem { aliasing: self.options.aliasing, ..problem }
    }

    /// Solves `problem` by the chosen method. The dual can take only a uniform penalty scale.
    pub(crate) fn solve(&self, problem: Problem<'_>) -> Result<Solution> {
        let method = self.options.method;
        if method == Method::Auto
            && (self.dataset().is_none() || !problem.penalty_scale.is_uniform())
        {
            return self.summary()?.solve(problem, self.dataset().map(|dataset| dataset as _));
        }
        problem.solve(self.rows("a named method")?, method)
    }

    /// Solves `problem` for one of the targets.
    pub(crate) fn solve_target(&self, target: usize, problem: Problem<'_>) -> Result<Solution> {
        let dataset = self.dataset().map(|dataset| dataset.with_target(target));
        match dataset {
            _ if self.shape().targets == 1 => self.solve(problem),
            Some(dataset) if self.wide_rows().is_some() || self.options.method != Method::Auto => {
                self.on_rows(dataset).solve(problem)
            }
            _ => self
                .summary()?
                .with_target(target)
                .solve(problem, dataset.as_ref().map(|dataset| dataset as _)),
        }
    }

    /// A predictor for each of the `estimates`.
    pub(crate) fn predictors(
        &self,
        provenance: Provenance,
        estimates: Vec<Estimate>,
    ) -> Result<Vec<Predictor>> {
        let shared = Shared::new(self.options.clone(), provenance);
        estimates
            .into_iter()
            .map(|estimate| Predictor::new(Arc::clone(&shared), estimate))
            .collect()
    }

    pub(crate) fn predictor(
        &self,
        provenance: Provenance,
        estimate: Estimate,
    ) -> Result<Predictor> {
        Predictor::new(Shared::new(self.options.clone(), provenance), estimate)
    }
}
