//! Climbs the evidence with L-BFGS.

use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use linreg_core::{Error, Result, norm};

use super::marginal::{Marginal, Points};
use crate::kernel::Kernel;

/// No logarithm of a parameter moves further than this from its start, which keeps the search
/// finite where the evidence only levels off.
const REACH: f64 = 25.0;

/// Keeps the covariance factorable while a tuned noise goes to zero.
const JITTER: f64 = 1e-10;

/// A gradient this small, times √N, leaves a gain in log evidence of about its square.
const FLAT: f64 = 1e-4;

/// A run ends after this many steps that each gain less than `LEAST_GAIN` in log evidence.
const PATIENCE: usize = 15;
const LEAST_GAIN: f64 = 1e-6;

/// The most that may be left where rounding stops the climb.
const NEARLY_FLAT: f64 = 3e-2;

/// A fit within this much log evidence of pure noise has found nothing.
const NO_SIGNAL: f64 = 0.1;

pub(super) fn maximise<K: Kernel>(
    points: &Points,
    kernel: &K,
    tunes_kernel: bool,
    noise_variance: Option<f64>,
    most_steps: usize,
) -> Result<Marginal<K>> {
    let from = |kernel: &K| climb(points, kernel, tunes_kernel, noise_variance, most_steps);
    let mut best = from(kernel)?;
    // A start of the wrong size is on a plateau, where the gradient vanishes too.
    if tunes_kernel
        && points.mean_square() > 0.0
        && best.log_evidence < points.log_evidence_of_noise() + NO_SIGNAL
    {
        let second =
            fitting_start(points, kernel, noise_variance).and_then(|kernel| from(&kernel).ok());
        best = second
            .filter(|second| second.log_evidence > best.log_evidence + NO_SIGNAL)
            .unwrap_or(best);
    }
    if noise_variance.is_none() {
        // The jitter has acted as noise, so it counts as such.
        let jitter = JITTER * points.mean_variance(&best.kernel).0;
        if jitter > (1e-2 * best.noise_variance).max(1e-4 * points.mean_square())
            && points.mean_square() > 0.0
        {
            return Err(Error::Unsuitable {
                argument: "the kernel",
                problem: "is too large beside the targets to tune the noise; centre x, or give Noise::precision",
            });
        }
        best.noise_variance += jitter;
    }
    Ok(best)
}

/// The kernel with its amplitudes at the size of the targets, and its other parameters at
/// whichever power of ten gives the highest evidence.
fn fitting_start<K: Kernel>(points: &Points, kernel: &K, noise_variance: Option<f64>) -> Option<K> {
    const DECADES: i32 = 8;
    // Amplitudes are the parameters that k(x, x) depends on.
    let (variance, gradient) = points.mean_variance(kernel);
    let growth = (points.mean_square() / variance).powf(variance / gradient.iter().sum::<f64>());
    let candidate = |decade: i32| {
        let scale = |(parameter, derivative): (f64, &f64)| {
            parameter * if *derivative == 0.0 { 10_f64.powi(decade) } else { growth }
        };
        let kernel = kernel.with_parameters(
            &kernel.parameters().into_iter().zip(&gradient).map(scale).collect::<Vec<_>>(),
        );
        let marginal = Marginal::new(points, kernel, first_noise(points, noise_variance), JITTER)?;
        Some((marginal.log_evidence, marginal.kernel))
    };
    let decades = if gradient.contains(&0.0) { DECADES } else { 0 };
    (-decades..=decades)
        .filter_map(candidate)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, kernel)| kernel)
}

/// The noise variance to start from.
fn first_noise(points: &Points, given: Option<f64>) -> f64 {
    given.unwrap_or(if points.mean_square() > 0.0 { 0.1 * points.mean_square() } else { 1.0 })
}

fn climb<K: Kernel>(
    points: &Points,
    kernel: &K,
    tunes_kernel: bool,
    noise_variance: Option<f64>,
    most_steps: usize,
) -> Result<Marginal<K>> {
    let singular = Error::Unsuitable {
        argument: "the kernel",
        problem: "gives a covariance that is not numerically positive definite; allow more noise",
    };
    let first_noise = first_noise(points, noise_variance);
    let start = [kernel.parameters(), vec![first_noise]].concat();
    let free = if tunes_kernel { 0 } else { kernel.count() }
        ..kernel.count() + usize::from(noise_variance.is_none());
    let jitter = if noise_variance.is_none() { JITTER } else { 0.0 };
    if free.is_empty() {
        return Marginal::new(points, kernel.clone(), first_noise, jitter).ok_or(singular);
    }

    let climb = Climb {
        points,
        kernel,
        start,
        free,
        jitter,
        most_steps,
        progress: RefCell::new(Progress { steps: 0, gained_at: 0, last: None, best: None }),
    };
    let mut from = vec![0.0; climb.free.len()];
    // A line search can fail on a kink or on rounding, and a fresh start often gets further.
    loop {
        let started_at = climb.progress.borrow().steps;
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), 10);
        // However it ends, the gradient at the best point says whether that was a maximum.
        let _ = Executor::new(&climb, solver).configure(|state| state.param(from.clone())).run();
        let mut progress = climb.progress.borrow_mut();
        let Some((best, marginal)) = progress.best.take() else {
            return Err(if most_steps == 0 { not_converged(0) } else { singular });
        };
        let is_stuck = progress.gained_at <= started_at;
        if best.slope <= FLAT || (is_stuck && best.slope <= NEARLY_FLAT) {
            return Ok(marginal);
        }
        if is_stuck || progress.steps >= most_steps {
            return Err(not_converged(progress.steps));
        }
        progress.gained_at = progress.steps;
        from.clone_from(&best.position);
        (progress.last, progress.best) = (Some(best.clone()), Some((best, marginal)));
    }
}

