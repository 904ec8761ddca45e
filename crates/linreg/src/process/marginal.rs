//! The distribution of the fitted targets under one setting of the parameters.

use std::f64::consts::TAU;

use linreg_core::{Backend, Matrix, Rows, Solve, Tally, Tiled, dot, norm};

use crate::kernel::Kernel;

/// The fitted rows. Everything is multiplied by the roots of their weights, which makes the
/// noise equal in all of them.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Points {
    x: Vec<f64>,
    pub roots: Vec<f64>,
    /// Less `centre`, which is their mean if the constant is free.
    targets: Vec<f64>,
    centre: f64,
    tally: Tally,
    has_constant: bool,
    #[cfg_attr(feature = "serde", serde(skip, default = "crate::backend::preferred"))]
    pub backend: Backend,
}

impl Points {
    pub fn new(
        rows: Rows,
        roots: Vec<f64>,
        tally: Tally,
        has_constant: bool,
        backend: Backend,
    ) -> Self {
        let total = dot(&roots, &roots);
        // From the first value, so that a constant target centres exactly.
        let gaps =
            rows.y.iter().zip(&roots).map(|(y, root)| (y - rows.y[0]) * (root * root / total));
        let centre = if has_constant { rows.y[0] + gaps.sum::<f64>() } else { 0.0 };
        let targets = rows.y.iter().zip(&roots).map(|(y, root)| root * (y - centre)).collect();
        Self { x: rows.x, roots, targets, centre, tally, has_constant, backend }
    }

    #[cfg(feature = "serde")]
    pub fn has_width(&self, columns: usize) -> bool {
        columns > 0
            && self.targets.len() == self.len()
            && self.len().checked_mul(columns) == Some(self.x.len())
    }

    pub fn len(&self) -> usize {
        self.roots.len()
    }

    pub fn row(&self, i: usize) -> &[f64] {
        let width = self.x.len() / self.len();
        &self.x[i * width..][..width]
    }

    pub fn mean_square(&self) -> f64 {
        dot(&self.targets, &self.targets) / self.len() as f64
    }

    /// The log evidence if the targets were only noise, of the variance that suits them best.
    pub fn log_evidence_of_noise(&self) -> f64 {
        let count = self.tally.observations - f64::from(self.has_constant);
        let of_constant = if self.has_constant { dot(&self.roots, &self.roots).ln() } else { 0.0 };
        let variance = dot(&self.targets, &self.targets) / count;
        (self.tally.log_precision - of_constant - count * ((TAU * variance).ln() + 1.0)) / 2.0
    }

    /// The mean of the weighted k(x, x), and its derivative by the logarithm of each parameter.
    pub fn mean_variance(&self, kernel: &impl Kernel) -> (f64, Vec<f64>) {
        let (mut mean, mut gradient, mut derivatives) =
            (0.0, vec![0.0; kernel.count()], vec![0.0; kernel.count()]);
        for (i, root) in self.roots.iter().enumerate() {
            let share = root * root / self.len() as f64;
            mean += share * kernel.differentiate(self.row(i), self.row(i), &mut derivatives);
            gradient
                .iter_mut()
                .zip(&derivatives)
                .for_each(|(sum, derivative)| *sum += share * derivative);
        }
        (mean, gradient)
    }

    /// The observations that counts add beyond one a row. They carry only noise.
    fn repeats(&self) -> f64 {
        self.tally.observations - self.len() as f64
    }
}

/// `C = K + noise·I`, factored, and what follows from it.
#[derive(Clone, Debug)]
pub(super) struct Marginal<K> {
    pub kernel: K,
    pub noise_variance: f64,
    /// The share by which the diagonal of `K` is raised.
    /// The variance and the jitter that the factor has.
    pub factored: (f64, f64),
    pub factor: Tiled,
    /// The posterior mean of the constant, and C⁻¹ times the targets less it.
    pub level: f64,
    pub duals: Vec<f64>,
    /// The constant's column after R⁻ᵀ and after C⁻¹, both over the length of the first; and one
    /// over that length. All are zero without a constant.
    whitened_constant: Vec<f64>,
    solved_constant: Vec<f64>,
    level_scale: f64,
    pub log_evidence: f64,
}

