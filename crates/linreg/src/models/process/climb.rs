//! Climbs to a local maximum of the evidence, by Newton steps within a trust region.

use linreg_core::{Matrix, Solve, dot};
use linreg_engine::dense::Backend;

use super::kernel::Kernel;
use super::marginal::Marginal;
use super::points::Points;

/// The furthest that a log-parameter may move from its start. The bound keeps the search finite
/// where the evidence only levels off.
const REACH: f64 = 25.0;

/// The largest and smallest trust-region radius, as a change in any one log-parameter.
const LONGEST_STEP: f64 = 2.0;
const SHORTEST_STEP: f64 = 1e-4;

/// A climb ends when the next step's predicted gain in log evidence is below this.
const LEAST_GAIN: f64 = 1e-7;

/// On a flat ridge, a climb also ends once this many steps together gain less than `CREEPING`.
const PATIENCE: usize = 10;
const CREEPING: f64 = 1e-3;

pub(super) struct LocalMaximum<K> {
    pub marginal: Marginal<K>,
    /// Whether the climb ended before it ran out of evaluations.
    pub is_reached: bool,
}

/// A quadratic model of the log evidence in the logarithms of the free parameters.
struct Quadratic {
    gradient: Vec<f64>,
    curvature: Matrix,
}

impl Quadratic {
    fn at<K: Kernel>(marginal: &Marginal<K>, points: &Points, free: &[usize]) -> Self {
        let (gradient, information) = marginal.derivatives(points);
        Self {
            gradient: free.iter().map(|&k| gradient[k]).collect(),
            curvature: Matrix::from_fn(free.len(), free.len(), |i, j| {
                information[(free[i], free[j])]
            }),
        }
    }

    /// The BFGS update, which gives the model the curvature that was seen along the last `step`.
    fn correct(&mut self, step: &[f64], earlier_gradient: &[f64]) {
        let seen: Vec<f64> =
            earlier_gradient.iter().zip(&self.gradient).map(|(a, b)| a - b).collect();
        let modelled = self.curvature.times(step);
        let (along_seen, along_modelled) = (dot(step, &seen), dot(step, &modelled));
        if along_seen > 0.1 * along_modelled && along_modelled > 0.0 {
            self.curvature = Matrix::from_fn(step.len(), step.len(), |i, j| {
                self.curvature[(i, j)] + seen[i] * seen[j] / along_seen
                    - modelled[i] * modelled[j] / along_modelled
            });
        }
    }

    /// Freezes parameter `k` by zeroing its gradient and curvature.
    fn fix(&mut self, k: usize) {
        self.gradient[k] = 0.0;
        for j in 0..self.gradient.len() {
            self.curvature[(j, k)] = 0.0;
            self.curvature[(k, j)] = 0.0;
        }
    }

    /// The Newton step, damped until no entry is beyond the `radius`.
    fn step(&self, radius: f64, backend: &Backend) -> Option<Vec<f64>> {
        let size = self.gradient.len();
        let scale = (0..size).map(|k| self.curvature[(k, k)] + self.gradient[k].abs()).sum::<f64>();
        let dampings = std::iter::successors(Some(1e-12 * scale), |damping| Some(2.0 * damping));
        dampings.take(if scale.is_normal() { 80 } else { 0 }).find_map(|damping| {
            let damped =
                |i: usize, j: usize| self.curvature[(i, j)] + if i == j { damping } else { 0.0 };
            let root = backend.cholesky(Matrix::from_fn(size, size, damped))?;
            let mut step = Matrix::from_fn(size, 1, |i, _| self.gradient[i]);
            backend.solve_triangle(&root, Solve::Transposed, &mut step);
            backend.solve_triangle(&root, Solve::Direct, &mut step);
            step.as_slice()
                .iter()
                .all(|entry| entry.abs() <= radius)
                .then(|| step.as_slice().to_vec())
        })
    }

    fn gain(&self, step: &[f64]) -> f64 {
        dot(&self.gradient, step) - dot(step, &self.curvature.times(step)) / 2.0
    }
}

/// Maximises the evidence locally over the `free` parameters. No accepted step lowers it.
pub(super) fn climb<K: Kernel>(
    points: &Points,
    start: Marginal<K>,
    free: &[usize],
    most_steps: usize,
) -> LocalMaximum<K> {
    let (mut here, mut position) = (start, vec![0.0; free.len()]);
    let (mut model, mut radius) = (Quadratic::at(&here, points, free), 1.0);
    let mut heights = vec![here.log_evidence];
    for _ in 0..most_steps {
        for (k, along) in position.iter().enumerate() {
            if along * model.gradient[k].signum() >= REACH {
                model.fix(k);
            }
        }
        let is_creeping = heights
            .iter()
            .rev()
            .nth(PATIENCE)
            .is_some_and(|then| here.log_evidence - then < CREEPING);
        let step = model.step(radius, &points.backend).filter(|step| model.gain(step) > LEAST_GAIN);
        let Some(step) = step.filter(|_| radius >= SHORTEST_STEP && !is_creeping) else {
            return LocalMaximum { marginal: here, is_reached: true };
        };

        let mut parameters = here.setting.parameters();
        free.iter().zip(&step).for_each(|(&k, along)| parameters[k] *= along.exp());
        let there = Marginal::new(points, here.setting.with_parameters(&parameters));
        let gain = there
            .as_ref()
            .map_or(f64::NEG_INFINITY, |there| there.log_evidence - here.log_evidence);
        let length = step.iter().fold(0.0, |longest: f64, along| longest.max(along.abs()));
        radius = match gain / model.gain(&step) {
            ..0.0 => length / 3.0,
            ..0.25 => length / 2.0,
            0.6.. => radius.max(2.0 * length).min(LONGEST_STEP),
            _ => radius,
        };
        if let Some(there) = there.filter(|_| gain > 0.0) {
            here = there;
            let earlier = std::mem::replace(&mut model, Quadratic::at(&here, points, free));
            model.correct(&step, &earlier.gradient);
            position.iter_mut().zip(&step).for_each(|(along, more)| *along += more);
            heights.push(here.log_evidence);
        }
    }
    LocalMaximum { marginal: here, is_reached: false }
}
