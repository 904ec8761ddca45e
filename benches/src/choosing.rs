//! Paths, cross-validation, bases and other losses.

use linreg::basis::{Basis, Polynomial, Spline, Terms};
use linreg::{ElasticNet, Folds, Lasso, Minkowski, Ols, Ridge};
use linreg_tests::Data;

use crate::task::{Run, Size, Task, easy};
use crate::workload::TALL;

const WIDE: &[(usize, usize)] = &[(500, 20_000)];

/// From 10^`first` to 10^`last`.
fn powers_of_ten(first: f64, last: f64, count: u32) -> Vec<f64> {
    (0..count)
        .map(|k| 10_f64.powf(first + (last - first) * f64::from(k) / f64::from(count - 1)))
        .collect()
}

fn least_error(model: Ridge, data: &Data) -> Run<'_> {
    Box::new(move || {
        Some(vec![
            model
                .fit(&data.view(), &data.y)
                .ok()?
                .curve()?
                .errors()
                .into_iter()
                .reduce(f64::min)?,
        ])
    })
}

fn ridge_among(data: &Data) -> Run<'_> {
    least_error(Ridge::among(powers_of_ten(-3.0, 6.0, 50)), data)
}

fn ridge_auto(data: &Data) -> Run<'_> {
    least_error(Ridge::auto().standardize(false), data)
}

/// scikit-learn's own path: no intercept, and 100 values down to a thousandth of the first.
fn path(ratio: f64, data: &Data) -> Run<'_> {
    let product = |j: usize| data.rows().zip(&data.y).map(|(row, y)| row[j] * y).sum::<f64>().abs();
    let largest =
        ((0..data.ncols()).map(product).fold(0.0, f64::max) / data.y.len() as f64 / ratio).log10();
    let model =
        ElasticNet::among(powers_of_ten(largest, largest - 3.0, 100), ratio).intercept(false);
    Box::new(move || {
        let objective = |fit: linreg::ElasticNetFit| {
            let penalty = fit
                .slopes()
                .iter()
                .map(|slope| ratio * slope.abs() + (1.0 - ratio) * slope * slope / 2.0);
            fit.rss() / (2.0 * fit.nobs()) + fit.penalty().lambda * penalty.sum::<f64>()
        };
        Some(vec![model.path(&data.view(), &data.y).ok()?.into_iter().map(objective).sum()])
    })
}

fn lasso_auto(data: &Data) -> Run<'_> {
    Box::new(|| {
        Lasso::auto()
            .folds(Folds::shuffled(5, 0))
            .fit(&data.view(), &data.y)
            .ok()
            .map(|_| Vec::new())
    })
}

fn through(basis: impl Basis, data: &Data) -> Run<'_> {
    let model = Ols::new().basis(basis);
    Box::new(move || Some(vec![model.fit(&data.view(), &data.y).ok()?.rss()]))
}

fn median(data: &Data) -> Run<'_> {
    Box::new(|| Some(vec![Minkowski::new(1.0).fit(&data.view(), &data.y).ok()?.total_loss()]))
}

/// The first column is the code of one of 1,000 levels.
fn with_levels(nrows: usize, ncols: usize) -> Data {
    let mut data = easy(nrows, ncols);
    data.x
        .iter_mut()
        .step_by(ncols)
        .for_each(|value| *value = (value.abs() * 1e9 % 1000.0).floor());
    data
}

fn categories(data: &Data) -> Run<'_> {
    through((1..data.ncols()).fold(Terms::new().categorical(0), Terms::linear), data)
}

pub(crate) const TASKS: &[Task] = &[
    Task::new("ridge among 50", Size::TALL, ridge_among).at(TALL, 30.0),
    Task::new("ridge among 50", &[Size::Wide], ridge_among).at(WIDE, 2.0),
    Task::new("ridge auto", Size::TALL, ridge_auto).at(TALL, 30.0),
    Task::new("ridge auto", &[Size::Wide], ridge_auto).at(WIDE, 2.0),
    Task::new("lasso path", Size::TALL, |data| path(1.0, data)).at(TALL, 4.0),
    Task::new("lasso path", &[Size::Wide], |data| path(1.0, data)).at(WIDE, 2.0),
    Task::new("elastic net path", Size::ALL, |data| path(0.5, data)),
    Task::new("lasso auto", Size::ALL, lasso_auto).at(TALL, 10.0),
    // At 100 columns, the peer's quadratic design alone would take 8 GB.
    Task::new("quadratic", Size::SMALL, |data| {
        through(Polynomial::new(2).with_interactions(), data)
    })
    .at(TALL.split_at(4).0, 10.0),
    Task::new("splines", Size::SMALL, |data| through(Spline::cubic(5).evenly(), data))
        .at(TALL, 10.0),
    Task::new("median", Size::SMALL, median).at(&[(100_000, 10)], 10.0),
    Task::new("1,000 levels", &[], categories).on(with_levels).at(&[(1_000_000, 6)], 2.0),
];
