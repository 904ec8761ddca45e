//! Functions of the input columns, evaluated a block at a time.

use std::any::{Any, TypeId};
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Error, Matrix, MatrixView, Result};

use super::compact::Sparse;
use super::training::Training;
use crate::simd::Block;

/// Turns the columns of `x` into those of the design matrix Φ, which is never built whole.
///
/// Only the first three methods are required.
pub trait Basis: Any + Debug + Send + Sync {
    /// The number of functions of `inputs` columns, saturating at `usize::MAX`. A basis that has
    /// yet to [`learn`](Self::learn) gives its smallest possible width.
    fn width(&self, inputs: usize) -> usize;

    /// The name of a function, given the name of each input column.
    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String;

    /// Writes `functions` at `rows` of `x` to [`Block::values_mut`], the first of them at 0.
    /// A function of a value that is not finite must not be finite.
    ///
    /// This is called from many threads.
    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    );

    /// Checks the basis's options. A basis that takes anything from the data, such as knots or
    /// levels, returns the learnt basis, which the fit keeps and uses in its place.
    ///
    /// # Errors
    ///
    /// If an option or the data are invalid.
    fn learn(&self, _data: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        Ok(None)
    }

    /// The columns that the basis reads, or `None` if it reads all of them as numbers. Other
    /// columns may hold anything, and new data with names may lack them.
    fn inputs(&self) -> Option<&[Input]> {
        None
    }

    /// The error that explains why a function is not finite at a complete row, if the basis knows.
    fn refusal(&self, _x: &MatrixView<'_>, _row: usize) -> Option<Error> {
        None
    }

    /// Whether the functions are the input columns themselves, and so carry their rounding.
    fn is_identity(&self) -> bool {
        false
    }

    /// The input column that each function copies, if the basis only selects columns.
    fn selection(&self) -> Option<&[usize]> {
        None
    }

    /// Whether a function is one of a dimensionless set on one scale, like B-splines. A tiny
    /// standard deviation then means it is far from the data, and is not scaled up to the rest.
    fn is_unitless(&self, _function: usize) -> bool {
        false
    }

    /// The functions and weights whose sum equals an input up to a constant, for an input that is
    /// not itself a function. The nested F test uses this.
    fn line(&self, _input: usize) -> Option<Vec<(usize, f64)>> {
        None
    }

    /// The magnitude that an input's largest value must reach for its functions not to underflow.
    fn least_magnitude(&self, _input: usize) -> f64 {
        0.0
    }

    /// Whether `other` is known to have the same functions. Summaries merge only if this holds or
    /// their bases are clones of one. By default it holds only for the same type with no fields.
    fn is_same_as(&self, other: &dyn Basis) -> bool {
        size_of_val(self) == 0 && (other as &dyn Any).type_id() == TypeId::of::<Self>()
    }

    /// The input columns of the term that a function belongs to, or none if the basis cannot say.
    /// A Wald test of those columns' names then covers every function of the term.
    fn term_inputs(&self, _function: usize) -> Vec<usize> {
        Vec::new()
    }

    /// The minimum and maximum of an input in the rows that the basis learnt from, if its functions
    /// suit only that range. A stream refuses values far beyond it.
    fn learnt_range(&self, _input: usize) -> Option<(f64, f64)> {
        None
    }

    /// The terms that have a penalty of their own, in the order of their functions. `Ridge` and an
    /// isotropic prior charge such a term λ·βᵀSβ for its raw coefficients β, in place of λ‖β‖².
    /// Other models fit its functions like any others.
    fn penalties(&self, _inputs: usize) -> Vec<TermPenalty> {
        Vec::new()
    }

    /// The penalties on the roughness of the splines, for a model that chooses its own strength.
    /// Each spline's line costs `line_share` of what a standardised slope does.
    #[doc(hidden)]
    fn roughness(&self, _line_share: f64) -> Vec<TermPenalty> {
        Vec::new()
    }

    /// Whether an input had too few distinct values for all the functions that were asked for.
    #[doc(hidden)]
    fn is_cut_down(&self, _input: usize) -> bool {
        false
    }

    /// Whether an input serves only as the label of a category, and never as a number.
    #[doc(hidden)]
    fn is_category(&self, _input: usize) -> bool {
        false
    }

    /// The input that a function equals wherever it is not zero, and whose rounding unit it has.
    #[doc(hidden)]
    fn copied_input(&self, function: usize) -> Option<usize> {
        self.selection()?.get(function).copied()
    }

    /// A basis whose one function is added to every prediction, with a coefficient of 1.
    #[doc(hidden)]
    fn offset(&self) -> Option<&dyn Basis> {
        None
    }

    /// A compact form, if nearly all functions are zero in each row.
    #[doc(hidden)]
    fn sparse(&self) -> Option<&Sparse> {
        None
    }
}

/// A [`Basis`], or one that was chosen at run time and is in a `Box` or an `Arc`.
pub trait IntoBasis {
    /// The basis, to share between a model and its fits.
    fn into_basis(self) -> Arc<dyn Basis>;
}

impl<B: Basis> IntoBasis for B {
    fn into_basis(self) -> Arc<dyn Basis> {
        Arc::new(self)
    }
}

impl IntoBasis for Arc<dyn Basis> {
    fn into_basis(self) -> Arc<dyn Basis> {
        self
    }
}

impl IntoBasis for Box<dyn Basis> {
    fn into_basis(self) -> Arc<dyn Basis> {
        self.into()
    }
}

/// A quadratic penalty βᵀSβ on the coefficients of consecutive functions of a [`Basis`].
#[derive(Clone, Debug, PartialEq)]
pub struct TermPenalty {
    /// The index of the first penalised function.
    pub first: usize,
    /// S, which must be symmetric and positive semidefinite. Ridge leaves its null space free, and
    /// a posterior gives that space a weak prior.
    pub matrix: Matrix,
}

/// A column that a [`Basis`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    /// The column's index in `x`.
    pub column: usize,
    /// Whether the column must hold text rather than numbers.
    pub is_text: bool,
}

/// A basis that copies some columns, with text as zero: enough to tell which rows are complete.
#[derive(Debug)]
pub(crate) struct Selection {
    pub inputs: Vec<Input>,
    /// The sorted indices of the columns that serve only as categories.
    pub categories: Vec<usize>,
}

impl Selection {
    /// The columns that a basis reads, unless that is all of them.
    pub fn of(basis: &dyn Basis) -> Option<Self> {
        let inputs = basis.inputs()?.to_vec();
        let columns = inputs.iter().map(|input| input.column);
        let mut categories: Vec<usize> = columns.filter(|&j| basis.is_category(j)).collect();
        categories.sort_unstable();
        Some(Self { inputs, categories })
    }
}

impl Basis for Selection {
    fn width(&self, _: usize) -> usize {
        self.inputs.len()
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        input_name(self.inputs[function].column)
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        for (index, input) in self.inputs[functions].iter().enumerate() {
            let values = out.copy_input(x, rows.clone(), input.column, index);
            if self.is_category(input.column) {
                let long =
                    values.iter_mut().zip(rows.clone()).filter(|(value, _)| value.is_infinite());
                long.for_each(|(value, row)| *value = x.label_at(row, input.column));
            }
        }
    }

    fn inputs(&self) -> Option<&[Input]> {
        Some(&self.inputs)
    }

    fn is_category(&self, input: usize) -> bool {
        self.categories.binary_search(&input).is_ok()
    }
}
