//! The first rows of a text under one separator, and which of them is the header.

use super::tokenizer::{Step, Tokenizer, cells, is_blank};
use crate::cell::{Cell, Content};
use crate::limits::COLUMNS;

/// A row that is not blank.
pub struct Row<'a> {
    pub line: usize,
    /// The offset and the line of what follows the row.
    pub end: usize,
    pub next_line: usize,
    pub cells: Vec<&'a [u8]>,
    /// The count of cells up to the last that is not blank.
    pub extent: usize,
    filled: usize,
}

impl Row<'_> {
    /// What the first cells hold. They are enough to tell names from data.
    pub fn contents(&self) -> impl Iterator<Item = Content> {
        let filled = self.cells.iter().filter(|cell| !is_blank(cell));
        filled.take(24).map(|cell| Content::of(&Cell::new(cell).text))
    }

    fn has_only_words(&self) -> bool {
        self.contents().all(|content| content == Content::Word)
    }

    pub fn is_comment(&self) -> bool {
        self.cells[0].starts_with(b"#")
    }
}

pub struct Sample<'a> {
    pub separator: u8,
    pub rows: Vec<Row<'a>>,
    /// Why the rows stop, and on which line.
    pub stop: (Step, usize),
}

impl<'a> Sample<'a> {
    /// Takes up to `most` rows from `first_line` on, not counting comments.
    pub fn new(
        text: &'a [u8],
        separator: u8,
        is_workbook: bool,
        first_line: usize,
        most: usize,
    ) -> Self {
        let mut tokenizer = Tokenizer::new(text, separator, !is_workbook);
        let (mut rows, mut bounds, mut count) = (Vec::new(), Vec::new(), 0);
        loop {
            let line = tokenizer.lines + 1;
            bounds.clear();
            let step = tokenizer.next_row(&mut bounds);
            if step != Step::Row || count == most || rows.len() == 10_000 {
                return Self { separator, rows, stop: (step, line) };
            }
            let cells = Vec::from_iter(cells(text, &bounds).take(COLUMNS + 1));
            let last = cells.iter().rposition(|cell| !is_blank(cell));
            if let Some(last) = last.filter(|_| line >= first_line) {
                let filled = cells.iter().filter(|cell| !is_blank(cell)).count();
                let (end, next_line) = (tokenizer.offset, tokenizer.lines + 1);
                let row = Row { line, end, next_line, cells, extent: last + 1, filled };
                count += usize::from(!row.is_comment());
                rows.push(row);
            }
        }
    }

    /// The index of the row that names the columns, below any title and comments.
    pub fn header(&self) -> usize {
        let rows = &self.rows;
        let plain = Vec::from_iter((0..rows.len()).filter(|&index| !rows[index].is_comment()));
        let mut extents = Vec::from_iter(plain[plain.len() / 2..].iter().map(|&i| rows[i].extent));
        extents.sort_unstable();
        let Some(&usual) = extents.get(extents.len() / 2) else { return 0 };
        // A header may lack the name of the first column. A title fills one cell.
        let spans = |row: &Row| {
            let is_last_of_two = row.extent == 2 && usual == 2;
            row.extent + 1 >= usual && (row.filled >= usual.min(2) || is_last_of_two)
        };
        let mut index = plain.iter().copied().find(|&index| spans(&rows[index])).unwrap_or(0);
        // A title of several lines ends in one that fills a single cell, above a row of names.
        let ends_title = |&above: &usize| match rows.get(above..above + 3) {
            Some([last, names, data]) => {
                usual > 1
                    && last.extent == 1
                    && spans(names)
                    && names.has_only_words()
                    && !names.is_comment()
                    && !data.has_only_words()
            }
            _ => false,
        };
        index = (index + 1..index + 3).find(ends_title).map_or(index, |above| above + 1);
        // A title with a separator in it is told by the better header that follows it.
        let names = rows[index..].iter().take_while(|row| row.has_only_words()).count();
        let above_data = (index + names).saturating_sub(1);
        if names > 0 && index + names < rows.len() || names == 0 && index + 2 < rows.len() {
            let later = if names == 0 { index + 1 } else { above_data };
            let (row, better) = (&rows[index], &rows[later]);
            let is_set_apart = later > index && rows[later - 1].next_line < better.line;
            let is_better =
                better.filled > row.filled || is_set_apart && better.filled == row.filled;
            if is_better && names <= 4 && better.has_only_words() && !better.is_comment() {
                index = later;
            }
        }
        // If that row looks like data, then the row above it is the header after all.
        match index.checked_sub(1).map(|above| (&rows[above], &rows[index])) {
            Some((above, row)) if above.is_comment() => {
                let is_data = !row.has_only_words()
                    || rows[index..].iter().all(Row::has_only_words)
                        && !above.cells[0].starts_with(b"# ");
                let extent = above.extent - usize::from(self.has_lone_hash(above));
                index - usize::from(is_data && (row.extent..=row.cells.len()).contains(&extent))
            }
            Some((above, row)) if row.contents().any(Content::is_quantity) => {
                let is_adjacent = above.next_line == row.line && above.has_only_words();
                let is_all_data = row.contents().all(Content::is_quantity);
                index - usize::from(is_adjacent && (above.filled > 1 || is_all_data))
            }
            _ => index,
        }
    }

