//! The distribution behind a posterior's intervals.
//!
//! If α and β are given, it is the textbook posterior. If either was estimated, it has the second
//! moments, about the reported mean, of the posterior with that hyperparameter integrated out.

use linreg_core::{Result, dot};
use linreg_engine::solve::Intercept;

use super::averaging::{Average, Centre, LambdaPosterior, Node, node_at_quantile, noise_variance};
use super::conditional::{ScaledPrior, level_scale};
use super::evidence::{Evidence, NoiseRule};
use super::posterior::Posterior;
use super::prior::{NoiseKind, PriorKind};
use super::problem::{BayesProblem, Settled};
use crate::quadratic::{CovarianceRoot, Spectrum};

/// The joint Student's t distribution of the coefficients and the noise, in scaled units.
#[derive(Debug)]
pub(crate) struct Intervals {
    /// A covariance root in units of the noise, or `None` to use that at the settled α and β.
    pub covariance_root: Option<CovarianceRoot>,
    pub noise_scale: f64,
    pub df: f64,
    /// The coefficients that the covariance root holds at or near zero, though the data do not.
    pub removed: Vec<Unshrunk>,
    /// The coefficients that are too large for the shared prior that shrank them.
    pub outlying: Vec<Unshrunk>,
}

/// The distribution that a coefficient would have under a broad prior of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unshrunk {
    /// The coefficient's index, where 0 is the column of ones.
    pub column: usize,
    pub mean: f64,
    /// The scale of the distribution, or NaN for a constant column.
    pub scale: f64,
}

impl Intervals {
    /// Intervals that treat the settled α and β as known.
    pub fn as_settled(settled: &Settled, evidence: Evidence) -> Self {
        let noise_scale = settled.beta.sqrt().recip();
        Self {
            covariance_root: None,
            noise_scale,
            df: evidence.df(),
            removed: Vec::new(),
            outlying: Vec::new(),
        }
    }
}

impl Posterior {
    /// The distribution behind the intervals. It is lazy, since many callers want only the mean.
    pub(super) fn intervals(&self) -> &Intervals {
        let state = self.state();
        if let Some(intervals) = state.intervals.get() {
            return intervals;
        }
        // The work stays outside `get_or_init`, where a rayon task could deadlock on itself.
        let intercept = state.root.moments.intercept == Intercept::Penalised;
        let first = if intercept { self.estimate().intercept.hi } else { 0.0 };
        let mean: Vec<f64> = [first]
            .into_iter()
            .chain(self.estimate().slopes.iter().map(|slope| slope.hi))
            .collect();
        let intervals = self.problem().intervals(&state.settled, &mean).unwrap_or(Intervals {
            covariance_root: None,
            noise_scale: f64::NAN,
            df: f64::NAN,
            removed: Vec::new(),
            outlying: Vec::new(),
        });
        state.intervals.get_or_init(|| intervals)
    }

    /// The root of the coefficients' covariance, in units of the noise.
    pub(super) fn covariance_root(&self) -> &CovarianceRoot {
        self.intervals().covariance_root.as_ref().unwrap_or(&self.state().covariance_root)
    }
}

impl Evidence {
    /// The degrees of freedom of Student's t once β is integrated out; infinite if β is known.
    pub fn df(&self) -> f64 {
        match self.rule {
            NoiseRule::Fixed(_) => f64::INFINITY,
            NoiseRule::Free { .. } => self.count,
            NoiseRule::Gamma { shape, .. } => 2.0 * shape + self.count,
        }
    }
}

