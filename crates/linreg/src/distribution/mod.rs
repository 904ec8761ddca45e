//! Student's t, F and χ², and the distribution of a new observation.

mod expected_loss;
mod mixture;
mod predictive;
mod student;

pub use self::mixture::Mixture;
pub(crate) use self::mixture::log_sum_exp;
pub use self::predictive::Predictive;
pub(crate) use self::predictive::variance_ratio;
pub(crate) use self::student::{TestDistribution, f_tail, quantile};
