//! Sums the rows of each level of a factor apart, so that the factor never enters a Gram matrix.
//!
//! Let Z hold a level's own few columns, its *effects*, and D all other columns, in that level's
//! rows. The level is kept as R and C, where RᵀR = ZᵀZ and RᵀC = ZᵀD. Subtracting CᵀC from DᵀD for
//! every level leaves the Gram matrix within levels.

use std::ops::Range;

use linreg_core::{Matrix, Result};

use super::sparse_rows::{SparseBlock, SparseRows};
use crate::data::{Basis, Check, Dataset};
use crate::num::Dd;
use crate::parallel::map_if_worthwhile;
use crate::simd::{BAND, Band, Block, dispatch, packed};
use crate::source::Scaling;

/// The matrices R and C of each level. R is in the raw units of the effects.
#[derive(Clone, Debug, Default)]
pub struct LevelRoots {
    pub effects: usize,
    /// Each level's upper triangle R, column by column. A row is zero where the rank falls short.
    pub triangles: Vec<f64>,
    /// Where each level's `columns` end.
    pub ends: Vec<usize>,
    /// The columns of each level's C that may not be zero, counted as in the Gram matrix.
    pub columns: Vec<u32>,
    /// The entries of those columns.
    pub values: Vec<f64>,
}

/// One level of [`LevelRoots`].
#[derive(Clone, Copy, Debug)]
pub struct LevelRoot<'a> {
    pub triangle: &'a [f64],
    pub columns: &'a [u32],
    pub values: &'a [f64],
}

impl LevelRoots {
    pub fn new(effects: usize) -> Self {
        Self { effects, ..Self::default() }
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, level: usize) -> LevelRoot<'_> {
        let start = level.checked_sub(1).map_or(0, |earlier| self.ends[earlier]);
        let (end, effects) = (self.ends[level], self.effects);
        LevelRoot {
            triangle: &self.triangles[level * effects * effects..][..effects * effects],
            columns: &self.columns[start..end],
            values: &self.values[start * effects..end * effects],
        }
    }

    pub fn push(&mut self, level: LevelRoot<'_>) {
        self.triangles.extend(level.triangle);
        self.columns.extend(level.columns);
        self.values.extend(level.values);
        self.ends.push(self.columns.len());
    }

    pub fn append(&mut self, mut other: Self) {
        self.ends.extend(other.ends.iter().map(|end| end + self.columns.len()));
        self.triangles.append(&mut other.triangles);
        self.columns.append(&mut other.columns);
        self.values.append(&mut other.values);
    }
}

#[derive(Debug)]
pub struct LevelSums {
    pub roots: LevelRoots,
    /// ΣCᵀC, as a packed upper triangle.
    between: Vec<Dd>,
    /// ΣZᵀZ.
    pub of_effects: Matrix<Dd>,
}

impl LevelSums {
    /// Sums a dataset whose rows are in these `levels`, each of which is below `count`. `scaling` is
    /// that of the dataset's extended sums.
    ///
    /// # Errors
    ///
    /// Names a cell that the dataset's rules refuse.
    pub fn of(
        dataset: &Dataset<'_>,
        levels: &[u32],
        count: usize,
        effects: &dyn Basis,
        scaling: &Scaling,
    ) -> Result<Self> {
        let mut starts = vec![0; count + 1];
        levels.iter().for_each(|&level| starts[level as usize + 1] += 1);
        (0..count).for_each(|level| starts[level + 1] += starts[level]);
        let (nrows, width) = (dataset.nrows(), dataset.ncols() + 1);
        let pass = LevelPass { dataset, levels, starts: &starts, effects, scaling, width };

        // Each task looks at every row's level, and then has a whole triangle of sums to merge.
        let tasks = 1
            << (nrows / (width * width / 32).max(32_768))
                .clamp(1, 4 + nrows / 1_000_000)
                .min(16)
                .ilog2();
        let end_of = |task: usize| {
            if task == tasks {
                count
            } else {
                starts.partition_point(|&row| row < task * nrows / tasks)
            }
        };
        let tasks = (0..tasks).map(|task| end_of(task)..end_of(task + 1)).collect();
        let mut total = pass.no_sums();
        for part in map_if_worthwhile(tasks, 100 * nrows, |task| pass.sum(task)) {
            let Self { roots, between, of_effects } = part?;
            total.roots.append(roots);
            dataset.isa.add_multiple(&mut total.between, Dd::ONE, &between);
            dataset.isa.add_multiple(
                total.of_effects.as_mut_slice(),
                Dd::ONE,
                of_effects.as_slice(),
            );
        }
        Ok(total)
    }

