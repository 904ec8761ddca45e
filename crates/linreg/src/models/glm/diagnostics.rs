//! The residuals of a generalised linear model, and the influence of its rows.

use linreg_core::{DesignMatrix, Error, MatrixView, Missing, Observed, Result, Target, WeightKind};
use linreg_engine::data::Dataset;
use linreg_engine::solve::{Summary, remainders};

use super::GlmFit;
use super::likelihood::Likelihood;
use super::prior::with_prior;
use crate::family::with_proportions;
use crate::fit::Job;
use crate::models::Influence;
use crate::optimize::{Loss, Point, Predicted};

/// A kind of residual of a [`GlmFit`]. The plain y − μ is [`residuals`](crate::Fit::residuals).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Residual {
    /// The signed square root of the row's share of the deviance.
    Deviance,
    /// y − μ over the standard deviation that the family gives the row, at a dispersion of 1.
    Pearson,
    /// y − μ on the scale of the linear predictor, to first order.
    Working,
}

impl GlmFit {
    /// The residual of each row of any data, or NaN for one that is dropped. A row with a count has
    /// the residual of one observation.
    ///
    /// # Errors
    ///
    /// As for [`residuals`](Self::residuals), or for a target outside the family's range.
    pub fn residuals_of<A, B>(
        &self,
        kind: Residual,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Vec<f64>> {
        let x = x.lend("x")?;
        with_proportions(self.family(), y.lend_target()?.view(), |observed| {
            self.residuals_on(kind, &self.options().new_dataset_with(x.view(), observed)?)
        })
    }

    fn residuals_on(&self, kind: Residual, dataset: &Dataset<'_>) -> Result<Vec<f64>> {
        let (family, linear) =
            (self.own_family(), self.predictor.linear_of_usable(dataset, self.options().unseen)?);
        Predicted::new(dataset, &linear).check_targets(|target| family.check_target(target))?;
        let is_counted = dataset.weight_kind() == Some(WeightKind::Counts);
        let residual = |(row, (target, &linear)): (usize, (f64, &f64))| {
            let (own, root) = (
                family.scoring_loss().at(target, linear),
                if is_counted { 1.0 } else { dataset.root_weight(row) },
            );
            let sign = (target - family.link.mean(linear)).signum();
            match kind {
                _ if own.slope == 0.0 => 0.0,
                Residual::Deviance => sign * root * family.unit_deviance(target, linear).sqrt(),
                Residual::Pearson => sign * root * own.slope.abs() / own.curvature.sqrt(),
                Residual::Working => -own.slope / own.curvature,
            }
        };
        Ok(dataset.first_targets().zip(&linear).enumerate().map(residual).collect())
    }

    /// The leverage of each row in the last weighted fit, and the approximations that R builds on it:
    /// standardized deviance residuals, Williams' studentized ones, and Cook's distances.
    ///
    /// # Errors
    ///
    /// As for [`residuals`](Self::residuals), or if these are not the data that were fitted.
    pub fn influence<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Influence> {
        let x = x.lend("x")?;
        self.with_fitted_rows(x.view(), y.lend_target()?.view(), |dataset, rows| {
            let [deviances, pearsons] = [Residual::Deviance, Residual::Pearson]
                .map(|kind| self.residuals_on(kind, &dataset));
            let each = rows
                .iter()
                .zip(self.leverages(dataset)?)
                .zip(deviances?.into_iter().zip(pearsons?));
            let mut all = [(); 4].map(|()| vec![f64::NAN; x.view().nrows()]);
            let (dispersion, df) = (self.dispersion(), self.df_residual());
            for ((&row, leverage), (deviance, pearson)) in each {
                let rest = if leverage < 1.0 - 1e-12 { 1.0 - leverage } else { f64::NAN };
                let without = match self.own_family().estimates_dispersion() {
                    true => (self.deviance() - deviance * deviance / rest) / (df - 1.0),
                    false => 1.0,
                };
                let values = [
                    leverage,
                    deviance / (dispersion * rest).sqrt(),
                    ((deviance * deviance + leverage * pearson * pearson / rest) / without)
                        .sqrt()
                        .copysign(deviance),
                    (pearson / rest).powi(2) * leverage / (dispersion * self.effective_dof()),
                ];
                all.iter_mut().zip(values).for_each(|(list, value)| list[row] = value);
            }
            let [leverage, standardized, studentized, cooks_distance] = all;
            Ok(Influence { leverage, standardized, studentized, cooks_distance })
        })
    }

    /// The leverage of one observation of each row.
    fn leverages(&self, dataset: Dataset<'_>) -> Result<Vec<f64>> {
        let (job, family) = (Job::of_rows(self.options(), dataset), self.own_family());
        let likelihood = Likelihood::of(family, dataset, job.least_squares())?;
        let (loss, scale) = (family.scoring_loss(), likelihood.prior_scale(self.options()));
        let plain = likelihood.newton(&loss);
        let newton = self.prior_precision().map_or(plain, |alpha| with_prior(plain, alpha, &scale));
        let estimate =
            self.estimate().clone().converted(self.sample(), newton.sample, self.estimate().unit());
        let stored = newton.working_rows(&Point::at(estimate, 1.0)).stored()?;
        let working = dataset.with_other_target(stored.observed());
        let (rows, _) =
            remainders(newton.problem, &working, &Summary::of(&working, self.engine())?)?;
        Ok((0..)
            .zip(rows.leverages)
            .map(|(row, leverage)| leverage / dataset.count(row).max(1.0))
            .collect())
    }

    /// Calls `work` on the rows that the fit used, and their indices in `x`.
    pub(super) fn with_fitted_rows<T>(
        &self,
        x: MatrixView<'_>,
        observed: Observed<'_>,
        work: impl FnOnce(Dataset<'_>, &[usize]) -> Result<T>,
    ) -> Result<T> {
        with_proportions(self.family(), observed, |observed| {
            let dataset = self.options().new_dataset_with(x, observed)?;
            let mut rows = dataset.usable_rows()?;
            for left_out in [&self.details.separated, &self.details.unclustered] {
                rows.retain(|row| left_out.binary_search(row).is_err());
            }
            let problem = "are not the rows, targets and weights that were fitted";
            let other_data = Error::Unsuitable { argument: "x and y", problem };
            if rows.len() != self.sample().tally.rows {
                return Err(other_data);
            }
            let fitted = if rows.len() < dataset.nrows() { dataset.pick(&rows) } else { dataset };
            let predictions = self.predictor.form().predict(&fitted.with_rule(Missing::Error))?;
            let predicted = Predicted::new(&fitted, &predictions);
            let deviance = 2.0
                * predicted.loss_totals(&self.own_family().loss())[0]
                * predicted.root_unit.squared();
            match (deviance - self.deviance()).abs()
                <= 1e-6 * self.deviance() + 1e-12 * self.null_deviance() + 1e-20
            {
                true => work(fitted, &rows),
                false => Err(other_data),
            }
        })
    }
}
