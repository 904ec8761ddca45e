//! Functions of the input columns, to fit in their place. Pass one to [`crate::Model::basis`].

mod local;
mod polynomial;

pub use linreg_core::{Basis, Block};
pub use local::{Gaussian, Local, Sigmoid};
pub use polynomial::Polynomial;
