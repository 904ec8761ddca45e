//! Exact linear dependences among columns, and the minimum-norm solution that they allow.

use linreg_core::Matrix;

use super::solution::Sample;
use crate::dense::Sweep;
use crate::num::Dd;
use crate::simd::InstructionSet;

/// Which solution a model without a penalty gives when its columns are linearly dependent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aliasing {
    /// The slopes of smallest norm. No column of a dependence has a standard error.
    #[default]
    Smallest,
    /// Each column that depends on earlier ones is dropped, as in R. Its slope is zero and has no
    /// standard error, and the others keep theirs. With more slopes than rows, and over 2,048,
    /// the fit has the smallest slopes instead.
    DropLater,
}

/// An aliased column, written as a linear combination of kept columns.
#[derive(Clone, Debug)]
pub struct Relation {
    pub column: usize,
    pub terms: Vec<(usize, Dd)>,
    /// The largest residual norm that rounding can explain in this relation.
    pub slack: f64,
}

impl Relation {
    /// The column's entry of `values`, less the combination of the others' entries.
    pub fn defect(&self, values: &[Dd]) -> Dd {
        values[self.column]
            - self.terms.iter().map(|&(k, coefficient)| coefficient * values[k]).sum()
    }

    /// Whether the relation holds among the columns of `sample` only up to a constant.
    pub fn involves_intercept(&self, sample: &Sample) -> bool {
        let terms = self.terms.iter().map(|(j, share)| (share.hi * sample.means[*j].hi).abs());
        let noise = 1e-9 * terms.sum::<f64>() + self.slack / sample.weight.hi.sqrt();
        sample.has_intercept() && self.defect(&sample.means).hi.abs() > noise
    }
}

#[derive(Clone, Debug, Default)]
pub struct Dependence {
    pub relations: Vec<Relation>,
}

impl Dependence {
    pub fn is_empty(&self) -> bool {
        self.relations.is_empty()
    }

    /// The aliased columns, which the factorization left out.
    pub fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.relations.iter().map(|relation| relation.column)
    }

    /// The kept columns that others depend on, in order.
    pub fn supports(&self) -> Vec<usize> {
        let mut supports: Vec<usize> =
            self.relations.iter().flat_map(|relation| &relation.terms).map(|&(k, _)| k).collect();
        supports.sort_unstable();
        supports.dedup();
        supports
    }

    /// Removes from each column of `vectors` its part in the null space, in the units where entry
    /// `j` is 2^`exponent(j)` times as large. That turns a solution into the equivalent one of
    /// minimum norm.
    pub fn project(
        &self,
        vectors: &mut Matrix<Dd>,
        exponent: impl Fn(usize) -> i32,
        isa: InstructionSet,
    ) {
        if self.is_empty() {
            return;
        }
        let supports = self.supports();
        let involved = || supports.iter().copied().chain(self.columns()).map(&exponent);
        let middle = (involved().min().unwrap_or(0) + involved().max().unwrap_or(0)) / 2;
        let mut c = Matrix::zeros(supports.len(), self.relations.len());
        for (j, relation) in self.relations.iter().enumerate() {
            for &(k, coefficient) in &relation.terms {
                let row = supports.partition_point(|&support| support < k);
                c[(row, j)] =
                    coefficient.times_power_of_two(exponent(k) - exponent(relation.column));
            }
        }
        let gather = |indices: &[usize]| {
            Matrix::from_fn(indices.len(), vectors.ncols(), |i, k| {
                vectors[(indices[i], k)].times_power_of_two(exponent(indices[i]) - middle)
            })
        };

        // The result is (s, Cᵀs), where (I + CCᵀ)s = kept + C·dependent.
        let dependents: Vec<usize> = self.columns().collect();
        let (c_transposed, mut side) = (c.transpose(), gather(&supports));
        isa.add_product(&mut side, &c, &gather(&dependents));
        let kept = if c.nrows() <= c.ncols() {
            solve_plus_identity(&c, &c_transposed, &side, isa)
        } else {
            // The Woodbury identity solves on the shorter side.
            let shift =
                solve_plus_identity(&c_transposed, &c, &isa.product(&c_transposed, &side), isa);
            isa.add_product(&mut side, &c, &shift.map(|entry| -entry));
            side
        };
        for (indices, values) in
            [(&dependents, &isa.product(&c_transposed, &kept)), (&supports, &kept)]
        {
            for (i, &j) in indices.iter().enumerate() {
                (0..values.ncols()).for_each(|k| {
                    vectors[(j, k)] = values[(i, k)].times_power_of_two(middle - exponent(j))
                });
            }
        }
    }
}

/// `(I + AAᵀ)⁻¹·sides`.
fn solve_plus_identity(
    a: &Matrix<Dd>,
    a_transposed: &Matrix<Dd>,
    sides: &Matrix<Dd>,
    isa: InstructionSet,
) -> Matrix<Dd> {
    let (size, square) = (a.nrows(), isa.product(a, a_transposed));
    let entry = |i: usize, j: usize| {
        if j < size { square[(i, j)] + Dd::from(f64::from(i == j)) } else { sides[(i, j - size)] }
    };
    let mut sweep = Sweep::new(Matrix::from_fn(size, size + sides.ncols(), entry), isa);
    for j in 0..size {
        sweep.keep(j);
    }
    sweep.solutions()
}
