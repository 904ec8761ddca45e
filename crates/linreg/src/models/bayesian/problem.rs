//! Converts the prior and noise to scaled units, chooses α and β, and conditions on the data.

use std::f64::consts::TAU;
use std::sync::Arc;

use linreg_core::{Error, Matrix, Result};
use linreg_engine::data::TermPenalty;
use linreg_engine::num::Unit;
use linreg_engine::solve::{Intercept, PenaltyScale, SlopeUnit};

use super::ard::{Relevance, SharedPrior};
use super::conditional::{Conditional, ScaledPrior};
use super::evidence::{Choice, Evidence, NoiseRule};
use super::observations::Observations;
use super::prior::{BayesianOptions, NoiseKind, Prior, PriorKind};
use crate::fit::Options;
use crate::quadratic::{Loadings, NULL_SPACE_SHARE, Root, Spectrum};

/// The prior precision of a spline's line, over that of a standardised slope. The line is as good
/// as free, and the evidence still does not depend on units.
const LINE_SHARE: f64 = 1e-4;

pub(crate) struct BayesProblem<'a> {
    pub assumptions: &'a BayesianOptions,
    pub seen: &'a Observations,
    pub root: &'a Arc<Root>,
    pub options: &'a Options,
}

/// The prior and the noise once every hyperparameter has a value.
#[derive(Clone, Debug)]
pub(crate) struct Settled {
    /// The prior in the caller's units, as `Posterior::prior` returns it.
    pub stated: Prior,
    pub prior: ScaledPrior,
    /// λ = α/β. It is finite, because a prior of infinite strength has zero loadings instead.
    pub lambda: f64,
    pub evidence: Evidence,
    /// The noise precision in scaled units, or a placeholder if there are no data to estimate it.
    pub beta: f64,
    /// Whether the estimate of β was capped at the rounding level of the data.
    pub is_stopped: bool,
}

