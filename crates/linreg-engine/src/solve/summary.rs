//! Mergeable sums that are accurate enough for least squares, and so for any penalty or prior.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{ROUNDING_UNIT, Result, Route};

use super::dependence::Dependence;
use super::factor::{self, Solved};
use super::method::Method;
use super::normal::NormalEquations;
use super::solution::Solution;
use super::{Attempt, Factoring, Intercept, Problem, rank, routes};
use crate::data::Shape;
use crate::dense::Engine;
use crate::pass::{Rounding, Summation};
use crate::source::{RowSource, Scaling};
use crate::summary::ScaledSums;

/// The slopes of so few rows are mostly noise, and a poor guide to the care that a total will need.
pub(super) const FEW_ROWS: usize = 512;

#[derive(Clone, Debug)]
pub struct Summary {
    pub sums: ScaledSums,
    pub shape: Shape,
    pub route: Route,
    /// A bound on the Gram matrix's rounding error that stays valid as more rows are merged in.
    pub stable_rounding: Rounding,
    /// The rounding bound in the form that a single pass has, which is usually the sharper one.
    pub pass_rounding: Rounding,
}

impl Summary {
    pub fn of(source: &dyn RowSource, engine: &Engine) -> Result<Self> {
        let shape = source.shape();
        let (sums, route, relative_error) = routes::summarise(source, &shape, engine)?;
        let stable_rounding = match route {
            Route::Plain => Rounding { energy: relative_error, ..Rounding::default() },
            _ => sums.products.rounding,
        };
        Ok(Self::new(sums, shape, route, stable_rounding))
    }

    pub(super) fn new(
        sums: ScaledSums,
        shape: Shape,
        route: Route,
        stable_rounding: Rounding,
    ) -> Self {
        Self { pass_rounding: sums.products.rounding, sums, shape, route, stable_rounding }
    }

    /// The summary of `sums` that were computed in double-double.
    pub fn exact(sums: ScaledSums, shape: Shape) -> Self {
        let stable_rounding = sums.products.rounding;
        Self::new(sums, shape, Route::Extended, stable_rounding)
    }

    /// Summarises `source` in double-double, even if a cheaper route would do.
    pub fn extended(source: &dyn RowSource, engine: &Engine) -> Result<Self> {
        let sums = ScaledSums::of(source, Scaling::guess(source)?, Summation::Extended, engine)?;
        Ok(Self::exact(sums, source.shape()))
    }

    /// Sums other weights and targets of the same features in double-double, in this summary's scaling.
    pub fn reweighted(&self, source: &dyn RowSource, engine: &Engine) -> Result<Self> {
        let sums = ScaledSums::extended_in(source, self.sums.scaling.clone(), engine)?;
        Ok(Self::exact(sums, source.shape()))
    }

    /// Summarises a batch that will be merged with others, in double-double if the batch is small.
    pub fn of_batch(source: &dyn RowSource, engine: &Engine) -> Result<Self> {
        let dataset = source.dataset();
        if dataset.nrows() <= FEW_ROWS {
            Self::extended(source, engine)
        } else {
            Self::of(source, engine)
        }
    }

    pub fn with_target(&self, target: usize) -> Self {
        let sums = self.sums.with_target(self.shape.features, target);
        Self { sums, shape: Shape { targets: 1, ..self.shape.clone() }, ..*self }
    }

    /// The summary with one more feature at `place`, equal to 1 less the sum of the `indicators`.
    pub fn with_complement(&self, indicators: Range<usize>, place: usize) -> Self {
        let mut sums = self.sums.with_complement(indicators, place);
        // Only the stable bound holds for combinations of the columns.
        sums.products.rounding = self.stable_rounding;
        let with_unit = |units: &Arc<[f64]>| {
            let (before, after) = units.split_at(place.min(units.len()));
            [before, &[ROUNDING_UNIT], after].concat().into()
        };
        let feature_units = self.shape.feature_units.as_ref().map(with_unit);
        let shape = Shape { features: self.shape.features + 1, feature_units, ..self.shape };
        Self::new(sums, shape, self.route, self.stable_rounding)
    }

