//! A square root of the Gram matrix: a few dense rows that stand in for all the data.

use linreg_core::{Matrix, ROUNDING_UNIT, Result, Route, norm};
use linreg_engine::data::{Dataset, Shape};
use linreg_engine::dense::{Backend, Engine};
use linreg_engine::num::Unit;
use linreg_engine::solve::{
    Estimate, Intercept, Moments, PenaltyScale, Sample, SlopeUnit, Summary,
};
use linreg_engine::source::WideRows;

use super::singular::left_singular;
use crate::limits;

/// The relative rounding error of a root's own rows, before that of any sums.
pub(super) const NOISE_OF_ROWS: f64 = 8.0 * ROUNDING_UNIT;

/// A compressed least-squares problem: RSS = `floors[k]` + ‖`targets[k]` − `rows`·θ‖² for target k
/// and coefficients θ. A free intercept has been eliminated by centring.
///
/// Tall data become the Cholesky factor of their summary. Wide data become a centred copy, so that
/// no M × M matrix is ever formed.
#[derive(Debug)]
pub(crate) struct Root {
    pub moments: Moments,
    pub route: Route,
    pub rows: Matrix,
    /// The length of each column of `rows`.
    pub norms: Vec<f64>,
    pub targets: Matrix,
    pub floors: Vec<f64>,
    /// The rounding error of the columns' inner products, relative to their norms.
    pub noise: f64,
    /// For a copy of wide data: each row's index in the dataset, and the square root of its weight.
    pub origins: Option<(Vec<usize>, Vec<f64>)>,
}

impl Root {
    /// A root whose rows are exact but for their own rounding, and whose floors are zero.
    fn new(moments: Moments, rows: Matrix, targets: Matrix) -> Self {
        let ones =
            if moments.intercept == Intercept::Penalised { moments.weight.hi.sqrt() } else { 0.0 };
        let features = (0..moments.shape.features).map(|j| moments.norm(j));
        Self {
            norms: [ones].into_iter().chain(features).collect(),
            floors: vec![0.0; targets.ncols()],
            route: Route::Plain,
            noise: NOISE_OF_ROWS,
            origins: None,
            moments,
            rows,
            targets,
        }
    }

    pub fn empty(shape: Shape, intercept: Intercept) -> Self {
        let [rows, targets] =
            [shape.features + 1, shape.targets].map(|ncols| Matrix::zeros(0, ncols));
        Self::new(Moments::empty(shape, intercept), rows, targets)
    }

    pub fn of_summary(summary: &Summary, intercept: Intercept, engine: &Engine) -> Self {
        let moments = Moments::of(&summary.sums, summary.shape.clone(), intercept);
        let (features, has_ones) = (summary.shape.features, intercept == Intercept::Penalised);
        let (solved, noise) =
            summary.factor(if has_ones { Intercept::Free } else { intercept }, engine);
        let kept: Vec<usize> =
            (0..features).filter(|&j| solved.factor.variances[j] > 0.0).collect();

        // A penalised intercept adds a last row, of the means.
        let height = kept.len() + usize::from(has_ones);
        let root_weight = moments.weight.hi.sqrt();
        let rows =
            Matrix::from_fn(height, features + 1, |i, j| match (kept.get(i), j.checked_sub(1)) {
                (Some(&i), Some(j)) => solved.factor.root[(i, j)],
                (Some(_), None) => 0.0,
                (None, Some(j)) => root_weight * moments.means[j].hi,
                (None, None) => root_weight,
            });
        let targets = Matrix::from_fn(height, summary.shape.targets, |i, k| match kept.get(i) {
            Some(&i) => solved.forward_solved[(i, k)],
            None => root_weight * moments.means[features + k].hi,
        });
        let is_saturated =
            kept.len() + usize::from(intercept != Intercept::Absent) >= moments.tally.rows;
        let floor = |k: usize| if is_saturated { 0.0 } else { solved.unexplained[k].hi };
        let floors = (0..targets.ncols()).map(floor).collect();
        Self { route: summary.route, floors, noise, ..Self::new(moments, rows, targets) }
    }

    pub fn of_rows(dataset: &Dataset<'_>, intercept: Intercept) -> Result<Self> {
        limits::check_copy(dataset.nrows(), dataset.ncols())?;
        let (wide, features) = (WideRows::new(dataset)?, dataset.features());
        let roots: Vec<f64> = wide.roots.iter().map(|root| root.hi).collect();
        let [mut rows, mut targets] =
            [features + 1, dataset.targets()].map(|ncols| Matrix::zeros(roots.len(), ncols));
        let (ones, cells) = rows.as_mut_slice().split_at_mut(roots.len());
        if intercept == Intercept::Penalised {
            ones.copy_from_slice(&roots);
        }
        let is_centred = intercept == Intercept::Free;
        let mut columns = wide.copy(0, is_centred, cells);
        columns.extend(wide.copy(features, is_centred, targets.as_mut_slice()));
        let moments = Moments::of_wide(&wide, &columns, intercept);
        Ok(Self { origins: Some((wide.usable, roots)), ..Self::new(moments, rows, targets) })
    }

