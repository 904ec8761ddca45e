//! Predictive distributions and posterior draws of an additive fit.

use std::collections::BTreeMap;

use linreg_core::{DesignMatrix, Error, Matrix, MatrixView, Result, dot};
use linreg_engine::data::Dataset;
use rand::Rng;
use rand_distr::{ChiSquared, Distribution, StandardNormal};

use super::AdditiveFit;
use super::images::RowImage;
use super::uncertainty::length;
use crate::basis::terms::grouping::Membership;
use crate::distribution::Predictive;
use crate::family::MeanPredictive;
use crate::limits;

impl AdditiveFit {
    pub(super) fn interval_df(&self) -> f64 {
        self.details.statistics.interval_df
    }

    fn map_images<T: Send>(
        &self,
        dataset: &Dataset<'_>,
        work: impl Fn(usize, RowImage) -> T + Sync,
    ) -> Vec<T> {
        self.details.uncertainty.map_images(&self.details.structure, self.sample(), dataset, work)
    }

    /// The distribution of a new observation at each row of `x`. It is Student's t, and allows to
    /// first order for the strengths being estimates.
    ///
    /// A new group of a random term has an effect of zero, and adds that effect's variance. The
    /// distribution then has no more degrees of freedom than the term has levels, less 1.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or if the fit has a [family](crate::Model::family), for which
    /// there is [`mean_predictive`](Self::mean_predictive).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        if self.family().is_some() {
            let problem = "has observations that are not normal; use mean_predictive";
            return Err(Error::Unsuitable { argument: "a fit with a family", problem });
        }
        self.linear_predictor(x.lend("x")?.view())
    }

    /// The mean of the fit's [family](crate::Model::family) at each row of `x`, with intervals for it and
    /// for a new observation. A new group adds its effects' variance to the linear predictor.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or if the fit has no family, for which there is
    /// [`predictive`](Self::predictive).
    pub fn mean_predictive<A>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<Vec<MeanPredictive>> {
        let problem = "has normal observations; use predictive";
        let refusal = Error::Unsuitable { argument: "a fit with no family", problem };
        let family = self.family().ok_or(refusal)?;
        let linear = self.linear_predictor(x.lend("x")?.view())?;
        Ok(linear.into_iter().map(|linear| MeanPredictive::new(family, linear)).collect())
    }

    /// The distribution of the linear predictor at each row, with the scale of the noise.
    fn linear_predictor(&self, x: MatrixView<'_>) -> Result<Vec<Predictive>> {
        let noise =
            Predictive::of_noise(self.noise_sd(), self.interval_df(), self.sample().weight_kind);
        self.predictor.predictives_by(x, noise, |dataset| {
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
    /// at the rows of `x`. The rows of one new group share a draw of its effects. With a
    /// [family](crate::Model::family), the draws are of the mean, as predictions are.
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
                let linear = means[row] + deviation * self.estimate().unit();
                *draw = self.family().map_or(linear, |own| own.link.mean(linear));
            }
        }
        Ok(draws)
    }
}
