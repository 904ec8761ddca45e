//! Times contenders in turn, so that the machine's noise falls on all alike.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// What a contender stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Role {
    /// A whole `linreg` fit.
    Linreg,
    /// XᵀX, Xᵀy and a Cholesky solve: no intercept, no checks and no standard errors.
    NormalEquations,
    /// The same, hand-parallelised: a share of the rows for each thread, and the shares added.
    SplitNormalEquations,
    /// One library QR solve of the whole matrix, likewise bare.
    Qr,
    /// Another regression library.
    Peer,
    /// Summing every number once.
    Read,
}

/// Something to time.
pub struct Contender<'a> {
    /// What it stands for.
    pub role: Role,
    /// Its name in tables.
    pub name: String,
    /// Runs it once. It returns the slopes, or `None` if it broke down.
    pub run: Box<dyn Fn() -> Option<Vec<f64>> + 'a>,
}

impl<'a> Contender<'a> {
    /// Boxes `run`.
    pub fn new(
        role: Role,
        name: impl Into<String>,
        run: impl Fn() -> Option<Vec<f64>> + 'a,
    ) -> Self {
        Self { role, name: name.into(), run: Box::new(run) }
    }

    fn time(&self, calls: usize) -> f64 {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(black_box((self.run)())));
        start.elapsed().as_secs_f64() / calls as f64
    }
}

/// The median seconds of each contender over up to `rounds` rounds, or `None` if it breaks down.
/// A contender sits out the remaining rounds once it has used its `budget`.
pub fn race(contenders: &[Contender<'_>], rounds: usize, budget: Duration) -> Vec<Option<f64>> {
    /// Quick calls are repeated for this many seconds, which the clock can resolve.
    const SAMPLE: f64 = 2e-3;
    let warm_up = |contender: &Contender<'_>| {
        let start = Instant::now();
        (contender.run)().map(|_| start.elapsed().as_secs_f64())
    };
    let first_times: Vec<Option<f64>> = contenders.iter().map(warm_up).collect();
    let mut samples = vec![Vec::new(); contenders.len()];
    for round in 1..=rounds {
        for ((contender, first), samples) in contenders.iter().zip(&first_times).zip(&mut samples) {
            if first.is_some_and(|first| first * round as f64 <= budget.as_secs_f64()) {
                let expected: f64 = samples.last().copied().or(*first).unwrap_or(SAMPLE);
                if expected < 5.0 * SAMPLE {
                    // So that no one pays for the cold cache that the one before left.
                    contender.time(1);
                }
                samples.push(contender.time((SAMPLE / expected).ceil() as usize));
            }
        }
    }
    let median = |(mut samples, first): (Vec<f64>, Option<f64>)| {
        samples.sort_by(f64::total_cmp);
        samples.get(samples.len().saturating_sub(1) / 2).copied().or(first)
    };
    samples.into_iter().zip(first_times).map(median).collect()
}
