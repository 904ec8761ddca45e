//! Steepest descent towards the least check loss, on a sample of the rows.
//!
//! The gradient at the start is that of all rows, and the sample only tells how it changes. The
//! error of sampling therefore shrinks with the step, as in variance-reduced gradient methods.

use linreg_core::{Matrix, Result, dot};
use linreg_engine::dense::Engine;

use super::line::{crossings, lowest_point, signs_of};
use crate::models::whitened::{RowSample, WhitenedRows};

pub(super) struct Descent {
    sample: RowSample,
    /// The sampled rows of Z, each times its frequency.
    z: Matrix,
}

impl Descent {
    pub fn new(rows: &WhitenedRows<'_>, lengths: &[f64], size: usize) -> Result<Self> {
        let sample = RowSample::draw(lengths, None, size, 0);
        let mut z = rows.design.gather(&sample.rows)?;
        for k in 0..z.ncols() {
            z.column_mut(k).iter_mut().zip(&sample.frequencies).for_each(|(z, by)| *z *= by);
        }
        Ok(Self { sample, z })
    }

    /// A step from where all rows have these `residuals` and this `pull`, minus their gradient.
    /// Also returns roughly how many residuals the error of sampling leaves with the wrong sign.
    pub fn step(&self, residuals: &[f64], pull: &[f64], engine: &Engine) -> (Vec<f64>, f64) {
        /// The columns are orthonormal, so a few steps come close.
        const STEPS: usize = 12;
        let (z, isa, nrows) = (&self.z, engine.isa, residuals.len() as f64);
        let sampled = self.sample.rows.iter().zip(&self.sample.frequencies);
        let mut residuals: Vec<f64> = sampled.map(|(&row, by)| residuals[row] * by).collect();
        let first_signs = signs_of(&residuals);
        let (mut signs, mut step, mut direction) =
            (first_signs.clone(), vec![0.0; z.ncols()], pull.to_vec());
        let dilution = nrows / z.nrows() as f64;
        for _ in 0..STEPS {
            let changes = isa.times(z, &direction);
            let mut crossings = crossings(&residuals, &signs, &changes);
            let Some(passed) = lowest_point(&mut crossings, dot(&direction, &direction)) else {
                break;
            };
            isa.axpy(&mut step, crossings[passed].distance, &direction);
            isa.axpy(&mut residuals, -crossings[passed].distance, &changes);
            for crossing in &crossings[..passed] {
                signs[crossing.row] *= -1.0;
                let change = 2.0 * signs[crossing.row];
                direction
                    .iter_mut()
                    .zip(z.row(crossing.row))
                    .for_each(|(sum, z)| *sum += change * z);
            }
            if (passed as f64 * dilution).powi(2) < nrows * z.ncols() as f64 / 64.0 {
                break;
            }
        }
        let flipped = signs.iter().zip(&first_signs).filter(|(now, then)| now != then).count();
        (step, (dilution - 1.0) * ((flipped * z.ncols()) as f64).sqrt())
    }
}
