//! Functions of the input columns, evaluated a block at a time.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use crate::{Block, MatrixView, Result};

/// Turns the columns of `x` into the columns of the design Φ, which is never built whole.
pub trait Basis: Debug + Send + Sync + 'static {
    /// The number of functions of `inputs` columns, saturating at `usize::MAX`.
    fn width(&self, inputs: usize) -> usize;

    /// The name of a function, given the name of each input column.
    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String;

    /// Whether the functions are the input columns themselves, and so carry their rounding.
    fn is_identity(&self) -> bool {
        false
    }

    /// Whether all functions are pure numbers of one size, so that one with a tiny spread is
    /// merely far from the data, and must not be standardised up to the rest.
    fn is_unitless(&self) -> bool {
        false
    }

    /// Checks the basis's options, and returns the basis to use in its place if it learns from
    /// the data. `ranges` gives the least and the most of each input column.
    fn learn(
        &self,
        _ranges: &dyn Fn() -> Result<Vec<(f64, f64)>>,
    ) -> Result<Option<Arc<dyn Basis>>> {
        Ok(None)
    }

    /// The least magnitude that some value of a column must reach for its functions not to
    /// underflow.
    fn least_magnitude(&self) -> f64 {
        0.0
    }

    /// Writes `functions` at `rows` of `x` to [`Block::values_mut`], the first of them at 0.
    /// A function of a value that is not finite must not be finite.
    ///
    /// This is called from many threads, and must not itself wait on rayon.
    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    );
}
