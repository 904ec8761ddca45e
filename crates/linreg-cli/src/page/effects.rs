//! The plot of each term: the fitted value as its columns vary, with the others held typical.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use linreg::io::{Column, Table};
use linreg::{AnyFit, Chunk, Chunked, DesignMatrix, InputColumn, Meaning, NamedColumns};

use super::plot::{MOST_SERIES, Plot, Series, Ticks};
use super::{Analysis, Figure};
use crate::groups::{Groups, time_of};
use crate::intervals::{self, NewNoise};
use crate::printing::rounded;

const MOST_FIGURES: usize = 24;
const MOST_LEVELS: usize = 15;

/// The most rows that typical values are taken from.
const SAMPLE: usize = 20_000;

/// The values that plots give to one column.
struct Settings {
    name: String,
    /// The median, or the commonest level.
    typical: Value,
    /// The values along an axis.
    grid: Vec<Value>,
    /// The values that get a curve each, in the plot of an interaction.
    few: Vec<Value>,
    ticks: Ticks,
}

/// A value as it is written, and as a number unless it is text.
struct Value {
    label: String,
    number: Option<f64>,
}

impl Settings {
    fn of(input: &InputColumn, sample: &Table) -> Result<Self> {
        let column = sample.column(&input.name)?;
        if input.is_text || input.levels.is_some() {
            return Self::of_levels(input, column);
        }
        let (loan, is_date) =
            (column.lend("x")?, matches!(column.meaning(), Meaning::Times { .. }));
        let mut numbers =
            Vec::from_iter((0..column.nrows()).filter_map(|row| loan.view().get(row, 0)));
        numbers.sort_unstable_by(f64::total_cmp);
        let value = |number: f64| {
            let date = time_of(number).filter(|_| is_date).map(|time| time.date().to_string());
            Value { label: date.unwrap_or_else(|| rounded(number)), number: Some(number) }
        };
        let quantile = |share: f64| numbers[(share * (numbers.len() - 1) as f64).round() as usize];
        let between = |share: f64| (1.0 - share) * quantile(0.0) + share * quantile(1.0);
        let mut few = [0.1, 0.5, 0.9].map(quantile).to_vec();
        few.dedup();
        Ok(Self {
            name: input.name.clone(),
            typical: value(quantile(0.5)),
            grid: (0..=100).map(|step| value(between(f64::from(step) / 100.0))).collect(),
            few: few.into_iter().map(value).collect(),
            ticks: if is_date { Ticks::Dates } else { Ticks::Numbers },
        })
    }

    fn of_levels(input: &InputColumn, column: &Column) -> Result<Self> {
        let (groups, loan) = (Groups::of(column)?, column.lend("x")?);
        let mut by_size = Vec::from_iter(groups.names.into_iter().zip(groups.rows));
        by_size.sort_by_key(|(_, rows)| Reverse(rows.len()));
        let commonest = |count: usize| {
            let value = |(label, rows): &(String, Vec<usize>)| Value {
                label: label.clone(),
                number: loan.view().get(rows[0], 0).filter(|_| !input.is_text),
            };
            let mut values = Vec::from_iter(by_size.iter().take(count).map(value));
            let levels = input.levels.as_deref().unwrap_or_default();
            values
                .sort_by_cached_key(|value| levels.iter().position(|level| *level == value.label));
            values
        };
        let grid = commonest(MOST_LEVELS);
        Ok(Self {
            name: input.name.clone(),
            typical: commonest(1).swap_remove(0),
            ticks: Ticks::Levels(grid.iter().map(|value| value.label.clone()).collect()),
            grid,
            few: commonest(MOST_SERIES),
        })
    }

    fn has_levels(&self) -> bool {
        matches!(self.ticks, Ticks::Levels(_))
    }
}

