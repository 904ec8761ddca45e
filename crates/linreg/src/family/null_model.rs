//! The model with no slopes, against which a fit's deviance is measured.

use super::Family;
use crate::optimize::{Predicted, RowLosses};

pub(crate) struct NullModel {
    /// The weighted mean of the targets.
    pub mean: f64,
    /// The best intercept, or zero if there is none. It is infinite if all targets are at one end
    /// of the family's range.
    pub intercept: f64,
    /// The deviance, with the weights in their scaled unit.
    pub scaled_deviance: f64,
}

impl NullModel {
    /// Fits an intercept, if it `has_intercept`, beside any offset. Of the predictions of `rows`, it
    /// uses only their NaN, which marks a row that is left out.
    pub fn of(family: Family, rows: &Predicted<'_>, has_intercept: bool) -> Self {
        const MOST_STEPS: usize = 200;
        let offsets = rows.dataset.offsets(0..rows.predictions.len());
        let offset = |row: usize| offsets.as_ref().map_or(0.0, |own| own[row]);
        let [weight, of_targets, of_offsets] = rows.sums(|run| {
            let of_offsets = offsets.as_ref().map_or(0.0, |_| run.sum(|i| offset(run.first + i)));
            [run.sum(|_| 1.0), run.sum(|i| run.targets[i]), of_offsets]
        });
        let (mean, loss) = (of_targets / weight, family.loss());
        let totals = |intercept: f64| {
            rows.sums(|run| {
                let linear = Vec::from_iter(
                    (0..run.weights.len()).map(|i| intercept + offset(run.first + i)),
                );
                let RowLosses { values, slopes, curvatures } = &run.losses_at(&loss, &linear);
                [run.sum(|i| values[i]), run.sum(|i| slopes[i]), run.sum(|i| curvatures[i])]
            })
        };
        let mut intercept =
            if has_intercept { family.link.of_mean(mean) - of_offsets / weight } else { 0.0 };
        if intercept.is_infinite() {
            return Self { mean, intercept, scaled_deviance: 0.0 };
        }

        let [mut value, slope, curvature] = totals(intercept);
        let mut step = -slope / curvature;
        for _ in 0..if has_intercept && offsets.is_some() { MOST_STEPS } else { 0 } {
            if step.is_nan() || step.abs() <= 1e-9 * intercept.abs() {
                break;
            }
            match totals(intercept + step) {
                [lower, slope, curvature] if lower < value => {
                    (intercept, value) = (intercept + step, lower);
                    step = -slope / curvature;
                }
                _ => step /= 4.0,
            }
        }
        Self { mean, intercept, scaled_deviance: 2.0 * value }
    }
}
