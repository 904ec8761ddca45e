//! Sums that are enough for least squares, and so for any penalty or prior, and beside any rows.

use linreg_core::{
    Engine, Frame, ROUNDING_UNIT, Result, Rounding, Shape, SufficientStats, Summation, Table,
    WeightKind,
};

use super::dependence::Dependence;
use super::factor::{self, Solved};
use super::primal::Primal;
use super::{Attempt, Factoring, Goal, Intercept, Metric, Objective, Solution, rank, routes};
use crate::{Method, Route};

#[derive(Clone, Debug)]
pub(crate) struct Summary {
    pub stats: SufficientStats,
    pub shape: Shape,
    pub route: Route,
    /// Its rounding, in a form that stays small however later rows change the conditioning.
    lasting: Rounding,
}

impl Summary {
    pub fn of(table: &Table<'_>, engine: &Engine) -> Result<Self> {
        let (stats, route, relative_error) = routes::summarise(table, engine)?;
        let lasting = match route {
            Route::Plain => Rounding { energy: relative_error, ..Rounding::default() },
            _ => stats.products.rounding,
        };
        Ok(Self { stats, shape: table.shape(), route, lasting })
    }

    /// In double-double, whatever the data need.
    pub fn extended(table: &Table<'_>, engine: &Engine) -> Result<Self> {
        let stats = SufficientStats::of(table, Frame::guess(table)?, Summation::Extended, engine)?;
        Ok(Self {
            lasting: stats.products.rounding,
            stats,
            shape: table.shape(),
            route: Route::Extended,
        })
    }

    pub fn with_target(&self, target: usize) -> Self {
        let stats = self.stats.with_target(self.shape.features, target);
        Self { stats, shape: Shape { targets: 1, ..self.shape }, ..*self }
    }

    pub fn merged(&self, other: &Self) -> Self {
        let stats = self.stats.merged(&other.stats, [self.lasting, other.lasting]);
        let is_weaker = self.route == Route::Extended || other.route == Route::Plain;
        let route = if is_weaker { other.route } else { self.route };
        Self {
            lasting: stats.products.rounding,
            stats,
            shape: merged_shape(self.shape, other.shape),
            route,
        }
    }

    /// With the `table` that was summed, the worst designs can also be refined on its rows.
    pub fn solve(
        &self,
        objective: Objective,
        metric: &Metric,
        engine: &Engine,
        table: Option<&Table<'_>>,
    ) -> Result<Solution> {
        let primal =
            Primal::new(Goal { shape: self.shape, objective, metric, engine }, &self.stats);
        let independent = Dependence::default();
        let rounded = (self.route == Route::Plain)
            .then(|| primal.attempt(Factoring::Backend(Method::Cholesky, &independent)));
        Ok(match rounded.flatten().filter(Attempt::is_enough) {
            Some(attempt) => attempt,
            None => primal.last_attempt(table)?,
        }
        .by(self.route))
    }

    /// The factor of least squares, and the error of what it stands for, relative to the norms.
    pub fn factor(&self, intercept: Intercept, engine: &Engine) -> (Solved, f64) {
        let (objective, metric) = (Objective { lambda: 0.0, intercept }, &Metric::default());
        let primal =
            Primal::new(Goal { shape: self.shape, objective, metric, engine }, &self.stats);
        let independent = Dependence::default();
        let rounded = (self.route == Route::Plain).then(|| {
            factor::solve(&primal, Factoring::Backend(Method::Cholesky, &independent), engine)
        });
        let solved = rounded.flatten().filter(|solved| primal.vouches_for(solved));
        let Rounding { products, energy, values } = self.stats.products.rounding;
        let noise = products + energy + 2.0 * values + 8.0 * ROUNDING_UNIT;
        (solved.unwrap_or_else(|| rank::sweep(&primal, engine.isa)), noise)
    }
}

/// The shape of the rows of both.
pub(crate) fn merged_shape(first: Shape, second: Shape) -> Shape {
    Shape {
        nrows: first.nrows + second.nrows,
        // The kind that says most: sigmas, then precisions, then counts.
        weight_kind: match first.weight_kind {
            Some(WeightKind::Counts) | None => second.weight_kind.or(first.weight_kind),
            kind => kind,
        },
        rounding_unit: first.rounding_unit.max(second.rounding_unit),
        target_rounding_unit: first.target_rounding_unit.max(second.target_rounding_unit),
        ..first
    }
}