    pub fn merged(&self, other: &Self, engine: &Engine) -> Self {
        let sums = self.sums.merged(
            &other.sums,
            [self.stable_rounding, other.stable_rounding],
            engine.isa,
        );
        let is_weaker = self.route == Route::Extended || other.route == Route::Plain;
        let route = if is_weaker { other.route } else { self.route };
        let (stable_rounding, pass_rounding) =
            (sums.products.rounding, self.pass_rounding_with(other, &sums));
        Self { sums, shape: self.shape.merged(&other.shape), route, stable_rounding, pass_rounding }
    }

    /// The pass rounding of a merge: each part's, weighted by its share of the squares in `total`.
    fn pass_rounding_with(&self, other: &Self, total: &ScaledSums) -> Rounding {
        let mut pass_rounding = Rounding {
            energy: self.pass_rounding.energy.max(other.pass_rounding.energy),
            ..Rounding::default()
        };
        for j in 0..total.products.width() {
            let [mine, theirs] = [self, other].map(|part| part.sums.share_of(total, j));
            pass_rounding.products = pass_rounding
                .products
                .max(mine * self.pass_rounding.products + theirs * other.pass_rounding.products);
            pass_rounding.values = pass_rounding.values.max(
                mine * self.pass_rounding.values.powi(2)
                    + theirs * other.pass_rounding.values.powi(2),
            );
        }
        Rounding {
            products: pass_rounding.products.hypot(8.0 * ROUNDING_UNIT * ROUNDING_UNIT),
            values: pass_rounding.values.sqrt(),
            ..pass_rounding
        }
    }

    fn equations<'a>(&'a self, problem: Problem<'a>) -> NormalEquations<'a> {
        let mut normal = NormalEquations::new(problem, &self.shape, &self.sums);
        normal.rounding = self.pass_rounding;
        normal
    }

    /// Solves `problem`. If the summed `source` is given, ill-conditioned fits are refined on it.
    pub fn solve(&self, problem: Problem<'_>, source: Option<&dyn RowSource>) -> Result<Solution> {
        let (mut normal, independent) = (self.equations(problem), Dependence::default());
        let rounded = (self.route == Route::Plain)
            .then(|| normal.attempt(Factoring::Backend(Method::Cholesky, &independent)));
        let mut attempt = rounded
            .flatten()
            .filter(Attempt::is_enough)
            .map_or_else(|| normal.last_attempt(source), Ok)?;
        if !attempt.is_enough() && self.stable_rounding != self.pass_rounding {
            normal.rounding = self.stable_rounding;
            attempt = std::cmp::min_by(attempt, normal.last_attempt(source)?, |a, b| {
                a.errors.excess().total_cmp(&b.errors.excess())
            });
        }
        Ok(attempt.by(self.route))
    }

    /// Factors the least-squares equations. Also returns their error, relative to the column norms.
    pub fn factor(&self, intercept: Intercept, engine: &Engine) -> (Solved, f64) {
        let normal = self.equations(Problem::least_squares(intercept, engine));
        let independent = Dependence::default();
        let rounded = (self.route == Route::Plain).then(|| {
            factor::solve(&normal, Factoring::Backend(Method::Cholesky, &independent), engine)
        });
        let solved = rounded.flatten().filter(|solved| normal.keeps_ten_digits(solved));
        let [pass_rounding, stable_rounding] = [self.pass_rounding, self.stable_rounding]
            .map(|Rounding { products, energy, values }| products + energy + 2.0 * values);
        let noise = pass_rounding.min(stable_rounding) + 8.0 * ROUNDING_UNIT;
        let mut solved = solved.unwrap_or_else(|| rank::sweep(&normal, engine.isa));
        normal.clear_exact_fits(&mut solved);
        (solved, noise)
    }
}
