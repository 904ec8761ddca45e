//! The block pass: from rows to their cross-products, with a model of the rounding in them.

mod blocks;
mod clusters;
mod gradients;
mod gram;
mod levels;
mod linear_form;
mod outer;
mod projection;
mod qr;
mod residual;
mod reweighted;
mod signed_gram;
pub(crate) mod sparse;
mod sparse_rows;
mod whitened;
mod whitening;

use linreg_core::{Matrix, ROUNDING_UNIT, Result};

pub use self::clusters::ClusterProducts;
pub use self::levels::{LevelRoot, LevelRoots, LevelSums};
pub use self::linear_form::LinearForm;
pub use self::outer::outer_products;
pub use self::projection::{Projection, Scores};
pub(crate) use self::residual::times_rows;
pub use self::reweighted::{Reweighted, Reweighting, StoredRows};
pub use self::whitened::{Order, RowTerms, WhitenedDesign, WhitenedSums};
pub use self::whitening::Whitening;
use crate::dense::Engine;
use crate::num::{Dd, Tally};
use crate::simd::{InstructionSet, packed};
use crate::source::BlockReader;

/// How to sum the cross-products.
#[derive(Clone, Copy, Debug)]
pub enum Summation<'a> {
    /// In `f64`: on this crate's kernel for few columns, and on the backend for many.
    Plain,
    /// In `f64`, after whitening has made the columns nearly orthogonal.
    Whitened(&'a Whitening),
    /// In double-double.
    Extended,
    /// In `f64`, on the backend at any width.
    BackendGram,
    /// By tall-skinny QR (TSQR) on the backend, a block at a time.
    BackendQr,
}

/// A bound on the rounding error of a computed Gram matrix `G` of the rows `A`.
///
/// Write N(v) for the length of `v` with each entry times its column's norm, and E(v) for ‖Av‖.
/// The error in vᵀGw is then at most about
/// `products`·N(v)N(w) + `energy`·E(v)E(w) + `values`·(N(v)E(w) + E(v)N(w)).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rounding {
    /// The relative error from summing products of unwhitened columns.
    pub products: f64,
    /// The relative error from summing products of whitened columns.
    pub energy: f64,
    /// The relative error from perturbing the values before they are multiplied.
    pub values: f64,
}

impl Rounding {
    /// The typical rounding of a plain pass over many rows of `width` columns.
    pub fn of_plain_sums(width: usize) -> Self {
        Self { products: gram::typical_units(width) * ROUNDING_UNIT, ..Self::default() }
    }
}

/// The Gram matrix `AᵀA` of some rows `A`.
#[derive(Clone, Debug)]
pub struct CrossProducts {
    #[doc(hidden)]
    pub width: usize,
    /// The upper triangle, column by column.
    #[doc(hidden)]
    pub sums: Vec<Dd>,
    /// A bound on the rounding error of `sums`.
    pub rounding: Rounding,
    /// The `R` of `A = QR`, if the sums came from a QR factorization.
    pub triangle: Option<Matrix>,
}

impl CrossProducts {
    pub(crate) fn new(width: usize, sums: Vec<Dd>, rounding: Rounding) -> Self {
        Self { width, sums, rounding, triangle: None }
    }

    /// The number of columns of `A`.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Adds the sums of other rows in the same scaling.
    pub fn add(&mut self, other: &Self, isa: InstructionSet) {
        isa.add_multiple(&mut self.sums, Dd::ONE, &other.sums);
        let added = 2.0 * ROUNDING_UNIT * ROUNDING_UNIT;
        self.rounding.products = self.rounding.products.hypot(added).max(other.rounding.products);
    }

    pub(crate) fn all(&self) -> &[Dd] {
        &self.sums
    }

    /// The products of column `j` with columns `0..=j`.
    pub fn column(&self, j: usize) -> &[Dd] {
        &self.sums[packed(0, j)..][..=j]
    }
}

pub(crate) fn sum_products(
    source: &dyn BlockReader,
    summation: Summation<'_>,
    engine: &Engine,
) -> Result<(CrossProducts, Tally)> {
    match summation {
        Summation::BackendQr => qr::sum(source, engine),
        _ => gram::sum(source, summation, engine),
    }
}

/// Packs the upper triangle of `matrix`, column by column.
fn pack(matrix: &Matrix) -> Vec<Dd> {
    let mut sums = Vec::with_capacity(packed(0, matrix.ncols()));
    for (j, column) in matrix.columns().enumerate() {
        sums.extend(column[..=j].iter().copied().map(Dd::from));
    }
    sums
}
