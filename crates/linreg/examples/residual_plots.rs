//! Residual and influence plots for the diabetes data of Efron, Hastie, Johnstone and Tibshirani
//! (2004). Writes an SVG file to the path given, or to `residual_plots.svg`.

mod plot;

use linreg::Ols;
use plot::Panel;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut reader = csv::Reader::from_path(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/data/diabetes.csv"
    ))?;
    let mut x: Vec<Vec<f64>> = reader.deserialize().collect::<Result<_, _>>()?;
    let y: Vec<f64> = x.iter_mut().filter_map(Vec::pop).collect();

    let fit = Ols::new().fit(&x, &y)?;
    let (fitted, influence) = (fit.predict(&x)?, fit.influence(&x, &y)?);
    println!("Does the noise vary with the columns? {}", fit.breusch_pagan(&x, &y)?);
    println!("Variance inflation: {:.1?}", fit.variance_inflation_factors());

    let (studentized, rows) =
        (influence.studentized_residuals(), (0..y.len()).map(|row| row as f64).collect::<Vec<_>>());
    let roots: Vec<f64> = studentized.iter().map(|residual| residual.abs().sqrt()).collect();
    let high_leverage = 2.0 * fit.rank() as f64 / fit.nobs();
    let panels = [
        Panel::new("Residuals", ("fitted value", 20.0..310.0), ("residual", -180.0..180.0))
            .dots(&fitted, &fit.residuals(&x, &y)?)
            .line("", &[20.0, 310.0], &[0.0; 2]),
        Panel::new(
            "Their size",
            ("fitted value", 20.0..310.0),
            ("√|studentized residual|", 0.0..2.0),
        )
        .dots(&fitted, &roots),
        Panel::new("Leverage", ("leverage", 0.0..0.14), ("studentized residual", -3.5..3.5))
            .dots(influence.leverage(), studentized)
            .line("twice the mean", &[high_leverage; 2], &[-3.5, 3.5]),
        Panel::new("Influence", ("row", 0.0..fit.nobs()), ("Cook's distance", 0.0..0.035))
            .dots(&rows, influence.cooks_distance())
            .line("4/N", &[0.0, fit.nobs()], &[4.0 / fit.nobs(); 2]),
    ];
    plot::save("residual_plots", &panels)
}
