//! What a row costs, as a function of its prediction.

use std::fmt::Debug;

use linreg_engine::data::Dataset;
use linreg_engine::num::Unit;
use linreg_engine::parallel::map_if_worthwhile;

/// The loss of one row, for an [`MEstimator`](crate::MEstimator). It must be convex in the
/// prediction, and have two derivatives.
pub trait Loss: Debug + Send + Sync + 'static {
    /// The loss of predicting `prediction` for `target`, and its derivatives by the prediction.
    /// The loss should be zero at best, as half a deviance is.
    fn at(&self, target: f64, prediction: f64) -> Derivatives;

    /// Says what was expected of a target that the loss cannot take.
    ///
    /// # Errors
    ///
    /// Words such as `"0 or 1"`.
    fn check(&self, _target: f64) -> Result<(), &'static str> {
        Ok(())
    }

    /// A good constant prediction for targets with this mean, to start from.
    fn start(&self, mean: f64) -> f64 {
        mean
    }

    /// Whether the loss is minus a log-likelihood with no unknown scale, but for a constant. The
    /// inverse of its Hessian is then the default covariance.
    fn is_likelihood(&self) -> bool {
        false
    }
}

/// A [`Loss`] at one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derivatives {
    /// The loss itself.
    pub value: f64,
    /// Its first derivative by the prediction.
    pub slope: f64,
    /// Its second derivative by the prediction.
    pub curvature: f64,
}

/// The sum of some losses, each times its row's weight, and the sum of those weights.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TotalLoss {
    pub loss: f64,
    pub weight: f64,
}

impl TotalLoss {
    /// Over the rows whose prediction is not NaN. The roots of the weights are in `root_unit`.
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
