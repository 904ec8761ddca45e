//! Square roots of the coefficients' covariance, for variances of combinations and for sampling.

use linreg_core::Matrix;
use linreg_core::Operand::{Plain, Transposed};
use linreg_engine::dense::Backend;

use super::loadings::Loadings;

/// A matrix C such that CCᵀ is the coefficients' covariance, in units of the noise.
///
/// A row `f` holds a one and then the centred features, and its image is Ψ = f·C. The covariance of
/// the predictions at two rows is the inner product of their images.
#[derive(Clone, Debug)]
pub(crate) enum CovarianceRoot {
    /// C as an explicit matrix.
    Dense(Matrix),
    /// The prior's root, narrowed by the data in a few directions. It avoids an M × M matrix.
    LowRank(LowRank),
    /// Another covariance root, plus an independent deviation along each column of the matrix.
    Widened(Box<CovarianceRoot>, Matrix),
}

#[derive(Clone, Debug)]
pub(crate) struct LowRank {
    pub loadings: Loadings,
    /// Orthonormal columns. `scales` holds the standard deviation along each.
    pub directions: Matrix,
    pub scales: Vec<f64>,
    /// The standard deviation in every direction orthogonal to `directions`.
    pub rest: f64,
    /// The standard deviation of a free intercept, with the features centred.
    pub level: f64,
}

impl CovarianceRoot {
    /// The number of columns of Ψ.
    pub fn width(&self) -> usize {
        match self {
            Self::Dense(root) => root.ncols(),
            Self::LowRank(low) => 1 + low.scales.len() + low.directions.nrows(),
            Self::Widened(inner, offsets) => inner.width() + offsets.ncols(),
        }
    }

    /// An equivalent dense, triangular root for `size` coefficients, which is quicker to apply.
    pub fn dense(&self, size: usize, backend: &Backend) -> Self {
        let root = self.image(&Matrix::identity(size), backend);
        Self::Dense(backend.qr_triangle(&root.transpose()).transpose())
    }

    /// The approximate number of multiplications that `image` takes for each row.
    pub fn cost(&self) -> usize {
        match self {
            Self::Dense(root) => root.as_slice().len(),
            Self::LowRank(low) => 2 * low.directions.as_slice().len() + low.directions.nrows(),
            Self::Widened(inner, offsets) => inner.cost() + offsets.as_slice().len(),
        }
    }

    /// The image Ψ = f·C of each row f.
    pub fn image(&self, rows: &Matrix, backend: &Backend) -> Matrix {
        let low = match self {
            Self::Dense(root) => return backend.product(Plain(rows), Plain(root)),
            Self::Widened(inner, offsets) => {
                return side_by_side(
                    &inner.image(rows, backend),
                    &backend.product(Plain(rows), Plain(offsets)),
                );
            }
            Self::LowRank(low) => low,
        };
        let loaded = low.loadings.apply(rows, backend);
        let along = backend.product(Plain(&loaded), Plain(&low.directions));
        let within = backend.product(Plain(&along), Transposed(&low.directions));
        Matrix::from_fn(rows.nrows(), self.width(), |i, j| {
            match j.checked_sub(1 + low.scales.len()) {
                Some(k) => low.rest * (loaded[(i, k)] - within[(i, k)]),
                None if j == 0 => low.level * rows[(i, 0)],
                None => low.scales[j - 1] * along[(i, j - 1)],
            }
        })
    }

    /// The transpose of [`image`](Self::image): it turns columns of independent standard normal
    /// numbers into deviations of the coefficients.
    pub fn deviations(&self, normals: &Matrix, backend: &Backend) -> Matrix {
        let low = match self {
            Self::Dense(root) => return backend.product(Plain(root), Plain(normals)),
            Self::Widened(inner, offsets) => {
                let own = Matrix::from_fn(offsets.ncols(), normals.ncols(), |i, k| {
                    normals[(inner.width() + i, k)]
                });
                let first = Matrix::from_fn(inner.width(), normals.ncols(), |i, k| normals[(i, k)]);
                let [first, more] = [
                    inner.deviations(&first, backend),
                    backend.product(Plain(offsets), Plain(&own)),
                ];
                return Matrix::from_fn(first.nrows(), first.ncols(), |i, k| {
                    first[(i, k)] + more[(i, k)]
                });
            }
            Self::LowRank(low) => low,
        };
        let (count, draws) = (low.scales.len(), normals.ncols());
        let rest = Matrix::from_fn(low.directions.nrows(), draws, |i, k| {
            low.rest * normals[(1 + count + i, k)]
        });
        let unwanted = backend.product(Transposed(&low.directions), Plain(&rest));
        let along = Matrix::from_fn(count, draws, |i, k| low.scales[i] * normals[(1 + i, k)]);
        let [along, unwanted] = [along, unwanted]
            .map(|weights| backend.product(Plain(&low.directions), Plain(&weights)));
        let whole = Matrix::from_fn(rest.nrows(), draws, |i, k| {
            (rest[(i, k)] - unwanted[(i, k)]) + along[(i, k)]
        });
        let mut deviations = low.loadings.times(&whole, backend);
        (0..draws).for_each(|k| deviations[(0, k)] += low.level * normals[(0, k)]);
        deviations
    }

    /// The norm of each row of C: each coefficient's standard deviation, in units of the noise.
    pub fn lengths(&self, backend: &Backend) -> Vec<f64> {
        let low = match self {
            Self::Dense(root) => return root.row_lengths(),
            Self::Widened(inner, offsets) => {
                return inner
                    .lengths(backend)
                    .iter()
                    .zip(offsets.row_lengths())
                    .map(|(a, b)| a.hypot(b))
                    .collect();
            }
            Self::LowRank(low) => low,
        };
        let along = low.loadings.times(&low.directions, backend);
        let scaled =
            Matrix::from_fn(along.nrows(), along.ncols(), |i, k| along[(i, k)] * low.scales[k]);
        let parts =
            low.loadings.lengths().into_iter().zip(along.row_lengths()).zip(scaled.row_lengths());
        let length = |(j, ((whole, within), narrowed)): (usize, ((f64, f64), f64))| {
            // `whole − within` cancels for a coefficient that the data determine, so use `image`.
            if j > 0 && within <= 0.99 * whole {
                return narrowed.hypot(low.rest * ((whole - within) * (whole + within)).sqrt());
            }
            self.image(&Matrix::from_fn(1, along.nrows(), |_, k| f64::from(k == j)), backend)
                .row_lengths()[0]
        };
        parts.enumerate().map(length).collect()
    }
}

pub(crate) fn side_by_side(left: &Matrix, right: &Matrix) -> Matrix {
    let mut both = Matrix::zeros(left.nrows(), left.ncols() + right.ncols());
    let (first, second) = both.as_mut_slice().split_at_mut(left.as_slice().len());
    first.copy_from_slice(left.as_slice());
    second.copy_from_slice(right.as_slice());
    both
}
