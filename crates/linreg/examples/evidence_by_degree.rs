//! The evidence picks a polynomial's degree with no held-out data (after Bishop's figure 3.14).

mod plot;

use linreg::basis::Polynomial;
use linreg::{Bayesian, Comparison, Posterior};
use plot::{Panel, grid, noisy_sine};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (x, y) = noisy_sine(25, 0.25, &mut Xoshiro256PlusPlus::seed_from_u64(1));
    let x: Vec<f64> = x.iter().map(|x| 2.0 * x - 1.0).collect();
    let fits = (0..=9).map(|degree| Bayesian::new().basis(Polynomial::new(degree)).fit(&x, &y));
    let comparison = Comparison::new(fits.collect::<Result<Vec<_>, _>>()?)?;
    println!("{comparison}\nThe most probable degree is {}.", comparison.best());

    let evidences: Vec<f64> = comparison.models().iter().map(Posterior::log_evidence).collect();
    let (least, best) =
        (evidences.iter().copied().fold(0.0, f64::min), evidences[comparison.best()]);
    let panel = Panel::new(
        "Polynomials fitted to a noisy sine",
        ("degree", 0.0..9.0),
        ("log evidence", least - 2.0..best + 2.0),
    )
    .line("", &grid(0.0, 9.0, 9), &evidences)
    .dots(&[comparison.best() as f64], &[best]);
    plot::save("evidence_by_degree", &[panel])
}
