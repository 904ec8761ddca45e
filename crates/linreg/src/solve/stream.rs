//! Adds a batch to a summary, on the route that all the rows so far need.
//!
//! Judging the sums costs more than summing a small batch. But the total only grows, so a verdict
//! on it holds for later rows too, until they have added a set share to some column's squares.

use linreg_core::{
    Engine, Frame, Result, Rounding, SufficientStats, Summation, Table, Whitening,
    times_power_of_two,
};

use super::routes::{Pass, Verdict, judge};
use super::{Goal, Intercept, Metric, Objective, Summary};
use crate::Route;

/// The share that later batches may add before the total is judged again.
const GROWTH: f64 = 0.25;

/// How to sum the next batches.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Recipe {
    frame: Frame,
    way: Way,
    /// What may still be added to the weight, and to each column's squares, in that frame.
    budgets: Vec<f64>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
enum Way {
    /// With the relative error that this leaves in any sum of squares of the total.
    Plain(f64),
    Whitened(Whitening),
    Extended,
}

fn squares(stats: &SufficientStats) -> impl Iterator<Item = f64> {
    (0..stats.products.width()).map(|j| stats.products.column(j)[j].hi)
}

impl Recipe {
    fn after(total: &Summary, engine: &Engine) -> Self {
        let mut stats = total.stats.clone();
        stats.products.rounding = Rounding::of_plain_sums(stats.products.width());
        let objective = Objective { lambda: 0.0, intercept: Intercept::Free };
        let goal = Goal { shape: total.shape, objective, metric: &Metric::default(), engine };
        let (frame, way) = match judge(goal, &stats, 1.0 / (1.0 + GROWTH)) {
            Verdict::Enough(attempt) => {
                (stats.centred_frame(), Way::Plain((1.0 + GROWTH) * attempt.errors.statistics))
            }
            Verdict::Needs(Pass::Whitened(frame, whitening)) => (frame, Way::Whitened(whitening)),
            _ => (stats.centred_frame(), Way::Extended),
        };
        Self { frame, way, budgets: squares(&stats).map(|squares| GROWTH * squares).collect() }
    }

    /// The batch's summary and what is left of the budgets, unless it is not within them.
    fn follow(&self, table: &Table<'_>, engine: &Engine) -> Option<(Summary, Vec<f64>)> {
        let width = table.ncols() + 1;
        // A few rows cannot show that a whitening suits them.
        let (summation, route) = match &self.way {
            Way::Plain(_) => (Summation::Plain, Route::Plain),
            Way::Whitened(whitening) if table.nrows() >= 8 * width => {
                (Summation::Whitened(whitening), Route::Whitened)
            }
            _ => (Summation::Extended, Route::Extended),
        };
        let stats = match route {
            Route::Extended => {
                SufficientStats::of(table, Frame::guess(table).ok()?, summation, engine).ok()?
            }
            _ => SufficientStats::in_frame(table, self.frame.clone(), summation, engine)?,
        };
        let mut budgets = self.budgets.clone();
        if route == Route::Extended {
            budgets[0] -= times_power_of_two(
                stats.weight().hi,
                2 * (self.frame.root_exponent() - stats.frame.root_exponent()),
            );
        } else {
            budgets
                .iter_mut()
                .zip(squares(&stats))
                .for_each(|(budget, squares)| *budget -= squares);
        }
        let lasting = match self.way {
            Way::Plain(energy) => Rounding { energy, ..Rounding::default() },
            _ => stats.products.rounding,
        };
        let is_whitened_well = route != Route::Whitened
            || lasting.energy <= 2.0 * Whitening::typical_rounding(width).energy;
        let is_within = budgets.iter().all(|&budget| budget >= 0.0);
        (is_within && is_whitened_well)
            .then(|| (Summary::new(stats, table.shape(), route, lasting), budgets))
    }

    #[cfg(feature = "serde")]
    pub fn has_width(&self, columns: usize) -> bool {
        self.frame.has_width(columns)
            && self.budgets.len() == columns + 1
            && !matches!(&self.way, Way::Whitened(whitening) if !whitening.has_width(columns))
    }

    pub fn forget(&mut self, factor: f64) {
        self.budgets.iter_mut().for_each(|budget| *budget *= factor);
    }
}

impl Summary {
    /// With the rows of `table` too. The `recipe` changes only if this succeeds.
    pub fn and(
        &self,
        table: &Table<'_>,
        recipe: &mut Option<Recipe>,
        engine: &Engine,
    ) -> Result<Self> {
        if let Some(recipe) = recipe.as_mut().filter(|_| !table.is_sparse())
            && let Some((batch, budgets)) = recipe.follow(table, engine)
        {
            recipe.budgets = budgets;
            return Ok(self.merged(&batch, engine));
        }
        let total = self.merged(&Self::of(table, engine)?, engine);
        let is_worth_judging =
            !table.is_sparse() && total.shape.nrows >= 4 * table.nrows().max(table.ncols());
        *recipe = is_worth_judging.then(|| Recipe::after(&total, engine));
        Ok(total)
    }
}
