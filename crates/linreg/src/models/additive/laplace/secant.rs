//! Learns, from the changes in the gradient, what an approximate Hessian lacks.

use linreg_core::{Matrix, dot, norm};

use super::super::derivatives::Derivatives;
use super::setting::SHORT_STEP;

/// A correction to the Hessian. It is kept relative to the Hessian's diagonal, so that it fades with a
/// variance that runs to zero.
pub(super) struct Secant {
    correction: Matrix,
}

fn scales(hessian: &Matrix) -> Vec<f64> {
    (0..hessian.ncols()).map(|k| hessian[(k, k)].abs().sqrt()).collect()
}

impl Secant {
    pub fn new(size: usize) -> Self {
        Self { correction: Matrix::zeros(size, size) }
    }

    /// Drops the correction, and returns whether there was one.
    pub fn forget(&mut self) -> bool {
        let had_any = self.correction.as_slice().iter().any(|&entry| entry != 0.0);
        self.correction.as_mut_slice().fill(0.0);
        had_any
    }

    pub fn corrected(&self, hessian: &Matrix) -> Matrix {
        let scales = scales(hessian);
        Matrix::from_fn(scales.len(), scales.len(), |i, j| {
            hessian[(i, j)] + scales[i] * self.correction[(i, j)] * scales[j]
        })
    }

    /// Makes the corrected Hessian account for the change in the gradient over some `steps`. The update
    /// is the symmetric one of rank one, or Powell's where that would be unstable.
    pub fn learn(&mut self, before: &Derivatives, steps: &[f64], after: &Derivatives) {
        /// A parameter of less curvature than this moves nothing else, and is left uncorrected.
        const LEAST_SCALE: f64 = 0.03;
        let size = steps.len();
        let mean = Matrix::from_fn(size, size, |i, j| {
            (before.hessian[(i, j)] + after.hessian[(i, j)]) / 2.0
        });
        let scales = scales(&mean);
        let matters = |k: usize| scales[k] > LEAST_SCALE;
        if (0..size).any(|k| matters(k) && steps[k].abs() > SHORT_STEP) {
            return;
        }
        let foreseen = self.corrected(&mean).times(steps);
        let masked = |entry: &dyn Fn(usize) -> f64| {
            Vec::from_iter((0..size).map(|k| if matters(k) { entry(k) } else { 0.0 }))
        };
        let step = masked(&|k| steps[k] * scales[k]);
        let miss = masked(&|k| (after.gradient[k] - before.gradient[k] - foreseen[k]) / scales[k]);
        let overlap = dot(&miss, &step);
        let axis = if overlap.abs() > 0.1 * norm(&miss) * norm(&step) { &miss } else { &step };
        let along = dot(axis, &step);
        if !along.is_normal() {
            return;
        }
        self.correction = Matrix::from_fn(size, size, |i, j| {
            let change =
                miss[i] * axis[j] + axis[i] * miss[j] - overlap / along * axis[i] * axis[j];
            self.correction[(i, j)] + change / along
        });
    }
}
