//! Chooses λ by cross-validation.

use std::sync::Arc;

use linreg_core::{Error, Result};

use super::ridge::Ridges;
use super::{
    Criterion, Norm, PathSolver, PenalisedDetails, PenalisedOptions, Strength, deviance, search,
};
use crate::fit::{Fit, Job, Shared};
use crate::limits;
use crate::quadratic::Shrunk;
use crate::resample::{Curve, Folds, Refit, Score, map_folds};

impl<N: Norm> PenalisedOptions<N> {
    pub(super) fn choose_and_fit(&self, job: &Job<'_>) -> Result<Vec<Fit<PenalisedDetails<N>>>> {
        let targets = 0..job.shape().targets;
        let criterion = self.criterion(job.options.family);
        if let Criterion::Folds(folds) = &criterion {
            let solver = self.solver(job)?;
            let trials = self.by_folds(job, &*solver, folds)?;
            let fit = |(trial, target): (Trial, usize)| {
                let name = trial.name(job);
                self.chosen(job, &*solver, target, trial.curve, &name)
            };
            return trials.into_iter().zip(targets).map(fit).collect();
        }

        self.check_factors(job)?;
        job.options.family.map_or(Ok(()), |family| self.check_suits_a_family(family, job))?;
        let (ridges, is_exact) =
            (Ridges::new(job, &self.penalty)?, matches!(criterion, Criterion::LeaveOneOut));
        let fit = |target: usize| {
            let score = |lambdas: &[f64]| {
                if is_exact {
                    ridges.leave_one_out(target, lambdas)
                } else {
                    ridges.generalized(target, lambdas)
                }
            };
            let curve = match &self.strength {
                Strength::Among(lambdas) => {
                    Curve { lambdas: lambdas.to_vec(), scores: score(lambdas)? }
                }
                _ => search::least(ridges.span()?, job.shape().nrows, score)?,
            };
            self.chosen(
                job,
                &ridges,
                target,
                curve,
                if is_exact { "leave-one-out" } else { "generalised cross-validation" },
            )
        };
        targets.map(fit).collect()
    }

    fn chosen(
        &self,
        job: &Job<'_>,
        solver: &dyn PathSolver,
        target: usize,
        curve: Curve,
        name: &str,
    ) -> Result<Fit<PenalisedDetails<N>>> {
        if curve.scores[curve.best_index()].rms().is_infinite() {
            let problem =
                "cannot be chosen: at every value, some row cannot be predicted from the others";
            return Err(Error::Unsuitable { argument: "lambda", problem });
        }
        if self.prefers_simplest && curve.scores[curve.best_index()].std_error.is_nan() {
            let problem = "needs a standard error, which one fold and generalised \
                           cross-validation do not give";
            return Err(Error::Unsuitable { argument: "one_standard_error", problem });
        }
        let (lambda, name) = match self.prefers_simplest {
            true => (curve.one_standard_error(), format!("{name} and the one-standard-error rule")),
            false => (curve.best(), name.to_owned()),
        };
        let (source, mut fits) = solver.fits(Some(target), lambda)?;
        let mut fit =
            self.finished(&Shared::new(job.options.clone(), source), fits.swap_remove(0), lambda)?;
        fit.details.choice = Some(Arc::new((curve, name)));
        Ok(fit)
    }

    /// The values of λ on a path: those that were given, or the solver's grid at this `depth`.
    pub(super) fn lambdas(
        &self,
        job: &Job<'_>,
        solver: &dyn PathSolver,
        target: usize,
        depth: u32,
    ) -> Result<Vec<f64>> {
        let lambdas = match &self.strength {
            Strength::Given => vec![self.penalty.lambda],
            Strength::Among(lambdas) => lambdas.to_vec(),
            Strength::Auto => solver.grid(target, depth)?,
        };
        limits::check_result(lambdas.len(), job.shape().features + 1).map(|()| lambdas)
    }

    /// Each target's cross-validation curve, on a grid that is extended while a smaller λ may win.
    fn by_folds(
        &self,
        job: &Job<'_>,
        solver: &dyn PathSolver,
        folds: &Folds,
    ) -> Result<Vec<Trial>> {
        job.rows("cross-validation")?;
        let mut depths = vec![0; job.shape().targets];
        let grids_at = |depths: &[u32]| -> Result<Vec<Vec<f64>>> {
            depths
                .iter()
                .enumerate()
                .map(|(target, &depth)| self.lambdas(job, solver, target, depth))
                .collect()
        };
        let mut grids = grids_at(&depths)?;
        loop {
            let trials = self.on_grids(job, solver, folds, &grids)?;
            for (depth, trial) in depths.iter_mut().zip(&trials) {
                *depth += u32::from(
                    trial.falls_short
                        || is_still_falling(&trial.curve, *depth)
                        || (*depth == 0 && is_limited_by_last_lambda(&trial.curve)),
                );
            }
            let deeper = grids_at(&depths)?;
            if deeper == grids {
                return Ok(trials);
            }
            grids = deeper;
        }
    }

