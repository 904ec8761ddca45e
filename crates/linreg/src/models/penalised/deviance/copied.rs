//! A wide design, held as a copy. Only a working set of its columns is read at each step, and a
//! coarse copy shows cheaply that no other column should enter.

use linreg_core::{Matrix, Result};
use linreg_engine::data::Dataset;
use linreg_engine::dense::CoarseColumns;
use linreg_engine::simd::InstructionSet;
use linreg_engine::solve::{Intercept, Moments};

use super::design::{Design, Evaluation, HessianRoot};
use super::outcomes::{Outcomes, Totals};
use crate::quadratic::Root;

/// The usable rows, each times the square root of its weight.
pub(super) struct Columns {
    cells: Matrix,
    coarse: CoarseColumns,
    /// Each row's index in the dataset.
    usable: Vec<usize>,
    isa: InstructionSet,
}

impl Columns {
    pub fn of(dataset: &Dataset<'_>, intercept: Intercept) -> Result<(Self, Moments)> {
        let Root { rows: mut cells, moments, origins, .. } = Root::of_rows(dataset, intercept)?;
        let (usable, roots) = origins.unwrap_or_default();
        cells.column_mut(0).copy_from_slice(&roots);
        let coarse = CoarseColumns::of(&cells, dataset.isa);
        Ok((Self { cells, coarse, usable, isa: dataset.isa }, moments))
    }

    /// Divides each row's value by the square root of its weight.
    fn unweight(&self, values: &mut [f64]) {
        for (value, &root) in values.iter_mut().zip(self.cells.column(0)) {
            *value = if root > 0.0 { *value / root } else { 0.0 };
        }
    }

    /// Each row's prediction from the `listed` columns.
    fn sums(&self, coefficients: &[f64], listed: impl Iterator<Item = usize>) -> Vec<f64> {
        let mut sums = vec![0.0; self.cells.nrows()];
        for j in listed.filter(|&j| coefficients[j] != 0.0) {
            self.isa.axpy(&mut sums, coefficients[j], self.cells.column(j));
        }
        self.unweight(&mut sums);
        sums
    }
}

pub(super) struct Copied<'a> {
    columns: &'a Columns,
    outcomes: Outcomes,
    /// What multiplies each row of the copy to make the root, and the rows that go under those.
    factors: Vec<f64>,
    below: Matrix,
    /// The root's columns are made when they are first asked for.
    root: HessianRoot,
    is_made: Vec<bool>,
}

impl<'a> Copied<'a> {
    pub fn new(columns: &'a Columns, outcomes: Outcomes) -> Self {
        let (factors, below, root, is_made) = Default::default();
        Self { columns, outcomes: outcomes.pick(&columns.usable), factors, below, root, is_made }
    }

    fn evaluate_one(&self, coefficients: Vec<f64>, watched: &[usize]) -> Evaluation {
        let Columns { cells, isa, .. } = self.columns;
        let mut row_slopes = self.columns.sums(&coefficients, watched.iter().copied());
        let (mut totals, mut gradient) = (Totals::default(), vec![0.0; cells.ncols()]);
        self.outcomes.differentiate(0..cells.nrows(), &mut row_slopes, &mut totals);
        self.columns.unweight(&mut row_slopes);
        // The columns that were read last are the likeliest to be in the cache.
        for band in watched.rchunks(4) {
            let columns = [0, 1, 2, 3].map(|k| cells.column(band[k % band.len()]));
            band.iter().zip(isa.dots(&row_slopes, columns)).for_each(|(&j, own)| gradient[j] = own);
        }
        let (watched, bounds) = (watched.to_vec(), Vec::new());
        Evaluation { coefficients, totals, watched, gradient, row_slopes, bounds }
    }
}

impl Design for Copied<'_> {
    fn batch(&self) -> usize {
        1
    }

    fn evaluate(&self, points: Vec<Vec<f64>>, watched: &[usize]) -> Result<Vec<Evaluation>> {
        Ok(points.into_iter().map(|point| self.evaluate_one(point, watched)).collect())
    }

    fn watch(&self, at: &mut Evaluation, l1: &[f64]) {
        /// A column is watched once its gradient is this share of what would bring it in.
        const NEAR: f64 = 0.95;
        let Columns { cells, coarse, isa, .. } = self.columns;
        if at.bounds.is_empty() {
            at.bounds = coarse.bounds(&at.row_slopes);
        }
        at.watched.clear();
        for (j, (&bound, &cost)) in at.bounds.iter().zip(l1).enumerate() {
            if bound >= NEAR * cost || at.coefficients[j] != 0.0 {
                if at.gradient[j] == 0.0 {
                    at.gradient[j] = isa.dot(cells.column(j), &at.row_slopes);
                }
                if at.gradient[j].abs() >= NEAR * cost || at.coefficients[j] != 0.0 {
                    at.watched.push(j);
                }
            }
        }
    }

    fn linearise(&mut self, coefficients: &[f64], below: &Matrix) -> Result<()> {
        let ((data_rows, width), mut sums) = (self.columns.cells.shape(), self.sums(coefficients)?);
        self.factors =
            self.outcomes.working_weights(&mut sums).into_iter().map(f64::sqrt).collect();
        self.columns.unweight(&mut self.factors);
        (self.below, self.is_made) = (below.clone(), vec![false; width]);
        if self.root.rows.shape() != (data_rows + below.nrows(), width) {
            let rows = Matrix::zeros(data_rows + below.nrows(), width);
            self.root = HessianRoot { rows, norms: vec![0.0; width], data_rows };
        }
        Ok(())
    }

    fn root(&mut self, columns: &[usize]) -> &HessianRoot {
        let HessianRoot { rows, norms, data_rows } = &mut self.root;
        for &j in columns.iter().filter(|&&j| !std::mem::replace(&mut self.is_made[j], true)) {
            let (of_data, of_terms) = rows.column_mut(j).split_at_mut(*data_rows);
            let terms = self.columns.cells.column(j).iter().zip(&self.factors);
            of_data.iter_mut().zip(terms).for_each(|(out, (cell, factor))| *out = cell * factor);
            of_terms.copy_from_slice(self.below.column(j));
            norms[j] = self.columns.isa.dot(rows.column(j), rows.column(j)).sqrt();
        }
        &self.root
    }

    fn cost_of_hessian(&self, active: usize) -> f64 {
        2.0 + active.min(self.columns.cells.nrows()) as f64 / 50.0
    }

    fn sums(&self, coefficients: &[f64]) -> Result<Vec<f64>> {
        Ok(self.columns.sums(coefficients, 0..coefficients.len()))
    }
}
