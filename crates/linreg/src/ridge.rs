//! Ridge regression.

use linreg_core::{Error, Result};

use crate::solve::{Intercept, Objective};
use crate::{Estimator, Fit, Model};

/// Minimises RSS + λ‖slopes‖².
///
/// The loss is not divided by the row count, the slopes are penalised in raw units, and the
/// intercept is free unless [`penalize_intercept`](Model::penalize_intercept) says otherwise.
///
/// ```
/// let fit = linreg::Ridge::new(10.0).fit(&[0.0, 1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 5.0, 4.0])?;
/// assert!((fit.slopes()[0] - 0.4).abs() < 1e-12);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Ridge = Model<Penalty>;

/// A fitted [`Ridge`]. It has no standard errors, which would be wrong after a penalty.
pub type RidgeFit = Fit<Penalty>;

/// The strength of a ridge penalty, and what it covers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Penalty {
    /// λ.
    pub lambda: f64,
    /// Whether the intercept is shrunk like a slope.
    pub covers_intercept: bool,
}

impl From<f64> for Penalty {
    fn from(lambda: f64) -> Self {
        Self { lambda, covers_intercept: false }
    }
}

impl Ridge {
    /// Ridge with the given λ, which must be finite and not negative, or with the
    /// [`penalty`](Fit::penalty) of an earlier fit. λ = 0 is least squares.
    pub fn new(penalty: impl Into<Penalty>) -> Self {
        Self::with(penalty.into())
    }

    /// Adds λ·intercept² to the objective, as textbooks do. The fit then depends on the origins
    /// of `x` and `y`.
    pub fn penalize_intercept(mut self, penalize: bool) -> Self {
        self.estimator.covers_intercept = penalize;
        self
    }
}

impl Estimator for Penalty {
    fn objective(&self, intercept: bool) -> Result<Objective> {
        let Self { lambda, covers_intercept } = *self;
        if !(lambda >= 0.0 && lambda.is_finite()) {
            return Err(Error::OutOfRange {
                argument: "lambda",
                value: lambda,
                expected: "a finite number, zero or more",
            });
        }
        let intercept = match (intercept, covers_intercept && lambda > 0.0) {
            (false, _) => Intercept::Absent,
            (true, false) => Intercept::Free,
            (true, true) => Intercept::Penalised,
        };
        Ok(Objective { lambda, intercept })
    }
}

impl RidgeFit {
    /// The penalty that was used. [`Ridge::new`] accepts it.
    pub fn penalty(&self) -> Penalty {
        self.estimator
    }
}
