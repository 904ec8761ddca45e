//! Tells when counts vary more than their family allows.

use linreg_core::WeightKind;

use super::{Distribution, Family};
use crate::distribution::f_tail;
use crate::text::number;

impl Family {
    /// A warning, if a `misfit` such as Pearson's χ² is far above its degrees of freedom `df`.
    pub(crate) fn overdispersion(
        self,
        misfit: f64,
        df: f64,
        weight_kind: Option<WeightKind>,
    ) -> Option<String> {
        let spread = misfit / df;
        let has_counts = self.distribution == Distribution::Poisson
            || (self.is_binomial() && weight_kind == Some(WeightKind::Precision));
        let is_excessive = has_counts
            && !self.estimates_dispersion()
            && spread > 1.5
            && f_tail(spread, (df, f64::INFINITY)) < 1e-3;
        is_excessive.then(|| format!("the counts vary {} times as much as this family allows, so the errors are too small", number(spread, 3)))
    }
}
