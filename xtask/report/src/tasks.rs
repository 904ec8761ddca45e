//! Tasks beyond a plain fit, each beside its Python peer.

use std::time::Duration;

use anyhow::{Result, ensure};
use linreg_benches::{Task, race};
use serde::Serialize;

use crate::peers::Peers;
use crate::section::{Section, against_target, milliseconds, row};
use crate::speed::ROUNDS;

#[derive(Serialize)]
pub struct Timing {
    task: &'static str,
    peer: &'static str,
    nrows: usize,
    ncols: usize,
    target: f64,
    seconds: Option<f64>,
    peer_seconds: Option<f64>,
    /// How much higher the peer's objective is, as a share of ours.
    peer_excess: Option<f64>,
}

/// Of the tasks whose name holds `text`.
pub fn measure(text: &str, quick: bool, peers: &mut Peers) -> Result<Vec<Timing>> {
    /// A quick report leaves out shapes with more cells.
    const QUICK_CELLS: usize = 1_100_000;
    let budget = Duration::from_millis(if quick { 150 } else { 1_000 });
    let tasks: Vec<Task> = Task::all()
        .filter(|task| task.name.to_lowercase().contains(&text.to_lowercase()))
        .collect();
    ensure!(
        !tasks.is_empty(),
        "no task's name holds {text:?}; they are {:?}",
        Task::all().map(|task| task.name).collect::<Vec<_>>()
    );
    let mut timings = Vec::new();
    for task in tasks {
        eprintln!("Timing the task: {}", task.name);
        for &(nrows, ncols) in
            task.shapes.iter().filter(|(nrows, ncols)| !quick || nrows * ncols <= QUICK_CELLS)
        {
            let data = (task.data)(nrows, ncols);
            let ours = task.contenders(&data);
            let seconds = race(&ours, ROUNDS, budget);
            let peer = if ours.len() == 1 { peers.time(task.name, &data, budget)? } else { None };
            let objective = peer.as_ref().and_then(|peer| peer.coefficients.as_ref()?.first());
            timings.push(Timing {
                task: task.name,
                peer: task.peer,
                nrows,
                ncols,
                target: task.target,
                seconds: seconds[0],
                peer_excess: objective
                    .and_then(|theirs| Some(theirs / (ours[0].run)()?.first()? - 1.0)),
                peer_seconds: seconds.get(1).copied().unwrap_or(peer.and_then(|peer| peer.seconds)),
            });
        }
    }
    Ok(timings)
}

pub fn section(timings: &[Timing]) -> Section {
    let rows = timings.iter().map(|timing| {
        let cells = [
            milliseconds(timing.seconds),
            timing.peer.to_owned(),
            timing.peer_seconds.map_or("–".to_owned(), |seconds| milliseconds(Some(seconds))),
            against_target(timing.peer_seconds, timing.seconds, Some(timing.target)),
            timing.peer_excess.map(|excess| format!("{excess:.0e}")).unwrap_or_default(),
        ];
        row(format!("{}, {}×{}", timing.task, timing.nrows, timing.ncols), cells)
    });
    Section::new("Other tasks")
        .paragraphs(["On the default backend. With --peers, each peer runs just after ours. The excess is how much higher its objective, or its standard error, is, as a share of ours."])
        .table(["", "ours, ms", "peer", "ms", "ratio", "excess"], rows)
}
