//! A smooth of the motorcycle crash data (Silverman, 1985), and its slope, with their bands.

mod plot;

use linreg::{Additive, NamedColumns};
use plot::{Panel, columns_of, grid};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [times, accel] = columns_of(include_str!("../../../tests/data/additive/mcycle.csv"))?;
    let data = NamedColumns::new().numbers("times", &times).numbers("accel", &accel);
    let fit = Additive::new().fit_formula("accel ~ s(times)", &data)?;

    let grid = grid(0.0, 60.0, 150);
    let curve = fit.predictive(&NamedColumns::new().numbers("times", &grid))?;
    let band =
        curve.iter().map(|point| point.mean_interval(0.95)).collect::<Result<Vec<_>, _>>()?;
    let means = Vec::from_iter(curve.iter().map(|point| point.mean()));
    let slope = fit.term_derivative("s(times)", 0, &grid)?;

    let time = ("milliseconds after impact", 0.0..60.0);
    let title = format!("{:.1} degrees of freedom", fit.smooths()[0].effective_dof);
    let of_curve = Panel::new(title, time.clone(), ("acceleration, g", -150.0..150.0))
        .band(&grid, &band)
        .line("mean, and 95% band", &grid, &means)
        .dots(&times, &accel);
    let of_slope = Panel::new("its slope", time, ("g a millisecond", -50.0..60.0))
        .band(&grid, &slope.simultaneous_band(0.95)?)
        .line("mean, and 95% simultaneous band", &grid, slope.values());
    plot::save("smooth_bands", &[of_curve, of_slope])
}
