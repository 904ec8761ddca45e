//! Restates the eliminated levels in the coordinates, and pools those that have the same root.

use std::collections::BTreeMap;
use std::ops::Range;

use linreg_core::Matrix;
use linreg_engine::dense::Engine;
use linreg_engine::pass::{LevelRoot, LevelRoots};
use smallvec::{SmallVec, smallvec};

use super::small::{Short, Small};
use super::sums::Combination;

/// The coordinates that each column of the Gram matrix is part of, with its weights in them.
pub(super) struct Restater {
    /// The weights in the coordinates from `first_dense` on, which nearly every level has.
    dense: Matrix,
    sparse: Vec<Vec<(u32, f64)>>,
    first_dense: usize,
}

impl Restater {
    /// The coordinates are these `combinations`, and the first `sparse` belong to random factors.
    pub fn new(levels: &LevelRoots, combinations: &[Combination], sparse: usize) -> Self {
        let width = combinations.iter().flatten().map(|&(column, _)| column + 1).max().unwrap_or(0);
        let width =
            levels.columns.iter().map(|&column| column as usize + 1).fold(width, usize::max);
        let mut restater = Self {
            dense: Matrix::zeros(combinations.len() - sparse, width),
            sparse: vec![Vec::new(); width],
            first_dense: sparse,
        };
        for (coordinate, combination) in combinations.iter().enumerate() {
            for &(column, weight) in combination {
                match coordinate.checked_sub(sparse) {
                    Some(own) => restater.dense[(own, column)] += weight.hi,
                    None => restater.sparse[column].push((coordinate as u32, weight.hi)),
                }
            }
        }
        restater
    }

    /// Some levels in the coordinates, with the count that each stands for.
    pub fn pooled(
        &self,
        levels: &LevelRoots,
        run: Range<usize>,
        whitening: &Small,
        engine: &Engine,
    ) -> (LevelRoots, Vec<f64>) {
        let (effects, dense) = (levels.effects, self.dense.nrows());
        let (mut roots, mut counts) = (LevelRoots::new(effects), Vec::new());
        let dense_columns = (self.first_dense..self.first_dense + dense).map(|own| own as u32);
        let mut pools = BTreeMap::<SmallVec<[u64; 4]>, Vec<f64>>::new();
        let (mut row, mut own) = (vec![0.0; dense], vec![0.0; dense * effects]);
        let mut sparse = BTreeMap::<u32, Short>::new();
        engine.isa.run(
            #[inline(always)]
            || {
                for LevelRoot { triangle, columns, values } in run.map(|level| levels.get(level)) {
                    for effect in 0..effects {
                        row.fill(0.0);
                        for (&column, values) in columns.iter().zip(values.chunks(effects)) {
                            row.iter_mut()
                                .zip(self.dense.column(column as usize))
                                .for_each(|(sum, weight)| *sum += weight * values[effect]);
                            for &(coordinate, weight) in &self.sparse[column as usize] {
                                sparse
                                    .entry(coordinate)
                                    .or_insert_with(|| smallvec![0.0; effects])[effect] +=
                                    weight * values[effect];
                            }
                        }
                        own[effect..]
                            .iter_mut()
                            .step_by(effects)
                            .zip(&row)
                            .for_each(|(own, value)| *own = *value);
                    }
                    let triangle = Small::new(effects, triangle).times(whitening).cells;
                    if sparse.is_empty() {
                        pools
                            .entry(triangle.iter().map(|entry| entry.to_bits()).collect())
                            .or_default()
                            .extend(&own);
                        continue;
                    }
                    let columns =
                        Vec::from_iter(sparse.keys().copied().chain(dense_columns.clone()));
                    let values = Vec::from_iter(sparse.values().flatten().chain(&own).copied());
                    roots.push(LevelRoot {
                        triangle: &triangle,
                        columns: &columns,
                        values: &values,
                    });
                    counts.push(1.0);
                    sparse.clear();
                }
            },
        );

        let columns = Vec::from_iter(dense_columns);
        for (bits, mut stacked) in pools {
            let count = stacked.len() / own.len();
            if count > 2 * own.len() {
                let rows =
                    Matrix::from_fn(count, own.len(), |level, j| stacked[level * own.len() + j]);
                stacked = engine.backend.qr_triangle(&rows).transpose().as_slice().to_vec();
            }
            let triangle = Short::from_iter(bits.into_iter().map(f64::from_bits));
            for values in stacked.chunks(own.len()) {
                roots.push(LevelRoot { triangle: &triangle, columns: &columns, values });
            }
            counts.push(count as f64);
            counts.resize(roots.count(), 0.0);
        }
        (roots, counts)
    }
}
