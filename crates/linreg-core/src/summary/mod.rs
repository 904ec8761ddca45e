//! The sums that a pass leaves, the frame that they are in, and how they merge.

pub(crate) mod frame;
pub(crate) mod merge;
pub(crate) mod stats;
