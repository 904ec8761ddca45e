//! Finds columns by name.

use std::borrow::Cow;

use foldhash::HashMap;
use linreg_core::{Error, Result};
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The text in Unicode's composed form (NFC), so that labels that look alike are equal.
pub fn composed<'a>(text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let text = text.into();
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect() }
}

/// The position of each name of a header.
#[derive(Clone, Debug)]
pub struct Names {
    pub list: Vec<String>,
    /// A name that several columns have has no position.
    positions: HashMap<String, Option<usize>>,
}

impl Names {
    pub fn new(list: Vec<String>) -> Self {
        let mut positions = HashMap::default();
        for (index, name) in list.iter().enumerate() {
            positions.entry(name.clone()).and_modify(|found| *found = None).or_insert(Some(index));
        }
        Self { list, positions }
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        let found = self.positions.get(&*composed(name));
        found.ok_or_else(|| unknown("column", name, &self.list))?.ok_or_else(|| Error::BadColumn {
            name: name.to_owned(),
            problem: "appears more than once in the header; rename one",
        })
    }
}

/// The error for a `name` that is not among `known`, which it lists with the nearest first.
pub fn unknown(what: &'static str, name: &str, known: &[String]) -> Error {
    const MOST_LISTED: usize = 12;
    let folded = |name: &str| name.chars().take(64).collect::<String>().to_lowercase();
    let wanted = folded(name);
    let mut nearest = Vec::from_iter(known);
    nearest.sort_by_cached_key(|known| strsim::osa_distance(&wanted, &folded(known)));
    let listed = nearest.iter().take(MOST_LISTED).map(|name| crate::fault::shown(name));
    let mut listed = Vec::from_iter(listed).join(", ");
    if known.len() > MOST_LISTED {
        listed += &format!(" and {} more", known.len() - MOST_LISTED);
    }
    Error::Unknown { what, name: format!("{name:?}"), known: listed }
}
