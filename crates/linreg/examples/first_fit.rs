//! Fits a line, prints its table, and predicts.

use linreg::Ols;

fn main() -> Result<(), linreg::Error> {
    let x = [[0.0], [1.0], [2.0], [3.0], [4.0]];
    let y = [1.0, 3.0, 2.0, 5.0, 4.0];

    let fit = Ols::new().names(["dose"]).fit(&x, &y)?;
    println!("{fit}");
    println!("at dose 5: {:.2}", fit.predict(&[[5.0]])?[0]);
    Ok(())
}
