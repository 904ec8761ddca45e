//! The part of an additive fit that is the same in every group.

use std::sync::Arc;

use linreg_core::Matrix;
use linreg_engine::data::Basis;

use super::structure::Structure;
use super::uncertainty::Uncertainty;
use super::{AdditiveDetails, AdditiveFit, Statistics};
use crate::basis::Terms;
use crate::basis::terms::layout::TermLayout;
use crate::fit::{Options, Predictor, Provenance, Shared};

impl AdditiveFit {
    /// This fit with every random effect at zero, as lme4 predicts with `re.form = NA`. Its new rows
    /// need no columns of groups, and its intervals are those of an average group. With a family,
    /// that is the group at the centre on the link scale, whose mean is not the mean over groups.
    #[must_use]
    pub fn population(&self) -> Self {
        self.without_random_terms().unwrap_or_else(|| self.clone())
    }

    fn without_random_terms(&self) -> Option<Self> {
        let (layout, whole) = (self.options().layout()?, &*self.details.uncertainty);
        self.random_terms().first()?;
        let kept = layout.terms.iter().filter(|term| term.groups().is_none()).cloned().collect();
        let learnt = Some(Arc::new(TermLayout::new(kept, layout.offset.clone())));
        let terms: Arc<dyn Basis> = Arc::new(Terms { learnt, ..self.options().terms()?.clone() });
        let options = Options { basis: Some(terms), ..self.options().clone() };
        let structure = Structure::of(&options, false)?;

        let (mut sample, mut estimate) = (self.sample().clone(), self.estimate().clone());
        sample.exponents.truncate(structure.features);
        sample.means.truncate(structure.features);
        estimate.slopes.truncate(structure.features);
        // The random columns are at zero, so their shifts become part of the constant.
        let (columns, mut constant) = (structure.columns(), whole.origin());
        constant[1..columns].fill(0.0);
        let constant = whole.image(&constant, self.engine().isa);
        let uncertainty = Uncertainty {
            root: Matrix::from_fn(constant.len(), columns, |k, j| {
                if j == 0 { constant[k] } else { whole.root[(k, j)] }
            }),
            shifts: whole.shifts[..columns].to_vec(),
            mean_errors: whole.mean_errors.clone(),
            conditional: whole.conditional,
            noise: whole.noise,
            ..Uncertainty::default()
        };
        let statistics = Statistics {
            random: Vec::new(),
            interval_df: self.test_dfs().iter().copied().fold(self.interval_df(), f64::min),
            ..self.details.statistics.clone()
        };
        let shared = Shared::new(
            options,
            Provenance::Reduced(sample, self.predictor.dependence()?.0.clone()),
        );
        let details = AdditiveDetails {
            structure: Arc::new(structure),
            uncertainty: Arc::new(uncertainty),
            statistics,
        };
        Some(Predictor::new(shared, estimate).ok()?.with(details))
    }
}
