//! The criteria, tests and intervals of a generalised linear model.

use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, Result};
use linreg_engine::solve::Factorization;

use super::separation::AS_GOOD_AS_INFINITE;
use super::{Criterion, GlmDetails, GlmFit};
use crate::distribution::Predictive;
use crate::family::{Family, Link, MeanPredictive};
use crate::fit::{Predictor, Provenance, Shared};
use crate::inference::{Inference, Inferential, NoiseModel, Test};
use crate::models::{OlsDetails, OlsFit};
use crate::report::CoefficientTable;
use crate::sealed::Sealed;

impl Sealed for GlmDetails {}

impl Inferential for GlmDetails {
    fn inference(fit: &GlmFit) -> Inference<'_> {
        let (factorization, estimate) = &*fit.details.information;
        let classical = if fit.own_family().estimates_dispersion() {
            NoiseModel::Pooled
        } else {
            NoiseModel::Known(1.0)
        };
        Inference {
            estimate,
            factorization,
            noise: fit.details.sandwich.as_deref().map_or(classical, NoiseModel::Robust),
        }
    }

    fn infinite(fit: &GlmFit) -> &[usize] {
        &fit.details.infinite
    }
}

impl GlmFit {
    pub(super) fn own_family(&self) -> Family {
        self.family().unwrap_or(Family::binomial())
    }

    /// Twice the log-likelihood of a perfect fit less that of this one, at a dispersion of 1.
    pub fn deviance(&self) -> f64 {
        self.rss()
    }

    /// The deviance of the model with only the intercept and the offset that this one has.
    pub fn null_deviance(&self) -> f64 {
        self.estimate().total * self.residual_unit().squared()
    }

    /// Pearson's χ²: the sum of the squared residuals, each over the family's variance.
    pub fn pearson_chi_squared(&self) -> f64 {
        let (factorization, estimate) = &*self.details.information;
        estimate.rss * (estimate.unit() * factorization.sample.root_unit()).squared()
    }

    /// The dispersion φ: Pearson's χ² over the residual degrees of freedom if the family has one to
    /// estimate, and otherwise 1.
    pub fn dispersion(&self) -> f64 {
        match self.df_residual() {
            _ if !self.own_family().estimates_dispersion() => 1.0,
            0.0 => f64::NAN,
            df => self.pearson_chi_squared() / df,
        }
    }

    /// The standard error of an estimated [θ](Family::theta), at the fitted means. Otherwise NaN.
    pub fn theta_std_error(&self) -> f64 {
        self.details.statistics.theta_std_error
    }

    /// The log-likelihood, without any correction or prior. It is NaN for a quasi or Tweedie family.
    pub fn log_likelihood(&self) -> f64 {
        self.details.statistics.log_likelihood
    }

    /// The rank of all rows, separated ones included, or under a prior the number of coefficients that
    /// the data determine.
    pub fn effective_dof(&self) -> f64 {
        let rank = |own: &Factorization| own.parameters() as f64;
        self.predictor.factorization().map_or(self.details.statistics.effective_dof, rank)
    }

    /// The effective degrees of freedom, and 1 more for an estimated dispersion or θ.
    fn parameters(&self) -> f64 {
        let family = self.own_family();
        self.effective_dof() + f64::from(family.estimates_dispersion() || family.estimates_theta())
    }

    /// Akaike's criterion, −2·log-likelihood + 2K, where K counts an estimated dispersion or θ.
    pub fn aic(&self) -> f64 {
        2.0 * (self.parameters() - self.log_likelihood())
    }

    /// Schwarz's Bayesian criterion, −2·log-likelihood + K·ln N, with K as in [`aic`](Self::aic).
    pub fn bic(&self) -> f64 {
        self.parameters() * self.nobs().ln() - 2.0 * self.log_likelihood()
    }

    /// The precision α of the prior on each standardised slope, if the model is Bayesian.
    pub fn prior_precision(&self) -> Option<f64> {
        if let Criterion::Posterior(alpha) = self.details.criterion { alpha } else { None }
    }

    /// The Laplace approximation to the log evidence at that α (Bishop, PRML, equation 4.137), if the
    /// model is Bayesian. The intercept's flat prior counts as a density of 1.
    pub fn log_evidence(&self) -> Option<f64> {
        self.prior_precision().map(|_| self.details.statistics.log_evidence)
    }

