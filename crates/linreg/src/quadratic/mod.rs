//! The data as a few dense rows with the same sums of squares, for fits that take many steps.
//!
//! Tall data become the triangular root of their summary. Wide data become a centred copy, so
//! that no matrix of the slopes' number squared is ever formed.

mod active_set;
mod hessian;
mod singular;
mod spectral;

use linreg_core::{Matrix, ROUNDING_UNIT, Result, Route, norm};
use linreg_engine::data::Dataset;
use linreg_engine::num::exponent_of;
use linreg_engine::solve::{Intercept, Moments, PenaltyScale, SlopeUnit, Summary};
use linreg_engine::source::WideRows;

pub(crate) use self::active_set::{ActiveSet, Costs};
pub(crate) use self::singular::{left_singular, root_of_rows};
pub(crate) use self::spectral::Spectral;
use crate::fit::Job;
use crate::limits;

/// RSS = `floors[k]` + ‖`targets[k]` − `rows`·v‖², where v is the scaled slopes and then a
/// penalised intercept. A free one has dropped out.
#[derive(Debug)]
pub(crate) struct Reduced {
    pub moments: Moments,
    pub route: Route,
    pub rows: Matrix,
    pub targets: Matrix,
    pub floors: Vec<f64>,
    /// The error of the columns' products, relative to their norms.
    pub noise: f64,
    /// If the rows are the data's own: each one's place in the table, and the root of its weight.
    pub origins: Option<(Vec<usize>, Vec<f64>)>,
}

impl Reduced {
    pub fn of(job: &Job<'_>, intercept: Intercept) -> Result<Self> {
        let mut reduced = match job.wide_rows() {
            Some(dataset) => Self::of_rows(dataset, intercept)?,
            None => Self::of_summary(job, job.summary()?, intercept),
        };
        for j in 0..reduced.moments.shape.features {
            if reduced.moments.norm(j) <= reduced.moments.tolerance(j) {
                reduced.rows.column_mut(j).fill(0.0);
            }
        }
        Ok(reduced)
    }

    fn of_summary(job: &Job<'_>, summary: &Summary, intercept: Intercept) -> Self {
        let moments = Moments::of(&summary.stats, summary.shape.clone(), intercept);
        let (features, has_ones) = (summary.shape.features, intercept == Intercept::Penalised);
        let (solved, noise) =
            summary.factor(if has_ones { Intercept::Free } else { intercept }, job.engine());
        let kept: Vec<usize> =
            (0..features).filter(|&j| solved.factor.variances[j] > 0.0).collect();

        // A penalised intercept adds a last row of the means, and a last column for itself.
        let (height, root_weight) = (kept.len() + usize::from(has_ones), moments.weight.hi.sqrt());
        let rows = Matrix::from_fn(height, features + usize::from(has_ones), |i, j| {
            match (kept.get(i), j < features) {
                (Some(&i), true) => solved.factor.root[(i, j)],
                (Some(_), false) => 0.0,
                (None, true) => root_weight * moments.means[j].hi,
                (None, false) => root_weight,
            }
        });
        let targets = Matrix::from_fn(height, summary.shape.targets, |i, k| {
            kept.get(i).map_or_else(
                || root_weight * moments.means[features + k].hi,
                |&i| solved.halves[(i, k)],
            )
        });
        let is_saturated =
            kept.len() + usize::from(intercept != Intercept::Absent) >= moments.tally.rows;
        let floor = |k: usize| if is_saturated { 0.0 } else { solved.unexplained[k].hi.max(0.0) };
        let floors = (0..targets.ncols()).map(floor).collect();
        Self { moments, route: summary.route, rows, targets, floors, noise, origins: None }
    }

    pub fn of_rows(dataset: &Dataset<'_>, intercept: Intercept) -> Result<Self> {
        limits::check_copy(dataset.nrows(), dataset.ncols())?;
        let (wide, features) = (WideRows::new(dataset)?, dataset.features());
        let roots: Vec<f64> = wide.roots.iter().map(|root| root.hi).collect();
        let (is_centred, ones) =
            (intercept == Intercept::Free, usize::from(intercept == Intercept::Penalised));
        let [mut rows, mut targets] =
            [features + ones, dataset.targets()].map(|ncols| Matrix::zeros(roots.len(), ncols));
        let (cells, last) = rows.as_mut_slice().split_at_mut(features * roots.len());
        last.copy_from_slice(&roots[..last.len()]);
        let mut columns = wide.copy(0, is_centred, cells);
        columns.extend(wide.copy(features, is_centred, targets.as_mut_slice()));
        let moments = Moments {
            shape: dataset.shape(),
            tally: wide.tally,
            intercept,
            weight: wide.weight(),
            root_exponent: wide.root_exponent,
            exponents: columns.iter().map(|column| exponent_of(column.scale)).collect(),
            means: columns.iter().map(|column| column.mean).collect(),
            squares: columns.iter().map(|column| column.squares).collect(),
        };
        Ok(Self {
            moments,
            route: Route::Plain,
            floors: vec![0.0; targets.ncols()],
            rows,
            targets,
            noise: 8.0 * ROUNDING_UNIT,
            origins: Some((wide.usable, roots)),
        })
    }

    /// What a penalty measures each column's coefficient in.
    pub fn sizes(&self, penalty_scale: &PenaltyScale) -> Vec<SlopeUnit> {
        let mut sizes = penalty_scale.sizes(&self.moments);
        sizes.resize(self.rows.ncols(), SlopeUnit::ONE);
        sizes
    }

    pub fn column_norms(&self) -> Vec<f64> {
        let (moments, features) = (&self.moments, self.moments.shape.features);
        let of_feature = |j: usize| {
            Some(moments.norm(j)).filter(|&norm| norm > moments.tolerance(j)).unwrap_or(0.0)
        };
        (0..features).map(of_feature).chain(self.rows.columns().skip(features).map(norm)).collect()
    }

    /// What a free intercept adds to the degrees of freedom.
    pub fn free_intercepts(&self) -> f64 {
        f64::from(self.moments.intercept == Intercept::Free)
    }
}
