//! The `Solver` trait, which a linear algebra backend implements.

use crate::matrix::Matrix;
use crate::panel::Panel;

/// The dense `f64` linear algebra kernels that a backend supplies.
///
/// Every method runs on the calling thread: the pass owns the parallelism, which is what keeps
/// results the same on any number of threads. No dimension is ever zero.
pub trait Solver: Send + Sync + 'static {
    /// A short name for tables and reports.
    fn name(&self) -> &'static str;

    /// Adds `blockᵀ·block` to the upper triangle of `gram`. The rest of `gram` may change.
    fn add_gram(&self, block: &Panel, gram: &mut Matrix);

    /// Adds `factor·a·b` to `sum`.
    fn add_product(&self, sum: &mut Matrix, factor: f64, a: Operand<'_>, b: Operand<'_>);

    /// Replaces `block` by `block·R⁻¹`, where `R` is upper triangular.
    fn divide_by_triangle(&self, block: &mut Panel, r: &Matrix) {
        let mut turned = Matrix::from_fn(block.ncols(), block.nrows(), |j, i| block.column(j)[i]);
        self.solve_triangle(r, Solve::Transposed, &mut turned);
        let solved = turned.transpose();
        solved
            .columns()
            .enumerate()
            .for_each(|(j, column)| block.column_mut(j).copy_from_slice(column));
    }

    /// The upper triangular `R` with `RᵀR = A`, reading only the upper triangle of `a`.
    /// `None` if `A` is not numerically positive definite.
    fn cholesky(&self, a: Matrix) -> Option<Matrix>;

    /// The square upper triangle `R` of `A = QR`, for `A` with no fewer rows than columns.
    /// Columns stay in order, and nearly dependent ones are reduced like any other.
    fn qr_triangle(&self, a: &Matrix) -> Matrix;

    /// The singular value decomposition of a finite square matrix, or `None` if it does not
    /// converge.
    fn svd(&self, a: &Matrix) -> Option<Svd>;

    /// The eigenvalues, in any order, and the eigenvectors of a finite positive semidefinite
    /// matrix, or `None` if they do not converge.
    fn eigen(&self, a: &Matrix) -> Option<(Vec<f64>, Matrix)> {
        self.svd(a).map(|Svd { values, v, .. }| (values, v))
    }

    /// Replaces `b` by the solution X of `R·X = B` or `Rᵀ·X = B`, as `system` says. `R` is upper
    /// triangular, with no zero on its diagonal.
    fn solve_triangle(&self, r: &Matrix, system: Solve, b: &mut Matrix);

    /// `R⁻¹`, for upper triangular `R` with no zero on its diagonal.
    fn invert_triangle(&self, r: &Matrix) -> Matrix {
        let mut inverse = Matrix::identity(r.nrows());
        self.solve_triangle(r, Solve::Direct, &mut inverse);
        inverse
    }
}

/// One factor of a matrix product, transposed or not.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a> {
    /// The matrix as it is.
    Plain(&'a Matrix),
    /// The transpose of the matrix.
    Transposed(&'a Matrix),
}

impl Operand<'_> {
    /// The operand's numbers of rows and columns, after any transposition.
    pub fn shape(self) -> (usize, usize) {
        match self {
            Self::Plain(matrix) => (matrix.nrows(), matrix.ncols()),
            Self::Transposed(matrix) => (matrix.ncols(), matrix.nrows()),
        }
    }
}

/// Which triangular system to solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solve {
    /// `R·X = B`.
    Direct,
    /// `Rᵀ·X = B`.
    Transposed,
}

/// A singular value decomposition `A = U·diag(values)·Vᵀ`, with the values in any order.
#[derive(Clone, Debug)]
pub struct Svd {
    /// The left singular vectors, a column each.
    pub u: Matrix,
    /// The singular values.
    pub values: Vec<f64>,
    /// The right singular vectors, a column each.
    pub v: Matrix,
}
