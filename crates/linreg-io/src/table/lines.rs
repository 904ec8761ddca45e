//! The line of the file on which each row starts.

/// Runs of rows on consecutive lines, so that most files need one entry.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    /// The first row of each run, and its line.
    runs: Vec<(usize, usize)>,
}

impl Lines {
    /// Records the line of `row`. Rows come in order, and may be left out within a run.
    #[inline]
    pub fn note(&mut self, row: usize, line: usize) {
        if self.runs.last().is_none_or(|&(first, start)| start + (row - first) != line) {
            self.runs.push((row, line));
        }
    }

    /// Records the rows of `later`, which follow `rows` rows and `lines` lines.
    pub fn append(&mut self, later: &Self, rows: usize, lines: usize) {
        later.runs.iter().for_each(|&(row, line)| self.note(rows + row, lines + line));
    }

    pub fn of(&self, row: usize) -> Option<usize> {
        let run = self.runs.partition_point(|&(first, _)| first <= row).checked_sub(1)?;
        let (first, line) = self.runs[run];
        Some(line + (row - first))
    }
}
