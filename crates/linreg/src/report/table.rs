//! A table of coefficients, to put in a document or a spreadsheet.

use linreg_core::Result;

use crate::text::{number, printable};

/// A table with a row for each coefficient. Every export format escapes names as plain text.
///
/// ```
/// let fit = linreg::Ridge::new(10.0).names(["a|b"]).fit(&[0, 1, 2, 3, 4], &[1, 3, 2, 5, 4])?;
/// assert_eq!(fit.table().to_markdown().lines().last(), Some(r"| a\|b | 0.400000 |"));
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct CoefficientTable {
    names: Vec<String>,
    columns: Vec<TableColumn>,
}

#[derive(Clone, Debug, PartialEq)]
struct TableColumn {
    title: &'static str,
    values: Vec<f64>,
    digits: i32,
}

impl CoefficientTable {
    pub(crate) fn new(names: &[String]) -> Self {
        Self { names: names.to_vec(), columns: Vec::new() }
    }

    /// Appends a column, to be shown to `digits` significant digits.
    pub(crate) fn with(
        mut self,
        title: &'static str,
        values: impl Into<Vec<f64>>,
        digits: i32,
    ) -> Self {
        self.columns.push(TableColumn { title, values: values.into(), digits });
        self
    }

    /// Appends columns for the ends of the 95% intervals, which are NaN if `intervals` is an error.
    pub(crate) fn with_intervals(self, intervals: Result<Vec<(f64, f64)>>) -> Self {
        let (lows, highs): (Vec<f64>, Vec<f64>) = intervals
            .unwrap_or_else(|_| vec![(f64::NAN, f64::NAN); self.names.len()])
            .into_iter()
            .unzip();
        self.with("2.5%", lows, 6).with("97.5%", highs, 6)
    }

    /// The name of each row.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The title and the values of each column.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&str, &[f64])> {
        self.columns.iter().map(|column| (column.title, &column.values[..]))
    }

    /// The cells of the header and of each row. `text` formats names and titles, and `figure`
    /// formats the numbers after they are rounded for reading.
    pub(crate) fn cells(
        &self,
        text: impl Fn(&str) -> String,
        figure: impl Fn(String) -> String,
    ) -> Vec<Vec<String>> {
        let header = [String::new()]
            .into_iter()
            .chain(self.columns.iter().map(|column| text(column.title)))
            .collect();
        let row = |(row, name): (usize, &String)| {
            let figures =
                self.columns.iter().map(|column| figure(number(column.values[row], column.digits)));
            [text(&printable(name))].into_iter().chain(figures).collect()
        };
        [header].into_iter().chain(self.names.iter().enumerate().map(row)).collect()
    }

    /// The table in GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        let escape = |c: char| match c {
            '<' => "&lt;".to_owned(),
            '>' => "&gt;".to_owned(),
            '&' => "&amp;".to_owned(),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' | '@' | '#' => {
                format!("\\{c}")
            }
            _ => c.to_string(),
        };
        // A bare URL would become a link.
        let text = |text: &str| {
            text.chars()
                .map(escape)
                .collect::<String>()
                .replace("://", r"\://")
                .replace("www.", r"www\.")
        };
        let mut rows = self.cells(text, |figure| figure);
        rows.insert(
            1,
            [":--"]
                .into_iter()
                .chain(self.columns.iter().map(|_| "--:"))
                .map(String::from)
                .collect(),
        );
        rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
    }

    /// The table as a LaTeX `tabular` environment that needs no package.
    pub fn to_latex(&self) -> String {
        let escape = |c: char| match c {
            '\\' => r"\textbackslash{}".to_owned(),
            '^' => r"\textasciicircum{}".to_owned(),
            '~' => r"\textasciitilde{}".to_owned(),
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
            // At the start of a row, these would be read as part of the line break before it.
            '[' | ']' | '*' => format!("{{{c}}}"),
            '<' | '>' | '|' => format!("${c}$"),
            'α' => r"$\alpha$".to_owned(),
            'π' => r"$\pi$".to_owned(),
            '·' => r"$\cdot$".to_owned(),
            _ => c.to_string(),
        };
        let figure = |figure: String| match figure.split_once('e') {
            Some((digits, power)) => format!(r"${digits} \times 10^{{{power}}}$"),
            None if figure == "NaN" => figure,
            None => format!("${}$", figure.replace("inf", r"\infty")),
        };
        let cells = self.cells(|text| text.chars().map(escape).collect(), figure);
        let rows: Vec<String> =
            cells.iter().map(|cells| format!("{} \\\\\n", cells.join(" & "))).collect();
        let alignment = "r".repeat(self.columns.len());
        format!(
            "\\begin{{tabular}}{{l{alignment}}}\n\\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\n",
            rows[0],
            rows[1..].concat()
        )
    }

    /// The table as CSV, at full precision. A name that a spreadsheet would take for a formula gets
    /// an apostrophe in front.
    pub fn to_csv(&self) -> String {
        let header = ["name"]
            .into_iter()
            .chain(self.columns.iter().map(|column| column.title))
            .map(String::from)
            .collect();
        let row = |(row, name): (usize, &String)| {
            let is_formula = name.starts_with(['\t', '\r', '\n'])
                || name.trim_start().starts_with(['=', '+', '-', '@']);
            let figures = self.columns.iter().map(|column| format!("{:?}", column.values[row]));
            [format!("{}{name}", if is_formula { "'" } else { "" })]
                .into_iter()
                .chain(figures)
                .collect::<Vec<_>>()
        };
        // Text is quoted, since some spreadsheets would split a name at a semicolon.
        let mut writer = csv::WriterBuilder::new()
            .quote_style(csv::QuoteStyle::NonNumeric)
            .from_writer(Vec::new());
        for record in [header].into_iter().chain(self.names.iter().enumerate().map(row)) {
            writer.write_record(record).expect("records of one length go into memory");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}
