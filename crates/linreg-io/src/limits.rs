//! The limits that keep a damaged or hostile file from taking all memory.

use linreg_core::{Error, Result};

use crate::fault;

/// The most bytes in a row of text.
pub const ROW_BYTES: usize = 32 << 20;

/// The most columns in a file of text.
pub const COLUMNS: usize = 200_000;

/// The most bytes to which a compressed file may expand.
#[derive(Clone, Copy, Debug)]
pub struct Expansion(u64);

impl Expansion {
    /// The `chosen` limit, or else 256 MiB plus 200 times the size of the file.
    pub fn new(chosen: Option<u64>, file_bytes: u64) -> Self {
        Self(chosen.unwrap_or(file_bytes.saturating_mul(200).saturating_add(256 << 20)))
    }

    /// Refuses a file that has expanded to `bytes`, if that is past the limit.
    pub fn check(self, bytes: u64) -> Result<()> {
        if bytes <= self.0 {
            return Ok(());
        }
        let reason = format!(
            "the file expands to more than the limit of {} bytes; raise the limit if you trust it",
            self.0
        );
        Err(fault::in_file(reason, Some("expansion_limit")))
    }
}

/// The fault of a row that is longer than [`ROW_BYTES`].
pub fn endless_row(line: usize) -> Error {
    let reason = format!(
        "no row ends within the limit of {} MiB; look for a quote that is never closed, or a long run of blank lines",
        ROW_BYTES >> 20
    );
    fault::at_line(line, reason, None)
}
