//! Newton's method on the criterion, with an exact gradient and a secant correction to the Hessian.

use linreg_core::{Error, Result, dot};

use super::super::derivatives::Derivatives;
use super::super::search::Step;
use super::Laplace;
use super::evidence::{Evidence, exact_fit};
use super::mode::Solved;
use super::secant::Secant;
use super::start::Start;

const MOST_STEPS: usize = 200;

/// The setting of greatest evidence.
pub(super) struct Summit {
    pub evidence: Evidence,
    pub derivatives: Derivatives,
    /// The step that the search would have taken next.
    pub next_steps: Vec<f64>,
    /// The components of which the data say nothing, since flat columns span them.
    pub undetermined: Vec<usize>,
}

impl Laplace<'_> {
    /// The maximum of the evidence. It is `None` only under REML, if that rises for ever.
    pub fn summit(&self) -> Result<Option<Summit>> {
        /// The search has converged if the gain that it cannot find is below this.
        const UNRESOLVED: f64 = 1e-6;
        let Start { setting, mode, undetermined } = self.start()?;
        let mut evidence = self.evidence_near(&mode, setting)?;
        drop(mode);
        let mut derivatives = self.derivatives(&evidence)?;
        let mut secant = Secant::new(derivatives.gradient.len());
        let mut expected_before = f64::INFINITY;
        for count in 0..MOST_STEPS {
            if self.is_restricted() && self.has_run_off(&evidence) {
                return Ok(None);
            }
            let corrected = secant.corrected(&derivatives.hessian);
            let approximate = std::mem::replace(&mut derivatives.hessian, corrected);
            let Step { steps, is_escaping } =
                Step::from(&derivatives, &self.options.engine.backend)?;
            derivatives.hessian = approximate;

            let expected = -dot(&steps, &derivatives.gradient);
            let is_crawling = expected < evidence.slack && expected > expected_before / 2.0;
            let is_negligible = (expected < 1e-12 || is_crawling) && !is_escaping;
            expected_before = expected;
            let found = if is_negligible {
                None
            } else {
                self.line_search(&evidence, &derivatives, &steps)
            };
            match found {
                Some((taken, lower)) => {
                    evidence = self.with_infinite_theta(lower);
                    let after = self.derivatives(&evidence)?;
                    secant.learn(&derivatives, &taken, &after);
                    derivatives = after;
                }
                None if !is_negligible && secant.forget() => expected_before = f64::INFINITY,
                None if expected < UNRESOLVED.max(16.0 * evidence.slack) => {
                    return Ok(Some(Summit {
                        evidence,
                        derivatives,
                        next_steps: steps,
                        undetermined,
                    }));
                }
                None => return Err(self.failure(&evidence, count)),
            }
        }
        Err(self.failure(&evidence, MOST_STEPS))
    }

    /// The error of a search that has ended at `evidence`, which is no maximum.
    fn failure(&self, evidence: &Evidence, steps: usize) -> Error {
        let deviance = self.deviance(&self.family.loss(), &evidence.mode.solved.iterate.linear);
        if self.family.estimates_dispersion() && deviance < 1e-8 * self.null.scaled_deviance {
            return exact_fit();
        }
        let advice =
            "a variance may be running to infinity, so simplify the terms or give their strengths";
        Error::NotConverged { what: "the search for the strengths", steps, advice }
    }

    /// The first point along `steps` that is lower, or that is the whole step and within the slack. It
    /// comes with the steps that lead to it.
    fn line_search(
        &self,
        from: &Evidence,
        derivatives: &Derivatives,
        steps: &[f64],
    ) -> Option<(Vec<f64>, Evidence)> {
        const MOST_TRIALS: i32 = 10;
        let expected = -dot(steps, &derivatives.gradient);
        let (trials, allowance) =
            if expected < from.slack { (1, from.slack) } else { (MOST_TRIALS, 0.0) };
        (0..trials).find_map(|trial| {
            let steps = Vec::from_iter(steps.iter().map(|step| step * 0.4_f64.powi(trial)));
            let backend = &self.options.engine.backend;
            let setting = from.setting.moved(&derivatives.parameters, &steps, backend).ok()?;
            let to = self.evidence_near(&from.mode, setting).ok()?;
            (to.value < from.value + allowance).then_some((steps, to))
        })
    }

    /// The evidence of Poisson counts, if an estimated θ has grown so large that they fit no worse.
    fn with_infinite_theta(&self, evidence: Evidence) -> Evidence {
        let is_large = |theta: f64| theta.is_finite() && theta > 1e3 * (1.0 + self.null.mean);
        if !self.family.estimates_theta() || !evidence.setting.family.theta().is_some_and(is_large)
        {
            return evidence;
        }
        let mut setting = evidence.setting.clone();
        setting.family = self.family.at_theta(f64::INFINITY);
        match self.evidence_near(&evidence.mode, setting) {
            Ok(poisson) if poisson.value <= evidence.value + evidence.slack => poisson,
            _ => evidence,
        }
    }

    /// Whether the rows have all but ceased to inform some flat column. Once smooths separate the rows,
    /// the volume of the flat coefficients that fit grows without bound as the strengths fall.
    fn has_run_off(&self, evidence: &Evidence) -> bool {
        /// The standard error, on the scale of the link, of a flat column with a mean square of 1.
        const LARGEST_ERROR: f64 = 30.0;
        /// Light weights also give large errors, but with no linear predictor as far out as this.
        const EXTREME: f64 = 5.0;
        let moments = &self.reference.sums.moments;
        let log_weight = moments.weight.hi.ln() + 2.0 * moments.root_unit().ln();
        let log_variance = |pivot: &f64| evidence.dispersion.ln() - pivot - log_weight;
        let is_lost = |pivot: &f64| log_variance(pivot) > 2.0 * LARGEST_ERROR.ln();
        let Solved { point, iterate, .. } = &evidence.mode.solved;
        self.is_unitless()
            && point.log_flat_pivots.iter().any(is_lost)
            && iterate.linear.iter().any(|linear| linear.abs() > EXTREME)
    }
}
