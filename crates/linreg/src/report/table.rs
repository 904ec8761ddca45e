//! A table of coefficients, to put in a document or a spreadsheet.

use linreg_core::Result;

use crate::text::{number, p_value, printable};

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
    caption: String,
}

#[derive(Clone, Debug, PartialEq)]
struct TableColumn {
    title: &'static str,
    values: Vec<f64>,
    digits: i32,
}

impl TableColumn {
    fn figure(&self, row: usize) -> String {
        let value = self.values[row];
        match (self.title, self.digits) {
            ("p", _) => p_value(value),
            (_, 0) => value.to_string(),
            _ => number(value, self.digits),
        }
    }
}

impl CoefficientTable {
    pub(crate) fn new(names: &[String]) -> Self {
        Self { names: names.to_vec(), columns: Vec::new(), caption: String::new() }
    }

    /// Replaces the caption, which Markdown and LaTeX show.
    #[must_use]
    pub fn with_caption(self, caption: String) -> Self {
        Self { caption: printable(&caption), ..self }
    }

    /// The number of observations, R², and the kind of standard errors if there are any.
    pub fn caption(&self) -> &str {
        &self.caption
    }

    /// Appends a column, to be shown to `digits` significant digits, or in full if that is zero.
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
            let figures = self.columns.iter().map(|column| figure(column.figure(row)));
            [text(&printable(name))].into_iter().chain(figures).collect()
        };
        [header].into_iter().chain(self.names.iter().enumerate().map(row)).collect()
    }

    /// The table in GitHub's Markdown, under its caption.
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
        let lines: String =
            rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
        format!("{}\n\n{lines}", text(&self.caption))
    }

    /// The table as a LaTeX `tabular` environment that needs no package. Its last row is the caption.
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
            '²' => "$^2$".to_owned(),
            '–' => "--".to_owned(),
            '"' => r#"\texttt{"}"#.to_owned(),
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
        let (header, body, span) = (&rows[0], rows[1..].concat(), self.columns.len() + 1);
        let caption: String = self.caption.chars().map(escape).collect();
        let footer = format!("\\multicolumn{{{span}}}{{l}}{{{caption}}} \\\\\n");
        format!(
            "\\begin{{tabular}}{{l{alignment}}}\n\\hline\n{header}\\hline\n{body}\\hline\n{footer}\\end{{tabular}}\n"
        )
    }

    /// The table as CSV, at full precision. A name that a spreadsheet would take for a formula gets
    /// an apostrophe in front.
    pub fn to_csv(&self) -> String {
        write_csv(&[(None, self)])
    }

    /// Several tables as one CSV file, whose first column has the name of each row's group. A
    /// column that some tables lack is empty there.
    pub fn grouped_csv<'a>(tables: impl IntoIterator<Item = (&'a str, &'a Self)>) -> String {
        write_csv(&Vec::from_iter(tables.into_iter().map(|(group, table)| (Some(group), table))))
    }
}

fn write_csv(tables: &[(Option<&str>, &CoefficientTable)]) -> String {
    let mut titles: Vec<&str> = Vec::new();
    for column in tables.iter().flat_map(|(_, table)| &table.columns) {
        titles.extend((!titles.contains(&column.title)).then_some(column.title));
    }
    let has_groups = tables.iter().any(|(group, _)| group.is_some());
    let header = has_groups.then_some("group").into_iter().chain(["name"]).chain(titles.clone());
    let mut records = vec![Vec::from_iter(header.map(String::from))];
    for (group, table) in tables {
        let columns =
            titles.iter().map(|title| table.columns.iter().find(|own| own.title == *title));
        for (row, name) in table.names.iter().enumerate() {
            let labels = group.iter().copied().chain([&name[..]]).map(as_spreadsheet_text);
            let figure = |column: &TableColumn| format!("{:?}", column.values[row]);
            let figures = columns.clone().map(|column| column.map(figure).unwrap_or_default());
            records.push(labels.chain(figures).collect());
        }
    }
    // Text is quoted, since some spreadsheets would split a name at a semicolon.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for record in records {
        writer.write_record(record).expect("records of one length go into memory");
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

fn as_spreadsheet_text(text: &str) -> String {
    let is_formula =
        text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    // A terminal acts on an escape character, so none is written.
    format!("{}{}", if is_formula { "'" } else { "" }, text.replace('\x1b', "\\u{1b}"))
}
