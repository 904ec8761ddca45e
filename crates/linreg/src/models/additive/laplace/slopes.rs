//! The gradient of the criterion, and an approximation to its Hessian.
//!
//! At fixed working weights, the derivatives are those of the Gaussian problem. But a setting also moves
//! each linear predictor η, and so each weight w. That adds Σ h·w′·dη to the gradient, where h is a row's
//! leverage over its weight. Penalised quasi-likelihood is biased because it leaves this term out.

use linreg_core::{Matrix, Result, dot};

use super::super::derivatives::Derivatives;
use super::super::images::RowImage;
use super::super::problem::Problem;
use super::super::search::{LONGEST_STEP, Optimum};
use super::super::summaries::Summariser;
use super::curvature::Curvature;
use super::evidence::Evidence;
use super::{Laplace, Setting};

/// The step of a central difference, in ln θ or in standard errors of another parameter.
const DIFFERENCE: f64 = 2e-3;

/// What the rows add to the gradient by way of their weights.
struct Drift {
    /// h·w′ for each row, which is the derivative of the log-determinant in its linear predictor.
    of_rows: Vec<f64>,
    /// Σ h·w′·dη, along each column of the flat inverse root and then each parameter of the prior.
    sums: Vec<f64>,
}

impl Laplace<'_> {
    /// The derivatives in each entry of a [step](Setting).
    pub fn derivatives(&self, evidence: &Evidence) -> Result<Derivatives> {
        let Evidence { setting, mode, expected, .. } = evidence;
        let weight_slopes = self.weight_slopes(evidence);
        let informing = expected.as_ref().unwrap_or(&mode.problem);
        let mut working = differentiated(informing, setting)?;
        let mut drift = self.drift(informing, &working, |row, spread| spread * weight_slopes[row]);
        let gaussian_gradient = working.derivatives.gradient.clone();
        if expected.is_some() {
            // The mode responds to the setting by the observed information.
            working = differentiated(&mode.problem, setting)?;
            drift = self.drift(&mode.problem, &working, |row, _| drift.of_rows[row]);
        }

        let Optimum { point, derivatives: Derivatives { parameters, hessian, .. }, .. } = working;
        let (shrunk, flat) = (informing.equations.shrunk, informing.equations.flat());
        let twice_precision = 2.0 * self.squares_unit().size() / evidence.dispersion;
        let of_tilt = |direction: &[f64]| {
            let pairs = setting.tilt.iter().zip(&direction[shrunk..]);
            twice_precision * pairs.map(|(tilt, entry)| tilt * entry).sum::<f64>()
        };
        let (along_flat, along_prior) = drift.sums.split_at(flat);
        let corrections = Vec::from_iter(
            parameters.iter().zip(along_prior).map(|(own, sum)| sum - of_tilt(&own.response)),
        );
        let root = &point.flat_inverse_root;
        let flat_slopes =
            Vec::from_iter(root.columns().zip(along_flat).map(|(axis, sum)| sum - of_tilt(axis)));
        // A unit step of entry j of the tilt moves the solution by the flat inverse root times column j.
        let moves = Matrix::from_fn(flat, setting.tilt.len(), |k, j| {
            -root[(shrunk + j, k)] * setting.tilt_units[j]
        });

        let of_prior = gaussian_gradient.iter().zip(&corrections).map(|(own, more)| own + more);
        let mut gradient =
            Vec::from_iter(of_prior.chain(moves.columns().map(|own| dot(own, &flat_slopes))));
        let (count, tilts) = (parameters.len(), parameters.len()..gradient.len());
        gradient.extend(self.family.estimates_theta().then_some(0.0));
        let hessian = Matrix::from_fn(gradient.len(), gradient.len(), |i, j| {
            if tilts.contains(&i) && tilts.contains(&j) {
                twice_precision * dot(moves.column(i - count), moves.column(j - count))
            } else if i >= count || j >= count {
                f64::from(i == j)
            } else if i == j && parameters[i].is_variance {
                // Near a variance of zero, every term of the gradient is in proportion to it.
                hessian[(i, j)] + corrections[i] / (1.0 + parameters[i].dof.max(0.0))
            } else {
                hessian[(i, j)]
            }
        });
        let mut derivatives = Derivatives { parameters, gradient, hessian };
        self.take_differences(evidence, &mut derivatives)?;
        Ok(derivatives)
    }

    /// The derivative w′ of each row's working weight in its linear predictor.
    fn weight_slopes(&self, evidence: &Evidence) -> Vec<f64> {
        let loss = self.informing_loss(evidence.setting.family);
        let runs = self.predicted(&evidence.mode.solved.iterate.linear).map(|run| {
            let step = |linear: f64| 1e-5 * if self.is_unitless() { 1.0 } else { linear.abs() };
            let [below, above] = [-1.0, 1.0].map(|sign| {
                let moved = run.predictions.iter().map(|&linear| linear + sign * step(linear));
                run.losses_at(&loss, &Vec::from_iter(moved)).curvatures
            });
            let slope = |i: usize| {
                run.weights[i] * (above[i] - below[i]) / (2.0 * step(run.predictions[i]))
            };
            Vec::from_iter(
                (0..below.len()).map(slope).map(|own| if own.is_nan() { 0.0 } else { own }),
            )
        });
        runs.concat()
    }

    /// Sums each row's response to the setting, times `of_row` of its index and its h.
    fn drift(
        &self,
        problem: &Problem,
        working: &Optimum,
        of_row: impl Fn(usize, f64) -> f64 + Sync,
    ) -> Drift {
        const RUN: usize = 1 << 14;
        let (sums, equations) = (&problem.sums, &problem.equations);
        let levels = sums.levels.as_ref().map(|own| own.roots.clone());
        let residual = problem.refine(&working.point).residual.iter().map(|own| own.hi).collect();
        let uncertainty = Summariser::of_responses(problem, working, self.structure)
            .uncertainty(levels, residual);
        let sample = problem.sample(self.structure);
        let integrated = if self.is_restricted() { equations.size() } else { equations.shrunk };
        let spread_unit = uncertainty.noise.powi(2) * sums.moments.root_unit().squared();

        let width = uncertainty.root.nrows() - equations.shrunk;
        let mut drift = Drift { of_rows: Vec::new(), sums: vec![0.0; width] };
        for first in (0..self.dataset.nrows()).step_by(RUN) {
            let rows = self.dataset.slice(first..self.dataset.nrows().min(first + RUN));
            let of_image = |row: usize, RowImage { shared, own }: RowImage| {
                let of_levels: f64 = own.iter().map(|(.., image)| dot(image, image)).sum();
                let spread = dot(&shared[..integrated], &shared[..integrated]) + of_levels;
                (of_row(first + row, spread / spread_unit), shared[equations.shrunk..].to_vec())
            };
            for (own, responses) in uncertainty.map_images(self.structure, &sample, &rows, of_image)
            {
                drift.of_rows.push(own);
                drift.sums.iter_mut().zip(responses).for_each(|(sum, entry)| *sum += own * entry);
            }
        }
        for (k, sum) in drift.sums.iter_mut().enumerate() {
            *sum = *sum * self.linear_unit()
                / if k < equations.flat() { uncertainty.noise } else { 1.0 };
        }
        drift
    }

    /// Whether the working weights are the loss's own curvature. If they are not, the working problem
    /// only approximates how the mode moves.
    pub fn has_exact_responses(&self) -> bool {
        Curvature::of(self.family) != Curvature::Indefinite
    }

    /// Finds by central differences the derivatives in θ, and any slopes that are only approximate.
    fn take_differences(&self, evidence: &Evidence, derivatives: &mut Derivatives) -> Result<()> {
        let Derivatives { parameters, gradient, hessian } = derivatives;
        let (backend, count) = (&self.options.engine.backend, gradient.len());
        let on_both_sides = |k: usize, reach: f64| -> Result<[f64; 2]> {
            let value = |step: f64| {
                let steps = Vec::from_iter((0..count).map(|j| if j == k { step } else { 0.0 }));
                let setting = evidence.setting.moved(parameters, &steps, backend)?;
                self.evidence_near(&evidence.mode, setting).map(|own| own.value)
            };
            Ok([value(-reach)?, value(reach)?])
        };
        let theta = parameters.len() + evidence.setting.tilt.len();
        // A difference cannot resolve the slope of a parameter that hardly matters.
        for k in (0..theta).filter(|&k| !self.has_exact_responses() && hessian[(k, k)].abs() > 1e-3)
        {
            let reach = DIFFERENCE / hessian[(k, k)].abs().sqrt().max(1.0);
            if let Ok([below, above]) = on_both_sides(k, reach) {
                gradient[k] = (above - below) / (2.0 * reach);
            }
        }
        if theta < count && evidence.setting.family.theta().is_some_and(f64::is_finite) {
            let [below, above] = on_both_sides(theta, DIFFERENCE)?;
            let slope = (above - below) / (2.0 * DIFFERENCE);
            let curvature = (above + below - 2.0 * evidence.value) / DIFFERENCE.powi(2);
            // On the way to an infinite θ the criterion is linear in 1/θ, and Newton's method would crawl.
            let is_running_off = (curvature + slope).abs() < -0.05 * slope;
            gradient[theta] = slope;
            hessian[(theta, theta)] =
                if is_running_off { -slope / LONGEST_STEP } else { curvature };
        }
        Ok(())
    }
}

/// A working problem's solution at a setting, with the derivatives that fixed weights would give.
pub(super) fn differentiated(problem: &Problem, setting: &Setting) -> Result<Optimum> {
    let point = setting.point(problem)?;
    let derivatives = Derivatives::at(&point, &problem.equations);
    Ok(Optimum { point, derivatives, undetermined: Vec::new() })
}