    /// The part of the product of two columns that the levels' effects could explain.
    #[inline]
    pub fn between(&self, i: usize, j: usize) -> Dd {
        self.between[packed(i.min(j), i.max(j))]
    }
}

struct LevelPass<'a> {
    dataset: &'a Dataset<'a>,
    levels: &'a [u32],
    /// The number of rows before each level, and then of all rows.
    starts: &'a [usize],
    effects: &'a dyn Basis,
    scaling: &'a Scaling,
    width: usize,
}

/// The sums of the levels that are being read. Each effect has its products with some columns.
struct OpenLevels<'a> {
    rows: SparseRows<'a>,
    effects: usize,
    /// The products with the effects and with the fixed columns, for each open level in turn.
    with_effects: Vec<Dd>,
    with_fixed: Vec<Band>,
    /// The products with the moving columns. If there are any, only one level is open at a time.
    with_moving: Matrix<Dd>,
    touched: Vec<usize>,
    is_touched: Vec<bool>,
    /// Scratch space for a row's fixed columns, and for `[R | C]`.
    fixed: Vec<Band>,
    factor: Vec<Dd>,
}

impl LevelPass<'_> {
    fn no_sums(&self) -> LevelSums {
        let effects = self.effects.width(self.dataset.x().ncols());
        LevelSums {
            roots: LevelRoots::new(effects),
            between: vec![Dd::ZERO; packed(0, self.width)],
            of_effects: Matrix::zeros(effects, effects),
        }
    }

    /// The source rows of some levels, and the level of each: in the rows' order, or else sorted.
    fn rows_of(&self, task: &Range<usize>, is_sorted: bool) -> (Vec<usize>, Vec<u32>) {
        let (first, count) =
            (self.starts[task.start], self.starts[task.end] - self.starts[task.start]);
        // One spare place takes the rows of other levels, which saves a branch that cannot be predicted.
        let (mut rows, mut filled) = (vec![0; count + 1], 0);
        for (row, &level) in self.levels.iter().enumerate() {
            rows[filled] = row;
            filled += usize::from((level as usize).wrapping_sub(task.start) < task.len());
        }
        rows.pop();
        if is_sorted {
            let mut next = self.starts[task.clone()].to_vec();
            for row in rows.clone() {
                let next = &mut next[self.levels[row] as usize - task.start];
                rows[*next - first] = row;
                *next += 1;
            }
        }
        let (levels, x) = (rows.iter().map(|&row| self.levels[row]).collect(), self.dataset.x());
        rows.iter_mut().for_each(|row| *row = x.source_row(*row));
        (rows, levels)
    }

    /// Reading rows in their own order is much quicker, but needs every level of the task open.
    fn sum(&self, task: Range<usize>) -> Result<LevelSums> {
        const MOST_OPEN_SUMS: usize = 1 << 22;
        let (mut sums, whole) = (self.no_sums(), SparseRows::new(self.dataset, self.scaling));
        let (effects, bands) = (sums.roots.effects, whole.fixed.len().div_ceil(BAND));
        let is_sorted =
            !whole.runs.is_empty() || task.len() * effects * bands * BAND > MOST_OPEN_SUMS;
        let (source_rows, levels) = self.rows_of(&task, is_sorted);
        let picked =
            if source_rows.is_empty() { *self.dataset } else { self.dataset.pick(&source_rows) };
        let count = if is_sorted { 1 } else { task.len() };
        let mut open = OpenLevels {
            rows: SparseRows::new(&picked, self.scaling),
            with_effects: vec![Dd::ZERO; count * effects * effects],
            with_fixed: vec![Band::default(); count * effects * bands],
            with_moving: Matrix::zeros(effects, self.width),
            touched: Vec::new(),
            is_touched: vec![false; self.width],
            fixed: vec![Band::default(); bands],
            factor: Vec::new(),
            effects,
        };
        let (of_effects, block_rows) =
            (picked.with_basis(Some(self.effects)).with_some_targets(0..0), open.rows.block_rows());
        let (mut block, mut own) =
            (open.rows.block(), Block::new(picked.isa, block_rows, effects + 1, true));
        let place = |level: usize| if is_sorted { 0 } else { level - task.start };
        for (first, levels) in (0..).step_by(block_rows).zip(levels.chunks(block_rows)) {
            open.rows.load(first..first + levels.len(), &mut block)?;
            of_effects.load(first..first + levels.len(), None, Check::EveryCell, &mut own)?;
            dispatch!(own.isa, |_| for (i, &level) in levels.iter().enumerate() {
                while is_sorted && task.start + sums.roots.count() < level as usize {
                    open.close(0, &mut sums);
                }
                open.add(&block, &own, i, place(level as usize));
            });
        }
        dispatch!(own.isa, |_| for level in task.start + sums.roots.count()..task.end {
            open.close(place(level), &mut sums);
        });
        Ok(sums)
    }
}

