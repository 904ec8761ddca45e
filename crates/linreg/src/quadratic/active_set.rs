//! An active-set method for ½‖t − Av‖² + Σ l1ⱼ|vⱼ| + ½Σ l2ⱼvⱼ², optionally subject to v ≥ 0.
//!
//! Once the signs of the nonzero coefficients are fixed, the minimum solves a linear system. The
//! method solves it, drops coefficients that reach zero on the way, and adds columns that violate
//! the optimality (KKT) conditions. It ends in finitely many steps, however correlated the columns
//! are, and needs few after a small change of the costs.

use linreg_core::{Error, ROUNDING_UNIT, Result, norm};
use linreg_engine::dense::Engine;
use linreg_engine::num::{DEPENDENT, ratio};
use linreg_engine::parallel::for_each_chunk;

use super::hessian::{Dependent, Hessian, PenalisedColumns};
use super::root::{Root, Shrunk};

/// To enter along with the worst violator, a column needs this fraction outside the support's span.
/// Violators are often near-copies, which together would leave no correct digit in Newton's step.
const CLEARLY_INDEPENDENT: f64 = 1e-4;

/// Each column's L1 and L2 penalty. Between calls of `minimise`, all `l2` change by one factor.
#[derive(Clone, Debug)]
pub(crate) struct Costs {
    pub l1: Vec<f64>,
    pub l2: Vec<f64>,
    pub is_nonnegative: bool,
}

pub(crate) struct ActiveSet<'a> {
    root: &'a Root,
    target: usize,
    engine: &'a Engine,
    norms: &'a [f64],
    costs: Costs,
    /// The active columns. `values` holds their coefficients, and `signs` the signs they must keep.
    support: Vec<usize>,
    values: Vec<f64>,
    signs: Vec<f64>,
    hessian: Hessian,
    residual: Vec<f64>,
    /// `Aᵀ·residual`, as of the last check of all columns.
    correlations: Vec<f64>,
}

/// The `PenalisedColumns` of an active set. A macro borrows by field, so the Hessian stays mutable.
macro_rules! columns {
    ($set:expr) => {
        PenalisedColumns {
            a: &$set.root.rows,
            norms: $set.norms,
            l2: &$set.costs.l2,
            engine: $set.engine,
        }
    };
}

fn not_converged(steps: usize) -> Error {
    let advice = "the columns are too close to dependent, so remove some or raise the penalty";
    Error::NotConverged { what: "the active-set method", steps, advice }
}

impl<'a> ActiveSet<'a> {
    /// Starts with every coefficient at zero.
    pub fn new(root: &'a Root, target: usize, engine: &'a Engine) -> Self {
        let norms = &root.norms;
        let zeros = vec![0.0; norms.len()];
        Self {
            root,
            target,
            engine,
            norms,
            costs: Costs {
                l1: vec![f64::INFINITY; norms.len()],
                l2: zeros.clone(),
                is_nonnegative: false,
            },
            support: Vec::new(),
            values: Vec::new(),
            signs: Vec::new(),
            hessian: Hessian::Triangle(Vec::new()),
            residual: root.targets.column(target).to_vec(),
            correlations: zeros,
        }
    }

    pub fn correlations(&self) -> &[f64] {
        &self.correlations
    }

    /// Minimises the objective under new `costs`, warm-started from the last solution.
    pub fn minimise(&mut self, costs: Costs) -> Result<()> {
        let before = std::mem::replace(&mut self.costs, costs);
        if let Some(&j) = self.support.iter().find(|&&j| before.l2[j] != self.costs.l2[j]) {
            self.hessian.rescale(columns!(self), &self.support, self.costs.l2[j] / before.l2[j]);
        }
        // The strong rule of Tibshirani and others (2012) says which columns to watch.
        let is_likely = |j: usize| {
            before.l1[j].is_finite()
                && self.correlations[j].abs() >= 2.0 * self.costs.l1[j] - before.l1[j]
        };
        let mut is_watched: Vec<bool> = (0..self.norms.len()).map(is_likely).collect();
        // A column is excused if its violation is only rounding, so that adding it gains nothing.
        let mut excused = Vec::new();

        let most_steps = 200 + 20 * self.norms.len().min(8 * self.residual.len());
        self.minimise_on_support()?;
        let mut least = self.objective(&self.values, &self.residual);
        for _ in 0..most_steps {
            let mut violators = self.violators(Some(&is_watched), &excused);
            if violators.is_empty() {
                violators = self.violators(None, &excused);
                violators
                    .iter()
                    .take(self.residual.len().max(self.support.len()))
                    .for_each(|&j| is_watched[j] = true);
            }
            let Some(&worst) = violators.first() else { return self.verify(most_steps) };
            let entered = self.enter(&violators);
            self.minimise_on_support()?;
            // Among nearly dependent columns, rounding can make the method cycle.
            let objective = self.objective(&self.values, &self.residual);
            if objective >= least || !self.support.iter().rev().any(|j| entered.contains(j)) {
                excused.push(worst);
            }
            least = least.min(objective);
        }
        self.violators(None, &[]);
        self.verify(most_steps)
    }

