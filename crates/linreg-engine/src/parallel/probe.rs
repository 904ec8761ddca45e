//! Finds out whether the thread pool has a free thread.
//!
//! A scope waits for every task that it spawned, even one that never began. So a caller from
//! outside the pool lends work only after an empty task has got through the pool's queue.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// An empty task that tests the pool. It borrows nothing, so it need not be waited for. A thread of
/// the pool needs no probe, because it takes back the tasks that no other thread has begun.
pub(super) struct Probe(Option<Arc<AtomicBool>>);

impl Probe {
    /// Spawns a probe and waits for it to start, for at most a small share of the `cycles` that the
    /// caller would otherwise spend alone on its first piece of work.
    pub fn send(cycles: usize) -> Self {
        const LONGEST_WAIT: Duration = Duration::from_millis(10);
        const CYCLES_PER_NANOSECOND_OF_WAITING: usize = 16;
        thread_local!(static LATEST: Cell<Option<Arc<AtomicBool>>> = const { Cell::new(None) });
        if rayon::current_thread_index().is_some() {
            return Self(None);
        }
        // An earlier probe that is still queued already shows that the pool is busy.
        let queued = LATEST.take().filter(|started| !started.load(Ordering::Relaxed));
        let started = queued.unwrap_or_else(|| {
            let patience = Duration::from_nanos((cycles / CYCLES_PER_NANOSECOND_OF_WAITING) as u64);
            spawn_and_wait(patience.min(LONGEST_WAIT))
        });
        LATEST.set(Some(Arc::clone(&started)));
        Self(Some(started))
    }

    pub fn has_started(&self) -> bool {
        self.0.as_ref().is_none_or(|started| started.load(Ordering::Relaxed))
    }
}

fn spawn_and_wait(patience: Duration) -> Arc<AtomicBool> {
    /// How long to spin before yielding: an awake thread answers sooner than a system call.
    const SPINNING: Duration = Duration::from_micros(5);
    let started = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&started);
    rayon::spawn(move || flag.store(true, Ordering::Relaxed));
    let sent = Instant::now();
    while !started.load(Ordering::Relaxed) && sent.elapsed() < patience {
        if sent.elapsed() < SPINNING { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
    started
}
