//! The format of saved values, and this crate's only use of serde.
//!
//! Each working type that is saved has a plain record here, and the records' field names are the
//! format. A change to a working type therefore fails to compile here, rather than changing what
//! users have saved. docs/pieces.md says how to change a record.

mod additive;
mod any;
mod basis;
mod details;
mod envelope;
mod fit;
mod formula;
mod glm;
mod kernels;
mod migration;
mod models;
mod options;
mod posterior;
mod process;
mod record;
mod robust;
mod summary;

pub use self::envelope::FORMAT_VERSION;
pub use self::fit::Savable;
