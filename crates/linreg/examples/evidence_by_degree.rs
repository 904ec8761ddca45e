//! The evidence picks a polynomial's degree with no held-out data (after Bishop's figure 3.14).
//! Writes an SVG file to the path given, or to `evidence_by_degree.svg`.

use std::f64::consts::PI;

use linreg::basis::Polynomial;
use linreg::{Bayesian, Comparison};
use plotters::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let x: Vec<f64> = (0..25).map(|i| f64::from(i) / 12.0 - 1.0).collect();
    let y: Vec<f64> =
        x.iter().map(|x| (PI * x).sin() + 0.25 * rng.sample::<f64, _>(StandardNormal)).collect();

    let fits = (0..=9).map(|degree| Bayesian::new().basis(Polynomial::new(degree)).fit(&x, &y));
    let comparison = Comparison::new(fits.collect::<Result<Vec<_>, _>>()?)?;
    println!("{comparison}\nThe most probable degree is {}.", comparison.best());

    let points: Vec<(i32, f64)> =
        (0..).zip(comparison.models().iter().map(|model| model.log_evidence())).collect();
    let (least, best) =
        (points.iter().map(|point| point.1).fold(0.0, f64::min), points[comparison.best()]);
    let path = std::env::args().nth(1).unwrap_or_else(|| "evidence_by_degree.svg".to_owned());
    let page = SVGBackend::new(&path, (640, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut builder = ChartBuilder::on(&page);
    builder
        .caption("Polynomials fitted to a noisy sine", ("sans-serif", 22))
        .margin(15)
        .x_label_area_size(40)
        .y_label_area_size(55);
    let mut chart = builder.build_cartesian_2d(0..9, least - 2.0..best.1 + 2.0)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(("sans-serif", 15))
        .x_desc("degree")
        .y_desc("log evidence")
        .draw()?;
    chart.draw_series(LineSeries::new(points, BLUE.stroke_width(2)))?;
    chart.draw_series([Circle::new(best, 5, RED.filled())])?;
    page.present()?;
    println!("Wrote {path}");
    Ok(())
}
