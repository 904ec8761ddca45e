//! The Bayesian tasks that are timed beside scikit-learn.

use std::hint::black_box;

use linreg::backend::Backend;
use linreg::kernel::SquaredExponential;
use linreg::{Bayesian, GaussianProcess, Noise, Prior};
use linreg_tests::Data;

use crate::task::{Run, Size, Task, easy, succeeds};
use crate::workload::TALL;
use crate::{Contender, Role, Workload};

/// The name of our Bayesian fit in tables.
pub fn bayesian_label(backend: &Backend) -> String {
    format!("{} Bayesian", backend.name())
}

/// `Bayesian::new().fit` on each backend in this build.
pub fn bayesian_fits(work: &Workload) -> Vec<Contender<'_>> {
    let on = |backend: Backend| {
        Contender::new(Role::Linreg, bayesian_label(&backend), move || {
            Some(
                Bayesian::new()
                    .backend(&backend)
                    .fit(&work.view(), &work.y)
                    .ok()?
                    .slopes()
                    .to_vec(),
            )
        })
    };
    linreg::backend::available().into_iter().map(on).collect()
}

fn curved(nrows: usize, ncols: usize) -> Data {
    let mut data = easy(nrows, ncols);
    data.y = data
        .rows()
        .zip(&data.y)
        .map(|(row, y)| row.iter().map(|x| x.sin()).sum::<f64>() + 0.3 * (1e3 * y).sin())
        .collect();
    data
}

fn fit(model: Bayesian, data: &Data) -> Run<'_> {
    succeeds(move || model.fit(&data.view(), &data.y))
}

fn predictive(data: &Data) -> Run<'_> {
    let posterior = Bayesian::new().fit(&data.view(), &data.y).ok();
    Box::new(move || {
        Some(vec![black_box(posterior.as_ref()?.predictive(&data.view()).ok()?)[0].scale()])
    })
}

fn process(is_tuned: bool, data: &Data) -> Run<'_> {
    let noise = if is_tuned { Noise::default() } else { Noise::precision(10.0) };
    let process = GaussianProcess::new(SquaredExponential::new(1.0, 2.0))
        .intercept(false)
        .tune(is_tuned)
        .noise(noise);
    Box::new(move || Some(vec![process.fit(&data.view(), &data.y).ok()?.log_evidence()]))
}

pub(crate) const TASKS: &[Task] = &[
    Task::new("evidence", Size::ALL, |data| fit(Bayesian::new(), data)).at(TALL, 25.0),
    Task::new("ARD", Size::TALL, |data| fit(Bayesian::new().prior(Prior::ard()), data))
        .at(TALL, 20.0),
    Task::new("predictive", Size::TALL, predictive).at(TALL, 4.0),
    Task::new("fixed process", &[Size::Tiny], |data| process(false, data))
        .on(curved)
        .at(&[(2_000, 3)], 2.0),
    Task::new("tuned process", &[Size::Tiny], |data| process(true, data))
        .on(curved)
        .at(&[(2_000, 3)], 2.0),
];
