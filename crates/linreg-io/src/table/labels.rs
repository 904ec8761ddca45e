//! The distinct texts of a column, and their codes.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// The code of a missing cell.
pub const MISSING: u32 = u32::MAX;

/// A list of texts in one allocation. A text's code is its position.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    text: String,
    ends: Vec<usize>,
}

impl Labels {
    pub fn push(&mut self, label: &str) -> u32 {
        self.text.push_str(label);
        self.ends.push(self.text.len());
        (self.ends.len() - 1) as u32
    }

    #[inline]
    pub fn get(&self, code: u32) -> Option<&str> {
        let end = *self.ends.get(code as usize)?;
        let start = (code as usize).checked_sub(1).map_or(0, |before| self.ends[before]);
        self.text.get(start..end)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len() as u32).filter_map(|code| self.get(code))
    }
}

/// Gives equal texts one code.
#[derive(Debug, Default)]
pub struct Dictionary {
    pub labels: Labels,
    /// Each code with its text's hash, so that growing the table reads no text.
    codes: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Dictionary {
    pub fn code(&mut self, label: &str) -> u32 {
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = self.hasher.hash_one(label) as u32;
        let is_equal =
            |entry: &(u32, u32)| entry.1 == hash && self.labels.get(entry.0) == Some(label);
        let entry = self.codes.entry(spread(hash), is_equal, |entry| spread(entry.1));
        entry.or_insert_with(|| (self.labels.push(label), hash)).get().0
    }
}
