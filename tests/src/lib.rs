//! Data sets, seeded designs and a high-precision reference, for the suite and the report.

mod data;
mod exact;
mod marginal;
mod synthetic;

pub use data::{Data, Grunfeld, Nist, diabetes, expected, grunfeld, nist};
pub use exact::{Exact, Reference, correct_digits};
pub use marginal::{Conditioned, Marginal};
pub use synthetic::{Order, Spectrum, Synthetic};

use linreg::Method;

/// Every method, the default first.
pub const METHODS: [Method; 4] = [Method::Auto, Method::Cholesky, Method::Qr, Method::Svd];

#[cfg(all(doctest, feature = "frames"))]
#[doc = include_str!("../../docs/frames.md")]
struct FramesPage;
