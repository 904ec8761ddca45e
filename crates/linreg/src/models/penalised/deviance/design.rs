//! What the proximal Newton method needs from the rows, however they are held.

use linreg_core::{Matrix, Result};

use super::outcomes::Totals;

/// Coefficients, with the mean half deviance and its gradient there.
#[derive(Clone)]
pub(super) struct Evaluation {
    pub coefficients: Vec<f64>,
    pub totals: Totals,
    /// The columns whose gradient is known, in order. They include all with a nonzero coefficient.
    pub watched: Vec<usize>,
    pub gradient: Vec<f64>,
    /// Each row's slope, from which a design that watches only some columns can watch more.
    pub row_slopes: Vec<f64>,
    /// A bound on the size of each column's gradient, once such a design has needed it.
    pub bounds: Vec<f64>,
}

/// A matrix A such that AᵀA is the Hessian of the loss at some point, and its columns' lengths.
#[derive(Default)]
pub(super) struct HessianRoot {
    pub rows: Matrix,
    pub norms: Vec<f64>,
    /// The number of leading rows that come from the data, and not from a term's penalty.
    pub data_rows: usize,
}

/// The columns of one dataset and the outcomes of its rows. Column 0 is the ones, and the features
/// are in scaled units, and centred if the intercept is free.
pub(super) trait Design {
    /// The number of points that are worth evaluating together.
    fn batch(&self) -> usize;

    /// Evaluates each of the `points`, with its gradient on at least the `watched` columns.
    fn evaluate(&self, points: Vec<Vec<f64>>, watched: &[usize]) -> Result<Vec<Evaluation>>;

    /// Watches every column whose gradient may be near its entry of `l1`, or above it.
    fn watch(&self, _at: &mut Evaluation, _l1: &[f64]) {}

    /// Moves the root to the Hessian at `coefficients`, with the rows of `below` under it.
    fn linearise(&mut self, coefficients: &[f64], below: &Matrix) -> Result<()>;

    /// The root, in which at least the listed `columns` are valid.
    fn root(&mut self, columns: &[usize]) -> &HessianRoot;

    /// The cost of a new Hessian on so many `active` columns, in evaluations of one point.
    fn cost_of_hessian(&self, active: usize) -> f64;

    /// Each row's prediction, without any offset.
    fn sums(&self, coefficients: &[f64]) -> Result<Vec<f64>>;
}
