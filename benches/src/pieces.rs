//! Robust errors, and data that arrive in pieces.

use linreg::{Covariance, Lms, MatrixView, Ols, SufficientStats, Window};
use linreg_tests::{Data, Synthetic};

use crate::task::{Run, Task};

const LONG: &[(usize, usize)] = &[(1_000_000, 5)];
const BROAD: &[(usize, usize)] = &[(1_000_000, 20)];

/// 10,000 groups, in no order.
fn keys(data: &Data) -> Vec<u64> {
    (0..data.y.len() as u64).map(|row| row * row % 1_000_003 % 10_000).collect()
}

fn errors(covariance: impl Fn() -> Covariance + 'static, data: &Data) -> Run<'_> {
    Box::new(move || {
        Some(vec![
            Ols::new().covariance(covariance()).fit(&data.view(), &data.y).ok()?.std_errors()[1],
        ])
    })
}

fn clustered(data: &Data) -> Run<'_> {
    let keys = keys(data);
    errors(move || Covariance::cluster(&keys), data)
}

fn rolling(window: Window, data: &Data) -> Run<'_> {
    Box::new(move || Ols::new().fit_rolling(&data.view(), &data.y, window).ok().map(|_| Vec::new()))
}

fn groups(data: &Data) -> Run<'_> {
    let keys = keys(data);
    Box::new(move || Ols::new().fit_groups(&data.view(), &data.y, &keys).ok().map(|_| Vec::new()))
}

fn epoch(data: &Data) -> Run<'_> {
    Box::new(|| Some(vec![Lms::new().epochs(1).fit(&data.view(), &data.y).ok()?.rss()]))
}

fn batches(data: &Data) -> Run<'_> {
    Box::new(|| {
        let mut stats = SufficientStats::new();
        for (x, y) in data.x.chunks(1000 * data.ncols()).zip(data.y.chunks(1000)) {
            stats.add(&MatrixView::row_major(x, y.len(), data.ncols()).ok()?, y).ok()?;
        }
        Some(vec![Ols::new().fit_stats(&stats).ok()?.rss()])
    })
}

fn at_once(data: &Data) -> Run<'_> {
    Box::new(|| Some(vec![Ols::new().fit(&data.view(), &data.y).ok()?.rss()]))
}

fn online(window: Window, data: &Data) -> Run<'_> {
    Box::new(move || {
        let mut online = Ols::new().online(data.ncols(), window).ok()?;
        for (row, &y) in data.rows().zip(&data.y) {
            std::hint::black_box(online.predict_row(row));
            online.push(row, y).ok()?;
        }
        Some(Vec::new())
    })
}

const BATCHES: Task = Task {
    rival: Some(at_once),
    ..Task::new(
        "batches of 1,000",
        "one fit",
        &[(1_000_000, 5), (1_000_000, 20)],
        1.0 / 1.5,
        batches,
    )
};

pub(crate) const TASKS: &[Task] = &[
    Task::new("HC3", "statsmodels", BROAD, 30.0, |data| errors(|| Covariance::Hc3, data)),
    Task::new("clustered", "statsmodels", BROAD, 30.0, clustered),
    Task::new("Newey-West", "statsmodels", BROAD, 30.0, |data| {
        errors(|| Covariance::newey_west(10), data)
    }),
    Task::new("window of 250", "polars-ols", LONG, 5.0, |data| rolling(Window::last(250), data)),
    Task::new("window of 100,000", "polars-ols", LONG, 5.0, |data| {
        rolling(Window::last(100_000), data)
    }),
    Task::new("expanding window", "polars-ols", LONG, 5.0, |data| {
        rolling(Window::expanding(), data)
    }),
    Task::new("online window", "polars-ols, in bulk", &[(100_000, 5)], 1.0, |data| {
        online(Window::last(250), data)
    }),
    Task::new("10,000 groups", "polars-ols", LONG, 5.0, groups),
    Task::new("Lms epoch", "SGDRegressor", &[(1_000_000, 5), (200_000, 100)], 3.0, epoch),
    BATCHES,
    Task {
        name: "batches of 1,000, typical data",
        data: |nrows, ncols| Synthetic::typical(nrows, ncols).generate(),
        ..BATCHES
    },
];
