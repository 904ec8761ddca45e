//! Data sets, seeded designs and a high-precision reference, for the suite and the report.

mod awkward;
mod data;
mod exact;
mod marginal;
mod outsider;
mod synthetic;

pub use awkward::{Awkward, Draws};
pub use data::{Data, Grunfeld, Nist, co2, diabetes, expected, grunfeld, nist, npk};
pub use exact::{Exact, Reference, correct_digits};
pub use marginal::{Conditioned, Marginal};
pub use outsider::Scanlines;
pub use synthetic::{Order, Spectrum, Synthetic};

use linreg::Method;

/// Every method, the default first.
pub const METHODS: [Method; 4] = [Method::Auto, Method::Cholesky, Method::Qr, Method::Svd];

#[cfg(all(doctest, feature = "frames"))]
#[doc = include_str!("../../docs/frames.md")]
struct FramesPage;

/// Every backend in the build, and one from outside the library.
pub fn backends() -> Vec<linreg::backend::Backend> {
    linreg::backend::available().into_iter().chain([outsider::Textbook.into()]).collect()
}
