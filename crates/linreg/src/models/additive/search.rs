//! Newton's method on the strengths. A variance that runs to zero is an answer, and is set to zero.

use linreg_core::{Error, Matrix, Result, dot};
use linreg_engine::dense::Backend;

use super::criterion::{Equations, Factored};
use super::derivatives::{Derivatives, Parameter};
use super::prior::Component;
use super::valleys;
use crate::quadratic::left_singular;

const MOST_STEPS: usize = 200;
const MOST_RESTARTS: usize = 8;

/// With more coefficients than this, derivatives are too costly to take only to confirm the end.
pub(super) const COSTLY: usize = 500;

/// The longest step in the logarithm of a variance.
pub(super) const LONGEST_STEP: f64 = 4.0;

/// A variance that buys fewer degrees of freedom than this is not lowered any further.
const LEAST_DOF: f64 = 1e-8;

/// The prior of greatest evidence.
pub(super) struct Optimum {
    pub point: Factored,
    pub derivatives: Derivatives,
    /// The components of which the data say nothing, since flat columns span them.
    pub undetermined: Vec<usize>,
}

pub(super) const ADVICE: &str =
    "rescale the columns, or leave out a term that nearly repeats another";

/// The error of equations that cannot be factored.
pub(super) fn no_digits() -> Error {
    Error::NoDigits { method: "this model", advice: ADVICE }
}

pub(super) fn maximise(equations: &Equations, start: Vec<Component>) -> Result<Optimum> {
    with_zeros(lowest_valley(equations, start)?, equations)
}

/// The best optimum that can be found, in which no variance has yet been set to zero.
pub(super) fn lowest_valley(equations: &Equations, start: Vec<Component>) -> Result<Optimum> {
    let mut best = descend(equations, equations.factor(start).ok_or_else(no_digits)?)?;
    for _ in 0..MOST_RESTARTS {
        let Some(valley) = valleys::beyond(&best, equations)? else { break };
        match descend(equations, valley) {
            Ok(other) if other.point.value < best.point.value - best.point.slack - 1e-6 => {
                best = Optimum { undetermined: best.undetermined, ..other };
            }
            _ => break,
        }
    }
    Ok(best)
}

/// The nearest optimum to a `point`.
fn descend(equations: &Equations, mut point: Factored) -> Result<Optimum> {
    let mut derivatives = Derivatives::at(&point, equations);
    let has_no_effect = |component: &usize| {
        let mut own =
            derivatives.parameters.iter().filter(|own| own.component == *component).peekable();
        own.peek().is_some() && own.all(|own| own.dof.abs() < LEAST_DOF)
    };
    let undetermined = Vec::from_iter((0..point.components.len()).filter(has_no_effect));

    let mut expected_before = f64::INFINITY;
    for steps in 0.. {
        if steps == MOST_STEPS {
            return Err(Error::NotConverged {
                what: "the search for the strengths",
                steps,
                advice: ADVICE,
            });
        }
        let Step { steps, is_escaping } = Step::from(&derivatives, &equations.engine.backend)?;
        let expected = -dot(&steps, &derivatives.gradient);
        // With an estimated Hessian, the last tiny gains can come at a crawl.
        let is_crawling = expected < 1e-7 && expected > expected_before / 2.0;
        let is_negligible = expected < 1e-11 || expected < point.slack / 16.0 || is_crawling;
        expected_before = expected;
        let next = if is_negligible && !is_escaping {
            None
        } else {
            line_search(equations, &point, &derivatives, &steps)?
        };
        let Some(next) = next else { break };
        if equations.size() > COSTLY && steps.iter().all(|step| step.abs() < 1e-3) {
            // The next step would be far smaller still, and the derivatives have hardly changed.
            point = next;
            break;
        }
        (derivatives, point) = (Derivatives::at(&next, equations), next);
    }
    Ok(Optimum { point, derivatives, undetermined })
}

/// A step of −∞ for each variance that buys next to nothing, and none for the other parameters.
pub(super) fn steps_to_zero(parameters: &[Parameter]) -> Vec<f64> {
    let is_zero = |own: &Parameter| own.is_variance && own.dof < 100.0 * LEAST_DOF;
    parameters.iter().map(|own| if is_zero(own) { f64::NEG_INFINITY } else { 0.0 }).collect()
}

