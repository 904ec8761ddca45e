//! Input types. Whatever the caller holds is read through one non-generic [`MatrixView`].

mod chunked;
mod design;
mod loan;
mod meaning;
mod named;
mod number;
mod require;
mod strided;
mod target;
mod view;

pub use self::chunked::{Cell, Chunk, Chunked};
pub use self::design::{Columns, DesignMatrix, KeyColumn, Missing, Native, Row};
pub use self::loan::Loan;
pub use self::meaning::Meaning;
pub use self::named::{Label, NamedColumns};
pub use self::number::{Cells, Number, ROUNDING_UNIT};
pub use self::strided::Strided;
pub use self::target::{Observed, Target, WeightKind, Weighted};
pub use self::view::{Layout, MatrixView, RowMap, Source};
