//! Choosing among models, or averaging them, by their evidence.

use std::fmt;

use linreg_core::{DesignMatrix, Error, Result};

use super::divergence::divergence;
use super::posterior::Posterior;
use crate::distribution::{Mixture, log_sum_exp};

/// Bayesian model comparison and averaging over posteriors of one target. It prints as a table.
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
pub struct Comparison {
    models: Vec<Posterior>,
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
        let models: Vec<Posterior> = models.into_iter().collect();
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
    pub fn models(&self) -> &[Posterior] {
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
            .map_or(f64::NAN, |(a, b)| a.log_evidence() - b.log_evidence())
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
        let each =
            self.models.iter().map(|model| model.predictive(x)).collect::<Result<Vec<_>>>()?;
        let possible =
            || self.probabilities.iter().zip(&each).filter(|(probability, _)| **probability > 0.0);
        Ok((0..each[0].len())
            .map(|i| {
                Mixture(possible().map(|(&probability, parts)| (probability, parts[i])).collect())
            })
            .collect())
    }
}

fn objection(first: &Posterior, model: &Posterior) -> Option<&'static str> {
    // The hash covers the target's values. The sums reveal different weights or dropped rows.
    let summary = |model: &Posterior| {
        let (seen, moments) = (&model.state().seen, &model.state().root.moments);
        let weight = moments.weight.hi * moments.root_unit().squared();
        let spread = (moments.squares[moments.target(0)] / moments.weight.hi).sqrt()
            * model.estimate().unit();
        (
            (seen.fingerprint, seen.tally.rows),
            [
                seen.tally.observations,
                weight,
                spread,
                (seen.tally.log_precision / seen.tally.observations).exp(),
            ],
        )
    };
    let (mine, theirs) = (summary(first), summary(model));
    // A posterior from a summary has no hash.
    let differ = |a: u64, b: u64| a != b && a != 0 && b != 0;
    if differ(mine.0.0, theirs.0.0)
        || mine.0.1 != theirs.0.1
        || mine.1.iter().zip(theirs.1).any(|(a, b)| (a - b).abs() > 1e-9 * a.abs())
    {
        Some("it was not fitted to the same targets and weights as models[0], in the same order")
    } else if first.has_free_intercept() != model.has_free_intercept() {
        Some(
            "only one of it and models[0] has a free intercept, whose flat prior has no natural \
             scale",
        )
    } else if model.beta_is_stopped() {
        Some("it fits exactly, so its β was stopped at the rounding level; give Noise::precision")
    } else {
        None
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "model  coefficients  log evidence  probability")?;
        for (index, (model, probability)) in self.models.iter().zip(&self.probabilities).enumerate()
        {
            write!(
                f,
                "\n{index:>5}  {:>12}  {:>12.3}  {probability:>11.4}",
                model.mean().len(),
                model.log_evidence()
            )?;
        }
        Ok(())
    }
}
