//! What the examples share: some data, and line charts written as SVG.

#![allow(dead_code, reason = "each example uses a part")]

use std::error::Error;
use std::f64::consts::TAU;
use std::ops::Range;

use plotters::prelude::*;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

/// Colours that stay distinct to most eyes, after Okabe and Ito.
const COLOURS: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(153, 153, 153),
    RGBColor(120, 70, 20),
    RGBColor(110, 40, 160),
];

/// From `first` to `last` in so many `steps`.
pub fn grid(first: f64, last: f64, steps: u32) -> Vec<f64> {
    (0..=steps).map(|k| first + (last - first) * f64::from(k) / f64::from(steps)).collect()
}

/// The first columns of some CSV text, which must hold numbers.
pub fn columns_of<const N: usize>(text: &str) -> Result<[Vec<f64>; N], Box<dyn Error>> {
    let mut columns = [const { Vec::new() }; N];
    for record in csv::Reader::from_reader(text.as_bytes()).records() {
        for (column, cell) in columns.iter_mut().zip(&record?) {
            column.push(cell.parse()?);
        }
    }
    Ok(columns)
}

/// Bishop's running example: random x from 0 to 1, and sin 2πx with noise.
pub fn noisy_sine(count: usize, noise: f64, rng: &mut impl Rng) -> (Vec<f64>, Vec<f64>) {
    let x: Vec<f64> = (0..count).map(|_| rng.random()).collect();
    let y =
        x.iter().map(|x| (TAU * x).sin() + noise * rng.sample::<f64, _>(StandardNormal)).collect();
    (x, y)
}

/// One chart of a figure.
#[derive(Default)]
pub struct Panel {
    title: String,
    axes: [(&'static str, Range<f64>); 2],
    lines: Vec<(String, Vec<(f64, f64)>)>,
    dots: Vec<(f64, f64)>,
    band: Vec<(f64, f64)>,
    is_bare: bool,
    has_legend_on_left: bool,
}

impl Panel {
    /// Each axis has a label and a range.
    pub fn new(
        title: impl Into<String>,
        x: (&'static str, Range<f64>),
        y: (&'static str, Range<f64>),
    ) -> Self {
        Self { title: title.into(), axes: [x, y], ..Self::default() }
    }

    /// A line with a label is listed in the legend.
    pub fn line(mut self, label: impl Into<String>, x: &[f64], y: &[f64]) -> Self {
        self.lines.push((label.into(), x.iter().copied().zip(y.iter().copied()).collect()));
        self
    }

    /// Shades between a low and a high value at each x.
    pub fn band(mut self, x: &[f64], ends: &[(f64, f64)]) -> Self {
        let edges = x.iter().zip(ends);
        self.band = edges
            .clone()
            .map(|(&x, ends)| (x, ends.0))
            .chain(edges.rev().map(|(&x, ends)| (x, ends.1)))
            .collect();
        self
    }

    pub fn with_legend_on_left(self) -> Self {
        Self { has_legend_on_left: true, ..self }
    }

    pub fn without_axes(self) -> Self {
        Self { is_bare: true, ..self }
    }

    pub fn dots(mut self, x: &[f64], y: &[f64]) -> Self {
        self.dots.extend(x.iter().copied().zip(y.iter().copied()));
        self
    }
}

fn short(value: &f64) -> String {
    ((value * 1e6).round() / 1e6 + 0.0).to_string()
}

/// Draws the panels two abreast, to the path given on the command line or else to `name`.svg.
pub fn save(name: &str, panels: &[Panel]) -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or_else(|| format!("{name}.svg"));
    let grid = (panels.len().div_ceil(2), panels.len().min(2));
    let size = if panels.len() == 1 { (720, 460) } else { (1000, 360 * grid.0 as u32) };
    let page = SVGBackend::new(&path, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, Panel { title, axes: [x, y], lines, dots, band, is_bare, has_legend_on_left }) in
        page.split_evenly(grid).iter().zip(panels)
    {
        let mut builder = ChartBuilder::on(area);
        builder
            .caption(title, ("sans-serif", 20))
            .margin(14)
            .margin_right(24)
            .x_label_area_size(if *is_bare { 0 } else { 42 })
            .y_label_area_size(if *is_bare { 0 } else { 62 });
        let mut chart = builder.build_cartesian_2d(x.1.clone(), y.1.clone())?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh()
            .label_style(("sans-serif", 15))
            .x_label_formatter(&short)
            .y_label_formatter(&short)
            .x_labels(7)
            .y_labels(7)
            .x_desc(x.0)
            .y_desc(y.0)
            .draw()?;
        chart.draw_series([Polygon::new(band.clone(), COLOURS[0].mix(0.15))])?;
        chart.draw_series(dots.iter().map(|&dot| Circle::new(dot, 3, BLACK.mix(0.55).filled())))?;
        for ((label, points), colour) in lines.iter().zip(COLOURS.iter().cycle()) {
            let style = colour.stroke_width(2);
            // Points beyond the range would be drawn along its edge.
            let runs = points.split(|point| !(y.1.start..=y.1.end).contains(&point.1));
            let series = chart.draw_series(
                runs.filter(|run| run.len() > 1).map(|run| PathElement::new(run, style)),
            )?;
            if !label.is_empty() {
                series
                    .label(label)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
            }
        }
        let mut legend = chart.configure_series_labels();
        let corner = if *has_legend_on_left {
            SeriesLabelPosition::UpperLeft
        } else {
            SeriesLabelPosition::UpperRight
        };
        legend.position(corner).label_font(("sans-serif", 15)).draw()?;
    }
    page.present()?;
    println!("Wrote {path}");
    Ok(())
}
