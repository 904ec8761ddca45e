//! Line plots, as SVG.

use anyhow::Result;
use plotters::prelude::*;

/// After Okabe and Ito's colours, which colour-blind readers can tell apart.
const OURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(200, 190, 0),
];
const OTHERS: [RGBColor; 9] = [
    RGBColor(213, 94, 0),
    RGBColor(0, 0, 0),
    RGBColor(160, 160, 160),
    RGBColor(86, 180, 233),
    RGBColor(136, 34, 85),
    RGBColor(153, 153, 51),
    RGBColor(51, 34, 136),
    RGBColor(140, 86, 75),
    RGBColor(68, 170, 153),
];

#[derive(Clone)]
pub struct Series {
    pub name: String,
    pub is_ours: bool,
    /// A dashed series takes the colour of the one before.
    pub is_dashed: bool,
    points: Vec<(f64, f64)>,
}

impl Series {
    pub fn ours(method: &str, points: Vec<(f64, f64)>) -> Self {
        Self { is_ours: true, ..Self::other(method.trim(), points) }
    }

    pub fn other(name: &str, points: Vec<(f64, f64)>) -> Self {
        Self { name: name.to_owned(), is_ours: false, is_dashed: false, points }
    }

    pub fn dashed(self, meaning: &str) -> Self {
        Self { name: format!("{}, {meaning}", self.name), is_dashed: true, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Axis {
    label: &'static str,
    logarithmic: bool,
}

impl Axis {
    pub fn linear(label: &'static str) -> Self {
        Self { label, logarithmic: false }
    }

    pub fn logarithmic(label: &'static str) -> Self {
        Self { label, logarithmic: true }
    }

    fn place(self, value: f64) -> f64 {
        if self.logarithmic { value.log10() } else { value }
    }

    fn tick(self, place: f64) -> String {
        match place {
            _ if place.fract() != 0.0 => String::new(),
            _ if !self.logarithmic => place.to_string(),
            -3.0..=3.0 => 10_f64.powi(place as i32).to_string(),
            _ => format!("1e{place}"),
        }
    }
}

#[derive(Clone)]
pub struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

impl Plot {
    /// Each series with its colour.
    pub fn coloured(&self) -> impl Iterator<Item = (&Series, RGBColor)> {
        self.series.iter().enumerate().map(|(index, series)| {
            let alike = self.series[..=index]
                .iter()
                .filter(|other| other.is_ours == series.is_ours && !other.is_dashed);
            let palette: &[RGBColor] = if series.is_ours { &OURS } else { &OTHERS };
            (series, palette[alike.count().saturating_sub(1) % palette.len()])
        })
    }

    fn placed(&self, series: &Series) -> Vec<(f64, f64)> {
        series.points.iter().map(|&(x, y)| (self.x.place(x), self.y.place(y))).collect()
    }

    /// Draws it on axes that fit every plot in `group`, so that they can be compared.
    pub fn to_svg(&self, group: &[Plot]) -> Result<String> {
        let (xs, ys): (Vec<f64>, Vec<f64>) = group
            .iter()
            .flat_map(|plot| &plot.series)
            .flat_map(|series| self.placed(series))
            .unzip();
        let span = |values: &[f64]| {
            let (least, most) =
                values.iter().fold((f64::MAX, f64::MIN), |(least, most), &value| {
                    (value.min(least), value.max(most))
                });
            least - 0.03 * (most - least)..most + 0.03 * (most - least)
        };
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (400, 320)).into_drawing_area();
            let mut builder = ChartBuilder::on(&area);
            builder
                .caption(&self.title, ("sans-serif", 19))
                .margin(8)
                .x_label_area_size(40)
                .y_label_area_size(56);
            let mut chart = builder.build_cartesian_2d(span(&xs), span(&ys))?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.08))
                .label_style(("sans-serif", 15))
                .x_labels(8)
                .y_labels(9)
                .x_desc(self.x.label)
                .y_desc(self.y.label)
                .x_label_formatter(&|&place| self.x.tick(place))
                .y_label_formatter(&|&place| self.y.tick(place))
                .draw()?;
            for (series, colour) in self.coloured() {
                let style =
                    colour.stroke_width(if series.is_ours && !series.is_dashed { 2 } else { 1 });
                match series.is_dashed {
                    true => chart.draw_series(DashedLineSeries::new(
                        self.placed(series),
                        4,
                        3,
                        style,
                    ))?,
                    false => chart.draw_series(LineSeries::new(self.placed(series), style))?,
                };
            }
            area.present()?;
        }
        Ok(svg)
    }
}
