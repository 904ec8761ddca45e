//! Anderson acceleration, which corrects Newton steps for a Hessian that is out of date.

use linreg_engine::simd::InstructionSet;

/// The points and the plain steps of one iteration so far.
#[derive(Default)]
pub(super) struct Anderson {
    /// The last step, and where it ended.
    last: Option<[Vec<f64>; 2]>,
    /// Orthonormal differences of steps, each with the difference of their ends.
    differences: Vec<[Vec<f64>; 2]>,
}

impl Anderson {
    /// Records a `step` and its `end`. Returns the affine combination of the ends so far whose
    /// combination of steps is the shortest.
    pub fn extrapolate(&mut self, step: Vec<f64>, end: Vec<f64>, isa: InstructionSet) -> Vec<f64> {
        const MOST_DIFFERENCES: usize = 12;
        /// A difference with less than this share outside the others' span is mostly nonlinearity.
        const NEW: f64 = 1e-3;
        if self.differences.len() == MOST_DIFFERENCES {
            self.differences.clear();
        }
        if let Some([mut of_steps, mut of_ends]) = self.last.take() {
            isa.axpy(&mut of_steps, -1.0, &step);
            isa.axpy(&mut of_ends, -1.0, &end);
            let whole = isa.dot(&of_steps, &of_steps).sqrt();
            self.project_out(&mut of_steps, &mut of_ends, isa);
            let length = isa.dot(&of_steps, &of_steps).sqrt();
            if length > NEW * whole {
                of_steps.iter_mut().chain(&mut of_ends).for_each(|entry| *entry /= length);
                self.differences.push([of_steps, of_ends]);
            } else {
                self.differences.clear();
            }
        }
        let mut combined = end.clone();
        self.project_out(&mut step.clone(), &mut combined, isa);
        self.last = Some([step, end]);
        combined
    }

    /// Removes the known differences from `step`, and the same multiples of their ends from `end`.
    fn project_out(&self, step: &mut [f64], end: &mut [f64], isa: InstructionSet) {
        for [of_steps, of_ends] in &self.differences {
            let share = isa.dot(of_steps, step);
            isa.axpy(step, -share, of_steps);
            isa.axpy(end, -share, of_ends);
        }
    }
}
