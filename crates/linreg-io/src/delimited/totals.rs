//! Recognises a last row of totals, by its label or by its sums.

use std::borrow::Cow;

use linreg_core::{Error, Result};

use super::foot::FOOT_LINES;
use crate::cell::{Cell, Content};
use crate::fault;

const LABELS: [&str; 16] = [
    "total",
    "totals",
    "grand total",
    "overall total",
    "subtotal",
    "sum",
    "sums",
    "summe",
    "gesamt",
    "insgesamt",
    "totaal",
    "totale",
    "totalt",
    "итого",
    "合计",
    "合計",
];

fn refusal(line: usize, evidence: &str) -> Error {
    let reason = format!(
        "a row at the end seems to hold totals, since {evidence}; say whether to drop it or keep it"
    );
    fault::at_line(line, reason, Some("totals"))
}

/// Labels that can as well be a category, and so count only if no other row has them.
const WEAK_LABELS: [&str; 4] = ["mean", "average", "avg", "all"];

/// A row's first word, if it has one.
pub fn label<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Option<String> {
    let mut texts = cells.map(|cell| Cell::new(cell).text);
    texts.find(|text| Content::of(text) == Content::Word).map(Cow::into_owned)
}

/// The first of the last rows that are all labelled like "Total", with its label.
pub fn first_of_last_rows(
    nrows: usize,
    label_of: impl Fn(usize) -> Option<String>,
) -> Option<(usize, String)> {
    let as_totals = |row: usize| {
        let label = label_of(row)?;
        let word = label.to_lowercase();
        let word = word.trim_end_matches([':', ' ']);
        let is_unique = || (0..row).all(|other| label_of(other).as_ref() != Some(&label));
        let is_totals = LABELS.contains(&word) || WEAK_LABELS.contains(&word) && is_unique();
        is_totals.then_some((row, label))
    };
    (0..nrows).rev().take(FOOT_LINES).map_while(as_totals).last()
}

pub fn labelled(line: usize, label: &str) -> Error {
    refusal(line, &format!("it is labelled {label:?}"))
}

/// The sum of a column of numbers, with its last value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    total: f64,
    nonzero: usize,
    last: Option<f64>,
}

impl Sum {
    pub fn of(values: &[f64]) -> Self {
        let (mut totals, mut nonzero) = ([0.0; 8], 0);
        for values in values.chunks(8) {
            for (total, &value) in totals.iter_mut().zip(values) {
                *total += if value.is_nan() { 0.0 } else { value };
                nonzero += usize::from(value.abs() > 0.0);
            }
        }
        Self { total: totals.iter().sum(), nonzero, last: values.last().copied() }
    }

    pub fn add(&mut self, later: Self) {
        self.total += later.total;
        self.nonzero += later.nonzero;
        self.last = later.last.or(self.last);
    }

    /// Whether the last value is the sum of at least three others.
    fn ends_with_total(self) -> bool {
        let is_total = |last: f64| (self.total - 2.0 * last).abs() < 1e-6 * last.abs();
        self.nonzero > 3 && self.last.is_some_and(is_total)
    }
}

/// Refuses a last row whose numbers are the sums of their columns. Chance can make one column add
/// up, so that counts only in a row that `has_gap`: a blank cell, where a label could be.
pub fn check_sums(sums: impl Iterator<Item = Sum>, has_gap: bool, line: usize) -> Result<()> {
    let filled = Vec::from_iter(sums.filter(|sum| sum.last.is_some_and(|last| last.abs() > 0.0)));
    let totals = filled.iter().filter(|sum| sum.ends_with_total()).count();
    let is_long = filled.iter().any(|sum| sum.nonzero > 8);
    if 2 * totals > filled.len() && (has_gap || totals > 1 && is_long) {
        return Err(refusal(line, "its numbers are the sums of their columns"));
    }
    Ok(())
}
