//! Turns the optimum into a fit: refined coefficients, each level's effects, and the likelihood.

use std::f64::consts::TAU;
use std::sync::Arc;

use linreg_core::{ROUNDING_UNIT, Result, dot};
use linreg_engine::num::{Dd, ratio};
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::solve::{Estimate, Intercept, Sample};

use super::criterion::Factored;
use super::pools::runs;
use super::problem::Problem;
use super::search::Optimum;
use super::structure::Structure;
use super::summaries::Summariser;
use super::uncertainty::Uncertainty;
use super::{AdditiveDetails, AdditiveFit, Statistics};
use crate::fit::{Options, Predictor, Provenance, Shared};

/// The solution after iterative refinement against the sums in double-double.
pub(super) struct Refined {
    /// The residual, as a combination of the Gram matrix's columns.
    pub residual: Vec<Dd>,
    /// The whitened coefficients v, and the flat ones.
    pub whitened: Vec<f64>,
    pub flat: Vec<f64>,
    /// The residual sum of squares within levels, and the whole penalised one.
    within: f64,
    squares: f64,
    /// An estimate of the relative error of the standardised slopes.
    error: f64,
}

pub(super) fn fit(
    mut problem: Problem,
    optimum: &Optimum,
    structure: Structure,
    options: Options,
) -> Result<AdditiveFit> {
    let refined = problem.refine(&optimum.point);
    let levels = problem.sums.levels.take().map(|own| own.roots);
    let summariser = Summariser::new(&problem, optimum, &structure, refined.squares)?;
    let uncertainty =
        summariser.uncertainty(levels, refined.residual.iter().map(|own| own.hi).collect());
    let (estimate, sample) = problem.estimate(&refined, &uncertainty, &structure);

    let (smooths, random, notes) = (
        summariser.smooths(&uncertainty, &estimate)?,
        summariser.random(&uncertainty),
        summariser.notes(),
    );
    let (log_likelihood, log_evidence) = problem.log_likelihoods(&optimum.point, refined.squares);
    let statistics = Statistics {
        is_restricted: problem.equations.is_restricted,
        test_dfs: summariser.test_dfs(),
        interval_df: summariser.residual_df().max(1.0),
        dof: summariser.dof(),
        fingerprint: 0,
        smooths,
        random,
        log_likelihood,
        log_evidence,
        notes,
    };
    let shared = Shared::new(options, Provenance::Reduced(sample, problem.dependence));
    let details = AdditiveDetails {
        structure: Arc::new(structure),
        uncertainty: Arc::new(uncertainty),
        statistics,
    };
    Ok(Predictor::new(shared, estimate)?.with(details))
}

impl Problem {
    /// The combination of the Gram matrix's columns that is this one of the coordinates.
    fn in_columns(&self, multiples: &[Dd]) -> Vec<Dd> {
        let mut columns = vec![Dd::ZERO; self.sums.target() + 1];
        for (combination, &multiple) in self.combinations.iter().zip(multiples) {
            combination.iter().for_each(|&(column, weight)| columns[column] += multiple * weight);
        }
        columns
    }

    /// The largest term of a combination of the Gram matrix's columns, leaving out the ones.
    fn largest_term(&self, multiples: &[Dd]) -> f64 {
        let terms = multiples[1..]
            .iter()
            .enumerate()
            .map(|(j, own)| own.hi.abs() * self.sums.moments.norm(j));
        terms.fold(0.0, f64::max)
    }

    pub(super) fn refine(&self, point: &Factored) -> Refined {
        const MOST_STEPS: usize = 4;
        let (isa, shrunk) = (self.equations.engine.isa, self.equations.shrunk);
        let mut whitened = point.solution[..shrunk].to_vec();
        let mut residual = Vec::from_iter(point.residual().into_iter().map(Dd::from));
        let (mut steps, mut within, mut squares) = (Vec::new(), 0.0, 0.0);
        while steps.len() < MOST_STEPS
            && steps.last().is_none_or(|&step| step > 64.0 * ROUNDING_UNIT)
        {
            let mut products = vec![Dd::ZERO; residual.len()];
            self.within
                .columns()
                .zip(&residual)
                .for_each(|(column, &own)| isa.add_multiple(&mut products, own, column));
            within = products.iter().zip(&residual).map(|(&a, &b)| a * b).sum::<Dd>().hi.max(0.0);
            let rounded = Vec::from_iter(residual.iter().map(|own| own.hi));
            let between = point
                .between
                .as_ref()
                .map_or_else(|| vec![0.0; rounded.len()], |own| isa.times(own, &rounded));
            squares = within + dot(&between, &rounded).max(0.0) + dot(&whitened, &whitened);

            let mut slopes =
                Vec::from_iter(products.iter().zip(between).map(|(own, between)| own.hi + between));
            point.root.apply(&mut slopes, true);
            isa.axpy(&mut slopes[..shrunk], -1.0, &whitened);
            slopes[shrunk..].iter_mut().zip(&point.tilt).for_each(|(own, tilt)| *own -= tilt);
            let mut step = point.solve(&slopes);
            isa.axpy(&mut whitened, 1.0, &step[..shrunk]);
            point.root.apply(&mut step, false);
            let step = Vec::from_iter(step.into_iter().map(Dd::from));
            residual.iter_mut().zip(&step).for_each(|(own, &step)| *own -= step);
            steps.push(ratio(
                self.largest_term(&self.in_columns(&step)),
                self.largest_term(&self.in_columns(&residual)),
            ));
        }

        // The levels' rows are in `f64`, so their rounding does about as much as the first step undid.
        let of_levels = if point.between.is_some() {
            8.0 * steps[0] + 16.0 * ROUNDING_UNIT * self.condition_number
        } else {
            0.0
        };
        let rounding = self.sums.summary.stable_rounding;
        let of_sums = rounding.products * self.condition_number.powi(2)
            + (rounding.energy + rounding.values) * self.condition_number;
        let error = steps[steps.len() - 1] + of_levels + of_sums + 64.0 * ROUNDING_UNIT;
        let unless_rounding =
            |squares: f64| if squares > self.equations.least_squares { squares } else { 0.0 };
        Refined {
            residual: self.in_columns(&residual),
            flat: residual[shrunk..residual.len() - 1].iter().map(|own| -own.hi).collect(),
            whitened,
            within: unless_rounding(within),
            squares: unless_rounding(squares),
            error,
        }
    }

