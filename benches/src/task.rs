//! Jobs that are timed beside their peers.

use linreg_tests::{Data, Synthetic};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::baselines::read;
use crate::{Contender, Role};

/// Does a task once. If it has an objective, that is the one number returned.
pub(crate) type Run<'a> = Box<dyn Fn() -> Option<Vec<f64>> + 'a>;

pub(crate) type Prepare = for<'a> fn(&'a Data) -> Run<'a>;

/// Peers in Rust, by name.
pub(crate) type Rivals = &'static [(&'static str, Prepare)];

/// A range of shapes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Size {
    Tiny,
    Medium,
    /// Past the cache.
    Large,
    /// With more columns than rows.
    Wide,
}

impl Size {
    pub const SMALL: &[Self] = &[Self::Tiny, Self::Medium];
    pub const TALL: &[Self] = &[Self::Tiny, Self::Medium, Self::Large];
    pub const ALL: &[Self] = &[Self::Tiny, Self::Medium, Self::Large, Self::Wide];

    fn draw(self, seed: u64) -> (usize, usize) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.wrapping_mul(4) + self as u64);
        let mut within = |range| rng.random_range::<usize, std::ops::Range<usize>>(range);
        match self {
            Self::Tiny => (within(60..250), within(2..7)),
            Self::Medium => (within(5_000..25_000), within(8..40)),
            Self::Large => {
                let ncols = within(5..30);
                (within(12_000_000..18_000_000) / ncols, ncols)
            }
            Self::Wide => (within(150..400), within(2_000..6_000)),
        }
    }
}

/// One task, with the speed that is aimed for.
#[derive(Clone, Copy)]
pub struct Task {
    /// Its name, here and in `tasks.py`, which has its peers in Python.
    pub name: &'static str,
    /// Makes data of a shape.
    pub data: fn(usize, usize) -> Data,
    /// Its own shapes, and how many times faster than its fastest peer it aims to be at those.
    fixed: (&'static [(usize, usize)], f64),
    /// The same for shapes that are drawn afresh.
    drawn: (&'static [Size], f64),
    prepare: Prepare,
    rivals: [Rivals; 2],
}

impl Task {
    /// On easy data, aiming at twice the speed of its fastest peer.
    pub(crate) const fn new(name: &'static str, sizes: &'static [Size], prepare: Prepare) -> Self {
        Self { name, data: easy, fixed: (&[], 0.0), drawn: (sizes, 2.0), prepare, rivals: [&[]; 2] }
    }

    /// Also at these shapes, with a target of their own.
    pub(crate) const fn at(self, shapes: &'static [(usize, usize)], target: f64) -> Self {
        Self { fixed: (shapes, target), ..self }
    }

    pub(crate) const fn on(self, data: fn(usize, usize) -> Data) -> Self {
        Self { data, ..self }
    }

    /// With more peers. It can be called twice.
    pub(crate) const fn beside(self, rivals: Rivals) -> Self {
        Self { rivals: [self.rivals[1], rivals], ..self }
    }

    /// Aiming to take at most `factor` times as long as another way of calling this library.
    pub(crate) const fn within(self, factor: f64, rivals: Rivals) -> Self {
        Self {
            fixed: (self.fixed.0, 1.0 / factor),
            drawn: (self.drawn.0, 1.0 / factor),
            ..self.beside(rivals)
        }
    }

    /// Every task.
    pub fn all() -> impl Iterator<Item = Self> {
        use crate::{bayesian, choosing, inputs, models, pieces};
        [models::TASKS, inputs::TASKS, bayesian::TASKS, choosing::TASKS, pieces::TASKS]
            .into_iter()
            .flatten()
            .copied()
    }

    /// The rows, the columns and the target of each of its shapes.
    pub fn shapes(&self, seed: u64) -> impl Iterator<Item = (usize, usize, f64)> {
        let drawn = self.drawn.0.iter().map(move |size| (size.draw(seed), self.drawn.1));
        let fixed = self.fixed.0.iter().map(|&shape| (shape, self.fixed.1));
        drawn.chain(fixed).map(|((nrows, ncols), target)| (nrows, ncols, target))
    }

    /// Ours on the default backend, reading the data once, and then each peer in Rust.
    pub fn contenders<'a>(&self, data: &'a Data) -> Vec<Contender<'a>> {
        let rivals = self.rivals.into_iter().flatten();
        let own = [
            Contender::new(Role::Linreg, self.name, (self.prepare)(data)),
            Contender::new(Role::Read, "reading once", || {
                Some(vec![read(&data.x) + read(&data.y)])
            }),
        ];
        own.into_iter()
            .chain(rivals.map(|(name, rival)| Contender::new(Role::Peer, *name, rival(data))))
            .collect()
    }
}

pub(crate) fn easy(nrows: usize, ncols: usize) -> Data {
    Synthetic::easy(nrows, ncols).generate()
}

pub(crate) fn typical(nrows: usize, ncols: usize) -> Data {
    Synthetic::typical(nrows, ncols).generate()
}

/// For a call that has no objective.
pub(crate) fn succeeds<'a, T, E>(call: impl Fn() -> Result<T, E> + 'a) -> Run<'a> {
    Box::new(move || std::hint::black_box(call()).ok().map(|_| Vec::new()))
}
