//! The proximal Newton method at one λ. It proposes points, and is told their evaluations.

use linreg_core::{ROUNDING_UNIT, dot};
use linreg_engine::dense::Engine;
use linreg_engine::num::ratio;

use super::anderson::Anderson;
use super::design::{Design, Evaluation};
use super::face::{Face, Pull, Step};
use super::shrinkage::{Costs, Shrinkage};

/// What every descent on one target shares.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub shrinkage: &'a Shrinkage,
    pub engine: &'a Engine,
    /// A change in the linear predictor that matters, whatever the coefficients are.
    pub scale: f64,
}

pub(super) struct Descent<'a> {
    setting: Setting<'a>,
    pub costs: Costs,
    /// The relative length of the step at which the descent ends.
    tolerance: f64,
    /// The best point so far.
    pub at: Evaluation,
    face: Face,
    history: Anderson,
    /// The point to evaluate next, if the last one was too far.
    retreat: Option<Vec<f64>>,
    /// The last step from `at`, and its relative length.
    step: Option<Step>,
    length: f64,
    /// The length of the last step over that of the one before, or zero if there was none.
    pub rate: f64,
    /// The number of points that were proposed since the Hessian was made.
    pub age: usize,
    /// Whether the Hessian was made at `at`.
    pub is_fresh: bool,
}

/// What a descent needs next.
pub(super) enum Need {
    Evaluation(Vec<f64>),
    Hessian,
    Nothing,
}

/// The minimum at one λ.
pub(super) struct Minimum {
    pub coefficients: Vec<f64>,
    /// The mean half deviance.
    pub loss: f64,
    /// A bound on the relative error of the standardised coefficients, or NaN if none was wanted.
    pub error: f64,
    pub condition_number: f64,
    pub dof: f64,
}

impl Setting<'_> {
    /// The gradient that rounding alone could give a column of unit deviation.
    pub fn noise(&self, at: &Evaluation) -> f64 {
        let terms = self.terms(at).sum::<f64>() + self.scale;
        ROUNDING_UNIT * (16.0 * at.totals.steepness + 4.0 * at.totals.curvature * terms)
    }

    /// The size of each watched column's part of the predictions.
    fn terms(&self, at: &Evaluation) -> impl Iterator<Item = f64> {
        at.watched.iter().map(|&j| at.coefficients[j].abs() * self.shrinkage.deviations[j])
    }

    /// What lengths are relative to: the largest standardised slope, or else the `scale`.
    fn size(&self, at: &Evaluation) -> f64 {
        let of_intercept = usize::from(at.watched.first() == Some(&0));
        self.terms(at).skip(of_intercept).fold(self.scale, f64::max)
    }
}

impl<'a> Descent<'a> {
    /// A descent from `at`, on the `face` of an earlier one if there was one.
    pub fn new(
        setting: Setting<'a>,
        design: &dyn Design,
        (lambda, tolerance): (f64, f64),
        mut at: Evaluation,
        face: Option<Face>,
    ) -> Self {
        let costs = setting.shrinkage.at(lambda);
        design.watch(&mut at, &costs.l1);
        Self {
            face: face.unwrap_or_else(|| Face::empty(&costs.l2)),
            setting,
            costs,
            tolerance,
            at,
            history: Anderson::default(),
            retreat: None,
            step: None,
            length: f64::INFINITY,
            rate: 0.0,
            age: 0,
            is_fresh: false,
        }
    }

    /// The face for a descent at the next λ, unless its L2 costs are far from that one's.
    pub fn face_for(&self, lambda: f64) -> Option<Face> {
        let is_near = lambda >= self.costs.lambda / 4.0 && self.costs.lambda.is_finite();
        is_near.then(|| self.face.clone())
    }

    pub fn active(&self) -> usize {
        self.face.support.len()
    }

    /// Forgets all that came from the old Hessian.
    pub fn restart(&mut self, is_fresh: bool) {
        (self.face, self.history) = (Face::empty(&self.costs.l2), Anderson::default());
        (self.retreat, self.length, self.rate) = (None, f64::INFINITY, 0.0);
        (self.age, self.is_fresh) = (0, is_fresh);
    }

    pub fn is_retreating(&self) -> bool {
        self.retreat.is_some()
    }