    /// The rows of `x` that the model can predict perfectly, in order. They say nothing of the finite
    /// coefficients, so the errors and the degrees of freedom leave them out.
    pub fn separated_rows(&self) -> &[usize] {
        &self.details.separated
    }

    /// The names of the coefficients that run to infinity to fit the
    /// [`separated_rows`](Self::separated_rows). They have no standard error, and tables show them
    /// as infinite. Their values here are only large enough to predict those rows to the last digit.
    pub fn infinite_coefficients(&self) -> Vec<&str> {
        self.infinite_names()
    }

    /// The exponential of each coefficient and of its Wald interval at `level`. They are odds ratios
    /// under the logit link, rate or risk ratios under the log, and hazard ratios under the cloglog.
    ///
    /// # Errors
    ///
    /// Under another link, or unless `level` is strictly between 0 and 1.
    pub fn ratios(&self, level: f64) -> Result<CoefficientTable> {
        let title = match self.own_family().link {
            Link::Logit => "odds ratio",
            Link::Log => "ratio",
            Link::Cloglog => "hazard ratio",
            _ => {
                return Err(Error::Unsuitable {
                    argument: "ratios",
                    problem: "need the logit, log or cloglog link",
                });
            }
        };
        self.exponentiated(title, level)
    }

    /// The mean at each row of `x`, with its uncertainty. That is NaN at a row whose linear predictor
    /// the data do not determine, such as a separated one. So is the mean of a row that an infinite
    /// coefficient moves only part of the way to its limit.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<Vec<MeanPredictive>> {
        let (x, family) = (x.lend("x")?, self.own_family());
        let linear = self.predictive_with_noise(x.view(), self.dispersion().sqrt())?;
        let of_row = |mut own: Predictive| {
            let is_partway = own.model_scale.is_nan() && own.mean.abs() < AS_GOOD_AS_INFINITE - 1.0;
            if is_partway && !self.details.infinite.is_empty() {
                own.mean = f64::NAN;
            }
            MeanPredictive::new(family, own)
        };
        Ok(linear.into_iter().map(of_row).collect())
    }

    /// The likelihood-ratio test of a `smaller` model of the same family and rows: χ² on the fall in
    /// deviance, or F if a dispersion is estimated. Negative binomials may each have their own θ.
    ///
    /// # Errors
    ///
    /// If `smaller` is not nested as [`OlsFit::f_test`] requires; or if either fit has a correction, a
    /// prior or a robust covariance, for which there is [`wald`](Self::wald).
    pub fn likelihood_ratio_test(&self, smaller: &Self) -> Result<Test> {
        let [ours, theirs] = [self, smaller].map(|fit| match fit.own_family() {
            family if family.estimates_theta() => family.at_theta(1.0),
            family => family,
        });
        if ours != theirs {
            return Err(Error::NotNested {
                reason: format!("its family is {theirs}, and not {ours}"),
            });
        }
        self.require_classical("a likelihood-ratio test")?;
        let (count, _) =
            self.as_least_squares()?.f_test(&smaller.as_least_squares()?)?.degrees_of_freedom();
        let gain = match ours.estimates_theta() && !ours.estimates_dispersion() {
            true => 2.0 * (self.log_likelihood() - smaller.log_likelihood()),
            false => smaller.deviance() - self.deviance(),
        };
        Ok(match ours.estimates_dispersion() {
            true => Test::f(gain.max(0.0) / count / self.dispersion(), count, self.df_residual()),
            false => Test::chi_squared(gain.max(0.0), count),
        })
    }

    /// The least-squares fit of the same rows, which can tell whether it has another's columns.
    fn as_least_squares(&self) -> Result<OlsFit> {
        let problem = "compares maxima of the likelihood, with no correction or prior; use wald";
        let factorization = self
            .predictor
            .factorization()
            .filter(|_| self.details.criterion == Criterion::Likelihood);
        let mut factorization = factorization
            .ok_or(Error::Unsuitable { argument: "a likelihood-ratio test", problem })?
            .clone();
        let (estimate, tally, sketch) =
            Arc::unwrap_or_clone(Arc::clone(&self.details.least_squares));
        factorization.sample.tally = tally;
        let shared = Shared::new(self.options().clone(), Provenance::Factored(factorization));
        Ok(Predictor::new(shared, estimate)?.with(OlsDetails { sketch, ..OlsDetails::default() }))
    }
}
