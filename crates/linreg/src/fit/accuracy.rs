//! How many digits a fit can vouch for.

use linreg_core::Route;

/// What rounding may have cost, against the exact answer for the numbers given.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The way that the fit was computed.
    pub route: Route,
    /// κ of the centred and scaled design, to a few percent. It leaves out aliased columns and
    /// includes a penalty; where the fit worked in the N × N dual, it is that of the rows.
    pub condition_number: f64,
    /// A lower bound on the correct digits of the standardised slopes, relative to the larger
    /// of 1 and the largest of them.
    pub digits: f64,
}
