//! Predictive distributions and posterior draws of an additive fit.

use std::collections::BTreeMap;

use linreg_core::{DesignMatrix, Matrix, Result, dot};
use linreg_engine::data::Dataset;
use rand::Rng;
use rand_distr::{ChiSquared, Distribution, StandardNormal};

use super::AdditiveFit;
use super::small::Short;
use super::uncertainty::length;
use crate::basis::terms::grouping::Membership;
use crate::distribution::Predictive;
use crate::limits;

/// The [image](super::uncertainty) of the prediction at one row.
struct RowImage {
    /// The part that all rows share.
    shared: Vec<f64>,
    /// The parts that only the rows of one level share, with that level's factor.
    own: Vec<(usize, Membership<usize>, Short)>,
}

impl AdditiveFit {
    pub(super) fn interval_df(&self) -> f64 {
        self.details.statistics.interval_df
    }

    /// Maps each row's index and image by `work`.
    fn map_images<T: Send>(
        &self,
        dataset: &Dataset<'_>,
        work: impl Fn(usize, RowImage) -> T + Sync,
    ) -> Vec<T> {
        const RUN: usize = 1 << 14;
        let (structure, uncertainty) = (&*self.details.structure, &*self.details.uncertainty);
        let (origin, mut all) = (uncertainty.origin(), Vec::with_capacity(dataset.nrows()));
        for first in (0..dataset.nrows()).step_by(RUN) {
            let rows = dataset.slice(first..dataset.nrows().min(first + RUN));
            let of_factors = Vec::from_iter(structure.factors.iter().map(|factor| {
                let effects = rows.with_basis(Some(&factor.basis)).design_matrix().transpose();
                (factor.groups.groups_of(&rows.x(), 0..rows.nrows()), effects)
            }));
            all.extend(rows.map_entries(8 * uncertainty.root.nrows(), |row, entries| {
                let (mut weights, mut own) = (origin.clone(), Vec::new());
                for &(function, value) in entries {
                    let column = structure.column(function);
                    column
                        .into_iter()
                        .for_each(|column| weights[column] += value / self.sample().unit(function));
                }
                for (factor, (groups, effects)) in of_factors.iter().enumerate() {
                    let image = match groups[row] {
                        Membership::New => uncertainty.prior_image(factor, effects.column(row)),
                        Membership::Known(level) if structure.eliminated == Some(factor) => {
                            uncertainty.add_level(
                                structure,
                                level,
                                effects.column(row),
                                &mut weights,
                            )
                        }
                        _ => continue,
                    };
                    own.push((factor, groups[row], image));
                }
                let mut shared = uncertainty.image(&weights, rows.isa);
                if let Some((groups, effects)) =
                    structure.eliminated.map(|factor| &of_factors[factor])
                    && let Membership::Known(level) = groups[row]
                {
                    uncertainty.add_level_response(
                        structure,
                        level,
                        effects.column(row),
                        &mut shared,
                    );
                }
                work(first + row, RowImage { shared, own })
            }));
        }
        all
    }

    /// The distribution of a new observation at each row of `x`. It is Student's t, and allows to
    /// first order for the strengths being estimates.
    ///
    /// A new group of a random term has an effect of zero, and adds that effect's variance. The
    /// distribution then has no more degrees of freedom than the term has levels, less 1.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        let noise =
            Predictive::of_noise(self.noise_sd(), self.interval_df(), self.sample().weight_kind);
        self.predictor.predictives_by(x.lend("x")?.view(), noise, |dataset| {
            let means = self.predictor.determined_predictions(dataset)?;
            Ok(self.map_images(dataset, |row, RowImage { shared, own }| {
                let (mut scale, mut df) = (length(&shared), noise.df);
                for (factor, group, image) in own {
                    scale = scale.hypot(length(&image));
                    if group == Membership::New && length(&image) > 0.0 {
                        df = df.min(
                            (self.details.structure.factors[factor].levels() as f64 - 1.0).max(1.0),
                        );
                    }
                }
                let model_scale =
                    if means[row].is_nan() { f64::NAN } else { scale * self.estimate().unit() };
                Predictive { mean: means[row], model_scale, df, ..noise }
            }))
        })
    }

    /// Draws `count` regression functions from the posterior, one per row of the result, evaluated
    /// at the rows of `x`. The rows of one new group share a draw of its effects.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or if the result would have more than 2²⁸ entries.
    pub fn sample_curves<A, R: Rng + ?Sized>(
        &self,
        rng: &mut R,
        count: usize,
        x: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<Matrix> {
        let (x, shared_width) = (x.lend("x")?, self.details.uncertainty.root.nrows());
        let dataset = self.options().new_dataset(x.view())?;
        limits::check_result(dataset.nrows().max(shared_width), count.max(shared_width))?;
        let means = self.predictor.determined_predictions(&dataset)?;
        let df = self.interval_df();
        let uncertain_noise = ChiSquared::new(df).ok().filter(|_| df.is_finite());
        let scales = Vec::from_iter(
            (0..count).map(|_| uncertain_noise.map_or(1.0, |chi| (df / chi.sample(rng)).sqrt())),
        );
        let mut normals = |width: usize| {
            Matrix::from_fn(width, count, |_, draw| {
                scales[draw] * Distribution::<f64>::sample(&StandardNormal, rng)
            })
        };

        let (for_all, mut for_levels) = (normals(shared_width), BTreeMap::new());
        let mut draws = Matrix::zeros(count, means.len());
        for (row, RowImage { shared, own }) in
            self.map_images(&dataset, |_, image| image).into_iter().enumerate()
        {
            let mut deviations =
                Vec::from_iter(for_all.columns().map(|normals| dot(normals, &shared)));
            for (factor, _, image) in own {
                let labels =
                    self.details.structure.factors[factor].groups.labels_at(&dataset.x(), row);
                let normals =
                    for_levels.entry((factor, labels)).or_insert_with(|| normals(image.len()));
                deviations
                    .iter_mut()
                    .zip(normals.columns())
                    .for_each(|(sum, normals)| *sum += dot(normals, &image));
            }
            for (draw, deviation) in draws.column_mut(row).iter_mut().zip(deviations) {
                *draw = means[row] + deviation * self.estimate().unit();
            }
        }
        Ok(draws)
    }
}
