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

/// The squared error, for a model that must be scored on its rows and not on their sums.
#[derive(Debug)]
pub(crate) struct SquaredError;

impl Loss for SquaredError {
    fn at(&self, target: f64, prediction: f64) -> Derivatives {
        let error = prediction - target;
        Derivatives { value: error * error, slope: 2.0 * error, curvature: 2.0 }
    }
}

/// The sum of some losses, each times its row's weight, and the sum of those weights.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TotalLoss {
    pub loss: f64,
    pub weight: f64,
}

impl TotalLoss {
    pub fn of(
        dataset: &Dataset<'_>,
        predictions: &[f64],
        root_unit: Unit,
        loss: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Self {
        let terms = |row: usize, target| [loss(target, predictions[row]), 1.0];
        let [loss, weight] = weighted_sums(dataset, predictions, root_unit, terms);
        Self { loss, weight }
    }
}

/// Sums `terms` of each row's index and target, over the rows with no NaN in their target or
/// prediction. The weights' square roots are scaled by `root_unit`.
pub(super) fn weighted_sums<const N: usize>(
    dataset: &Dataset<'_>,
    predictions: &[f64],
    root_unit: Unit,
    terms: impl Fn(usize, f64) -> [f64; N] + Sync,
) -> [f64; N] {
    const RUN: usize = 4096;
    let add = |sums: [f64; N], terms: [f64; N]| std::array::from_fn(|k| sums[k] + terms[k]);
    let of_run = |first: usize| {
        let rows = dataset.slice(first..predictions.len().min(first + RUN));
        let mut sums = [0.0; N];
        for (row, target) in rows.first_targets().enumerate() {
            let weight = (rows.root_weight(row) / root_unit).powi(2);
            if weight > 0.0 && !(target.is_nan() || predictions[first + row].is_nan()) {
                sums = add(sums, terms(first + row, target).map(|term| weight * term));
            }
        }
        sums
    };
    let firsts = (0..predictions.len()).step_by(RUN).collect();
    map_if_worthwhile(firsts, 50 * predictions.len(), of_run).into_iter().fold([0.0; N], add)
}