    /// The rows' counts, and the scaling and the mean of every function.
    pub(super) fn sample(&self, structure: &Structure) -> Sample {
        let moments = &self.sums.moments;
        let columns = || (0..structure.features).map(|function| structure.column(function));
        Sample {
            exponents: columns()
                .map(|column| column.map_or(0, |own| moments.exponents[own - 1]))
                .collect(),
            means: columns()
                .map(|column| column.map_or(Dd::ZERO, |own| moments.means[own - 1]))
                .collect(),
            ..moments.sample(self.sums.summary.route)
        }
    }

    /// The estimate of every coefficient. Those of the eliminated factor are in raw units of their
    /// effects, and are not centred.
    pub(super) fn estimate(
        &self,
        refined: &Refined,
        uncertainty: &Uncertainty,
        structure: &Structure,
    ) -> (Estimate, Sample) {
        let (moments, target) = (&self.sums.moments, self.sums.target());
        let columns = || (0..structure.features).map(|function| structure.column(function));
        let mut slopes = Vec::from_iter(
            columns().map(|column| column.map_or(Dd::ZERO, |own| -refined.residual[own])),
        );
        let sample = self.sample(structure);

        let mut rss = refined.within;
        if let Some(factor) = structure.eliminated_factor() {
            let cycles = 300 * factor.levels();
            let of_run = |run| uncertainty.level_effects(structure, run);
            let parts = map_if_worthwhile(runs(factor.levels(), cycles, 0), cycles, of_run);
            rss += parts.iter().map(|(_, squares)| squares).sum::<f64>();
            let functions = (0..factor.levels())
                .flat_map(|level| factor.effects.iter().map(move |own| own.function(level)));
            functions
                .zip(parts.iter().flat_map(|(effects, _)| effects))
                .for_each(|(j, &own)| slopes[j] = Dd::from(own));
        }

        let shifts: Dd =
            (1..=target).map(|j| refined.residual[j] * Dd::from(self.sums.shift(j))).sum();
        let has_intercept = moments.intercept == Intercept::Free;
        let mut estimate = Estimate {
            exponent: moments.exponents[target - 1],
            intercept: if has_intercept { shifts - refined.residual[0] } else { Dd::ZERO },
            total: moments.spread(target - 1).powi(2),
            error: refined.error,
            underflow: 0.0,
            cancels: false,
            condition_number: Some(self.condition_number),
            slopes,
            rss,
        };
        let spreads =
            Vec::from_iter(columns().map(|column| column.map_or(0.0, |own| moments.norm(own - 1))));
        let sizes = estimate.term_sizes(&sample, &spreads);
        (estimate.underflow, estimate.cancels) = (sizes.underflow, sizes.cancels);
        (estimate, sample)
    }

    /// The log-likelihood that was maximised, and the log evidence when every flat column but the
    /// intercept has a unit-information prior.
    fn log_likelihoods(&self, point: &Factored, squares: f64) -> (f64, f64) {
        let (equations, moments) = (&self.equations, &self.sums.moments);
        let log_density = |count: f64, log_flat: f64| {
            let of_squares = match equations.known_variance {
                Some(known) => squares / known + count * TAU.ln(),
                None => {
                    count * (1.0 + (TAU * squares / count).ln() + 2.0 * self.sums.noise_unit().ln())
                }
            };
            (moments.tally.log_precision - point.log_determinant - log_flat - of_squares) / 2.0
        };
        let log_flat = point.log_flat_pivots.iter().sum::<f64>() + self.log_flat_volume;
        let likelihood =
            log_density(equations.count(), if equations.is_restricted { log_flat } else { 0.0 });

        let count = equations.observations - self.intercepts() as f64;
        (likelihood, log_density(count, self.log_flat_occam(point)))
    }

    pub(super) fn intercepts(&self) -> usize {
        usize::from(self.sums.moments.intercept == Intercept::Free)
    }

    /// What the flat columns add to the log-determinant of the evidence, when every one but the
    /// intercept has a unit-information prior.
    pub(super) fn log_flat_occam(&self, point: &Factored) -> f64 {
        let (equations, moments) = (&self.equations, &self.sums.moments);
        let log_weight = moments.weight.hi.ln() + 2.0 * moments.root_unit().ln();
        let of_intercept: f64 =
            point.log_flat_pivots[..self.intercepts()].iter().map(|pivot| pivot + log_weight).sum();
        of_intercept
            + (equations.flat() - self.intercepts()) as f64 * equations.observations.ln_1p()
    }
}
