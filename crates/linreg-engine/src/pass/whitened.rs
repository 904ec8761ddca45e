//! Products with the whitened design matrix Z, which is stored only if it is small.
//!
//! Where the columns are well conditioned, a pass multiplies the scaled rows themselves, and only
//! its few sums are whitened. Otherwise each block is whitened as it is read.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Panel, Result, dot};

use super::projection::Projection;
use super::signed_gram::SignedGram;
use crate::data::Dataset;
use crate::dense::Engine;
use crate::num::Dd;
use crate::parallel::Plan;
use crate::simd::{self, Block, dispatch};
use crate::source::{BlockReader, ScaledRows, Scaling};

const BLOCK_ROWS: usize = 128;

/// The usable rows of a dataset in whitened coordinates, each times a factor of its own.
#[derive(Clone)]
pub struct WhitenedDesign<'a> {
    all: Dataset<'a>,
    /// The source rows in use, unless all are.
    usable: Option<Arc<[usize]>>,
    engine: &'a Engine,
    /// Maps a row to its coordinates, and to one more score that is not used.
    projection: Arc<Projection>,
    reading: Reading,
    factors: Option<Arc<[f64]>>,
}

#[derive(Clone)]
enum Reading {
    /// Z is held in memory.
    Held(Arc<Matrix>),
    /// Blocks hold scaled rows, and this matrix whitens their sums.
    Scaled(Arc<Matrix>),
    Projected,
}

/// The highest derivative that a pass sums.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    None,
    First,
    Second,
}

/// What the caller of a pass reads and writes for one block of rows.
pub struct RowTerms<'a> {
    pub rows: Range<usize>,
    /// Z times the step of the pass, or zeros if it has none.
    pub changes: &'a [f64],
    /// The block's part of the caller's vector, or nothing if that is empty.
    pub values: &'a mut [f64],
    /// To be filled with each row's multiplier in [`WhitenedSums::pull`].
    pub firsts: &'a mut [f64],
    /// To be filled with each row's multiplier in [`WhitenedSums::hessian`]. It may be negative.
    pub seconds: &'a mut [f64],
    /// A count of the caller's own, which the pass adds up.
    pub marked: &'a mut usize,
}

/// The sums of a pass, as far as its [`Order`] goes.
#[derive(Default)]
pub struct WhitenedSums {
    /// Zᵀ·firsts.
    pub pull: Vec<f64>,
    /// Zᵀ·diag(seconds)·Z.
    pub hessian: Matrix,
    /// The sum of the squares of the firsts.
    pub squares: f64,
    pub marked: usize,
}

impl<'a> WhitenedDesign<'a> {
    /// The rows of `all`, or those that `usable` lists, under `projection`. Unless the columns are
    /// `well_conditioned`, every pass whitens each row, at O(M²) a row.
    ///
    /// # Errors
    ///
    /// As for [`Projection::run`], and so for every method that reads rows.
    pub fn new(
        all: Dataset<'a>,
        usable: Option<Arc<[usize]>>,
        projection: Projection,
        well_conditioned: bool,
        engine: &'a Engine,
    ) -> Result<Self> {
        /// Z is held if it has at most so many cells, or so many rows for each column.
        const MOST_HELD: (usize, usize) = (1 << 17, 32);
        let (projection, reading) = (Arc::new(projection), Reading::Projected);
        let mut design = Self { all, usable, engine, projection, reading, factors: None };
        let (nrows, size, weights) = (design.nrows(), design.size(), &design.projection.weights);
        if nrows * size <= MOST_HELD.0 || nrows <= MOST_HELD.1 * size {
            design.reading = Reading::Held(Arc::new(design.project(&design.dataset())?));
        } else if well_conditioned {
            let rounded = Matrix::from_fn(weights.nrows(), size, |j, k| weights[(j, k)].hi);
            design.reading = Reading::Scaled(Arc::new(rounded));
        }
        Ok(design)
    }

    /// The same rows and factors, in the coordinates of another projection.
    pub fn reprojected(&self, projection: Projection) -> Result<Self> {
        let design = Self::new(self.all, self.usable.clone(), projection, false, self.engine)?;
        Ok(Self { factors: self.factors.clone(), ..design })
    }