fn not_converged(steps: usize) -> Error {
    Error::NotConverged {
        what: "tuning the Gaussian process",
        steps,
        advice: "start from other parameters, or raise max_steps",
    }
}

struct Climb<'a, K> {
    points: &'a Points,
    kernel: &'a K,
    /// The kernel's parameters and then the noise variance, of which `free` are tuned.
    start: Vec<f64>,
    free: std::ops::Range<usize>,
    jitter: f64,
    most_steps: usize,
    progress: RefCell<Progress<K>>,
}

struct Progress<K> {
    steps: usize,
    /// The step of the last real gain, or of the last fresh start.
    gained_at: usize,
    last: Option<Visit>,
    best: Option<(Visit, Marginal<K>)>,
}

#[derive(Clone)]
struct Visit {
    position: Vec<f64>,
    /// Minus the log evidence for each row, so that the first step has a sensible length.
    cost: f64,
    gradient: Vec<f64>,
    /// The length of the log evidence's gradient, over √N.
    slope: f64,
}

impl<K: Kernel> Climb<'_, K> {
    /// An error ends the run.
    fn visit(&self, position: &[f64]) -> std::result::Result<Visit, argmin::core::Error> {
        let mut progress = self.progress.borrow_mut();
        if let Some(last) = progress.last.as_ref().filter(|last| last.position == position) {
            return Ok(last.clone());
        }
        if progress.steps >= self.most_steps.min(progress.gained_at + PATIENCE)
            || progress.best.as_ref().is_some_and(|(best, _)| best.slope <= FLAT)
        {
            return Err(argmin::core::Error::msg("finished"));
        }
        progress.steps += 1;
        let squashed: Vec<f64> = position.iter().map(|along| (along / REACH).tanh()).collect();
        let mut parameters = self.start.clone();
        parameters[self.free.clone()]
            .iter_mut()
            .zip(&squashed)
            .for_each(|(parameter, squashed)| *parameter *= (REACH * squashed).exp());
        let (count, size) = (self.kernel.count(), self.points.len() as f64);
        let Some(marginal) = Marginal::new(
            self.points,
            self.kernel.with_parameters(&parameters[..count]),
            parameters[count],
            self.jitter,
        ) else {
            // Far uphill, so that the line search turns back.
            let (best, _) =
                progress.best.as_ref().ok_or_else(|| argmin::core::Error::msg("singular"))?;
            let gradient =
                position.iter().zip(&best.position).map(|(here, there)| here - there).collect();
            return Ok(Visit {
                position: position.to_vec(),
                cost: best.cost + 1e3,
                gradient,
                slope: f64::INFINITY,
            });
        };
        let derivatives = marginal.gradient(self.points);
        let gradient: Vec<f64> = derivatives[self.free.clone()]
            .iter()
            .zip(&squashed)
            .map(|(derivative, squashed)| -derivative * (1.0 - squashed * squashed) / size)
            .collect();
        let visit = Visit {
            position: position.to_vec(),
            cost: -marginal.log_evidence / size,
            slope: norm(&gradient) * size.sqrt(),
            gradient,
        };
        let gain = progress
            .best
            .as_ref()
            .map_or(f64::INFINITY, |(best, _)| (best.cost - visit.cost) * size);
        if gain > LEAST_GAIN {
            progress.gained_at = progress.steps;
        }
        if gain > 0.0 {
            progress.best = Some((visit.clone(), marginal));
        }
        Ok(progress.last.insert(visit).clone())
    }
}

impl<K: Kernel> CostFunction for &Climb<'_, K> {
    type Param = Vec<f64>;
    type Output = f64;
    fn cost(&self, position: &Vec<f64>) -> std::result::Result<f64, argmin::core::Error> {
        Ok(self.visit(position)?.cost)
    }
}

impl<K: Kernel> Gradient for &Climb<'_, K> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;
    fn gradient(&self, position: &Vec<f64>) -> std::result::Result<Vec<f64>, argmin::core::Error> {
        Ok(self.visit(position)?.gradient)
    }
}
