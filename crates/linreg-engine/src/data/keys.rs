//! Turns cluster or group keys into a `Factor`, by numbering their distinct values.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use linreg_core::{Cell, Error, KeyColumn, MatrixView, Missing, Native, Result};

/// The cluster or the group of each row: a slice, array or `Vec` of any hashable type, or a vector
/// or column of an enabled library. `None`, a null and a NaN are missing values.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read as keys",
    note = "pass a slice, array or Vec of a type that is Hash, Eq and Clone, or a column of an \
            enabled library"
)]
pub trait Keys<Library = Native> {
    /// What names a group: the element, or a [`Key`] for another library's column.
    type Key;

    #[doc(hidden)]
    fn groups(&self, argument: &'static str) -> Factor;

    /// The key of each of `rows`, all of which must have one.
    #[doc(hidden)]
    fn keys_of(&self, rows: &[usize]) -> Vec<Self::Key>;
}

/// Tells whether a key is `None`. A second implementation of [`Keys`], for lists of `Option`, would
/// overlap with the one for lists of any type. So an `Option` is known by the name of its type, and
/// `None` by its hash, which is the same in every `Option`.
fn none_test<K: Hash>() -> impl Fn(&K) -> bool {
    let option = type_name::<Option<()>>().trim_end_matches("()>");
    let is_optional = type_name::<K>().trim_start_matches('&').starts_with(option);
    let hasher = FixedState::default();
    let none = hasher.hash_one(None::<()>);
    move |key| is_optional && hasher.hash_one(key) == none
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<K: Hash + Eq + Clone, $($generics)*> Keys for $list {
            type Key = K;

            fn groups(&self, _: &'static str) -> Factor {
                let is_none = none_test::<K>();
                Factor::of(self.iter().map(|key| Some(key).filter(|key| !is_none(key))))
            }

            fn keys_of(&self, rows: &[usize]) -> Vec<K> {
                rows.iter().map(|&row| self[row].clone()).collect()
            }
        }
    )*};
}
lists!([] [K], [] &[K], [] Vec<K>, [] &Vec<K>, [const N: usize] [K; N]);

/// A key from another library's column. Booleans are 0 and 1, and dates and times are the integers
/// that they are stored as.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key<Text = String> {
    /// A whole number.
    Integer(i128),
    /// Text, or a number that is not whole.
    Text(Text),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

fn key_at<'a>(column: &MatrixView<'a>, row: usize) -> Option<Key<Cow<'a, str>>> {
    Some(match column.cell(row, 0)? {
        Cell::Integer(value) => Key::Integer(value),
        Cell::Float(value) if value.is_nan() => return None,
        Cell::Float(value) if value as i64 as f64 == value && value.abs() < 1e18 => {
            Key::Integer((value as i64).into())
        }
        Cell::Float(value) => Key::Text(value.to_string().into()),
        Cell::Text(text) => Key::Text(text.into()),
    })
}

impl<Library, X: KeyColumn<Library> + ?Sized> Keys<(Library,)> for X {
    type Key = Key;

    fn groups(&self, argument: &'static str) -> Factor {
        let groups = self.lend(argument).and_then(|loan| {
            let column = loan.view().into_column(argument)?;
            column.require_keys(argument)?;
            Ok(Factor::of((0..column.nrows()).map(|row| key_at(&column, row))))
        });
        groups.unwrap_or_else(|fault| Factor { fault: Some(fault), ..Factor::default() })
    }

    fn keys_of(&self, rows: &[usize]) -> Vec<Key> {
        let Ok(loan) = self.lend("").and_then(|loan| loan.into_column("")) else {
            return Vec::new();
        };
        let owned = |key: Key<Cow<'_, str>>| match key {
            Key::Integer(value) => Key::Integer(value),
            Key::Text(text) => Key::Text(text.into_owned()),
        };
        rows.iter().filter_map(|&row| key_at(&loan.view(), row)).map(owned).collect()
    }
}

/// A categorical column, as each row's group number: from zero, in order of first appearance.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Factor {
    /// The group of each row, or [`NONE`](Self::NONE) for a row with no key.
    pub of_row: Vec<usize>,
    /// The number of groups.
    pub count: usize,
    first_missing: Option<usize>,
    fault: Option<Error>,
}

impl Factor {
    /// The group of a row whose key is missing.
    pub const NONE: usize = usize::MAX;

    fn of(keys: impl Iterator<Item = Option<impl Hash + Eq>>) -> Self {
        let (mut numbers, mut first_missing) = (HashMap::default(), None);
        let number = |(row, key)| match key {
            Some(key) => {
                let next = numbers.len();
                *numbers.entry(key).or_insert(next)
            }
            None => {
                first_missing.get_or_insert(row);
                Self::NONE
            }
        };
        let of_row = keys.enumerate().map(number).collect();
        Self { of_row, count: numbers.len(), first_missing, fault: None }
    }

    /// Builds a factor from a code for each row, where [`NONE`](Self::NONE) is a missing key.
    pub fn from_codes(codes: &[usize]) -> Self {
        Self::of(codes.iter().map(|&code| (code != Self::NONE).then_some(code)))
    }

    /// The interaction of two factors: a group for each pair of their groups that occurs.
    pub fn crossed(&self, other: &Self) -> Self {
        let pairs = self.of_row.iter().zip(&other.of_row);
        Self::of(pairs.map(|(&a, &b)| (a.max(b) != Self::NONE).then_some((a, b))))
    }

    /// The rows of the view `x` that have a key, or `None` if all of them do.
    pub fn rows_with_keys(&self, x: &MatrixView<'_>) -> Option<Vec<usize>> {
        self.first_missing?;
        let has_key = |&row: &usize| self.of_row.get(x.source_row(row)) != Some(&Self::NONE);
        Some((0..x.nrows()).filter(has_key).collect::<Vec<_>>())
            .filter(|rows| rows.len() < x.nrows())
    }

    /// The rows that have a key, sorted by group, and the `count + 1` boundaries of the groups.
    pub fn sorted_rows(&self) -> (Vec<usize>, Vec<usize>) {
        self.sorted(0..self.of_row.len())
    }

    /// Sorts only the given `rows` by group, as [`sorted_rows`](Self::sorted_rows) does for all.
    pub fn sorted(&self, rows: impl Iterator<Item = usize> + Clone) -> (Vec<usize>, Vec<usize>) {
        let keyed = || {
            rows.clone()
                .map(|row| (row, &self.of_row[row]))
                .filter(|(_, group)| **group != Self::NONE)
        };
        let mut starts = vec![0; self.count + 1];
        keyed().for_each(|(_, &group)| starts[group + 1] += 1);
        (0..self.count).for_each(|group| starts[group + 1] += starts[group]);
        let (mut next, mut sorted) = (starts.clone(), vec![0; starts[self.count]]);
        for (row, &group) in keyed() {
            sorted[next[group]] = row;
            next[group] += 1;
        }
        (sorted, starts)
    }

    /// Requires a key for each of `nrows` rows.
    ///
    /// # Errors
    ///
    /// If the keys could not be read, are of another length, or lack one that is not dropped.
    pub fn check(&self, argument: &'static str, nrows: usize, missing: Missing) -> Result<()> {
        let (found, reason) = (self.of_row.len(), "one for each row of x");
        match (&self.fault, self.first_missing) {
            (Some(fault), _) => Err(fault.clone()),
            _ if found != nrows => {
                Err(Error::Mismatch { argument, unit: "entries", found, expected: nrows, reason })
            }
            (_, Some(row)) if missing == Missing::Error => Err(Error::MissingKey { argument, row }),
            _ => Ok(()),
        }
    }
}