    /// The next thing to do, or `None` if no step can be found.
    pub fn propose(&mut self, design: &mut dyn Design) -> Option<Need> {
        /// A short step proves little if the Hessian overstates a curvature by more than this.
        const MOST_STALENESS: f64 = 100.0;
        self.age += 1;
        if let Some(point) = self.retreat.take() {
            return Some(Need::Evaluation(point));
        }
        let (before, mut pulls) = (self.length, self.pulls(0.0));
        let mut has_ended = self.take_step(&pulls, design)?;
        if has_ended {
            design.watch(&mut self.at, &self.costs.l1);
            let all = self.pulls(0.0);
            if all.len() > pulls.len() {
                pulls = all;
                has_ended = self.take_step(&pulls, design)?;
            }
        }
        self.rate = self.length / before;
        Some(match has_ended {
            true if self.staleness() > MOST_STALENESS => Need::Hessian,
            true => Need::Nothing,
            false => Need::Evaluation(self.accelerated(&pulls)?),
        })
    }

    /// Moves to a proposed point, unless the objective is higher there.
    pub fn receive(&mut self, to: Evaluation) {
        let objective =
            |at: &Evaluation| at.totals.loss + self.costs.value(&at.coefficients, &at.watched);
        let (now, then) = (objective(&self.at), objective(&to));
        let rounding =
            1e-12 * now.abs() + self.setting.noise(&self.at) * self.setting.size(&self.at);
        if then <= now + rounding && (to.totals.steepness + to.totals.curvature).is_finite() {
            (self.at, self.is_fresh) = (to, false);
            return;
        }
        let pairs = self.at.coefficients.iter().zip(&to.coefficients);
        self.retreat = Some(pairs.map(|(from, to)| from + (to - from) / 4.0).collect());
        self.history = Anderson::default();
    }

    /// The pulls of the active columns in order, and then of the violators, worst first. A column
    /// counts as a violator if it is within `margin` times its deviation of being one.
    fn pulls(&self, margin: f64) -> Vec<Pull> {
        let (Self { at, costs, .. }, deviations) = (self, &self.setting.shrinkage.deviations);
        let (noise, of_terms) = (self.setting.noise(at), costs.of_terms(&at.coefficients));
        let term_sizes = costs.term_sizes(&at.coefficients);
        let pull = |&j: &usize| {
            let (value, row) = (at.coefficients[j], costs.term_rows.column(j));
            let smooth = at.gradient[j] + costs.l2[j] * value + dot(row, &of_terms);
            let sign = match value {
                _ if costs.l1[j] == 0.0 => 0.0,
                0.0 => -smooth.signum(),
                _ => value.signum(),
            };
            let of_terms: f64 =
                row.iter().zip(&term_sizes).map(|(own, size)| own.abs() * size).sum();
            let noise = noise * deviations[j] + 4.0 * ROUNDING_UNIT * of_terms;
            Pull { column: j, value, sign, force: -smooth - sign * costs.l1[j], noise }
        };
        let (mut active, mut violators): (Vec<Pull>, Vec<Pull>) =
            at.watched.iter().map(pull).partition(Pull::is_active);
        let violation =
            |pull: &Pull| (pull.urge(pull.force) - pull.noise) / deviations[pull.column];
        violators.retain(|pull| violation(pull) > -margin);
        // Drop the low bits so that the first of nearly tied columns enters, whatever the units.
        violators.sort_by_key(|pull| std::cmp::Reverse((violation(pull) + margin).to_bits() >> 28));
        active.append(&mut violators);
        active
    }

    /// Finds the plain Newton step, and returns whether it is short enough to be the last.
    fn take_step(&mut self, pulls: &[Pull], design: &mut dyn Design) -> Option<bool> {
        let columns = Vec::from_iter(pulls.iter().map(|pull| pull.column));
        let before = self.face.support.clone();
        let step = self.face.step(pulls, design.root(&columns), self.setting.engine)?;
        if self.face.support != before {
            self.history = Anderson::default();
        }
        // A strong L2 cost makes a slope small, so its change counts for more.
        let change = |&(j, end): &(usize, f64)| {
            let deviation = self.setting.shrinkage.deviations[j];
            let of_penalty = ratio(self.costs.l2[j], self.at.totals.curvature * deviation);
            (end - self.at.coefficients[j]).abs() * deviation.max(of_penalty.min(1e8 * deviation))
        };
        self.length =
            step.ends.iter().map(change).fold(0.0, f64::max) / self.setting.size(&self.at);
        let has_ended = step.is_noise || (step.is_whole && self.length <= self.tolerance);
        self.step = Some(step);
        Some(has_ended)
    }

