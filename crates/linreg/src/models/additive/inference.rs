//! The statistics of an additive fit, the errors of its ordinary coefficients, and each level's effect.

use linreg_core::{Matrix, Result, dot};

use super::summaries::{RandomSummary, SmoothSummary};
use super::uncertainty::length;
use super::{AdditiveFit, unknown};
use crate::check;
use crate::distribution::TestDistribution;

/// One random effect of one level.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LevelEffect {
    /// The level. Those of crossed columns are joined by colons.
    pub level: String,
    /// The effect, such as `intercept`.
    pub effect: String,
    /// The posterior mean, which is the best linear unbiased prediction (BLUP).
    pub estimate: f64,
    /// The posterior standard deviation. It includes the uncertainty of the ordinary coefficients.
    pub std_error: f64,
}

impl AdditiveFit {
    /// The intercept, if there is one, and the coefficients of the ordinary terms.
    pub fn ordinary_coefficients(&self) -> &[f64] {
        &self.coefficients()[..self.test_dfs().len()]
    }

    /// Each smooth's degrees of freedom and test, in the order of the formula.
    pub fn smooths(&self) -> &[SmoothSummary] {
        &self.details.statistics.smooths
    }

    /// The standard deviations and correlations of the random effects, for each kind of groups.
    pub fn random_terms(&self) -> &[RandomSummary] {
        &self.details.statistics.random
    }

    /// The standard deviation of the noise in a row of weight 1. With a [family](crate::Model::family),
    /// it is the square root of the [dispersion](Self::dispersion).
    pub fn noise_sd(&self) -> f64 {
        self.details.uncertainty.noise * self.residual_unit()
    }

    /// The dispersion φ that standard errors use. It is 1 for the binomial, Poisson and negative binomial
    /// families, and for the others Pearson's χ² over the [residual degrees of freedom](Self::df_residual).
    /// With no family, it is the variance of the noise.
    pub fn dispersion(&self) -> f64 {
        self.noise_sd().powi(2)
    }

    /// The trace of the hat matrix.
    pub fn effective_dof(&self) -> f64 {
        self.details.statistics.dof
    }

    /// The observations less the [effective degrees of freedom](Self::effective_dof).
    pub fn df_residual(&self) -> f64 {
        (self.nobs() - self.effective_dof()).max(0.0)
    }

    /// The log-likelihood that the strengths maximise: the restricted one, as lme4 defines it,
    /// unless the model asked for [`maximum_likelihood`](crate::Model::maximum_likelihood).
    /// Restricted likelihoods are comparable only between fits with the same ordinary terms.
    ///
    /// With a [family](crate::Model::family) it is Laplace's approximation. It is NaN for a quasi family,
    /// and for a Tweedie whose power is 1, or between 2 and 3.
    pub fn log_likelihood(&self) -> f64 {
        self.if_likelihood(self.details.statistics.log_likelihood)
    }

    /// `value`, or NaN if the fit's family has no likelihood.
    fn if_likelihood(&self, value: f64) -> f64 {
        if self.family().is_none_or(|own| own.has_exact_density()) { value } else { f64::NAN }
    }

    /// Whether the strengths maximise the restricted likelihood.
    pub fn is_restricted(&self) -> bool {
        self.details.statistics.is_restricted
    }

    /// The log evidence that a [`Comparison`](crate::Comparison) uses. Each unpenalised column but the
    /// intercept has a unit-information prior (Kass and Wasserman, 1995), so no unit of `x` matters.
    pub fn log_evidence(&self) -> f64 {
        self.if_likelihood(self.details.statistics.log_evidence)
    }

    /// The degrees of freedom of each ordinary coefficient's t test and interval, by Satterthwaite's
    /// method. They allow for the variances being estimates. With a [family](crate::Model::family) they are
    /// infinite, as for z tests, or the residual ones if the dispersion is estimated.
    pub fn test_dfs(&self) -> &[f64] {
        &self.details.statistics.test_dfs
    }

