//! Draws from a posterior.

use linreg_core::Operand::Plain;
use linreg_core::{DesignMatrix, Matrix, Result};
use rand::Rng;
use rand_distr::{ChiSquared, Distribution, StandardNormal};

use super::posterior::Posterior;
use crate::limits;

impl Posterior {
    /// Draws `count` coefficient vectors from the posterior, one per row of the result.
    ///
    /// # Errors
    ///
    /// If the result would have more than 2²⁸ entries.
    pub fn sample_weights<R: Rng + ?Sized>(&self, rng: &mut R, count: usize) -> Result<Matrix> {
        let (deviations, first) =
            (self.deviations(rng, count)?, usize::from(!self.has_intercept()));
        let leading = self.solver().product(Plain(&self.functionals(1)), Plain(&deviations));
        Ok(Matrix::from_fn(count, self.mean().len(), |draw, j| {
            let deviation = if j == 0 { leading[(0, draw)] } else { deviations[(j + first, draw)] };
            self.mean()[j] + deviation * self.coefficient_unit(j)
        }))
    }

    /// Draws `count` regression functions, one per row of the result, evaluated at the rows of `x`.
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
        let x_loan = x.lend("x")?;
        let view = x_loan.view();
        limits::check_result(view.nrows(), count)?;
        let (means, deviations) = (self.predict(x)?, self.deviations(rng, count)?);
        let offsets =
            self.predictor.map_features(view, count, deviations.as_slice().len(), |rows| {
                self.solver().product(Plain(rows), Plain(&deviations))
            })?;
        Ok(Matrix::from_fn(count, means.len(), |draw, i| {
            means[i] + offsets[(i, draw)] * self.estimate().unit()
        }))
    }

    /// Draws deviations of the centred, scaled coefficients from their mean, one draw per column.
    fn deviations<R: Rng + ?Sized>(&self, rng: &mut R, count: usize) -> Result<Matrix> {
        let (covariance_root, df) = (self.covariance_root(), self.df());
        limits::check_result(count, covariance_root.width().max(self.mean().len()))?;
        let uncertain_noise = ChiSquared::new(df).ok().filter(|_| df.is_finite());
        let mut normals = Matrix::zeros(covariance_root.width(), count);
        for draw in 0..count {
            let scale = self.noise_scale()
                * uncertain_noise.map_or(1.0, |chi| (df / chi.sample(rng)).sqrt());
            normals
                .column_mut(draw)
                .fill_with(|| scale * Distribution::<f64>::sample(&StandardNormal, rng));
        }
        Ok(covariance_root.deviations(&normals, self.solver()))
    }
}
