//! Whether a column holds numbers or categories.

use std::collections::BTreeSet;

use super::number::Number;

pub fn is_missing(cell: &str) -> bool {
    ["", "NA", "N/A", "NaN", "null"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// A number, even if it is one that cannot be read: an amount, a share or a date.
fn is_numeric(cell: &str) -> bool {
    let marks = |mark: char| cell.matches(mark).count();
    let is_a_range = marks('-') == 1 && !cell.starts_with('-') && !cell.ends_with('-');
    let has_only_digits =
        cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic);
    Number::parse(cell).is_some() || (has_only_digits && !is_a_range)
}

/// What a column's cells look like.
#[derive(Clone, Debug, Default)]
pub struct Census {
    numbers: Kind,
    words: Kind,
}

#[derive(Clone, Debug, Default)]
struct Kind {
    cells: usize,
    distinct: BTreeSet<String>,
}

impl Census {
    pub fn note(&mut self, cell: &str) {
        /// Enough to compare, without keeping a whole column.
        const MOST_DISTINCT: usize = 1000;
        if !is_missing(cell) {
            let kind = if is_numeric(cell) { &mut self.numbers } else { &mut self.words };
            kind.cells += 1;
            if kind.distinct.len() < MOST_DISTINCT {
                kind.distinct.insert(cell.to_owned());
            }
        }
    }

    /// Words must be most of the cells, and most of the values: many cells that all say "n.a."
    /// do not make categories of the numbers between them.
    pub fn is_text(&self) -> bool {
        self.words.cells > self.numbers.cells
            && self.words.distinct.len() > self.numbers.distinct.len()
    }
}
