//! A fingerprint of each column, by which two fits can tell whether they share it.

use std::sync::LazyLock;

use super::dataset::{Check, Dataset};
use crate::simd::{self, Block};

/// The number of leading rows that are all sampled. The gaps between later samples grow with the
/// row index, so a million rows have a sample of about 400.
const DENSE_ROWS: usize = 256;

/// The rows that are sampled, and a pseudo-random weight for each. Saved fits depend on both.
static SAMPLE: LazyLock<(Vec<usize>, Vec<f64>)> = LazyLock::new(|| {
    let gap = |row: usize| if row + 1 < DENSE_ROWS { 1 } else { 1 + mix(row) as usize % (row / 8) };
    let rows = std::iter::successors(Some(0_usize), |&row| row.checked_add(gap(row)));
    let rows = rows.take_while(|&row| row < u32::MAX as usize);
    rows.map(|row| (row, f64::from(mix(!row)) / f64::from(u32::MAX) - 0.5)).unzip()
});

/// The multiplier of Fibonacci hashing: 2⁶⁴ over the golden ratio.
pub(super) const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Hashes a row index, by two rounds of multiplying.
fn mix(row: usize) -> u32 {
    let once = u64::from(row as u32).wrapping_mul(MIXER);
    ((once ^ once >> 32).wrapping_mul(MIXER) >> 32) as u32
}

/// One random combination of some usable rows of `[1 | Φ | T]`. It is linear in each column, so
/// it follows a change of units, and the sketches of consecutive batches add up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sketch(pub Vec<f64>);

impl Sketch {
    /// Adds the sketch of other rows. An empty sketch means unknown, and makes the sum empty too.
    pub fn add(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(sum, term)| *sum += term);
    }

    /// The sketch cut down to the column of ones, the `features`, and the one given `target`.
    #[must_use]
    pub fn with_target(&self, features: usize, target: usize) -> Self {
        let own = self.0.get(features + 1 + target);
        Self(own.map_or_else(Vec::new, |&own| [&self.0[..=features], &[own]].concat()))
    }
}

impl Dataset<'_> {
    /// The sketch of a dataset whose cells have been checked, and which follows `earlier` rows.
    pub fn sketch(&self, earlier: usize) -> Sketch {
        let (rows, weights) = &*SAMPLE;
        let place = |row: usize| rows.partition_point(|&sampled| sampled < row);
        let (first, end) = (place(earlier), place(earlier.saturating_add(self.nrows())));
        let middle = DENSE_ROWS.clamp(first, end);
        let mut sums = vec![0.0; self.ncols() + 1];
        self.add_combination(&weights[first..middle], &mut sums);
        if middle < end {
            let source = |row: &usize| self.x.source_row(row - earlier);
            let picked: Vec<usize> = rows[middle..end].iter().map(source).collect();
            self.pick(&picked).add_combination(&weights[middle..end], &mut sums);
        }
        Sketch(sums)
    }

    /// Adds the first `weights.len()` rows to `sums`, each times its entry of `weights`.
    fn add_combination(&self, weights: &[f64], sums: &mut [f64]) {
        if weights.is_empty() {
            return;
        }
        let mut block = Block::new(self.isa, weights.len(), sums.len(), self.has_basis());
        if self.load(0..weights.len(), None, Check::InTheSums, &mut block).is_err() {
            return sums.fill(f64::NAN);
        }
        block.high.column_mut(0).iter_mut().for_each(|one| *one = f64::from(*one > 0.0));
        if block.high.column(0).contains(&0.0) {
            simd::wipe_rows(&mut block.high);
        }
        for (j, sum) in sums.iter_mut().enumerate() {
            *sum += self.isa.dot(block.high.column(j), weights);
        }
    }
}
