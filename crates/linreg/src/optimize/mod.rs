//! Searches that know nothing of regression.

pub(crate) mod bisect;