    /// Where the last step ends.
    fn end(&self) -> Vec<f64> {
        let mut end = self.at.coefficients.clone();
        self.step.iter().flat_map(|step| &step.ends).for_each(|&(j, value)| end[j] = value);
        end
    }

    /// The end of the last step, corrected by the earlier ones if that keeps it downhill on its face.
    fn accelerated(&mut self, pulls: &[Pull]) -> Option<Vec<f64>> {
        let (start, end) = (&self.at.coefficients, self.end());
        let (support, deviations) = (&self.face.support, &self.setting.shrinkage.deviations);
        if self.step.as_ref()?.ends.len() > support.len() {
            return Some(end);
        }
        let step = support.iter().map(|&j| (end[j] - start[j]) * deviations[j]).collect();
        let ends = support.iter().map(|&j| end[j]).collect();
        let values = self.history.extrapolate(step, ends, self.setting.engine.isa);
        let mut point = end.clone();
        support.iter().zip(values).for_each(|(&j, value)| point[j] = value);
        let gain: f64 =
            pulls.iter().map(|pull| pull.force * (point[pull.column] - pull.value)).sum();
        let keeps_signs = pulls.iter().all(|pull| pull.sign * point[pull.column] >= 0.0);
        Some(if gain > 0.0 && keeps_signs { point } else { end })
    }

    /// The largest factor by which the face's Hessian may overstate the objective's curvature.
    pub fn staleness(&self) -> f64 {
        if self.is_fresh {
            return 1.0;
        }
        let penalised = self.face.support.iter().filter(|&&j| self.costs.l2[j] > 0.0);
        let of_l2 = penalised.map(|&j| self.face.l2[j] / self.costs.l2[j]);
        of_l2.fold(self.at.totals.staleness.max(1.0), f64::max)
    }

    /// The minimum of a descent that needs nothing more, with no measure of its accuracy.
    pub fn minimum(&self) -> Minimum {
        let (at, coefficients) = (&self.at, self.end());
        let change = |&j: &usize| at.gradient[j] * (coefficients[j] - at.coefficients[j]);
        let counts = |&&j: &&usize| coefficients[j] != 0.0 || (j == 0 && self.costs.l1[0] == 0.0);
        Minimum {
            loss: (at.totals.loss + at.watched.iter().map(change).sum::<f64>()).max(0.0),
            dof: at.watched.iter().filter(counts).count() as f64,
            coefficients,
            error: f64::NAN,
            condition_number: f64::NAN,
        }
    }

    /// The trace of the hat matrix, which is right only if the Hessian is fresh.
    pub fn total_leverage(&mut self, design: &mut dyn Design) -> f64 {
        self.face.total_leverage(design.root(&[]), self.setting.engine)
    }

    /// The [`minimum`](Self::minimum), with its error due to stopping and to rounding.
    pub fn assessed(&self, design: &mut dyn Design) -> Minimum {
        const MOST_RIVALS: usize = 16;
        /// This allows for the last step itself, and for a rough eigenvalue.
        const SAFETY: f64 = 8.0;
        let Setting { shrinkage: Shrinkage { deviations, .. }, engine, .. } = self.setting;
        let energy = self.step.as_ref().map_or(0.0, |step| step.energy.abs());
        let (staleness, noise) = (self.staleness(), self.setting.noise(&self.at));

        // A rival is a column so close to entering that the remaining error could bring it in.
        let margin = 2.0 * (staleness * (energy * self.at.totals.curvature).sqrt() + noise);
        let (pulls, mut face) = (self.pulls(margin), self.face.clone());
        let is_rival =
            |pull: &&Pull| !pull.is_active() && !self.face.support.contains(&pull.column);
        for pull in pulls.iter().filter(is_rival).take(MOST_RIVALS) {
            // Exact copies tie, and any choice among them is an optimum.
            _ = face.push(pull.column, design.root(&[pull.column]), engine);
        }
        let [inverse, condition_number] = face.conditioning(deviations, design.root(&[]), engine);
        let of_rivals = if face.support.len() > self.active() { margin } else { 0.0 };
        let noises = pulls.iter().map(|pull| pull.noise / deviations[pull.column]);
        let of_rounding = linreg_core::norm(&Vec::from_iter(noises));
        let error = (energy * inverse).sqrt() + (of_rounding + of_rivals) * inverse;
        let error = ratio(SAFETY * staleness * error, self.setting.size(&self.at));
        Minimum { error: error.min(1.0), condition_number, ..self.minimum() }
    }
}
