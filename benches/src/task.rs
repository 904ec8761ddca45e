//! Jobs that are timed beside a Python peer.

use linreg_tests::{Data, Synthetic};

use crate::{Contender, Role};

/// Does a task once. If it has an objective, that is the one number returned.
pub(crate) type Run<'a> = Box<dyn Fn() -> Option<Vec<f64>> + 'a>;

/// One task, with the speed that is aimed for.
#[derive(Clone, Copy)]
pub struct Task {
    /// Its name, here and in `peers.py`.
    pub name: &'static str,
    /// What it is timed against.
    pub peer: &'static str,
    /// Rows and columns.
    pub shapes: &'static [(usize, usize)],
    /// How many times faster than the peer it aims to be.
    pub target: f64,
    /// Makes data of a shape.
    pub data: fn(usize, usize) -> Data,
    pub(crate) prepare: for<'a> fn(&'a Data) -> Run<'a>,
}

impl Task {
    /// Every task.
    pub fn all() -> impl Iterator<Item = Self> {
        [crate::bayesian::TASKS, crate::choosing::TASKS].into_iter().flatten().copied()
    }

    /// Does the task on the default backend.
    pub fn contender<'a>(&self, data: &'a Data) -> Contender<'a> {
        Contender::new(Role::Linreg, self.name, (self.prepare)(data))
    }
}

pub(crate) fn easy(nrows: usize, ncols: usize) -> Data {
    Synthetic::easy(nrows, ncols).generate()
}
