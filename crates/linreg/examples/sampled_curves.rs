//! Curves drawn from a posterior agree where there are data (after Bishop's figure 3.9).

mod plot;

use linreg::basis::Gaussian;
use linreg::{Bayesian, Noise, Prior};
use plot::{Panel, grid, noisy_sine};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    let ((x, y), grid) = (noisy_sine(25, 0.2, &mut rng), grid(0.0, 1.0, 100));
    let model = Bayesian::new()
        .basis(Gaussian::new(plot::grid(0.0, 1.0, 8), 0.125))
        .prior(Prior::isotropic(2.0))
        .noise(Noise::precision(25.0))
        .penalize_intercept(true);

    let mut panels = Vec::new();
    for seen in [1, 2, 4, 25] {
        let curves =
            model.fit(&x[..seen], &y[..seen])?.sample_curves(&mut rng, 5, &grid)?.transpose();
        let panel =
            Panel::new(format!("Five draws after N = {seen}"), ("x", 0.0..1.0), ("y", -3.0..3.0));
        let panel = curves.columns().fold(panel, |panel, curve| panel.line("", &grid, curve));
        panels.push(panel.dots(&x[..seen], &y[..seen]));
    }
    plot::save("sampled_curves", &panels)
}
