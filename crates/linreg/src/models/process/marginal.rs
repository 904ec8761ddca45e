//! The marginal likelihood of the training targets under one setting of the hyperparameters.

use std::f64::consts::TAU;
use std::ops::Range;

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Solve, dot, norm};
use linreg_engine::dense::TiledCholesky;

use super::kernel::Kernel;
use super::points::Points;
use super::setting::Setting;

/// The Cholesky factorization RᵀR of `C = K + noise·I`, with its solves and the log evidence.
#[derive(Clone, Debug)]
pub(crate) struct Marginal<K> {
    pub setting: Setting<K>,
    /// The training rows after `ColumnMap`, in row-major order.
    pub rows: Vec<f64>,
    /// tᵀC⁻¹t, for the targets t less their constant.
    pub misfit: f64,
    pub factor: TiledCholesky,
    /// The constant's posterior mean; `duals` is C⁻¹ times the targets less that constant.
    pub level: f64,
    pub duals: Vec<f64>,
    /// R⁻ᵀc/‖R⁻ᵀc‖ for the constant's column c. Likewise `solved_constant` is C⁻¹c/‖R⁻ᵀc‖, and
    /// `level_scale` is 1/‖R⁻ᵀc‖. All three are zero without a constant.
    whitened_constant: Vec<f64>,
    solved_constant: Vec<f64>,
    level_scale: f64,
    pub log_evidence: f64,
}

