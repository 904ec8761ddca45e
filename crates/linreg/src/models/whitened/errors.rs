//! A covariance of the whitened coefficients, in the form that the shared inference takes.

use linreg_core::Matrix;
use linreg_engine::num::Unit;
use linreg_engine::solve::{Estimate, Factorization};

use crate::fit::Predictor;
use crate::inference::{Inference, NoiseModel, Sandwich};

/// The covariance of a step in whitened coordinates: `size` squared, times `matrix`.
pub(in crate::models) struct WhitenedCovariance {
    pub size: f64,
    pub matrix: Matrix,
    /// The coordinates of `matrix` in those of least squares, if they differ.
    pub axes: Option<Matrix>,
    /// The unit vectors along which the data show no variance.
    pub undefined: Vec<Vec<f64>>,
}

impl WhitenedCovariance {
    pub fn new(size: f64, matrix: Matrix) -> Self {
        Self { size, matrix, axes: None, undefined: Vec::new() }
    }

    /// Independent coordinates that each have this standard deviation, which may be zero or NaN.
    pub fn isotropic(deviation: f64, factorization: &Factorization) -> Self {
        let count = if factorization.has_feature_factor() { factorization.parameters() } else { 0 };
        Self::new(deviation, Matrix::identity(count))
    }
}

/// What the standard errors of a fit need, beside the factorization of least squares.
#[derive(Clone, Debug)]
pub(crate) struct Errors {
    /// The estimate, in a unit near the noise. An outlier can make the fit's own unit so large that
    /// variances would underflow in it.
    pub estimate: Estimate,
    pub sandwich: Sandwich,
}

impl Errors {
    /// Errors whose `kind` is printed, and whose tests have the residual degrees of freedom.
    pub(in crate::models) fn new(
        kind: &str,
        covariance: WhitenedCovariance,
        factorization: &Factorization,
        estimate: &Estimate,
    ) -> Self {
        let (WhitenedCovariance { size, matrix, axes, undefined }, sample) =
            (covariance, &factorization.sample);
        let unit = if size.is_normal() { Unit::near(size) } else { Unit::ONE };
        let df = (sample.tally.effective() - factorization.parameters() as f64).max(0.0);
        let factor = if df > 0.0 { (size / unit).powi(2) } else { f64::NAN };
        let sandwich = Sandwich {
            kind: kind.to_owned(),
            meat: matrix.map(|entry| factor * entry),
            axes,
            floor: 0.0,
            df,
            lone_rows: undefined.into_iter().enumerate().collect(),
        };
        Self {
            estimate: estimate.clone().converted(sample, sample, estimate.unit() * unit),
            sandwich,
        }
    }

    pub(in crate::models) fn inference<'a>(&'a self, predictor: &'a Predictor) -> Inference<'a> {
        let factorization = predictor.factorization().expect("the fit keeps its factorization");
        let noise = NoiseModel::Robust(&self.sandwich);
        Inference { estimate: &self.estimate, factorization, noise }
    }
}