    /// Whether spaces separate cells, and the row's first cell is only the `#` of a comment.
    pub fn has_lone_hash(&self, row: &Row) -> bool {
        self.separator == b' ' && row.cells[0] == b"#"
    }

    /// Whether the header names all columns but a first one of distinct row names, as in R. It is
    /// `None` if the rows could as well end in a separator that the header lacks.
    pub fn has_row_names(&self, header: usize) -> Option<bool> {
        let (names, body) = (&self.rows[header], &self.rows[header + 1..]);
        let width = names.extent + 1 - usize::from(self.has_lone_hash(names));
        let mut seen = foldhash::HashSet::default();
        let is_one_short = names.cells.len() == names.extent
            && !is_blank(names.cells[0])
            && !body.is_empty()
            && body.iter().all(|row| row.cells.len() == width && seen.insert(row.cells[0]));
        let first_cells = || body.iter().map(|row| Cell::new(row.cells[0]));
        let are_quoted = || first_cells().all(|cell| cell.is_quoted);
        let are_counts = || first_cells().all(|cell| cell.text.parse::<u64>().is_ok());
        match body.iter().filter(|row| row.extent == width).count() {
            _ if !is_one_short => Some(false),
            filled if 2 * filled >= body.len() => Some(true),
            _ if are_quoted() && are_counts() => Some(true),
            0 if !are_quoted() => Some(false),
            _ => None,
        }
    }

    /// How much the rows look like a table: a header of clean names over rows of its width, which
    /// hold numbers. It is 4 at best.
    pub fn score(&self, header: usize) -> f64 {
        let Some((names, body)) = self.rows.get(header..).and_then(<[_]>::split_first) else {
            return f64::MIN;
        };
        let share = |flags: Vec<bool>| {
            flags.iter().filter(|&&flag| flag).count() as f64 / flags.len().max(1) as f64
        };
        let is_name = |raw: &&[u8]| {
            let cell = Cell::new(raw);
            let is_split = match cell.is_quoted {
                true => cell.text.contains('"'),
                false => cell.text.contains([',', ';', '\t', '|', '"']),
            };
            !is_split && !Content::of(&cell.text).is_quantity()
        };
        let has_row_names = self.has_row_names(header) != Some(false);
        let width =
            names.extent + usize::from(has_row_names) - usize::from(self.has_lone_hash(names));
        let is_ragged =
            |row: &Row| row.cells.len() < width || row.extent > names.cells.len().max(width);
        // One column whose cells all hold a separator is likelier to be several.
        let is_unsplit = |row: &Row| {
            width <= 1 && !is_name(&row.cells[0]) && !row.contents().all(Content::is_quantity)
        };
        let contents = body.iter().take(6).flat_map(Row::contents);
        let numbers = share(contents.map(Content::is_quantity).collect());
        let has_quoted_names = names.cells[0].starts_with(b"\"");
        let doubts = [
            (0.5, self.rows[..header].iter().any(|row| !row.is_comment())),
            (0.8, has_row_names && !has_quoted_names && names.extent == 1),
            (0.7, width <= 1),
            (0.6, self.separator == b' '),
            (1.0, self.separator == b' ' && numbers == 0.0 && !has_quoted_names),
        ];
        1.0 + 2.0 * share(names.cells[..names.extent].iter().take(24).map(is_name).collect())
            + numbers
            - share(body.iter().map(|row| is_ragged(row) || is_unsplit(row)).collect())
            - doubts.iter().filter(|(_, holds)| *holds).map(|(cost, _)| cost).sum::<f64>()
    }
}
