//! Functions of the features of new rows: the design matrix and predictive distributions.

use std::sync::atomic::{AtomicBool, Ordering};

use linreg_core::{Matrix, MatrixView, Result};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, Unit};
use linreg_engine::simd::Affine;
use linreg_engine::solve::{Estimate, Intercept};

use super::predictor::Predictor;
use crate::distribution::Predictive;
use crate::limits;

/// The closures of these methods get blocks of rows: a column of ones, then the scaled and centred
/// features. `cost` is roughly the number of multiplications that a closure spends on a row.
impl Predictor {
    pub(super) fn design_matrix(&self, x: MatrixView<'_>) -> Result<Matrix> {
        let width = self.estimate.slopes.len();
        let as_they_are = vec![Affine::new(Unit::ONE, Dd::ZERO); width];
        self.map_rows(x, &as_they_are, width, 0, |rows| {
            Matrix::from_fn(rows.nrows(), width, |i, j| rows[(i, j + 1)])
        })
    }

    /// The centre of each feature: its mean if the intercept is free, and otherwise zero.
    pub(crate) fn centres(&self) -> Vec<Dd> {
        self.sample()
            .means
            .iter()
            .map(|&mean| if self.sample().intercept == Intercept::Free { mean } else { Dd::ZERO })
            .collect()
    }

    pub(super) fn centring_maps(&self) -> Vec<Affine> {
        (0..)
            .zip(self.centres())
            .map(|(j, centre)| Affine::new(self.sample().unit(j), centre))
            .collect()
    }

    /// Each row's predictive distribution: `noise`, with its mean and a model scale from `scales`.
    pub(crate) fn predictives(
        &self,
        x: MatrixView<'_>,
        noise: Predictive,
        cost: usize,
        scales: impl Fn(&Matrix) -> Vec<f64> + Sync,
    ) -> Result<Vec<Predictive>> {
        self.predictives_by(x, noise, |dataset| self.predictives_of(dataset, noise, cost, &scales))
    }

    /// Each row's predictive distribution by `work`, with the rule for unseen levels applied.
    pub(crate) fn predictives_by(
        &self,
        x: MatrixView<'_>,
        noise: Predictive,
        work: impl Fn(&Dataset<'_>) -> Result<Vec<Predictive>>,
    ) -> Result<Vec<Predictive>> {
        let (options, slopes) = (self.options(), self.estimate.slopes.len());
        let dataset = options.new_dataset(x)?;
        limits::check_result(x.nrows(), 1)?;
        let nan = Predictive { mean: f64::NAN, model_scale: f64::NAN, ..noise };
        options.for_rows(&dataset, options.unseen, nan, |dataset, averaging| {
            let mut all = work(dataset)?;
            let Some(averaging) = averaging else { return Ok(all) };
            let slopes = &self.coefficients[self.coefficients.len() - slopes..];
            for (row, predictive) in all.iter_mut().enumerate() {
                let (deviation, df) = averaging.deviation(&dataset.x(), row, slopes);
                predictive.model_scale = predictive.model_scale.hypot(deviation);
                predictive.df = predictive.df.min(df);
            }
            Ok(all)
        })
    }

    fn predictives_of(
        &self,
        dataset: &Dataset<'_>,
        noise: Predictive,
        cost: usize,
        scales: impl Fn(&Matrix) -> Vec<f64> + Sync,
    ) -> Result<Vec<Predictive>> {
        // The means come from the same pass, unless they cancel, overflow or have an offset.
        let has_offset = dataset.offsets(0..1).is_some();
        let Estimate { slopes, cancels, .. } = &self.estimate;
        let level = self.estimate.at(self.centres());
        let weights: Vec<f64> = [level].iter().chain(slopes).map(|weight| weight.hi).collect();
        let (unit, needs_care) = (
            self.estimate.unit().size(),
            AtomicBool::new(*cancels || slopes.is_empty() || has_offset),
        );
        let isa = self.options().engine.isa;
        let mut all = dataset.map_blocks(&self.centring_maps(), 1, cost / 8, |rows, out| {
            for ((out, mean), model_scale) in
                out.iter_mut().zip(isa.times(rows, &weights)).zip(scales(rows))
            {
                *out = Predictive { mean: mean * unit, model_scale, ..noise };
            }
            if out.iter().any(|predictive| !predictive.mean.is_finite()) {
                needs_care.store(true, Ordering::Relaxed);
            }
        });
        if needs_care.into_inner() {
            for (predictive, mean) in all.iter_mut().zip(self.form().predict(dataset)?) {
                *predictive = Predictive {
                    mean,
                    model_scale: if mean.is_nan() { mean } else { predictive.model_scale },
                    ..noise
                };
            }
        }
        Ok(all)
    }

    /// Maps the centred features to `width` columns by `image`. A dropped row becomes a row of NaN.
    pub(crate) fn map_features(
        &self,
        x: MatrixView<'_>,
        width: usize,
        cost: usize,
        image: impl Fn(&Matrix) -> Matrix + Sync,
    ) -> Result<Matrix> {
        self.map_rows(x, &self.centring_maps(), width, cost, image)
    }

    fn map_rows(
        &self,
        x: MatrixView<'_>,
        maps: &[Affine],
        width: usize,
        cost: usize,
        image: impl Fn(&Matrix) -> Matrix + Sync,
    ) -> Result<Matrix> {
        limits::check_result(x.nrows(), width)?;
        let means = self.means_at(x)?;
        let cells =
            self.options().new_dataset(x)?.map_blocks(maps, width, cost / 8, |rows, out| {
                out.copy_from_slice(image(rows).transpose().as_slice())
            });
        Ok(Matrix::from_fn(x.nrows(), width, |i, j| {
            if means[i].is_nan() { f64::NAN } else { cells[i * width + j] }
        }))
    }
}
