//! Sums the Gram matrix on the plain, whitened and extended routes.
//!
//! Sums stay in `f64` for a few blocks and are then carried into double-double, so their error
//! does not grow with the number of rows.

use std::ops::Range;

use linreg_core::{Matrix, ROUNDING_UNIT, ROW_MULTIPLE, Result};

use super::{CrossProducts, Rounding, Summation, pack};
use crate::dense::Engine;
use crate::num::{Dd, Tally};
use crate::parallel::Plan;
use crate::simd::{self, Block, EXTENDED_BLOCK_VECTORS, NarrowGram, Prefetcher, packed};
use crate::source::BlockReader;

/// Past this many columns, the backend is faster than this crate's Gram kernel.
pub(super) const NARROW: usize = 160;

const BLOCKS_PER_CARRY: usize = 16;

/// The roundings outside the chain of additions: shift, weight, lane sum and factorization.
const OTHER_ROUNDINGS: usize = 16;

const NARROW_BLOCK_VECTORS: usize = 32;
const BACKEND_BLOCK_ROWS: usize = 256;

/// The error of `f64` sums over many rows, in rounding units.
pub(super) fn typical_units(width: usize) -> f64 {
    let chain = if width <= NARROW { NARROW_BLOCK_VECTORS } else { BACKEND_BLOCK_ROWS };
    (chain + BLOCKS_PER_CARRY + OTHER_ROUNDINGS) as f64
}

#[derive(Clone, Copy, PartialEq)]
enum GramKernel {
    Narrow,
    Backend,
    Extended,
}

impl GramKernel {
    fn choose(summation: Summation<'_>, width: usize) -> Self {
        match summation {
            Summation::Extended => Self::Extended,
            Summation::Plain | Summation::Whitened(_) if width <= NARROW => Self::Narrow,
            _ => Self::Backend,
        }
    }

    fn block_rows(self, width: usize, lanes: usize) -> usize {
        /// How many `f64` fit in the L1 cache beside the sums and the incoming rows.
        const NEAR: usize = 3072;
        let vectors = match self {
            Self::Backend => return BACKEND_BLOCK_ROWS,
            Self::Extended => EXTENDED_BLOCK_VECTORS,
            Self::Narrow if (NEAR / 32..NEAR / 16).contains(&(width * lanes)) => {
                NARROW_BLOCK_VECTORS / 2
            }
            Self::Narrow => NARROW_BLOCK_VECTORS,
        };
        (vectors * lanes).next_multiple_of(ROW_MULTIPLE)
    }

    fn rounding(self, plan: &Plan, width: usize, lanes: usize) -> Rounding {
        let carried = plan.blocks_per_segment().min(BLOCKS_PER_CARRY) + OTHER_ROUNDINGS;
        let units = match self {
            Self::Narrow => (plan.block_rows.div_ceil(lanes) + carried) as f64,
            // With few entries, the long chains can all round the worst way at once.
            Self::Backend if width <= NARROW => (6 * plan.block_rows + carried) as f64,
            Self::Backend => (plan.block_rows + carried) as f64,
            Self::Extended => {
                Rounding::EXTENDED_UNITS * ROUNDING_UNIT
                    + (plan.segments() as f64).sqrt() * ROUNDING_UNIT
            }
        };
        Rounding { products: units * ROUNDING_UNIT, ..Rounding::default() }
    }
}

impl Rounding {
    /// The error of a double-double sum or factorization, in units of u².
    pub(super) const EXTENDED_UNITS: f64 = 64.0;
}

