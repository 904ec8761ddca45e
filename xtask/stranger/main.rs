//! The program of `cargo xtask install-check`: it fits the diabetes data as a new user would.

use linreg::Ols;

/// By statsmodels.
const R_SQUARED: f64 = 0.517_748_422_220_349_9;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut reader = csv::Reader::from_path("diabetes.csv")?;
    let mut x = reader.deserialize().collect::<Result<Vec<Vec<f64>>, _>>()?;
    let y: Vec<f64> = x.iter_mut().filter_map(Vec::pop).collect();

    let fit = Ols::new().fit(&x, &y)?;
    println!("{}: R² {}", fit.backend(), fit.r_squared());
    assert!((fit.r_squared() - R_SQUARED).abs() < 1e-12);
    assert_eq!(Some(fit.backend()), std::env::args().nth(1).as_deref());
    Ok(())
}
