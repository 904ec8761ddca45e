//! Grunfeld's eleven firms over twenty years. A firm's errors are alike from year to year, so
//! classical standard errors are far too small, and those clustered by firm are not.

use linreg::basis::Terms;
use linreg::{Covariance, NamedColumns, Ols};

type Row = (f64, f64, f64, String, i32);
type Columns = (Vec<f64>, Vec<f64>, Vec<f64>, Vec<String>, Vec<i32>);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut reader = csv::Reader::from_path(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/data/grunfeld.csv"
    ))?;
    let (invest, value, capital, firm, _year): Columns =
        reader.deserialize::<Row>().collect::<Result<_, _>>()?;
    let table = NamedColumns::new()
        .numbers("value", &value)
        .numbers("capital", &capital)
        .text("firm", &firm);

    let terms = Terms::new().linear("value").linear("capital");
    let pooled = Ols::new().basis(terms.clone()).fit(&table, &invest)?;
    let model = Ols::new().basis(terms.categorical("firm"));
    let classical = model.fit(&table, &invest)?;
    println!("Do the firms differ? {}", classical.f_test(&pooled)?);
    println!("Durbin–Watson: {:.2}\n", classical.durbin_watson(&table, &invest)?);

    let clustered = model.covariance(Covariance::cluster(&firm)).fit(&table, &invest)?;
    println!("{clustered}\n");
    println!("The classical standard error of capital would be {:.4}.", classical.std_errors()[2]);
    println!("Are value and capital both irrelevant? {}", clustered.wald(&["value", "capital"])?);
    Ok(())
}
