//! Robust (sandwich) covariances: HC0 to HC3, clustered and Newey–West.
//!
//! In whitened coordinates the bread of the sandwich is the identity, so only the meat is summed,
//! and its rounding is not magnified by the conditioning of the design matrix.

mod clusters;
mod lags;
mod sums;

use std::borrow::Cow;

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result, Route, dot, norm};
use linreg_engine::dense::Engine;
use linreg_engine::num::Tally;
use linreg_engine::solve::{Factorization, Problem, Solution, Summary};
use linreg_engine::source::RowSource;

use self::sums::MeatPass;
use super::covariance::Covariance;

#[derive(Clone, Debug, Default)]
pub(crate) struct Sandwich {
    /// The estimator's name as it is printed, such as "HC3".
    pub kind: String,
    /// The covariance of the whitened coefficients, along the `axes` if there are any.
    pub meat: Matrix,
    /// The meat's eigenvectors, if the noise is far smaller in some directions. The meat is then
    /// summed along them, so that large variances do not round small ones away.
    pub axes: Option<Matrix>,
    /// The variance below which a unit-length combination is only rounding. Zero unless clustered.
    pub floor: f64,
    pub df: f64,
    /// Rows of leverage 1, whose noise cannot be estimated, with their whitened coordinates.
    pub lone_rows: Vec<(usize, Vec<f64>)>,
}

impl Sandwich {
    /// The robust covariance of one target's fit. If accuracy requires, `solution` is replaced by
    /// one from double-double sums. `tally` counts the rows of the source's dataset.
    pub fn of(
        problem: Problem<'_>,
        source: &dyn RowSource,
        tally: Tally,
        solution: &mut Solution,
        kind: &Covariance,
    ) -> Result<Self> {
        let engine = problem.engine;
        let (sandwich, needs_care) =
            MeatPass::new(source, tally, engine, solution, None).sandwich(kind)?;
        let axes = sandwich.needed_axes(&solution.factorization, engine);
        let is_extended = solution.factorization.sample.route == Route::Extended;
        if axes.is_none() && (!needs_care || is_extended) {
            return Ok(sandwich);
        }
        if !is_extended {
            *solution = Summary::extended(source, engine)?.solve(problem, Some(source))?;
            return Self::of(problem, source, tally, solution, kind);
        }
        Ok(MeatPass::new(source, tally, engine, solution, axes).sandwich(kind)?.0)
    }

    /// The eigenvectors of the meat, if some coefficient's variance cancels in it.
    fn needed_axes(&self, factorization: &Factorization, engine: &Engine) -> Option<Matrix> {
        const CANCELLATION: f64 = 1e-5;
        let least = CANCELLATION * self.size() / self.meat.ncols() as f64;
        let combinations = (least > 0.0).then(|| factorization.coefficient_combinations())?;
        let (_, variances) = self.variances(&combinations, engine);
        let cancels =
            |(column, variance): (&[f64], f64)| variance.abs() < least * dot(column, column);
        let is_needed = combinations.columns().zip(variances).any(cancels);
        Some(is_needed.then(|| engine.backend.svd(&self.meat))??.v)
    }

    /// The covariance of a likelihood with no dispersion, whose tests are normal unless clustered.
    pub fn with_known_dispersion(self) -> Self {
        Self { df: if self.is_clustered() { self.df } else { f64::INFINITY }, ..self }
    }

    pub fn is_clustered(&self) -> bool {
        self.floor > 0.0
    }

    fn size(&self) -> f64 {
        (0..self.meat.ncols()).map(|k| self.meat[(k, k)].abs()).sum()
    }

    /// Rotates whitened `combinations`, a column each, into the coordinates of the meat.
    fn in_meat_coordinates<'a>(
        &self,
        combinations: &'a Matrix,
        engine: &Engine,
    ) -> Cow<'a, Matrix> {
        self.axes.as_ref().map_or(Cow::Borrowed(combinations), |axes| {
            Cow::Owned(engine.backend.product(Transposed(axes), Plain(combinations)))
        })
    }

    /// The meat times `turned`, and the variance of each column of `turned`, or NaN if undefined.
    fn variances(&self, turned: &Matrix, engine: &Engine) -> (Matrix, Vec<f64>) {
        let spread = engine.backend.product(Plain(&self.meat), Plain(turned));
        let rounding = 1e-14 * self.size();
        let variance = |(column, spread): (&[f64], &[f64])| {
            let (variance, squares) = (dot(column, spread), dot(column, column));
            match variance {
                _ if !self.defines(column) || variance.abs() < self.floor * squares => f64::NAN,
                ..0.0 if -variance <= rounding * squares => 0.0,
                _ => variance,
            }
        };
        let variances = turned.columns().zip(spread.columns()).map(variance).collect();
        (spread, variances)
    }

    /// The covariance matrix of whitened `combinations` of the coefficients, a column each.
    pub fn among(&self, combinations: &Matrix, engine: &Engine) -> Matrix {
        let turned = self.in_meat_coordinates(combinations, engine);
        let (spread, variances) = self.variances(&turned, engine);
        let among = engine.backend.product(Transposed(&turned), Plain(&spread));
        Matrix::from_fn(among.nrows(), among.ncols(), |i, j| {
            if (variances[i] + variances[j]).is_nan() {
                f64::NAN
            } else {
                among[(i.min(j), i.max(j))]
            }
        })
    }

    /// The standard error of each of the whitened `combinations`, a column each.
    pub fn deviations(&self, combinations: &Matrix, engine: &Engine) -> Vec<f64> {
        let (_, variances) =
            self.variances(&self.in_meat_coordinates(combinations, engine), engine);
        variances.into_iter().map(f64::sqrt).collect()
    }

    /// Whether a combination is orthogonal to every row of leverage 1, so that it has a variance.
    fn defines(&self, combination: &[f64]) -> bool {
        self.lone_rows
            .iter()
            .all(|(_, row)| dot(row, combination).abs() <= 1e-11 * norm(combination))
    }
}