impl<K: Kernel> Marginal<K> {
    /// Factors `C` for this `setting`, or returns `None` if `C` is numerically singular.
    pub fn new(points: &Points, setting: Setting<K>) -> Option<Self> {
        let Setting { ref kernel, noise_variance, jitter, .. } = setting;
        let (size, mapped) = (points.len(), setting.columns.rows(points));
        let row = |i: usize| &mapped[i * points.ncols()..][..points.ncols()];
        let factor = TiledCholesky::cholesky(size, &points.backend, |rows, columns| {
            let down: Vec<(&[f64], f64)> =
                rows.clone().map(|i| (row(i), points.roots[i])).collect();
            let mut tile = Matrix::zeros(rows.len(), columns.len());
            for (k, j) in columns.enumerate() {
                let (across, root) = (row(j), points.roots[j]);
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
        let along = remove_along(&whitened_constant, halves.column_mut(0));
        halves.column_mut(1).copy_from_slice(&whitened_constant);
        let solved = factor.solve(Solve::Direct, &halves);

        let of_constant = if points.has_constant { TAU.ln() + 2.0 * level_scale.ln() } else { 0.0 };
        let of_weights = points.tally.log_precision
            - points.tally.observations * TAU.ln()
            - points.repeats() * noise_variance.ln();
        let misfit = dot(halves.column(0), halves.column(0));
        let log_evidence = (of_constant + of_weights - factor.log_determinant() - misfit) / 2.0;
        log_evidence.is_finite().then(|| Self {
            setting,
            rows: mapped,
            misfit,
            factor,
            level: points.centre + along * level_scale,
            duals: solved.column(0).to_vec(),
            whitened_constant,
            solved_constant: solved.column(1).to_vec(),
            level_scale,
            log_evidence,
        })
    }

    /// The standard deviation that the constant's uncertainty adds at a new point, given R⁻ᵀ times
    /// the point's covariances with the training rows. It is signed, for joint covariances.
    pub fn constant_std_dev(&self, whitened: &[f64]) -> f64 {
        self.level_scale - dot(&self.whitened_constant, whitened)
    }

    /// The gradient of the log evidence in the logarithms of the setting's parameters, and the
    /// average information, which stands in for minus its Hessian (Gilmour and others, 1995).
    ///
    /// Let P be C⁻¹ with the constant projected out, and a = Pt. The gradient is then ½·tr((aaᵀ −
    /// P)·∂C), and the average information is ½·(∂C·a)ᵀP(∂C·a).
    pub fn derivatives(&self, points: &Points) -> (Vec<f64>, Matrix) {
        let count = self.setting.noise_index() + 1;
        let (mut gradient, mut moves) = (vec![0.0; count], Matrix::zeros(points.len(), count));
        for tile in self
            .factor
            .map_inverse(|rows, columns, inverse| self.of_tile(points, rows, columns, inverse))
        {
            gradient.iter_mut().zip(tile.gradient).for_each(|(sum, term)| *sum += term);
            for (row, terms) in tile.rows.chain(tile.columns).zip(tile.moves.chunks(count)) {
                terms.iter().enumerate().for_each(|(k, term)| moves[(row, k)] += term);
            }
        }
        gradient[count - 1] -= points.repeats() / 2.0;

        let mut whitened = self.factor.solve(Solve::Transposed, &moves);
        (0..count).for_each(|k| _ = remove_along(&self.whitened_constant, whitened.column_mut(k)));
        let information = points.backend.product(Transposed(&whitened), Plain(&whitened));
        (gradient, information.map(|entry| entry / 2.0))
    }

    fn of_tile(
        &self,
        points: &Points,
        rows: Range<usize>,
        columns: Range<usize>,
        inverse: &Matrix,
    ) -> TileSums {
        let Setting { kernel, noise_variance, jitter, .. } = &self.setting;
        let (width, noise) = (points.ncols(), self.setting.noise_index());
        let (mut gradient, mut derivatives) = (vec![0.0; noise + 1], vec![0.0; noise + 1]);
        let mut moves = vec![0.0; (rows.len() + columns.len()) * (noise + 1)];
        let (down, across) = moves.split_at_mut(rows.len() * (noise + 1));
        for ((j, column), across) in
            columns.clone().zip(inverse.columns()).zip(across.chunks_exact_mut(noise + 1))
        {
            let b = &self.rows[j * width..][..width];
            for ((i, entry), down) in
                (rows.start..=j).zip(column).zip(down.chunks_exact_mut(noise + 1))
            {
                let a = &self.rows[i * width..][..width];
                let (of_kernel, of_scales) = derivatives[..noise].split_at_mut(kernel.count());
                kernel.differentiate(a, b, of_kernel);
                if !of_scales.is_empty() {
                    of_scales.fill(0.0);
                    kernel.add_scale_derivatives(a, b, 1.0, of_scales);
                }
                // Only the upper triangle is visited, so an off-diagonal entry stands for two.
                let roots = points.roots[i] * points.roots[j];
                let share = if i == j { roots * (1.0 + jitter) / 2.0 } else { roots };
                derivatives[noise] = if i == j { noise_variance / (2.0 * share) } else { 0.0 };
                let weight = self.duals[i] * self.duals[j]
                    + self.solved_constant[i] * self.solved_constant[j]
                    - entry;
                let [of_gradient, of_down, of_across] =
                    [weight, self.duals[j], self.duals[i]].map(|factor| share * factor);
                for (((derivative, gradient), down), across) in
                    derivatives.iter().zip(&mut gradient).zip(down).zip(&mut *across)
                {
                    *gradient += of_gradient * derivative;
                    *down += of_down * derivative;
                    *across += of_across * derivative;
                }
            }
        }
        TileSums { rows, columns, gradient, moves }
    }
}

/// What one tile of the covariance adds to the gradient, and to ∂C·a at its rows and then at its
/// columns.
struct TileSums {
    rows: Range<usize>,
    columns: Range<usize>,
    gradient: Vec<f64>,
    moves: Vec<f64>,
}

/// Subtracts from `vector` its projection on a unit `direction`, and returns their inner product.
fn remove_along(direction: &[f64], vector: &mut [f64]) -> f64 {
    let along = dot(vector, direction);
    vector.iter_mut().zip(direction).for_each(|(entry, term)| *entry -= along * term);
    along
}
