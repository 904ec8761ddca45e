//! The loss of a row as a function of its prediction, and its total over a dataset.

use std::fmt::Debug;

use linreg_engine::data::Dataset;
use linreg_engine::num::Unit;
use linreg_engine::parallel::map_if_worthwhile;

/// The loss of one row, for an [`MEstimator`](crate::MEstimator). It must be convex in the
/// prediction, and twice differentiable.
pub trait Loss: Debug + Send + Sync + 'static {
    /// The loss of predicting `prediction` for `target`, and its derivatives in the prediction.
    /// The loss of a perfect prediction should be zero, as half a deviance is.
    fn at(&self, target: f64, prediction: f64) -> Derivatives;

    /// Checks that a target is valid for this loss.
    ///
    /// # Errors
    ///
    /// A description of the valid targets, such as `"0 or 1"`, if `target` is not one.
    fn check(&self, _target: f64) -> Result<(), &'static str> {
        Ok(())
    }

    /// A good constant prediction for targets with this mean, to start from.
    fn start(&self, mean: f64) -> f64 {
        mean
    }

    /// Whether the loss is a negative log-likelihood, up to a constant, with no unknown scale. The
    /// inverse of its Hessian is then the default covariance.
    fn is_likelihood(&self) -> bool {
        false
    }
}

/// The value of a [`Loss`] at one row, and its first two derivatives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derivatives {
    /// The loss itself.
    pub value: f64,
    /// The first derivative of the loss with respect to the prediction.
    pub slope: f64,
    /// The second derivative of the loss with respect to the prediction.
    pub curvature: f64,
}

/// The sum of some losses, each times its row's weight, and the sum of those weights.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TotalLoss {
    pub loss: f64,
    pub weight: f64,
}

impl TotalLoss {
    /// Sums `loss` over the rows with no NaN. The weights' square roots are scaled by `root_unit`.
    pub fn of(
        dataset: &Dataset<'_>,
        predictions: &[f64],
        root_unit: Unit,
        loss: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Self {
        const RUN: usize = 4096;
        let of_run = |(index, predictions): (usize, &[f64])| {
            let rows = dataset.slice(index * RUN..index * RUN + predictions.len());
            let mut total = Self::default();
            for (row, (target, &prediction)) in rows.first_targets().zip(predictions).enumerate() {
                let weight = (rows.root_weight(row) / root_unit).powi(2);
                if weight > 0.0 && !(target.is_nan() || prediction.is_nan()) {
                    total.loss += weight * loss(target, prediction);
                    total.weight += weight;
                }
            }
            total
        };
        let runs = map_if_worthwhile(
            predictions.chunks(RUN).enumerate().collect(),
            50 * predictions.len(),
            of_run,
        );
        runs.iter().fold(Self::default(), |sum, run| Self {
            loss: sum.loss + run.loss,
            weight: sum.weight + run.weight,
        })
    }
}
