//! Workloads, the baselines that `linreg` is timed against, and an interleaved timer.

mod baselines;
mod bayesian;
#[cfg(feature = "mkl")]
mod mkl;
mod timing;
mod workload;

pub use baselines::{baselines, fits, label};
pub use bayesian::{BAYESIAN_TASKS, BayesianTask, bayesian_fits, bayesian_label};
pub use timing::{Contender, Role, race};
pub use workload::{Difficulty, Layout, TARGETS, Target, Workload};
