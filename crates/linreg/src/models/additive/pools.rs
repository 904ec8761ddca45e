//! The levels of the eliminated factor, and their part in the criterion and its derivatives.
//!
//! With F = RΛ and W its [shrinker](Small::shrinker), integrating out a level's effects leaves the
//! rows WC. Everything is quadratic in C, so levels with the same R share one root of their Cs.

use std::ops::Range;

use linreg_core::Matrix;
use linreg_engine::dense::Engine;
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::pass::{LevelRoot, LevelRoots};

use super::prior::Entries;
use super::restating::Restater;
use super::small::Small;
use super::sums::Combination;

/// Levels whose columns are coordinates, in increasing order.
#[derive(Debug)]
pub(super) struct Pools {
    roots: LevelRoots,
    /// The number of levels that each entry of `roots` adds to the log-determinant.
    counts: Vec<f64>,
    coordinates: usize,
}

/// The sums over levels that the derivatives need, for some parameters of the eliminated factor.
/// J = FᵀWᵀWC maps a residual combination to a level's whitened effects, and K = FᵀWᵀWF.
pub(super) struct LevelDerivatives {
    /// ΣJᵀĜᵢJ for each parameter, which is the derivative of the equations with its sign changed.
    pub changes: Vec<Matrix>,
    /// Σ(K − Ψ), where Ψ = J·moments·Jᵀ.
    pub first_order: Matrix,
    /// Σ tr(ĜᵢKĜⱼ(2Ψ − K)).
    pub second_order: Matrix,
}

/// Splits `count` levels into runs, by a rule that does not depend on the number of threads.
pub(super) fn runs(count: usize, cycles: usize, cycles_to_merge: usize) -> Vec<Range<usize>> {
    let parts = 1 << (cycles / (200_000 + 4 * cycles_to_merge)).clamp(1, 8).ilog2();
    (0..parts).map(|part| part * count / parts..(part + 1) * count / parts).collect()
}

impl Pools {
    /// Restates `levels` in the coordinates that are these `combinations`, of which the first
    /// `sparse` belong to other random factors, and with their effects multiplied by `whitening`.
    pub fn new(
        levels: &LevelRoots,
        combinations: &[Combination],
        sparse: usize,
        whitening: &Matrix,
        engine: &Engine,
    ) -> Self {
        let restater = Restater::new(levels, combinations, sparse);
        let whitening = Small::new(levels.effects, whitening.as_slice());
        let cycles = levels.values.len() * (combinations.len() - sparse);
        let of_run = |run: Range<usize>| restater.pooled(levels, run, &whitening, engine);
        let mut pools = Self {
            roots: LevelRoots::new(levels.effects),
            counts: Vec::new(),
            coordinates: combinations.len(),
        };
        for (roots, counts) in
            map_if_worthwhile(runs(levels.count(), cycles, 1 << 20), cycles, of_run)
        {
            pools.roots.append(roots);
            pools.counts.extend(counts);
        }
        pools
    }

    pub fn effects(&self) -> usize {
        self.roots.effects
    }

    /// A matrix of zeros whose pages have been written. Reading a fresh page and then writing it would
    /// fault twice, and interrupt every other thread.
    fn no_sums(&self) -> Matrix {
        let mut sums = Matrix::zeros(self.coordinates, self.coordinates);
        std::hint::black_box(sums.as_mut_slice()).fill(0.0);
        sums
    }

    /// Runs `work` on runs of levels, for results that hold so many `matrices` of coordinates.
    fn map_runs<T: Send>(
        &self,
        matrices: usize,
        work: impl Fn(Range<usize>) -> T + Sync + Send,
    ) -> Vec<T> {
        let (count, entries) = (self.roots.count(), self.roots.values.len());
        let cycles =
            (matrices + 1) * (entries * self.roots.columns.len() / count.max(1) + 200 * count);
        map_if_worthwhile(runs(count, cycles, matrices * self.coordinates.pow(2)), cycles, work)
    }

    /// Returns Σ(WC)ᵀWC and Σ ln det(I + FFᵀ), for levels whose prior has this `root`.
    pub fn integrated(&self, root: &Matrix, engine: &Engine) -> (Matrix, f64) {
        let root = Small::new(self.effects(), root.as_slice());
        let parts = self.map_runs(1, |run| {
            let (mut sum, mut log_determinant) = (self.no_sums(), 0.0);
            let mut rows = Vec::new();
            engine.isa.run(
                #[inline(always)]
                || {
                    for index in run {
                        let LevelRoot { triangle, columns, values } = self.roots.get(index);
                        let shrinker = Small::new(self.effects(), triangle).times(&root).shrinker();
                        log_determinant -= 2.0 * self.counts[index] * shrinker.log_determinant();
                        shrinker.times_columns(values, &mut rows);
                        for row in rows.chunks(columns.len()) {
                            add_outer_product(&mut sum, columns, 1.0, row, row);
                        }
                    }
                },
            );
            (sum, log_determinant)
        });
        let log_determinant = parts.iter().map(|part| part.1).sum();
        (symmetric_sum(parts.into_iter().map(|part| part.0), engine), log_determinant)
    }

