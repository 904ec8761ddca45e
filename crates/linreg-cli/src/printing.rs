//! Prints fits in each format.

use std::io::Write;

use anyhow::{Context, Result};
use linreg::{AnyFit, CoefficientTable};

use crate::arguments::{Format, PrintingArguments, ShowArguments};
use crate::json::{self, Seconds};
use crate::roles::Dropped;
use crate::saved::{self, GroupFit, Models};

pub const NO_TABLE: &str = "a Gaussian process has no table; use --format text or json";

/// A fit, with what is known of its rows if it was not loaded from a file.
pub struct Outcome {
    pub fit: AnyFit,
    pub dropped: Option<Dropped>,
    /// The least, the quartiles and the greatest of the residuals.
    pub residuals: Option<[f64; 5]>,
}

impl Outcome {
    /// The command's note, beside those of the fit.
    pub fn own_note(&self) -> Option<String> {
        self.dropped.as_ref()?.note()
    }
}

/// The fit of one group, or why it has none. The group's name is empty if there are no groups.
pub struct Shown {
    pub group: String,
    pub outcome: Result<Outcome, String>,
}

impl Shown {
    pub fn alone(outcome: Outcome) -> Self {
        Self { group: String::new(), outcome: Ok(outcome) }
    }
}

/// `linreg show`.
pub fn show(arguments: &ShowArguments, out: &mut impl Write) -> Result<()> {
    let mut all = Vec::new();
    for path in &arguments.models {
        let Models { by, fits, .. } = saved::load(path)?;
        let shown = |GroupFit { group, fit }| Shown {
            group: match (arguments.models.len(), &by) {
                (1, _) => group,
                (_, None) => path.display().to_string(),
                (_, Some(by)) => format!("{}, {by} {group}", path.display()),
            },
            outcome: Ok(Outcome { fit, dropped: None, residuals: None }),
        };
        all.extend(fits.into_iter().map(shown));
        if arguments.models.len() == 1 {
            return print(out, &arguments.printing, by.as_deref(), &all, None);
        }
    }
    print(out, &arguments.printing, Some("model"), &all, None)
}

/// Prints one fit, or the fit of each group of the column `by`.
pub fn print(
    out: &mut impl Write,
    options: &PrintingArguments,
    by: Option<&str>,
    shown: &[Shown],
    seconds: Option<Seconds>,
) -> Result<()> {
    let heading = |own: &Shown| by.map(|by| format!("{} {:?}", by.escape_debug(), own.group));
    let mut tables = Vec::new();
    for own in shown {
        match &own.outcome {
            Err(problem) => {
                _ = writeln!(
                    std::io::stderr(),
                    "warning: {}: {problem}",
                    heading(own).unwrap_or_default()
                );
            }
            Ok(_) if matches!(options.format, Format::Text | Format::Json) => {}
            Ok(outcome) => {
                tables.push((own, outcome.fit.table().context(NO_TABLE)?));
            }
        }
    }
    let export = |as_text: fn(&CoefficientTable) -> String| {
        let titled = |(own, table): &(&Shown, CoefficientTable)| match heading(own) {
            Some(heading) => {
                as_text(&table.clone().with_caption(format!("{heading}: {}", table.caption())))
            }
            None => as_text(table),
        };
        Vec::from_iter(tables.iter().map(titled)).join("\n")
    };
    let printed = match options.format {
        Format::Json => return json::write(out, &json::of_all(by, shown, seconds)),
        Format::Markdown => export(CoefficientTable::to_markdown),
        Format::Latex => export(CoefficientTable::to_latex),
        Format::Csv if by.is_none() => export(CoefficientTable::to_csv),
        Format::Csv => {
            CoefficientTable::grouped_csv(tables.iter().map(|(own, table)| (&own.group[..], table)))
        }
        Format::Text => {
            let each = shown.iter().filter_map(|own| {
                let heading = heading(own).map_or(String::new(), |text| format!("== {text}\n\n"));
                Some(heading + &text(own.outcome.as_ref().ok()?, options.full))
            });
            Vec::from_iter(each).join("\n")
        }
    };
    Ok(out.write_all(printed.as_bytes())?)
}

/// The fit as text, with its residuals and the notes of the command.
pub fn text(outcome: &Outcome, is_full: bool) -> String {
    let printed = if is_full { format!("{:#}", outcome.fit) } else { outcome.fit.to_string() };
    let mut lines: Vec<String> = printed.lines().map(str::to_owned).collect();
    if let Some(quartiles) = outcome.residuals {
        let names = ["min", "1Q", "median", "3Q", "max"].into_iter().zip(quartiles);
        let figures =
            Vec::from_iter(names.map(|(name, value)| format!("{name} {}", rounded(value))));
        let place = lines.iter().rposition(|line| line.starts_with("residual standard error"));
        lines.insert(place.unwrap_or(lines.len()), format!("residuals: {}", figures.join(", ")));
    }
    lines.extend(outcome.own_note().map(|note| format!("Note: {note}")));
    if !is_full && lines.iter().any(|line| line.ends_with("coefficients, not listed")) {
        lines.push("Note: --full lists every level.".to_owned());
    }
    lines.join("\n") + "\n"
}

/// A number to four significant digits.
pub fn rounded(value: f64) -> String {
    format!("{:?}", format!("{value:.3e}").parse::<f64>().unwrap_or(value))
}
