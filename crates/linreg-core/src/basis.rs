//! Functions of the input columns, evaluated a block at a time.

use std::any::Any;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use crate::{Block, Error, MatrixView, Result, Sparse, Training};

/// Turns the columns of `x` into the columns of the design Φ, which is never built whole.
///
/// Only the first three methods are required.
pub trait Basis: Any + Debug + Send + Sync {
    /// The number of functions of `inputs` columns, saturating at `usize::MAX`. A basis that has
    /// yet to [`learn`](Self::learn) gives the least that it can be.
    fn width(&self, inputs: usize) -> usize;

    /// The name of a function, given the name of each input column.
    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String;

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

    /// Checks the basis's options, and returns the basis to use in its place if it learns from
    /// the data. The fit keeps that one.
    ///
    /// # Errors
    ///
    /// If an option is bad, or the data are.
    fn learn(&self, _data: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        Ok(None)
    }

    /// The columns that it reads, unless that is all of them, as numbers. Others may hold
    /// anything, and new data with names may lack them.
    fn inputs(&self) -> Option<&[Input]> {
        None
    }

    /// Why a function is not finite at this complete row, if the basis can say.
    fn refusal(&self, _x: &MatrixView<'_>, _row: usize) -> Option<Error> {
        None
    }

    /// Whether the functions are the input columns themselves, and so carry their rounding.
    fn is_identity(&self) -> bool {
        false
    }

    /// The input column that each function is, if every function is just one.
    fn selection(&self) -> Option<&[usize]> {
        None
    }

    /// Whether a function is one of a set of pure numbers of one size, so that a tiny spread
    /// means only that it is far from the data, and must not be standardised up to the rest.
    fn is_unitless(&self, _function: usize) -> bool {
        false
    }

    /// The functions, and their weights, whose sum is an input itself but for a constant, though it
    /// is not one of them. A nested F test asks.
    fn line(&self, _input: usize) -> Option<Vec<(usize, f64)>> {
        None
    }

    /// The least magnitude that some value of an input must reach for its functions not to
    /// underflow.
    fn least_magnitude(&self, _input: usize) -> f64 {
        0.0
    }

    /// A compact form, if nearly all functions are zero in each row.
    #[doc(hidden)]
    fn sparse(&self) -> Option<&Sparse> {
        None
    }
}

/// A column that a [`Basis`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    /// Its index in `x`.
    pub column: usize,
    /// Whether it must hold text rather than numbers.
    pub is_text: bool,
}

/// Some columns as they are, with text as zero: enough to tell which rows are complete.
#[derive(Debug)]
pub(crate) struct Selection(pub Vec<Input>);

impl Basis for Selection {
    fn width(&self, _: usize) -> usize {
        self.0.len()
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        input_name(self.0[function].column)
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        for (index, input) in self.0[functions].iter().enumerate() {
            out.copy_input(x, rows.clone(), input.column, index);
        }
    }

    fn inputs(&self) -> Option<&[Input]> {
        Some(&self.0)
    }
}
