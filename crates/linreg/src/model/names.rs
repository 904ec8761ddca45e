//! The names of coefficients.

use std::collections::HashSet;
use std::sync::Arc;

use linreg_core::{Basis, Error, Result};

const INTERCEPT: &str = "intercept";

/// The names of the input columns, if the caller gave any.
#[derive(Clone, Debug, Default)]
pub(crate) struct InputNames(pub Option<Arc<[String]>>);

impl InputNames {
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect()))
    }

    pub fn of(&self, input: usize) -> String {
        self.0
            .as_ref()
            .map_or_else(|| linreg_core::default_name(input), |names| names[input].clone())
    }

    /// Requires one name for each column, so that each finds one coefficient.
    pub fn check(&self, inputs: usize, intercept: bool) -> Result<()> {
        let Some(names) = &self.0 else { return Ok(()) };
        crate::check::length("names", names.len(), inputs, "one for each column of x")?;
        let mut seen: HashSet<&str> = intercept.then_some(INTERCEPT).into_iter().collect();
        match names.iter().position(|name| !seen.insert(name)) {
            Some(index) => Err(Error::RepeatedName { index, name: names[index].clone() }),
            None => Ok(()),
        }
    }

    /// The name of each coefficient, in order.
    pub fn expand(&self, basis: Option<&dyn Basis>, slopes: usize, intercept: bool) -> Vec<String> {
        let input = |j: usize| self.of(j);
        let slopes =
            (0..slopes).map(|j| basis.map_or_else(|| input(j), |basis| basis.name(j, &input)));
        intercept.then(|| INTERCEPT.to_owned()).into_iter().chain(slopes).collect()
    }
}
