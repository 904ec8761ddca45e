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

pub use self::chunked::{Chunk, Chunked};
pub use self::design::{Columns, DesignMatrix, Native, Row};
pub use self::keys::{Factor, Key, KeyColumn, Keys};
pub use self::loan::Loan;
pub use self::named::{Label, NamedColumns};
pub use self::number::Number;
pub(crate) use self::number::{Cells, with_cells};
pub use self::target::{Observed, Target, WeightKind, Weighted};
pub use self::view::MatrixView;
pub(crate) use self::view::{Layout, RowMap, Source};
