//! The algorithms that a caller can name.

/// The algorithm that `Ols` and `Ridge` use.
///
/// Methods other than `Auto` run on the backend's own kernels, so that backends can be compared.
/// They report how many digits are correct, and fail if none would be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Method {
    /// The cheapest [`Route`](linreg_core::Route) that an error bound shows to be enough.
    #[default]
    Auto,
    /// The normal equations in `f64`.
    Cholesky,
    /// Householder QR, a block of rows at a time.
    Qr,
    /// The singular value decomposition of the QR triangle: V(D² + λI)⁻¹DUᵀt.
    Svd,
}