/// The figures, and a paragraph that explains them all.
pub fn figures(analysis: &Analysis<'_>) -> Result<(Vec<Figure>, String)> {
    let Analysis { fit, table, roles, used, .. } = analysis;
    let step = used.len().div_ceil(SAMPLE) | 1;
    let sample = table.pick_rows(&Vec::from_iter(used.iter().copied().step_by(step)))?;
    let columns = fit.inputs().into_iter().map(|input| Settings::of(&input, &sample));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let (mut terms, mut seen) = (roles.formula.columns(table.names())?.terms, HashSet::new());
    terms.iter_mut().for_each(|names| names.truncate(2));
    terms.retain(|names| seen.insert(names.clone()));

    let mut figures = Vec::new();
    for names in terms.iter().take(MOST_FIGURES) {
        let mut varied = Vec::from_iter(columns.iter().filter(|own| names.contains(&own.name)));
        varied.sort_by_key(|own| (own.has_levels(), Reverse(own.grid.len())));
        figures.extend(figure(
            analysis,
            &columns,
            varied[0],
            varied.get(1).copied().filter(|_| !matches!(fit, AnyFit::Multinomial(_))),
        )?);
    }
    let held = |own: &Settings| format!("{} = {}", own.name, own.typical.label);
    let mut explanation = format!(
        "The fitted value as the columns of each term vary, with a 95% interval if the model has \
         one. Other columns stay at their median or their commonest level: {}. Of many levels, \
         the commonest are shown.",
        Vec::from_iter(columns.iter().take(MOST_FIGURES).map(held)).join(", "),
    );
    if terms.len() > MOST_FIGURES {
        explanation += &format!(" Only the first {MOST_FIGURES} terms are drawn.");
    }
    Ok((figures, explanation))
}

/// The figure of the column `along`, with a curve for a few values of the one `across`. There is
/// none if a transform cannot take some value in between those of the data.
fn figure(
    analysis: &Analysis<'_>,
    columns: &[Settings],
    along: &Settings,
    across: Option<&Settings>,
) -> Result<Option<Figure>> {
    let (title, fixed) = match across {
        None => (along.name.clone(), vec![None]),
        Some(Settings { name, few, .. }) => {
            let each = few.iter().map(|value| Some((&name[..], value)));
            (format!("{}, by {name}", along.name), each.collect())
        }
    };
    let series = fixed.into_iter().map(|fixed| curves(analysis, columns, along, fixed));
    let Ok(series) = series.collect::<Result<Vec<_>, _>>() else { return Ok(None) };
    let plot = Plot {
        x_label: along.name.clone(),
        y_label: analysis.roles.formula.target_name().unwrap_or_default(),
        ticks: along.ticks.clone(),
        points: Vec::new(),
        series: series.into_iter().flatten().collect(),
    };
    Ok(Some(Figure { title, explanation: String::new(), svg: plot.to_svg()? }))
}

/// The fitted values `along` one column, with another perhaps `fixed` at a value. Each class of a
/// multinomial has a curve.
fn curves(
    Analysis { fit, .. }: &Analysis<'_>,
    columns: &[Settings],
    along: &Settings,
    fixed: Option<(&str, &Value)>,
) -> linreg::Result<Vec<Series>> {
    let (mut rows, nrows) = (NamedColumns::new(), along.grid.len());
    for Settings { name, typical, .. } in columns {
        let held = fixed.filter(|(own, _)| own == name).map_or(typical, |(_, value)| value);
        let varies = *name == along.name;
        let at = move |row: usize| if varies { &along.grid[row] } else { held };
        let chunk = match held.number {
            Some(_) => Chunk::converted(nrows, move |row| at(row).number.unwrap_or(f64::NAN)),
            None => Chunk::text(nrows, move |row| Some(&at(row).label[..])),
        };
        rows = rows.chunked(name, Chunked::new([chunk]));
    }
    let x =
        |row: usize| along.grid[row].number.filter(|_| !along.has_levels()).unwrap_or(row as f64);
    let name = fixed.map_or(String::new(), |(name, value)| format!("{name} = {}", value.label));
    if let AnyFit::Multinomial(fit) = fit {
        let of_class = |(class, probabilities): (&String, &[f64])| Series {
            name: class.clone(),
            values: (0..)
                .zip(probabilities)
                .map(|(row, &own)| (x(row), [own, f64::NAN, f64::NAN]))
                .collect(),
        };
        return Ok(fit
            .classes()
            .iter()
            .zip(fit.probabilities(&rows)?.columns())
            .take(MOST_SERIES)
            .map(of_class)
            .collect());
    }
    let values =
        intervals::with_intervals(fit, &rows, 0.95, &NewNoise::Fitted)?.into_iter().enumerate();
    Ok(vec![Series {
        name,
        values: values.map(|(row, [mean, low, high, ..])| (x(row), [mean, low, high])).collect(),
    }])
}
