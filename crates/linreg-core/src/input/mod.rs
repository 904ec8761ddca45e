//! The public edge: whatever the caller holds becomes one plain [`MatrixView`].

mod design;
mod named;
mod number;
mod target;
mod view;

pub use design::{Columns, DesignMatrix, Native, Row};
pub use named::{Label, NamedColumns, Text};
pub use number::Number;
pub(crate) use number::{Cells, with_cells};
pub use target::{Observed, Target, WeightKind, Weighted};
pub use view::MatrixView;
pub(crate) use view::{Layout, RowMap, Source};
