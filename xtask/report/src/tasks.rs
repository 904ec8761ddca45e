//! Every operation, beside its fastest peer.

use std::time::Duration;

use anyhow::{Result, ensure};
use linreg_benches::{Task, race};
use serde::Serialize;

use crate::peers::Peers;
use crate::section::{Section, against_target, milliseconds, row};
use crate::speed::ROUNDS;

/// A task that takes no more than this times one reading of its input is as fast as it can be.
const NEAR_THE_LIMIT: f64 = 1.3;

#[derive(Serialize)]
pub struct Timings {
    seed: u64,
    /// From the worst ratio, relative to its target, to the best.
    rows: Vec<Timing>,
}

#[derive(Serialize)]
struct Timing {
    task: &'static str,
    nrows: usize,
    ncols: usize,
    target: f64,
    seconds: Option<f64>,
    reading_seconds: Option<f64>,
    /// The fastest first.
    peers: Vec<Peer>,
}

#[derive(Serialize)]
struct Peer {
    name: String,
    seconds: f64,
    /// How much higher its objective is, as a share of ours.
    excess: Option<f64>,
}

impl Timing {
    fn margin(&self) -> f64 {
        let ratio = self.peers.first().zip(self.seconds).map(|(peer, ours)| peer.seconds / ours);
        ratio.map_or(f64::INFINITY, |ratio| ratio / self.target)
    }

    fn cells(&self) -> Vec<String> {
        let (peer, readings) = (
            self.peers.first(),
            self.seconds.zip(self.reading_seconds).map(|(ours, once)| ours / once),
        );
        let target =
            Some(self.target).filter(|_| readings.is_none_or(|readings| readings > NEAR_THE_LIMIT));
        let cells = [
            milliseconds(self.seconds),
            readings.map(|readings| format!("{readings:.1}")).unwrap_or_default(),
            peer.map_or("–".to_owned(), |peer| peer.name.clone()),
            against_target(
                peer.map(|peer| peer.seconds),
                self.seconds,
                target.map(|target| (100.0 * target).round() / 100.0),
            ),
            peer.and_then(|peer| peer.excess)
                .map(|excess| format!("{excess:.0e}"))
                .unwrap_or_default(),
        ];
        row(format!("{}, {}×{}", self.task, self.nrows, self.ncols), cells)
    }
}

/// Of the tasks whose name holds `text`.
pub fn measure(text: &str, seed: u64, quick: bool, peers: &mut Peers) -> Result<Timings> {
    /// A quick report leaves out shapes with more cells.
    const QUICK_CELLS: usize = 1_100_000;
    let budget = Duration::from_millis(if quick { 15 } else { 300 });
    let tasks: Vec<Task> = Task::all()
        .filter(|task| task.name.to_lowercase().contains(&text.to_lowercase()))
        .collect();
    ensure!(
        !tasks.is_empty(),
        "no task's name holds {text:?}; they are {:?}",
        Task::all().map(|task| task.name).collect::<Vec<_>>()
    );
    let mut rows = Vec::new();
    for task in tasks {
        eprintln!("Timing the task: {}", task.name);
        for (nrows, ncols, target) in
            task.shapes(seed).filter(|(nrows, ncols, _)| !quick || nrows * ncols <= QUICK_CELLS)
        {
            let data = (task.data)(nrows, ncols);
            let contenders = task.contenders(&data);
            let seconds = race(&contenders, ROUNDS, budget);
            let in_rust = contenders.iter().zip(&seconds).skip(2);
            let in_rust = in_rust.filter_map(|(peer, seconds)| {
                Some(Peer { name: peer.name.clone(), seconds: (*seconds)?, excess: None })
            });
            let objective = std::cell::LazyCell::new(|| (contenders[0].run)()?.first().copied());
            let in_python = peers.time(task.name, &data, budget)?.into_iter().filter_map(|peer| {
                let excess = peer
                    .coefficients?
                    .first()
                    .and_then(|theirs| Some(theirs / (*objective)? - 1.0));
                Some(Peer { name: peer.name, seconds: peer.seconds?, excess })
            });
            let mut peers: Vec<Peer> = in_rust.chain(in_python).collect();
            peers.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            rows.push(Timing {
                task: task.name,
                nrows,
                ncols,
                target,
                seconds: seconds[0],
                reading_seconds: seconds[1],
                peers,
            });
        }
    }
    rows.sort_by(|a, b| a.margin().total_cmp(&b.margin()));
    Ok(Timings { seed, rows })
}

impl Timings {
    pub fn section(&self) -> Section {
        let method = format!(
            "On the default backend, worst first, with shapes drawn from --seed {}. Peers in Rust take turns with ours, and with --peers, those in Python run just after. A task within {NEAR_THE_LIMIT} readings of its input has no target. The excess is how much higher the peer's objective, or its standard error, is, as a share of ours.",
            self.seed
        );
        Section::new("Every task").paragraphs([method]).table(
            ["", "ours, ms", "readings", "fastest peer", "ratio", "excess"],
            self.rows.iter().map(Timing::cells),
        )
    }
}
