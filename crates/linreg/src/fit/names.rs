//! The names of coefficients.

use std::collections::HashSet;
use std::sync::Arc;

use linreg_core::{Error, Result, default_name};
use linreg_engine::data::Basis;

use crate::check;

const INTERCEPT: &str = "intercept";

/// The names of the input columns, if the caller gave any.
#[derive(Clone, Debug, Default)]
pub(crate) struct InputNames(pub Option<Arc<[String]>>);

impl InputNames {
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect()))
    }

    pub fn of(&self, input: usize) -> String {
        self.0.as_ref().map_or_else(|| default_name(input), |names| names[input].clone())
    }

    /// Requires one name for each column.
    pub fn check_length(&self, inputs: usize) -> Result<()> {
        let found = self.0.as_ref().map_or(inputs, |names| names.len());
        check::length("names", found, inputs, "one for each column of x")
    }

    /// Requires distinct names for the columns that the basis reads, so that each name identifies
    /// one coefficient.
    pub fn check_distinct(&self, basis: Option<&dyn Basis>, intercept: bool) -> Result<()> {
        let Some(names) = &self.0 else { return Ok(()) };
        let read = basis.and_then(Basis::inputs).map(|inputs| {
            inputs.iter().filter_map(|input| names.get(input.column)).collect::<HashSet<_>>()
        });
        let is_read = |name: &String| read.as_ref().is_none_or(|read| read.contains(name));
        let mut seen: HashSet<&str> = intercept.then_some(INTERCEPT).into_iter().collect();
        match names.iter().position(|name| is_read(name) && !seen.insert(name)) {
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