    /// Multiplies each row by a further factor.
    pub fn multiply_rows(&mut self, multipliers: &[f64]) {
        let product = |(row, multiplier): (usize, &f64)| multiplier * self.factor(row);
        self.factors = Some(multipliers.iter().enumerate().map(product).collect());
    }

    #[inline]
    pub fn factor(&self, row: usize) -> f64 {
        self.factors.as_ref().map_or(1.0, |factors| factors[row])
    }

    /// The usable rows.
    pub fn dataset(&self) -> Dataset<'_> {
        self.usable.as_ref().map_or(self.all, |usable| self.all.pick(usable))
    }

    pub fn nrows(&self) -> usize {
        self.usable.as_ref().map_or(self.all.nrows(), |usable| usable.len())
    }

    /// The number of coordinates.
    pub fn size(&self) -> usize {
        self.projection.weights.ncols() - 1
    }

    /// Whether the rows are whitened in double-double, so that conditioning costs no digits.
    pub fn is_extended(&self) -> bool {
        self.projection.extended && !self.reads_scaled_rows()
    }

    /// Whether passes work in `f64` on rows that are not whitened.
    pub fn reads_scaled_rows(&self) -> bool {
        matches!(self.reading, Reading::Scaled(_))
    }

    fn project(&self, dataset: &Dataset<'_>) -> Result<Matrix> {
        Ok(self.projection.collect(dataset, self.engine, self.size())?.0)
    }

    pub fn source_rows(&self, rows: &[usize]) -> Vec<usize> {
        let x = self.dataset().x();
        rows.iter().map(|&row| x.source_row(row)).collect()
    }

    /// A copy of the features of some rows, in raw units.
    pub fn features(&self, rows: &[usize]) -> Matrix {
        self.all.pick(&self.source_rows(rows)).design_matrix()
    }

    /// A column of the targets of some rows, as they were given.
    pub fn targets(&self, rows: &[usize]) -> Matrix {
        let targets = Vec::from_iter(self.all.pick(&self.source_rows(rows)).first_targets());
        Matrix::from_fn(targets.len(), 1, |i, _| targets[i])
    }

    /// A copy of some rows of Z.
    pub fn gather(&self, rows: &[usize]) -> Result<Matrix> {
        let mut some = match &self.reading {
            _ if rows.is_empty() => Matrix::zeros(0, self.size()),
            Reading::Held(z) => Matrix::from_fn(rows.len(), z.ncols(), |i, k| z[(rows[i], k)]),
            _ => self.project(&self.all.pick(&self.source_rows(rows)))?,
        };
        if let Some(factors) = &self.factors {
            for k in 0..some.ncols() {
                some.column_mut(k).iter_mut().zip(rows).for_each(|(z, &row)| *z *= factors[row]);
            }
        }
        Ok(some)
    }

    /// Z times `step`, written to `changes`.
    pub fn times(&self, step: &[f64], changes: &mut Vec<f64>) -> Result<()> {
        changes.resize(self.nrows(), 0.0);
        let copy = |terms: RowTerms<'_>| terms.values.copy_from_slice(terms.changes);
        self.pass(Some(step), Order::None, changes, &copy).map(drop)
    }

    /// Reads every row once. For each block, `work` sees Z·`step` and its part of `values`, and
    /// gives the multipliers of the sums.
    pub fn pass(
        &self,
        step: Option<&[f64]>,
        order: Order,
        values: &mut [f64],
        work: &(dyn Fn(RowTerms<'_>) + Sync),
    ) -> Result<WhitenedSums> {
        let (isa, width) = (self.engine.isa, self.width());
        let combination = step.map(|step| match &self.reading {
            Reading::Scaled(whitening) => whitening.times(step),
            _ => step.to_vec(),
        });
        let plan = self.plan(if order == Order::Second { width * width / 32 } else { 0 });
        let values_of = (!values.is_empty()).then(|| plan.share_out(vec![values]));
        let start = || {
            let gram = (order == Order::Second)
                .then(|| SignedGram::new(self.engine, plan.block_rows, width));
            (self.block(&plan), gram, [[0.0; BLOCK_ROWS]; 3])
        };
        let mut total = WhitenedSums::default();
        let mut pull = vec![Dd::ZERO; width];
        plan.run(
            start,
            |(block, gram, buffers), segment| {
                let mut part = WhitenedSums { pull: vec![0.0; width], ..WhitenedSums::default() };
                for rows in plan.blocks(segment) {
                    self.load(&self.projection.scaling, rows.clone(), block)?;
                    let [changes, firsts, seconds] =
                        buffers.each_mut().map(|buffer| &mut buffer[..rows.len()]);
                    if let Some(combination) = &combination {
                        self.combine(&block.high, combination, changes);
                        self.apply_factors(&rows, changes);
                    }
                    let values = values_of.as_ref().and_then(|of| of(rows.clone()).pop());
                    let values = values.unwrap_or_default();
                    let marked = &mut part.marked;
                    work(RowTerms { rows: rows.clone(), changes, values, firsts, seconds, marked });
                    if order >= Order::First {
                        part.squares += isa.dot(firsts, firsts);
                        self.apply_factors(&rows, firsts);
                        for (j, sum) in part.pull.iter_mut().enumerate() {
                            *sum += isa.dot(block.high.column(j), firsts);
                        }
                    }
                    if let Some(gram) = gram {
                        (0..2).for_each(|_| self.apply_factors(&rows, seconds));
                        gram.add(&block.high, seconds);
                    }
                }
                part.hessian = gram.as_mut().map(SignedGram::take).unwrap_or_default();
                Ok(part)
            },
            |part| {
                pull.iter_mut().zip(&part.pull).for_each(|(sum, &term)| *sum += Dd::from(term));
                total.squares += part.squares;
                total.marked += part.marked;
                if total.hessian.ncols() == 0 {
                    total.hessian = part.hessian;
                } else {
                    isa.axpy(total.hessian.as_mut_slice(), 1.0, part.hessian.as_slice());
                }
            },
        )?;
        total.pull = pull.iter().map(|sum| sum.hi).collect();
        Ok(self.whitened(total))
    }

    /// Restates the sums of a block's columns as sums of whitened coordinates.
    fn whitened(&self, mut sums: WhitenedSums) -> WhitenedSums {
        if let Reading::Scaled(whitening) = &self.reading {
            sums.pull = whitening.columns().map(|column| dot(column, &sums.pull)).collect();
            if sums.hessian.ncols() > 0 {
                let half = self.engine.backend.product(Plain(&sums.hessian), Plain(whitening));
                sums.hessian = self.engine.backend.product(Transposed(whitening), Plain(&half));
            }
        }
        sums
    }

    /// Writes each row's only score under `residual`, times the row's factor. Every result has
    /// about ten digits of its own, however its terms cancel.
    pub fn residuals(&self, residual: Projection, out: &mut Vec<f64>) -> Result<()> {
        /// A sum below this share of its terms is computed again in double-double.
        const CANCELLED: f64 = 1e-5;
        out.resize(self.nrows(), 0.0);
        if !self.reads_scaled_rows() {
            let exact = Projection { extended: true, ..residual };
            exact.fill(&self.dataset(), self.engine, 1, vec![out], |scores, entries| {
                entries[0].copy_from_slice(scores.values.column(0));
                self.apply_factors(&scores.rows, entries[0]);
            })?;
            return Ok(());
        }
        let weights: Vec<f64> = residual.weights.column(0).iter().map(|own| own.hi).collect();
        self.fill(&residual.scaling, out, |panel, sums| {
            self.combine(panel, &weights, sums);
            let mut sizes = [0.0; BLOCK_ROWS];
            dispatch!(self.engine.isa, |_| {
                for (j, weight) in weights.iter().enumerate() {
                    for (size, cell) in sizes.iter_mut().zip(panel.column(j)) {
                        *size += (weight * cell).abs();
                    }
                }
                for (sum, size) in sums.iter_mut().zip(&sizes) {
                    *sum = if sum.abs() >= CANCELLED * size { *sum } else { f64::NAN };
                }
            });
        })?;
        let cancelled: Vec<usize> = simd::marked_rows(out).collect();
        let exact = self.exact_residuals(residual, &cancelled)?;
        cancelled.into_iter().zip(exact).for_each(|(row, exact)| out[row] = exact);
        Ok(())
    }

    /// The only score of `residual` at some rows, in double-double, times their factors.
    pub fn exact_residuals(&self, residual: Projection, rows: &[usize]) -> Result<Vec<f64>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let (exact, source_rows) =
            (Projection { extended: true, ..residual }, self.source_rows(rows));
        let (scores, _) = exact.collect(&self.all.pick(&source_rows), self.engine, 1)?;
        Ok(rows
            .iter()
            .zip(scores.column(0))
            .map(|(&row, score)| score * self.factor(row))
            .collect())
    }

    /// The length of each row of Z. Without the row's factor, it is the root of its leverage.
    pub fn lengths(&self) -> Result<Vec<f64>> {
        let isa = self.engine.isa;
        let add_squares = |sums: &mut [f64], cells: &[f64]| {
            dispatch!(isa, |_| for (sum, cell) in sums.iter_mut().zip(cells) {
                *sum += cell * cell;
            });
        };
        let mut lengths = vec![0.0; self.nrows()];
        self.fill(&self.projection.scaling, &mut lengths, |panel, sums| {
            if let Reading::Scaled(whitening) = &self.reading {
                let coordinate = &mut [0.0; BLOCK_ROWS][..sums.len()];
                for weights in whitening.columns() {
                    // The whitening is mostly triangular, so half of the work can be skipped.
                    let used = weights.iter().rposition(|&weight| weight != 0.0).unwrap_or(0);
                    self.combine(panel, &weights[..=used], coordinate);
                    add_squares(sums, coordinate);
                }
            } else {
                (0..self.size()).for_each(|k| add_squares(sums, panel.column(k)));
            }
            dispatch!(isa, |_| for sum in sums {
                *sum = sum.sqrt();
            });
        })?;
        Ok(lengths)
    }

    /// Has `work` compute a value from each row of each block, and applies the rows' factors.
    fn fill(
        &self,
        scaling: &Scaling,
        out: &mut [f64],
        work: impl Fn(&Panel, &mut [f64]) + Sync,
    ) -> Result<()> {
        let plan = self.plan(0);
        let fill = |block: &mut Block, rows: Range<usize>, out: &mut [f64]| {
            self.load(scaling, rows.clone(), block)?;
            work(&block.high, out);
            self.apply_factors(&rows, out);
            Ok(())
        };
        plan.fill(out, 1, || self.block(&plan), fill)
    }

    /// The number of columns of a block.
    fn width(&self) -> usize {
        if self.reads_scaled_rows() { self.projection.weights.nrows() } else { self.size() }
    }

    fn plan(&self, row_cycles: usize) -> Plan {
        let width = self.width();
        let of_loading = if let Reading::Projected = self.reading { width * width } else { width };
        Plan::new(self.nrows(), BLOCK_ROWS, 4 * width, 8 + of_loading + row_cycles)
    }

    fn block(&self, plan: &Plan) -> Block {
        let is_exact = self.reads_scaled_rows() && self.all.has_basis();
        let mut block = Block::new(self.engine.isa, plan.block_rows, self.width(), is_exact);
        block.prefetches = true;
        block
    }

    fn load(&self, scaling: &Scaling, rows: Range<usize>, block: &mut Block) -> Result<()> {
        let mut copy = |z: &Matrix, rows: Range<usize>| {
            block.set_rows(rows.len());
            for (k, column) in z.columns().enumerate() {
                block.high.column_mut(k).copy_from_slice(&column[rows.clone()]);
            }
        };
        match &self.reading {
            Reading::Held(z) => copy(z, rows),
            Reading::Projected => {
                copy(&self.project(&self.dataset().slice(rows.clone()))?, 0..rows.len())
            }
            Reading::Scaled(_) => {
                ScaledRows { source: &self.dataset(), scaling }.fill(rows, block)?;
            }
        }
        Ok(())
    }

    /// Writes the combination of a panel's columns that `weights` gives.
    fn combine(&self, panel: &Panel, weights: &[f64], sums: &mut [f64]) {
        sums.fill(0.0);
        if let Some((&first, rest)) = weights.split_first() {
            self.engine.isa.axpy(sums, first, panel.column(0));
            simd::combine(self.engine.isa, panel, rest.iter().copied(), sums);
        }
    }

    fn apply_factors(&self, rows: &Range<usize>, values: &mut [f64]) {
        if let Some(factors) = &self.factors {
            values.iter_mut().zip(&factors[rows.clone()]).for_each(|(value, by)| *value *= by);
        }
    }
}
