//! Double-double arithmetic, exact scaling by powers of two, exp and ln, row counts and tolerances.

mod dd;
mod elementary;
mod powers;
mod tally;
mod tolerance;
mod vector;

pub use self::dd::Dd;
pub(crate) use self::dd::{DoubleDouble, Float};
pub use self::elementary::{exp, ln, ln_with_excess};
pub use self::powers::Unit;
pub(crate) use self::powers::{exponent_of, power_of_two, times_power_of_two};
pub use self::tally::Tally;
pub use self::tolerance::{DEPENDENT, leaves_a_digit, ratio, tolerance};
pub(crate) use self::vector::{Double, Single};
