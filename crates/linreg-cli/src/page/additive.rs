//! The plots of an additive fit: each smooth and its slope, and the effects of each random term.

use anyhow::Result;
use linreg::io::{Column, Table};
use linreg::{AdditiveFit, Meaning, TermCurve};

use super::Figure;
use super::diagnostics::normal_quantiles;
use super::plot::{Plot, Series, Ticks};

const MOST_FIGURES: usize = 24;

pub const EXPLANATION: &str = "Each smooth is drawn on its own. The narrow band holds the truth at 95% of the points, \
and the wide one holds the whole curve 95% of the time.";

pub fn figures(fit: &AdditiveFit, table: &Table) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for smooth in fit.smooths().iter().take(MOST_FIGURES) {
        let [(low, high)] = smooth.ranges[..] else { continue };
        let grid =
            Vec::from_iter((0..=200).map(|step| low + (high - low) * f64::from(step) / 200.0));
        let is_its_date = |own: &Column| {
            matches!(own.meaning(), Meaning::Times { .. })
                && smooth.term.starts_with(&format!("s({})", own.name()))
        };
        let ticks =
            if table.columns().iter().any(is_its_date) { Ticks::Dates } else { Ticks::Numbers };
        figures.push(banded(
            smooth.term.clone(),
            &ticks,
            &grid,
            &fit.term_curve(&smooth.term, &grid)?,
        )?);
        figures.push(banded(
            format!("slope of {}", smooth.term),
            &ticks,
            &grid,
            &fit.term_derivative(&smooth.term, 0, &grid)?,
        )?);
    }
    for random in fit.random_terms().iter().take(MOST_FIGURES) {
        let all = fit.level_effects(&random.group)?;
        for (effect, _) in random.effects.iter().zip(&random.std_devs).filter(|(_, sd)| **sd > 0.0)
        {
            let estimates = all.iter().filter(|own| own.effect == *effect).map(|own| own.estimate);
            let title = format!("{effect} | {}", random.group);
            let explanation = "Normal random effects follow the line.".to_owned();
            figures.push(Figure {
                title,
                explanation,
                ..normal_quantiles(estimates.collect(), "effect of a level")?
            });
        }
    }
    Ok(figures)
}

fn banded(title: String, ticks: &Ticks, grid: &[f64], curve: &TermCurve) -> Result<Figure> {
    let series = |name: &str, band: Vec<(f64, f64)>| {
        let points = grid.iter().zip(curve.values()).zip(band);
        Series {
            name: name.to_owned(),
            values: points.map(|((&x, &value), (low, high))| (x, [value, low, high])).collect(),
        }
    };
    let series = vec![
        series("simultaneous", curve.simultaneous_band(0.95)?),
        series("pointwise", curve.pointwise_band(0.95)?),
    ];
    let svg = Plot { y_label: title.clone(), ticks: ticks.clone(), series, ..Plot::default() }
        .to_svg()?;
    Ok(Figure { title, explanation: String::new(), svg })
}
