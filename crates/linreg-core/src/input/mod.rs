//! The public edge: whatever the caller holds becomes one plain [`MatrixView`].

mod design;
mod number;
mod target;
mod view;

pub use design::{Columns, DesignMatrix, Native, Row};
pub use number::Number;
pub(crate) use number::{Cells, with_cells};
pub use target::{Observed, Target, WeightKind, Weighted};
pub(crate) use view::Layout;
pub use view::MatrixView;
