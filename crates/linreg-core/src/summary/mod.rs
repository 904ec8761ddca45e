//! The sums that a pass leaves, the frame that they are in, and how they merge.

mod frame;
mod merge;
mod stats;

pub use self::frame::Scaling;
pub(crate) use self::frame::{map_for, root_scale_for, rounded_shift};
pub(crate) use self::merge::FADED_CORRELATION;
pub(crate) use self::stats::ScaledRows;
pub use self::stats::ScaledSums;
