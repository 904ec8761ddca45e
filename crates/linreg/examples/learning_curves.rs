//! A rigid model soon stops gaining from more rows, and a flexible one overtakes it. Writes an SVG
//! file to the path given, or to `learning_curves.svg`.

mod plot;

use std::f64::consts::TAU;

use linreg::Ols;
use linreg::basis::Polynomial;
use plot::Panel;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let x: Vec<f64> = (0..5300).map(|_| rng.random()).collect();
    let y: Vec<f64> =
        x.iter().map(|x| (TAU * x).sin() + 0.3 * rng.sample::<f64, _>(StandardNormal)).collect();
    let ((x, x_test), (y, y_test)) = (x.split_at(300), y.split_at(300));
    let sizes: Vec<usize> = (20..=300).step_by(5).collect();
    let along: Vec<f64> = sizes.iter().map(|&size| size as f64).collect();

    let mut panels = Vec::new();
    for degree in [1, 7] {
        let curve = Ols::new()
            .basis(Polynomial::new(degree))
            .learning_curve(x, y, x_test, y_test, &sizes)?;
        let panel = Panel::new(
            format!("Degree {degree}"),
            ("training rows", 0.0..300.0),
            ("mean squared error", 0.0..0.5),
        );
        let panel = panel.line("test", &along, &curve.test_errors).line(
            "training",
            &along,
            &curve.training_errors,
        );
        panels.push(panel.line("noise", &[0.0, 300.0], &[0.09; 2]));
    }
    plot::save("learning_curves", &panels)
}