impl BayesProblem<'_> {
    /// The unit of the weighted residuals.
    fn noise_unit(&self) -> Unit {
        self.root.target_unit(0) * self.root.moments.root_unit()
    }

    /// The cap on β: the precision of noise that is only the rounding of the stored target.
    fn highest_beta(&self) -> f64 {
        let moments = &self.root.moments;
        let size = moments.stored_norm(moments.target(0));
        self.seen.tally.observations
            / (self.seen.shape.target_rounding_unit
                * if size > 0.0 { size } else { moments.weight.hi.sqrt() })
            .powi(2)
    }

    pub fn evidence(&self, noise: NoiseKind) -> Evidence {
        let (observations, unit) = (self.seen.tally.observations, self.noise_unit().squared());
        let rule = match noise {
            NoiseKind::Known(beta) => NoiseRule::Fixed(beta * unit),
            NoiseKind::Gamma { shape, rate } => NoiseRule::Gamma { shape, rate: rate / unit },
            // With no data, any β gives back the prior.
            _ if self.seen.tally.rows == 0 => NoiseRule::Fixed(1.0),
            NoiseKind::Residual => {
                NoiseRule::Fixed((observations / self.root.floors[0]).min(self.highest_beta()))
            }
            NoiseKind::ByEvidence => NoiseRule::Free { limit: self.highest_beta() },
        };
        Evidence {
            count: observations - f64::from(self.root.moments.intercept == Intercept::Free),
            rule,
        }
    }

    /// The unit of α. Under the conjugate prior, α is relative to β.
    fn alpha_unit(&self, rule: NoiseRule) -> Unit {
        match rule {
            NoiseRule::Gamma { .. } => self.root.moments.root_unit().squared(),
            _ => Unit::ONE / self.root.target_unit(0).squared(),
        }
    }

    /// The diagonal of the prior's loadings at α = 1, for raw or for standardised slopes.
    fn unit_loadings(&self, terms: Vec<TermPenalty>) -> Vec<f64> {
        let scale = PenaltyScale {
            terms,
            ..self.options.penalty_scale(self.assumptions.is_standardized())
        };
        let sizes = self.root.sizes(&scale);
        let least =
            sizes.iter().map(|size| size.factor).filter(|&factor| factor > 0.0).fold(1.0, f64::min);
        let loading = |size: &SlopeUnit| {
            let proper = SlopeUnit { factor: size.factor.max(NULL_SPACE_SHARE * least), ..*size };
            if size.is_flat { 0.0 } else { proper.loading(Unit::ONE) }
        };
        let mut loadings: Vec<f64> = sizes.iter().map(loading).collect();
        loadings[0] = f64::from(self.root.moments.intercept == Intercept::Penalised);
        loadings
    }

    /// The prior at α = 1: the `Prior::gaussian` if one was given, and otherwise isotropic.
    pub fn unit_prior(&self) -> Result<ScaledPrior> {
        let terms = match self.assumptions.prior.shape {
            PriorKind::Gaussian(_) => return Ok(self.scaled_prior()?.0),
            PriorKind::Ard | PriorKind::Independent(_) => Vec::new(),
            PriorKind::ByEvidence | PriorKind::Isotropic(_) => {
                self.options.penalties_with_roughness(
                    self.assumptions.prior.smooths_splines.then_some(LINE_SHARE),
                )?
            }
        };
        let diagonal = self.unit_loadings(terms.clone());
        let mean = vec![0.0; diagonal.len()];
        let loadings = Loadings::new(diagonal, &terms, None, &self.options.engine.backend)?;
        Ok(ScaledPrior { loadings, mean, general: None })
    }

    /// The prior in scaled units up to the factor α, and α itself unless it is to be estimated.
    fn scaled_prior(&self) -> Result<(ScaledPrior, Option<f64>)> {
        let moments = &self.root.moments;
        let (size, first) =
            (self.root.norms.len(), usize::from(moments.intercept == Intercept::Absent));
        let check_size = |found: usize| match found + first == size {
            true => Ok(()),
            false => Err(Error::Mismatch {
                argument: "prior",
                unit: "coefficients",
                found,
                expected: size - first,
                reason: "counting the intercept if there is one",
            }),
        };
        Ok(match &self.assumptions.prior.shape {
            PriorKind::ByEvidence | PriorKind::Ard => (self.unit_prior()?, None),
            PriorKind::Isotropic(f64::INFINITY) => {
                (ScaledPrior::diagonal(vec![0.0; size]), Some(1.0))
            }
            PriorKind::Isotropic(alpha) => (self.unit_prior()?, Some(*alpha)),
            PriorKind::Independent(alphas) => {
                check_size(alphas.len())?;
                let mut loadings = self.unit_loadings(Vec::new());
                loadings[first..]
                    .iter_mut()
                    .zip(alphas.iter())
                    .filter(|(loading, _)| **loading > 0.0)
                    .for_each(|(loading, alpha)| *loading /= alpha.sqrt());
                (ScaledPrior::diagonal(loadings), Some(1.0))
            }
            PriorKind::Gaussian(general) => {
                check_size(general.mean.len())?;
                let root = self.root;
                let entry = |i: usize, j: usize| {
                    if i.min(j) < first {
                        0.0
                    } else {
                        general.root[(i - first, j - first)] * root.unit(i)
                    }
                };
                let mean = |j: usize| {
                    if j < first {
                        0.0
                    } else {
                        general.mean[j - first] * (root.unit(j) / root.target_unit(0))
                    }
                };
                let loadings = Loadings::Full(Matrix::from_fn(size, size, entry));
                (
                    ScaledPrior {
                        loadings,
                        mean: (0..size).map(mean).collect(),
                        general: Some(general.clone()),
                    },
                    Some(1.0),
                )
            }
        })
    }

    /// Converts a raw α to scaled units, and divides it by β if β is fixed, which gives λ.
    pub fn lambda(&self, alpha: f64, rule: NoiseRule) -> f64 {
        let alpha = alpha / self.alpha_unit(rule);
        if let NoiseRule::Fixed(beta) = rule { alpha / beta } else { alpha }
    }

    pub fn settle(&self) -> Result<(Settled, Conditional)> {
        let noise = self.assumptions.noise.given(self.seen.has_sigmas())?;
        let (evidence, (mut prior, alpha)) = (self.evidence(noise), self.scaled_prior()?);
        let is_empty = self.seen.tally.rows == 0;
        if is_empty
            && (alpha.is_none()
                || self.assumptions.is_standardized()
                || self.root.moments.intercept == Intercept::Free)
        {
            let problem = "must be proper to start with no data: give Prior::gaussian, or \
                           Prior::isotropic in raw units with penalize_intercept(true)";
            return Err(Error::Unsuitable { argument: "prior", problem });
        }

        let raw_alpha = |choice: Choice| {
            let scaled = if matches!(evidence.rule, NoiseRule::Gamma { .. }) {
                choice.lambda
            } else {
                choice.lambda * choice.beta
            };
            scaled * self.alpha_unit(evidence.rule)
        };
        let chosen = |shape| Prior {
            shape,
            chosen_standardized: Some(self.assumptions.is_standardized()),
            ..self.assumptions.prior
        };
        let mut stated = chosen(self.assumptions.prior.shape.clone());
        let mut spectrum = None;
        let mut choice = match (alpha, evidence.rule) {
            (Some(alpha), NoiseRule::Fixed(_) | NoiseRule::Gamma { .. }) => {
                Choice { lambda: self.lambda(alpha, evidence.rule), beta: f64::NAN }
            }
            (Some(alpha), rule) => evidence.maximise(
                spectrum.insert(prior.spectrum(self.root, &self.options.engine)?),
                Some(self.lambda(alpha, rule)),
            ),
            (None, _) => {
                let choice = evidence.maximise(
                    spectrum.insert(prior.spectrum(self.root, &self.options.engine)?),
                    None,
                );
                stated = chosen(PriorKind::Isotropic(raw_alpha(choice)));
                choice
            }
        };
        if matches!(self.assumptions.prior.shape, PriorKind::Ard) {
            let (variances, beta) =
                self.relevance(&prior, evidence, (choice, spectrum.as_ref()))?;
            let intercept = self.root.moments.intercept;
            let alpha = |(j, variance): (usize, &f64)| {
                if j == 0 && intercept == Intercept::Free {
                    0.0
                } else {
                    raw_alpha(Choice { lambda: 1.0 / variance, beta })
                }
            };
            stated = chosen(PriorKind::Independent(
                variances
                    .iter()
                    .enumerate()
                    .skip(usize::from(intercept == Intercept::Absent))
                    .map(alpha)
                    .collect(),
            ));
            prior = prior.with_variances(&variances);
            (choice, spectrum) = (Choice { lambda: 1.0, beta }, None);
        } else if alpha.is_none() && choice.lambda.is_infinite() {
            (prior, choice.lambda, spectrum) = (prior.fixed_at_mean(), 1.0, None);
        }
        if !choice.lambda.is_normal() {
            return Err(Error::NoDigits {
                method: "this prior and noise",
                advice: "α/β is beyond the range of f64, so rescale y",
            });
        }

        let conditional = prior.condition(self, spectrum, choice.lambda)?;
        let beta = if matches!(evidence.rule, NoiseRule::Free { .. }) {
            choice.beta
        } else {
            evidence.beta(conditional.objective)
        };
        let is_estimated = matches!(noise, NoiseKind::ByEvidence | NoiseKind::Residual);
        let is_stopped = is_estimated && !is_empty && beta >= self.highest_beta() * (1.0 - 1e-9);
        Ok((
            Settled { stated, prior, lambda: choice.lambda, evidence, beta, is_stopped },
            conditional,
        ))
    }

    /// Runs ARD, and returns the prior variances and β. The search starts from the best isotropic
    /// prior if the data determine every slope, and otherwise from no slopes, to stay small.
    fn relevance(
        &self,
        prior: &ScaledPrior,
        evidence: Evidence,
        (Choice { lambda, beta }, spectrum): (Choice, Option<&Spectrum>),
    ) -> Result<(Vec<f64>, f64)> {
        let (root, backend) = (self.root, &self.options.engine.backend);
        let (columns, lengths) =
            (prior.loadings.apply(&root.rows, backend), prior.loadings.lengths());
        let candidates = lengths.iter().filter(|&&length| length > 0.0).count();
        let variances =
            lengths.iter().map(|&length| if length > 0.0 { 1.0 / lambda } else { 0.0 }).collect();
        let log_evidence = spectrum.map_or(f64::NEG_INFINITY, |spectrum| {
            let shrunk = spectrum.at(lambda);
            evidence.log(beta, shrunk.rss + shrunk.penalty, spectrum.log_determinant(lambda))
        });
        self.relevance_of(&columns, evidence)
            .maximise(SharedPrior { variances, beta, log_evidence }, candidates)
    }

    pub(super) fn relevance_of<'a>(
        &'a self,
        columns: &'a Matrix,
        evidence: Evidence,
    ) -> Relevance<'a> {
        let (root, tally) = (&self.root, self.seen.tally);
        let rows = evidence.count - (tally.observations - tally.rows as f64).max(0.0);
        Relevance {
            columns,
            target: root.targets.column(0),
            floor: root.floors[0],
            evidence,
            rows,
            backend: &self.options.engine.backend,
        }
    }

    /// The log evidence in raw units, including all its constant terms.
    pub fn log_evidence(&self, evidence: Evidence, beta: f64, conditional: &Conditional) -> f64 {
        let moments = &self.root.moments;
        if self.seen.tally.rows == 0 {
            return 0.0;
        }
        let log_weight = moments.weight.hi.ln() + 2.0 * moments.root_unit().ln();
        let of_weights = self.seen.tally.log_precision
            - if moments.intercept == Intercept::Free { log_weight } else { 0.0 };
        let of_units = -evidence.count * self.noise_unit().ln();
        evidence.log(beta, conditional.objective, conditional.log_determinant)
            + of_weights / 2.0
            + of_units
    }

    /// The log-likelihood of residuals with this scaled sum of squares, in raw units.
    pub fn log_likelihood(&self, beta: f64, rss: f64) -> f64 {
        let tally = self.seen.tally;
        let log_beta = beta.ln() - 2.0 * self.noise_unit().ln();
        (tally.log_precision + tally.observations * (log_beta - TAU.ln()) - beta * rss) / 2.0
    }
}
