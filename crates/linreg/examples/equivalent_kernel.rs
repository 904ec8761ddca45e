//! A prediction is a weighted sum of the targets, and the weights are local even if the basis is not
//! (after Bishop's figures 3.10 and 3.11).

mod plot;

use linreg::basis::{Basis, Gaussian, Polynomial, Sigmoid, Spline};
use linreg::{Bayesian, Noise, Prior};
use plot::{Panel, grid};

fn panel(title: &str, basis: impl Basis) -> linreg::Result<Panel> {
    let (x, at) = (grid(-1.0, 1.0, 199), [-0.5, 0.0, 0.5]);
    let model =
        Bayesian::new().basis(basis).prior(Prior::isotropic(1e-3)).noise(Noise::precision(25.0));
    let kernel = model.fit(&x, &x)?.equivalent_kernel(&at, &x)?.transpose();
    let panel = Panel::new(title, ("x′", -1.0..1.0), ("k(x, x′)", -0.03..0.09));
    Ok(at
        .iter()
        .zip(kernel.columns())
        .fold(panel, |panel, (at, weights)| panel.line(format!("x = {at}"), &x, weights)))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let centres = grid(-1.0, 1.0, 10);
    let panels = [
        panel("Polynomials", Polynomial::new(10))?,
        panel("Gaussians", Gaussian::new(&centres, 0.2))?,
        panel("Sigmoids", Sigmoid::new(&centres, 0.1))?,
        panel("Cubic splines", Spline::cubic(9))?,
    ];
    plot::save("equivalent_kernel", &panels)
}
