//! Predictive bands narrow as points of a noisy sine arrive (after Bishop's figure 3.8).

mod plot;

use std::f64::consts::TAU;

use linreg::basis::Gaussian;
use linreg::{Bayesian, Noise, Prior};
use plot::{Panel, grid, noisy_sine};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (x, y) = noisy_sine(25, 0.2, &mut Xoshiro256PlusPlus::seed_from_u64(4));
    let model = Bayesian::new()
        .basis(Gaussian::new(grid(0.0, 1.0, 8), 0.125))
        .prior(Prior::isotropic(2.0))
        .noise(Noise::precision(25.0));
    let (mut posterior, mut panels) = (model.penalize_intercept(true).start(1)?, Vec::new());

    let grid = grid(0.0, 1.0, 100);
    let truth: Vec<f64> = grid.iter().map(|x| (TAU * x).sin()).collect();
    for batch in [0..1, 1..2, 2..4, 4..25] {
        let seen = batch.end;
        posterior.update(&x[batch.clone()], &y[batch])?;
        let predictives = posterior.predictive(&grid)?;
        let intervals =
            predictives.iter().map(|row| row.interval(0.95)).collect::<Result<Vec<_>, _>>()?;
        let panel = Panel::new(format!("N = {seen}"), ("x", 0.0..1.0), ("y", -3.5..3.5))
            .band(&grid, &intervals)
            .line("mean, and 95% interval", &grid, &posterior.predict(&grid)?)
            .line("truth", &grid, &truth);
        panels.push(panel.dots(&x[..seen], &y[..seen]));
    }
    plot::save("predictive_bands", &panels)
}