    /// `derivatives` holds Ĝᵢ for each parameter, and `moments` is a symmetric matrix of coordinates.
    pub fn derivatives(
        &self,
        root: &Matrix,
        derivatives: &[Entries],
        moments: &Matrix,
        engine: &Engine,
    ) -> LevelDerivatives {
        let (effects, count) = (self.effects(), derivatives.len());
        let root = Small::new(effects, root.as_slice());
        let mut parts = self.map_runs(count, |run| {
            let mut sums = LevelDerivatives {
                changes: (0..count).map(|_| self.no_sums()).collect(),
                first_order: Matrix::zeros(effects, effects),
                second_order: Matrix::zeros(count, count),
            };
            let mut rows = Vec::new();
            engine.isa.run(
                #[inline(always)]
                || {
                    for index in run {
                        let LevelRoot { triangle, columns, values } = self.roots.get(index);
                        let loaded = Small::new(effects, triangle).times(&root);
                        let shrinker = loaded.shrinker();
                        let gain = shrinker.times(&loaded).transpose().times(&shrinker);
                        gain.times_columns(values, &mut rows);
                        sums.add(
                            derivatives,
                            (&gain.times(&loaded), self.counts[index]),
                            columns,
                            &rows,
                            moments,
                        );
                    }
                },
            );
            sums
        });
        let sum_of = |parts: &[LevelDerivatives], own: fn(&LevelDerivatives) -> &Matrix| {
            let (nrows, ncols) = own(&parts[0]).shape();
            Matrix::from_fn(nrows, ncols, |i, j| parts.iter().map(|part| own(part)[(i, j)]).sum())
        };
        LevelDerivatives {
            first_order: sum_of(&parts, |part| &part.first_order),
            second_order: sum_of(&parts, |part| &part.second_order),
            changes: (0..count)
                .map(|k| {
                    symmetric_sum(
                        parts.iter_mut().map(|part| std::mem::take(&mut part.changes[k])),
                        engine,
                    )
                })
                .collect(),
        }
    }
}

impl LevelDerivatives {
    /// Adds a level, given its K and count, and the `rows` of its J at some `columns`.
    #[inline(always)]
    fn add(
        &mut self,
        derivatives: &[Entries],
        (own, count): (&Small, f64),
        columns: &[u32],
        rows: &[f64],
        moments: &Matrix,
    ) {
        let row = |effect: usize| &rows[effect * columns.len()..][..columns.len()];
        let psi = Small::from_fn(self.first_order.ncols(), |i, j| {
            half_form(moments, columns, row(i), row(j))
        });
        let psi = Small::from_fn(self.first_order.ncols(), |i, j| psi[(i, j)] + psi[(j, i)]);
        for ((sum, own), psi) in
            self.first_order.as_mut_slice().iter_mut().zip(&own.cells).zip(&psi.cells)
        {
            *sum += count * own - psi;
        }
        for (i, first) in derivatives.iter().enumerate() {
            for &(a, b, weight) in first {
                add_outer_product(&mut self.changes[i], columns, weight, row(a), row(b));
                for (j, second) in derivatives.iter().enumerate() {
                    let term = |&(c, d, other): &(usize, usize, f64)| {
                        other * own[(b, c)] * (2.0 * psi[(d, a)] - count * own[(d, a)])
                    };
                    self.second_order[(i, j)] += weight * second.iter().map(term).sum::<f64>();
                }
            }
        }
    }
}

/// Adds `factor·leftᵀ·right` to the upper triangle of `sum`, at the increasing `columns`.
#[inline(always)]
fn add_outer_product(sum: &mut Matrix, columns: &[u32], factor: f64, left: &[f64], right: &[f64]) {
    let is_contiguous = columns[columns.len() - 1] - columns[0] < columns.len() as u32;
    for (place, (&j, right)) in columns.iter().zip(right).enumerate() {
        let (sums, factor, left) = (sum.column_mut(j as usize), factor * right, &left[..=place]);
        if is_contiguous {
            sums[columns[0] as usize..]
                .iter_mut()
                .zip(left)
                .for_each(|(sum, left)| *sum += factor * left);
        } else {
            columns.iter().zip(left).for_each(|(&i, left)| sums[i as usize] += factor * left);
        }
    }
}

/// `left·U·rightᵀ`, where U is the upper triangle of `matrix` with its diagonal halved.
#[inline(always)]
fn half_form(matrix: &Matrix, columns: &[u32], left: &[f64], right: &[f64]) -> f64 {
    let of_column = |(place, (&j, right)): (usize, (&u32, &f64))| {
        let entries = matrix.column(j as usize);
        let above: f64 =
            columns[..place].iter().zip(left).map(|(&i, left)| entries[i as usize] * left).sum();
        (above + 0.5 * entries[j as usize] * left[place]) * right
    };
    columns.iter().zip(right).enumerate().map(of_column).sum()
}

/// Copies the upper triangle of a square matrix to its lower one, a tile at a time.
pub(super) fn mirror(matrix: &mut Matrix) {
    const TILE: usize = 8;
    let size = matrix.ncols();
    for first in (0..size).step_by(TILE) {
        let (columns, later) =
            matrix.as_mut_slice()[first * size..].split_at_mut(TILE.min(size - first) * size);
        for (upper, i) in later.chunks(size).zip(first + TILE..) {
            columns
                .chunks_exact_mut(size)
                .zip(&upper[first..])
                .for_each(|(column, &entry)| column[i] = entry);
        }
        for i in first..size.min(first + TILE) {
            (first..i).for_each(|j| matrix[(i, j)] = matrix[(j, i)]);
        }
    }
}

/// The sum of some upper triangles, as a whole symmetric matrix.
fn symmetric_sum(triangles: impl Iterator<Item = Matrix>, engine: &Engine) -> Matrix {
    let add = |mut sum: Matrix, more: Matrix| {
        engine.isa.axpy(sum.as_mut_slice(), 1.0, more.as_slice());
        sum
    };
    let mut sum = triangles.reduce(add).unwrap_or_default();
    mirror(&mut sum);
    sum
}
