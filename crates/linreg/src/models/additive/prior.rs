//! The prior covariance of the shrunk coefficients, relative to the noise, and steps away from it.
//!
//! Coefficients are Λv for a standard normal v. A step of the parameters t changes the covariance
//! of v from I to Ĝ(t), and all derivatives are those of Ĝ at t = 0. Each step thus starts from the
//! identity, whatever the strengths are.

use std::sync::Arc;

use linreg_core::Operand::Plain;
use linreg_core::{Matrix, Result, dot, norm};
use linreg_engine::dense::Backend;

use crate::quadratic::left_singular;

/// A sparse symmetric matrix, as rows, columns and values. Both triangles are listed.
pub(super) type Entries = Vec<(usize, usize, f64)>;

/// The prior of one smooth, or of one block of correlated random effects.
#[derive(Clone, Debug)]
pub(super) struct Component {
    pub shape: Shape,
    pub place: Place,
    pub is_fixed: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    /// The component is repeated `count` times among the coordinates, `stride` apart.
    Coordinates { first: usize, stride: usize, count: usize },
    /// The component starts at this effect of every level of the eliminated factor.
    Eliminated(usize),
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    /// Mode j has the precision Σₖ `roughness[k][j]`/`variances[k]`, over the margins k. The
    /// parameters are the logarithms of the variances.
    Smooth { roughness: Arc<Vec<Vec<f64>>>, variances: Vec<f64> },
    /// A root of the effects' covariance, with orthogonal columns of decreasing length. Parameter
    /// (j, j) is the logarithm of the variance along column j, and (i, j) turns it towards column i.
    Effects(Matrix),
}

impl Shape {
    fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..size).flat_map(move |j| (j..size).map(move |i| (i, j)))
    }

    fn pair(root: &Matrix, parameter: usize) -> (usize, usize) {
        Self::pairs(root.ncols()).nth(parameter).unwrap_or_default()
    }

    pub fn parameters(&self) -> usize {
        match self {
            Self::Smooth { variances, .. } => variances.len(),
            Self::Effects(root) => Self::pairs(root.ncols()).count(),
        }
    }

    /// Whether a parameter is the logarithm of a variance.
    pub fn is_variance(&self, parameter: usize) -> bool {
        let Self::Effects(root) = self else { return true };
        let (i, j) = Self::pair(root, parameter);
        i == j
    }

    /// The variance of each mode of a smooth.
    fn mode_variances(roughness: &[Vec<f64>], variances: &[f64]) -> Vec<f64> {
        let precision = |mode: usize| {
            let margins = roughness.iter().zip(variances).filter(|(own, _)| own[mode] > 0.0);
            margins.map(|(own, variance)| own[mode] / variance).sum::<f64>()
        };
        (0..roughness[0].len()).map(|mode| precision(mode).recip()).collect()
    }

    /// One margin's share of each mode's precision.
    fn shares(roughness: &[Vec<f64>], variances: &[f64], margin: usize) -> Vec<f64> {
        let of_modes =
            Self::mode_variances(roughness, variances).into_iter().zip(&roughness[margin]);
        let share = |(variance, own): (f64, &f64)| {
            if variance * own > 0.0 { variance * own / variances[margin] } else { 0.0 }
        };
        of_modes.map(share).collect()
    }

    /// How far a unit of parameter (i, j) moves column j of a root, in multiples of column i.
    fn turn(root: &Matrix, (i, j): (usize, usize)) -> f64 {
        Some(norm(root.column(j)) / norm(root.column(i)))
            .filter(|ratio| ratio.is_finite())
            .unwrap_or(0.0)
    }

    pub fn derivative(&self, parameter: usize) -> Entries {
        match self {
            Self::Smooth { roughness, variances } => {
                diagonal(Self::shares(roughness, variances, parameter))
            }
            Self::Effects(root) => match Self::pair(root, parameter) {
                (i, j) if i == j => vec![(j, j, 1.0)],
                (i, j) => both_ways(i, j, Self::turn(root, (i, j))),
            },
        }
    }

    pub fn second_derivative(&self, first: usize, second: usize) -> Entries {
        match self {
            Self::Smooth { roughness, variances } => {
                let [a, b] =
                    [first, second].map(|margin| Self::shares(roughness, variances, margin));
                diagonal(a.iter().zip(b).map(|(a, b)| a * (2.0 * b - f64::from(first == second))))
            }
            Self::Effects(root) => match [first, second].map(|own| Self::pair(root, own)) {
                [(_, j), (_, l)] if j != l => Vec::new(),
                [(i, j), _] if i == j => self.derivative(second),
                [_, (k, j)] if k == j => self.derivative(first),
                [(i, j), (k, _)] => {
                    both_ways(i, k, Self::turn(root, (i, j)) * Self::turn(root, (k, j)))
                }
            },
        }
    }

    /// The shape after a step of each parameter. A step of −∞ makes a variance zero.
    pub fn moved(&self, steps: &[f64], backend: &Backend) -> Result<Self> {
        match self.stepped(steps, backend) {
            Self::Effects(root) if root.ncols() > 1 && !steps.contains(&f64::NEG_INFINITY) => {
                let (axes, lengths) = left_singular(&root, backend)?;
                // Each column keeps its sign, so that derivatives from before a short step still hold.
                let sign = |j: usize| dot(axes.column(j), root.column(j));
                Ok(Self::Effects(Matrix::from_fn(root.ncols(), root.ncols(), |i, j| {
                    axes[(i, j)] * lengths[j].copysign(sign(j))
                })))
            }
            shape => Ok(shape),
        }
    }

    /// Like [`moved`](Self::moved), but a root's columns are not made orthogonal again. After a short
    /// step, the parameters thus keep their meaning.
    pub fn stepped(&self, steps: &[f64], backend: &Backend) -> Self {
        match self {
            Self::Smooth { roughness, variances } => Self::Smooth {
                roughness: Arc::clone(roughness),
                variances: variances
                    .iter()
                    .zip(steps)
                    .map(|(own, step)| own * step.exp())
                    .collect(),
            },
            Self::Effects(root) => {
                let mut change = Matrix::zeros(root.ncols(), root.ncols());
                for ((i, j), step) in Self::pairs(root.ncols()).zip(steps) {
                    change[(i, j)] = if i == j {
                        (step / 2.0).exp()
                    } else {
                        change[(j, j)] * step * Self::turn(root, (i, j))
                    };
                }
                Self::Effects(backend.product(Plain(root), Plain(&change)))
            }
        }
    }
}

