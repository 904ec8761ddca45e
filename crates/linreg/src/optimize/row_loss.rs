//! Newton's method where the objective is a [`Loss`] of each row's one prediction.

use linreg_core::{Missing, Result};
use linreg_engine::pass::Reweighted;
use linreg_engine::solve::{Estimate, Method, Solution};

use super::loss::Loss;
use super::newton::{Newton, Objective, Point};
use super::totals::Predicted;
use super::working::{Change, with_source, working_rows};

impl Objective for dyn Loss {
    fn solve_working(&self, newton: &Newton<'_>, point: &Point) -> Result<Solution> {
        with_source(&newton.working_rows(point), |rows| {
            newton.problem.solve_tall(rows, Method::Auto)
        })
    }

    fn totals(&self, newton: &Newton<'_>, estimate: &Estimate) -> Result<(Vec<f64>, [f64; 3])> {
        let predictions = newton.predictions(estimate)?;
        let totals = newton.predicted(&predictions).loss_totals(self);
        Ok((predictions, totals))
    }

    /// Each row's change is kept within the bounds that convexity gives it.
    fn change(&self, newton: &Newton<'_>, starts: &[f64], ends: &[f64]) -> [f64; 2] {
        newton.predicted(ends).sums(|run| {
            let change = |i: usize| {
                let predictions = [starts[run.first + i], run.predictions[i]];
                let [before, after] = predictions.map(|own| self.at(run.targets[i], own));
                let shift = predictions[1] - predictions[0];
                (after.value - before.value).max(before.slope * shift).min(after.slope * shift)
            };
            [run.sum(change), run.sum(|i| change(i).abs())]
        })
    }
}

impl<'a> Newton<'a> {
    /// A start for many rows: the rough minimum on a sample of them, from its own `start`.
    pub fn start_from_sample(&self, start: impl Fn(&Newton<'_>) -> Option<Point>) -> Option<Point> {
        /// The sample is made of runs of rows, each of which fills whole cache lines.
        const RUN: usize = 32;
        let (nrows, x) = (self.dataset.nrows(), self.dataset.x());
        let wanted = (nrows / 32).max(100 * self.dataset.ncols()).max(2048);
        let firsts =
            (nrows >= 8 * wanted).then(|| (0..nrows - RUN).step_by(RUN * (nrows / wanted)))?;
        let rows = Vec::from_iter(
            firsts.flat_map(|first| first..first + RUN).map(|row| x.source_row(row)),
        );
        let newton = Newton { dataset: &self.dataset.pick(&rows), rank: 0, ..*self };
        let Point { estimate, scale, .. } = newton.descend(start(&newton)?, 8, 1e-2).ok()?.point;
        Some(Point::at(estimate, scale))
    }

    pub fn working_rows(&self, point: &Point) -> Reweighted<'a, impl Change + use<'a>> {
        working_rows(self.loss, self.dataset, point.estimate.form(self.sample), point.scale)
    }

    /// The prediction for each row, or NaN for one that is not usable.
    pub fn predictions(&self, estimate: &Estimate) -> Result<Vec<f64>> {
        estimate.form(self.sample).predict(&self.dataset.with_rule(Missing::Drop))
    }

    pub fn predicted<'b>(&'b self, predictions: &'b [f64]) -> Predicted<'b> {
        Predicted { dataset: self.dataset, predictions, root_unit: self.moments.root_unit() }
    }
}