    /// The magnitude of the terms that cancel in the residual, which scales rounding tolerances.
    fn size(&self) -> f64 {
        let terms =
            self.support.iter().zip(&self.values).map(|(&j, value)| self.norms[j] * value.abs());
        // A target that no column correlates with leaves only the rounding of its sums.
        let rounding = ROUNDING_UNIT * self.root.floors[self.target].sqrt();
        norm(self.root.targets.column(self.target)) + terms.sum::<f64>() + rounding
    }

    /// A column's correlation with the residual, in a direction in which it may enter.
    fn entering_correlation(&self, j: usize) -> f64 {
        if self.costs.is_nonnegative { self.correlations[j] } else { self.correlations[j].abs() }
    }

    /// How far inactive column `j` violates the optimality conditions, divided by its norm.
    fn violation(&self, j: usize) -> f64 {
        let entering_correlation = self.entering_correlation(j);
        if entering_correlation > self.costs.l1[j] {
            (entering_correlation - self.costs.l1[j]) / self.norms[j]
        } else {
            0.0
        }
    }

    /// Updates the correlations of the watched (or all) columns, and lists violators, worst first.
    fn violators(&mut self, is_watched: Option<&[bool]>, excused: &[usize]) -> Vec<usize> {
        const BAND: usize = 256;
        let Self { root, residual, engine, correlations, .. } = self;
        let is_due = |j: usize| is_watched.is_none_or(|is_watched| is_watched[j]);
        let cycles = residual.len() * (0..correlations.len()).filter(|&j| is_due(j)).count() / 2;
        for_each_chunk(correlations, BAND, cycles, |(band, correlations)| {
            for (j, correlation) in (band * BAND..).zip(correlations).filter(|(j, _)| is_due(*j)) {
                *correlation = engine.isa.dot(root.rows.column(j), residual);
            }
        });

        let mut is_open: Vec<bool> = (0..self.norms.len()).map(is_due).collect();
        self.support.iter().chain(excused).for_each(|&j| is_open[j] = false);
        let tolerance = 8.0 * ROUNDING_UNIT * self.size();
        let mut violators: Vec<usize> =
            (0..is_open.len()).filter(|&j| is_open[j] && self.violation(j) > tolerance).collect();
        // Drop the low bits so that the first of nearly tied columns enters, whatever the units.
        violators.sort_by_cached_key(|&j| std::cmp::Reverse(self.violation(j).to_bits() >> 28));
        violators
    }

    /// Adds the worst violators to the support, and returns the columns that were added.
    fn enter(&mut self, violators: &[usize]) -> Vec<usize> {
        let is_crowded = self.support.len() > Hessian::most_in_a_triangle(self.residual.len());
        if is_crowded && matches!(self.hessian, Hessian::Triangle(_)) {
            self.hessian = Hessian::new(columns!(self), &self.support);
        }
        // Near a full set of columns, each one that comes in pushes another out.
        let room = self.residual.len().abs_diff(self.support.len());
        let mut entered = Vec::new();
        for &j in violators.iter().take(4 + self.support.len().min(room) / 2) {
            let least = if entered.is_empty() { DEPENDENT } else { CLEARLY_INDEPENDENT };
            match self.push(j, 0.0, least) {
                Ok(()) => entered.push(j),
                Err(dependent) if entered.is_empty() => {
                    return self.swap_in(j, dependent).into_iter().collect();
                }
                Err(_) => break,
            }
        }
        entered
    }

    fn push(&mut self, j: usize, value: f64, least: f64) -> Result<(), Dependent> {
        self.hessian.push(columns!(self), &self.support, j, least)?;
        self.support.push(j);
        self.values.push(value);
        self.signs.push(self.correlations[j].signum());
        Ok(())
    }

