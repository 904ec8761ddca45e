//! A stronger penalty trades variance for bias (after Bishop's figure 3.6). Writes an SVG file to
//! the path given, or to `bias_variance.svg`.

mod plot;

use std::f64::consts::TAU;

use linreg::basis::Gaussian;
use linreg::{BiasVariance, KnownTruth, Ridge};
use plot::Panel;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [x, x_test] = [24, 200]
        .map(|gaps| (0..=gaps).map(|i| f64::from(i) / f64::from(gaps)).collect::<Vec<_>>());
    let truth = KnownTruth::new(&x, &x_test, |row| (TAU * row[0]).sin(), 0.3)?;
    let model = |ln_lambda: f64| Ridge::new(ln_lambda.exp()).basis(Gaussian::spread(24));

    let ln_lambdas: Vec<f64> = (-16..=12).map(|k| f64::from(k) / 4.0).collect();
    let exact = ln_lambdas
        .iter()
        .map(|&ln_lambda| truth.closed_form(&model(ln_lambda)))
        .collect::<Result<Vec<_>, _>>()?;
    let part = |of: fn(&BiasVariance) -> f64| exact.iter().map(of).collect::<Vec<_>>();
    let mut panel = Panel::new(
        "The closed form (lines) and 200 simulated data sets (dots)",
        ("ln λ", -4.1..3.1),
        ("squared error", 0.0..0.42),
    )
    .with_legend_on_left()
    .line("bias²", &ln_lambdas, &part(|parts| parts.bias_squared))
    .line("variance", &ln_lambdas, &part(|parts| parts.variance))
    .line("with the noise: expected loss", &ln_lambdas, &part(BiasVariance::expected_loss));

    for &ln_lambda in ln_lambdas.iter().step_by(4) {
        let parts = truth.simulate(&model(ln_lambda), 200, 1)?;
        println!("ln λ = {ln_lambda:2}: {parts}");
        panel = panel
            .dots(&[ln_lambda; 3], &[parts.bias_squared, parts.variance, parts.expected_loss()]);
    }
    plot::save("bias_variance", &[panel])
}
