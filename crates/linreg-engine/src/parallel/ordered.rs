//! Works on segments in parallel, and consumes their results in order.
//!
//! No thread waits for another, or holds the lock while it runs the caller's code. That code may
//! call rayon, which can start a second worker on top of the first one's stack. A worker that gets
//! too far ahead of the consumer therefore ends, and is replaced when there is room again.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use linreg_core::{Error, Result};
use rayon::Scope;

use super::probe::Probe;

/// How many segments per thread may be claimed but not yet consumed. This bounds the memory.
const LEAD: usize = 3;

struct Queue<'a, Part> {
    claimed: usize,
    consumed: usize,
    /// Parts that are finished but not yet consumed.
    waiting: BTreeMap<usize, Result<Part>>,
    /// `None` while a worker is consuming.
    consume: Option<&'a mut (dyn FnMut(Part) + Send)>,
    error: Option<Error>,
}

struct Team<'a, Scratch, Part> {
    queue: Mutex<Queue<'a, Part>>,
    /// The number of workers that are running or queued. It changes only under the lock.
    workers: AtomicUsize,
    threads: usize,
    segments: usize,
    probe: &'a Probe,
    start: &'a (dyn Fn() -> Scratch + Sync),
    work: &'a (dyn Fn(&mut Scratch, usize) -> Result<Part> + Sync),
}

impl<'a, Scratch, Part: Send> Team<'a, Scratch, Part> {
    fn lock(&self) -> MutexGuard<'_, Queue<'a, Part>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve<'s>(&'s self, scope: &Scope<'s>) {
        let mut scratch = None;
        while let Some(index) = self.claim(scope) {
            let part = (self.work)(scratch.get_or_insert_with(self.start), index);
            self.deliver(index, part, scope);
        }
    }

    /// The number of segments that may be claimed now.
    fn open(&self, queue: &Queue<'a, Part>) -> usize {
        match queue.error {
            Some(_) => 0,
            None => self.segments.min(queue.consumed + LEAD * self.threads) - queue.claimed,
        }
    }

    /// The next segment, or `None` if this worker is to end.
    fn claim<'s>(&'s self, scope: &Scope<'s>) -> Option<usize> {
        let mut queue = self.lock();
        if self.open(&queue) == 0 {
            self.workers.fetch_sub(1, Ordering::Relaxed);
            return None;
        }
        let index = queue.claimed;
        queue.claimed += 1;
        self.unlock_and_recruit(queue, scope);
        Some(index)
    }

    fn unlock_and_recruit<'s>(&'s self, queue: MutexGuard<'_, Queue<'a, Part>>, scope: &Scope<'s>) {
        let vacancies = self.threads - self.workers.load(Ordering::Relaxed);
        let recruits = if self.probe.has_started() { vacancies.min(self.open(&queue)) } else { 0 };
        self.workers.fetch_add(recruits, Ordering::Relaxed);
        drop(queue);
        for _ in 0..recruits {
            scope.spawn(|scope| self.serve(scope));
        }
    }

    /// Queues a finished part, and consumes all that are due unless another worker is doing so.
    fn deliver<'s>(&'s self, index: usize, part: Result<Part>, scope: &Scope<'s>) {
        let mut queue = self.lock();
        queue.waiting.insert(index, part);
        let Some(consume) = queue.consume.take() else { return };
        loop {
            let due = queue.consumed;
            match queue.waiting.remove(&due) {
                Some(Ok(part)) => {
                    self.unlock_and_recruit(queue, scope);
                    consume(part);
                    queue = self.lock();
                    queue.consumed += 1;
                }
                Some(Err(error)) => queue.error = Some(error),
                None => break,
            }
        }
        queue.consume = Some(consume);
    }

    /// Spins briefly while the helpers finish, because waking from sleep takes longer than the last
    /// segment of a small job.
    fn linger(&self) {
        const PATIENCE: Duration = Duration::from_micros(60);
        let start = Instant::now();
        while self.workers.load(Ordering::Relaxed) > 0 && start.elapsed() < PATIENCE {
            std::hint::spin_loop();
        }
        // The last helper is still on its way out of the scope.
        (0..8).for_each(|_| std::hint::spin_loop());
    }
}

/// Runs all segments. The caller starts at once, and helpers join once `probe` has started.
pub(super) fn run<Scratch, Part: Send>(
    segments: usize,
    probe: &Probe,
    start: &(dyn Fn() -> Scratch + Sync),
    work: &(dyn Fn(&mut Scratch, usize) -> Result<Part> + Sync),
    consume: &mut (dyn FnMut(Part) + Send),
) -> Result<()> {
    let waiting = BTreeMap::new();
    let queue = Queue { claimed: 0, consumed: 0, waiting, consume: Some(consume), error: None };
    let team = Team {
        queue: Mutex::new(queue),
        workers: AtomicUsize::new(1),
        threads: rayon::current_num_threads().min(segments),
        segments,
        probe,
        start,
        work,
    };
    rayon::in_place_scope(|scope| {
        team.serve(scope);
        // A thread of the pool has other work to go on with, and its helpers may have too.
        if rayon::current_thread_index().is_none() {
            team.linger();
        }
    });
    team.lock().error.take().map_or(Ok(()), Err)
}
