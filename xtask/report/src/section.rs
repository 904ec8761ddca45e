//! The report's content, in a form that both the terminal and the page can show.

use std::io::{ErrorKind, Write};

use comfy_table::{CellAlignment, presets};

use crate::plot::Plot;

#[derive(Clone, Default)]
pub struct Section {
    pub title: String,
    pub paragraphs: Vec<String>,
    /// Text that is already laid out.
    pub verbatim: Option<String>,
    /// Only the page shows these. They share a legend.
    pub plots: Vec<Plot>,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Section {
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    pub fn paragraphs(self, paragraphs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { paragraphs: paragraphs.into_iter().map(Into::into).collect(), ..self }
    }

    pub fn table(
        self,
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self {
            header: header.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().collect(),
            ..self
        }
    }

    pub fn plots(self, plots: Vec<Plot>) -> Self {
        Self { plots, ..self }
    }

    fn to_text(&self) -> String {
        let mut parts = vec![format!("{}\n{}", self.title, "═".repeat(self.title.chars().count()))];
        parts.extend(self.paragraphs.iter().chain(&self.verbatim).cloned());
        if !self.rows.is_empty() {
            let mut table = comfy_table::Table::new();
            table.load_preset(presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
            table
                .column_iter_mut()
                .skip(1)
                .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
            parts.push(table.trim_fmt());
        }
        parts.join("\n")
    }
}

pub fn print(sections: &[Section]) -> anyhow::Result<()> {
    match sections
        .iter()
        .try_for_each(|section| writeln!(std::io::stdout(), "\n{}", section.to_text()))
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// A label and then its cells.
pub fn row(label: impl Into<String>, cells: impl IntoIterator<Item = String>) -> Vec<String> {
    [label.into()].into_iter().chain(cells).collect()
}

pub fn digits(digits: Option<f64>) -> String {
    // Rounded down, so that 12.96 is not shown as 13.
    digits.map_or("fails".to_owned(), |digits| format!("{:.1}", (digits * 10.0).floor() / 10.0))
}

/// To three significant digits.
pub fn milliseconds(seconds: Option<f64>) -> String {
    seconds.map_or("fails".to_owned(), |seconds| {
        let value = seconds * 1e3;
        format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
    })
}

/// Their time over ours, and whether that meets the target.
pub fn against_target(theirs: Option<f64>, ours: Option<f64>, target: Option<f64>) -> String {
    match (theirs.zip(ours).map(|(theirs, ours)| theirs / ours), target) {
        (Some(ratio), Some(target)) => {
            format!("{}{ratio:.2} of {target}", if ratio < target { "short: " } else { "" })
        }
        (Some(ratio), None) => format!("{ratio:.2}"),
        (None, _) => "–".to_owned(),
    }
}