    /// The image of a coefficient that is not eliminated, counting from any intercept.
    pub(super) fn coefficient_image(&self, index: usize) -> Vec<f64> {
        let uncertainty = &self.details.uncertainty;
        let Some(function) = index.checked_sub(usize::from(self.has_intercept())) else {
            return uncertainty.image(&uncertainty.origin(), self.engine().isa);
        };
        let image = self
            .details
            .structure
            .column(function)
            .map_or(&[][..], |own| uncertainty.root.column(own));
        image.iter().map(|&entry| entry / self.sample().unit(function)).collect()
    }

    /// The image of each ordinary coefficient given the strengths, in raw units.
    fn conditional_images(&self) -> impl Iterator<Item = Vec<f64>> {
        (0..self.test_dfs().len()).map(|index| {
            let unit = if self.predictor.is_aliased(index) {
                f64::NAN
            } else {
                self.estimate().unit().size()
            };
            let image = self
                .coefficient_image(index)
                .into_iter()
                .take(self.details.uncertainty.conditional);
            image.map(|entry| entry * unit).collect()
        })
    }

    /// The standard error of each ordinary coefficient, given the fitted variances.
    pub fn std_errors(&self) -> Vec<f64> {
        self.conditional_images().map(|image| length(&image)).collect()
    }

    /// The covariance of the ordinary coefficients, given the fitted variances.
    pub fn covariance(&self) -> Matrix {
        let images = Vec::from_iter(self.conditional_images());
        Matrix::from_fn(images.len(), images.len(), |i, j| dot(&images[i], &images[j]))
    }

    /// Each ordinary coefficient divided by its standard error.
    pub fn t_values(&self) -> Vec<f64> {
        self.coefficients()
            .iter()
            .zip(self.std_errors())
            .map(|(value, error)| value / error)
            .collect()
    }

    /// The two-sided p-value of each ordinary coefficient, on its [`test_dfs`](Self::test_dfs).
    pub fn p_values(&self) -> Vec<f64> {
        self.t_values()
            .into_iter()
            .zip(self.test_dfs())
            .map(|(t, &df)| TestDistribution::new(df).two_sided_p(t))
            .collect()
    }

    /// The interval (low, high) of each ordinary coefficient, at a `level` such as 0.95.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) unless `level` is strictly between 0 and 1.
    pub fn confidence_intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        check::probability("level", level)?;
        let reaches = self.std_errors().into_iter().zip(self.test_dfs());
        let reaches =
            reaches.map(|(error, &df)| error * TestDistribution::new(df).critical_value(level));
        Ok(self
            .coefficients()
            .iter()
            .zip(reaches)
            .map(|(value, reach)| (value - reach, value + reach))
            .collect())
    }

    /// Each effect of each level of some groups, named as in [`random_terms`](Self::random_terms).
    ///
    /// # Errors
    ///
    /// [`Error::Unknown`](crate::Error::Unknown) if no random term has these groups.
    pub fn level_effects(&self, group: &str) -> Result<Vec<LevelEffect>> {
        let (structure, uncertainty) = (&self.details.structure, &self.details.uncertainty);
        let factor = structure.factors.iter().find(|own| own.name() == group);
        let factor = factor.ok_or_else(|| {
            unknown("group", group, structure.factors.iter().map(|own| own.name()))
        })?;
        let error_of = |level: usize, effect: usize, function: usize| {
            if structure.column(function).is_some() {
                let image = self.coefficient_image(usize::from(self.has_intercept()) + function);
                return length(&image[..uncertainty.conditional]);
            }
            let mut weights = vec![0.0; uncertainty.shifts.len()];
            let picked = Vec::from_iter((0..factor.effects.len()).map(|k| f64::from(k == effect)));
            let own = uncertainty.add_level(structure, level, &picked, &mut weights);
            length(&own).hypot(length(
                &uncertainty.image(&weights, self.engine().isa)[..uncertainty.conditional],
            ))
        };
        let mut all = Vec::new();
        for level in 0..factor.levels() {
            all.extend(factor.effects.iter().enumerate().map(|(index, effect)| LevelEffect {
                level: factor.groups.grouping().map_or_else(String::new, |own| own.name(level)),
                effect: effect.name.clone(),
                estimate: self.slopes()[effect.function(level)],
                std_error: error_of(level, index, effect.function(level)) * self.estimate().unit(),
            }));
        }
        Ok(all)
    }
}