pub(crate) fn sum(
    source: &dyn BlockReader,
    summation: Summation<'_>,
    engine: &Engine,
) -> Result<(CrossProducts, Tally)> {
    let ((nrows, width), lanes) = (source.shape(), engine.isa.lanes());
    let kernel = GramKernel::choose(summation, width);
    let effort = match summation {
        Summation::Extended => 6,
        Summation::Whitened(_) => 2,
        _ => 1,
    };
    let least_rows = if kernel == GramKernel::Backend { 2048 } else { 512 / effort };
    let row_cycles = width + effort * width * width / (4 * lanes);
    let plan = Plan::new(nrows, kernel.block_rows(width, lanes), least_rows, row_cycles);

    let mut total = SegmentSums::default();
    plan.run(
        || Worker::new(source, kernel, &plan, engine),
        |worker, segment| worker.sum(source, summation, &plan, segment),
        |part| total.add(part, engine),
    )?;
    Ok((CrossProducts::new(width, total.sums, kernel.rounding(&plan, width, lanes)), total.tally))
}

#[derive(Default)]
struct SegmentSums {
    /// Empty until something is added.
    sums: Vec<Dd>,
    tally: Tally,
}

impl SegmentSums {
    fn add(&mut self, other: Self, engine: &Engine) {
        self.tally += other.tally;
        self.add_sums(other.sums, engine);
    }

    fn add_sums(&mut self, sums: Vec<Dd>, engine: &Engine) {
        if self.sums.is_empty() {
            self.sums = sums;
        } else {
            engine.isa.add_multiple(&mut self.sums, Dd::ONE, &sums);
        }
    }
}

enum Accumulator {
    Narrow(NarrowGram),
    Backend(Matrix),
    Extended,
}

/// One thread's buffers.
struct Worker<'a> {
    engine: &'a Engine,
    block: Block,
    running: Accumulator,
    prefetcher: Prefetcher,
}

impl<'a> Worker<'a> {
    fn new(source: &dyn BlockReader, kernel: GramKernel, plan: &Plan, engine: &'a Engine) -> Self {
        let width = source.shape().1;
        let running = match kernel {
            GramKernel::Narrow => Accumulator::Narrow(NarrowGram::new(engine.isa, width)),
            GramKernel::Backend => Accumulator::Backend(Matrix::zeros(width, width)),
            GramKernel::Extended => Accumulator::Extended,
        };
        let exact = kernel == GramKernel::Extended || source.needs_low_parts();
        Self {
            engine,
            block: Block::new(engine.isa, plan.block_rows, width, exact),
            running,
            prefetcher: Prefetcher::default(),
        }
    }

    fn sum(
        &mut self,
        source: &dyn BlockReader,
        summation: Summation<'_>,
        plan: &Plan,
        segment: Range<usize>,
    ) -> Result<SegmentSums> {
        let Self { engine, block, running, prefetcher } = self;
        let mut part = SegmentSums::default();
        for (count, rows) in (1..).zip(plan.blocks(segment.clone())) {
            let next = rows.end..segment.end.min(rows.end + plan.block_rows);
            part.tally += source.fill(rows, block)?;
            prefetcher.clear();
            source.prefetch(&next, prefetcher);
            let carry = next.is_empty() || count % BLOCKS_PER_CARRY == 0;
            match running {
                Accumulator::Narrow(gram) => {
                    if let Summation::Whitened(whitening) = summation {
                        whitening.strips.whiten(engine.isa, &mut block.high);
                    }
                    gram.add(&block.high, prefetcher);
                    if carry {
                        part.add_sums(gram.take(), engine);
                    }
                }
                Accumulator::Backend(gram) => {
                    if let Summation::Whitened(whitening) = summation {
                        engine.backend.divide_by_triangle(&mut block.high, &whitening.unit);
                    }
                    engine.backend.add_gram(&block.high, gram);
                    if carry {
                        part.add_sums(pack(gram), engine);
                        (0..gram.ncols()).for_each(|j| gram.column_mut(j)[..=j].fill(0.0));
                    }
                }
                Accumulator::Extended => {
                    part.sums.resize(packed(0, block.high.ncols()), Dd::ZERO);
                    simd::add_extended_gram(block, &mut part.sums, prefetcher);
                }
            }
        }
        Ok(part)
    }
}
