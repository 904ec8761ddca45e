//! Numbers and small matrices, which know nothing of rows.

pub(crate) mod aligned;
pub(crate) mod dd;
pub(crate) mod matrix;
pub(crate) mod sweep;
pub(crate) mod tiled;
