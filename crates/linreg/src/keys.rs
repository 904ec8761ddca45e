//! Numbers the distinct values of a list of keys.

use std::hash::Hash;

use foldhash::HashMap;

/// The group of each row. Groups count from zero, in order of first appearance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Groups {
    pub of_row: Vec<usize>,
    pub count: usize,
}

impl Groups {
    pub fn of(keys: impl IntoIterator<Item = impl Hash + Eq>) -> Self {
        let mut numbers = HashMap::default();
        let number = |key| {
            let next = numbers.len();
            *numbers.entry(key).or_insert(next)
        };
        let of_row = keys.into_iter().map(number).collect();
        Self { of_row, count: numbers.len() }
    }

    pub fn check_length(&self, argument: &'static str, nrows: usize) -> crate::Result<()> {
        crate::check::length(argument, self.of_row.len(), nrows, "one for each row of x")
    }
}
