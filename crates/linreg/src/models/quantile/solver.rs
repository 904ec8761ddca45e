//! Minimises the check loss exactly, in a few passes over the rows.
//!
//! Twice the check loss is |r| + tilt·r, where the tilt is 2τ − 1. The optimum fits as many rows
//! exactly as there are coefficients. Only rows near the fit can be among them, so the simplex
//! method takes a band of those, and the rest keep their sign, as in Portnoy and Koenker (1997).

use linreg_core::{Error, ROUNDING_UNIT, Result, dot};
use linreg_engine::pass::{Order, RowTerms};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::descent::Descent;
use super::line::{crossings, lowest_point, signs_of};
use super::simplex::Simplex;
use super::vertex::Vertex;
use crate::models::whitened::{WhitenedRows, largest_size, map_runs, rough_order_statistic};

fn not_converged(steps: usize) -> Error {
    Error::NotConverged {
        what: "the simplex method",
        steps,
        advice: "the weights or the rows differ too much in size",
    }
}

/// What the fits of all quantiles to the same weighted rows share.
pub(in crate::models) struct QuantileSolver {
    /// The number of rows in the first band.
    band: usize,
    /// Each row's length, and the way to come near the optimum, unless one band takes all rows.
    narrowing: Option<(Vec<f64>, Descent)>,
}

impl QuantileSolver {
    pub fn new(rows: &WhitenedRows<'_>) -> Result<Self> {
        let (nrows, size) = (rows.design.nrows(), rows.design.size());
        let band = (2 * (nrows * size).isqrt()).max(16 * size);
        if size == 0 || 2 * band >= nrows {
            return Ok(Self { band, narrowing: None });
        }
        let lengths = rows.design.lengths()?;
        let descent = Descent::new(rows, &lengths, 4 * band)?;
        Ok(Self { band, narrowing: Some((lengths, descent)) })
    }

    /// Moves `rows` to the fit of this quantile. Returns whether other fits tie with it.
    pub fn minimise(&self, rows: &mut WhitenedRows<'_>, quantile: f64) -> Result<bool> {
        /// Ties would stall the method, so the residuals are perturbed by this share of their size.
        const JIGGLE: f64 = 1e-9;
        const ROUNDS: usize = 60;
        if rows.design.size() == 0 {
            return Ok(false);
        }
        let tilt = 2.0 * equivalent_quantile(rows, quantile) - 1.0;
        let (mut size, mut band) = (rows.typical_residual(), self.band);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for _ in 0..ROUNDS {
            let jiggle = |r: &f64| r + JIGGLE * (r.abs() + size) * (rng.random::<f64>() - 0.5);
            let residuals = rows.residuals.iter().map(jiggle).collect();
            let (vertex, step, signs) =
                self.solve(Position::new(rows, residuals, tilt)?, &mut band)?;
            rows.step(&step);
            vertex.refine(rows, &vec![0.0; step.len()])?;

            // The vertex is optimal unless a residual lacks the sign that was assumed for it.
            let wrong = largest_of_wrong_sign(rows, &signs);
            if wrong == 0.0 {
                rows.uncertainty = 16.0 * ROUNDING_UNIT * rows.typical_residual();
                return vertex.centre(rows, &signs);
            }
            // More than the perturbation explains means that the row lay outside the band.
            if wrong > 1e2 * JIGGLE * size {
                band = band.saturating_mul(2);
            }
            size = wrong;
        }
        Err(not_converged(ROUNDS))
    }

    /// Returns the vertex that is optimal if the rows outside a band keep their signs, the step to
    /// it, and the sign of each residual there. The band grows until it bounds the loss.
    fn solve(
        &self,
        mut position: Position<'_>,
        band: &mut usize,
    ) -> Result<(Vertex, Vec<f64>, Vec<f64>)> {
        let (rows, nrows) = (position.rows, position.residuals.len());
        loop {
            let live = match self.narrowing.as_ref().filter(|_| *band < nrows / 2) {
                Some((lengths, descent)) => {
                    position.approach(descent, *band)?;
                    position.nearest(lengths, *band)
                }
                None => (0..nrows).collect(),
            };
            let residuals = live.iter().map(|&row| position.residuals[row]).collect();
            let z = rows.design.gather(&live)?;
            let mut simplex = Simplex::new(z, residuals, &position.pull, rows.engine);
            if let Some(duals) = simplex.run() {
                let Position { residuals: mut signs, mut step, .. } = position;
                signs.iter_mut().for_each(|r| *r = 1.0_f64.copysign(*r));
                live.iter().zip(&simplex.signs).for_each(|(&row, &sign)| signs[row] = sign);
                rows.engine.isa.axpy(&mut step, 1.0, &simplex.step);
                let rows = simplex.basis.iter().flatten().map(|&i| live[i]).collect();
                return Ok((Vertex { rows, edges: simplex.edges, duals }, step, signs));
            }
            if live.len() == nrows {
                return Err(not_converged(Simplex::most_steps(rows.design.size())));
            }
            position.search_along(&simplex.step)?;
            *band *= 2;
        }
    }
}