fn diagonal(values: impl IntoIterator<Item = f64>) -> Entries {
    values.into_iter().enumerate().map(|(j, value)| (j, j, value)).collect()
}

fn both_ways(i: usize, j: usize, value: f64) -> Entries {
    vec![(i, j, value), (j, i, value)]
}

impl Place {
    /// The coordinate or the effect at which each repeat starts.
    pub fn starts(self) -> impl Iterator<Item = usize> {
        let (first, stride, count) = match self {
            Self::Coordinates { first, stride, count } => (first, stride, count),
            Self::Eliminated(first) => (first, 0, 1),
        };
        (0..count).map(move |k| first + k * stride)
    }

    /// The `entries` of one repeat, for all of them.
    pub fn repeated(self, entries: &Entries) -> Entries {
        self.starts()
            .flat_map(|start| {
                entries.iter().map(move |&(i, j, value)| (start + i, start + j, value))
            })
            .collect()
    }
}

/// The block-diagonal matrix Λ. It is 1 at the flat columns and at the target.
#[derive(Debug)]
pub(super) struct PriorRoot {
    scales: Vec<f64>,
    blocks: Vec<(Place, Matrix)>,
    /// The Λ of one level of the eliminated factor.
    pub of_level: Matrix,
}

impl PriorRoot {
    pub fn new(components: &[Component], coordinates: usize, effects: usize) -> Self {
        let mut all = Self {
            scales: vec![1.0; coordinates],
            blocks: Vec::new(),
            of_level: Matrix::zeros(effects, effects),
        };
        for Component { shape, place, .. } in components {
            match (shape, *place) {
                (Shape::Effects(root), Place::Eliminated(first)) => {
                    for (j, column) in (first..).zip(root.columns()) {
                        all.of_level.column_mut(j)[first..][..column.len()].copy_from_slice(column);
                    }
                }
                (Shape::Effects(root), _) if root.ncols() > 1 => {
                    all.blocks.push((*place, root.clone()))
                }
                (Shape::Effects(root), _) => {
                    place.starts().for_each(|j| all.scales[j] = root[(0, 0)])
                }
                (Shape::Smooth { roughness, variances }, _) => {
                    let modes = place.starts().flat_map(|first| {
                        (first..).zip(Shape::mode_variances(roughness, variances))
                    });
                    modes.for_each(|(j, variance)| all.scales[j] = variance.sqrt());
                }
            }
        }
        all
    }

    /// Replaces `vector` by Λ times it, or by Λᵀ times it.
    pub fn apply(&self, vector: &mut [f64], is_transposed: bool) {
        vector.iter_mut().zip(&self.scales).for_each(|(entry, scale)| *entry *= scale);
        for (place, root) in &self.blocks {
            let root = if is_transposed { root } else { &root.transpose() };
            let mut before = vec![0.0; root.ncols()];
            for start in place.starts() {
                let own = &mut vector[start..][..root.ncols()];
                before.copy_from_slice(own);
                own.iter_mut()
                    .zip(root.columns())
                    .for_each(|(entry, column)| *entry = dot(column, &before));
            }
        }
    }

    /// Replaces a symmetric `matrix` by Λ·matrix·Λᵀ, or by Λᵀ·matrix·Λ.
    pub fn apply_on_both_sides(&self, matrix: &mut Matrix, is_transposed: bool) {
        if self.blocks.is_empty() {
            for (j, scale) in self.scales.iter().enumerate() {
                matrix
                    .column_mut(j)
                    .iter_mut()
                    .zip(&self.scales)
                    .for_each(|(entry, own)| *entry *= own * scale);
            }
            return;
        }
        for _side in 0..2 {
            (0..matrix.ncols()).for_each(|j| self.apply(matrix.column_mut(j), is_transposed));
            matrix.transpose_square();
        }
    }
}
