//! A simplex method that passes many vertices in a step, after Barrodale and Roberts (1973).

use linreg_core::Operand::Plain;
use linreg_core::{Matrix, dot, norm};
use linreg_engine::dense::Engine;

use super::line::{Crossing, crossings, lowest_point, negative_gradient, signs_of};

/// The simplex state on the live rows, those near the fit. It minimises Σ|residual| over them, less
/// `fixed_pull`ᵀ·step, a linear term that holds the other rows and the tilt of the check loss.
pub(super) struct Simplex<'a> {
    z: Matrix,
    residuals: Vec<f64>,
    /// The sign of each residual, or zero for a row of the simplex basis.
    pub signs: Vec<f64>,
    fixed_pull: Vec<f64>,
    pub step: Vec<f64>,
    /// The rows that are fitted exactly. At first there are none.
    pub basis: Vec<Option<usize>>,
    /// Column k moves the fit at row k of the basis by 1, and at the others not at all.
    pub edges: Matrix,
    engine: &'a Engine,
}

/// How far rounding alone may push the dual variable of an edge past 1.
pub(super) fn pivot_tolerance(edge: &[f64]) -> f64 {
    1e-12 * (1.0 + norm(edge))
}

impl<'a> Simplex<'a> {
    /// The state before any pivot, where `pull` is minus the gradient of the whole loss.
    pub fn new(z: Matrix, residuals: Vec<f64>, pull: &[f64], engine: &'a Engine) -> Self {
        let (signs, size) = (signs_of(&residuals), z.ncols());
        let own = negative_gradient(&z, &signs, engine);
        Self {
            fixed_pull: pull.iter().zip(own).map(|(all, own)| all - own).collect(),
            step: vec![0.0; size],
            basis: vec![None; size],
            edges: Matrix::identity(size),
            z,
            residuals,
            signs,
            engine,
        }
    }

    pub fn most_steps(size: usize) -> usize {
        1000 + 200 * size
    }

    /// Pivots to the optimum, and returns the dual variables: minus the gradient along each edge,
    /// at most 1 in size. `None` if the live rows do not bound the loss, or the steps run out.
    pub fn run(&mut self) -> Option<Vec<f64>> {
        let (mut total, mut is_fresh) = (self.negative_gradient(), false);
        for _ in 0..Self::most_steps(self.step.len()) {
            let duals: Vec<f64> = self.edges.columns().map(|edge| dot(edge, &total)).collect();
            let fall = |k: usize| duals[k].abs() - f64::from(self.basis[k].is_some());
            let is_open = |&k: &usize| {
                self.basis[k].is_none() || fall(k) > pivot_tolerance(self.edges.column(k))
            };
            let steepness = |k: usize| {
                (self.basis[k].is_none(), (fall(k) / norm(self.edges.column(k))).to_bits())
            };
            match (0..duals.len()).filter(is_open).max_by_key(|&k| steepness(k)) {
                Some(k) => {
                    self.follow(k, duals[k].signum(), fall(k), &mut total)?;
                    is_fresh = false;
                }
                None if is_fresh => return Some(duals),
                None => {
                    self.refresh_edges();
                    (total, is_fresh) = (self.negative_gradient(), true);
                }
            }
        }
        None
    }

    fn negative_gradient(&self) -> Vec<f64> {
        negative_gradient(&self.z, &self.signs, self.engine)
            .iter()
            .zip(&self.fixed_pull)
            .map(|(live, fixed)| live + fixed)
            .collect()
    }

    fn set_sign(&mut self, row: usize, sign: f64, negative_gradient: &mut [f64]) {
        let change = sign - std::mem::replace(&mut self.signs[row], sign);
        negative_gradient
            .iter_mut()
            .enumerate()
            .for_each(|(k, sum)| *sum += change * self.z[(row, k)]);
    }

    /// Goes along edge `k` to its lowest point, and takes the row there into the basis.
    fn follow(
        &mut self,
        k: usize,
        sign: f64,
        fall: f64,
        negative_gradient: &mut [f64],
    ) -> Option<()> {
        let direction: Vec<f64> = self.edges.column(k).iter().map(|entry| sign * entry).collect();
        let changes = self.engine.isa.times(&self.z, &direction);
        let mut crossings = crossings(&self.residuals, &self.signs, &changes);
        let passed = lowest_point(&mut crossings, fall)?;
        let Crossing { distance, row, .. } = crossings[passed];
        self.engine.isa.axpy(&mut self.step, distance, &direction);
        self.engine.isa.axpy(&mut self.residuals, -distance, &changes);
        crossings[..passed].iter().for_each(|crossing| {
            self.set_sign(crossing.row, -self.signs[crossing.row], negative_gradient)
        });
        self.set_sign(row, 0.0, negative_gradient);
        if let Some(left) = self.basis[k].replace(row) {
            self.set_sign(left, -sign, negative_gradient);
        }

        let entering: Vec<f64> = (0..direction.len()).map(|l| self.z[(row, l)]).collect();
        for l in 0..direction.len() {
            let edge = self.edges.column_mut(l);
            let factor = if l == k { 1.0 } else { -dot(edge, &entering) };
            if l == k {
                edge.fill(0.0);
            }
            self.engine.isa.axpy(edge, factor / changes[row], &direction);
        }
        Some(())
    }

    /// Removes the rounding of many pivots from the inverse `edges`, by one Newton–Schulz step.
    fn refresh_edges(&mut self) {
        let (rows, size): (Vec<usize>, _) =
            (self.basis.iter().flatten().copied().collect(), self.basis.len());
        let (backend, mut defect) = (&self.engine.backend, Matrix::identity(size));
        backend.add_product(
            &mut defect,
            -1.0,
            Plain(&Matrix::from_fn(size, size, |i, k| self.z[(rows[i], k)])),
            Plain(&self.edges),
        );
        let edges = self.edges.clone();
        backend.add_product(&mut self.edges, 1.0, Plain(&edges), Plain(&defect));
    }
}
