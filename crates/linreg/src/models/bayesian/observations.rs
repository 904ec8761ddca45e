//! The sufficient statistics that a posterior keeps of its data.

use linreg_core::{Error, Result, WeightKind};
use linreg_engine::data::{Dataset, RowCopy, Shape};
use linreg_engine::dense::Engine;
use linreg_engine::num::Tally;
use linreg_engine::solve::{Intercept, Summary, is_wide};
use linreg_engine::source::WideRows;

use crate::fit::Options;
use crate::quadratic::Root;
use crate::{check, limits};

#[derive(Clone, Debug)]
pub(crate) struct Observations {
    pub held: Retained,
    pub shape: Shape,
    pub tally: Tally,
    /// A hash of the target's values, or zero if only a summary was seen.
    pub fingerprint: u64,
}

#[derive(Clone, Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "a posterior has one, and it is nearly always the largest"
)]
pub(crate) enum Retained {
    Nothing,
    /// A copy of the rows, which is smaller than a summary while there are fewer rows than slopes.
    Rows(RowCopy),
    Summary(Summary),
}

impl Retained {
    fn into_summary(self, options: &Options) -> Result<Option<Summary>> {
        match self {
            Self::Nothing => Ok(None),
            Self::Summary(summary) => Ok(Some(summary)),
            Self::Rows(rows) => options
                .read_copy(&rows, |dataset| Summary::of_batch(dataset, &options.engine))
                .map(Some),
        }
    }
}

impl Observations {
    pub fn none(features: usize) -> Self {
        let shape = Shape::of_doubles(0, features);
        Self { held: Retained::Nothing, shape, tally: Tally::default(), fingerprint: 0 }
    }

    pub fn of_summary(all: &Summary, target: usize) -> Self {
        let summary = all.with_target(target);
        Self {
            shape: summary.shape.clone(),
            tally: summary.sums.tally,
            held: Retained::Summary(summary),
            fingerprint: 0,
        }
    }

    /// The observations of each target of `dataset`, whose rows follow `earlier` others.
    pub fn of(dataset: &Dataset<'_>, engine: &Engine, earlier: usize) -> Result<Vec<Self>> {
        check::not_sampling(dataset.weight_kind())?;
        let (targets, fingerprint) = (0..dataset.targets(), |k| dataset.fingerprint(k, earlier));
        if is_wide(dataset.nrows(), dataset.features()) {
            let (checked, shape) =
                (WideRows::new(dataset)?, Shape { targets: 1, ..dataset.shape() });
            let held = |k| Retained::Rows(dataset.copy_rows(&checked.usable, k));
            return Ok(targets
                .map(|k| Self {
                    held: held(k),
                    shape: shape.clone(),
                    tally: checked.tally,
                    fingerprint: fingerprint(k),
                })
                .collect());
        }
        let all = Summary::of_batch(dataset, engine)?;
        Ok(targets
            .map(|k| Self { fingerprint: fingerprint(k), ..Self::of_summary(&all, k) })
            .collect())
    }

    /// A root of the observations' Gram matrix, with linearly independent rows.
    pub fn root(&self, intercept: Intercept, options: &Options) -> Result<Root> {
        match &self.held {
            Retained::Nothing => Ok(Root::empty(self.shape.clone(), intercept)),
            Retained::Summary(summary) => Ok(Root::of_summary(summary, intercept, &options.engine)),
            Retained::Rows(rows) => {
                let mut root =
                    options.read_copy(rows, |dataset| Root::of_rows(dataset, intercept))?;
                // The copy is in `f64`, but the rank test must allow for how the rows were stored.
                root.moments.shape = self.shape.clone();
                root.moments.tally = self.tally;
                root.with_independent_rows(&options.engine.backend)
            }
        }
    }

    pub fn summary(&self) -> Option<&Summary> {
        if let Retained::Summary(summary) = &self.held { Some(summary) } else { None }
    }

    fn fingerprint_with(&self, later: u64) -> u64 {
        if self.fingerprint == 0 && self.shape.nrows > 0 {
            0
        } else {
            self.fingerprint.wrapping_add(later)
        }
    }

    pub fn has_sigmas(&self) -> bool {
        self.shape.weight_kind == Some(WeightKind::Sigmas)
    }

    /// Merges these observations with the rows of `dataset`, which may all be unusable.
    pub fn and(&self, dataset: &Dataset<'_>, options: &Options) -> Result<Self> {
        let Shape { nrows, features, .. } = self.shape;
        if self.tally.rows > 0
            && self.has_sigmas() != (dataset.weight_kind() == Some(WeightKind::Sigmas))
        {
            return Err(Error::Unsuitable {
                argument: "y",
                problem: "must have sigmas in every update of a posterior, or in none",
            });
        }
        limits::check_fit(self.tally.rows.saturating_add(dataset.nrows()), features, true, 1)?;
        let more = match Self::of(dataset, &options.engine, nrows) {
            Err(Error::NoUsableRows { .. }) => {
                let fingerprint = self.fingerprint_with(dataset.fingerprint(0, nrows));
                let shape = Shape { nrows: nrows + dataset.nrows(), ..self.shape.clone() };
                return Ok(Self { shape, fingerprint, ..self.clone() });
            }
            result => result?.swap_remove(0),
        };
        let mut tally = self.tally;
        tally += more.tally;
        let held = match (self.held.clone(), more.held) {
            (Retained::Nothing, held) => held,
            (Retained::Rows(mut rows), Retained::Rows(later)) if is_wide(tally.rows, features) => {
                rows.extend(&later);
                Retained::Rows(rows)
            }
            (earlier, later) => {
                let summaries = [earlier.into_summary(options)?, later.into_summary(options)?];
                summaries
                    .into_iter()
                    .flatten()
                    .reduce(|a, b| a.merged(&b, &options.engine))
                    .map_or(Retained::Nothing, Retained::Summary)
            }
        };
        let fingerprint = self.fingerprint_with(more.fingerprint);
        Ok(Self { held, shape: self.shape.merged(&more.shape), tally, fingerprint })
    }
}
