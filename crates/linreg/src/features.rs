//! Work on the features of new rows, beyond their prediction.

use linreg_core::{Affine, Dd, Matrix, MatrixView, Result, times_power_of_two};

use crate::{Fit, Predictive, limits};

/// Closures here are given blocks of rows: a one, and then the scaled features less their
/// centres. `cost` is roughly the multiplications that they spend on a row.
impl<E> Fit<E> {
    /// The means if the intercept is free, and otherwise zeros.
    pub(crate) fn centres(&self) -> Vec<Dd> {
        self.design()
            .means
            .iter()
            .map(|&mean| if self.has_free_intercept() { mean } else { Dd::ZERO })
            .collect()
    }

    fn centring_maps(&self) -> Vec<Affine> {
        let map = |(&exponent, centre): (&i32, Dd)| Affine {
            scale: times_power_of_two(1.0, exponent),
            offset: -centre,
        };
        self.design().exponents.iter().zip(self.centres()).map(map).collect()
    }

    /// `noise` with each row's prediction, and the model's scale that `scales` gives for it.
    pub(crate) fn predictives(
        &self,
        x: MatrixView<'_>,
        noise: Predictive,
        cost: usize,
        scales: impl Fn(&Matrix) -> Vec<f64> + Sync,
    ) -> Result<Vec<Predictive>> {
        let means = self.predict(&x)?;
        Ok(self.table(x)?.map_blocks(&self.centring_maps(), cost / 8, |first, rows| {
            let predictive = |(&mean, scale): (&f64, f64)| Predictive {
                mean,
                model_scale: if mean.is_nan() { mean } else { scale },
                ..noise
            };
            means[first..].iter().zip(scales(rows)).map(predictive).collect()
        }))
    }

    /// The `width` columns that `image` gives, with a row of NaN for each row that is dropped.
    pub(crate) fn map_features(
        &self,
        x: MatrixView<'_>,
        width: usize,
        cost: usize,
        image: impl Fn(&Matrix) -> Matrix + Sync,
    ) -> Result<Matrix> {
        limits::check_result(x.nrows(), width)?;
        let means = self.predict(&x)?;
        let cells = self.table(x)?.map_blocks(&self.centring_maps(), cost / 8, |_, rows| {
            image(rows).transpose().as_slice().to_vec()
        });
        Ok(Matrix::from_fn(x.nrows(), width, |i, j| {
            if means[i].is_nan() { f64::NAN } else { cells[i * width + j] }
        }))
    }
}
