//! The evidence peaks where γ = α‖m‖², and γ counts the weights that the data determine (after
//! Bishop's figures 3.16 and 3.17).

mod plot;

use std::f64::consts::TAU;

use linreg::basis::Gaussian;
use linreg::{Bayesian, Noise, Posterior, Prior};
use plot::{Panel, grid, noisy_sine};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (x, y) = noisy_sine(30, 0.3, &mut Xoshiro256PlusPlus::seed_from_u64(2));
    let model = Bayesian::new()
        .basis(Gaussian::new(grid(0.0, 1.0, 8), 0.125))
        .noise(Noise::precision(1.0 / 0.09))
        .penalize_intercept(true)
        .standardize(false);
    let (best, logs) = (model.fit(&x, &y)?, grid(-5.0, 5.0, 100));
    let fits = logs.iter().map(|log| model.clone().prior(Prior::isotropic(log.exp())).fit(&x, &y));
    let fits = fits.collect::<Result<Vec<_>, _>>()?;
    let each = |value: &dyn Fn(&Posterior) -> f64| fits.iter().map(value).collect::<Vec<_>>();

    let new_x = grid(0.0, 1.0, 200);
    let truth: Vec<f64> = new_x.iter().map(|x| (TAU * x).sin()).collect();
    let error = |fit: &Posterior| {
        let residuals = fit.residuals(&new_x, &truth).unwrap_or_default();
        (residuals.iter().map(|e| e * e).sum::<f64>() / residuals.len() as f64).sqrt()
    };
    let (axis, chosen, gammas) =
        (|| ("ln α", -5.0..5.0), [best.alpha().ln()], each(&Posterior::effective_dof));
    let weights = Panel::new("Each weight, as γ grows", ("γ", 0.0..10.0), ("weight", -1.5..1.5));
    let panels = [
        Panel::new("The evidence chooses the crossing", axis(), ("", 0.0..20.0))
            .with_legend_on_left()
            .line("γ", &logs, &gammas)
            .line(
                "α‖m‖²",
                &logs,
                &each(&|fit| fit.alpha() * fit.mean().iter().map(|m| m * m).sum::<f64>()),
            )
            .dots(&chosen, &[best.effective_dof()]),
        Panel::new("The evidence", axis(), ("log evidence", -45.0..-5.0))
            .line("", &logs, &each(&Posterior::log_evidence))
            .dots(&chosen, &[best.log_evidence()]),
        (0..10).fold(weights, |panel, j| panel.line("", &gammas, &each(&|fit| fit.mean()[j]))),
        Panel::new("The error on the true curve", axis(), ("RMS error", 0.0..0.5))
            .line("", &logs, &each(&error))
            .dots(&chosen, &[error(&best)]),
    ];
    plot::save("evidence_by_alpha", &panels)
}
