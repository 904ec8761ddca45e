//! Intervals after automatic relevance determination (ARD), allowing for selection uncertainty.
//!
//! The columns that ARD kept get a broad prior in place of the one fitted to them. The removed
//! columns share a narrow prior, as strong as the data allow.

use std::sync::Arc;

use linreg_core::{Matrix, Result, dot, norm};
use linreg_engine::num::ratio;

use super::averaging::{Centre, Node, node_at_quantile};
use super::conditional::ScaledPrior;
use super::evidence::{Evidence, NoiseRule};
use super::intervals::{Intervals, Unshrunk, constant_columns};
use super::problem::{BayesProblem, Settled};
use crate::quadratic::Root;

impl BayesProblem<'_> {
    /// Intervals about the scaled posterior `mean`, with the removed columns back in the model.
    pub(super) fn with_columns_readmitted(
        &self,
        settled: &Settled,
        evidence: Evidence,
        mean: &[f64],
    ) -> Result<Intervals> {
        let unit = self.unit_prior()?;
        let (loadings, chosen) = (unit.loadings.lengths(), settled.prior.loadings.lengths());
        let (root, backend) = (self.root, &self.options.engine.backend);
        let columns = unit.loadings.apply(&root.rows, backend);
        let relevance = self.relevance_of(&columns, evidence);
        let rank = chosen.iter().filter(|&&loading| loading > 0.0).count().min(root.rows.nrows());
        // An exact fit with rows to spare leaves no doubt about its columns.
        if settled.is_stopped && (rank as f64) < relevance.rows {
            return Ok(Intervals {
                removed: constant_columns(&unit),
                ..Intervals::as_settled(settled, evidence)
            });
        }
        let is_kept = relevance.clearly_relevant(
            (0..chosen.len()).map(|j| ratio(chosen[j], loadings[j]).powi(2)).collect(),
        )?;
        let kept = is_kept.iter().filter(|&&is_kept| is_kept).count().min(root.rows.nrows());
        let evidence_left = Evidence { count: evidence.count - kept as f64, ..evidence };
        if evidence_left.count < 1.0 && !matches!(evidence.rule, NoiseRule::Fixed(_)) {
            return self.with_unknown_alpha(evidence, Centre::Coefficients(mean));
        }

        // A broad prior lets a column explain the whole target.
        let signal = root.target_norm().powi(2) * settled.beta;
        let broad = |j: usize| {
            let own = (loadings[j] * root.norms[j]).powi(2);
            let least = if own > 0.0 { signal.max(evidence.count) / own } else { 0.0 };
            least.max(ratio(chosen[j], loadings[j]).powi(2))
        };
        let mut variances: Vec<f64> =
            (0..chosen.len()).map(|j| if is_kept[j] { broad(j) } else { 0.0 }).collect();
        let (outside, residuals) = relevance.residuals_given(&variances);

        let shared = self.shared_strength(&unit, &residuals, evidence_left)?;
        outside.iter().for_each(|&j| variances[j] = shared.lambda.recip());
        let prior = unit.with_variances(&variances);
        let spectrum = prior.spectrum(self.root, &self.options.engine)?;
        let node = Node { lambda: 1.0, weight: 1.0, ..shared };
        let intervals = self.averaged(
            &prior,
            &spectrum,
            &[node],
            Centre::Coefficients(mean),
            evidence_left.df(),
        );

        let of_target = residuals.column(outside.len());
        let noise_scale =
            evidence_left.beta(root.floors[0] + dot(of_target, of_target)).sqrt().recip();
        let readmitted = |(&column, own): (&usize, &[f64])| {
            let variance = (dot(own, own) + broad(column).recip()).recip();
            Unshrunk {
                column,
                mean: loadings[column] * variance * dot(own, of_target),
                scale: loadings[column] * variance.sqrt() * noise_scale,
            }
        };
        let removed =
            outside.iter().zip(residuals.columns()).filter(|(column, _)| loadings[**column] > 0.0);
        Ok(Intervals {
            removed: removed.map(readmitted).chain(constant_columns(&unit)).collect(),
            ..intervals
        })
    }

    /// The lower quartile of λ for the removed columns, from their `residuals`, then the target's.
    fn shared_strength(
        &self,
        unit: &ScaledPrior,
        residuals: &Matrix,
        evidence: Evidence,
    ) -> Result<Node> {
        let (height, count) = (residuals.nrows(), residuals.ncols() - 1);
        let rows = Matrix::from_fn(height, count, |i, k| residuals[(i, k)]);
        let root = Root {
            norms: rows.columns().map(norm).collect(),
            rows,
            targets: Matrix::from_fn(height, 1, |i, _| residuals[(i, count)]),
            floors: self.root.floors.clone(),
            moments: self.root.moments.clone(),
            origins: None,
            ..**self.root
        };
        let spectrum = ScaledPrior::diagonal(vec![1.0; count])
            .spectrum(&Arc::new(root), &self.options.engine)?;
        Ok(node_at_quantile(&self.strengths(unit, &spectrum, evidence).of_unknown_alpha(), 0.25))
    }
}
