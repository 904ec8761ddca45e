//! Four families of basis functions (after Bishop's figure 3.1).

mod plot;

use linreg::Ols;
use linreg::basis::{Basis, Gaussian, Polynomial, Sigmoid, Spline};
use plot::{Panel, grid};

fn panel(title: &str, basis: impl Basis, least: f64) -> linreg::Result<Panel> {
    let x = grid(-1.0, 1.0, 120);
    let functions = Ols::new().intercept(false).basis(basis).fit(&x, &x)?.design_matrix(&x)?;
    let panel = Panel::new(title, ("x", -1.0..1.0), ("φ(x)", least..1.05));
    Ok(functions.columns().fold(panel, |panel, values| panel.line("", &x, values)))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let centres = grid(-1.0, 1.0, 8);
    let panels = [
        panel("Polynomials", Polynomial::new(9), -1.05)?,
        panel("Gaussians", Gaussian::new(&centres, 0.2), 0.0)?,
        panel("Sigmoids", Sigmoid::new(&centres, 0.1), 0.0)?,
        panel("Cubic B-splines", Spline::cubic(7).with_constant(), 0.0)?,
    ];
    plot::save("basis_functions", &panels)
}
