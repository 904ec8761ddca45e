//! How a fit is computed, and how many digits it can vouch for.

use linreg_core::Route;

/// The algorithm that [`crate::Ols`] and [`crate::Ridge`] use.
///
/// The named ones run on the backend's own kernels, so that backends can be compared. They
/// report their digits, and fail if none would be left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Method {
    /// The cheapest [`Route`] that an error bound shows to be enough.
    #[default]
    Auto,
    /// The normal equations in `f64`.
    Cholesky,
    /// Householder QR, a block of rows at a time.
    Qr,
    /// The singular value decomposition of the QR triangle: V(D² + λI)⁻¹DUᵀt.
    Svd,
}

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
