//! The Bayesian tasks, beside scikit-learn.

use std::time::Duration;

use anyhow::Result;
use linreg_benches::{BAYESIAN_TASKS, race};
use serde::Serialize;

use crate::peers::Peers;
use crate::section::{Section, against_target, milliseconds, row};
use crate::speed::ROUNDS;

#[derive(Serialize)]
pub struct Timing {
    task: &'static str,
    nrows: usize,
    ncols: usize,
    target: f64,
    seconds: Option<f64>,
    peer_seconds: Option<f64>,
}

pub fn measure(quick: bool, peers: &mut Peers) -> Result<Vec<Timing>> {
    let budget = Duration::from_millis(if quick { 150 } else { 1_000 });
    let mut timings = Vec::new();
    for task in BAYESIAN_TASKS {
        eprintln!("Timing the Bayesian task: {}", task.name);
        for &(nrows, ncols) in &task.shapes[..if quick { 1 } else { task.shapes.len() }] {
            let data = (task.data)(nrows, ncols);
            let seconds = race(&[task.contender(&data)], ROUNDS, budget)[0];
            timings.push(Timing {
                task: task.name,
                nrows,
                ncols,
                target: task.target,
                seconds,
                peer_seconds: peers.time(task.name, &data, budget)?,
            });
        }
    }
    Ok(timings)
}

pub fn section(timings: &[Timing]) -> Section {
    let rows = timings.iter().map(|timing| {
        let peer =
            timing.peer_seconds.map_or("–".to_owned(), |seconds| milliseconds(Some(seconds)));
        let cells = [
            milliseconds(timing.seconds),
            peer,
            against_target(timing.peer_seconds, timing.seconds, Some(timing.target)),
        ];
        row(format!("{}, {}×{}", timing.task, timing.nrows, timing.ncols), cells)
    });
    Section::new("Bayesian tasks")
        .paragraphs(["On the default backend. With --peers: BayesianRidge, ARDRegression, predict(return_std=True) and GaussianProcessRegressor."])
        .table(["", "ours, ms", "scikit-learn, ms", "ratio"], rows)
}
