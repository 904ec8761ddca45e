//! The lasso path of the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), beside
//! its cross-validated error. Writes an SVG file to the path given, or to `lasso_path.svg`.

mod plot;

use linreg::Lasso;
use plot::Panel;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut reader = csv::Reader::from_path(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/data/diabetes.csv"
    ))?;
    let mut names: Vec<String> = reader.headers()?.iter().map(String::from).collect();
    let mut x: Vec<Vec<f64>> = reader.deserialize().collect::<Result<_, _>>()?;
    let y: Vec<f64> = x.iter_mut().filter_map(Vec::pop).collect();
    names.pop();

    let model = Lasso::auto().names(&names);
    let (path, fit) = (model.path(&x, &y)?, model.one_standard_error().fit(&x, &y)?);
    println!("{fit}");

    let ln_lambdas: Vec<f64> = path.lambdas().iter().map(|lambda| lambda.ln()).collect();
    let mut slopes = Panel::new(
        "Slopes enter as λ falls",
        ("ln λ", -5.5..6.5),
        ("slope × standard deviation", -40.0..40.0),
    );
    for (j, name) in names.iter().enumerate() {
        let mean = x.iter().map(|row| row[j]).sum::<f64>() / x.len() as f64;
        let scale =
            (x.iter().map(|row| (row[j] - mean).powi(2)).sum::<f64>() / x.len() as f64).sqrt();
        slopes = slopes.line(
            name,
            &ln_lambdas,
            &path.iter().map(|fit| fit.slopes()[j] * scale).collect::<Vec<_>>(),
        );
    }

    let curve = fit.curve().ok_or("λ was chosen, so there is a curve")?;
    let ln_lambdas: Vec<f64> = curve.lambdas().iter().map(|lambda| lambda.ln()).collect();
    let errors = Panel::new(
        "Ten-fold cross-validation",
        ("ln λ", -5.5..6.5),
        ("mean squared error", 2500.0..7500.0),
    )
    .line("error", &ln_lambdas, &curve.errors())
    .line("best", &[curve.best().ln(); 2], &[2500.0, 6000.0])
    .line(
        "within one standard error",
        &[curve.one_standard_error().ln(); 2],
        &[2500.0, 6000.0],
    );
    plot::save("lasso_path", &[slopes, errors])
}
