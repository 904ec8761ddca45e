//! The plots that check a fit: residuals, their normality, and influence.

use anyhow::Result;
use cdflib::Normal;
use cdflib::traits::ContinuousCdf;
use linreg::{AnyFit, DesignMatrix, Influence};

use super::plot::{MOST_POINTS, Plot, Point, Series};
use super::{Analysis, Figure};
use crate::explain::place;

pub fn figures(analysis: &Analysis<'_>) -> Result<Vec<Figure>> {
    let Analysis { fit, table, target, roles, used } = analysis;
    if matches!(fit, AnyFit::Multinomial(_)) {
        return Ok(Vec::new());
    }
    let (fitted, targets) = (fit.predict(*table)?, target.lend("y")?);
    let roots = roles.root_precisions(table)?;
    let point = |&row: &usize| {
        let value = |column: usize| targets.view().get(row, column).unwrap_or(f64::NAN);
        let has_failures = targets.view().ncols() == 2;
        let residual =
            if has_failures { value(0) / (value(0) + value(1)) } else { value(0) } - fitted[row];
        (fitted[row], residual * roots.as_ref().map_or(1.0, |roots| roots[row]))
    };
    let points: Vec<Point> = used.iter().map(point).filter(|own| !own.1.is_nan()).collect();
    let influence = match (fit, roles.weighted(target, table)?) {
        (AnyFit::Ols(fit), Some(weighted)) => fit.influence(*table, &weighted).ok(),
        (AnyFit::Ols(fit), None) => fit.influence(*table, *target).ok(),
        (AnyFit::Glm(fit), Some(weighted)) => fit.influence(*table, &weighted).ok(),
        (AnyFit::Glm(fit), None) => fit.influence(*table, *target).ok(),
        _ => None,
    };
    let label = if roots.is_some() { "weighted residual" } else { "residual" };
    if fit.family().is_some() {
        let of_rows = influence.map(|own| leverage(analysis, &own));
        return [against_fitted(points, label, "A bend suggests a missing term or another link.")]
            .into_iter()
            .chain(of_rows)
            .collect();
    }
    let normality = match &influence {
        Some(own) => {
            normal_quantiles(pick(own.standardized_residuals(), used), "standardised residual")
        }
        None => normal_quantiles(points.iter().map(|own| own.1).collect(), label),
    };
    let mut figures = vec![
        against_fitted(
            points,
            label,
            "A bend suggests a missing term, and a funnel uneven noise.",
        )?,
        normality?,
    ];
    figures.extend(influence.map(|own| leverage(analysis, &own)).transpose()?);
    Ok(figures)
}

fn pick(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}

/// Says how a cloud of many points is drawn.
fn of_cloud(count: usize) -> &'static str {
    if count > MOST_POINTS { " A darker point stands for more rows." } else { "" }
}

fn against_fitted(mut points: Vec<Point>, label: &str, advice: &str) -> Result<Figure> {
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let runs = (points.len() / 12).clamp(1, 20);
    let mean = |run: &[Point]| {
        let count = run.len() as f64;
        run.iter().fold((0.0, 0.0), |sum, own| (sum.0 + own.0 / count, sum.1 + own.1 / count))
    };
    let run = |k: usize| &points[k * points.len() / runs..(k + 1) * points.len() / runs];
    let series = vec![Series::line((0..runs).map(run).map(mean))];
    let explanation = format!("The line joins local means. {advice}{}", of_cloud(points.len()));
    let (x_label, y_label) = ("fitted value".to_owned(), label.to_owned());
    let svg = Plot { x_label, y_label, points, series, ..Plot::default() }.to_svg()?;
    Ok(Figure { title: "Residuals against fitted values".to_owned(), explanation, svg })
}

pub fn normal_quantiles(mut residuals: Vec<f64>, label: &str) -> Result<Figure> {
    /// Of many residuals, this many are drawn at each end, and as many again between.
    const SHOWN: usize = 200;
    residuals.retain(|residual| residual.is_finite());
    residuals.sort_unstable_by(f64::total_cmp);
    let (count, normal) = (residuals.len(), Normal::new(0.0, 1.0));
    let point = |rank: usize| {
        let probability = (rank as f64 + 0.5) / count as f64;
        (normal.inverse_cdf(probability).unwrap_or(f64::NAN), residuals[rank])
    };
    let is_shown = |&rank: &usize| {
        let from_an_end = rank.min(count - 1 - rank);
        from_an_end < SHOWN || from_an_end % (from_an_end / 32).min(count / SHOWN).max(1) == 0
    };
    let points: Vec<Point> = (0..count).filter(is_shown).map(point).collect();
    let mut series = Vec::new();
    if count >= 4 {
        let (low, high) = (point(count / 4), point(count - 1 - count / 4));
        let at = |(x, _): Point| (x, low.1 + (x - low.0) * ((high.1 - low.1) / (high.0 - low.0)));
        series.push(Series::line([at(point(0)), at(point(count - 1))]));
    }
    let (x_label, y_label) = ("normal quantile".to_owned(), label.to_owned());
    let svg = Plot { x_label, y_label, points, series, ..Plot::default() }.to_svg()?;
    let explanation = "Normal noise follows the line, which goes through the quartiles.".to_owned();
    Ok(Figure { title: "Normal quantiles".to_owned(), explanation, svg })
}

fn leverage(Analysis { table, used, .. }: &Analysis<'_>, influence: &Influence) -> Result<Figure> {
    const NAMED: usize = 3;
    let distances = influence.cooks_distance();
    let mut rows: Vec<usize> =
        used.iter().copied().filter(|&row| distances[row].is_finite()).collect();
    rows.sort_unstable_by(|&a, &b| distances[b].total_cmp(&distances[a]));
    let named = rows
        .iter()
        .take(NAMED)
        .map(|&row| format!("{} ({:.3})", place(table, row, 0), distances[row]));
    let explanation = match Vec::from_iter(named).join(", ") {
        named if named.is_empty() => "No row has a Cook's distance.".to_owned(),
        named => format!("Cook's distance is largest at {named}.{}", of_cloud(used.len())),
    };
    let point = |&row: &usize| (influence.leverage()[row], influence.standardized_residuals()[row]);
    let (x_label, y_label) = ("leverage".to_owned(), "standardised residual".to_owned());
    let plot =
        Plot { x_label, y_label, points: used.iter().map(point).collect(), ..Plot::default() };
    Ok(Figure { title: "Influence".to_owned(), explanation, svg: plot.to_svg()? })
}
