//! Dense linear algebra: the backend, and what is built on it or done in double-double.

mod backend;
mod coarse;
mod products;
mod sweep;
mod tiled;

pub use self::backend::{Backend, Engine};
pub use self::coarse::CoarseColumns;
pub use self::sweep::Sweep;
pub use self::tiled::TiledCholesky;
