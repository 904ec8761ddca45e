//! The one stack behind ridge, the lasso, principal components and posteriors.
//!
//! A [`Root`] is a few dense rows with the sums of squares of all the data. [`Loadings`] say what a
//! quadratic penalty or a Gaussian prior measures, and a [`Spectrum`] decomposes the root under
//! them, after which any strength costs O(rank). An [`ActiveSet`] solves for an L1 penalty.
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
pub(crate) use self::loadings::{Loadings, NULL_SPACE_SHARE};
pub(crate) use self::root::{Root, Shrunk};
pub(crate) use self::spectrum::{Shrinkage, Spectrum};
