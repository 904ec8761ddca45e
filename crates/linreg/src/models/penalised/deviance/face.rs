//! The Newton step of an active-set method, on a Hessian that may be out of date.
//!
//! Once the signs of the nonzero coefficients are fixed, the objective is smooth. Those columns and
//! signs are a face. Columns that violate the optimality conditions join it before a step, and
//! those that reach zero leave it on the way.

use linreg_engine::dense::Engine;
use linreg_engine::num::DEPENDENT;

use super::design::HessianRoot;
use crate::quadratic::{Dependent, Hessian, PenalisedColumns};

/// What the optimality conditions say of one column.
#[derive(Clone, Copy)]
pub(super) struct Pull {
    pub column: usize,
    pub value: f64,
    /// The sign that the coefficient must keep, or zero if it has no L1 cost.
    pub sign: f64,
    /// The negative gradient of the objective, while the coefficient has that sign.
    pub force: f64,
    /// The force that rounding alone could give.
    pub noise: f64,
}

impl Pull {
    /// Whether the column belongs to the face whatever its force.
    pub fn is_active(&self) -> bool {
        self.value != 0.0 || self.sign == 0.0
    }

    /// How far a `force` would move the coefficient in a direction that is open to it.
    pub fn urge(&self, force: f64) -> f64 {
        if self.is_active() { force.abs() } else { force * self.sign }
    }
}

/// The columns that a step may move, with the factored Hessian on them.
#[derive(Clone)]
pub(super) struct Face {
    pub support: Vec<usize>,
    hessian: Hessian,
    /// The `l2` costs that are in the factor.
    pub l2: Vec<f64>,
}

/// A step on a face.
pub(super) struct Step {
    /// The column and the new value of each coefficient that moves.
    pub ends: Vec<(usize, f64)>,
    /// The product of the step with the forces, which is about its squared length in the Hessian.
    pub energy: f64,
    /// Whether every column that should move did so, and none was stopped at zero.
    pub is_whole: bool,
    /// Whether only rounding is left to push the coefficients.
    pub is_noise: bool,
}

/// The `PenalisedColumns` of a face. A macro borrows by field, so the Hessian stays mutable.
macro_rules! columns {
    ($face:expr, $root:expr, $engine:expr) => {
        PenalisedColumns { a: &$root.rows, norms: &$root.norms, l2: &$face.l2, engine: $engine }
    };
}

impl Face {
    pub fn empty(l2: &[f64]) -> Self {
        Self { support: Vec::new(), hessian: Hessian::Triangle(Vec::new()), l2: l2.to_vec() }
    }

    /// The Newton step for `pulls`, which hold every active column and then the violators, worst
    /// first. `None` if the Hessian is numerically singular.
    pub fn step(&mut self, pulls: &[Pull], root: &HessianRoot, engine: &Engine) -> Option<Step> {
        let (mut members, mut is_whole) = self.admit(pulls, root, engine);
        let mut forces = Vec::from_iter(members.iter().map(|pull| pull.force));
        let (mut ends, mut energy) = (Vec::new(), 0.0);
        loop {
            let is_noise = members.iter().zip(&forces).all(|(pull, own)| own.abs() <= pull.noise);
            let mut direction = forces.clone();
            match is_noise {
                true => direction.fill(0.0),
                false => self.hessian.solve(
                    columns!(self, root, engine),
                    &self.support,
                    &mut direction,
                )?,
            }
            let distance = |k: usize| match direction[k] * members[k].sign < 0.0 {
                true => -members[k].value / direction[k],
                false => f64::INFINITY,
            };
            let distances = Vec::from_iter((0..members.len()).map(distance));
            let share = distances.iter().copied().fold(1.0, f64::min);
            energy += share * engine.isa.dot(&direction, &forces);
            members.iter_mut().zip(&direction).for_each(|(pull, own)| pull.value += share * own);
            if share == 1.0 {
                let is_noise = is_noise && energy == 0.0 && ends.is_empty();
                ends.extend(members.iter().map(|pull| (pull.column, pull.value)));
                return energy.is_finite().then_some(Step { ends, energy, is_whole, is_noise });
            }
            // Along a Newton step, every force falls in proportion.
            forces.iter_mut().for_each(|force| *force *= 1.0 - share);
            for k in (0..distances.len()).rev().filter(|&k| distances[k] <= share) {
                let Pull { column, value, .. } = members.remove(k);
                ends.extend((share > 0.0 || value != 0.0).then_some((column, 0.0)));
                forces.remove(k);
                self.remove(k);
            }
            is_whole = false;
        }
    }