    fn on_grids(
        &self,
        job: &Job<'_>,
        solver: &dyn PathSolver,
        folds: &Folds,
        grids: &[Vec<f64>],
    ) -> Result<Vec<Trial>> {
        // Shuffled folds choose λ for the basis of the final fit. Other folds are meant to test a
        // new range of the data, so they learn the basis again: knots from all rows would leak.
        let learns_again = job.options.unlearnt.is_some() && !folds.are_shuffled();
        let refit = match job.options.family {
            _ if learns_again => Refit::WithBasis,
            Some(_) => Refit::FromRows,
            None => Refit::FromSummary,
        };
        // A fold can have slopes at a λ where the full data have none, so a far larger λ is tried.
        const FAR_STRONGER: f64 = 1024.0;
        let with_stronger = |grid: &Vec<f64>| {
            let stronger = Some(FAR_STRONGER * grid[0])
                .filter(|lambda| lambda.is_normal() && matches!(self.strength, Strength::Auto));
            stronger.into_iter().chain(grid.iter().copied()).collect()
        };
        let (given, grids): (_, Vec<Vec<f64>>) = (grids, grids.iter().map(with_stronger).collect());
        let by_fold = map_folds(job, folds, refit, |training, held_out, rows| {
            let solver = self.solver(training)?;
            let sample = solver.sample()?;
            let of_target = |(target, lambdas): (usize, &Vec<f64>)| {
                let path = match solver.path(target, lambdas, false) {
                    Err(Error::Separated { .. }) => return Ok(None),
                    path => path?,
                };
                let squared_error =
                    |fit: &Shrunk| held_out.error(target, |j| sample.unit(j), &fit.estimate);
                let errors = match job.options.family {
                    Some(family) => {
                        deviance::held_out(family, &path, &sample, &rows.with_target(target))?
                    }
                    None => path.iter().map(squared_error).collect(),
                };
                let falls_short = path.last().is_some_and(|last| solver.falls_short(target, last));
                Ok(Some((errors, falls_short)))
            };
            grids.iter().enumerate().map(of_target).collect::<Result<Vec<_>>>()
        })?;
        let trial = |(target, lambdas): (usize, &Vec<f64>)| {
            let scored = Vec::from_iter(by_fold.iter().filter_map(|fold| fold[target].as_ref()));
            if scored.is_empty() {
                solver.path(target, lambdas, false)?;
                let reason = "the training rows of every fold have no finite fit".to_owned();
                return Err(Error::Separated { reason, advice: "give λ, or choose other folds" });
            }
            let score =
                |l: usize| Score::of_folds(&Vec::from_iter(scored.iter().map(|fold| fold.0[l])));
            let mut curve =
                Curve { scores: (0..lambdas.len()).map(score).collect(), lambdas: lambdas.clone() };
            let is_beaten = |other: &Score| other.rms() <= curve.scores[0].rms() * (1.0 + 1e-9);
            if lambdas.len() > given[target].len() && curve.scores[1..].iter().any(is_beaten) {
                curve.scores.remove(0);
                curve.lambdas.remove(0);
            }
            let short = scored.iter().filter(|fold| fold.1).count();
            let separated = by_fold.len() - scored.len();
            Ok(Trial { curve, falls_short: 2 * short >= scored.len(), separated })
        };
        grids.iter().enumerate().map(trial).collect()
    }
}

/// One target's cross-validation on one grid.
struct Trial {
    curve: Curve,
    /// Whether the last λ is too strong for half of the folds or more.
    falls_short: bool,
    /// The number of folds that are not scored, because their training rows have no finite fit.
    separated: usize,
}

impl Trial {
    /// How λ is chosen, in words.
    fn name(&self, job: &Job<'_>) -> String {
        let folds = self.curve.scores[0].fold_errors.len() + self.separated;
        let of = if job.options.family.is_some() { " of the deviance" } else { "" };
        match self.separated {
            0 => format!("{folds}-fold cross-validation{of}"),
            some => format!("{folds}-fold cross-validation{of} (less {some} with no finite fit)"),
        }
    }
}

/// Whether the error is least at the grid's last λ and, if the grid was already extended, has not
/// levelled off there.
fn is_still_falling(curve: &Curve, depth: u32) -> bool {
    const RECENT: usize = 25;
    let last = curve.lambdas.len() - 1;
    let [earlier, least] = [last.saturating_sub(RECENT), last].map(|l| curve.scores[l].rms());
    curve.best_index() == last
        && (depth == 0 || (least < 0.99 * earlier && least > 1e-12 * curve.scores[0].rms()))
}

/// Whether the error at the grid's last λ is near the least, and so small that the bias of that λ
/// could be its cause.
fn is_limited_by_last_lambda(curve: &Curve) -> bool {
    let last = curve.lambdas.len() - 1;
    let [first, least, end] = [0, curve.best_index(), last].map(|l| curve.scores[l].rms());
    end < 1.05 * least && end / first < 20.0 * curve.lambdas[last] / curve.lambdas[0]
}
