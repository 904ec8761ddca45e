//! The rows of a problem: their columns and roles, their basis, and the checks of their cells.

mod basis;
mod compact;
mod dataset;
mod extents;
mod keys;
mod rows;
mod screen;
mod shape;
mod sketch;
mod training;

pub use self::basis::{Basis, Input, IntoBasis, TermPenalty};
pub use self::compact::{Slot, Sparse};
pub(crate) use self::dataset::Check;
pub use self::dataset::Dataset;
pub(crate) use self::extents::Extents;
pub use self::keys::{Factor, Key, Keys};
pub use self::rows::RowCopy;
pub use self::shape::Shape;
pub use self::sketch::Sketch;
pub use self::training::{Purpose, Training};
