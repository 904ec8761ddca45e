//! Finds new rows whose prediction is not estimable, such as an empty cell of an interaction.

use linreg_core::{Error, Missing, Result, golden_sequence};
use linreg_engine::data::Dataset;
use linreg_engine::num::Dd;
use linreg_engine::pass::LinearForm;

use super::predictor::Predictor;

/// A row may violate a linear dependence by this many times the dependence's rounding error.
const LENIENCY: f64 = 64.0;

impl Predictor {
    /// A generic linear combination of the column dependences that involve a category, or `None` if
    /// there are none. It is scaled to lie within ±1 at any row that satisfies them all.
    fn mixed_dependences(&self) -> Option<LinearForm> {
        let terms = self.options().terms()?;
        let relations = &self.dependence()?.0.relations;
        let scale = LENIENCY * (relations.len() as f64).sqrt();
        let mut weights = vec![Dd::ZERO; self.estimate.slopes.len()];
        for (relation, share) in relations.iter().zip(golden_sequence(relations.len())) {
            let parts = relation
                .terms
                .iter()
                .map(|&(j, weight)| (j, -weight))
                .chain([(relation.column, Dd::ONE)]);
            if parts.clone().any(|(j, _)| terms.is_in_a_cell(j)) {
                let factor = Dd::from((1.0 + share) / (scale * relation.slack));
                parts.for_each(|(j, weight)| weights[j] += factor * weight);
            }
        }
        weights.iter().any(|weight| *weight != Dd::ZERO).then(|| LinearForm {
            maps: self.centring_maps(),
            weights,
            level: Dd::ZERO,
            unit: 1.0,
            extended: true,
        })
    }

    /// The source rows of `dataset` whose prediction is estimable, or `None` if all are.
    pub(crate) fn determined_rows(&self, dataset: &Dataset<'_>) -> Result<Option<Vec<usize>>> {
        let Some(mixture) = self.mixed_dependences() else { return Ok(None) };
        let defects = mixture.evaluate(dataset)?.into_iter().enumerate();
        let rows: Vec<usize> = defects
            .filter(|(_, defect)| defect.abs() <= 1.0)
            .map(|(row, _)| dataset.x().source_row(row))
            .collect();
        Ok((rows.len() < dataset.nrows()).then_some(rows))
    }

    /// Fails at the first row whose prediction is not estimable. Under [`Missing::Drop`], or if the
    /// row has no weight, sets its value to NaN instead.
    pub(super) fn screen_undetermined(
        &self,
        dataset: &Dataset<'_>,
        values: &mut [f64],
    ) -> Result<()> {
        let mixture = self.shared.dependences.get_or_init(|| self.mixed_dependences());
        let Some(mixture) = mixture else { return Ok(()) };
        for (row, defect) in mixture.evaluate(dataset)?.into_iter().enumerate() {
            if defect.abs() > 1.0 && !values[row].is_nan() {
                let has_no_weight = dataset.root_weight(row) == 0.0;
                if dataset.missing() == Missing::Error && !has_no_weight {
                    return Err(Error::Undetermined { row: dataset.x().source_row(row) });
                }
                values[row] = f64::NAN;
            }
        }
        Ok(())
    }
}
