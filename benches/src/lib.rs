//! Workloads, the baselines that `linreg` is timed against, and an interleaved timer.

mod baselines;
mod bayesian;
mod choosing;
mod crates;
mod inputs;
#[cfg(feature = "mkl")]
mod mkl;
mod models;
mod pieces;
mod task;
mod timing;
mod workload;

pub use baselines::{baselines, fits, label};
pub use bayesian::{bayesian_fits, bayesian_label};
pub use task::Task;
pub use timing::{Contender, Role, race};
pub use workload::{Difficulty, Layout, TARGETS, Target, Workload};
