//! Penalised IRLS: the coefficients that minimise the deviance plus the penalty, at one setting.

use linreg_core::{Error, Result, dot};
use linreg_engine::num::ratio;
use linreg_engine::pass::{Reweighting, StoredRows};
use linreg_engine::solve::Estimate;

use super::super::criterion::Factored;
use super::super::problem::Problem;
use super::super::sums::Sums;
use super::super::uncertainty::Uncertainty;
use super::{Laplace, Setting};
use crate::optimize::Loss;
use crate::optimize::working::reweighting;

const ADVICE: &str = "a mean may be reaching the end of its range, so try the default link";

/// How closely a mode is found.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// The last step changes no linear predictor by more than this share.
    pub tolerance: f64,
    pub most_steps: usize,
}

impl Effort {
    pub const ROUGH: Self = Self { tolerance: 1e-3, most_steps: 100 };
    /// The log-determinant belongs to the weights before the last step, so it is only this good.
    pub const FULL: Self = Self { tolerance: 1e-9, most_steps: 100 };
}

/// Some coefficients, as all that the objective needs of them. Each field is linear in them.
pub(super) struct Iterate {
    /// The linear predictor of each row, with its offset.
    pub linear: Vec<f64>,
    /// The shrunk coefficients, in coordinates where the penalty is their sum of squares.
    pub whitened: Vec<f64>,
    /// The inner product of the flat coefficients and the tilt.
    pub tilted: f64,
}

/// The solution of a working problem.
pub(super) struct Solved {
    pub point: Factored,
    pub estimate: Estimate,
    pub iterate: Iterate,
}

pub(super) struct Mode {
    /// The working problem of the last step.
    pub problem: Problem,
    pub solved: Solved,
    /// The largest relative change of a linear predictor in that step.
    pub last_step: f64,
}

impl Iterate {
    fn towards(&self, end: &Self, share: f64) -> Self {
        let blend = |from: &[f64], to: &[f64]| {
            Vec::from_iter(from.iter().zip(to).map(|(from, to)| from + share * (to - from)))
        };
        Self {
            linear: blend(&self.linear, &end.linear),
            whitened: blend(&self.whitened, &end.whitened),
            tilted: self.tilted + share * (end.tilted - self.tilted),
        }
    }
}

