//! Least squares projects the targets onto the span of the columns (after Bishop's figure 3.2).
//! Three rows make a space of three dimensions, in which two columns span a plane.

mod plot;

use linreg::{Columns, Ols};
use plot::Panel;

type Vector = [f64; 3];

/// Adds a path, seen from above and to one side.
fn path(panel: Panel, label: &str, points: &[Vector]) -> Panel {
    let (across, up): (Vec<f64>, Vec<f64>) =
        points.iter().map(|[a, b, c]| (a + 0.5 * b, c + 0.35 * b)).unzip();
    panel.line(label, &across, &up)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (first, second, targets) = ([1.0, 0.0, 0.0], [-1.0, 1.6, 0.0], [0.9, 1.8, 1.6]);
    let x = Columns::new(&[&first[..], &second[..]])?;
    let fit = Ols::new().intercept(false).fit(&x, &targets)?;
    let fitted: Vector = fit.predict(&x)?[..].try_into()?;
    let residuals = fit.residuals(&x, &targets)?;
    for column in [first, second] {
        println!(
            "residuals · {column:?} = {}",
            column.iter().zip(&residuals).map(|(a, b)| a * b).sum::<f64>()
        );
    }

    let origin = [0.0; 3];
    let corners = [[-0.5, -0.4], [2.8, -0.4], [2.8, 1.7], [-0.5, 1.7], [-0.5, -0.4]];
    let plane = corners.map(|[a, b]| [0, 1, 2].map(|i| a * first[i] + b * second[i]));
    let paths: [(&str, &[Vector]); 5] = [
        ("the span of φ₁ and φ₂", &plane),
        ("φ₁ and φ₂", &[first, origin, second]),
        ("the targets t", &[origin, targets]),
        ("the fit y = Φw", &[origin, fitted]),
        ("t − y, at right angles", &[fitted, targets]),
    ];
    let panel = Panel::new("Least squares is a projection", ("", -1.1..4.2), ("", -0.4..2.6))
        .without_axes();
    plot::save(
        "projection",
        &[paths.into_iter().fold(panel, |panel, (label, points)| path(panel, label, points))],
    )
}