    /// Adds a column `j` that depends on the support. Weight moves to `j` from the columns that
    /// explain it, changing only the penalty, until one reaches zero. `None` if `j` does not enter.
    fn swap_in(&mut self, j: usize, Dependent { weights, curvature }: Dependent) -> Option<usize> {
        let sign = self.correlations[j].signum();
        let direction: Vec<f64> = weights.iter().map(|weight| -sign * weight).collect();
        let (position, distance) = self.crossings(&direction).min_by(|a, b| a.1.total_cmp(&b.1))?;
        let terms: f64 = self
            .support
            .iter()
            .zip(&weights)
            .map(|(&k, weight)| self.norms[k] * weight.abs())
            .sum();
        let (gain, noise) =
            (self.violation(j) * self.norms[j], 1024.0 * ROUNDING_UNIT * self.size() * terms);
        if gain <= noise + distance * curvature {
            return None;
        }
        self.advance(&direction, distance, Some(position));
        self.push(j, sign * distance, DEPENDENT).ok().map(|()| j)
    }

    /// The position of each sign-constrained coefficient heading for zero, and its step to zero.
    fn crossings(&self, direction: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let crosses = move |&k: &usize| self.keeps_sign(k) && direction[k] * self.signs[k] < 0.0;
        (0..direction.len()).filter(crosses).map(move |k| (k, -self.values[k] / direction[k]))
    }

    fn keeps_sign(&self, position: usize) -> bool {
        self.costs.is_nonnegative || self.costs.l1[self.support[position]] > 0.0
    }

    /// The coefficients after a step, with those that would pass zero stopped there.
    fn stepped(&self, direction: &[f64], step: f64) -> Vec<f64> {
        let value = |k: usize| {
            Some(self.values[k] + step * direction[k])
                .filter(|value| !self.keeps_sign(k) || value * self.signs[k] > 0.0)
        };
        (0..direction.len()).map(|k| value(k).unwrap_or(0.0)).collect()
    }

    /// Takes a step, and removes from the support the coefficients that it stops at zero.
    fn advance(&mut self, direction: &[f64], step: f64, reached: Option<usize>) {
        self.values = self.stepped(direction, step);
        for k in (0..direction.len()).rev() {
            if reached == Some(k)
                || (self.values[k] == 0.0
                    && self.keeps_sign(k)
                    && direction[k] * self.signs[k] <= 0.0)
            {
                self.hessian.remove(k, self.support.remove(k));
                self.values.remove(k);
                self.signs.remove(k);
            }
        }
    }

    fn residual_of(&self, values: &[f64]) -> Vec<f64> {
        let mut residual = self.root.targets.column(self.target).to_vec();
        columns!(self).add_to(&mut residual, -1.0, &self.support, values);
        residual
    }

    fn objective(&self, values: &[f64], residual: &[f64]) -> f64 {
        let penalty = |(&j, value): (&usize, &f64)| {
            self.costs.l1[j] * value.abs() + self.costs.l2[j] * value * value / 2.0
        };
        self.engine.isa.dot(residual, residual) / 2.0
            + self.support.iter().zip(values).map(penalty).sum::<f64>()
    }

    /// The negative gradient on the support, and its largest entry relative to the column's length.
    fn descent(&self) -> (Vec<f64>, f64) {
        let (mut descent, mut largest) =
            (columns!(self).products(&self.support, &self.residual), 0.0_f64);
        for (k, &j) in self.support.iter().enumerate() {
            descent[k] -= self.costs.l1[j] * self.signs[k] + self.costs.l2[j] * self.values[k];
            largest = largest.max(descent[k].abs() / columns!(self).length(j));
        }
        (descent, largest)
    }

    /// Minimises over the support by Newton's method. Columns may leave, but none enters.
    fn minimise_on_support(&mut self) -> Result<()> {
        /// A second full step only refines the first, so a few are enough.
        const FULL_STEPS: usize = 6;
        let mut full_steps = 0;
        loop {
            self.residual = self.residual_of(&self.values);
            let (mut direction, largest) = self.descent();
            if full_steps == FULL_STEPS
                || (full_steps > 0 && largest <= 4.0 * ROUNDING_UNIT * self.size())
            {
                return Ok(());
            }
            self.hessian
                .solve(columns!(self), &self.support, &mut direction)
                .ok_or_else(|| not_converged(full_steps))?;
            let crossings: Vec<(usize, f64)> =
                self.crossings(&direction).filter(|&(_, distance)| distance <= 1.0).collect();
            match crossings.iter().min_by(|a, b| a.1.total_cmp(&b.1)) {
                None => {
                    self.advance(&direction, 1.0, None);
                    full_steps += 1;
                }
                Some(&(position, distance)) => {
                    let long_step = (distance > 0.0 && crossings.len() > 4)
                        .then(|| self.long_step(&direction, distance));
                    self.advance(
                        &direction,
                        long_step.flatten().unwrap_or(distance),
                        Some(position),
                    );
                    full_steps = 0;
                }
            }
        }
    }

