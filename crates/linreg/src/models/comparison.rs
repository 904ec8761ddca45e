//! Choosing among models, or averaging them, by their evidence.

use std::fmt;

use linreg_core::{DesignMatrix, Error, MatrixView, Result};

use super::additive::{AdditiveDetails, AdditiveFit};
use super::bayesian::divergence::divergence;
use super::bayesian::{BayesianDetails, Posterior};
use crate::distribution::{Mixture, Predictive, log_sum_exp};
use crate::fit::Fit;
use crate::sealed::Sealed;

/// The details of a [`Fit`] that a [`Comparison`] can hold.
pub trait Comparable: Sealed + Sized {
    #[doc(hidden)]
    fn log_evidence(fit: &Fit<Self>) -> f64;

    #[doc(hidden)]
    fn predictive(fit: &Fit<Self>, x: MatrixView<'_>) -> Result<Vec<Predictive>>;

    /// A hash of the target's values, or zero if there is none, and their standard deviation.
    #[doc(hidden)]
    fn target(fit: &Fit<Self>) -> (u64, f64);

    /// Why the fit's evidence means nothing, if it fits its target exactly.
    #[doc(hidden)]
    fn exactness(fit: &Fit<Self>) -> Option<&'static str>;
}

impl Sealed for BayesianDetails {}

impl Comparable for BayesianDetails {
    fn log_evidence(fit: &Posterior) -> f64 {
        fit.log_evidence()
    }

    fn predictive(fit: &Posterior, x: MatrixView<'_>) -> Result<Vec<Predictive>> {
        fit.predictive(&x)
    }

    fn target(fit: &Posterior) -> (u64, f64) {
        let moments = &fit.state().root.moments;
        let variance = moments.squares[moments.target(0)] / moments.weight.hi;
        (fit.state().seen.fingerprint, variance.sqrt() * fit.estimate().unit())
    }

    fn exactness(fit: &Posterior) -> Option<&'static str> {
        let reason =
            "it fits exactly, so its β was stopped at the rounding level; give Noise::precision";
        fit.beta_is_stopped().then_some(reason)
    }
}

impl Sealed for AdditiveDetails {}

impl Comparable for AdditiveDetails {
    fn log_evidence(fit: &AdditiveFit) -> f64 {
        fit.log_evidence()
    }

    fn predictive(fit: &AdditiveFit, x: MatrixView<'_>) -> Result<Vec<Predictive>> {
        fit.predictive(&x)
    }

    fn target(fit: &AdditiveFit) -> (u64, f64) {
        let variance = fit.estimate().total / fit.sample().weight.hi;
        // A family's total is its null deviance, which depends on more than the targets.
        let spread = fit.family().map_or(variance.sqrt() * fit.estimate().unit(), |_| 0.0);
        (fit.details.statistics.fingerprint, spread)
    }

    fn exactness(fit: &AdditiveFit) -> Option<&'static str> {
        if fit.family().is_some_and(|own| !own.has_exact_density()) {
            return Some("its family has no likelihood, and so no evidence");
        }
        (!fit.log_evidence().is_finite()).then_some("it fits exactly, so its evidence is infinite")
    }
}

/// Bayesian model comparison and averaging over posteriors, or additive fits, of one target. It prints as a table.
///
/// ```
/// use linreg::{Bayesian, Comparison, basis::Polynomial};
///
/// let x: Vec<f64> = (0..30).map(|i| f64::from(i) / 15.0 - 1.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x * x + 0.05 * (1e3 * x.exp()).sin()).collect();
/// let fit = |degree| Bayesian::new().basis(Polynomial::new(degree)).fit(&x, &y);
/// let models = Comparison::new([fit(1)?, fit(2)?, fit(6)?])?;
/// assert_eq!(models.best(), 1);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Comparison<E = BayesianDetails> {
    models: Vec<Fit<E>>,
    probabilities: Vec<f64>,
}

impl Comparison {
    /// Compares `models`, giving each the same prior probability.
    ///
    /// # Errors
    ///
    /// If there is no model, or if the evidences are not comparable: the models differ in targets,
    /// weights or row order; only some have an unpenalised intercept; or one has a β that was
    /// [capped](crate::Fit::beta_is_stopped).
    pub fn new(models: impl IntoIterator<Item = Posterior>) -> Result<Self> {
        Self::of(models)
    }

    /// The expected log Bayes factor of model `i` over model `j` if model `i` is true, for targets
    /// of weight 1 at the rows of `x`. It is the Kullback–Leibler divergence of the models'
    /// Gaussian marginals at the fitted α and β, over the N − 1 contrasts if the intercept is
    /// unpenalised. It is never negative.
    ///
    /// # Errors
    ///
    /// If there is no such model, or as for [`predictive`](Self::predictive).
    pub fn expected_log_bayes_factor<A>(
        &self,
        i: usize,
        j: usize,
        x: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<f64> {
        let model = |argument, index: usize| {
            self.models.get(index).ok_or(Error::OutOfRange {
                argument,
                value: index as f64,
                expected: "the index of a model",
            })
        };
        divergence(model("i", i)?, model("j", j)?, x.lend("x")?.view())
    }
}

impl<E: Comparable> Comparison<E> {
    /// Like [`new`](Comparison::new), for posteriors or for [additive fits](AdditiveFit). The evidence
    /// of an additive fit is its [`log_evidence`](AdditiveFit::log_evidence).
    ///
    /// # Errors
    ///
    /// As for [`new`](Comparison::new).
    pub fn of(models: impl IntoIterator<Item = Fit<E>>) -> Result<Self> {
        let models = Vec::from_iter(models);
        let first =
            models.first().ok_or(Error::Unsuitable { argument: "models", problem: "is empty" })?;
        if let Some((index, reason)) = models
            .iter()
            .enumerate()
            .find_map(|(index, model)| Some((index, objection(first, model)?)))
        {
            return Err(Error::Incomparable { index, reason });
        }
        let equal = vec![1.0; models.len()];
        Self { models, probabilities: Vec::new() }.with_priors(&equal)
    }

