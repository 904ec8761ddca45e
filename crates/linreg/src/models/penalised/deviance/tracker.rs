//! Follows the minimum as λ falls.
//!
//! Neighbouring values of λ descend side by side, so that one pass over the rows serves them all.
//! They share one Hessian, which is made again once it has wasted as much work as that costs.

use std::collections::VecDeque;

use linreg_core::{Error, Result};

use super::descent::{Descent, Minimum, Need, Setting};
use super::design::{Design, Evaluation};

/// What the minimum at one λ is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A start for the next λ.
    Waypoint,
    /// Predictions of held-out rows.
    Trial,
    /// One fit of a path.
    Path,
    /// A fit of its own.
    Fit,
}

impl Purpose {
    /// The relative length of the step at which a descent ends.
    fn tolerance(self) -> f64 {
        match self {
            Self::Waypoint => 1e-2,
            Self::Trial => 1e-6,
            Self::Path => 1e-8,
            Self::Fit => 1e-13,
        }
    }
}

pub(super) struct Tracker<'a> {
    setting: Setting<'a>,
    pub design: Box<dyn Design + 'a>,
    /// The descent that ended last.
    pub last: Descent<'a>,
    /// Whether each fit that is kept needs the trace of its hat matrix, and so its own Hessian.
    wants_leverage: bool,
    /// The evaluations that a fresh Hessian would have saved.
    waste: f64,
}

/// A descent that is under way.
struct Running<'a> {
    descent: Descent<'a>,
    purpose: Purpose,
}

/// No descent takes more rounds than this at the front of the queue.
const MOST_ROUNDS: usize = 1000;

fn not_converged(steps: usize) -> Error {
    let advice = "raise λ, or use the default link if a mean may reach the end of its range";
    Error::NotConverged { what: "the proximal Newton method", steps, advice }
}

impl<'a> Tracker<'a> {
    /// Starts from the `null` model, and fits the columns that have no penalty.
    pub fn new(
        setting: Setting<'a>,
        design: Box<dyn Design + 'a>,
        null: Evaluation,
        wants_leverage: bool,
    ) -> Result<Self> {
        let last = Descent::new(setting, &*design, (f64::INFINITY, 0.0), null, None);
        let mut tracker = Self { setting, design, last, wants_leverage: false, waste: 0.0 };
        tracker.design.linearise(&tracker.last.at.coefficients, &tracker.last.costs.term_rows)?;
        tracker.follow(&[(f64::INFINITY, Purpose::Fit)], |_| ())?;
        Ok(Self { wants_leverage, ..tracker })
    }

    /// Hands `keep` the minimum at each of the `stops`, but for waypoints. Their λ must not rise.
    pub fn follow(
        &mut self,
        stops: &[(f64, Purpose)],
        mut keep: impl FnMut(Minimum),
    ) -> Result<()> {
        /// More descents than this would start too far from their minima.
        const ENTRANTS_PER_ROUND: usize = 4;
        let has_terms = self.setting.shrinkage.has_terms();
        let batch = if has_terms || self.wants_leverage { 1 } else { self.design.batch() };
        let (mut queue, mut next, mut rounds) = (VecDeque::<Running<'a>>::new(), 0, 0);
        while next < stops.len() || !queue.is_empty() {
            for _ in 0..ENTRANTS_PER_ROUND {
                let before = queue.back().map_or(&self.last, |own| &own.descent);
                let Some(&(lambda, purpose)) = stops.get(next) else { break };
                let is_near = lambda > 0.7 * before.costs.lambda && !before.is_retreating();
                if queue.len() == batch || !(queue.is_empty() || is_near) {
                    break;
                }
                let (goal, face) = ((lambda, purpose.tolerance()), before.face_for(lambda));
                let descent =
                    Descent::new(self.setting, &*self.design, goal, before.at.clone(), face);
                queue.push_back(Running { descent, purpose });
                next += 1;
                // A term's penalty is part of the Hessian's root.
                if has_terms {
                    self.renew_hessian(&mut queue, 0)?;
                }
            }
            rounds += 1;
            if rounds > MOST_ROUNDS {
                return Err(not_converged(MOST_ROUNDS));
            }
            if self.round(&mut queue, &mut keep)? {
                rounds = 0;
            }
        }
        Ok(())
    }

    /// Gives each descent one evaluation, and retires those at the front that have ended. Returns
    /// whether there were any.
    fn round(
        &mut self,
        queue: &mut VecDeque<Running<'a>>,
        keep: &mut impl FnMut(Minimum),
    ) -> Result<bool> {
        /// After so many steps on one Hessian, the first descent gets its own.
        const PATIENCE: usize = 30;
        let first = &queue[0].descent;
        if !first.is_fresh && (first.is_retreating() || first.age > PATIENCE) {
            self.renew_hessian(queue, 0)?;
        } else if !first.is_fresh && self.waste > self.design.cost_of_hessian(first.active()) {
            self.renew_hessian(queue, queue.len() * 3 / 4)?;
        }

        let (mut places, mut points, mut has_retired) = (Vec::new(), Vec::new(), false);
        let mut place = 0;
        while let Some(Running { descent, purpose }) = queue.get_mut(place) {
            let is_kept = matches!(purpose, Purpose::Path | Purpose::Fit);
            let needs_own = self.wants_leverage && is_kept && !descent.is_fresh;
            match descent.propose(&mut *self.design) {
                Some(Need::Evaluation(point)) => {
                    self.waste += wasted_share(descent.rate);
                    places.push(place);
                    points.push(point);
                }
                _ if place > 0 => {}
                Some(Need::Nothing) if !needs_own => {
                    queue.pop_front().into_iter().for_each(|ended| self.retire(ended, keep));
                    has_retired = true;
                    continue;
                }
                _ if descent.is_fresh => return Err(not_converged(descent.age)),
                _ => return self.renew_hessian(queue, 0).map(|()| has_retired),
            }
            place += 1;
        }
        if let Some(&first) = places.first() {
            let evaluations = self.design.evaluate(points, &queue[first].descent.at.watched)?;
            for (place, evaluation) in places.into_iter().zip(evaluations) {
                queue[place].descent.receive(evaluation);
            }
        }
        Ok(has_retired)
    }

    fn retire(
        &mut self,
        Running { mut descent, purpose }: Running<'a>,
        keep: &mut impl FnMut(Minimum),
    ) {
        let design = &mut *self.design;
        match purpose {
            Purpose::Waypoint => {}
            Purpose::Trial => keep(descent.minimum()),
            _ if self.wants_leverage => {
                keep(Minimum { dof: descent.total_leverage(design), ..descent.assessed(design) })
            }
            _ => keep(descent.assessed(design)),
        }
        self.last = descent;
    }

    /// Makes the Hessian at the point of the descent in this `place`.
    fn renew_hessian(&mut self, queue: &mut VecDeque<Running<'a>>, place: usize) -> Result<()> {
        let Descent { at, costs, .. } = &queue[place].descent;
        self.design.linearise(&at.coefficients, &costs.term_rows)?;
        queue
            .iter_mut()
            .enumerate()
            .for_each(|(own, running)| running.descent.restart(own == place));
        self.waste = 0.0;
        Ok(())
    }
}

/// The share of an evaluation that is lost if steps shrink at this `rate`, and not a hundredfold.
fn wasted_share(rate: f64) -> f64 {
    if rate > 0.0 { (1.0 + rate.log10() / 2.0).clamp(0.0, 1.0) } else { 0.0 }
}
