//! Sums that are enough for least squares, and so for any penalty or prior, and beside any rows.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{
    Dataset, Engine, ROUNDING_UNIT, Result, Rounding, Route, ScaledSums, Scaling, Shape, Summation,
    factor,
};

use super::accuracy::Method;
use super::dependence::Dependence;
use super::factor::{self, Solved};
use super::metric::PenaltyScale;
use super::primal::NormalEquations;
use super::solution::Solution;
use super::{Attempt, Factoring, Goal, Intercept, Objective, rank, routes};

/// The slopes of so few rows are mostly noise, and a poor guide to the care that a total will need.
pub(super) const FEW_ROWS: usize = 512;

#[derive(Clone, Debug)]
pub(crate) struct Summary {
    pub stats: ScaledSums,
    pub shape: Shape,
    pub route: Route,
    /// Its rounding, in a form that stays small however later rows change the conditioning.
    pub(crate) lasting: Rounding,
    /// The same in the form of a single pass, which is mostly the sharper.
    pub(crate) direct: Rounding,
}

impl Summary {
    pub fn of(table: &Dataset<'_>, engine: &Engine) -> Result<Self> {
        let (stats, route, relative_error) = routes::summarise(table, engine)?;
        let lasting = match route {
            Route::Plain => Rounding { energy: relative_error, ..Rounding::default() },
            _ => stats.products.rounding,
        };
        Ok(Self::new(stats, table.shape(), route, lasting))
    }

    pub(super) fn new(stats: ScaledSums, shape: Shape, route: Route, lasting: Rounding) -> Self {
        Self { direct: stats.products.rounding, stats, shape, route, lasting }
    }

    /// Of sums in double-double.
    pub fn exact(stats: ScaledSums, shape: Shape) -> Self {
        let lasting = stats.products.rounding;
        Self::new(stats, shape, Route::Extended, lasting)
    }

    /// In double-double, whatever the data need.
    pub fn extended(table: &Dataset<'_>, engine: &Engine) -> Result<Self> {
        let stats = ScaledSums::of(table, Scaling::guess(table)?, Summation::Extended, engine)?;
        Ok(Self::exact(stats, table.shape()))
    }

    /// Of rows that others will join.
    pub fn of_batch(table: &Dataset<'_>, engine: &Engine) -> Result<Self> {
        if table.nrows() <= FEW_ROWS {
            Self::extended(table, engine)
        } else {
            Self::of(table, engine)
        }
    }

    pub fn with_target(&self, target: usize) -> Self {
        let stats = self.stats.with_target(self.shape.features, target);
        Self { stats, shape: Shape { targets: 1, ..self.shape.clone() }, ..*self }
    }

    /// With one more feature at `place`: 1 less the sum of the `indicators`.
    pub fn with_complement(&self, indicators: Range<usize>, place: usize) -> Self {
        let mut stats = self.stats.with_complement(indicators, place);
        // Only this form of the rounding holds for combinations of the columns.
        stats.products.rounding = self.lasting;
        let with_unit = |units: &Arc<[f64]>| {
            let (before, after) = units.split_at(place.min(units.len()));
            [before, &[ROUNDING_UNIT], after].concat().into()
        };
        let feature_units = self.shape.feature_units.as_ref().map(with_unit);
        let shape = Shape { features: self.shape.features + 1, feature_units, ..self.shape };
        Self::new(stats, shape, self.route, self.lasting)
    }

    pub fn merged(&self, other: &Self, engine: &Engine) -> Self {
        let stats = self.stats.merged(&other.stats, [self.lasting, other.lasting], engine.isa);
        let is_weaker = self.route == Route::Extended || other.route == Route::Plain;
        let route = if is_weaker { other.route } else { self.route };
        let (lasting, direct) = (stats.products.rounding, self.direct_with(other, &stats));
        Self { stats, shape: self.shape.merged(&other.shape), route, lasting, direct }
    }

    /// Each part's error is relative to its own norms, which are a share of the `total`'s.
    fn direct_with(&self, other: &Self, total: &ScaledSums) -> Rounding {
        let mut direct =
            Rounding { energy: self.direct.energy.max(other.direct.energy), ..Rounding::default() };
        for j in 0..total.products.width() {
            let [mine, theirs] = [self, other].map(|part| part.stats.share_of(total, j));
            direct.products =
                direct.products.max(mine * self.direct.products + theirs * other.direct.products);
            direct.values = direct
                .values
                .max(mine * self.direct.values.powi(2) + theirs * other.direct.values.powi(2));
        }
        Rounding {
            products: direct.products.hypot(8.0 * ROUNDING_UNIT * ROUNDING_UNIT),
            values: direct.values.sqrt(),
            ..direct
        }
    }

    fn primal<'a>(
        &'a self,
        objective: Objective,
        metric: &'a PenaltyScale,
        engine: &'a Engine,
    ) -> NormalEquations<'a> {
        let mut primal = NormalEquations::new(
            Goal { shape: &self.shape, objective, metric, engine },
            &self.stats,
        );
        primal.rounding = self.direct;
        primal
    }

    /// With the `table` that was summed, the worst designs can also be refined on its rows.
    pub fn solve(
        &self,
        objective: Objective,
        metric: &PenaltyScale,
        engine: &Engine,
        table: Option<&Dataset<'_>>,
    ) -> Result<Solution> {
        let (mut primal, independent) =
            (self.primal(objective, metric, engine), Dependence::default());
        let rounded = (self.route == Route::Plain)
            .then(|| primal.attempt(Factoring::Backend(Method::Cholesky, &independent)));
        let mut attempt = rounded
            .flatten()
            .filter(Attempt::is_enough)
            .map_or_else(|| primal.last_attempt(table), Ok)?;
        if !attempt.is_enough() && self.lasting != self.direct {
            primal.rounding = self.lasting;
            attempt = std::cmp::min_by(attempt, primal.last_attempt(table)?, |a, b| {
                a.errors.excess().total_cmp(&b.errors.excess())
            });
        }
        Ok(attempt.by(self.route))
    }

    /// The factor of least squares, and the error of what it stands for, relative to the norms.
    pub fn factor(&self, intercept: Intercept, engine: &Engine) -> (Solved, f64) {
        let (objective, metric) = (Objective { lambda: 0.0, intercept }, &PenaltyScale::default());
        let primal = self.primal(objective, metric, engine);
        let independent = Dependence::default();
        let rounded = (self.route == Route::Plain).then(|| {
            factor::solve(&primal, Factoring::Backend(Method::Cholesky, &independent), engine)
        });
        let solved = rounded.flatten().filter(|solved| primal.vouches_for(solved));
        let [direct, lasting] = [self.direct, self.lasting]
            .map(|Rounding { products, energy, values }| products + energy + 2.0 * values);
        let noise = direct.min(lasting) + 8.0 * ROUNDING_UNIT;
        (solved.unwrap_or_else(|| rank::sweep(&primal, engine.isa)), noise)
    }
}