/// A quantile with the same fit, and not so near 0 or 1 that rounding would hide its tilt. With an
/// intercept, no row lies beyond the fit once that share of the total weight is below every weight.
fn equivalent_quantile(rows: &WhitenedRows<'_>, quantile: f64) -> f64 {
    let nrows = rows.residuals.len();
    let is_extreme = quantile.min(1.0 - quantile) * (nrows as f64) < 0.5;
    if !(is_extreme && rows.factorization.sample.has_intercept()) {
        return quantile;
    }
    let weights = (0..nrows).map(|row| rows.multiplier(row));
    let least = weights.clone().fold(f64::INFINITY, f64::min) / weights.sum::<f64>() / 2.0;
    quantile.max(least).min(1.0 - least)
}

/// The size of the largest residual that is not rounding, and whose sign is not that in `signs`.
fn largest_of_wrong_sign(rows: &WhitenedRows<'_>, signs: &[f64]) -> f64 {
    let (floor, residuals) = (rows.floor(), &rows.residuals);
    let is_wrong = |&row: &usize| residuals[row] * signs[row] < -floor * rows.multiplier(row);
    let largest = map_runs(signs.len(), 3, |run| {
        run.filter(is_wrong).map(|row| residuals[row].abs()).fold(0.0, f64::max)
    });
    largest.into_iter().fold(0.0, f64::max)
}

/// A point on the way to the optimum of the perturbed rows.
struct Position<'a> {
    rows: &'a WhitenedRows<'a>,
    tilt: f64,
    /// The step from the estimate of `rows` to here.
    step: Vec<f64>,
    residuals: Vec<f64>,
    /// Minus the gradient of the loss.
    pull: Vec<f64>,
}

impl<'a> Position<'a> {
    fn new(rows: &'a WhitenedRows<'a>, residuals: Vec<f64>, tilt: f64) -> Result<Self> {
        let step = vec![0.0; rows.design.size()];
        let mut position = Self { rows, tilt, step: step.clone(), residuals, pull: Vec::new() };
        position.advance(&step).map(|()| position)
    }

    /// Takes a step, in one pass.
    fn advance(&mut self, step: &[f64]) -> Result<()> {
        let (isa, tilt) = (self.rows.engine.isa, self.tilt);
        let work = |terms: RowTerms<'_>| {
            isa.axpy(terms.values, -1.0, terms.changes);
            for (first, r) in terms.firsts.iter_mut().zip(terms.values) {
                *first = 1.0_f64.copysign(*r) + tilt;
            }
        };
        isa.axpy(&mut self.step, 1.0, step);
        self.pull =
            self.rows.design.pass(Some(step), Order::First, &mut self.residuals, &work)?.pull;
        Ok(())
    }

    /// Comes so near the optimum that a band of this many rows should hold all that change sign.
    fn approach(&mut self, descent: &Descent, band: usize) -> Result<()> {
        const ROUNDS: usize = 5;
        for _ in 0..ROUNDS {
            let (step, left) = descent.step(&self.residuals, &self.pull, self.rows.engine);
            self.advance(&step)?;
            if 6.0 * left < band as f64 {
                break;
            }
        }
        Ok(())
    }

    /// About `count` rows whose residuals the shortest steps would bring to zero.
    fn nearest(&self, lengths: &[f64], count: usize) -> Vec<usize> {
        let (residuals, nrows) = (&self.residuals, lengths.len());
        let distance = |row: usize| residuals[row].abs() / lengths[row].max(f64::MIN_POSITIVE);
        let reach = rough_order_statistic(nrows, count as f64 / nrows as f64, distance);
        let is_near = |&row: &usize| residuals[row].abs() <= reach * lengths[row];
        map_runs(nrows, 3, |run| Vec::from_iter(run.filter(is_near))).concat()
    }

    /// Goes to the lowest point of the whole loss along `direction`.
    fn search_along(&mut self, direction: &[f64]) -> Result<()> {
        let largest = largest_size(direction).max(f64::MIN_POSITIVE);
        let mut step: Vec<f64> = direction.iter().map(|entry| entry / largest).collect();
        let mut changes = Vec::new();
        self.rows.design.times(&step, &mut changes)?;
        let mut crossings = crossings(&self.residuals, &signs_of(&self.residuals), &changes);
        let fall = dot(&self.pull, &step);
        let Some(passed) = lowest_point(&mut crossings, fall).filter(|_| fall > 0.0) else {
            return Ok(());
        };
        step.iter_mut().for_each(|entry| *entry *= crossings[passed].distance);
        self.advance(&step)
    }
}