/// Sets each variance that buys next to nothing to zero.
fn with_zeros(optimum: Optimum, equations: &Equations) -> Result<Optimum> {
    let Optimum { mut point, derivatives, undetermined } = optimum;
    let steps = steps_to_zero(&derivatives.parameters);
    if steps.contains(&f64::NEG_INFINITY)
        && let Some(settled) = equations.factor(moved(&point, &derivatives, &steps, equations)?)
    {
        // The derivatives stay those of the point before, which differs by less than they can show.
        point = settled;
    }
    Ok(Optimum { point, derivatives, undetermined })
}

pub(super) struct Step {
    pub steps: Vec<f64>,
    /// Whether a variance is so small that the criterion is flat there, and yet should be larger.
    pub is_escaping: bool,
}

impl Step {
    /// Newton's step, with the Hessian's eigenvalues made positive. Near a variance of zero the
    /// criterion is exponential in its logarithm, and Newton's method would only crawl, so such a
    /// variance takes the longest step. The gradient may go on past the parameters of the prior.
    pub fn from(
        Derivatives { parameters, gradient, hessian }: &Derivatives,
        backend: &Backend,
    ) -> Result<Self> {
        let fixed_step = |k: usize| {
            let (own, slope, curvature) = (parameters.get(k)?, gradient[k], hessian[(k, k)]);
            match own.dof {
                _ if !own.is_variance => (curvature == 0.0).then_some(0.0),
                // Newton's method in the variance itself would step to zero or below.
                ..0.5 if slope > 0.0 && curvature < 2.0 * slope => {
                    Some(if own.dof < LEAST_DOF { 0.0 } else { -LONGEST_STEP })
                }
                dof @ ..1e-3
                    if dof > 1e-3 * LEAST_DOF && slope < -0.01 * dof && curvature < 0.9 * slope =>
                {
                    Some(LONGEST_STEP)
                }
                ..LEAST_DOF => Some(0.0),
                _ => None,
            }
        };
        let fixed = Vec::from_iter((0..gradient.len()).map(fixed_step));
        let free = Vec::from_iter((0..gradient.len()).filter(|&k| fixed[k].is_none()));
        let scales =
            Vec::from_iter(free.iter().map(|&k| {
                (hessian[(k, k)].abs() + 0.1 * gradient[k].abs() + 1e-12).sqrt().recip()
            }));
        let scaled = Matrix::from_fn(free.len(), free.len(), |i, j| {
            hessian[(free[i], free[j])] * scales[i] * scales[j]
        });
        let slopes =
            Vec::from_iter(free.iter().zip(&scales).map(|(&k, scale)| gradient[k] * scale));
        let (axes, curvatures) = left_singular(&scaled, backend)?;

        let mut steps = Vec::from_iter(fixed.iter().map(|own| own.unwrap_or(0.0)));
        for (axis, curvature) in axes.columns().zip(curvatures) {
            let reach = axis
                .iter()
                .zip(&scales)
                .fold(0.0, |most, (entry, scale)| (entry * scale).abs().max(most));
            let along = (-dot(axis, &slopes) / curvature.max(1e-9))
                .clamp(-LONGEST_STEP / reach, LONGEST_STEP / reach);
            free.iter()
                .zip(axis)
                .zip(&scales)
                .for_each(|((&k, entry), scale)| steps[k] += along * entry * scale);
        }
        Ok(Self { steps, is_escaping: fixed.contains(&Some(LONGEST_STEP)) })
    }
}

/// The first point along `steps` that is lower, or that is the whole step and within rounding.
fn line_search(
    equations: &Equations,
    from: &Factored,
    derivatives: &Derivatives,
    steps: &[f64],
) -> Result<Option<Factored>> {
    const MOST_TRIALS: i32 = 12;
    let expected = -dot(steps, &derivatives.gradient);
    for trial in 0..MOST_TRIALS {
        let steps = Vec::from_iter(steps.iter().map(|step| step * 0.4_f64.powi(trial)));
        let Some(to) = equations.factor(moved(from, derivatives, &steps, equations)?) else {
            continue;
        };
        if to.value < from.value
            || (trial == 0 && expected < from.slack && to.value < from.value + from.slack)
        {
            return Ok(Some(to));
        }
    }
    Ok(None)
}

pub(super) fn moved(
    from: &Factored,
    derivatives: &Derivatives,
    mut steps: &[f64],
    equations: &Equations,
) -> Result<Vec<Component>> {
    let mut components = from.components.clone();
    for own in derivatives.parameters.chunk_by(|a, b| a.component == b.component) {
        let shape = &mut components[own[0].component].shape;
        *shape = shape
            .moved(steps.split_off(..own.len()).unwrap_or_default(), &equations.engine.backend)?;
    }
    Ok(components)
}
