//! Arrow and Polars as input. A frame must give the very bits that the same slices do.

mod arrow;
mod polars;
mod reader;
#[path = "../suite/support.rs"]
#[allow(dead_code, reason = "the suite uses the rest")]
mod support;
