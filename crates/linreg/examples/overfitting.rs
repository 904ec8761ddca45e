//! A polynomial of degree 9 over-fits ten points, and ridge cures it (after Bishop's figures 1.4
//! and 1.7). Writes an SVG file to the path given, or to `overfitting.svg`.

mod plot;

use std::f64::consts::TAU;

use linreg::Ridge;
use linreg::basis::Polynomial;
use plot::Panel;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let [x, grid] =
        [9, 200].map(|gaps| (0..=gaps).map(|i| f64::from(i) / f64::from(gaps)).collect::<Vec<_>>());
    let y: Vec<f64> =
        x.iter().map(|x| (TAU * x).sin() + 0.25 * rng.sample::<f64, _>(StandardNormal)).collect();
    let truth: Vec<f64> = grid.iter().map(|x| (TAU * x).sin()).collect();

    let models = [
        ("Degree 1", 1, Ridge::new(0.0)),
        ("Degree 3", 3, Ridge::new(0.0)),
        ("Degree 9", 9, Ridge::new(0.0)),
        ("Degree 9, with λ by leave-one-out", 9, Ridge::auto()),
    ];
    let mut panels = Vec::new();
    for (title, degree, model) in models {
        let fit = model.basis(Polynomial::new(degree)).fit(&x, &y)?;
        println!(
            "{title}: {:.1} degrees of freedom, R² {:.3} on the truth",
            fit.effective_dof(),
            fit.score(&grid, &truth)?
        );
        let panel = Panel::new(title, ("x", -0.02..1.02), ("t", -2.0..2.0)).dots(&x, &y);
        panels.push(panel.line("fit", &grid, &fit.predict(&grid)?).line("truth", &grid, &truth));
    }
    plot::save("overfitting", &panels)
}
