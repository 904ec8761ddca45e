//! Words the library's errors for someone who has a file and a command line.

use anyhow::anyhow;
use linreg::io::Table;
use linreg::{DesignMatrix, Error, ErrorKind};

use crate::groups::Groups;

/// The message for any error, with the flag in place of a reader's option.
pub fn in_words(error: &anyhow::Error) -> String {
    let of_cause = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref() {
        Some(Error::BadFile { line, reason, option: Some(option) }) => {
            let without = Error::BadFile { line: *line, reason: reason.clone(), option: None };
            let or_text = *option != "text" && reason.ends_with("as text");
            format!(
                "{without} (--{}{})",
                option.replace('_', "-"),
                if or_text { " or --text" } else { "" }
            )
        }
        _ => cause.to_string(),
    };
    Vec::from_iter(error.chain().map(of_cause)).join(": ")
}

/// Where a row of `table` is in its file. `earlier` rows came before the table's first.
pub fn place(table: &Table, row: usize, earlier: usize) -> String {
    table
        .line(row)
        .map_or_else(|| format!("row {}", earlier + row + 1), |line| format!("line {line}"))
}

/// Rewords an error about `table`, so that it names lines and columns, and advises flags.
pub fn in_table(error: Error, table: &Table, earlier: usize) -> anyhow::Error {
    let Some(row) = error.row().filter(|&row| row < table.nrows()) else {
        return match error {
            Error::NoUsableRows { nrows, .. } => {
                anyhow!(
                    "none of the {nrows} rows can be used: each has a missing cell or no weight"
                )
            }
            Error::BadColumn { name, problem } if problem.starts_with("holds text") => {
                anyhow!("column {name:?} holds text where numbers are needed")
            }
            Error::Separated { reason, advice } => {
                let advice = advice.replace("Firth's correction", "Firth's correction (--firth)");
                anyhow!(
                    Error::Separated { reason, advice: "" }.to_string()
                        + &advice.replace("a prior", "a prior (--model bayes)")
                )
            }
            Error::Mismatch { argument: "y", unit: "columns", found: 2, .. } => {
                anyhow!("cbind(successes, failures) needs --family binomial")
            }
            Error::BadCount { argument: "folds", most: ..2, .. } => {
                anyhow!("there are too few rows to choose a penalty; pass --lambda")
            }
            Error::TooLarge { argument: "x", what, found, limit } => {
                anyhow!(
                    "the formula gives {found} {what}; the limit is {limit}{}",
                    widest_category(table)
                )
            }
            other => other.into(),
        };
    };
    let first_where = |holds: fn(f64) -> bool| {
        let data = table.lend("x").ok()?;
        let column =
            (0..table.names().len()).find(|&j| data.view().get(row, j).is_some_and(holds))?;
        Some(&table.names()[column])
    };
    let problem = match &error {
        _ if error.kind() == ErrorKind::MissingValue
            && let Some(name) = first_where(f64::is_nan) =>
        {
            format!("column {name:?} is missing; fill it in, or pass --drop-missing")
        }
        Error::NotFinite { .. } if let Some(name) = first_where(f64::is_infinite) => {
            format!("column {name:?} is infinite; expected a finite number")
        }
        Error::Inexact { value, .. } => format!(
            "a whole number of about {value:e} has more digits than a regression can use; \
             subtract an offset from its column, or use it as a factor()"
        ),
        Error::BadWeight { argument, value, expected, .. } => {
            format!("{argument} has the value {value:?}; expected {expected}")
        }
        Error::BadEntry { argument: "y", value, expected, .. } => {
            format!("the target is {value:?}; expected {expected}")
        }
        Error::BadTerm { term, values, .. } => {
            format!("{term} is not a finite number where {values}")
        }
        Error::BadValue { column, value, expected, .. } => {
            format!("{column:?} is {value}; expected {expected}")
        }
        Error::Undetermined { .. } => "the fitted rows determine no prediction in this \
                                       combination of levels; pass --drop-missing to go on"
            .to_owned(),
        Error::BasisNotFinite { .. } => "a term overflows; rescale its columns".to_owned(),
        other => other.to_string(),
    };
    anyhow!("{}: {problem}", place(table, row, earlier))
}

/// Names the column of text with the most levels, which is the usual cause of too many slopes.
fn widest_category(table: &Table) -> String {
    let levels_of = |name| {
        let column = table.column(name).ok()?;
        column.is_text().then_some(())?;
        Some((Groups::of(column).ok()?.names.len(), name))
    };
    let widest = table.names().iter().map(String::as_str).filter_map(levels_of).max();
    widest.map_or(String::new(), |(levels, name)| format!(". Column {name:?} has {levels} levels"))
}
