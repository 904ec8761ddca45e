//! What one cell of text holds.

mod date;
mod number;
mod short;

use std::borrow::Cow;

pub use self::date::Date;
pub use self::number::{EXACT_INTEGERS, Mark, Number, with_comma};
pub use self::short::short_number;

/// The cells that are missing: in any letter case among numbers, but only as written among text.
const MISSING_WORDS: [&str; 9] = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"];

/// A cell without its quotes and the space around it.
pub struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

impl<'a> Cell<'a> {
    /// Reads the bytes between two separators as UTF-8, or else as Windows-1252.
    pub fn new(raw: &'a [u8]) -> Self {
        let (bytes, is_quoted) = match raw.trim_ascii() {
            [b'"', inner @ .., b'"'] => (inner, true),
            bytes => (bytes, false),
        };
        let mut text: Cow<str> = match str::from_utf8(bytes) {
            Ok(text) => text.trim().into(),
            Err(_) => {
                let text = encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0;
                text.trim().to_owned().into()
            }
        };
        if is_quoted && bytes.contains(&b'"') {
            // R's `write.table` puts a backslash before a quote, where others double the quote.
            let is_doubled = !text.replace("\"\"", "").contains('"');
            text = text.replace(if is_doubled { "\"\"" } else { "\\\"" }, "\"").into();
        }
        if !text.is_ascii() && text.contains('\u{a0}') {
            text = text.replace('\u{a0}', " ").into();
        }
        Self { text, is_quoted }
    }

    /// Whether the cell is missing even in a column of text.
    pub fn is_missing_text(&self) -> bool {
        self.text.is_empty() || !self.is_quoted && MISSING_WORDS.contains(&&*self.text)
    }
}

/// What a cell looks like on its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Missing,
    Number(Number),
    Boolean(bool),
    Date(Date),
    /// A quantity that is not read, such as `$5`, `5%` or `12:30`.
    Amount,
    /// Any other text, which includes bands such as `<25` and `25-29`.
    Word,
}

impl Content {
    pub fn of(text: &str) -> Self {
        if text.is_empty() || MISSING_WORDS.iter().any(|word| text.eq_ignore_ascii_case(word)) {
            Self::Missing
        } else if let Some(value) = boolean(text.as_bytes()) {
            Self::Boolean(value)
        } else if let Some(number) = Number::parse(text) {
            Self::Number(number)
        } else if is_plainly_a_word(text) {
            Self::Word
        } else if let Some(date) = Date::parse(text) {
            Self::Date(date)
        } else if date::is_clock(text) || number::is_amount(text) {
            Self::Amount
        } else {
            Self::Word
        }
    }

    /// Whether the cell is a number, a date or an amount.
    pub fn is_quantity(self) -> bool {
        matches!(self, Self::Number(_) | Self::Date(_) | Self::Amount)
    }
}

/// Rules out dates and amounts cheaply. One that starts with a letter ends in a digit or a time's
/// `pm`, `z` or capitals.
fn is_plainly_a_word(text: &str) -> bool {
    matches!(text.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', .., b'a'..=b'l' | b'n'..=b'y'])
        || text.len() > 48
        || !text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Reads TRUE or FALSE in any letter case.
#[inline]
pub fn boolean(cell: &[u8]) -> Option<bool> {
    let is_true = cell.eq_ignore_ascii_case(b"true");
    (is_true || cell.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

/// The further cells that the caller takes as missing. A number matches in any spelling.
#[derive(Clone, Debug)]
pub struct MissingValues {
    words: Vec<String>,
    numbers: Vec<f64>,
}

impl MissingValues {
    pub fn new(words: &[String]) -> Self {
        let words = words.iter().map(|word| crate::names::composed(word.trim()).into_owned());
        let words = Vec::from_iter(words);
        Self { numbers: words.iter().filter_map(|word| word.parse().ok()).collect(), words }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn has_word(&self, text: &str) -> bool {
        self.words.iter().any(|word| word == text)
    }

    #[inline]
    pub fn has_number(&self, value: f64) -> bool {
        !self.numbers.is_empty() && self.numbers.contains(&value)
    }
}
