//! The sums that a pass leaves, with their scaling, and how they merge.

mod merge;
mod sums;

pub(crate) use self::merge::FADED_CORRELATION;
pub use self::sums::ScaledSums;
