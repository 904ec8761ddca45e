//! The user's file as a target and the columns to fit it to.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use linreg::basis::Terms;
use linreg_io::{Column, Reader, Table};

#[derive(Debug)]
pub struct OwnFile {
    /// Every column with a name, but the target.
    pub x: Table,
    pub y: Vec<f64>,
    /// The target's name as the file spells it.
    pub target: String,
    pub rows_dropped: usize,
}

impl OwnFile {
    pub fn read(reader: Reader, target: &str, drop_missing: bool) -> Result<Self> {
        let mut names = reader.names()?;
        names.retain(|name| !name.is_empty());
        let all = reader.columns(&names).read()?;
        let is_alike = |name: &&String| name.to_lowercase() == target.trim().to_lowercase();
        let target = match Vec::from_iter(names.iter().filter(is_alike))[..] {
            [name] => name,
            _ => target,
        };
        let gap = |row| all.columns().iter().find(|column| column.is_missing(row));
        if !drop_missing
            && let Some((row, column)) = (0..all.nrows()).find_map(|row| Some((row, gap(row)?)))
        {
            bail!("{} is missing; --drop-missing leaves out such rows", place(&all, row, column));
        }
        let table = all.filter(|row| gap(row).is_none());
        ensure!(table.nrows() > 0, "there is no complete row below the header");
        let column = table.column(target)?;
        let Some(y) = column.numbers() else {
            bail!("{} is not a number", place(&table, 0, column));
        };
        let x = table.select(names.iter().filter(|name| *name != column.name()))?;
        for column in x.columns().iter().filter(|column| column.is_text()) {
            check_categories(&x, column)?;
        }
        let rows_dropped = all.nrows() - table.nrows();
        Ok(Self { x, y: y.to_vec(), target: column.name().to_owned(), rows_dropped })
    }

    /// Terms that take the columns of text as categories, if there are any.
    pub fn terms(&self) -> Option<Terms> {
        let add = |terms: Terms, column: &Column| match column.is_text() {
            true => terms.categorical(column.name()),
            false => terms.linear(column.name()),
        };
        let columns = self.x.columns();
        columns.iter().any(Column::is_text).then(|| columns.iter().fold(Terms::new(), add))
    }
}

fn place(table: &Table, row: usize, column: &Column) -> String {
    let line = table.line(row).map_or(format!("row {}", row + 1), |line| format!("line {line}"));
    format!("{line}: the cell in column {:?}", column.name())
}

/// Refuses two spellings of one category, and a column with a category for every row.
fn check_categories(table: &Table, column: &Column) -> Result<()> {
    let (mut seen, mut spellings) = (HashSet::new(), HashMap::new());
    let labels = (0..table.nrows()).filter_map(|row| Some((row, column.text(row)?)));
    for (row, label) in labels.filter(|(_, label)| seen.insert(*label)) {
        let letters = Vec::from_iter(label.to_lowercase().split_whitespace()).join(" ");
        if let Some(first) = spellings.insert(letters, label) {
            bail!(
                "{}, {label:?}, differs from {first:?} only in letter case or spacing; spell them \
                 alike, or rename one",
                place(table, row, column)
            );
        }
    }
    ensure!(
        seen.len() < table.nrows(),
        "column {:?} has other text in every row, so as categories it would fit anything; remove it",
        column.name()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_and_doubtful_categories_are_refused() {
        let read = |file: &str, drop| OwnFile::read(Reader::of_bytes(file), "Y", drop);
        let gaps = "x,y\n1,2\n2,NA\n,3\n4,5\n";
        for (file, fault) in [
            (gaps, "--drop-missing"),
            ("x,y\nMale,1\nmale,2\nMale,3\n", "only in letter case"),
            ("x,y\na,1\nb,2\n", "other text in every row"),
            ("x,y\n1,a\n2,b\n", "is not a number"),
        ] {
            assert!(read(file, false).unwrap_err().to_string().contains(fault), "{fault}");
        }
        let file = read(gaps, true).unwrap();
        assert_eq!((file.y, file.rows_dropped), (vec![2.0, 5.0], 2));
    }
}
