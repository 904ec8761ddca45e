//! Robust errors, and data that arrive in pieces.

use linreg::{Covariance, Lms, MatrixView, Ols, SufficientStats, Window};
use linreg_tests::Data;

use crate::task::{Rivals, Run, Size, Task, typical};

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

const ONE_FIT: Rivals = &[("one fit", at_once)];

pub(crate) const TASKS: &[Task] = &[
    Task::new("HC3", Size::TALL, |data| errors(|| Covariance::Hc3, data)).at(BROAD, 30.0),
    Task::new("clustered", Size::TALL, clustered).at(BROAD, 30.0),
    Task::new("Newey-West", Size::TALL, |data| errors(|| Covariance::newey_west(10), data)),
    Task::new("window of 250", &[Size::Medium], |data| rolling(Window::last(250), data))
        .at(LONG, 5.0),
    Task::new("window of 100,000", &[], |data| rolling(Window::last(100_000), data)).at(LONG, 5.0),
    Task::new("expanding window", Size::SMALL, |data| rolling(Window::expanding(), data))
        .at(LONG, 5.0),
    Task::new("online window", &[], |data| online(Window::last(250), data))
        .at(&[(100_000, 5)], 1.0),
    Task::new("10,000 groups", &[Size::Large], groups).at(LONG, 5.0),
    Task::new("Lms epoch", Size::TALL, epoch).at(&[(1_000_000, 5), (200_000, 100)], 3.0),
    Task::new("batches of 1,000", &[Size::Large], batches).within(1.5, ONE_FIT),
    Task::new("batches of 1,000, typical data", &[Size::Large], batches)
        .on(typical)
        .within(1.5, ONE_FIT),
];