    /// Makes the face hold the active columns and the worst violators. Returns the pull of each
    /// member, and whether no column that should enter was left out.
    fn admit(&mut self, pulls: &[Pull], root: &HessianRoot, engine: &Engine) -> (Vec<Pull>, bool) {
        let active = pulls.partition_point(Pull::is_active);
        let admitted = &pulls[..pulls.len().min(active + 8 + active / 2)];
        let mut is_whole = admitted.len() == pulls.len();
        let mut outside = Vec::from_iter(admitted.iter().copied().map(Some));
        let mut members = Vec::with_capacity(admitted.len());
        for k in (0..self.support.len()).rev() {
            match admitted[..active].binary_search_by_key(&self.support[k], |pull| pull.column) {
                Ok(place) => members.extend(outside[place].take()),
                Err(_) => self.remove(k),
            }
        }
        members.reverse();

        let is_crowded = admitted.len() > Hessian::most_in_a_triangle(root.rows.nrows())
            && matches!(self.hessian, Hessian::Triangle(_));
        if admitted.len() > 2 * members.len() || is_crowded {
            let support = Vec::from_iter(admitted.iter().map(|pull| pull.column));
            if let Some(hessian) =
                Hessian::if_well_conditioned(columns!(self, root, engine), &support)
            {
                (self.support, self.hessian) = (support, hessian);
                return (admitted.to_vec(), is_whole);
            }
        }
        let outside = Vec::from_iter(outside.into_iter().flatten());
        let entrants = Vec::from_iter(outside.iter().map(|pull| pull.column));
        let clear = self.hessian.extend(columns!(self, root, engine), &self.support, &entrants);
        self.support.extend(&entrants[..clear]);
        members.extend(&outside[..clear]);
        for &pull in &outside[clear..] {
            if let Err(Dependent { weights, .. }) = self.push(pull.column, root, engine) {
                // The columns that explain this one may already account for its force.
                let (mut force, mut noise, mut length) =
                    (pull.force, pull.noise, root.norms[pull.column]);
                for (member, weight) in members.iter().zip(weights) {
                    force -= weight * member.force;
                    noise += weight.abs() * member.noise;
                    length += weight.abs() * root.norms[member.column];
                }
                if pull.urge(force) <= noise {
                    continue;
                }
                // A trace of curvature lets the step run on until one of those columns reaches zero.
                self.l2[pull.column] += (4.0 * DEPENDENT * length).powi(2);
                if self.push(pull.column, root, engine).is_err() {
                    is_whole = false;
                    continue;
                }
            }
            members.push(pull);
        }
        (members, is_whole)
    }

    /// Adds a column, unless it depends on the others.
    pub fn push(&mut self, j: usize, root: &HessianRoot, engine: &Engine) -> Result<(), Dependent> {
        self.hessian.push(columns!(self, root, engine), &self.support, j, DEPENDENT)?;
        self.support.push(j);
        Ok(())
    }

    fn remove(&mut self, position: usize) {
        self.hessian.remove(position, self.support.remove(position));
    }

    /// The largest eigenvalue of the inverse Hessian of coefficients that are multiplied by their
    /// columns' `deviations`, and the condition number of the penalised, weighted columns.
    pub fn conditioning(
        &mut self,
        deviations: &[f64],
        root: &HessianRoot,
        engine: &Engine,
    ) -> [f64; 2] {
        if self.support.is_empty() {
            return [0.0, 1.0];
        }
        let columns = columns!(self, root, engine);
        let lengths = Vec::from_iter(self.support.iter().map(|&j| deviations[j]));
        let [inverse, largest] = self.hessian.extremes(columns, &self.support, &lengths);
        let damping = self.hessian.damping(columns, &self.support);
        [inverse * damping, (inverse * largest).sqrt().max(1.0)]
    }

    /// The trace of the hat matrix.
    pub fn total_leverage(&mut self, root: &HessianRoot, engine: &Engine) -> f64 {
        let columns = columns!(self, root, engine);
        self.hessian.total_leverage(columns, &self.support, root.data_rows).unwrap_or(f64::NAN)
    }
}
