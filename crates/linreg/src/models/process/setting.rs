//! The hyperparameters of a Gaussian process: its kernel, column scales and noise variance.

use super::kernel::{Kernel, Origin};
use super::points::Points;

/// Shifts and scales a row of `x` for the kernel. An empty `origin` or `scales` is skipped.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnMap {
    pub origin: Vec<f64>,
    pub scales: Vec<f64>,
}

impl ColumnMap {
    /// Creates a map that centres the columns, to reduce rounding, if the model is unaffected.
    pub fn new(points: &Points, kernel: &impl Kernel, scales: Vec<f64>) -> Self {
        let may_centre = match kernel.origin() {
            Origin::Irrelevant => true,
            Origin::Absorbed => points.has_constant,
            Origin::Matters => false,
        };
        let means =
            may_centre.then(|| points.column_moments().into_iter().map(|(mean, _)| mean).collect());
        Self { origin: means.unwrap_or_default(), scales }
    }

    pub fn apply(&self, column: usize, value: f64) -> f64 {
        (value - self.origin.get(column).unwrap_or(&0.0)) / self.scales.get(column).unwrap_or(&1.0)
    }

    /// The shifted and scaled rows, in row-major order.
    pub fn rows(&self, points: &Points) -> Vec<f64> {
        let cells = (0..points.len()).flat_map(|i| points.row(i).iter().enumerate());
        cells.map(|(column, &value)| self.apply(column, value)).collect()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Setting<K> {
    pub kernel: K,
    pub columns: ColumnMap,
    pub noise_variance: f64,
    /// The relative amount added to the diagonal of the kernel matrix.
    pub jitter: f64,
}

impl<K: Kernel> Setting<K> {
    /// The kernel's parameters, the columns' scales if it has any, and the noise variance.
    pub fn parameters(&self) -> Vec<f64> {
        [&self.kernel.parameters()[..], &self.columns.scales, &[self.noise_variance]].concat()
    }

    pub fn noise_index(&self) -> usize {
        self.kernel.count() + self.columns.scales.len()
    }

    /// The noise variance with the jitter, which acts as noise.
    pub fn whole_noise(&self, points: &Points) -> f64 {
        self.noise_variance + self.jitter * self.mean_variance(points).0
    }

    pub fn with_parameters(&self, parameters: &[f64]) -> Self {
        let (of_kernel, rest) = parameters.split_at(self.kernel.count());
        let (scales, noise) = rest.split_at(self.columns.scales.len());
        Self {
            kernel: self.kernel.with_parameters(of_kernel),
            columns: ColumnMap { origin: self.columns.origin.clone(), scales: scales.to_vec() },
            noise_variance: noise[0],
            jitter: self.jitter,
        }
    }

    /// The mean of the weighted k(x, x), and its derivative by the logarithm of each of the
    /// kernel's parameters.
    pub fn mean_variance(&self, points: &Points) -> (f64, Vec<f64>) {
        let (mut gradient, mut derivatives) =
            (vec![0.0; self.kernel.count()], vec![0.0; self.kernel.count()]);
        let mut mean = 0.0;
        for (row, root) in self.columns.rows(points).chunks(points.ncols()).zip(&points.roots) {
            let share = root * root / points.len() as f64;
            mean += share * self.kernel.differentiate(row, row, &mut derivatives);
            gradient
                .iter_mut()
                .zip(&derivatives)
                .for_each(|(sum, derivative)| *sum += share * derivative);
        }
        (mean, gradient)
    }
}
