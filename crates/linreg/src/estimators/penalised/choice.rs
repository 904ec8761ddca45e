//! Chooses λ by cross-validation.

use std::sync::Arc;

use linreg_core::{Error, Result};

use super::ridge::Ridges;
use super::{Criterion, Family, Norm, Penalised, Shrunk, Strength, search};
use crate::model::Job;
use crate::validation::map_folds;
use crate::{Curve, Fit, Folds, Score, limits};

impl<N: Norm> Penalised<N> {
    pub(super) fn choose_and_fit(&self, job: &Job<'_>) -> Result<Vec<Fit<Shrunk<N>>>> {
        let targets = 0..job.shape().targets;
        if let Criterion::Folds(folds) = &self.criterion {
            let family = self.family(job)?;
            let curves = self.by_folds(job, &*family, folds)?;
            let name = format!("{}-fold cross-validation", curves[0].scores[0].fold_errors.len());
            return curves
                .into_iter()
                .zip(targets)
                .map(|(curve, k)| self.chosen(&*family, k, curve, &name))
                .collect();
        }

        self.check_factors(job)?;
        let (ridges, is_exact) =
            (Ridges::new(job, &self.penalty), matches!(self.criterion, Criterion::LeaveOneOut));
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
                _ => search::least(ridges.span()?, score)?,
            };
            self.chosen(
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
        family: &dyn Family,
        target: usize,
        curve: Curve,
        name: &str,
    ) -> Result<Fit<Shrunk<N>>> {
        if curve.scores[curve.best_index()].rms().is_infinite() {
            let problem =
                "cannot be chosen: at every value, some row cannot be predicted from the others";
            return Err(Error::Unsuitable { argument: "lambda", problem });
        }
        if self.prefers_simplest && curve.scores[curve.best_index()].std_error.is_nan() {
            let problem = "needs a standard error, which one fold and generalised cross-validation do not give";
            return Err(Error::Unsuitable { argument: "one_standard_error", problem });
        }
        let (lambda, name) = match self.prefers_simplest {
            true => (curve.one_standard_error(), format!("{name} and the one-standard-error rule")),
            false => (curve.best(), name.to_owned()),
        };
        let fit = family.fits(Some(target), lambda)?.swap_remove(0);
        Ok(fit.of(self.details(lambda, Some(Arc::new((curve, name))))))
    }

    /// The strengths of a path.
    pub(super) fn lambdas(
        &self,
        family: &dyn Family,
        target: usize,
        is_deep: bool,
    ) -> Result<Vec<f64>> {
        let lambdas = match &self.strength {
            Strength::Given => vec![self.penalty.lambda],
            Strength::Among(lambdas) => lambdas.to_vec(),
            Strength::Auto => family.grid(target, is_deep)?,
        };
        limits::check_result(lambdas.len(), family.reduced()?.rows.ncols()).map(|()| lambdas)
    }

    /// A curve for each target. One whose best λ is the last is tried again on a deeper grid.
    fn by_folds(&self, job: &Job<'_>, family: &dyn Family, folds: &Folds) -> Result<Vec<Curve>> {
        job.rows("cross-validation")?;
        let grids = (0..job.shape().targets)
            .map(|target| self.lambdas(family, target, false))
            .collect::<Result<_>>()?;
        let curves = self.on_grids(job, folds, grids)?;
        let next = |(target, curve): (usize, &Curve)| {
            self.lambdas(family, target, curve.best_index() + 1 == curve.lambdas.len())
        };
        let grids: Vec<Vec<f64>> = curves.iter().enumerate().map(next).collect::<Result<_>>()?;
        let is_settled = grids.iter().zip(&curves).all(|(grid, curve)| *grid == curve.lambdas);
        if is_settled { Ok(curves) } else { self.on_grids(job, folds, grids) }
    }

    fn on_grids(&self, job: &Job<'_>, folds: &Folds, grids: Vec<Vec<f64>>) -> Result<Vec<Curve>> {
        let errors = map_folds(job, folds, false, |training, held_out| {
            let family = self.family(training)?;
            let exponents = &family.reduced()?.moments.exponents[..training.shape().features];
            let of_target = |(target, lambdas): (usize, &Vec<f64>)| {
                let path = family.path(target, lambdas, false)?;
                Ok(path
                    .iter()
                    .map(|estimate| held_out.error(target, exponents, estimate))
                    .collect::<Vec<_>>())
            };
            grids.iter().enumerate().map(of_target).collect::<Result<Vec<_>>>()
        })?;
        let curve = |(target, lambdas): (usize, Vec<f64>)| {
            let score = |l: usize| {
                Score::of_folds(&errors.iter().map(|fold| fold[target][l]).collect::<Vec<_>>())
            };
            Curve { scores: (0..lambdas.len()).map(score).collect(), lambdas }
        };
        Ok(grids.into_iter().enumerate().map(curve).collect())
    }
}
