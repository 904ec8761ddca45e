//! Draws points, lines and bands as SVG, in a size that does not grow with the rows.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;

pub type Point = (f64, f64);

/// After Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; MOST_SERIES] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(60, 60, 60),
];
pub const MOST_SERIES: usize = 6;

/// Past this many points, each cell of a `GRID` is drawn as one.
pub const MOST_POINTS: usize = 1000;
const GRID: (f64, f64) = (60.0, 40.0);

/// A curve, or a value at each level, with its band or its intervals if it has any.
#[derive(Default)]
pub struct Series {
    pub name: String,
    /// Each x, with the value there and the ends of its interval, which may be NaN.
    pub values: Vec<(f64, [f64; 3])>,
}

impl Series {
    pub fn line(points: impl IntoIterator<Item = Point>) -> Self {
        let values = points.into_iter().map(|(x, y)| (x, [y, f64::NAN, f64::NAN])).collect();
        Self { values, ..Self::default() }
    }
}

/// How the horizontal axis is labelled.
#[derive(Clone, Default)]
pub enum Ticks {
    #[default]
    Numbers,
    Dates,
    /// Level k is at x = k.
    Levels(Vec<String>),
}

#[derive(Default)]
pub struct Plot {
    pub x_label: String,
    pub y_label: String,
    pub ticks: Ticks,
    pub points: Vec<Point>,
    pub series: Vec<Series>,
}

/// An axis that is drawn in multiples of a power of ten, so that the plotting library sees no
/// extreme numbers.
struct Axis {
    unit: f64,
    range: Range<f64>,
}

impl Axis {
    fn over(values: impl Iterator<Item = f64>) -> Self {
        let finite = values.filter(|value| value.is_finite());
        let ends = finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or((0.0, 0.0));
        let size = Some(low.abs().max(high.abs())).filter(|size| size.is_normal()).unwrap_or(1.0);
        let unit = 10_f64.powf(size.log10().floor());
        let (low, high) = (low / unit, high / unit);
        let margin = if high > low { (0.04 * (high - low)).max(1e-11) } else { 0.5 };
        Self { unit, range: low - margin..high + margin }
    }

    /// How far along the axis a value is, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        (value / self.unit - self.range.start) / (self.range.end - self.range.start)
    }

    fn label(&self, tick: f64) -> String {
        let tick = if tick.abs() < 1e-9 { 0.0 } else { tick * self.unit };
        let rounded: f64 = format!("{tick:.11e}").parse().unwrap_or(tick);
        let is_moderate = rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs());
        if is_moderate { rounded.to_string() } else { format!("{rounded:e}") }
    }
}

/// A name that fits beside an axis.
fn short(name: &str, most: usize) -> String {
    let shown = name.chars().take(most).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain((name.chars().count() > most).then_some('…')).collect()
}

impl Plot {
    pub fn to_svg(&self) -> Result<String> {
        let values = || self.series.iter().flat_map(|series| &series.values);
        let x = match &self.ticks {
            Ticks::Levels(names) => Axis { unit: 1.0, range: -0.5..names.len() as f64 - 0.5 },
            _ => Axis::over(self.points.iter().map(|own| own.0).chain(values().map(|own| own.0))),
        };
        let y =
            Axis::over(self.points.iter().map(|own| own.1).chain(values().flat_map(|own| own.1)));
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, (520, 360)), &x, &y)?;
        Ok(svg)
    }

    fn x_tick(&self, axis: &Axis, tick: f64) -> String {
        match &self.ticks {
            Ticks::Numbers => axis.label(tick),
            Ticks::Dates => crate::groups::time_of(tick * axis.unit)
                .map_or(String::new(), |time| time.date().to_string()),
            Ticks::Levels(names) => {
                let is_at_a_level = (tick - tick.round()).abs() < 1e-9;
                let name = names.get(tick.round() as usize).filter(|_| is_at_a_level);
                name.map_or(String::new(), |name| short(name, (60 / names.len()).max(4)))
            }
        }
    }

    fn draw(&self, backend: SVGBackend<'_>, x: &Axis, y: &Axis) -> Result<()> {
        let area = backend.into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder.margin(14).x_label_area_size(42).y_label_area_size(72);
        let mut chart = builder.build_cartesian_2d(x.range.clone(), y.range.clone())?;
        let levels = if let Ticks::Levels(names) = &self.ticks { names.len() } else { 0 };
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 15))
            .x_labels(if levels > 0 { levels + 1 } else { 6 })
            .y_labels(6)
            .x_label_formatter(&|&tick| self.x_tick(x, tick))
            .y_label_formatter(&|&tick| y.label(tick))
            .x_desc(short(&self.x_label, 50))
            .y_desc(short(&self.y_label, 36))
            .draw()?;

        let scaled = |(a, b): Point| (a / x.unit, b / y.unit);
        let dot =
            |(point, opacity)| Circle::new(scaled(point), 3, COLOURS[0].mix(opacity).filled());
        chart.draw_series(self.thinned(x, y).into_iter().map(dot))?;
        let colours = COLOURS.into_iter().skip(usize::from(!self.points.is_empty()));
        for (index, (series, colour)) in self.series.iter().zip(colours).enumerate() {
            let apart = if levels > 0 {
                0.12 * (index as f64 - (self.series.len() - 1) as f64 / 2.0)
            } else {
                0.0
            };
            let side = |k: usize| {
                let known = series.values.iter().filter(move |(_, own)| own[k].is_finite());
                known.map(move |&(x, own)| scaled((x + apart, own[k])))
            };
            let stroke = colour.stroke_width(2);
            let drawn = if levels > 0 {
                chart.draw_series(
                    side(1).zip(side(2)).map(|(low, high)| PathElement::new([low, high], stroke)),
                )?;
                chart.draw_series(side(0).map(|point| Circle::new(point, 4, colour.filled())))?
            } else {
                let band = Vec::from_iter(side(1).chain(side(2).rev()));
                chart.draw_series([Polygon::new(band, colour.mix(0.2))])?;
                chart.draw_series(LineSeries::new(side(0), stroke))?
            };
            if !series.name.is_empty() {
                let sample = move |(x, y)| PathElement::new([(x, y), (x + 16, y)], stroke);
                drawn.label(short(&series.name, 28)).legend(sample);
            }
        }
        if self.series.iter().any(|series| !series.name.is_empty()) {
            let mut legend = chart.configure_series_labels();
            legend.position(SeriesLabelPosition::UpperMiddle).label_font(("sans-serif", 14));
            legend.background_style(WHITE.mix(0.7)).draw()?;
        }
        Ok(area.present()?)
    }

    /// The points to draw, each with its opacity. Of many, one stands for all in its cell.
    fn thinned(&self, x: &Axis, y: &Axis) -> Vec<(Point, f64)> {
        let points = self.points.iter().copied().filter(|(a, b)| a.is_finite() && b.is_finite());
        if self.points.len() <= MOST_POINTS {
            return points.map(|point| (point, 0.55)).collect();
        }
        let mut cells = BTreeMap::new();
        for point in points {
            let cell = ((x.share(point.0) * GRID.0) as u8, (y.share(point.1) * GRID.1) as u8);
            cells.entry(cell).or_insert((point, 0.0)).1 += 1.0;
        }
        let fullest = cells.values().map(|&(_, count)| count).fold(1.0, f64::max);
        let opacity = |count: f64| (25.0 + 75.0 * (count / fullest).sqrt()).round() / 100.0;
        cells.into_values().map(|(point, count)| (point, opacity(count))).collect()
    }
}
