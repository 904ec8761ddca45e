//! The posterior over a line after 0, 1, 2 and 20 points, and lines drawn from it (after Bishop's
//! figure 3.7).

mod plot;

use std::f64::consts::TAU;

use linreg::{Bayesian, Noise, Posterior, Prior};
use plot::{Panel, grid};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const TRUTH: [f64; 2] = [-0.3, 0.5];

/// The intercepts and the slopes that are so many standard deviations from the mean.
fn contour(posterior: &Posterior, radius: f64) -> (Vec<f64>, Vec<f64>) {
    let (mean, covariance) = (posterior.mean(), posterior.covariance());
    let across = covariance[(0, 0)].sqrt();
    let shear = covariance[(0, 1)] / across;
    let up = (covariance[(1, 1)] - shear * shear).sqrt();
    let point = |angle: f64| {
        let (sin, cos) = angle.sin_cos();
        (mean[0] + radius * across * cos, mean[1] + radius * (shear * cos + up * sin))
    };
    grid(0.0, TAU, 120).into_iter().map(point).unzip()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
    let x: Vec<f64> = (0..20).map(|_| rng.random_range(-1.0..1.0)).collect();
    let y: Vec<f64> = x
        .iter()
        .map(|x| TRUTH[0] + TRUTH[1] * x + 0.2 * rng.sample::<f64, _>(StandardNormal))
        .collect();

    let model = Bayesian::new().prior(Prior::isotropic(2.0)).noise(Noise::precision(25.0));
    let (mut posterior, mut panels) = (model.penalize_intercept(true).start(1)?, Vec::new());
    for batch in [0..0, 0..1, 1..2, 2..20] {
        let seen = batch.end;
        if !batch.is_empty() {
            posterior.update(&x[batch.clone()], &y[batch])?;
        }
        let title = format!("N = {seen}: the posterior, and the truth");
        let mut weights = Panel::new(title, ("intercept", -2.0..2.0), ("slope", -1.5..1.5));
        for (label, radius) in [("1 sd", 1.0), ("2 sd", 2.0)] {
            let (intercepts, slopes) = contour(&posterior, radius);
            weights = weights.line(label, &intercepts, &slopes);
        }
        let places = grid(-1.0, 1.0, 10);
        let lines = Panel::new(
            format!("N = {seen}: six draws, and the data"),
            ("x", -1.0..1.0),
            ("y", -2.5..2.5),
        );
        let draws = posterior.sample_curves(&mut rng, 6, &places)?.transpose();
        let lines = draws.columns().fold(lines, |panel, draw| panel.line("", &places, draw));
        panels.extend([weights.dots(&TRUTH[..1], &TRUTH[1..]), lines.dots(&x[..seen], &y[..seen])]);
    }
    plot::save("line_posterior", &panels)
}
