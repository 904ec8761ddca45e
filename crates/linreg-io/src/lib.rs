//! Reads CSV and TSV (gzipped too), Parquet and xlsx files into a [`Table`] that every model of
//! `linreg` takes.
//!
//! [`read`] takes a whole file. A [`Reader`] picks columns, overrides guesses, and streams.
//!
//! ```
//! use linreg_io::Reader;
//!
//! let table = Reader::of_bytes("Trial 7\n\ndose;arm\n0,5;a\n1,5;b\n").read()?;
//! assert_eq!(table.column("dose")?.numbers(), Some(&[0.5, 1.5][..]));
//! assert_eq!(table.column("arm")?.text(1), Some("b"));
//! assert_eq!(table.line(1), Some(5));
//! # Ok::<(), linreg_core::Error>(())
//! ```

mod cell;
mod delimited;
mod fault;
mod limits;
mod names;
mod options;
mod parallel;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod source;
mod table;
#[cfg(feature = "xlsx")]
mod workbook;

pub use self::fault::is_decoding;
pub use self::options::{DateOrder, Totals};
pub use self::reader::{Batches, Reader, read};
pub use self::table::{Column, Table};
