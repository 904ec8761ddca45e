//! The basis of a smooth in which its roughness is a weighted sum of squares (Demmler–Reinsch).

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Error, Matrix, Result, Solve, dot, norm};
use linreg_engine::dense::Backend;

use super::Smooth;

/// Natural or periodic cubic splines that are orthonormal over the range of the knots, taken as
/// [0, 1], and whose second derivatives are orthogonal too.
#[derive(Debug)]
pub(crate) struct Modes {
    /// The B-spline coefficients of each mode. The constant is first, and the roughest last.
    pub coefficients: Matrix,
    /// ∫f″² for each mode. It is zero for the constant, and for the line if there is one.
    pub roughness: Vec<f64>,
}

impl Smooth {
    pub fn modes(&self, backend: &Backend) -> Result<Modes> {
        let failure = || Error::NoDigits {
            method: "this smooth",
            advice: "transform its variable, or give it a smaller k",
        };
        let (count, (low, high)) = (self.knots.count(), self.knots.ends());
        let gaps =
            Vec::from_iter(self.knots.at.windows(2).map(|ends| (ends[1] - ends[0]) / (high - low)));
        let masses = backend.cholesky(self.inner_products(&gaps)).ok_or_else(failure)?;
        let values = |coefficients: &Matrix| backend.product(Plain(&masses), Plain(coefficients));

        // Both are orthonormal as they are, and the line is no mode of a cycle.
        let flat = Matrix::from_fn(count, 2 - usize::from(self.is_cyclic), |i, mode| {
            if mode == 0 { 1.0 } else { 12_f64.sqrt() * (self.knots.abscissa(i) - 0.5) }
        });
        let mut curved =
            self.integrated(&self.unit_curvatures(&gaps, backend).ok_or_else(failure)?, &gaps);
        let overlaps = backend.product(Transposed(&values(&flat)), Plain(&values(&curved)));
        backend.add_product(&mut curved, -1.0, Plain(&flat), Plain(&overlaps));

        // Any rotation keeps the roughness exactly ‖v‖², so an error in this one does no harm.
        let svd = backend.svd(&backend.qr_triangle(&values(&curved))).ok_or_else(failure)?;
        let rotated = backend.product(Plain(&curved), Plain(&svd.v));
        let mut order = Vec::from_iter(0..svd.values.len());
        order.sort_by(|&a, &b| svd.values[b].total_cmp(&svd.values[a]));
        let least = 1e-14 * svd.values[order[0]];
        let size = |mode: usize| svd.values[order[mode]].max(least);
        let coefficient = |i: usize, mode: usize| match mode.checked_sub(flat.ncols()) {
            Some(mode) => rotated[(i, order[mode])] / size(mode),
            None => flat[(i, mode)],
        };
        let roughness = (0..order.len()).map(|mode| size(mode).powi(-2));
        Ok(Modes {
            coefficients: Matrix::from_fn(count, flat.ncols() + order.len(), coefficient),
            roughness: std::iter::repeat_n(0.0, flat.ncols()).chain(roughness).collect(),
        })
    }

    /// The integral of the product of each two B-splines, by four-point Gauss–Legendre quadrature.
    fn inner_products(&self, gaps: &[f64]) -> Matrix {
        let rule = [-1.0, 1.0].into_iter().flat_map(|side: f64| {
            let node = (3.0 / 7.0 + side * 2.0 / 7.0 * 1.2_f64.sqrt()).sqrt();
            [-node, node].map(|node| ((1.0 + node) / 2.0, (18.0 - side * 30_f64.sqrt()) / 72.0))
        });
        // The knots are moved to [0, 1], since a large offset would round the nodes.
        let ends = gaps.iter().scan(0.0, |end, gap| Some(std::mem::replace(end, *end + gap)));
        let knots = super::Knots { at: ends.chain([1.0]).collect(), degree: 3 };
        let (splines, mut products) =
            (super::CubicSplines::new(&knots), Matrix::zeros(knots.count(), knots.count()));
        for (start, gap) in knots.at.iter().zip(gaps) {
            for (node, weight) in rule.clone() {
                let (first, values, _) = splines.at(start + node * gap);
                for (j, right) in (first..).zip(values) {
                    (first..)
                        .zip(values)
                        .for_each(|(i, left)| products[(i, j)] += weight * gap * left * right);
                }
            }
        }
        products
    }

    /// Columns of f″ at each knot, which are orthonormal under ∫f″², and span all that f″ can be.
    /// It is zero at the ends of a natural spline. Over a cycle it repeats, and has a mean of zero.
    fn unit_curvatures(&self, gaps: &[f64], backend: &Backend) -> Option<Matrix> {
        let size = gaps.len() - usize::from(!self.is_cyclic);
        let place = |knot: usize| match self.is_cyclic {
            true => Some(knot % size),
            false => knot.checked_sub(1).filter(|&place| place < size),
        };
        let (mut products, mut integrals) = (Matrix::zeros(size, size), vec![0.0; size]);
        for (knot, gap) in gaps.iter().enumerate() {
            let ends = || [knot, knot + 1].into_iter().filter_map(place);
            for i in ends() {
                integrals[i] += gap / 2.0;
                ends().for_each(|j| products[(i, j)] += gap / if i == j { 3.0 } else { 6.0 });
            }
        }
        let root = backend.cholesky(products)?;
        let mut whitened = Matrix::identity(size);
        if self.is_cyclic {
            let mut means = Matrix::from_fn(size, 1, |i, _| integrals[i]);
            backend.solve_triangle(&root, Solve::Transposed, &mut means);
            whitened = orthogonal_to(means.column(0));
        }
        backend.solve_triangle(&root, Solve::Direct, &mut whitened);
        Some(Matrix::from_fn(gaps.len() + 1, whitened.ncols(), |knot, j| {
            place(knot).map_or(0.0, |i| whitened[(i, j)])
        }))
    }

    /// The B-spline coefficients of splines with these `curvatures`, each of which ends as it starts.
    fn integrated(&self, curvatures: &Matrix, gaps: &[f64]) -> Matrix {
        let count = self.knots.count();
        let span = |first: usize, pieces: usize| {
            gaps[(first + 1).saturating_sub(pieces)..gaps.len().min(first + 1)].iter().sum::<f64>()
                / pieces as f64
        };
        let steps = Vec::from_iter((0..count - 1).map(|i| span(i, 3)));
        let abscissae = Vec::from_iter((0..count).map(|i| self.knots.abscissa(i)));
        let mut all = Matrix::zeros(count, curvatures.ncols());
        for (j, curvatures) in curvatures.columns().enumerate() {
            let (coefficients, mut slope) = (all.column_mut(j), 0.0);
            for (i, curvature) in curvatures.iter().enumerate() {
                slope += curvature * span(i, 2);
                coefficients[i + 2] = coefficients[i + 1] + slope * steps[i + 1];
            }
            let rise = coefficients[count - 1];
            coefficients
                .iter_mut()
                .zip(&abscissae)
                .for_each(|(own, abscissa)| *own -= rise * abscissa);
        }
        all
    }
}

/// Orthonormal columns that span all vectors orthogonal to `vector`, from a Householder reflection.
fn orthogonal_to(vector: &[f64]) -> Matrix {
    let mut normal = vector.to_vec();
    normal[0] += norm(vector).copysign(vector[0]);
    let scale = 2.0 / dot(&normal, &normal);
    Matrix::from_fn(vector.len(), vector.len() - 1, |i, j| {
        f64::from(i == j + 1) - scale * normal[i] * normal[j + 1]
    })
}
