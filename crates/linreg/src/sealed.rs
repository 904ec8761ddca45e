//! Keeps a public trait from being implemented outside this crate.

pub trait Sealed {}
