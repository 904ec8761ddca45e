//! Finds where the data end, above any empty rows and footnotes.

use super::tokenizer::{Step, Tokenizer, cells, is_blank};
use crate::cell::{Cell, Content};

/// The most lines of totals and footnotes that are looked for below the data.
pub const FOOT_LINES: usize = 12;

/// The text up to the end of its last row of data, for a table of `width` columns.
///
/// A footnote fills only its first cell, with several words. It must also be shorter than a row,
/// stand below an empty row, or start with a label such as "Source:".
pub fn above_footnotes(text: &[u8], separator: u8, width: usize) -> &[u8] {
    const END_OF_FILE: u8 = 0x1a;
    let text = text.strip_suffix(&[END_OF_FILE]).unwrap_or(text);
    let (mut tokenizer, mut bounds) = (Tokenizer::new(text, separator, true), Vec::new());
    let (mut end, mut is_set_apart, mut notes) = (0, false, 0);
    loop {
        bounds.clear();
        match tokenizer.next_row(&mut bounds) {
            Step::Row => {}
            Step::End if notes <= FOOT_LINES => return &text[..end],
            _ => return text,
        }
        let mut row = cells(text, &bounds);
        let first = row.next().unwrap_or_default();
        let is_alone = row.all(is_blank);
        if is_alone && is_blank(first) {
            is_set_apart = true;
        } else if is_alone && width > 1 && is_footnote(first, is_set_apart || bounds.len() == 2) {
            notes += 1;
        } else {
            (end, is_set_apart, notes) = (tokenizer.offset, false, 0);
        }
    }
}

fn is_footnote(cell: &[u8], stands_out: bool) -> bool {
    let text = Cell::new(cell).text;
    let has_a_label = text.split_once(' ').is_some_and(|(first, _)| first.ends_with(':'));
    Content::of(&text) == Content::Word && text.contains(' ') && (stands_out || has_a_label)
}
