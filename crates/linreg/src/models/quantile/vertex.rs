//! An optimal vertex of the linear programme, made exact in double-double.

use linreg_core::{Matrix, Result};

use super::line::crossings;
use super::simplex::pivot_tolerance;
use crate::models::whitened::{WhitenedRows, largest_size};

pub(super) struct Vertex {
    /// The rows that are fitted exactly.
    pub rows: Vec<usize>,
    /// Column k moves the fit at the kth of `rows` by 1, and at the others not at all.
    pub edges: Matrix,
    /// Minus the gradient along each edge, which is at most 1 in size.
    pub duals: Vec<f64>,
}

impl Vertex {
    /// Gives the vertex's rows the `wanted` residuals, by iterative refinement.
    pub fn refine(&self, rows: &mut WhitenedRows<'_>, wanted: &[f64]) -> Result<()> {
        let mut before = f64::INFINITY;
        loop {
            let gaps: Vec<f64> = rows
                .residuals_at(&self.rows)?
                .iter()
                .zip(wanted)
                .map(|(r, wanted)| r - wanted)
                .collect();
            let largest = largest_size(&gaps);
            if largest == 0.0 || largest >= 1e-3 * std::mem::replace(&mut before, largest) {
                break;
            }
            rows.step(&self.edges.times(&gaps));
        }
        rows.read_residuals()
    }

    /// Moves halfway along each edge on which the loss is flat, as the median of an even number of
    /// values does. Returns whether there was such an edge.
    pub fn centre(&self, rows: &mut WhitenedRows<'_>, signs: &[f64]) -> Result<bool> {
        let is_flat = |&k: &usize| {
            self.duals[k].abs() >= 1.0 - pivot_tolerance(self.edges.column(k)).min(1e-6)
        };
        let flat: Vec<usize> = (0..self.rows.len()).filter(is_flat).collect();
        if flat.is_empty() {
            return Ok(false);
        }
        let (mut wanted, mut residuals) = (vec![0.0; self.rows.len()], rows.residuals.clone());
        let mut changes = Vec::new();
        for k in flat {
            let sign = self.duals[k].signum();
            let edge: Vec<f64> = self.edges.column(k).iter().map(|entry| sign * entry).collect();
            rows.design.times(&edge, &mut changes)?;
            let nearest = crossings(&residuals, signs, &changes)
                .into_iter()
                .min_by_key(|crossing| crossing.distance.to_bits());
            let half = nearest.map_or(0.0, |crossing| crossing.distance / 2.0);
            rows.engine.isa.axpy(&mut residuals, -half, &changes);
            wanted[k] = -half * changes[self.rows[k]];
        }
        let heaviest = (0..residuals.len()).map(|row| rows.multiplier(row)).fold(0.0, f64::max);
        let floor = rows.floor() * heaviest;
        let has_ties = wanted.iter().any(|residual| residual.abs() > floor);
        if has_ties {
            self.refine(rows, &wanted)?;
        }
        Ok(has_ties)
    }
}
