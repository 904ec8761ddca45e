//! The loadings matrix, which describes a quadratic penalty or a Gaussian prior.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result};
use linreg_engine::data::TermPenalty;
use linreg_engine::dense::Backend;

use super::singular::left_singular;
use crate::limits;

/// The matrix L such that the coefficients are L·v and the penalty is λ‖v‖². As a prior, their
/// covariance is a multiple of LLᵀ. A zero row marks a coefficient that is free or held at zero.
#[derive(Clone, Debug)]
pub(crate) enum Loadings {
    Diagonal(Vec<f64>),
    Full(Matrix),
}

/// A sparse linear combination of the coefficients, as (index, weight) pairs.
pub(crate) type Contrast = Vec<(usize, f64)>;

/// Under a prior, the null space of a term's penalty gets this fraction of the penalty's smallest
/// positive eigenvalue, as in the shrinkage smoothers of Marra and Wood (2011).
pub(crate) const NULL_SPACE_SHARE: f64 = 0.1;

impl Loadings {
    /// Builds loadings from each coefficient's scale (`diagonal`) and the penalties of `terms`.
    /// Their null spaces are appended to `free`, or get a weak penalty if `free` is `None`.
    pub fn new(
        diagonal: Vec<f64>,
        terms: &[TermPenalty],
        mut free: Option<&mut Vec<Contrast>>,
        backend: &Backend,
    ) -> Result<Self> {
        const NULL: f64 = 1e-13;
        if terms.is_empty() {
            return Ok(Self::Diagonal(diagonal));
        }
        let size = diagonal.len();
        limits::check_result(size, size)?;
        let mut full = Matrix::from_fn(size, size, |i, j| if i == j { diagonal[j] } else { 0.0 });
        for term in terms {
            let own: Vec<usize> =
                term.functions().map(|j| j + 1).filter(|&j| diagonal[j] > 0.0).collect();
            let correlations = Matrix::from_fn(own.len(), own.len(), |i, j| {
                term.correlation(own[i] - 1, own[j] - 1).hi
            });
            let (vectors, values) = left_singular(&correlations, backend)?;
            let least = values.iter().copied().rfind(|&value| value > NULL).unwrap_or(1.0);
            for ((vector, &value), &column) in vectors.columns().zip(&values).zip(&own) {
                let direction = own.iter().zip(vector).map(|(&j, entry)| (j, diagonal[j] * entry));
                let length = match &mut free {
                    Some(free) if value <= NULL => {
                        free.push(direction.clone().collect());
                        0.0
                    }
                    _ => value.max(NULL_SPACE_SHARE * least).sqrt().recip(),
                };
                direction.for_each(|(j, entry)| full[(j, column)] = length * entry);
            }
        }
        Ok(Self::Full(full))
    }

    /// Replaces `columns` by LLᵀ times them.
    pub fn apply_covariance(&self, columns: &mut Matrix, backend: &Backend) {
        match self {
            Self::Diagonal(scales) => {
                for column in columns.as_mut_slice().chunks_mut(scales.len()) {
                    column
                        .iter_mut()
                        .zip(scales)
                        .for_each(|(entry, scale)| *entry = *entry * scale * scale);
                }
            }
            Self::Full(matrix) => {
                *columns = self.times(&backend.product(Transposed(matrix), Plain(columns)), backend)
            }
        }
    }

    /// The loading of coefficient `j`, unless it is correlated with another.
    pub fn own(&self, j: usize) -> Option<f64> {
        match self {
            Self::Diagonal(scales) => Some(scales[j]),
            Self::Full(matrix) => {
                (0..matrix.ncols()).all(|k| k == j || matrix[(j, k)] == 0.0).then(|| matrix[(j, j)])
            }
        }
    }

    /// `rows·L`.
    pub fn apply(&self, rows: &Matrix, backend: &Backend) -> Matrix {
        match self {
            Self::Diagonal(scales) => Matrix::from_fn(rows.nrows(), scales.len(), |i, j| {
                if scales[j] == 0.0 { 0.0 } else { rows[(i, j)] * scales[j] }
            }),
            Self::Full(matrix) => backend.product(Plain(rows), Plain(matrix)),
        }
    }

    /// `L·columns`.
    pub fn times(&self, columns: &Matrix, backend: &Backend) -> Matrix {
        match self {
            Self::Diagonal(scales) => {
                Matrix::from_fn(scales.len(), columns.ncols(), |i, j| scales[i] * columns[(i, j)])
            }
            Self::Full(matrix) => backend.product(Plain(matrix), Plain(columns)),
        }
    }

    /// The norm of each row of L.
    pub fn lengths(&self) -> Vec<f64> {
        match self {
            Self::Diagonal(scales) => scales.clone(),
            Self::Full(matrix) => matrix.row_lengths(),
        }
    }
}
