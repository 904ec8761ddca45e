//! The posterior of the function at new rows, under one setting of the hyperparameters.

use std::ops::Range;

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, MatrixView, Solve, dot};

use super::kernel::Kernel;
use super::marginal::Marginal;
use super::points::Points;

pub(super) struct Forecast<'a, K> {
    points: &'a Points,
    marginal: &'a Marginal<K>,
    /// The new rows after `ColumnMap`, one per column.
    rows: Matrix,
    /// The prior covariance of each weighted training row (down) with each new row (across).
    covariances: Matrix,
}

impl<'a, K: Kernel> Forecast<'a, K> {
    pub fn new(
        points: &'a Points,
        marginal: &'a Marginal<K>,
        x: MatrixView<'_>,
        range: Range<usize>,
    ) -> Self {
        let (setting, width) = (&marginal.setting, points.ncols());
        let rows = Matrix::from_fn(width, range.len(), |j, i| {
            setting.columns.apply(j, x.get(range.start + i, j).unwrap_or(f64::NAN))
        });
        let covariances = Matrix::from_fn(points.len(), rows.ncols(), |i, k| {
            points.roots[i]
                * setting.kernel.value(&marginal.rows[i * width..][..width], rows.column(k))
        });
        Self { points, marginal, rows, covariances }
    }

    pub fn means(&self) -> Vec<f64> {
        let mean = |covariances| self.marginal.level + dot(covariances, &self.marginal.duals);
        self.covariances.columns().map(mean).collect()
    }

    /// The posterior second moment of the function about `centres`, at each new row.
    pub fn mean_squares(&self, centres: &[f64]) -> Vec<f64> {
        let (whitened, means) = (self.whitened(), self.means());
        let of_row = |(k, explained): (usize, &[f64])| {
            let variance = self.prior_covariance(k, k) - dot(explained, explained)
                + self.marginal.constant_std_dev(explained).powi(2);
            variance.max(0.0) + (means[k] - centres[k]).powi(2)
        };
        whitened.columns().enumerate().map(of_row).collect()
    }

    /// The matrix of posterior second moments of the function about `centres`.
    pub fn mean_products(&self, centres: &[f64]) -> Matrix {
        let whitened = self.whitened();
        let explained = self.points.backend.product(Transposed(&whitened), Plain(&whitened));
        let doubts: Vec<f64> =
            whitened.columns().map(|column| self.marginal.constant_std_dev(column)).collect();
        let gaps: Vec<f64> =
            self.means().iter().zip(centres).map(|(mean, centre)| mean - centre).collect();
        Matrix::from_fn(gaps.len(), gaps.len(), |i, j| {
            self.prior_covariance(i, j) - explained[(i, j)]
                + doubts[i] * doubts[j]
                + gaps[i] * gaps[j]
        })
    }

    fn whitened(&self) -> Matrix {
        self.marginal.factor.solve(Solve::Transposed, &self.covariances)
    }

    fn prior_covariance(&self, i: usize, j: usize) -> f64 {
        self.marginal.setting.kernel.value(self.rows.column(i), self.rows.column(j))
    }
}
