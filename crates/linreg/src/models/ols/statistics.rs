//! The standard errors, intervals and criteria of a least-squares fit.

use std::f64::consts::TAU;

use linreg_core::{DesignMatrix, Result, WeightKind};
use linreg_engine::solve::Factorization;

use super::{OlsDetails, OlsFit};
use crate::distribution::Predictive;
use crate::inference::{Inference, Inferential, NoiseModel, Sandwich};
use crate::sealed::Sealed;

impl Sealed for OlsDetails {}

impl Inferential for OlsDetails {
    fn inference(fit: &OlsFit) -> Inference<'_> {
        let classical =
            if fit.noise_is_known() { NoiseModel::Known(1.0) } else { NoiseModel::Pooled };
        let noise = fit.sandwich().map_or(classical, NoiseModel::Robust);
        Inference { estimate: fit.estimate(), factorization: fit.factorization(), noise }
    }
}

impl OlsFit {
    pub(crate) fn factorization(&self) -> &Factorization {
        self.predictor.factorization().expect("least squares keeps its factorization")
    }

    pub(crate) fn sandwich(&self) -> Option<&Sandwich> {
        self.details.sandwich.as_deref()
    }

    /// √(RSS / degrees of freedom): the estimated noise standard deviation of a row of weight 1.
    pub fn residual_std_error(&self) -> f64 {
        self.root_mean_square(self.df_residual() * self.sample().tally.retention())
    }

    /// R², adjusted for the degrees of freedom used.
    pub fn adj_r_squared(&self) -> f64 {
        let df_total = self.nobs() - f64::from(self.has_intercept());
        if self.df_residual() > 0.0 {
            1.0 - self.estimate().unexplained() * df_total / self.df_residual()
        } else {
            f64::NAN
        }
    }

    /// The Gaussian log-likelihood at the maximum-likelihood [noise](Self::noise_precision).
    /// Precision weights and sigmas add ½Σ ln wₙ.
    pub fn log_likelihood(&self) -> f64 {
        let n = self.sample().tally.observations;
        let misfit = if self.noise_is_known() {
            self.rss()
        } else {
            n * (1.0 + (self.estimate().rss / n).ln() + 2.0 * self.residual_unit().ln())
        };
        (self.sample().tally.log_precision - n * TAU.ln() - misfit) / 2.0
    }

    /// Akaike's criterion, −2·log-likelihood + 2·rank.
    pub fn aic(&self) -> f64 {
        2.0 * self.rank() as f64 + self.deviance()
    }

    /// Schwarz's Bayesian criterion, −2·log-likelihood + rank·ln N.
    pub fn bic(&self) -> f64 {
        self.rank() as f64 * self.nobs().ln() + self.deviance()
    }

    /// −2·log-likelihood, rescaled to the effective number of rows if some are partly forgotten.
    fn deviance(&self) -> f64 {
        -2.0 * self.log_likelihood() / self.sample().tally.retention()
    }

    /// ln det(ΦᵀWΦ), where Φ includes the intercept's column. −∞ if a column is aliased.
    pub fn log_determinant(&self) -> f64 {
        self.factorization().log_determinant()
    }

    /// The distribution of a new observation at each row of `x`: Student's t, or normal under
    /// [`Weighted::sigmas`](crate::Weighted::sigmas). The scale is NaN at a row that breaks a
    /// dependence among aliased columns, where the data say nothing. A robust covariance sets the
    /// variance of the fitted mean, and the noise is still the average over all rows.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        self.predictive_with_noise(x.lend("x")?.view(), self.unit_noise())
    }

    /// The noise standard deviation of a new row of weight 1. Sampling weights do not affect noise.
    fn unit_noise(&self) -> f64 {
        let sample = self.sample();
        match sample.weight_kind {
            Some(WeightKind::Sigmas) => 1.0,
            Some(WeightKind::Sampling) => {
                self.residual_std_error()
                    * ((self.nobs() / sample.weight.hi).sqrt() / sample.root_unit())
            }
            _ => self.residual_std_error(),
        }
    }
}
