//! The posterior uncertainty of the linear predictor at each of some rows.

use linreg_engine::data::Dataset;
use linreg_engine::solve::Sample;

use super::small::Short;
use super::structure::Structure;
use super::uncertainty::Uncertainty;
use crate::basis::terms::grouping::Membership;

/// The [image](super::uncertainty) of the prediction at one row.
pub(super) struct RowImage {
    /// The part that all rows share.
    pub shared: Vec<f64>,
    /// The parts that only the rows of one level share, with that level's factor.
    pub own: Vec<(usize, Membership<usize>, Short)>,
}

impl Uncertainty {
    /// Maps each row's index and image by `work`.
    pub(super) fn map_images<T: Send>(
        &self,
        structure: &Structure,
        sample: &Sample,
        dataset: &Dataset<'_>,
        work: impl Fn(usize, RowImage) -> T + Sync,
    ) -> Vec<T> {
        const RUN: usize = 1 << 14;
        let (origin, mut all) = (self.origin(), Vec::with_capacity(dataset.nrows()));
        for first in (0..dataset.nrows()).step_by(RUN) {
            let rows = dataset.slice(first..dataset.nrows().min(first + RUN));
            let of_factors = Vec::from_iter(structure.factors.iter().map(|factor| {
                let effects = rows.with_basis(Some(&factor.basis)).design_matrix().transpose();
                (factor.groups.groups_of(&rows.x(), 0..rows.nrows()), effects)
            }));
            all.extend(rows.map_entries(8 * self.root.nrows(), |row, entries| {
                let (mut weights, mut own) = (origin.clone(), Vec::new());
                for &(function, value) in entries {
                    let column = structure.column(function);
                    column
                        .into_iter()
                        .for_each(|column| weights[column] += value / sample.unit(function));
                }
                for (factor, (groups, effects)) in of_factors.iter().enumerate() {
                    let image = match groups[row] {
                        Membership::New => self.prior_image(factor, effects.column(row)),
                        Membership::Known(level) if structure.eliminated == Some(factor) => {
                            self.add_level(structure, level, effects.column(row), &mut weights)
                        }
                        _ => continue,
                    };
                    own.push((factor, groups[row], image));
                }
                let mut shared = self.image(&weights, rows.isa);
                if let Some((groups, effects)) =
                    structure.eliminated.map(|factor| &of_factors[factor])
                    && let Membership::Known(level) = groups[row]
                {
                    self.add_level_response(structure, level, effects.column(row), &mut shared);
                }
                work(first + row, RowImage { shared, own })
            }));
        }
        all
    }
}