impl Laplace<'_> {
    /// The Gaussian problem whose solution is a Newton step on `loss` from the `linear` predictors.
    pub fn working_problem(&self, loss: &dyn Loss, linear: &[f64]) -> Result<Problem> {
        let (engine, scale) = (&self.options.engine, self.typical_scale());
        let runs = self.predicted(linear).map(|run| {
            let Reweighting { mut factors, mut steps } =
                reweighting(loss, &run.targets, run.predictions, scale, engine.isa);
            for (i, offset) in self.offsets[run.first..][..steps.len()].iter().enumerate() {
                steps[i] += run.predictions[i] - offset;
                factors[i] *= run.weights[i];
            }
            [steps, factors]
        });
        let stored = StoredRows::of_runs(&self.dataset, runs);
        let mut rows = stored.targets.iter().zip(&stored.weights);
        if let Some(index) = rows.position(|(target, weight)| !(target * weight).is_finite()) {
            return Err(Error::Overflow { what: "the working weight of row", index });
        }
        let working = self.dataset.with_other_target(stored.observed());
        let sums = Sums::of_usable(&working, self.elimination.as_ref(), self.options, |rows| {
            self.reference.sums.summary.reweighted(rows, engine)
        })?;
        let mut problem = self.reference.reweighted(sums, self.structure);
        // The working squares are never used. A floor as large as they can be keeps their pivot positive.
        let moments = &problem.sums.moments;
        problem.equations.least_squares = moments.weight.hi + moments.squares[moments.target(0)];
        problem.equations.known_variance = Some(1.0 / self.squares_unit());
        Ok(problem)
    }

    pub fn solve(&self, problem: &Problem, setting: &Setting) -> Result<Solved> {
        let point = setting.point(problem)?;
        let mut refined = problem.refine(&point);
        let of_levels = Uncertainty {
            levels: problem.sums.levels.as_ref().map(|own| own.roots.clone()),
            effect_roots: problem.effect_roots(&setting.components, self.structure),
            residual: refined.residual.iter().map(|own| own.hi).collect(),
            ..Uncertainty::default()
        };
        let (estimate, sample) = problem.estimate(&refined, &of_levels, self.structure);
        let linear = estimate.form(&sample).predict(&self.dataset)?;
        refined.whitened.extend(of_levels.whitened_effects(self.structure));
        let tilted = setting.tilt.iter().zip(&refined.flat).map(|(tilt, flat)| tilt * flat).sum();
        Ok(Solved {
            point,
            estimate,
            iterate: Iterate { linear, whitened: refined.whitened, tilted },
        })
    }

    /// The deviance at some `linear` predictors, which is not finite if a mean is out of range.
    pub fn deviance(&self, loss: &dyn Loss, linear: &[f64]) -> f64 {
        2.0 * self.predicted(linear).loss_totals(loss)[0]
    }

    pub fn penalty(&self, iterate: &Iterate) -> f64 {
        dot(&iterate.whitened, &iterate.whitened) * self.squares_unit()
    }

    /// What the mode minimises.
    pub fn objective(&self, loss: &dyn Loss, iterate: &Iterate) -> f64 {
        let of_tilt = 2.0 * iterate.tilted * self.squares_unit();
        self.deviance(loss, &iterate.linear) + self.penalty(iterate) + of_tilt
    }

    /// The largest relative change between two lists of linear predictors.
    pub fn distance(&self, from: &[f64], to: &[f64]) -> f64 {
        let change = |(from, to): (&f64, &f64)| ratio((to - from).abs(), self.scale_of(*from));
        from.iter().zip(to).map(change).fold(0.0, f64::max)
    }

    /// The mode at a `setting`, from the mode of one nearby. The first step needs no pass over the rows.
    pub fn mode_near(&self, near: &Mode, setting: &Setting, effort: Effort) -> Result<Mode> {
        self.mode(self.solve(&near.problem, setting)?.iterate, setting, effort)
    }

    pub fn mode(&self, mut iterate: Iterate, setting: &Setting, effort: Effort) -> Result<Mode> {
        /// Steps below this length that no longer shrink are rounding error.
        const ROUNDING: f64 = 1e-6;
        const MOST_HALVINGS: i32 = 50;
        let failure = |steps| Error::NotConverged { what: "penalised IRLS", steps, advice: ADVICE };
        let (loss, of_steps) = (setting.family.loss(), setting.family.newton_loss());
        let (mut objective, mut step_before) = (self.objective(&loss, &iterate), f64::INFINITY);
        if !objective.is_finite() {
            return Err(failure(0));
        }
        for steps in 0..effort.most_steps {
            let problem = self.working_problem(&of_steps, &iterate.linear)?;
            let solved = self.solve(&problem, setting)?;
            let step = self.distance(&iterate.linear, &solved.iterate.linear);
            if step <= effort.tolerance || (step < ROUNDING && step > 0.95 * step_before) {
                return Ok(Mode { problem, solved, last_step: step });
            }
            let mut shorter = (0..MOST_HALVINGS).map(|halvings| {
                let next = iterate.towards(&solved.iterate, 0.5_f64.powi(halvings));
                (self.objective(&loss, &next), next)
            });
            let highest = objective + 1e-12 * objective.abs();
            (objective, iterate) = shorter
                .find(|(own, _)| own.is_finite() && (*own <= highest || step < ROUNDING))
                .ok_or_else(|| failure(steps))?;
            step_before = step;
        }
        Err(failure(effort.most_steps))
    }
}
