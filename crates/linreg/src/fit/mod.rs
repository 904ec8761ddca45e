//! What every model has before and after it is fitted: options, a job, and a predictor.

mod accuracy;
pub(crate) mod coverage;
mod estimable;
mod features;
mod fitted;
mod inputs;
mod job;
mod many;
mod model;
pub(crate) mod names;
pub(crate) mod options;
pub(crate) mod predictor;
pub(crate) mod scores;
mod unseen;

pub use self::accuracy::Accuracy;
pub use self::fitted::Fit;
pub use self::inputs::InputColumn;
pub(crate) use self::job::Job;
pub(crate) use self::job::needs_rows;
pub use self::many::Fits;
pub use self::model::{Direct, Estimator, Model};
pub(crate) use self::names::InputNames;
pub(crate) use self::options::Options;
pub(crate) use self::predictor::{Predictor, Provenance, Shared};
pub use self::scores::Scores;
