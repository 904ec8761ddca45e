//! SIMD kernels, chosen at run time. All of this crate's `unsafe` code is in here.
//!
//! A vector always holds neighbouring rows of one column, so a kernel is written once for any
//! number of lanes.

#![allow(unsafe_code)]

mod bands;
mod block;
mod columns;
mod extended;
mod gram;
mod isa;
mod lanes;
mod prefetch;
mod read;
pub(crate) mod thin;
mod tiling;
mod weights;
mod whiten;

pub use self::bands::BAND;
pub(crate) use self::bands::{Band, SplitSums};
pub use self::block::Block;
pub(crate) use self::columns::{
    Extent, add_multiple, add_multiple_extended, combine, dot_extended, extent, mark_non_finite,
    marked_rows, standardise, weigh, wipe_rows, write_finite,
};
pub(crate) use self::extended::{EXTENDED_BLOCK_VECTORS, add_extended_gram};
pub(crate) use self::gram::NarrowGram;
pub use self::isa::InstructionSet;
pub(crate) use self::isa::{Isa, dispatch, run_on};
pub(crate) use self::prefetch::Prefetcher;
pub use self::read::Affine;
pub(crate) use self::read::{ReadRequest, read};
pub(crate) use self::weights::{all_allowed, mark_refused, take_roots, tally};
pub(crate) use self::whiten::Strips;

/// The index of entry (i, j), i ≤ j, in an upper triangle that is packed column by column.
#[inline(always)]
pub(crate) fn packed(i: usize, j: usize) -> usize {
    j * (j + 1) / 2 + i
}
