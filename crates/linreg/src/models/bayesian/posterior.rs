//! The posterior, and what can be read from it.

use std::sync::{Arc, OnceLock};

use linreg_core::{DesignMatrix, Error, Result, Target};
use linreg_engine::num::{leaves_a_digit, ratio};
use linreg_engine::solve::Sample;

use super::conditional::Conditioning;
use super::intervals::Intervals;
use super::observations::Observations;
use super::prior::{BayesianOptions, NoiseKind, Prior, PriorKind};
use super::problem::{BayesProblem, Settled};
use crate::check;
use crate::fit::{Fit, Options, Predictor, Provenance, Shared};
use crate::quadratic::{CovarianceRoot, Root};

/// A fitted [`Bayesian`](crate::Bayesian) model. Its [`coefficients`](Fit::coefficients) are the
/// posterior mean.
pub type Posterior = Fit<BayesianDetails>;

/// The Bayesian results that a [`Posterior`] holds in addition to those of every [`Fit`].
#[derive(Clone, Debug)]
pub struct BayesianDetails(pub(crate) Arc<PosteriorState>);

#[derive(Debug)]
pub(crate) struct PosteriorState {
    pub assumptions: BayesianOptions,
    pub seen: Observations,
    pub root: Arc<Root>,
    pub settled: Settled,
    /// A root of the posterior covariance, conditional on the α and β in `settled`.
    pub covariance_root: CovarianceRoot,
    pub(crate) evidence: EvidenceParts,
    pub intervals: OnceLock<Intervals>,
}

/// The log evidence (log marginal likelihood), split into a fit term and a complexity penalty.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EvidenceParts {
    /// The log evidence, `best_fit + log_occam_factor`.
    pub total: f64,
    /// The log-likelihood at the posterior mean and [`beta`](Fit::beta).
    pub best_fit: f64,
    /// The log Occam factor, `total - best_fit`, which penalises the model's complexity.
    pub log_occam_factor: f64,
}

impl Posterior {
    pub(super) fn infer(
        options: Options,
        assumptions: BayesianOptions,
        seen: Observations,
    ) -> Result<Self> {
        let root = Arc::new(seen.root(assumptions.intercept(options.intercept), &options)?);
        let problem =
            BayesProblem { assumptions: &assumptions, seen: &seen, root: &root, options: &options };
        let (settled, conditional) = problem.settle()?;
        let total = problem.log_evidence(settled.evidence, settled.beta, &conditional);
        let best_fit = problem.log_likelihood(settled.beta, conditional.rss);
        let mut estimate = root.moments.estimate(0, conditional.mean.iter().copied()).0;
        estimate.rss = conditional.rss;
        estimate.error = ratio(conditional.error, conditional.error_scale(&root));
        if !total.is_finite()
            || (estimate.error > 0.0
                && !leaves_a_digit(estimate.error)
                && matches!(conditional.covariance_root, CovarianceRoot::LowRank(_)))
        {
            return Err(Error::NoDigits {
                method: "this prior and noise",
                advice: "rescale x and y, or use standardize(true)",
            });
        }

        let Observations { shape, tally, .. } = &seen;
        let sample = Sample {
            nrows: shape.nrows,
            tally: *tally,
            weight_kind: shape.weight_kind,
            ..root.sample()
        };
        let source = match conditional.conditioning {
            Conditioning::Factor(factor) => Provenance::Conditioned(sample, factor),
            Conditioning::Number(known) => {
                estimate.condition_number = Some(known);
                Provenance::Unfactored(sample)
            }
        };
        let predictor = Predictor::new(Shared::new(options, source), estimate)?;
        let evidence = EvidenceParts { total, best_fit, log_occam_factor: total - best_fit };
        Ok(predictor.with(BayesianDetails(Arc::new(PosteriorState {
            assumptions,
            seen,
            root,
            settled,
            covariance_root: conditional.covariance_root,
            evidence,
            intervals: OnceLock::new(),
        }))))
    }

    pub(crate) fn state(&self) -> &PosteriorState {
        &self.details.0
    }

