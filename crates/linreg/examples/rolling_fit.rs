//! Three windows follow a slope that drifts and then jumps. Writes an SVG file to the path given,
//! or to `rolling_fit.svg`.

mod plot;

use linreg::{Ols, Window};
use plot::Panel;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
    let time: Vec<f64> = (0..1000).map(f64::from).collect();
    let slope: Vec<f64> =
        time.iter().map(|&t| if t < 600.0 { 1.0 + t / 600.0 } else { 0.5 }).collect();
    let x: Vec<f64> = time.iter().map(|_| rng.sample(StandardNormal)).collect();
    let y: Vec<f64> = x
        .iter()
        .zip(&slope)
        .map(|(x, slope)| slope * x + 0.5 * rng.sample::<f64, _>(StandardNormal))
        .collect();

    let mut panel = Panel::new(
        "The slope of the window that ends at each row",
        ("row", 0.0..1000.0),
        ("slope", 0.0..2.6),
    );
    for (label, window) in [
        ("last 100", Window::last(100)),
        ("half-life 25", Window::half_life(25.0)),
        ("expanding", Window::expanding()),
    ] {
        let rolling = Ols::new().fit_rolling(&x, &y, window.min_rows(30))?;
        let (rows, slopes): (Vec<f64>, Vec<f64>) =
            (0..1000).filter_map(|row| Some((time[row], rolling.coefficients(row)?[1]))).unzip();
        let errors: Vec<f64> =
            (0..1000).filter_map(|row| Some((y[row] - rolling.forecast(row)?).powi(2))).collect();
        println!(
            "{label}: mean squared error of the forecasts {:.3}",
            errors.iter().sum::<f64>() / errors.len() as f64
        );
        panel = panel.line(label, &rows, &slopes);
    }
    plot::save("rolling_fit", &[panel.line("truth", &time, &slope)])
}
