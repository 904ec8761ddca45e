//! Predictive distributions, covariances and the equivalent kernel of a posterior.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{DesignMatrix, Matrix, MatrixView, Result};

use super::posterior::Posterior;
use crate::distribution::{Predictive, variance_ratio};
use crate::limits;
use crate::quadratic::CovarianceRoot;

impl Posterior {
    /// The predictive distribution at each row of `x`, with mean m_Nᵀφ and variance 1/β + φᵀS_Nφ.
    /// If α or β was estimated, it allows for that, and is Student's t unless β is known.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or if β is to be estimated and there are no data yet.
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        self.require_noise()?;
        let noise = Predictive::of_noise(
            self.noise_scale() * self.residual_unit(),
            self.df(),
            self.sample().weight_kind,
        );
        let (covariance_root, scale) =
            (self.covariance_root(), self.noise_scale() * self.estimate().unit());
        self.predictor.predictives(x.lend("x")?.view(), noise, covariance_root.cost(), |rows| {
            self.engine()
                .isa
                .row_lengths(&covariance_root.image(rows, self.solver()))
                .into_iter()
                .map(|length| scale * length)
                .collect()
        })
    }

    /// The features Ψ(x) of each row of `x`, such that the equivalent kernel is Ψ(x)·Ψ(x′)ᵀ.
    ///
    /// # Errors
    ///
    /// As for [`predictive`](Self::predictive), or if the result has more than 2²⁸ entries.
    pub fn kernel_features<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Matrix> {
        self.require_noise()?;
        self.images(
            x.lend("x")?.view(),
            &self.state().covariance_root,
            1.0 / self.sample().root_unit(),
        )
    }

    /// The equivalent kernel k(x, x′) = β·φ(x)ᵀS_Nφ(x′), with rows for `x_new` and columns for `x`.
    /// For a prior mean of zero, the predictions are this matrix times the weighted targets.
    ///
    /// # Errors
    ///
    /// As for [`kernel_features`](Self::kernel_features).
    pub fn equivalent_kernel<A, B>(
        &self,
        x_new: &(impl DesignMatrix<A> + ?Sized),
        x: &(impl DesignMatrix<B> + ?Sized),
    ) -> Result<Matrix> {
        limits::check_result(x_new.lend("x_new")?.view().nrows(), x.lend("x")?.view().nrows())?;
        Ok(self
            .solver()
            .product(Plain(&self.kernel_features(x_new)?), Transposed(&self.kernel_features(x)?)))
    }

    /// The joint covariance of the regression function at the rows of `x`. If α and β are given, it
    /// is the equivalent kernel divided by β.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict), or if the result has more than 2²⁸ entries.
    pub fn mean_covariance<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Matrix> {
        let x = x.lend("x")?;
        let x = x.view();
        limits::check_result(x.nrows(), x.nrows())?;
        let (images, ratio) = (
            self.images(x, self.covariance_root(), self.noise_scale() * self.estimate().unit())?,
            variance_ratio(self.df()),
        );
        Ok(self
            .solver()
            .product(Plain(&images), Transposed(&images))
            .map(|entry| if entry == 0.0 { 0.0 } else { entry * ratio }))
    }

    /// The joint covariance of new observations of weight 1 at the rows of `x`. It is
    /// `mean_covariance` plus the noise variance, which is I/β if α and β are given.
    ///
    /// # Errors
    ///
    /// As for [`kernel_features`](Self::kernel_features).
    pub fn predictive_covariance<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Matrix> {
        self.require_noise()?;
        let mut covariance = self.mean_covariance(x)?;
        (0..covariance.nrows()).for_each(|i| {
            covariance[(i, i)] +=
                variance_ratio(self.df()) * (self.noise_scale() * self.residual_unit()).powi(2)
        });
        Ok(covariance)
    }

    fn images(
        &self,
        x: MatrixView<'_>,
        covariance_root: &CovarianceRoot,
        factor: f64,
    ) -> Result<Matrix> {
        self.predictor.map_features(x, covariance_root.width(), covariance_root.cost(), |rows| {
            covariance_root.image(rows, self.solver()).map(|entry| entry * factor)
        })
    }
}
