//! Jobs that are timed beside a peer, which is mostly in Python.

use linreg_tests::{Data, Synthetic};

use crate::{Contender, Role};

/// Does a task once. If it has an objective, that is the one number returned.
pub(crate) type Run<'a> = Box<dyn Fn() -> Option<Vec<f64>> + 'a>;

/// One task, with the speed that is aimed for.
#[derive(Clone, Copy)]
pub struct Task {
    /// Its name, here and in `tasks.py`.
    pub name: &'static str,
    /// What it is timed against.
    pub peer: &'static str,
    /// Rows and columns.
    pub shapes: &'static [(usize, usize)],
    /// How many times faster than the peer it aims to be.
    pub target: f64,
    /// Makes data of a shape.
    pub data: fn(usize, usize) -> Data,
    pub(crate) prepare: Prepare,
    /// The peer, if it is in Rust.
    pub(crate) rival: Option<Prepare>,
}

type Prepare = for<'a> fn(&'a Data) -> Run<'a>;

impl Task {
    /// On easy data.
    pub(crate) const fn new(
        name: &'static str,
        peer: &'static str,
        shapes: &'static [(usize, usize)],
        target: f64,
        prepare: Prepare,
    ) -> Self {
        Self { name, peer, shapes, target, data: easy, prepare, rival: None }
    }

    /// Every task.
    pub fn all() -> impl Iterator<Item = Self> {
        [crate::bayesian::TASKS, crate::choosing::TASKS, crate::pieces::TASKS]
            .into_iter()
            .flatten()
            .copied()
    }

    /// Ours on the default backend, and then the peer if it is in Rust.
    pub fn contenders<'a>(&self, data: &'a Data) -> Vec<Contender<'a>> {
        let rival = self.rival.map(|rival| Contender::new(Role::Peer, self.peer, rival(data)));
        [Contender::new(Role::Linreg, self.name, (self.prepare)(data))]
            .into_iter()
            .chain(rival)
            .collect()
    }
}

pub(crate) fn easy(nrows: usize, ncols: usize) -> Data {
    Synthetic::easy(nrows, ncols).generate()
}
