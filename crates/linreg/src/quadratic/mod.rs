//! Penalised least squares, shared by ridge, the lasso, principal components and posteriors.
//!
//! A [`Root`] is a few dense rows with the same Gram matrix as the data. [`Loadings`] describe a
//! quadratic penalty or a Gaussian prior, and a [`Spectrum`] is the SVD of the root times the
//! loadings, after which any λ costs O(rank). An [`ActiveSet`] solves for an L1 penalty.
//!
//! Coefficient 0 always belongs to the column of ones, which is zero unless the intercept is
//! penalised. Everything is in the engine's scaled units.

mod active_set;
pub(crate) mod covariance_root;
mod free;
mod hessian;
pub(crate) mod loadings;
mod root;
mod singular;
mod spectrum;

pub(crate) use self::active_set::{ActiveSet, Costs};
pub(crate) use self::covariance_root::{CovarianceRoot, LowRank, side_by_side};
pub(crate) use self::hessian::{Dependent, Hessian, PenalisedColumns};
pub(crate) use self::loadings::{Loadings, NULL_SPACE_SHARE};
pub(crate) use self::root::{Root, Shrunk};
pub(crate) use self::singular::left_singular;
pub(crate) use self::spectrum::{Shrinkage, Spectrum};
