//! The ways in which a fit can be computed.

use std::fmt;

/// The way that a fit was computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Route {
    /// Shifted cross-products in `f64`.
    Plain,
    /// The same, after making the columns nearly orthogonal.
    Whitened,
    /// Cross-products in double-double.
    Extended,
    /// `Method::Cholesky`.
    Cholesky,
    /// `Method::Qr`.
    Qr,
    /// `Method::Svd`.
    Svd,
    /// Stochastic gradient descent, which sums no cross-products.
    Descent,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Plain => "plain",
            Self::Whitened => "whitened",
            Self::Extended => "extended",
            Self::Cholesky => "Cholesky",
            Self::Qr => "QR",
            Self::Svd => "SVD",
            Self::Descent => "descent",
        })
    }
}