impl OpenLevels<'_> {
    /// Adds row `i` of a `block` and of its `own` effects to the open level at this `place`.
    #[inline(always)]
    fn add(&mut self, block: &SparseBlock, own: &Block, i: usize, place: usize) {
        let (root_weight, bands) = (block.fixed.get(i, 0), self.fixed.len());
        if root_weight.hi == 0.0 {
            return;
        }
        self.rows.read_fixed(block, i, &mut self.fixed);
        for k in 0..self.effects {
            let (effect, index) = (own.get(i, k + 1) * root_weight, place * self.effects + k);
            for (sum, &values) in self.with_fixed[index * bands..].iter_mut().zip(&self.fixed) {
                *sum = sum.plus_product(values, Band::splat(effect));
            }
            let weighted = effect * root_weight;
            for (l, sum) in
                self.with_effects[index * self.effects..][..self.effects].iter_mut().enumerate()
            {
                *sum = sum.plus_product(weighted, own.get(i, l + 1));
            }
            for run in &self.rows.runs {
                for slot in *run {
                    let Some((j, value)) = self.rows.entry(block, i, slot) else { continue };
                    self.with_moving[(k, j)] += weighted * value;
                    if !std::mem::replace(&mut self.is_touched[j], true) {
                        self.touched.push(j);
                    }
                }
            }
        }
    }

    /// Moves the sums of the open level at this `place` to `sums`, as R and C.
    #[inline(always)]
    fn close(&mut self, place: usize, sums: &mut LevelSums) {
        let (effects, bands) = (self.effects, self.fixed.len());
        let Self { with_moving, touched, factor, .. } = self;
        let with_effects = &mut self.with_effects[place * effects * effects..][..effects * effects];
        let with_fixed = &mut self.with_fixed[place * effects * bands..][..effects * bands];
        for (sum, &own) in sums.of_effects.as_mut_slice().iter_mut().zip(&*with_effects) {
            *sum += own;
        }
        factor.clear();
        factor.extend(with_effects.iter_mut().map(std::mem::take));
        for j in 0..self.rows.fixed.len() {
            (0..effects).for_each(|k| factor.push(with_fixed[k * bands + j / BAND].get(j % BAND)));
        }
        with_fixed.fill(Band::default());
        touched.sort_unstable();
        for &j in &*touched {
            factor.extend(with_moving.column_mut(j).iter_mut().map(std::mem::take));
            self.is_touched[j] = false;
        }
        eliminate(factor, effects);

        let (triangle, values) = factor.split_at(effects * effects);
        let LevelSums { roots, between, .. } = sums;
        let start = roots.columns.len();
        roots
            .columns
            .extend(self.rows.fixed.iter().copied().chain(touched.drain(..)).map(|j| j as u32));
        roots.triangles.extend(triangle.iter().map(|entry| entry.hi));
        roots.values.extend(values.iter().map(|entry| entry.hi));
        roots.ends.push(roots.columns.len());
        let columns = &roots.columns[start..];
        for k in 0..effects {
            for (place, &j) in columns.iter().enumerate() {
                let value = values[place * effects + k];
                for (earlier, &i) in columns[..=place].iter().enumerate() {
                    let sum = &mut between[packed(i.min(j) as usize, i.max(j) as usize)];
                    *sum = sum.plus_product(value, values[earlier * effects + k]);
                }
            }
        }
    }
}

/// Turns `[ZᵀZ | ZᵀD]`, stored column by column, into `[R | C]` by Cholesky elimination.
#[inline(always)]
fn eliminate(matrix: &mut [Dd], effects: usize) {
    /// An effect with less than this share of its squares left depends on those before it.
    const DEPENDENT_SQUARES: f64 = 1e-27;
    for k in 0..effects {
        let (own, later) = matrix[k * effects..].split_at_mut(effects);
        let whole = own[k].hi;
        let left = own[..k].iter().fold(own[k], |left, &above| left - above * above);
        let is_kept = left.hi > DEPENDENT_SQUARES * whole;
        own[k..].fill(Dd::ZERO);
        own[k] = if is_kept { left.sqrt() } else { Dd::ZERO };
        let inverse = if is_kept { Dd::ONE / own[k] } else { Dd::ZERO };
        for column in later.chunks_exact_mut(effects) {
            let left = (0..k).fold(column[k], |left, i| left - own[i] * column[i]);
            column[k] = left * inverse;
        }
    }
}
