//! The page of `--report`: one HTML file, with no script and no link to anything else.

mod additive;
mod diagnostics;
mod effects;
mod plot;

use anyhow::Result;
use html_escape::encode_text;
use linreg::io::Table;
use linreg::{AnyFit, Missing, Response, Unseen};

use crate::roles::Roles;

/// A fit, and the rows that it was fitted to.
struct Analysis<'a> {
    fit: AnyFit,
    table: &'a Table,
    target: &'a Response<'a>,
    roles: &'a Roles,
    /// The rows of `table` that the fit used.
    used: Vec<usize>,
}

struct Figure {
    title: String,
    /// How to read the picture.
    explanation: String,
    svg: String,
}

/// The page for a fit of `table`, which is `printed` as text.
pub fn render(
    fit: &AnyFit,
    printed: &str,
    table: &Table,
    target: &Response<'_>,
    roles: &Roles,
) -> Result<String> {
    let left_out = roles.left_out(table)?;
    let used = (0..table.nrows()).filter(|row| left_out.binary_search(row).is_err()).collect();
    let fit = fit.clone().with_unseen(Unseen::Nan).with_missing(Missing::Drop);
    let analysis = Analysis { fit, table, target, roles, used };
    let diagnostics = section("Diagnostics", "", &diagnostics::figures(&analysis)?);
    let (figures, explanation) = effects::figures(&analysis)?;
    let effects = section("Effects", &explanation, &figures);
    let terms = match &analysis.fit {
        AnyFit::Additive(fit) => section(
            "Smooths and random effects",
            additive::EXPLANATION,
            &additive::figures(fit, table)?,
        ),
        _ => String::new(),
    };
    Ok(format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n\
         <pre>{printed}</pre>\n{diagnostics}{effects}{terms}</html>\n",
        title = encode_text(&roles.formula.to_string()),
        style = include_str!("page.css"),
        printed = encode_text(printed),
    ))
}

fn section(heading: &str, explanation: &str, figures: &[Figure]) -> String {
    let figure = |Figure { title, explanation, svg }: &Figure| {
        let (title, explanation) = (encode_text(title), encode_text(explanation));
        format!("<figure><figcaption><b>{title}</b>{explanation}</figcaption>\n{svg}</figure>\n")
    };
    if figures.is_empty() {
        return String::new();
    }
    let (explanation, figures) =
        (encode_text(explanation), String::from_iter(figures.iter().map(figure)));
    format!("<h2>{heading}</h2>\n<p>{explanation}</p>\n<div class=\"figures\">\n{figures}</div>\n")
}
