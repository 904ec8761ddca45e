//! Turns the summit into a fit. Errors, tests and bands are those of the working rows there, under the
//! expected information.

use std::f64::consts::TAU;

use linreg_core::{Matrix, Result};
use linreg_engine::num::ratio;
use linreg_engine::solve::{Estimate, Sample};

use super::super::criterion::Pearson;
use super::super::problem::Problem;
use super::super::search::{Optimum, steps_to_zero};
use super::super::structure::Structure;
use super::super::{AdditiveFit, solution};
use super::Laplace;
use super::evidence::Evidence;
use super::search::Summit;
use super::slopes::differentiated;
use crate::family::{Family, NullModel};
use crate::fit::{Options, Predictor, Provenance, Shared};
use crate::optimize::RowLosses;

/// The last working problem, and all in which the fit differs from the Gaussian fit of that problem.
pub(super) struct Conclusion {
    problem: Problem,
    optimum: Optimum,
    options: Options,
    /// The rows under their own weights.
    sample: Sample,
    /// The deviance and the null deviance, in the scaled unit of the squares.
    deviance: f64,
    null_deviance: f64,
    /// The relative error of the slopes that comes from stopping.
    stopping_error: f64,
    log_likelihood: f64,
    log_evidence: f64,
    notes: Vec<String>,
}

impl Laplace<'_> {
    pub fn conclude(&self, summit: Summit, notes: Vec<String>) -> Result<Conclusion> {
        let stopping_error = self.stopping_error(&summit)?;
        let Summit { evidence, derivatives, undetermined, .. } = summit;
        let Evidence { setting, mode, dispersion, given_flat, value, .. } = evidence;
        let (family, linear) = (setting.family, &mode.solved.iterate.linear);
        let mut problem = self.working_problem(&family.scoring_loss(), linear)?;
        problem.equations.known_variance = Some(dispersion / self.squares_unit());

        let mut optimum = Optimum { undetermined, ..differentiated(&problem, &setting)? };
        let parameters = &derivatives.parameters;
        optimum.derivatives.hessian =
            Matrix::from_fn(parameters.len(), parameters.len(), |i, j| derivatives.hessian[(i, j)]);
        let backend = &self.options.engine.backend;
        optimum.point =
            setting.moved(parameters, &steps_to_zero(parameters), backend)?.point(&problem)?;
        if family.estimates_dispersion() {
            let equations = &problem.equations;
            let of_priors: f64 = optimum.derivatives.dofs(&optimum.point, equations).iter().sum();
            let df = (equations.observations - equations.flat() as f64 - of_priors).max(1e-3);
            let variance = self.pearson_chi_squared(family, linear) / df / self.squares_unit();
            problem.equations.pearson = Some(Pearson { variance, df });
        }

        let of_flat = self.reference.log_flat_occam(&optimum.point)
            - self.reference.intercepts() as f64 * (TAU * dispersion).ln();
        let null = NullModel::of(family, &self.predicted(linear), self.options.intercept);
        Ok(Conclusion {
            options: Options { family: Some(family), ..self.options.clone() },
            sample: self.reference.sample(self.structure),
            deviance: self.deviance(&family.loss(), linear).max(0.0) / self.squares_unit(),
            null_deviance: null.scaled_deviance.max(0.0) / self.squares_unit(),
            log_likelihood: -value / 2.0,
            log_evidence: -(given_flat + of_flat) / 2.0,
            problem,
            optimum,
            stopping_error,
            notes,
        })
    }

    fn pearson_chi_squared(&self, family: Family, linear: &[f64]) -> f64 {
        let [sum] = self.predicted(linear).sums(|run| {
            let RowLosses { slopes, curvatures, .. } = &run.losses(&family.scoring_loss());
            [run.sum(|i| slopes[i].abs() * ratio(slopes[i].abs(), curvatures[i]))]
        });
        sum
    }

    /// A generous multiple of how far the next step of the search, and of IRLS, would move the slopes.
    fn stopping_error(&self, summit: &Summit) -> Result<f64> {
        const MARGIN: f64 = 30.0;
        /// The error of a slope that comes from central differences.
        const OF_DIFFERENCES: f64 = 1e-6;
        let Summit { evidence: Evidence { setting, mode, .. }, derivatives, next_steps, .. } =
            summit;
        let (parameters, backend) = (&derivatives.parameters, &self.options.engine.backend);
        let next = setting.moved(parameters, next_steps, backend)?;
        let next = next.moved(parameters, &steps_to_zero(parameters), backend)?;
        let (now, next) = (&mode.solved, self.solve(&mode.problem, &next)?);

        let moments = &self.reference.sums.moments;
        let largest = |size: &dyn Fn(usize) -> f64| {
            let term = |j: usize| Some(size(j) * moments.norm(self.structure.column(j)? - 1));
            (0..self.structure.features).filter_map(term).fold(0.0, f64::max)
        };
        let change = largest(&|j| (next.estimate.slopes[j] - now.estimate.slopes[j]).hi.abs());
        let least_size = moments.norm(moments.target(0));
        let of_slopes =
            ratio(change, largest(&|j| now.estimate.slopes[j].hi.abs()).max(least_size));
        let of_rows = self.distance(&now.iterate.linear, &next.iterate.linear);
        let of_theta =
            next_steps.get(parameters.len() + setting.tilt.len()).map_or(0.0, |own| own.abs());
        let has_differences = self.family.estimates_theta() || !self.has_exact_responses();
        let of_gradient = if has_differences { OF_DIFFERENCES } else { 1e-10 };
        let of_mode = mode.last_step * self.reference.condition_number;
        Ok(MARGIN * (of_slopes.max(of_rows) + of_theta + of_gradient + of_mode))
    }
}

impl Conclusion {
    pub fn into_fit(self, structure: Structure) -> Result<AdditiveFit> {
        let test_df = self.problem.equations.pearson.map_or(f64::INFINITY, |own| own.df.max(1.0));
        let dependence = self.problem.dependence.clone();
        let AdditiveFit { predictor, mut details } =
            solution::fit(self.problem, &self.optimum, structure, self.options.clone())?;
        let statistics = &mut details.statistics;
        statistics.test_dfs.fill(test_df);
        statistics.log_likelihood = self.log_likelihood;
        statistics.log_evidence = self.log_evidence;
        statistics.notes.extend(self.notes);
        let estimate = Estimate {
            rss: self.deviance,
            total: self.null_deviance,
            error: predictor.estimate.error + self.stopping_error,
            ..predictor.estimate
        };
        let shared = Shared::new(self.options, Provenance::Reduced(self.sample, dependence));
        Ok(Predictor::new(shared, estimate)?.with(details))
    }
}
