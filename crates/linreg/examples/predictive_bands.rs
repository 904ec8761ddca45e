//! Predictive bands narrow as points of a noisy sine arrive (after Bishop's figure 3.8).
//! Writes an SVG file to the path given, or to `predictive_bands.svg`.

use std::f64::consts::TAU;

use linreg::basis::Gaussian;
use linreg::{Bayesian, Noise, Prior};
use plotters::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    let x: Vec<f64> = (0..25).map(|_| rng.random()).collect();
    let y: Vec<f64> =
        x.iter().map(|x| (TAU * x).sin() + 0.2 * rng.sample::<f64, _>(StandardNormal)).collect();
    let grid: Vec<f64> = (0..=100).map(|i| f64::from(i) / 100.0).collect();

    let centres: Vec<f64> = (0..9).map(|k| f64::from(k) / 8.0).collect();
    let model = Bayesian::new()
        .basis(Gaussian::new(centres, 0.125))
        .prior(Prior::isotropic(2.0))
        .noise(Noise::precision(25.0));
    let mut posterior = model.penalize_intercept(true).start(1)?;

    let path = std::env::args().nth(1).unwrap_or_else(|| "predictive_bands.svg".to_owned());
    let page = SVGBackend::new(&path, (900, 620)).into_drawing_area();
    page.fill(&WHITE)?;
    let page = page.titled(
        "Predictive mean (blue) with its 95% interval, and the truth (black)",
        ("sans-serif", 22),
    )?;
    for (panel, batch) in page.split_evenly((2, 2)).iter().zip([0..1, 1..2, 2..4, 4..25]) {
        let seen = batch.end;
        posterior.update(&x[batch.clone()], &y[batch])?;
        let predictives = posterior.predictive(&grid)?;
        let intervals = predictives
            .iter()
            .map(|predictive| predictive.interval(0.95))
            .collect::<Result<Vec<_>, _>>()?;

        let mut builder = ChartBuilder::on(panel);
        builder
            .caption(format!("N = {seen}"), ("sans-serif", 18))
            .margin(12)
            .x_label_area_size(25)
            .y_label_area_size(35);
        let mut chart = builder.build_cartesian_2d(0.0..1.0, -3.0..3.0)?;
        chart.configure_mesh().disable_mesh().x_labels(6).y_labels(7).draw()?;
        let edges = grid.iter().zip(&intervals);
        let band: Vec<_> = edges
            .clone()
            .map(|(&x, ends)| (x, ends.0))
            .chain(edges.rev().map(|(&x, ends)| (x, ends.1)))
            .collect();
        chart.draw_series([Polygon::new(band, BLUE.mix(0.15))])?;
        chart.draw_series(LineSeries::new(grid.iter().map(|&x| (x, (TAU * x).sin())), BLACK))?;
        chart.draw_series(LineSeries::new(
            grid.iter().zip(&predictives).map(|(&x, predictive)| (x, predictive.mean())),
            BLUE.stroke_width(2),
        ))?;
        chart.draw_series((0..seen).map(|i| Circle::new((x[i], y[i]), 3, RED.filled())))?;
    }
    page.present()?;
    println!("Wrote {path}");
    Ok(())
}
