//! What the fits of quantiles, powers and robust losses share.
//!
//! Least squares gives the start, and coordinates in which the columns are orthonormal. Steps are
//! found there in `f64`, but residuals that cancel come from the rows in double-double, so neither
//! a badly conditioned design matrix nor a gross outlier costs digits.

mod errors;
mod newton;
mod order;
mod rows;
mod sample;
mod start;
mod sums;

pub(crate) use self::errors::Errors;
pub(super) use self::errors::WhitenedCovariance;
pub(super) use self::newton::{NewtonStep, line_search, with_ridge};
pub(super) use self::order::{largest_size, median_size, rough_order_statistic};
pub(super) use self::rows::{Weighting, WhitenedRows};
pub(super) use self::sample::RowSample;
pub(super) use self::start::{check_size, is_perfect, least_squares_start};
pub(super) use self::sums::{map_runs, sum_terms};
