//! The loss of a row as a function of its prediction.

use std::fmt::Debug;

use linreg_engine::simd::InstructionSet;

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

    /// The loss at each of some rows. A row that will not be used has a NaN.
    #[doc(hidden)]
    fn at_each(&self, rows: LossRows<'_>) -> RowLosses {
        rows.map(|target, prediction| match (target + prediction).is_nan() {
            true => Derivatives::NOT_FINITE,
            false => self.at(target, prediction),
        })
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

impl Derivatives {
    /// The loss of a prediction that is not allowed.
    pub(crate) const NOT_FINITE: Self =
        Self { value: f64::NAN, slope: f64::NAN, curvature: f64::NAN };
}

/// Some rows at which to evaluate a [`Loss`].
#[derive(Clone, Copy, Debug)]
pub struct LossRows<'a> {
    pub(crate) targets: &'a [f64],
    pub(crate) predictions: &'a [f64],
    /// Whether the values are wanted, as well as the derivatives.
    pub(crate) wants_values: bool,
    pub(crate) isa: InstructionSet,
}

/// The [`Derivatives`] of some rows, a list for each field.
#[derive(Debug)]
pub struct RowLosses {
    /// Empty unless the values were wanted.
    pub(crate) values: Vec<f64>,
    pub(crate) slopes: Vec<f64>,
    pub(crate) curvatures: Vec<f64>,
}

impl LossRows<'_> {
    /// Evaluates `at` on each row. The loop is vectorised if `at` is inlined and has no branch.
    #[inline(always)]
    pub(crate) fn map(self, at: impl Fn(f64, f64) -> Derivatives) -> RowLosses {
        let count = self.targets.len();
        let (targets, predictions) = (self.targets, &self.predictions[..count]);
        let mut values = vec![0.0; if self.wants_values { count } else { 0 }];
        let (mut slopes, mut curvatures) = (vec![0.0; count], vec![0.0; count]);
        self.isa.run(
            #[inline(always)]
            || {
                let rows =
                    targets.iter().zip(predictions).zip(slopes.iter_mut().zip(&mut curvatures));
                if values.is_empty() {
                    for ((&target, &prediction), (slope, curvature)) in rows {
                        Derivatives { slope: *slope, curvature: *curvature, .. } =
                            at(target, prediction);
                    }
                } else {
                    for (((&target, &prediction), (slope, curvature)), value) in
                        rows.zip(&mut values)
                    {
                        Derivatives { value: *value, slope: *slope, curvature: *curvature } =
                            at(target, prediction);
                    }
                }
            },
        );
        RowLosses { values, slopes, curvatures }
    }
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
