//! The symmetric linear system that the normal equations and the dual both reduce to.

use linreg_core::Matrix;

use crate::num::Dd;

/// `(A + diag(penalty))·X = B`, with `A` positive semidefinite.
pub trait Equations {
    /// The number of unknowns, which is the order of `A`.
    fn size(&self) -> usize;

    /// The number of right-hand sides, which are the columns of `B`.
    fn sides(&self) -> usize;

    /// Writes column `j` of `[A | B]`, from the top down to the diagonal or the last row. A penalty
    /// off the diagonal is part of `A`.
    fn unpenalised_column(&self, j: usize, out: &mut [Dd]);

    fn penalty(&self, _j: usize) -> f64 {
        0.0
    }

    /// The sum of squares of the target of right-hand side `k`, or zero if that side has none.
    fn total(&self, k: usize) -> Dd;

    /// How far column `j` may be from its true value, in norm: see [`tolerance`].
    fn tolerance(&self, j: usize) -> f64;

    /// Unknown `j` times 2 to this power is in the units in which the solution's norm is minimised.
    fn exponent(&self, _j: usize) -> i32 {
        0
    }

    /// Whether pivots are taken in order, so that the later of dependent columns is set aside.
    fn keeps_order(&self) -> bool {
        false
    }

    /// If the sums came from QR, rows whose Gram matrix holds `A` and the first columns of `B`.
    fn root_rows(&self) -> Option<Matrix> {
        None
    }

    /// Column `j` of `[A | B]` down to the diagonal or the last row, with the penalty added.
    fn column<'a>(&self, j: usize, buffer: &'a mut [Dd]) -> &'a [Dd] {
        let out = &mut buffer[..self.size().min(j + 1)];
        self.unpenalised_column(j, out);
        if j < self.size() {
            out[j] += Dd::from(self.penalty(j));
        }
        out
    }
}

/// Equations given as an explicit Gram matrix, whose last column is the only right-hand side.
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
