//! Quantile, Huber and MM regression.

mod against_r;
mod awkward;
mod outliers;
mod quantiles;
mod workflows;

use linreg::Fit;
use linreg_tests::{Data, Draws};

fn residuals<E>(fit: &Fit<E>, data: &Data) -> Vec<f64> {
    fit.residuals(&data.view(), &data.y).unwrap()
}

fn check_loss(residuals: &[f64], quantile: f64) -> f64 {
    residuals.iter().map(|r| r * (quantile - f64::from(*r < 0.0))).sum()
}

/// Normal columns with slopes of 1, and noise with heavy tails that grows with the first column.
fn heavy_tailed(nrows: usize, ncols: usize, seed: u64) -> Data {
    let mut draws = Draws::new(seed);
    let x = draws.normals(nrows * ncols);
    let mut target = |row: &[f64]| {
        let spread = (0.3 * row[0]).exp() * if draws.chance(0.1) { 8.0 } else { 1.0 };
        row.iter().sum::<f64>() + spread * draws.normal()
    };
    let y = x.chunks(ncols).map(&mut target).collect();
    Data::new(x, y)
}

/// Each row as many times as its count says.
fn repeated(data: &Data, counts: &[f64]) -> Data {
    let copies = |(row, &count): (usize, &f64)| std::iter::repeat_n(row, count as usize);
    data.subset(&Vec::from_iter(counts.iter().enumerate().flat_map(copies)))
}

/// Asserts that the `pulls` of the rows balance along the ones and along every column.
#[track_caller]
fn assert_balanced(data: &Data, pulls: &[f64], tolerance: f64) {
    let count = pulls.len() as f64;
    assert!(pulls.iter().sum::<f64>().abs() <= tolerance * count, "the ones are out of balance");
    for j in 0..data.ncols() {
        let column = data.column(j);
        let centred = Vec::from_iter(column.iter().map(|x| x - column[0]));
        let pull: f64 = centred.iter().zip(pulls).map(|(x, pull)| x * pull).sum();
        let size: f64 = centred.iter().map(|x| x.abs()).sum();
        assert!(pull.abs() <= tolerance * size, "column {j} has the pull {:e}", pull / size);
    }
}