    pub(super) fn problem(&self) -> BayesProblem<'_> {
        let PosteriorState { assumptions, seen, root, .. } = self.state();
        BayesProblem { assumptions, seen, root, options: self.options() }
    }

    /// Updates the posterior with more rows; an empty batch changes nothing. The result equals one
    /// fit to all rows, with estimated hyperparameters re-estimated, but the basis stays as first
    /// learnt. The cost does not grow with the earlier rows, once they outnumber the slopes.
    ///
    /// # Errors
    ///
    /// As for [`Bayesian::fit`](crate::Model::fit), or if many rows now lie well outside the range
    /// that the basis learnt. The posterior is then unchanged.
    pub fn update<A, B>(
        &mut self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<()> {
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        if y.view().is_empty_batch(&x.view()) {
            return Ok(());
        }
        let (dataset, state) = (self.options().new_dataset_with(x.view(), y.view())?, self.state());
        let options = self.options().for_refit().after_batch(&dataset)?;
        let seen = state.seen.and(&dataset, &options)?;
        *self = Self::infer(options, state.assumptions.clone(), seen)?;
        Ok(())
    }

    /// The posterior mean m_N of the coefficients, with the intercept first.
    pub fn mean(&self) -> &[f64] {
        self.coefficients()
    }

    /// The precision of an isotropic prior, on standardised slopes if [`prior`](Self::prior)
    /// says so. It is infinite if the evidence favours no slopes, 1 for [`Prior::gaussian`], and
    /// NaN for [`Prior::ard`], which has [`alphas`](Self::alphas).
    pub fn alpha(&self) -> f64 {
        match self.state().settled.stated.shape {
            PriorKind::Isotropic(alpha) => alpha,
            PriorKind::Gaussian(_) => 1.0,
            _ => f64::NAN,
        }
    }

    /// The prior precision of each coefficient: zero for an unpenalised intercept, and infinite for
    /// a coefficient that was removed from the model.
    pub fn alphas(&self) -> Vec<f64> {
        match &self.state().settled.stated.shape {
            PriorKind::Independent(alphas) => alphas.to_vec(),
            PriorKind::Gaussian(general) => {
                (0..general.mean.len()).map(|j| general.precision[(j, j)].hi).collect()
            }
            _ => (0..self.mean().len())
                .map(|j| if j == 0 && self.has_free_intercept() { 0.0 } else { self.alpha() })
                .collect(),
        }
    }

    /// The noise precision β, or its posterior mean under [`Noise::gamma`](crate::Noise). It is NaN
    /// if β is to be estimated and there are no data yet.
    pub fn beta(&self) -> f64 {
        if self.awaits_noise() {
            f64::NAN
        } else {
            self.state().settled.beta / self.residual_unit().squared()
        }
    }

    /// Whether the estimate of β was capped at the rounding level of the target, as in an exact
    /// fit, where it would be infinite. The evidence then says nothing about the model.
    pub fn beta_is_stopped(&self) -> bool {
        self.state().settled.is_stopped
    }

    /// The prior, with its estimated hyperparameters filled in. It records whether it is on
    /// standardised slopes, and can be passed to [`Bayesian::prior`](crate::Model::prior).
    pub fn prior(&self) -> Prior {
        self.state().settled.stated.clone()
    }

    /// The effective number of parameters γ, including an unpenalised intercept.
    pub fn effective_dof(&self) -> f64 {
        let state = self.state();
        let lengths = state.covariance_root.image(&state.root.rows, self.solver()).row_lengths();
        // Rounding can leak into directions that only a very weak prior fixes.
        lengths.iter().map(|length| (length * length).min(1.0)).sum::<f64>()
            + f64::from(self.has_free_intercept())
    }

    /// The log marginal likelihood ln p(y | x). The coefficients are integrated out, and so is β
    /// under [`Noise::gamma`](crate::Noise).
    pub fn log_evidence(&self) -> f64 {
        self.state().evidence.total
    }

    /// The log evidence, split into the best fit and the Occam factor.
    pub fn evidence_parts(&self) -> EvidenceParts {
        self.state().evidence
    }

    /// The log evidence of the same data for a known β, and a prior of precision α in the units
    /// of [`alpha`](Self::alpha). For [`Prior::gaussian`], α multiplies its precision.
    ///
    /// # Errors
    ///
    /// Fails unless `alpha` and `beta` are positive and `beta` is finite.
    pub fn log_evidence_at(&self, alpha: f64, beta: f64) -> Result<f64> {
        check::positive("alpha", if alpha == f64::INFINITY { 1.0 } else { alpha })?;
        check::positive("beta", beta)?;
        let problem = self.problem();
        let evidence = problem.evidence(NoiseKind::Known(beta));
        let (mut prior, mut lambda) = (problem.unit_prior()?, problem.lambda(alpha, evidence.rule));
        if lambda.is_infinite() {
            (prior, lambda) = (prior.fixed_at_mean(), 1.0);
        }
        let conditional = prior.condition(&problem, None, lambda)?;
        Ok(problem.log_evidence(evidence, evidence.beta(conditional.objective), &conditional))
    }

    /// The noise standard deviation 1/√β, in scaled units.
    pub(super) fn settled_noise_scale(&self) -> f64 {
        self.state().settled.beta.sqrt().recip()
    }

    fn awaits_noise(&self) -> bool {
        self.nobs() == 0.0
            && matches!(
                self.state().assumptions.noise.0,
                NoiseKind::ByEvidence | NoiseKind::Residual
            )
    }

    pub(super) fn require_noise(&self) -> Result<()> {
        let problem = "is not known before there are data; give Noise::precision or Noise::gamma";
        if self.awaits_noise() {
            Err(Error::Unsuitable { argument: "noise", problem })
        } else {
            Ok(())
        }
    }
}
