//! The meat of a cluster-robust covariance for a sparse design matrix. The cost depends on the
//! number of nonzero features.

use linreg_core::{Matrix, Result};

use super::sparse_rows;
use crate::data::{Dataset, Sparse};
use crate::num::Dd;
use crate::parallel::Plan;
use crate::simd::{Block, InstructionSet, dispatch, packed};
use crate::source::Scaling;

/// Σ ssᵀ over clusters, where s is a cluster's sum of rows √w·[1 | Φ], each times a multiplier. The
/// features are scaled, but not shifted.
pub struct ClusterProducts<'a> {
    compact: Dataset<'a>,
    sparse: &'a Sparse,
    scaling: &'a Scaling,
    width: usize,
}

/// One cluster's sum so far.
struct ClusterTotal {
    sums: Vec<Dd>,
    /// The indices of the entries that have been added to. `is_touched` is the same set as a mask.
    touched: Vec<usize>,
    is_touched: Vec<bool>,
}

impl ClusterTotal {
    #[inline(always)]
    fn add(&mut self, j: usize, value: Dd) {
        self.sums[j] += value;
        if !std::mem::replace(&mut self.is_touched[j], true) {
            self.touched.push(j);
        }
    }

    /// Adds the total's outer product to the packed triangle `products`, and resets the total.
    #[inline(always)]
    fn square_into(&mut self, products: &mut [Dd], isa: InstructionSet) {
        /// Once more than one entry in this many is touched, updating whole columns is faster.
        const DENSE: usize = 6;
        let is_dense = DENSE * self.touched.len() > self.sums.len();
        for &j in &self.touched {
            let column = &mut products[packed(0, j)..][..=j];
            if is_dense {
                isa.add_multiple(column, self.sums[j], &self.sums);
                continue;
            }
            for &i in self.touched.iter().filter(|&&i| i <= j) {
                column[i] += self.sums[i] * self.sums[j];
            }
        }
        for j in self.touched.drain(..) {
            self.sums[j] = Dd::ZERO;
            self.is_touched[j] = false;
        }
    }
}

impl<'a> ClusterProducts<'a> {
    /// Prepares the sum for `dataset`, or returns `None` if the dataset is not sparse.
    pub fn new(dataset: &Dataset<'a>, scaling: &'a Scaling) -> Option<Self> {
        let sparse = dataset.sparse()?;
        let compact = dataset.with_basis(Some(&*sparse.compact));
        Some(Self { compact, sparse, scaling, width: dataset.features() + 1 })
    }

    /// Computes Σ ssᵀ. `rows` lists the usable source rows, cluster by cluster. `starts` holds each
    /// cluster's start in `rows`, and then the end of the last. `factors` holds the multiplier of
    /// each source row.
    ///
    /// # Errors
    ///
    /// Names the first cell or weight that the dataset's rules refuse.
    pub fn sum(&self, rows: &[usize], starts: &[usize], factors: &[f64]) -> Result<Matrix<Dd>> {
        const MOST_SEGMENTS: usize = 8;
        let (isa, length) = (self.compact.isa, packed(0, self.width));
        let clusters = starts.len() - 1;
        let cycles = 100 * rows.len().div_ceil(clusters.max(1));
        let least = clusters.div_ceil(MOST_SEGMENTS).max(length / cycles.max(1)).max(1);
        let mut sums = vec![Dd::ZERO; length];
        Plan::new(clusters, least, least, cycles.max(1)).run(
            || (),
            |(), some| self.sum_some(rows, &starts[some.start..=some.end], factors),
            |part| isa.add_multiple(&mut sums, Dd::ONE, &part),
        )?;
        Ok(Matrix::from_fn(self.width, self.width, |i, j| sums[packed(i.min(j), i.max(j))]))
    }

    fn sum_some(&self, rows: &[usize], starts: &[usize], factors: &[f64]) -> Result<Vec<Dd>> {
        const BLOCK_ROWS: usize = 128;
        let (isa, dataset) = (self.compact.isa, self.compact.pick(rows));
        let mut products = vec![Dd::ZERO; packed(0, self.width)];
        let mut block = Block::new(isa, BLOCK_ROWS, dataset.ncols() + 1, true);
        let mut total = ClusterTotal {
            sums: vec![Dd::ZERO; self.width],
            touched: Vec::new(),
            is_touched: vec![false; self.width],
        };
        let (mut next, end) = (0, starts[starts.len() - 1]);
        for first in (starts[0]..end).step_by(BLOCK_ROWS) {
            let places = first..end.min(first + BLOCK_ROWS);
            sparse_rows::load(&dataset, places.clone(), self.scaling, &mut block)?;
            dispatch!(isa, |_| for (i, place) in places.enumerate() {
                while place == starts[next] {
                    total.square_into(&mut products, isa);
                    next += 1;
                }
                let factor = block.get(i, 0) * Dd::from(factors[rows[place]]);
                total.add(0, factor);
                let fixed =
                    self.sparse.fixed.iter().map(|&(j, column)| (j, block.get(i, column + 1)));
                let moving = self.sparse.moving.iter().filter_map(|slot| slot.at(&block, i));
                for (j, value) in fixed.chain(moving) {
                    total.add(j + 1, factor * value.scaled(self.scaling.maps[j].scale));
                }
            });
        }
        total.square_into(&mut products, isa);
        Ok(products)
    }
}
