//! The fits of a model to a summary.

use linreg_core::{Error, Missing, Result};
use linreg_engine::data::Sketch;
use linreg_engine::solve::Summary;

use super::SufficientStats;
use super::agreement::{adopted, look_alike};
use crate::basis::{Terms, downcast};
use crate::fit::{Estimator, Fit, Fits, Job, Model, Options};
use crate::limits;
use crate::models::{Norm, Path, PenalisedOptions};

/// Recodes a summary for a model with no intercept, or gives `None` if that changes nothing. The
/// first category then needs its reference level's indicator too, which is 1 minus the others.
fn with_every_level(
    options: &Options,
    summary: &Summary,
    sketch: &Sketch,
) -> Option<(Options, Summary, Sketch)> {
    let terms: &Terms = downcast(options.basis.as_deref().filter(|_| !options.intercept)?)?;
    let mut recoded = options.without_rows(options.inputs).ok()?;
    recoded.columns.clone_from(&options.columns);
    let (indicators, place) = terms.gained_level(downcast(recoded.basis.as_deref()?)?)?;
    let mut sketch = sketch.clone();
    if let Some(others) = sketch.0.get(indicators.start + 1..=indicators.end) {
        let complement = sketch.0[0] - others.iter().sum::<f64>();
        sketch.0.insert(place + 1, complement);
    }
    Some((recoded, summary.with_complement(indicators, place), sketch))
}

impl<E: Estimator> Model<E> {
    /// Fits the model to a summary's rows, with the summary's basis and rule for missing values.
    ///
    /// # Errors
    ///
    /// If the summary is empty, has several targets, or has another basis than the model; or if the
    /// model needs the rows, as a robust covariance, `Minkowski`, `Lms`, a named method and every
    /// choice of λ but [`generalized`](Model::generalized) do.
    pub fn fit_stats(&self, stats: &SufficientStats) -> Result<Fit<E::Details>> {
        let found = stats.stream.as_ref().map_or(1, |stream| stream.shape().targets);
        if found != 1 {
            let reason = "as fit_many_stats is for several";
            return Err(Error::Mismatch {
                argument: "the summary",
                unit: "targets",
                found,
                expected: 1,
                reason,
            });
        }
        Ok(self.fit_many_stats(stats)?.0.swap_remove(0))
    }

    /// Fits the model to each target of a summary, as `fit_stats` does for one.
    ///
    /// # Errors
    ///
    /// As for `fit_stats`.
    pub fn fit_many_stats(&self, stats: &SufficientStats) -> Result<Fits<E::Details>> {
        self.with_summary(stats, |job| self.estimator.fit(job)).map(Fits)
    }

    pub(crate) fn with_summary<T>(
        &self,
        stats: &SufficientStats,
        work: impl FnOnce(&Job<'_>) -> Result<T>,
    ) -> Result<T> {
        self.estimator.check().and(stats.check())?;
        let stream = stats
            .stream
            .as_ref()
            .ok_or(Error::Unsuitable { argument: "the summary", problem: "has no usable rows" })?;
        let summary = &stream.summary(&stats.options.engine);
        let mut options = adopted(&self.options, &stats.options, "the summary", look_alike)?;
        options.check_strengths()?;
        if stats.options.missing == Missing::Drop {
            options.missing = Missing::Drop;
        }
        limits::check_fit(
            summary.shape.nrows,
            summary.shape.features,
            options.intercept,
            summary.shape.targets,
        )?;
        match with_every_level(&options, summary, &stats.sketch) {
            Some((options, summary, sketch)) => {
                work(&Job::of_summary(&options, &summary, Some(&sketch)))
            }
            None => work(&Job::of_summary(&options, summary, Some(&stats.sketch))),
        }
    }
}

impl<N: Norm> Model<PenalisedOptions<N>> {
    /// The regularisation [`path`](Self::path) of a summary's first target.
    ///
    /// # Errors
    ///
    /// As for `fit_stats`.
    pub fn path_stats(&self, stats: &SufficientStats) -> Result<Path<N>> {
        self.with_summary(stats, |job| self.estimator.path(job))
    }
}
