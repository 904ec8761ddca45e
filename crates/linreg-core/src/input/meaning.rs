//! What a column's type says about its cells, beyond their being numbers or text.

use crate::error::Error;

/// What the cells of a [`Chunked`](crate::Chunked) column stand for. A formula codes the column
/// accordingly.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Meaning {
    /// Numbers or text, and no more.
    #[default]
    Plain,
    /// False and true, stored as 0 and 1.
    Booleans,
    /// Dates or instants, counted from the start of 1970.
    Times {
        /// The increase of the stored number in one day: 86,400 if it counts seconds.
        ticks_per_day: f64,
    },
    /// Text whose levels have this order.
    Ordered(Vec<String>),
    /// Text from a file, where some cells look like numbers or dates but not all can be read so.
    /// The column serves as keys or as an explicit category, and any other use gives this error.
    Doubtful(Error),
}
