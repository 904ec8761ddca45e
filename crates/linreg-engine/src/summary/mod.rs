//! The sums that a pass leaves, the frame that they are in, and how they merge.

mod merge;
mod sums;

pub(crate) use self::merge::FADED_CORRELATION;
pub use self::sums::ScaledSums;
