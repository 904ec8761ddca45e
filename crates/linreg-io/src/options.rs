//! What the caller has said about a file, and the columns that this selects.

use foldhash::HashSet;
use linreg_core::Result;

use crate::names::Names;

/// Which number comes first in a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 01/02/2024 is 1 February.
    DayFirst,
    /// 01/02/2024 is 2 January.
    MonthFirst,
}

/// What the last row of a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Totals {
    /// The last row holds totals, and is left out whatever it looks like.
    Drop,
    /// The last row is data, even if it looks like totals.
    Keep,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub separator: Option<u8>,
    pub encoding: Option<String>,
    pub header_line: Option<usize>,
    pub decimal: Option<char>,
    pub dates: Option<DateOrder>,
    pub totals: Option<Totals>,
    pub sheet: Option<String>,
    pub pad_short_rows: bool,
    pub keep_empty_rows: bool,
    pub row_names: Option<bool>,
    pub expansion_limit: Option<u64>,
    pub missing_values: Vec<String>,
    pub columns: Option<Vec<String>>,
    pub categories: Vec<String>,
    pub text: Vec<String>,
}

/// How a column will be used, which decides what a doubt about its cells leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The column may never be used, so a doubt is kept with it.
    Optional,
    /// The column was asked for, so a doubt is an error.
    Required,
    /// The column only labels rows, so a doubt makes it text.
    Category,
    /// The column is text whatever it holds.
    Text,
}

/// A column that is to be read.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub position: usize,
    pub name: String,
    pub role: Role,
}

impl Options {
    /// The columns to read: those asked for and then any other categories, or else all.
    pub fn wanted(&self, names: &Names) -> Result<Vec<Wanted>> {
        let find = |list: &[String]| -> Result<Vec<usize>> {
            list.iter().map(|name| names.position(name)).collect()
        };
        let categories = find(&self.categories)?;
        let (positions, role) = match &self.columns {
            Some(columns) => ([find(columns)?, categories.clone()].concat(), Role::Required),
            None => ((0..names.list.len()).collect(), Role::Optional),
        };
        let mut roles = vec![role; names.list.len()];
        categories.into_iter().for_each(|position| roles[position] = Role::Category);
        find(&self.text)?.into_iter().for_each(|position| roles[position] = Role::Text);
        let mut seen = HashSet::default();
        let wanted =
            positions.into_iter().filter(|&position| seen.insert(position)).map(|position| {
                Wanted { position, name: names.list[position].clone(), role: roles[position] }
            });
        Ok(wanted.collect())
    }
}