    /// Sets the models' prior probabilities in proportion to `priors`.
    ///
    /// # Errors
    ///
    /// Fails unless there is one prior per model, all finite and non-negative, and not all zero.
    pub fn with_priors(mut self, priors: &[f64]) -> Result<Self> {
        if priors.len() != self.models.len() {
            let (found, expected) = (priors.len(), self.models.len());
            return Err(Error::Mismatch {
                argument: "priors",
                unit: "entries",
                found,
                expected,
                reason: "one for each model",
            });
        }
        let is_bad = |prior: &f64| !(*prior >= 0.0 && prior.is_finite());
        if let Some(row) =
            priors.iter().position(is_bad).or(priors.iter().all(|&prior| prior == 0.0).then_some(0))
        {
            return Err(Error::BadEntry {
                argument: "priors",
                row,
                column: 0,
                value: priors[row],
                expected: "finite numbers, none negative and not all zero",
            });
        }
        let logs: Vec<f64> = priors
            .iter()
            .enumerate()
            .map(|(k, prior)| self.log_bayes_factor(k, 0) + prior.ln())
            .collect();
        let total = log_sum_exp(&logs);
        self.probabilities = logs.iter().map(|log| (log - total).exp()).collect();
        Ok(self)
    }

    /// The models, in the order given.
    pub fn models(&self) -> &[Fit<E>] {
        &self.models
    }

    /// The posterior probability of each model.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// The index of the most probable model; the first, if several tie.
    pub fn best(&self) -> usize {
        (0..self.models.len())
            .rev()
            .max_by(|&a, &b| self.probabilities[a].total_cmp(&self.probabilities[b]))
            .unwrap_or(0)
    }

    /// The log Bayes factor ln p(y | model `i`) − ln p(y | model `j`), or NaN for a bad index.
    pub fn log_bayes_factor(&self, i: usize, j: usize) -> f64 {
        self.models
            .get(i)
            .zip(self.models.get(j))
            .map_or(f64::NAN, |(a, b)| E::log_evidence(a) - E::log_evidence(b))
    }

    /// The models' predictions at each row of `x`, averaged by posterior probability.
    ///
    /// # Errors
    ///
    /// As for [`Fit::predict`](crate::Fit::predict): every model must take this `x`.
    pub fn predict<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<f64>> {
        let each = self.models.iter().map(|model| model.predict(x)).collect::<Result<Vec<_>>>()?;
        Ok((0..each[0].len())
            .map(|i| {
                each.iter()
                    .zip(&self.probabilities)
                    .map(|(means, probability)| probability * means[i])
                    .sum()
            })
            .collect())
    }

    /// The mixture of the models' predictive distributions at each row of `x`.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Mixture>> {
        let x = x.lend("x")?;
        let each = self
            .models
            .iter()
            .map(|model| E::predictive(model, x.view()))
            .collect::<Result<Vec<_>>>()?;
        let possible =
            || self.probabilities.iter().zip(&each).filter(|(probability, _)| **probability > 0.0);
        Ok((0..each[0].len())
            .map(|i| {
                Mixture(possible().map(|(&probability, parts)| (probability, parts[i])).collect())
            })
            .collect())
    }
}

fn objection<E: Comparable>(first: &Fit<E>, model: &Fit<E>) -> Option<&'static str> {
    // The hash covers the target's values. The sums reveal different weights or dropped rows.
    let [(our_hash, ours), (their_hash, theirs)] = [first, model].map(|fit| {
        let ((hash, spread), sample) = (E::target(fit), fit.sample());
        let (tally, weight) = (sample.tally, sample.weight.hi * sample.root_unit().squared());
        (
            hash,
            [
                tally.rows as f64,
                tally.observations,
                weight,
                spread,
                (tally.log_precision / tally.observations).exp(),
            ],
        )
    });
    let [our_scales, their_scales] = [first, model].map(|fit| {
        fit.family().map(|own| (own.link, own.is_binomial(), own.has_continuous_targets()))
    });
    if our_scales != their_scales {
        return Some(
            "it and models[0] differ in their link or their kind of target, so their evidences are on different scales",
        );
    }
    // A fit to a summary has no hash.
    if (our_hash != their_hash && our_hash != 0 && their_hash != 0)
        || ours.iter().zip(theirs).any(|(a, b)| (a - b).abs() > 1e-9 * a.abs())
    {
        Some("it was not fitted to the same targets and weights as models[0], in the same order")
    } else if first.has_free_intercept() != model.has_free_intercept() {
        Some(
            "only one of it and models[0] has a free intercept, whose flat prior has no natural \
             scale",
        )
    } else {
        E::exactness(model)
    }
}

impl<E: Comparable> fmt::Display for Comparison<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "model  coefficients  log evidence  probability")?;
        for (index, (model, probability)) in self.models.iter().zip(&self.probabilities).enumerate()
        {
            write!(
                f,
                "\n{index:>5}  {:>12}  {:>12.3}  {probability:>11.4}",
                model.coefficients().len(),
                E::log_evidence(model)
            )?;
        }
        Ok(())
    }
}
