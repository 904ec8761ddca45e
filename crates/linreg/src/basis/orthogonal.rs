//! Polynomials that are orthonormal over the values of a column, as R's `poly` makes them.

use std::ops::Range;

use linreg_core::{MatrixView, norm};
use linreg_engine::data::Basis;
use linreg_engine::num::Unit;
use linreg_engine::simd::{Block, InstructionSet};

use super::downcast;

/// The three-term recurrence βₖ₊₁pₖ₊₁ = (x − `shift` − αₖ)pₖ − βₖpₖ₋₁, from p₀ = 1/√`count`. Its
/// functions are p₁, p₂ and so on.
///
/// The α and β form the Jacobi matrix of the values, which has their leading moments.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Orthogonal {
    pub shift: f64,
    pub count: f64,
    pub alphas: Vec<f64>,
    /// β₁, β₂ and so on: one fewer than the `alphas`.
    pub betas: Vec<f64>,
}

impl Orthogonal {
    /// Allows for more `values`, and keeps the recurrence up to `degree`.
    ///
    /// This is the Lanczos process, with full reorthogonalisation, on the Jacobi matrix so far
    /// beside the diagonal matrix of the new values.
    pub fn add(&mut self, values: &[f64], degree: usize) {
        let Some(&first) = values.first() else { return };
        let (isa, size) = (InstructionSet::default(), self.alphas.len());
        let shift = if size == 0 { first } else { self.shift };
        let count = self.count + values.len() as f64;
        let mut diagonal = self.alphas.clone();
        diagonal.extend(values.iter().map(|value| value - shift));
        // In this unit, no square overflows or underflows.
        let largest = diagonal.iter().chain(&self.betas).fold(0.0, |most, own| own.abs().max(most));
        let unit = Unit::near(largest).in_range().size();
        diagonal.iter_mut().for_each(|entry| *entry /= unit);
        let mut start = vec![count.sqrt().recip(); diagonal.len()];
        for (k, entry) in start[..size].iter_mut().enumerate() {
            *entry = if k == 0 { (self.count / count).sqrt() } else { 0.0 };
        }

        let (mut vectors, mut alphas, mut betas) = (vec![start], Vec::new(), Vec::new());
        loop {
            let last = &vectors[alphas.len()];
            let mut next: Vec<f64> = last.iter().zip(&diagonal).map(|(v, d)| v * d).collect();
            for (k, beta) in self.betas.iter().enumerate() {
                next[k] += beta / unit * last[k + 1];
                next[k + 1] += beta / unit * last[k];
            }
            alphas.push(isa.dot(&next, last) * unit);
            if betas.len() == degree {
                break;
            }
            let whole = norm(&next);
            for earlier in vectors.iter().chain(&vectors) {
                let along = isa.dot(&next, earlier);
                isa.axpy(&mut next, -along, earlier);
            }
            // What is left is rounding error if the values have no more distinct points.
            let Some(beta) = Some(norm(&next)).filter(|&beta| beta > 1e-13 * whole) else { break };
            next.iter_mut().for_each(|entry| *entry /= beta);
            betas.push(beta * unit);
            vectors.push(next);
        }
        *self = Self { shift, count, alphas, betas };
    }

    pub fn mean(&self) -> f64 {
        self.shift + self.alphas.first().unwrap_or(&f64::NAN)
    }

    /// √(Σ(x − `centre`)²/(N − 1)), which is the standard deviation if `centre` is the mean.
    pub fn deviation_about(&self, centre: f64) -> f64 {
        let about_mean = self.betas.first().unwrap_or(&0.0);
        about_mean.hypot(self.mean() - centre) * (self.count / (self.count - 1.0).max(1.0)).sqrt()
    }
}

impl Basis for Orthogonal {
    fn width(&self, _: usize) -> usize {
        self.betas.len()
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        format!("poly{}({})", function + 1, input_name(0))
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        let inputs = out.copy_input(x, rows.clone(), 0, 0).to_vec();
        let mut before = vec![0.0; rows.len()];
        let mut latest = vec![self.count.sqrt().recip(); rows.len()];
        out.isa().run(
            #[inline(always)]
            || {
                for k in 0..functions.end {
                    let (alpha, inverse) = (self.alphas[k], self.betas[k].recip());
                    let beta = k.checked_sub(1).map_or(0.0, |k| self.betas[k]);
                    for ((before, latest), x) in before.iter_mut().zip(&latest).zip(&inputs) {
                        *before = (((x - self.shift) - alpha) * latest - beta * *before) * inverse;
                    }
                    std::mem::swap(&mut before, &mut latest);
                    if let Some(index) = k.checked_sub(functions.start) {
                        out.values_mut(index).0.copy_from_slice(&latest);
                    }
                }
            },
        );
    }

    fn line(&self, _: usize) -> Option<Vec<(usize, f64)>> {
        Some(vec![(0, self.betas.first()? * self.count.sqrt())])
    }

    fn is_same_as(&self, other: &dyn Basis) -> bool {
        downcast(other) == Some(self)
    }
}
