//! The public edge: whatever the caller holds becomes one plain [`MatrixView`].

mod chunked;
mod design;
mod keys;
mod loan;
mod named;
mod number;
mod require;
mod target;
mod view;

pub(crate) use chunked::Cell;
pub use chunked::{Chunk, Chunked};
pub use design::{Columns, DesignMatrix, Native, Row};
pub use keys::{Factor, Key, KeyColumn, Keys};
pub use loan::Loan;
pub use named::{Label, NamedColumns};
pub use number::Number;
pub(crate) use number::{Cells, with_cells};
pub use target::{Observed, Target, TargetLoan, WeightKind, Weighted};
pub use view::MatrixView;
pub(crate) use view::{Layout, RowMap, Source};