    /// A step past the first zero crossing that still lowers the objective, to drop many columns.
    fn long_step(&self, direction: &[f64], first_crossing: f64) -> Option<f64> {
        let now = self.objective(&self.values, &self.residual);
        let steps = (0..6).map(|halvings| 0.25_f64.powi(halvings));
        steps.take_while(|&step| step > first_crossing).find(|&step| {
            let values = self.stepped(direction, step);
            self.objective(&values, &self.residual_of(&values)) < now
        })
    }

    /// The largest violation of the optimality conditions, in the units of the target.
    fn kkt_violation(&self) -> f64 {
        let mut is_open = vec![true; self.norms.len()];
        self.support.iter().for_each(|&j| is_open[j] = false);
        (0..is_open.len())
            .filter(|&j| is_open[j])
            .map(|j| self.violation(j))
            .fold(self.descent().1, f64::max)
    }

    fn verify(&self, steps: usize) -> Result<()> {
        let is_finite = self.values.iter().all(|value| value.is_finite());
        if is_finite && self.kkt_violation() <= 1e-10 * self.size() {
            Ok(())
        } else {
            Err(not_converged(steps))
        }
    }

    /// The current fit with its `error` unset, and the scale that the slopes' error is relative to.
    pub fn estimate(&self) -> (Shrunk, f64) {
        let mut coefficients = vec![0.0; self.norms.len()];
        self.support.iter().zip(&self.values).for_each(|(&j, &value)| coefficients[j] = value);
        let (mut estimate, error_scales) = self.root.moments.estimate(self.target, coefficients);
        estimate.rss =
            self.root.floors[self.target] + self.engine.isa.dot(&self.residual, &self.residual);
        let nonzero = self.values.iter().filter(|&&value| value != 0.0).count();
        (
            Shrunk { estimate, dof: self.root.free_intercepts() + nonzero as f64 },
            error_scales.slopes,
        )
    }

    /// The most that a rival, a column within `disturbance` of entering the fit, would magnify that
    /// disturbance: its squared length over the squared length of its part outside the support.
    fn magnification_by_rivals(&mut self, disturbance: f64) -> f64 {
        const MOST_RIVALS: usize = 16;
        let is_close = |&j: &usize| {
            self.norms[j] > 0.0
                && self.entering_correlation(j) > self.costs.l1[j] - disturbance * self.norms[j]
                && !self.support.contains(&j)
        };
        let rivals: Vec<usize> = (0..self.norms.len()).filter(is_close).take(MOST_RIVALS).collect();
        let magnification =
            |j: usize| match self.hessian.push(columns!(self), &self.support, j, f64::INFINITY) {
                Err(Dependent { curvature, .. }) => columns!(self).length(j).powi(2) / curvature,
                Ok(()) => {
                    self.hessian.remove(self.support.len(), j);
                    0.0
                }
            };
        // Exact copies tie, and any choice among them is an optimum.
        rivals
            .into_iter()
            .map(magnification)
            .filter(|&magnification| magnification < DEPENDENT.powi(-2))
            .fold(0.0, f64::max)
    }

    /// The current fit, with its condition number and the error due to `kkt_violation` and to rounding.
    pub fn assessed(&mut self) -> Shrunk {
        let (Shrunk { mut estimate, dof }, error_scale) = self.estimate();
        let (columns, support) = (columns!(self), &self.support);
        let lengths: Vec<f64> = support.iter().map(|&j| columns.length(j)).collect();
        let [inverse, largest] = self.hessian.extremes(columns, support, &lengths);
        let disturbance =
            (self.kkt_violation() + self.root.noise * self.size()) * (lengths.len() as f64).sqrt();
        let magnification = inverse.max(self.magnification_by_rivals(disturbance));
        estimate.error = ratio(2.0 * magnification * disturbance, error_scale);
        estimate.condition_number = Some((inverse * largest).sqrt().max(1.0));
        Shrunk { estimate, dof }
    }
}