    /// Sets each column that holds only rounding to zero.
    pub fn without_flat_columns(mut self) -> Self {
        for j in 1..self.norms.len() {
            if self.norms[j] <= self.moments.tolerance(j - 1) {
                self.clear_column(j);
            }
        }
        self
    }

    pub fn clear_column(&mut self, j: usize) {
        self.rows.column_mut(j).fill(0.0);
        self.norms[j] = 0.0;
    }

    /// Reduces a one-target root to linearly independent rows by an SVD. Their count is the rank.
    pub fn with_independent_rows(self, backend: &Backend) -> Result<Self> {
        // The rank is judged with every column at unit length, so that it does not depend on units.
        let (nrows, size) = self.rows.shape();
        let tolerance = |j: usize| {
            j.checked_sub(1)
                .map_or(16.0 * ROUNDING_UNIT * self.norms[0], |j| self.moments.tolerance(j))
        };
        let scale =
            |j: usize| if self.norms[j] > 2.0 * tolerance(j) { self.norms[j].recip() } else { 0.0 };
        let scales: Vec<f64> = (0..size).map(scale).collect();
        let balanced = Matrix::from_fn(nrows, size, |i, j| self.rows[(i, j)] * scales[j]);
        let (left, values) = left_singular(&balanced, backend)?;
        let noise = norm(&(0..size).map(|j| tolerance(j) * scales[j]).collect::<Vec<_>>());
        let rank = values.iter().filter(|&&value| value > noise).count();

        let [rows, targets] = [&self.rows, &self.targets]
            .map(|cells| backend.transposed_product_in_bands(&left, cells));
        let unreached = norm(&targets.column(0)[rank..]);
        let is_exact =
            unreached <= 16.0 * (nrows as f64).sqrt() * ROUNDING_UNIT * self.target_norm();
        Ok(Self {
            rows: Matrix::from_fn(
                rank,
                size,
                |i, j| if scales[j] > 0.0 { rows[(i, j)] } else { 0.0 },
            ),
            targets: Matrix::from_fn(rank, 1, |i, _| targets[(i, 0)]),
            floors: vec![if is_exact { 0.0 } else { unreached * unreached }],
            route: Route::Svd,
            origins: None,
            ..self
        })
    }

    /// Converts a one-target root to these `units`: one for each feature, then one for the target.
    #[cfg(feature = "serde")]
    pub fn in_units(mut self, units: impl Iterator<Item = Unit>) -> Self {
        for (j, unit) in units.enumerate().take(self.norms.len()) {
            let change = self.moments.set_unit(j, unit);
            let column = if j < self.moments.shape.features {
                self.norms[j + 1] = self.norms[j + 1] * change;
                self.rows.column_mut(j + 1)
            } else {
                self.floors[0] = self.floors[0] * change.squared();
                self.targets.column_mut(0)
            };
            column.iter_mut().for_each(|entry| *entry = *entry * change);
        }
        self
    }

    /// The unit of the column of coefficient `j`.
    pub fn unit(&self, j: usize) -> Unit {
        j.checked_sub(1).map_or(Unit::ONE, |j| self.moments.unit(j))
    }

    pub fn target_unit(&self, target: usize) -> Unit {
        self.moments.unit(self.moments.target(target))
    }

    /// The norm of the first target, centred if the intercept is free.
    pub fn target_norm(&self) -> f64 {
        self.moments.norm(self.moments.target(0))
    }

    pub fn sample(&self) -> Sample {
        self.moments.sample(self.route)
    }

    /// The number of coefficients that a penalty can act on.
    pub fn width(&self) -> usize {
        self.moments.shape.features + usize::from(self.moments.intercept == Intercept::Penalised)
    }

    /// The unit in which the penalty `scale` measures each coefficient, the intercept first.
    pub fn sizes(&self, scale: &PenaltyScale) -> Vec<SlopeUnit> {
        [SlopeUnit::ONE].into_iter().chain(scale.sizes(&self.moments)).collect()
    }

    /// What a free intercept adds to the degrees of freedom.
    pub fn free_intercepts(&self) -> f64 {
        f64::from(self.moments.intercept == Intercept::Free)
    }
}

/// A penalised estimate, with its effective degrees of freedom.
#[derive(Clone, Debug)]
pub(crate) struct Shrunk {
    pub estimate: Estimate,
    pub dof: f64,
}
