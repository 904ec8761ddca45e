//! The likelihood along its principal directions, in which every strength of an isotropic prior
//! costs O(rank).

use linreg_core::{Matrix, ROUNDING_UNIT, Result, dot, norm};
use linreg_engine::dense::Backend;

use super::covariance_root::Loadings;
use super::likelihood::Root;
use crate::quadratic::{left_singular, root_of_rows};

/// With θ = mean + L·v, RSS = `floor` + Σ(`targets`ᵢ − `values`ᵢ·vᵢ)² along some directions of v.
pub(crate) struct Spectrum {
    pub values: Vec<f64>,
    pub targets: Vec<f64>,
    pub floor: f64,
    /// Whether a direction was lost in the rounding of a larger one.
    pub is_truncated: bool,
    loaded: Matrix,
    left: Matrix,
}

/// The fit that minimises RSS + λ‖v‖².
#[derive(Clone, Copy, Debug)]
pub(crate) struct RidgeSums {
    pub rss: f64,
    /// λ‖v‖².
    pub penalty: f64,
    /// γ.
    pub dof: f64,
}

impl Spectrum {
    pub fn new(root: &Root, loadings: &Loadings, mean: &[f64], backend: &Backend) -> Result<Self> {
        let target: Vec<f64> = root
            .target
            .iter()
            .zip(root.rows.times(mean))
            .map(|(all, fitted)| all - fitted)
            .collect();
        let loaded = loadings.apply(&root.rows, backend);
        let (left, mut values) = left_singular(&loaded, backend)?;
        let possible =
            loaded.columns().filter(|column| norm(column) > 0.0).count().min(values.len());
        let least = values.first().map_or(0.0, |largest| 4.0 * ROUNDING_UNIT * largest).max(1e-150);
        values.truncate(possible);
        values.retain(|&value| value > least);
        let mut targets: Vec<f64> =
            left.columns().map(|direction| dot(direction, &target)).collect();
        let unreached = targets.split_off(values.len());
        let is_noise =
            root.floor == 0.0 && norm(&unreached) <= 64.0 * ROUNDING_UNIT * norm(&target);
        let floor = root.floor + if is_noise { 0.0 } else { dot(&unreached, &unreached) };
        Ok(Self { is_truncated: values.len() < possible, values, targets, floor, loaded, left })
    }

    /// λ may be infinite.
    pub fn at(&self, lambda: f64) -> RidgeSums {
        let mut shrunk = RidgeSums { rss: self.floor, penalty: 0.0, dof: 0.0 };
        for (value, target) in self.values.iter().zip(&self.targets) {
            let ratio = value * value / lambda;
            let left = 1.0 / (1.0 + ratio);
            shrunk.rss += (left * target).powi(2);
            shrunk.penalty += left * (ratio * left) * target * target;
            shrunk.dof += ratio * left;
        }
        shrunk
    }

    /// ln det(I + LᵀΦᵀΦL/λ).
    pub fn log_determinant(&self, lambda: f64) -> f64 {
        self.values.iter().map(|value| (value * value / lambda).ln_1p()).sum()
    }

    /// ‖v‖² of least squares.
    pub fn longest_fit(&self) -> f64 {
        self.values.iter().zip(&self.targets).map(|(value, target)| (target / value).powi(2)).sum()
    }

    /// The directions of v, a column each.
    pub fn directions(&self, backend: &Backend) -> Matrix {
        let left = Matrix::from_fn(self.left.nrows(), self.values.len(), |i, j| {
            self.left[(i, j)] / self.values[j]
        });
        let rough = backend.turn_columns(&left, &self.loaded);
        if rough.nrows() == 0 {
            return rough.transpose();
        }
        // Those of small values carry the rounding of the large ones, which this takes out.
        let mut triangle = root_of_rows(rough.columns().collect(), backend);
        for i in 0..triangle.nrows() {
            let sign = triangle[(i, i)].signum();
            (i..triangle.ncols()).for_each(|j| triangle[(i, j)] *= sign);
        }
        backend.turn_columns(&backend.invert_triangle(&triangle), &rough).transpose()
    }
}
