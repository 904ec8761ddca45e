//! A tall design, which is read where it lies. One pass evaluates several points.

use linreg_core::{Matrix, Missing, Result};
use linreg_engine::data::Dataset;
use linreg_engine::dense::Engine;
use linreg_engine::num::Dd;
use linreg_engine::pass::{LinearForm, StoredRows};
use linreg_engine::simd::Affine;
use linreg_engine::solve::{Intercept, Moments, Summary};

use super::design::{Design, Evaluation, HessianRoot};
use super::outcomes::{Outcomes, Totals};
use crate::quadratic::Root;

pub(super) struct Streamed<'a> {
    dataset: Dataset<'a>,
    moments: &'a Moments,
    maps: Vec<Affine>,
    outcomes: Outcomes,
    engine: &'a Engine,
    root: HessianRoot,
}

impl<'a> Streamed<'a> {
    pub fn new(
        dataset: Dataset<'a>,
        moments: &'a Moments,
        centres: &[Dd],
        outcomes: Outcomes,
        engine: &'a Engine,
    ) -> Self {
        let maps = (0..).zip(centres).map(|(j, &centre)| Affine::new(moments.unit(j), centre));
        let root = HessianRoot::default();
        Self { dataset, moments, maps: maps.collect(), outcomes, engine, root }
    }
}

impl Design for Streamed<'_> {
    fn batch(&self) -> usize {
        /// Fewer cells than these stay in the cache, so that reading them again costs little.
        const CACHED: usize = 1 << 16;
        if self.dataset.nrows() * self.dataset.ncols() > CACHED { 24 } else { 1 }
    }

    fn evaluate(&self, points: Vec<Vec<f64>>, _: &[usize]) -> Result<Vec<Evaluation>> {
        let width = self.maps.len() + 1;
        let (gradients, totals) = self.dataset.gradients(
            &self.maps,
            &self.outcomes.weights,
            &Matrix::from_fn(width, points.len(), |j, k| points[k][j]),
            |rows, sums, totals| self.outcomes.differentiate(rows, sums, totals),
            Totals::add,
        )?;
        let evaluation = |(k, coefficients): (usize, Vec<f64>)| Evaluation {
            coefficients,
            totals: totals[k],
            watched: (0..width).collect(),
            gradient: gradients.column(k).to_vec(),
            row_slopes: Vec::new(),
            bounds: Vec::new(),
        };
        Ok(points.into_iter().enumerate().map(evaluation).collect())
    }

    fn linearise(&mut self, coefficients: &[f64], below: &Matrix) -> Result<()> {
        let mut sums = self.sums(coefficients)?;
        let weights = self.outcomes.working_weights(&mut sums);
        // A summary needs a target. This one is never used, and no column is likely to fit it.
        let targets = (0..weights.len()).map(|row| f64::from(row.count_ones() % 2)).collect();
        let stored = StoredRows::of_runs(&self.dataset, vec![[targets, weights]]);
        let summary = Summary::of(&self.dataset.with_other_target(stored.observed()), self.engine)?;
        let Root { rows, moments, .. } = Root::of_summary(&summary, Intercept::Free, self.engine);

        // The summary is centred on the working means, so one more row restores the columns' levels.
        let (data_rows, root_weight) = (rows.nrows() + 1, moments.weight.hi.sqrt());
        let mut root = Matrix::zeros(data_rows + below.nrows(), rows.ncols());
        root[(rows.nrows(), 0)] = root_weight * moments.root_unit();
        for (j, map) in self.maps.iter().enumerate() {
            let change = moments.unit(j) / self.moments.unit(j);
            let level = (moments.means[j] * change + map.offset).hi;
            let (of_data, of_terms) = root.column_mut(j + 1).split_at_mut(data_rows);
            for (out, &value) in of_data.iter_mut().zip(rows.column(j + 1)) {
                *out = value * (change * moments.root_unit());
            }
            of_data[rows.nrows()] = root_weight * level * moments.root_unit();
            of_terms.copy_from_slice(below.column(j + 1));
        }
        let norms = root.columns().map(linreg_core::norm).collect();
        self.root = HessianRoot { rows: root, norms, data_rows };
        Ok(())
    }

    fn root(&mut self, _: &[usize]) -> &HessianRoot {
        &self.root
    }

    fn cost_of_hessian(&self, _: usize) -> f64 {
        let of_products = self.maps.len() as f64 / 4.0;
        of_products + if self.batch() > 1 { 16.0 } else { 3.0 }
    }

    fn sums(&self, coefficients: &[f64]) -> Result<Vec<f64>> {
        let form = LinearForm {
            maps: self.maps.clone(),
            weights: coefficients[1..].iter().map(|&slope| slope.into()).collect(),
            level: coefficients[0].into(),
            unit: 1.0,
            extended: false,
        };
        form.evaluate(&self.dataset.with_rule(Missing::Drop))
    }
}
