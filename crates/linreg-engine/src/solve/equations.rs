//! The symmetric equations that the primal and the dual both come down to.

use linreg_core::Matrix;

use crate::num::Dd;

/// `(A + diag(penalty))·X = B`, with `A` positive semidefinite.
pub trait Equations {
    /// The side of `A`.
    fn size(&self) -> usize;

    /// The number of columns of `B`.
    fn sides(&self) -> usize;

    /// Writes column `j` of `[A | B]`, from the top down to the diagonal or the last row. A penalty
    /// off the diagonal is part of `A`.
    fn unpenalised_column(&self, j: usize, out: &mut [Dd]);

    fn penalty(&self, _j: usize) -> f64 {
        0.0
    }

    /// The sum of squares of the column behind side `k`, or zero if there is no such column.
    fn total(&self, k: usize) -> Dd;

    /// How far column `j` may be from its true value, in norm: see [`tolerance`].
    fn tolerance(&self, j: usize) -> f64;

    /// Unknown `j` is 2 to this power smaller than in the units where small is preferred.
    fn exponent(&self, _j: usize) -> i32 {
        0
    }

    /// If the sums came from QR: rows whose cross-products are `A` and the first sides.
    fn root_rows(&self) -> Option<Matrix> {
        None
    }

    /// The stored part of column `j`, penalty included.
    fn column<'a>(&self, j: usize, buffer: &'a mut [Dd]) -> &'a [Dd] {
        let out = &mut buffer[..self.size().min(j + 1)];
        self.unpenalised_column(j, out);
        if j < self.size() {
            out[j] += Dd::from(self.penalty(j));
        }
        out
    }
}

/// Equations that are written out: the cross-products of the unknowns' columns and, last, of one
/// side.
pub struct Explicit<'a> {
    pub products: &'a Matrix<Dd>,
    pub tolerances: Vec<f64>,
}

impl Equations for Explicit<'_> {
    fn size(&self) -> usize {
        self.tolerances.len()
    }

    fn sides(&self) -> usize {
        1
    }

    fn unpenalised_column(&self, j: usize, out: &mut [Dd]) {
        out.copy_from_slice(&self.products.column(j)[..out.len()]);
    }

    fn total(&self, _: usize) -> Dd {
        self.products[(self.size(), self.size())]
    }

    fn tolerance(&self, j: usize) -> f64 {
        self.tolerances[j]
    }
}
