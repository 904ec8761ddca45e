//! A weighted Gram matrix whose weights may be negative, as a loss's curvature may.

use linreg_core::{Matrix, Panel};

use super::gram::NARROW;
use crate::dense::Engine;
use crate::simd::{NarrowGram, Prefetcher, dispatch, packed};

/// The difference of two Gram matrices: of the rows with positive weights, and of the others.
pub(super) struct SignedGram<'a> {
    engine: &'a Engine,
    /// The positive and the negative part, each made on first use.
    parts: [Option<Part>; 2],
    weighted: Panel,
    roots: Vec<f64>,
}

enum Part {
    Narrow(NarrowGram),
    Wide(Matrix),
}

const SIGNS: [f64; 2] = [1.0, -1.0];

impl<'a> SignedGram<'a> {
    pub fn new(engine: &'a Engine, block_rows: usize, width: usize) -> Self {
        let weighted = Panel::zeros(block_rows, width);
        Self { engine, parts: [None, None], weighted, roots: vec![0.0; block_rows] }
    }

    pub fn add(&mut self, panel: &Panel, weights: &[f64]) {
        let Self { engine, parts, weighted, roots } = self;
        let width = panel.ncols();
        for (part, sign) in parts.iter_mut().zip(SIGNS) {
            let mut is_used = false;
            dispatch!(engine.isa, |_| for &weight in weights {
                is_used |= sign * weight > 0.0;
            });
            if !is_used {
                continue;
            }
            weighted.set_rows(panel.nrows());
            dispatch!(engine.isa, |_| {
                for (root, weight) in roots.iter_mut().zip(weights) {
                    *root = (sign * weight).max(0.0).sqrt();
                }
                for j in 0..width {
                    let cells = panel.column(j).iter().zip(&*roots);
                    for (out, (cell, root)) in weighted.column_mut(j).iter_mut().zip(cells) {
                        *out = cell * root;
                    }
                }
            });
            weighted.clear_padding();
            let empty = || match width {
                ..=NARROW => Part::Narrow(NarrowGram::new(engine.isa, width)),
                _ => Part::Wide(Matrix::zeros(width, width)),
            };
            match part.get_or_insert_with(empty) {
                Part::Narrow(gram) => gram.add(weighted, &mut Prefetcher::default()),
                Part::Wide(gram) => engine.backend.add_gram(weighted, gram),
            }
        }
    }

    /// Returns the whole symmetric sum so far, and resets it to zero.
    pub fn take(&mut self) -> Matrix {
        let width = self.weighted.ncols();
        let mut total = Matrix::zeros(width, width);
        for (part, sign) in self.parts.iter_mut().zip(SIGNS) {
            let sums = match part.take() {
                None => continue,
                Some(Part::Narrow(mut gram)) => gram.take(),
                Some(Part::Wide(gram)) => super::pack(&gram),
            };
            for j in 0..width {
                for (i, sum) in total.column_mut(j).iter_mut().enumerate() {
                    *sum += sign * sums[packed(i.min(j), i.max(j))].hi;
                }
            }
        }
        total
    }
}
