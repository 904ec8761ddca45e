//! Builds the errors of a file that cannot be read.

use std::cell::Cell;

use linreg_core::Error;

/// A fault of the file as a whole.
pub fn in_file(reason: impl Into<String>, option: Option<&'static str>) -> Error {
    Error::BadFile { line: None, reason: reason.into(), option }
}

/// A fault of one line.
pub fn at_line(line: usize, reason: impl Into<String>, option: Option<&'static str>) -> Error {
    Error::BadFile { line: Some(line), reason: reason.into(), option }
}

/// The fault of a file that has a header and nothing else.
pub fn no_rows() -> Error {
    in_file("the file has a header but no rows below it", None)
}

/// Converts a failure to read, which may carry an [`Error`] of this crate's own.
pub fn of_io(error: std::io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| {
        in_file(format!("the file cannot be read to its end: {error}"), None)
    })
}

thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is inside another crate's decoder of Parquet or xlsx. A panic there becomes
/// an error of the reader, so a program's panic hook can ask this, and keep quiet.
pub fn is_decoding() -> bool {
    IS_DECODING.get()
}

/// Runs a decoder of another crate, and reports its failure or its panic as a damaged file.
#[cfg(any(feature = "parquet", feature = "xlsx"))]
pub fn decoding<T, E: std::fmt::Display>(
    format: &str,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, Error> {
    let before = IS_DECODING.replace(true);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    IS_DECODING.set(before);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its parts contradict each other".to_owned(),
    };
    Err(in_file(format!("the file cannot be read as {format}: {cause}"), None))
}

/// Quotes a cell for a message, and cuts it short if it is long.
pub fn shown(cell: &str) -> String {
    match cell.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}", format!("{}…", &cell[..end])),
        None => format!("{cell:?}"),
    }
}
