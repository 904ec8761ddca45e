//! The numerical accuracy of a fit.

use linreg_core::Route;

/// The effect of rounding on a fit, compared with the exact solution for the same data.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// How the fit was computed.
    pub route: Route,
    /// The condition number κ of the centred and scaled design matrix, to a few percent. It omits
    /// aliased columns and includes any penalty. For a fit in the N × N dual, it is κ of the rows.
    pub condition_number: f64,
    /// A lower bound on the correct digits of the standardised slopes, relative to the larger
    /// of 1 and the largest of them.
    pub digits: f64,
}
