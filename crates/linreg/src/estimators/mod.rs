//! The models that give one estimate, each with an objective of its own.

pub(crate) mod lms;
pub(crate) mod minkowski;
pub(crate) mod nnls;
pub(crate) mod ols;
pub(crate) mod pcr;
pub(crate) mod penalised;
