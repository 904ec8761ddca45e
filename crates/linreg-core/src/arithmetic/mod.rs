//! Numbers and small matrices, which know nothing of rows.

mod aligned;
mod dd;
mod matrix;
mod sweep;
mod tiled;

pub(crate) use self::aligned::Aligned;
pub use self::dd::{Dd, ROUNDING_UNIT, exponent_of, times_power_of_two};
pub use self::matrix::{Matrix, dot, golden_sequence, norm};
pub use self::sweep::Sweep;
pub use self::tiled::Tiled;
