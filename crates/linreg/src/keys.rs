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

    /// The rows by group, and where each group starts among them and the last ends.
    pub fn sorted_rows(&self) -> (Vec<usize>, Vec<usize>) {
        let mut starts = vec![0; self.count + 1];
        self.of_row.iter().for_each(|&group| starts[group + 1] += 1);
        (0..self.count).for_each(|group| starts[group + 1] += starts[group]);
        let (mut next, mut rows) = (starts.clone(), vec![0; self.of_row.len()]);
        for (row, &group) in self.of_row.iter().enumerate() {
            rows[next[group]] = row;
            next[group] += 1;
        }
        (rows, starts)
    }

    pub fn check_length(&self, argument: &'static str, nrows: usize) -> crate::Result<()> {
        crate::check::length(argument, self.of_row.len(), nrows, "one for each row of x")
    }
}
