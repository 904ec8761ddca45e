//! [`linreg`] in SQL, for DataFusion and Ballista.
//!
//! [`register`] adds the aggregates `linreg(y, x1, …)`, `linreg_weighted`, `linreg_ridge`,
//! `linreg_bayes`, `linreg_stats` and `linreg_merge`, and the scalars `linreg_predict` and
//! `linreg_fit`. docs/sql.md describes them.

mod accumulator;
mod aggregate;
mod call;
#[cfg(feature = "ballista")]
pub mod cluster;
mod group;
mod output;
mod scalar;

pub use datafusion;
use datafusion::execution::FunctionRegistry;
use datafusion::prelude::SessionContext;

/// Adds every function to a session.
pub fn register(context: &SessionContext) {
    aggregate::all().for_each(|function| context.register_udaf(function));
    scalar::all().for_each(|function| context.register_udf(function));
}

/// Adds every function to a session's state, or to any other registry.
///
/// # Errors
///
/// If the registry cannot be changed.
pub fn register_in(registry: &mut dyn FunctionRegistry) -> datafusion::error::Result<()> {
    aggregate::all().try_for_each(|function| registry.register_udaf(function.into()).map(drop))?;
    scalar::all().try_for_each(|function| registry.register_udf(function.into()).map(drop))
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/sql.md")]
struct SqlPage;
