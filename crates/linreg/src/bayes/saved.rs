//! What must hold of a loaded posterior.

use super::assumptions::{GeneralPrior, Prior, PriorKind};
use super::observations::Retained;
use super::posterior::PosteriorState;
use crate::saving::{Savable, are_exponents};
use crate::{BayesianDetails, Posterior};

impl Savable for BayesianDetails {
    const KIND: &'static str = "Posterior";

    fn is_consistent(fit: &Posterior) -> bool {
        let PosteriorState { options, assumptions, seen, likelihood, settled, spread, .. } =
            fit.state();
        let (features, count) = (fit.slopes().len(), fit.coefficients().len());
        let (size, moments, root) = (features + 1, &likelihood.moments, &likelihood.root);
        let is_general = |general: &GeneralPrior| {
            general.mean.len() == count
                && general.root.shape() == (count, count)
                && general.precision.shape() == (count, count)
        };
        let is_prior = |prior: &Prior| match &prior.shape {
            PriorKind::Gaussian(general) => is_general(general),
            PriorKind::Independent(alphas) => alphas.len() == count,
            _ => true,
        };
        let is_held = match &seen.held {
            Retained::Nothing => seen.tally.rows == 0,
            Retained::Rows(rows) => {
                rows.has_width(if rows.basis(options.reading.basis.as_deref()).is_some() {
                    options.inputs
                } else {
                    features
                })
            }
            Retained::Summary(summary) => {
                summary.is_consistent(features) && summary.shape.targets == 1
            }
        };
        is_held
            && (options.inputs, options.intercept, options.features(), seen.shape.features)
                == (fit.options().inputs, fit.has_intercept(), features, features)
            && seen.shape.nrows.max(seen.tally.rows) <= usize::MAX / 8
            && moments.intercept == fit.design().objective.intercept
            && [moments.exponents.len(), moments.means.len(), moments.squares.len()]
                == [size + 1; 3]
            && are_exponents(moments.exponents.iter().chain([&moments.root_exponent]))
            && root.rows.shape() == (root.target.len().min(size), size)
            && likelihood.sums.as_ref().is_none_or(|sums| {
                sums.products.shape() == (size + 1, size + 1) && sums.norms.len() == size + 1
            })
            && [&assumptions.prior, &settled.stated].into_iter().all(is_prior)
            && settled.prior.general.as_deref().is_none_or(is_general)
            && settled.prior.mean.len() == size
            && settled.prior.loadings.has_size(size)
            && spread.has_size(size)
    }
}
