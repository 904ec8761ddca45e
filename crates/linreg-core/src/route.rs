//! The numerical routes by which a fit can be computed.

use std::fmt;

/// The numerical method by which a fit was computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Route {
    /// Cross-products of the shifted columns, summed in `f64`.
    Plain,
    /// Cross-products in `f64`, after whitening has made the columns nearly orthogonal.
    Whitened,
    /// Cross-products in double-double.
    Extended,
    /// The normal equations in `f64`, as asked for by `Method::Cholesky`.
    Cholesky,
    /// Householder QR, as asked for by `Method::Qr`.
    Qr,
    /// The singular value decomposition, as asked for by `Method::Svd`.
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