impl<K: Kernel> Marginal<K> {
    /// `None` if `C` is numerically singular.
    pub fn new(points: &Points, kernel: K, noise_variance: f64, jitter: f64) -> Option<Self> {
        let size = points.len();
        let factor = Tiled::cholesky(size, &points.backend, |rows, columns| {
            let down: Vec<(&[f64], f64)> =
                rows.clone().map(|i| (points.row(i), points.roots[i])).collect();
            let mut tile = Matrix::zeros(rows.len(), columns.len());
            for (k, j) in columns.enumerate() {
                let (across, root) = (points.row(j), points.roots[j]);
                let upper = tile.column_mut(k).iter_mut().zip(&down).take(j + 1 - rows.start);
                upper.for_each(|(entry, (row, own_root))| {
                    *entry = own_root * root * kernel.value(row, across)
                });
                if rows.contains(&j) {
                    tile[(k, k)] = tile[(k, k)] * (1.0 + jitter) + noise_variance;
                }
            }
            tile
        })?;
        let mut halves = factor.solve(
            Solve::Transposed,
            &Matrix::from_fn(size, 2, |i, k| [points.targets[i], points.roots[i]][k]),
        );
        let level_scale = if points.has_constant { 1.0 / norm(halves.column(1)) } else { 0.0 };
        let whitened_constant: Vec<f64> =
            halves.column(1).iter().map(|entry| entry * level_scale).collect();
        let along = dot(halves.column(0), &whitened_constant);
        halves
            .column_mut(0)
            .iter_mut()
            .zip(&whitened_constant)
            .for_each(|(entry, constant)| *entry -= along * constant);
        halves.column_mut(1).copy_from_slice(&whitened_constant);
        let solved = factor.solve(Solve::Direct, &halves);

        let of_constant = if points.has_constant { TAU.ln() + 2.0 * level_scale.ln() } else { 0.0 };
        let of_weights = points.tally.log_precision
            - points.tally.observations * TAU.ln()
            - points.repeats() * noise_variance.ln();
        let log_evidence = (of_constant + of_weights
            - factor.log_determinant()
            - dot(halves.column(0), halves.column(0)))
            / 2.0;
        log_evidence.is_finite().then(|| Self {
            kernel,
            noise_variance,
            factored: (noise_variance, jitter),
            factor,
            level: points.centre + along * level_scale,
            duals: solved.column(0).to_vec(),
            whitened_constant,
            solved_constant: solved.column(1).to_vec(),
            level_scale,
            log_evidence,
        })
    }

    /// The standard deviation that the constant's uncertainty adds at a point, given R⁻ᵀ times
    /// its covariances. It has a sign, for joint covariances.
    pub fn level_doubt(&self, whitened: &[f64]) -> f64 {
        self.level_scale - dot(&self.whitened_constant, whitened)
    }

    /// The derivative of the log evidence by the logarithm of each parameter, and last by that
    /// of the noise variance: ½·tr((aaᵀ − C⁻¹)·∂C), with the constant projected out of C⁻¹.
    pub fn gradient(&self, points: &Points) -> Vec<f64> {
        let count = self.kernel.count();
        let parts = self.factor.map_inverse(|rows, columns, inverse| {
            let down: Vec<&[f64]> = rows.clone().map(|i| points.row(i)).collect();
            let (mut sums, mut derivatives) = (vec![0.0; count + 1], vec![0.0; count]);
            for (j, column) in columns.zip(inverse.columns()) {
                let across = points.row(j);
                for ((i, row), entry) in (rows.start..=j).zip(&down).zip(column) {
                    let mut weight = self.duals[i] * self.duals[j]
                        + self.solved_constant[i] * self.solved_constant[j]
                        - entry;
                    if i == j {
                        sums[count] += weight * self.noise_variance / 2.0;
                        weight *= (1.0 + self.factored.1) / 2.0;
                    }
                    weight *= points.roots[i] * points.roots[j];
                    self.kernel.differentiate(row, across, &mut derivatives);
                    sums.iter_mut()
                        .zip(&derivatives)
                        .for_each(|(sum, derivative)| *sum += weight * derivative);
                }
            }
            sums
        });
        let mut gradient: Vec<f64> =
            (0..=count).map(|k| parts.iter().map(|part| part[k]).sum()).collect();
        gradient[count] -= points.repeats() / 2.0;
        gradient
    }
}
