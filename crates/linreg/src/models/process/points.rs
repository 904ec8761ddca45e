//! The rows that a process is conditioned on.

use std::cmp::Ordering;

use linreg_core::dot;
use linreg_engine::data::RowCopy;
use linreg_engine::dense::Backend;
use linreg_engine::num::Tally;

/// The training rows. Targets and covariances are multiplied by `roots`, the square roots of the
/// weights, which gives every row the same noise variance.
#[derive(Clone, Debug)]
pub(crate) struct Points {
    pub(crate) x: Vec<f64>,
    pub roots: Vec<f64>,
    /// The weighted targets less `centre`, which is their mean if the model has a constant.
    pub targets: Vec<f64>,
    pub centre: f64,
    pub tally: Tally,
    pub has_constant: bool,
    pub backend: Backend,
}

impl Points {
    pub fn new(
        rows: RowCopy,
        roots: Vec<f64>,
        tally: Tally,
        has_constant: bool,
        backend: Backend,
    ) -> Self {
        let total = dot(&roots, &roots);
        // Summing differences from the first value centres a constant target exactly.
        let gaps =
            rows.y.iter().zip(&roots).map(|(y, root)| (y - rows.y[0]) * (root * root / total));
        let centre = if has_constant { rows.y[0] + gaps.sum::<f64>() } else { 0.0 };
        let targets = rows.y.iter().zip(&roots).map(|(y, root)| root * (y - centre)).collect();
        Self { x: rows.x, roots, targets, centre, tally, has_constant, backend }
    }

    pub fn len(&self) -> usize {
        self.roots.len()
    }

    pub fn row(&self, i: usize) -> &[f64] {
        &self.x[i * self.ncols()..][..self.ncols()]
    }

    pub fn mean_square(&self) -> f64 {
        dot(&self.targets, &self.targets) / self.len() as f64
    }

    pub fn ncols(&self) -> usize {
        self.x.len() / self.len()
    }

    /// The degrees of freedom left for the kernel and the noise: N, less 1 for a constant.
    pub fn count(&self) -> f64 {
        self.tally.observations - f64::from(self.has_constant)
    }

    /// The mean and standard deviation of each column. A constant column gets a deviation of 1.
    pub fn column_moments(&self) -> Vec<(f64, f64)> {
        let moments = |j: usize| {
            let gaps = || (0..self.len()).map(|i| self.row(i)[j] / 2.0 - self.row(0)[j] / 2.0);
            let mean: f64 = gaps().map(|gap| gap / self.len() as f64).sum();
            let deviation = 2.0 * gaps().fold(0.0, |sum, gap| (gap - mean).hypot(sum))
                / (self.len() as f64).sqrt();
            (self.row(0)[j] + mean + mean, if deviation.is_normal() { deviation } else { 1.0 })
        };
        (0..self.ncols()).map(moments).collect()
    }

    /// Picks `count` rows at even quantiles of the target, so that row order does not matter.
    pub fn sample(&self, count: usize) -> Self {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by(|&a, &b| self.targets[a].total_cmp(&self.targets[b]));
        let rows: Vec<usize> =
            (0..count).map(|k| order[(2 * k + 1) * self.len() / (2 * count)]).collect();
        Self {
            x: rows.iter().flat_map(|&i| self.row(i)).copied().collect(),
            roots: rows.iter().map(|&i| self.roots[i]).collect(),
            targets: rows.iter().map(|&i| self.targets[i]).collect(),
            tally: Tally { rows: count, observations: count as f64, ..Tally::default() },
            backend: self.backend.clone(),
            ..*self
        }
    }

    /// Merges duplicate rows, adding their weights. Returns `None` if there are no duplicates, if
    /// rows with equal `x` differ in their targets, or if only one row would remain.
    pub fn without_copies(&self) -> Option<Self> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by(|&a, &b| self.row(a).partial_cmp(self.row(b)).unwrap_or(Ordering::Equal));
        let (mut x, mut roots, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        let value = |i: usize| self.targets[i] / self.roots[i];
        for copies in order.chunk_by(|&a, &b| self.row(a) == self.row(b)) {
            let first = value(copies[0]);
            copies.iter().all(|&i| (value(i) - first).abs() <= 1e-12 * first.abs()).then_some(())?;
            let root = copies.iter().fold(0.0, |sum: f64, &i| sum.hypot(self.roots[i]));
            x.extend(self.row(copies[0]));
            roots.push(root);
            targets.push(root * first);
        }
        let tally =
            Tally { rows: roots.len(), observations: roots.len() as f64, ..Tally::default() };
        (tally.rows > 1 && tally.observations < self.tally.observations).then(|| Self {
            x,
            roots,
            targets,
            tally,
            backend: self.backend.clone(),
            ..*self
        })
    }

    /// The observations that frequency weights add beyond one per row. They carry only noise.
    pub fn repeats(&self) -> f64 {
        self.tally.observations - self.len() as f64
    }
}
