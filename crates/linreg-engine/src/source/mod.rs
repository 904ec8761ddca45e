//! The rows that a pass reads, and the shift and scale of each column.

mod row_source;
mod scaled;
mod scaling;
mod wide;

pub use self::row_source::RowSource;
pub(crate) use self::scaled::{BlockReader, ScaledRows};
pub use self::scaling::Scaling;
pub(crate) use self::scaling::rounded_shift;
pub use self::wide::WideRows;
pub(crate) use self::wide::{ColumnMoments, FeatureRows};
