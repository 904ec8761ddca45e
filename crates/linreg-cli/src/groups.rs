//! The rows of each group, for `--by`.

use std::borrow::Cow;
use std::collections::HashMap;

use jiff::{SignedDuration, civil};
use linreg::io::Column;
use linreg::{DesignMatrix, MatrixView, Meaning};

/// The groups of a column, in the order of their first rows.
pub struct Groups {
    /// The index of each row's group, unless its cell is missing.
    pub of_row: Vec<Option<usize>>,
    pub names: Vec<String>,
    pub rows: Vec<Vec<usize>>,
}

impl Groups {
    pub fn of(column: &Column) -> linreg::Result<Self> {
        let column = column.lend("keys")?;
        let (column, mut indices) = (column.view(), HashMap::new());
        let mut groups = Self { of_row: Vec::new(), names: Vec::new(), rows: Vec::new() };
        for row in 0..column.nrows() {
            let index = name_at(&column, row).map(|name| {
                *indices.entry(name).or_insert_with_key(|name| {
                    groups.names.push(name.clone().into_owned());
                    groups.rows.push(Vec::new());
                    groups.rows.len() - 1
                })
            });
            index.into_iter().for_each(|index: usize| groups.rows[index].push(row));
            groups.of_row.push(index);
        }
        Ok(groups)
    }
}

fn name_at<'a>(column: &MatrixView<'a>, row: usize) -> Option<Cow<'a, str>> {
    if column.is_text(0) {
        return column.text(row, 0).map(Cow::Borrowed);
    }
    let value = column.get(row, 0).filter(|value| !value.is_nan())?;
    Some(Cow::Owned(match (column.meaning(0), column.whole_number(row, 0)) {
        (Meaning::Booleans, _) => if value == 0.0 { "FALSE" } else { "TRUE" }.to_owned(),
        (Meaning::Times { ticks_per_day }, _)
            if let Some(time) = time_of(value / ticks_per_day) =>
        {
            time.to_string().trim_end_matches("T00:00:00").to_owned()
        }
        (_, Some(whole)) => whole.to_string(),
        _ => format!("{value:?}"),
    }))
}

/// The time so many `days` after the start of 1970, to the millisecond.
pub fn time_of(days: f64) -> Option<civil::DateTime> {
    let elapsed = SignedDuration::from_millis((days * 86_400e3).round() as i64);
    civil::date(1970, 1, 1).at(0, 0, 0, 0).checked_add(elapsed).ok()
}
