//! Intervals after automatic relevance determination, which must not trust its selection.
//!
//! The columns that it kept get a broad prior in place of the one that was fitted to them. Those
//! that it removed share a narrow one, as strong as the data allow.

use linreg_core::{Matrix, Result, dot};
use linreg_engine::num::ratio;

use super::averaging::{Centre, Node, node_at_quantile};
use super::conditional::ScaledPrior;
use super::evidence::{Evidence, NoiseRule};
use super::intervals::{Intervals, Unshrunk, constant_columns};
use super::likelihood::Root;
use super::problem::{BayesProblem, Settled};
use super::spectrum::Spectrum;

impl BayesProblem<'_> {
    /// `mean` is the scaled posterior mean.
    pub(super) fn with_columns_readmitted(
        &self,
        settled: &Settled,
        evidence: Evidence,
        mean: &[f64],
    ) -> Result<Intervals> {
        let (unit, moments) = (self.unit_prior()?, &self.likelihood.moments);
        let (loadings, chosen) = (unit.loadings.lengths(), settled.prior.loadings.lengths());
        let (root, backend) = (&self.likelihood.root, &self.engine.backend);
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
        let is_kept = relevance.beyond_doubt(
            (0..chosen.len()).map(|j| ratio(chosen[j], loadings[j]).powi(2)).collect(),
        )?;
        let kept = is_kept.iter().filter(|&&is_kept| is_kept).count().min(root.rows.nrows());
        let evidence_left = Evidence { count: evidence.count - kept as f64, ..evidence };
        if evidence_left.count < 1.0 && !matches!(evidence.rule, NoiseRule::Fixed(_)) {
            return self.with_unknown_alpha(evidence, Centre::Coefficients(mean));
        }

        // A broad prior lets a column explain the whole target.
        let signal = moments.norm(moments.target()).powi(2) * settled.beta;
        let broad = |j: usize| {
            let own = (loadings[j] * moments.norm(j)).powi(2);
            let least = if own > 0.0 { signal.max(evidence.count) / own } else { 0.0 };
            least.max(ratio(chosen[j], loadings[j]).powi(2))
        };
        let mut variances: Vec<f64> =
            (0..chosen.len()).map(|j| if is_kept[j] { broad(j) } else { 0.0 }).collect();
        let (outside, residuals) = relevance.residuals_given(&variances);

        let shared = self.shared_strength(&unit, &residuals, evidence_left)?;
        outside.iter().for_each(|&j| variances[j] = shared.lambda.recip());
        let prior = unit.with_variances(&variances);
        let spectrum = prior.spectrum(self.likelihood, self.engine)?;
        let node = Node { lambda: 1.0, weight: 1.0, ..shared };
        let intervals = self.averaged(
            &prior,
            &spectrum,
            &[node],
            Centre::Coefficients(mean),
            evidence_left.df(),
        );

        let of_target = residuals.column(outside.len());
        let noise_scale = evidence_left.beta(root.floor + dot(of_target, of_target)).sqrt().recip();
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

    /// The lower quartile of the posterior of one λ for all removed columns, given their
    /// `residuals` and last the target's.
    fn shared_strength(
        &self,
        unit: &ScaledPrior,
        residuals: &Matrix,
        evidence: Evidence,
    ) -> Result<Node> {
        let (height, count) = (residuals.nrows(), residuals.ncols() - 1);
        let width = count.max(height);
        let root =
            Root {
                rows: Matrix::from_fn(height, width, |i, k| {
                    if k < count { residuals[(i, k)] } else { 0.0 }
                }),
                target: residuals.column(count).to_vec(),
                floor: self.likelihood.root.floor,
            };
        let alike = ScaledPrior::diagonal(vec![1.0; width]);
        let spectrum = Spectrum::new(&root, &alike.loadings, &alike.mean, &self.engine.backend)?;
        Ok(node_at_quantile(&self.strengths(unit, &spectrum, evidence).of_unknown_alpha(), 0.25))
    }
}