impl BayesProblem<'_> {
    fn intervals(&self, settled: &Settled, mean: &[f64]) -> Result<Intervals> {
        let evidence = match self.assumptions.noise.given(self.seen.has_sigmas())? {
            NoiseKind::Residual => self.evidence(NoiseKind::ByEvidence),
            _ => settled.evidence,
        };
        match (&self.assumptions.prior.shape, evidence.rule) {
            (PriorKind::Ard, _) => self.with_columns_readmitted(settled, evidence, mean),
            (PriorKind::ByEvidence, _) => {
                let has_no_slopes =
                    matches!(settled.stated.shape, PriorKind::Isotropic(f64::INFINITY));
                let lambda = if has_no_slopes { f64::INFINITY } else { settled.lambda };
                self.with_unknown_alpha(evidence, Centre::Strength(lambda))
            }
            (_, NoiseRule::Free { .. }) => {
                let spectrum = settled.prior.spectrum(self.root, &self.options.engine)?;
                let strengths = self.strengths(&settled.prior, &spectrum, evidence);
                let (nodes, df) = strengths.of_unknown_beta(settled.lambda * settled.beta);
                Ok(self.averaged(
                    &settled.prior,
                    &spectrum,
                    &nodes,
                    Centre::Strength(settled.lambda),
                    df,
                ))
            }
            _ => Ok(Intervals::as_settled(settled, evidence)),
        }
    }

    pub(super) fn with_unknown_alpha(
        &self,
        evidence: Evidence,
        centre: Centre<'_>,
    ) -> Result<Intervals> {
        let prior = self.unit_prior()?;
        let spectrum = prior.spectrum(self.root, &self.options.engine)?;
        let nodes = self.strengths(&prior, &spectrum, evidence).of_unknown_alpha();
        let intervals = self.averaged(&prior, &spectrum, &nodes, centre, evidence.df());
        let outlying = outlying(&prior, &spectrum, node_at_quantile(&nodes, 0.5));
        Ok(Intervals { removed: constant_columns(&prior), outlying, ..intervals })
    }

    /// The posterior of λ along a `spectrum`, for columns of the size that `prior` gives them.
    pub(super) fn strengths<'a>(
        &self,
        prior: &ScaledPrior,
        spectrum: &'a Spectrum,
        evidence: Evidence,
    ) -> LambdaPosterior<'a> {
        let lengths = prior.loadings.lengths().into_iter().enumerate();
        let norms: Vec<f64> = lengths
            .map(|(j, length)| length * self.root.norms[j])
            .filter(|&norm| norm > 0.0)
            .collect();
        let typical = dot(&norms, &norms) / (norms.len() as f64 * self.seen.tally.observations);
        LambdaPosterior {
            spectrum,
            evidence,
            typical: if typical.is_normal() { typical } else { 1.0 },
        }
    }

    pub(super) fn averaged(
        &self,
        prior: &ScaledPrior,
        spectrum: &Spectrum,
        nodes: &[Node],
        centre: Centre<'_>,
        df: f64,
    ) -> Intervals {
        let level = level_scale(self.root);
        let average =
            Average { prior, spectrum, nodes, level, backend: &self.options.engine.backend };
        Intervals {
            covariance_root: Some(average.covariance_root(centre)),
            noise_scale: noise_variance(nodes).sqrt(),
            df,
            removed: Vec::new(),
            outlying: Vec::new(),
        }
    }
}

/// A constant column has no standardised slope, and the data say nothing of its raw one.
pub(super) fn constant_columns(prior: &ScaledPrior) -> Vec<Unshrunk> {
    let columns = prior
        .loadings
        .lengths()
        .into_iter()
        .enumerate()
        .skip(1)
        .filter(|&(_, length)| length == 0.0);
    columns.map(|(column, _)| Unshrunk { column, mean: 0.0, scale: f64::NAN }).collect()
}

/// The slopes that are further from zero than the shared prior predicts, when each is estimated
/// without shrinkage while the others stay shrunk.
fn outlying(prior: &ScaledPrior, spectrum: &Spectrum, node: Node) -> Vec<Unshrunk> {
    let (Node { lambda, noise_variance, .. }, directions) = (node, spectrum.directions());
    let of_column = |column: usize| {
        let loading = prior.loadings.own(column)?;
        // Sum the share of the slope that the data determine, and its shrunk estimate.
        let (mut share, mut mean) = (0.0, 0.0);
        for (i, (value, target)) in spectrum.components().enumerate() {
            let gain = directions[(column, i)] / (value + lambda / value);
            share += gain * value * directions[(column, i)];
            mean += gain * target;
        }
        let variance = noise_variance * (1.0 - share).max(0.0) / (lambda * share);
        (mean * mean * lambda > share * noise_variance && share > 0.0).then(|| Unshrunk {
            column,
            mean: loading * mean / share,
            scale: loading * variance.sqrt(),
        })
    };
    (1..prior.mean.len()).filter_map(of_column).collect()
}
